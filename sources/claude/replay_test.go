package claude

import (
	"maps"
	"strings"
	"testing"

	"agentsview/report"
	"agentsview/sources"
	"agentsview/sources/internal/proc"
	st "agentsview/sources/sourcetest"
)

// capturedStates returns the states into which a scripted model drove the real program. The capture also
// contains a killed session, a parked session and a spare worker, which are not reported.
func capturedStates() map[string]string {
	return map[string]string{
		"e5c85d6c": "done",                // terminal: rich
		"d89d0f50": "idle/new",            // terminal: cleared
		"526b864c": "awaiting/dialog",     // terminal: dialog
		"b1b0c6bf": "idle/new",            // terminal: fresh
		"9a93c70f": "working",             // terminal: working
		"c73a4af9": "awaiting/permission", // terminal: permission
		"9d031d1b": "awaiting/question",   // terminal: question
		"d9e3e2c0": "awaiting/permission", // terminal: plan
		"46059a0d": "shell",               // terminal: shell
		"9875e148": "working/subagent",    // terminal: subagent
		"757238db": "failed/error",        // terminal: error
		"e9a7ea98": "working",             // terminal: print
		"4446d749": "idle/new",            // terminal: resumed
		"aada0c3b": "done",                // job: pinned
		"2d38f976": "done/stopped",        // job: stopped
		"eeefae93": "working",             // job: working
		"5966250f": "awaiting/permission", // job: permission
		"2de6b6c9": "awaiting/question",   // job: prose
		"cf5d83f1": "idle/new",            // job: fresh
		"872a16f6": "shell",               // job: shell
		"cebfe9b7": "idle/sleeping",       // job: loop
		"b71e8d87": "done",                // job: pr
		"f15019e6": "failed/error",        // job: failed
		"59ffced3": "shell",               // shell job: running
		"2c15d7c1": "done",                // shell job: done
		"3b1a6140": "failed/error",        // shell job: failed
		"32d10bb1": "done",                // job: moved
	}
}

func replayCapture(t *testing.T) *st.Home {
	t.Helper()
	return st.Replay(t, "testdata/2.1.358")
}

// collectStates returns "state/reason" by ID prefix.
func collectStates(snapshot report.Snapshot) map[string]string {
	states := map[string]string{}
	for _, s := range snapshot.Sessions {
		states[string(s.ID[:8])] = strings.TrimSuffix(s.State.String()+"/"+string(s.Reason), "/")
	}
	return states
}

func TestReplayedStates(t *testing.T) {
	snapshot := replayCapture(t).ReadSnapshot(Agent())
	got := collectStates(snapshot)
	if !maps.Equal(got, capturedStates()) || len(snapshot.Problems) > 0 {
		t.Errorf("got %v with the problems %v", got, snapshot.Problems)
	}
}

func TestReplayedSummaries(t *testing.T) {
	rows := st.FormatRows(replayCapture(t).ReadSnapshot(Agent()))
	for _, expected := range []string{
		"Title for ask: awaiting/question Which database should we use?",
		"Title for fail: failed/error invalid request",
		"Title for perm: awaiting/permission Permission: Bash touch",
		"Title for plain: done The cache is warmed on first request.",
		"Title for shell: shell 1 running: sleep",
		"migration plan: awaiting/permission Permission: plan",
		"b-loop: idle/sleeping Wakes in ",
		"b-prose: awaiting/question Which database should I migrate first?",
		"echo: failed/error exit 3",
		"keep me: done login test fixed and merged",
	} {
		if !strings.Contains(rows, expected) {
			t.Errorf("%q is not in %s", expected, rows)
		}
	}
}

func TestReplayedFromAnotherNamespace(t *testing.T) {
	h := replayCapture(t)
	h.Processes = &st.Recording{PIDNamespace: "pid:[1]"}
	captured := capturedStates()
	got := collectStates(h.ReadSnapshot(Agent()))
	for id, state := range captured {
		if got[id] != state && got[id] != "unknown/unread" {
			t.Errorf("%s is %s, and was parsed as %q", id, state, got[id])
		}
	}
}

func BenchmarkReplayedStates(b *testing.B) {
	h := st.Replay(b, "testdata/2.1.358")
	machine := h.Machine(0)
	for b.Loop() {
		newTestReader(h, machine).ListSessions(b.Context(), sources.Query{})
	}
}

func TestIsClaudeProcess(t *testing.T) {
	for _, c := range []struct {
		name, program string
		expected      bool
	}{
		{"claude", "/usr/local/bin/claude", true},
		{"claude.exe", "/usr/lib/node_modules/@anthropic-ai/claude-code/bin/claude.exe", true},
		{"2.1.358", "/home/dev/.local/share/claude/versions/2.1.358", true},
		{"2.1.358", "/opt/other/versions/2.1.358", false},
		{"claude-monitor", "/usr/bin/claude-monitor", false},
	} {
		process := proc.Process{PID: 1, Name: c.name}
		table := proc.NewTable(&st.Recording{Processes: []st.RecordedProcess{{Process: process, ExecutablePath: c.program}}})
		if isClaudeProcess(table, process) != c.expected {
			t.Errorf("%s: expected %t", c.program, c.expected)
		}
	}
}
