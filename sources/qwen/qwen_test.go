package qwen_test

import (
	"crypto/sha256"
	"encoding/hex"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"agentsview/report"
	"agentsview/report/harness"
	"agentsview/report/merge"
	"agentsview/report/query"
	"agentsview/sources"
	"agentsview/sources/internal/proc"
	"agentsview/sources/panes/herdr"
	"agentsview/sources/qwen"
	st "agentsview/sources/sourcetest"
)

// loadCapture replays the capture and renames the directory whose name is a hash of the project path.
func loadCapture(t *testing.T) *st.Home {
	t.Helper()
	h := st.Replay(t, "testdata/0.35.1")
	hash := sha256.Sum256([]byte(h.Path("src/background")))
	h.AssertNoError(os.Rename(h.Path(".qwen/tmp/PROJECT-HASH"), h.Path(".qwen/tmp/"+hex.EncodeToString(hash[:]))))
	return h
}

func TestReplay(t *testing.T) {
	h := loadCapture(t)
	expected := []string{
		": idle/new",
		"DO:approve: ~awaiting/permission Permission: run_shell_command touch",
		"DO:ask: awaiting/question Which colour?",
		"DO:bg: shell 1 running: tail",
		"DO:bgsub: working/subagent",
		"DO:fail: failed/error invalid request",
		"DO:hang: done/stopped more 44f5",
		"DO:hang: working",
		"DO:rich: done All finished.",
		"DO:subapprove: ~awaiting/permission Permission: run_shell_command touch",
		"DO:tool: working Running tail",
	}
	h.AssertEqual(st.FormatRows(h.ReadSnapshot(qwen.Agent())), strings.Join(expected, "; "))
}

func TestReplayedHarness(t *testing.T) {
	h := loadCapture(t)
	snapshot := h.ReadSnapshot(qwen.Agent())
	rich := query.Reference("DO:rich").FindCandidates(snapshot.Sessions)[0]
	if rich.Model.String() != "mock" || rich.ContextTokens != 100 || rich.Via != report.ViaTerminal {
		t.Errorf("model %v, context %d, via %v", rich.Model, rich.ContextTokens, rich.Via)
	}
	h.AssertEqual(strings.Join(rich.Open, " "), "qwen --resume "+string(rich.ID))
	summary := h.Inspect(qwen.Agent(), &rich, "")
	h.AssertEqual(st.FormatItems(summary, harness.Skills), "release-notes*1 user-skill !partial")
	h.AssertEqual(st.FormatItems(summary, harness.Subagents), "helper*1 !partial")
	h.AssertEqual(st.FormatItems(summary, harness.Tools), "agent*1 mcp__demo__ping*1 skill*1 tool_search*2")
	h.AssertEqual(st.FormatItems(summary, harness.MCP), "demo*1(configured)")
	h.AssertEqual(st.FormatItems(summary, harness.Todos), "!unavailable")
}

func TestStates(t *testing.T) {
	prompt := st.QwenPrompt("default")
	write := st.QwenCall("a", "write_file", st.Fields{"file_path": "/src/notes.md", "content": st.Secret})
	mcp := st.QwenCall("a", "tool_call", st.Fields{"name": "mcp__docs__find"})
	earlierTurn := []string{prompt, st.QwenText("Previous reply."), prompt}
	cases := []struct {
		name        string
		transcript  []string
		telemetry   []string
		clockOffset time.Duration
		expected    string
	}{
		{"new", nil, nil, 0, "idle/new"},
		{"new turn", earlierTurn, []string{st.QwenRequest("")}, 0, "working"},
		{"no telemetry", earlierTurn, nil, 0, "~working"},
		{"write", []string{prompt, write}, nil, time.Minute, "~awaiting/permission"},
		{"write in yolo", []string{st.QwenPrompt("yolo"), write}, nil, time.Minute, "working"},
		{"MCP call", []string{prompt, mcp}, nil, time.Minute, "~working"},
		{"refused", []string{prompt, write, st.QwenResult("a", "cancelled", "")}, nil, 0, "done/stopped"},
		{"rate limit", []string{prompt}, st.QwenError(429), 0, "~working/retrying"},
		{"next try", []string{prompt}, append(st.QwenError(429), st.QwenRequest("")), 0, "working/retrying"},
		{"last try", []string{prompt}, st.QwenError(429), time.Hour, "failed/error"},
		{"corrupt transcript", []string{prompt, `{"type":"assis`}, nil, 0, "unknown/unread malformed"},
		{"unknown line", []string{strings.Replace(prompt, `"user"`, `"novel"`, 1)}, nil, 0, "unknown/unread unsupported"},
		{"corrupt telemetry", []string{prompt}, []string{"{"}, 0, "unknown/unread malformed"},
		{"removed transcript", nil, []string{st.QwenRequest("")}, 0, "unknown/unread unreadable"},
	}
	for _, c := range cases {
		t.Run(c.name, func(t *testing.T) {
			h := st.New(t)
			h.AddQwen(st.Qwen{Transcript: c.transcript, Telemetry: c.telemetry})
			snapshot := h.ReadSnapshotAfter(c.clockOffset, qwen.Agent())
			actual := strings.Fields(st.FormatRows(snapshot))[1]
			actual = strings.TrimSuffix(actual, ";")
			for _, problem := range snapshot.Problems {
				actual += " " + string(problem.Kind)
			}
			h.AssertEqual(actual, c.expected)
			if !snapshot.Sessions[0].Activity.Reply.IsEmpty() {
				t.Error("expected no reply")
			}
		})
	}
}

