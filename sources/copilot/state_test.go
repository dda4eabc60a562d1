package copilot

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"agentsview/report"
	"agentsview/sources"
	"agentsview/sources/panes/herdr"
	st "agentsview/sources/sourcetest"
)

func TestStateFromEvents(t *testing.T) {
	prompt := st.CopilotPrompt()
	reply := st.CopilotReply("Saved.")
	step := st.CopilotEvent("assistant.turn_start", nil)
	write := st.CopilotCall("1", "create", st.Fields{"path": "notes.md", "file_text": st.Secret})
	request := st.CopilotRequest("1")
	approval := st.CopilotEvent("permission.completed", st.Fields{"requestId": "1"})
	finished := st.CopilotSubagent("a", st.CopilotEvent("subagent.started", nil), step, reply, st.CopilotEvent("subagent.completed", nil))
	for name, c := range map[string]struct {
		events   []string
		expected string
	}{
		"no prompt":                   {nil, "~idle/new"},
		"new turn":                    {[]string{prompt, reply, prompt}, "working"},
		"woken without prompt":        {[]string{prompt, reply, step}, "working"},
		"write":                       {[]string{prompt, write, request}, "awaiting/permission Permission: create notes.md"},
		"granted":                     {[]string{prompt, write, request, approval}, "working Running create notes.md"},
		"plan":                        {[]string{prompt, st.CopilotCall("1", planTool, nil)}, "awaiting/question A plan is ready"},
		"resumed at a request":        {[]string{prompt, write, request, st.CopilotEvent("session.resume", nil)}, "idle/new"},
		"compacting":                  {[]string{prompt, reply, st.CopilotEvent("session.compaction_start", nil)}, "working Saved."},
		"subagent woken":              {[]string{prompt, finished, reply, st.CopilotSubagent("a", prompt)}, "working/subagent"},
		"subagent done again":         {[]string{prompt, finished, reply, st.CopilotSubagent("a", prompt, reply)}, "done Saved."},
		"earlier subagent":            {[]string{prompt, st.CopilotSubagent("a", step), reply, prompt, reply}, "working/subagent"},
		"subagent fails":              {[]string{prompt, reply, st.CopilotSubagent("a", st.CopilotEvent("session.error", nil))}, "done Saved."},
		"unknown type":                {[]string{prompt, reply, st.CopilotEvent("model.call", nil)}, "done Saved."},
		"autopilot summary":           {[]string{prompt, reply, st.CopilotEvent("session.task_complete", st.Fields{"summary": "Added."})}, "done Added."},
		"unknown format":              {[]string{st.CopilotEvent("prompt.submitted", nil)}, "~idle/new"},
		"corrupt last line":           {[]string{prompt, `{"type":"permission.req`}, "unknown/unread; ! copilot malformed"},
		"corrupt line in an old turn": {[]string{prompt, "\x00\x00", prompt, reply}, "done Saved."},
	} {
		t.Run(name, func(t *testing.T) {
			h := st.New(t)
			h.AddCopilot(st.Copilot{Title: "x", Events: c.events})
			h.AssertEqual(st.FormatRows(h.ReadSnapshot(Agent())), "x: "+c.expected)
		})
	}
}

func TestTurnSpansConsecutiveSteps(t *testing.T) {
	start := time.Date(2027, 1, 1, 0, 0, 0, 0, time.UTC)
	var a actor
	applyEvent := func(after time.Duration, kind string, data st.Fields) {
		stamp := start.Add(after).Format(time.RFC3339Nano)
		a.applyEvent(parseEvent(strings.Replace(st.CopilotEvent(kind, data), "NOW", stamp, 1)))
	}
	applyEvent(0, "assistant.turn_start", nil)
	applyEvent(time.Minute, "assistant.message", st.Fields{"toolRequests": []st.Fields{{}}})
	applyEvent(time.Minute, "assistant.turn_end", nil)
	if a.computeStatus(start.Add(time.Minute)).State != report.Working {
		t.Error("expected Working between two steps")
	}
	if a.computeStatus(start.Add(time.Hour)).State != report.Done {
		t.Error("expected Done after maxStepInterval without another step")
	}
	applyEvent(time.Minute+30*time.Millisecond, "assistant.turn_start", nil)
	if !a.computeStatus(start.Add(time.Hour)).Since.Equal(start) {
		t.Error("expected Since to remain the start of the first step")
	}
}

