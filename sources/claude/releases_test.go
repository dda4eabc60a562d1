package claude

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"agentsview/report"
	"agentsview/sources"
	st "agentsview/sources/sourcetest"
)

func newSystemRecord(subtype string, fields st.Fields) string {
	return st.Fields{"type": "system", "subtype": subtype, "timestamp": formatTimeAgo(0)}.With(fields).String()
}

func markSidechain(line string) string {
	return strings.Replace(line, `"isSidechain":false`, `"isSidechain":true`, 1)
}

func TestReleasesAndEntrypoints(t *testing.T) {
	prompt, reply, failure := st.ClaudePrompt(st.Secret), st.ClaudeText("Fixed."), st.ClaudeError(429)
	question := st.ClaudeCall("1", "AskUserQuestion", st.Fields{"questions": []st.Fields{{"question": "Which one?"}}})
	blocked := newSystemRecord("informational", st.Fields{"content": "UserPromptSubmit operation blocked by hook:\n" + st.Secret})
	local := st.ClaudePrompt("<command-name>/compact</command-name>")
	title := `{"type":"ai-title","aiTitle":"Fix login"}`

	later := st.Fields{"statusUpdatedAt": unixMilliAgo(-time.Second)}
	oldRelease := st.Fields{"version": "2.1.209", "promptedAt": nil}
	editor := st.Fields{"entrypoint": "claude-vscode", "promptedAt": nil}
	oldPrint := st.Fields{"version": "2.1.209", "promptedAt": nil, "entrypoint": "sdk-cli", "status": nil, "statusUpdatedAt": nil}
	for name, c := range map[string]struct {
		status     string
		fields     st.Fields
		transcript []string
		expected   string
	}{
		"old, done":          {"idle", oldRelease, []string{prompt, reply}, "t: done Fixed."},
		"old, failed":        {"idle", oldRelease, []string{prompt, failure}, "t: failed/error rate limit"},
		"old, new":           {"idle", oldRelease, nil, "t: idle/new"},
		"old, cleared":       {"idle", oldRelease, []string{local}, "t: idle/new"},
		"old, resumed":       {"idle", st.Fields{"version": "2.1.209", "promptedAt": nil, "startedAt": unixMilliAgo(-time.Second)}, []string{failure}, "t: idle/new"},
		"old, first prompt":  {"idle", st.Fields{"version": "2.1.209", "promptedAt": nil, "statusUpdatedAt": unixMilliAgo(time.Minute)}, []string{prompt}, "t: idle/new"},
		"old, a question":    {"waiting", st.Fields{"waitingFor": "permission prompt"}, []string{question}, "t: awaiting/question Which one?"},
		"old, a placeholder": {"idle", st.Fields{"nameSource": "derived"}, []string{title, reply}, "Fix login: done Fixed."},
		"old, a spare":       {"idle", st.Fields{"kind": "bg", "jobId": "0123abcd"}, nil, ""},
		"old, -p starts":     {"", oldPrint, nil, "t: ~working"},
		"old, -p continues":  {"", oldPrint, []string{failure, prompt}, "t: ~working"},
		"old, -p is idle":    {"", oldPrint, []string{prompt, reply}, "t: ~done Fixed."},
		"too old":            {"busy", st.Fields{"version": "2.1.99"}, nil, "t: working; ! claude unsupported"},

		"editor, done":     {"idle", editor, []string{prompt, reply}, "t: done Fixed."},
		"editor, new":      {"idle", editor, nil, "t: idle/new"},
		"a first prompt":   {"idle", st.Fields{"statusUpdatedAt": unixMilliAgo(time.Minute)}, nil, "t: idle/new"},
		"an early Esc":     {"idle", later, []string{reply, failure, prompt}, "t: done/stopped"},
		"a blocked prompt": {"idle", later, []string{reply, failure, blocked}, "t: done/stopped"},
		"a local command":  {"idle", later, []string{prompt, reply, local}, "t: done Fixed."},
	} {
		t.Run(name, func(t *testing.T) {
			h := st.New(t)
			h.AddClaude(st.Claude{Title: "t", Status: c.status, Fields: c.fields, Transcript: c.transcript})
			h.AssertEqual(st.FormatRows(h.ReadSnapshot(Agent())), c.expected)
		})
	}
}

func TestVia(t *testing.T) {
	for entrypoint, expected := range map[string]report.Via{
		"cli": report.ViaTerminal, "claude-vscode": report.ViaEditor, "claude-desktop": report.ViaDesktop, "sdk-ts": report.ViaSDK, "other": "",
	} {
		h := st.New(t)
		h.AddClaude(st.Claude{Status: "busy", Fields: st.Fields{"entrypoint": entrypoint}})
		h.AssertEqual(string(h.ReadSnapshot(Agent()).Sessions[0].Via), string(expected))
	}
}

func TestJobMovedByOldRelease(t *testing.T) {
	h := st.New(t)
	h.AddClaudeJob("moved", "working", "blocked", time.Minute, st.Fields{"needs": needsFirstPromptText, "cliVersion": "2.1.209", "detail": "Fixed."})
	h.AddClaudeJob("new", "working", "blocked", time.Minute, st.Fields{"needs": needsFirstPromptText, "cliVersion": "2.1.209", "intent": ""})
	h.AssertEqual(st.FormatRows(h.ReadSnapshot(Agent())), "moved: done Fixed.; new: idle/new")
}