func TestEditPermissionIncludesFilePath(t *testing.T) {
	h := st.New(t)
	write := st.QwenCall("a", "edit", st.Fields{"file_path": "/src/notes.md"})
	h.AddQwen(st.Qwen{Transcript: []string{st.QwenPrompt("default"), write}})
	row := h.ReadSnapshotAfter(time.Minute, qwen.Agent()).Sessions[0]
	h.AssertEqual(row.Activity.Permission.File.OnDisk(), "/src/notes.md")
}

func TestTerminalTitleResolvesMCPCall(t *testing.T) {
	h := st.New(t)
	mcp := st.QwenCall("a", "tool_call", st.Fields{"name": "mcp__docs__find"})
	h.AddQwen(st.Qwen{Transcript: []string{st.QwenPrompt("default"), mcp}})
	for title, expected := range map[string]report.State{
		"✳\ufe0e Qwen - app": report.Awaiting,
		"◐\ufe0e Qwen - app": report.Working,
		"✳ Another agent":    report.Working,
	} {
		rows := qwen.Agent().NewReader(h.Machine(0), []string{h.Path(".qwen")}).ListSessions(t.Context(), sources.Query{}).Sessions
		family := merge.GroupFamilies(rows, nil)[0]
		family.ResolveAmbiguity(report.TerminalState{Title: title})
		rows[0] = *family.Root
		h.AssertEqual(rows[0].State.String(), expected.String())
	}
}

func TestActivityFollowsResolvedState(t *testing.T) {
	h := st.New(t)
	mcp := st.QwenCall("a", "tool_call", st.Fields{"name": "mcp__docs__find"})
	h.AddQwen(st.Qwen{Transcript: []string{st.QwenPrompt("default"), mcp}})
	reader := qwen.Agent().NewReader(h.Machine(0), []string{h.Path(".qwen")})
	sessions := reader.ListSessions(t.Context(), sources.Query{}).Sessions
	sessions[0].SetState(report.Awaiting, report.ForPermission)
	activity := reader.LoadDetails(t.Context(), sessions, sources.FieldActivity).Details[0].Activity
	h.AssertEqual(activity.Permission.Tool.String(), "mcp__docs__find")
	h.AssertEqual(activity.Running.Tool.String(), "")
}

func TestMissingTranscriptIsNotAlwaysANewSession(t *testing.T) {
	h := st.New(t)
	h.AddQwen(st.Qwen{Title: "moved", Transcript: []string{st.QwenPrompt("auto"), st.QwenText("Done.")}})
	h.AssertNoError(os.Rename(h.Path(".qwen/projects"), filepath.Join(h.MakeDirectory("runtime"), "projects")))
	h.Write(".qwen/settings.json", `{"advanced": {"runtimeOutputDir": "~/runtime"}} // moved`)
	h.AssertEqual(st.FormatRows(h.ReadSnapshot(qwen.Agent())), "moved: done Done.")
	h.Write(".qwen/settings.json", `{"general": {"chatRecording": false}}`)
	if !h.ReadSnapshot(qwen.Agent()).Sessions[0].IsUnreadable() {
		t.Error("expected an unreadable session when chatRecording is false")
	}
}