func TestMissingEventLogAffectsOnlyItsSession(t *testing.T) {
	h := st.New(t)
	h.AddCopilot(st.Copilot{Title: "kept", Events: []string{st.CopilotPrompt()}})
	lost := h.AddCopilot(st.Copilot{Title: "lost"})
	h.Write(".copilot/"+openListFile, st.Fields{lost.ID: st.Fields{"working": true}}.String())
	h.AssertNoError(os.Remove(lost.File))
	h.AssertEqual(st.FormatRows(h.ReadSnapshot(Agent())), "kept: working; lost: unknown/unread; ! copilot unreadable")
}

func TestCrashAndCleanShutdown(t *testing.T) {
	h := st.New(t)
	s := h.AddCopilot(st.Copilot{Title: "x", Events: []string{st.CopilotPrompt()}})
	h.Write(".copilot/"+openListFile, st.Fields{s.ID: st.Fields{"working": true}, "../out": st.Fields{"working": true}}.String())
	s.Process.Kill()
	h.AssertEqual(st.FormatRows(h.ReadSnapshot(Agent())), "x: failed/crashed")
	h.AssertEqual(st.FormatRows(h.ReadSnapshotAfter(24*time.Hour, Agent())), "")
	h.Append(s.File, strings.Replace(st.CopilotEvent("session.shutdown", nil), "NOW", time.Now().Format(time.RFC3339), 1))
	h.AssertEqual(st.FormatRows(h.ReadSnapshot(Agent())), "")
}

func TestTitlesInEveryYAMLStyle(t *testing.T) {
	for source, expected := range map[string]string{
		`fix it`: "fix it", `'it''s: bad'`: "it's: bad", `"a \"b\""`: `a "b"`, "|-\r\n  one\r\n\r\n  cwd: two": "one cwd: two",
	} {
		got := unquote(parseFlatYAML("name: " + source + "\ncwd: /app\n")["name"])
		if got != expected {
			t.Errorf("name %q: got %q, expected %q", source, got, expected)
		}
	}
}

func TestHerdrRowIsDeduplicated(t *testing.T) {
	h := st.New(t)
	s := h.AddCopilot(st.Copilot{Title: "x", Events: []string{st.CopilotPrompt()}})
	foreground := []st.Fields{{"pid": s.Process.PID, "name": "MainThread", "argv": []string{agentName}}}
	h.AddHerdr(".config/herdr/herdr.sock", &st.Herdr{
		Agents:    []st.Fields{h.NewHerdrAgent("p1", agentName, "idle", nil)},
		Processes: map[string]st.Fields{"w1:p1": {"foreground_processes": foreground}},
	})
	r := h.ReadSourceSnapshot(herdr.NewSource([]string{agentName}), Agent())
	h.AssertEqual(st.FormatRows(r), "x: working")
	h.AssertEqual(r.Sessions[0].Pane.ID.String(), "w1:p1")
}

func TestServerProcessIsAuxiliary(t *testing.T) {
	h := st.New(t)
	h.MakeDirectory(".copilot/" + sessionsDirectory)
	h.Processes = &st.Recording{Processes: []st.RecordedProcess{
		{PID: 1, Name: agentName, Arguments: []string{agentName, "--acp"}},
		{PID: 2, Name: agentName, Arguments: []string{agentName}},
	}}
	result := Agent().NewReader(h.Machine(0), []string{h.Path(".copilot")}).ListSessions(t.Context(), sources.Query{})
	h.AssertEqual(fmt.Sprint(result.AuxiliaryPIDs), "[1]")
}