func TestTeamInPanes(t *testing.T) {
	reply := st.ClaudeText("Fixed.")
	for name, c := range map[string]struct {
		isActive   bool
		transcript []string
		expected   string
	}{
		"all idle":             {false, []string{reply}, "done/"},
		"a teammate works":     {true, []string{reply}, "working/subagent"},
		"the lead is notified": {false, []string{reply, st.ClaudePrompt("<teammate-message>")}, "working/"},
		"the lead works":       {false, []string{st.ClaudeCall("1", "Read", nil)}, "working/"},
	} {
		t.Run(name, func(t *testing.T) {
			h := st.New(t)
			lead := h.AddClaude(st.Claude{Status: "busy", Fields: st.Fields{"promptedAt": unixMilliAgo(time.Hour)}, Transcript: c.transcript})
			members := []st.Fields{{"backendType": "in-process"}, {"backendType": "tmux", "isActive": c.isActive}}
			h.Write(".claude/teams/one/config.json", st.Fields{"leadSessionId": lead.ID, "members": members}.String())
			observation := h.ReadSnapshot(Agent()).Sessions[0]
			h.AssertEqual(observation.State.String()+"/"+string(observation.Reason), c.expected)
		})
	}
}

func TestWorkflowsAndTeammatesAreSubagents(t *testing.T) {
	h := st.New(t)
	c := h.AddClaude(st.Claude{Status: "busy", Transcript: []string{newSystemRecord("turn_duration", st.Fields{"pendingWorkflowCount": 1})}})
	directory := strings.TrimSuffix(c.TranscriptPath, ".jsonl") + "/subagents/"
	h.Write(directory+"agent-a.meta.json", `{"agentType":"tester","taskKind":"in_process_teammate"}`)
	h.Append(directory+"agent-a.jsonl", markSidechain(st.ClaudeText("Tested.")))
	h.Write(directory+"workflows/wf_1/agent-b.meta.json", `{"agentType":"step"}`)
	observation := h.ReadSnapshot(Agent()).Sessions[0]
	h.AssertEqual(fmt.Sprint(observation.Reason, observation.Subagents), "subagent[{tester {} done} {step {} working}]")
}

func TestContextTokens(t *testing.T) {
	reply := st.ClaudeText("Fixed.")
	iterations := `"usage":{"iterations":[{"type":"message","input_tokens":7},{"type":"advisor_message","input_tokens":900}],`
	compaction := newSystemRecord("compact_boundary", st.Fields{"compactMetadata": st.Fields{"postTokens": 3050}})
	for expected, transcript := range map[int64][]string{
		7:     {strings.Replace(reply, `"usage":{`, iterations, 1)},
		3050:  {reply, compaction},
		21500: {compaction, reply},
		0:     {reply, newSystemRecord("compact_boundary", nil)},
	} {
		h := st.New(t)
		h.AddClaude(st.Claude{Status: "idle", Transcript: transcript})
		h.AssertEqual(fmt.Sprint(h.ReadSnapshot(Agent()).Sessions[0].ContextTokens), fmt.Sprint(expected))
	}
}

func TestProcessWithoutRecordIsReported(t *testing.T) {
	for commandLine, isReported := range map[string]bool{
		"claude": true,
		"node /lib/@anthropic-ai/claude-code/cli.js": true,
		".claude-wrapped --resume":                   true,
		"claude agents":                              false,
		"claude mcp serve":                           false,
		"node server.js":                             false,
	} {
		h, table := newFakeMachine(t)
		h.MakeDirectory(".claude/projects")
		args := strings.Fields(commandLine)
		table.Processes = []st.RecordedProcess{{PID: 103, Name: args[0], Arguments: args}}
		rows := st.FormatRows(h.ReadSnapshot(Agent()))
		if strings.Contains(rows, "! claude unsupported") != isReported {
			t.Errorf("%s: rows are %q, expected a problem: %t", commandLine, rows, isReported)
		}
	}
}

func TestIncompleteTranscriptIsNotExact(t *testing.T) {
	for expected, transcript := range map[string]string{
		"t: ~idle/new": "",
		"t: ~done":     st.ClaudeCall("1", "Bash", st.Fields{"command": "ls"}) + "\n",
	} {
		h := st.New(t)
		c := h.AddClaude(st.Claude{Title: "t", Status: "idle", Fields: st.Fields{"version": "2.1.209", "promptedAt": nil}})
		h.Write(c.TranscriptPath, transcript)
		h.AssertEqual(st.FormatRows(h.ReadSnapshotAfter(2*transcriptLag, Agent())), expected)
	}
}

func TestAuxiliaryPIDs(t *testing.T) {
	h, _ := newFakeMachine(t)
	h.AddClaude(st.Claude{Status: "idle", PID: 101, Fields: st.Fields{"spare": true}})
	h.Write(".claude/daemon.lock", `{"pid":102,"procStart":"7"}`)
	found := newTestReader(h, h.Machine(0)).ListSessions(t.Context(), sources.Query{})
	h.AssertEqual(fmt.Sprint(slices.Sorted(slices.Values(found.AuxiliaryPIDs))), "[101 102]")
}