func TestCorruptRecordAffectsOnlyItsSession(t *testing.T) {
	h := loadCapture(t)
	sessionCount := len(h.ReadSnapshot(qwen.Agent()).Sessions)
	h.SetAge(h.Write(".qwen/sessions/16.json", "{"), time.Hour)
	h.SetAge(h.Write(".qwen/sessions/99999.json", "{"), time.Hour) // no process has this PID
	snapshot := h.ReadSnapshot(qwen.Agent())
	if len(snapshot.Sessions) != sessionCount-1 || len(snapshot.Problems) != 1 || snapshot.Gaps[0].PID != 16 {
		t.Error(st.FormatRows(snapshot), snapshot.Gaps)
	}
}

func TestReusedPIDAndForeignNamespace(t *testing.T) {
	h := loadCapture(t)
	machine := h.Processes.(*st.Recording)
	for i := range machine.Processes {
		machine.Processes[i].Ticks++
	}
	h.AssertEqual(st.FormatRows(h.ReadSnapshot(qwen.Agent())), "") // every pid has been reused

	machine.PIDNamespace = "pid:[1]"
	snapshot := h.ReadSnapshot(qwen.Agent())
	if report.CountStates(snapshot.Sessions)[report.Unknown] != 12 {
		t.Error("from another namespace:", st.FormatRows(snapshot))
	}
}

func TestMatchProcess(t *testing.T) {
	for command, expected := range map[string]bool{
		"node /usr/bin/qwen --yolo":                               true,
		"node --expose-gc /lib/@qwen-code/qwen-code/cli-entry.js": true,
		"node /nix/store/a-qwen-code/bin/.qwen-wrapped":           true,
		"node /lib/other/cli.js qwen":                             false,
		"node server.js /usr/bin/qwen":                            false,
	} {
		p := st.RecordedProcess{PID: 1, Name: "MainThread", Arguments: strings.Fields(command)}
		table := proc.NewTable(&st.Recording{Processes: []st.RecordedProcess{p}})
		if qwen.Agent().Info().MatchProcess(table, p.Process) != expected {
			t.Errorf("%s: expected %v", command, expected)
		}
	}
}

func TestHerdrSessionIsDeduplicated(t *testing.T) {
	h := st.New(t)
	h.AddQwen(st.Qwen{Title: "own", Transcript: []string{st.QwenPrompt("auto"), st.QwenText("Done.")}})
	pid := h.ReadSnapshot(qwen.Agent()).Sessions[0].PID
	h.AddHerdr(".config/herdr/herdr.sock", &st.Herdr{
		Agents:    []st.Fields{h.NewHerdrAgent("p1", "qwen", "working", nil)},
		Processes: map[string]st.Fields{"w1:p1": {"foreground_processes": []st.Fields{{"pid": pid, "name": "node"}}}},
	})
	snapshot := h.ReadSourceSnapshot(herdr.NewSource([]string{"qwen"}), qwen.Agent())
	h.AssertEqual(st.FormatRows(snapshot), "own: done Done.")
	h.AssertEqual(snapshot.Sessions[0].Pane.ID.String(), "w1:p1")
}

func TestContextSizeAfterCompaction(t *testing.T) {
	h := st.New(t)
	reply := strings.Replace(st.QwenText("Done."), `"model":`, `"contextWindowSize":128000,"model":`, 1)
	compaction := st.Fields{
		"type": "system", "subtype": "chat_compression", "timestamp": time.Now(),
		"systemPayload": st.Fields{"info": st.Fields{"newTokenCount": 300}},
	}
	h.AddQwen(st.Qwen{Transcript: []string{st.QwenPrompt("auto"), reply, compaction.String()}})
	row := h.ReadSnapshot(qwen.Agent()).Sessions[0]
	if row.ContextPercent == nil || *row.ContextPercent != 0 {
		t.Errorf("ContextPercent %v, expected 0", row.ContextPercent)
	}
	if row.ContextTokens != 300 || row.ContextWindow != 128000 {
		t.Errorf("%d of %d tokens", row.ContextTokens, row.ContextWindow)
	}
}
