package qwen_test

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"agentsview/report/harness"
	"agentsview/sources/internal/proc"
	"agentsview/sources/qwen"
	st "agentsview/sources/sourcetest"
)

var nonAlphanumeric = regexp.MustCompile("[^A-Za-z0-9]")

// A capturedSession is one session of the capture, whose process and files a test can change.
type capturedSession struct {
	*st.Home
	table   *st.Recording
	host    *st.RecordedProcess
	hostPID int
	chat    string // the path of the transcript, without its suffix
}

func loadCapturedSession(t *testing.T, directory string) capturedSession {
	t.Helper()
	h := loadCapture(t)
	s := capturedSession{Home: h, table: h.Processes.(*st.Recording)}
	for _, row := range h.ReadSnapshot(qwen.Agent()).Sessions {
		if filepath.Base(row.Directory.OnDisk()) != directory {
			continue
		}
		s.chat = h.Path(".qwen/projects/" + nonAlphanumeric.ReplaceAllString(row.Directory.OnDisk(), "-") + "/chats/" + string(row.ID))
		s.hostPID = row.PID
		for i := range s.table.Processes {
			if s.table.Processes[i].PID == row.PID {
				s.host = &s.table.Processes[i]
			}
		}
	}
	return s
}

// readState returns the state of the session, with the prefix "~" unless it is exact.
func (s capturedSession) readState() string {
	for _, row := range s.ReadSnapshot(qwen.Agent()).Sessions {
		if row.PID != s.hostPID {
			continue
		}
		if row.Inferred {
			return "~" + row.State.String()
		}
		return row.State.String()
	}
	return "absent"
}

// assertState accepts an unknown state whether or not it is marked as inferred.
func (s capturedSession) assertState(expected string) {
	s.AssertEqual(strings.Replace(s.readState(), "~unknown", "unknown", 1), expected)
}

func (s capturedSession) replaceInFiles(pattern, oldText, newText string) {
	paths, err := filepath.Glob(pattern)
	s.AssertNoError(err)
	for _, path := range paths {
		data, err := os.ReadFile(path)
		s.AssertNoError(err)
		s.AssertNoError(os.WriteFile(path, []byte(strings.ReplaceAll(string(data), oldText, newText)), 0o600))
	}
}

func TestReplayWithoutRegistry(t *testing.T) {
	h := st.Replay(t, "testdata/0.21.10")
	expected := []string{
		"DO:approve: ~awaiting/permission Permission: run_shell_command touch",
		"DO:ask: awaiting/question Which colour?",
		"DO:fail: failed/error invalid request",
		"DO:hang: ~done/stopped",
		"DO:tool: ~working Running tail",
	}
	h.AssertEqual(st.FormatRows(h.ReadSnapshot(qwen.Agent())), strings.Join(expected, "; "))
}

func TestReplayWithTelemetryInTranscript(t *testing.T) {
	h := st.Replay(t, "testdata/0.30.2")
	expected := "DO:fail: failed/error invalid request; DO:hang: done/stopped more 7e44; DO:tool: ~working Running tail"
	h.AssertEqual(st.FormatRows(h.ReadSnapshot(qwen.Agent())), expected)
}

func TestEmptiedTranscript(t *testing.T) {
	s := loadCapturedSession(t, "question")
	s.AssertNoError(os.Truncate(s.chat+".jsonl", 0))
	s.assertState("unknown")
	s.AssertNoError(os.Remove(s.chat + ".telemetry.json"))
	s.assertState("~idle")
}

func TestClockStepPreservesStates(t *testing.T) {
	for _, step := range []time.Duration{time.Hour, -time.Hour} {
		h := loadCapture(t)
		expected := st.FormatRows(h.ReadSnapshot(qwen.Agent()))
		table := h.Processes.(*st.Recording)
		table.Boot = table.Boot.Add(step)
		for i := range table.Processes {
			table.Processes[i].Started = table.Processes[i].Started.Add(step)
		}
		h.AssertEqual(st.FormatRows(h.ReadSnapshot(qwen.Agent())), expected)
	}
}

func TestUnfinishedTurnOlderThanProcess(t *testing.T) {
	s := loadCapturedSession(t, "question")
	s.replaceInFiles(s.chat+".*", `"2027-`, `"2026-`)
	s.assertState("unknown")
	s.host.Arguments = []string{"qwen", "--continue"}
	s.assertState("~idle")
}

func TestCommandWithoutCallVariable(t *testing.T) {
	cases := []struct {
		name, version, variable, command string
		age                              time.Duration
		expected                         string
	}{
		{"hidden environment", "0.35.1", "", "touch", 0, "~working"},
		{"unrelated child", "0.35.1", "PATH=/bin", "touch", 0, "~awaiting"},
		{"old release, new child", "0.30.2", "PATH=/bin", "touch", 0, "~working"},
		{"old release, matching arguments", "0.30.2", "PATH=/bin", "bash -c touch marker.txt", time.Hour, "~working"},
		{"old release, MCP server", "0.30.2", "PATH=/bin", "server", time.Hour, "~awaiting"},
	}
	for _, c := range cases {
		t.Run(c.name, func(t *testing.T) {
			s := loadCapturedSession(t, "permission")
			s.replaceInFiles(s.Path(".qwen/sessions/*"), "0.35.1", c.version)
			child := proc.Process{PID: 9000, Parent: s.hostPID, Name: "sh", Started: s.Now.Add(-c.age)}
			s.table.Processes = append(s.table.Processes, st.RecordedProcess{
				Process: child, Arguments: strings.Fields(c.command), Variables: strings.Fields(c.variable),
			})
			s.assertState(c.expected)
		})
	}
}

func TestShellWithoutStatusFile(t *testing.T) {
	s := loadCapturedSession(t, "background")
	s.replaceInFiles(s.Path(".qwen/sessions/*"), "0.35.1", "0.19.11")
	paths, err := filepath.Glob(s.Path(".qwen/tmp/*/background-shells/*/*.status"))
	s.AssertNoError(err)
	s.AssertNoError(os.Remove(paths[0]))
	s.table.Processes = slices.DeleteFunc(s.table.Processes, func(p st.RecordedProcess) bool { return p.Parent == s.hostPID })
	s.assertState("done")
	shell := proc.Process{PID: 9000, Parent: s.hostPID, Name: "tail", IsSessionLeader: true}
	s.table.Processes = append(s.table.Processes, st.RecordedProcess{Process: shell})
	s.assertState("~shell")
}

func TestProcessWithoutRecordIsUnknown(t *testing.T) {
	s := loadCapturedSession(t, "question")
	s.host.Arguments = []string{"node", "/usr/bin/qwen", "-p", "sort the routes"}
	s.host.Variables = []string{"HOME=" + s.Dir, "PATH=/bin"}
	s.AssertNoError(os.RemoveAll(s.Path(".qwen/sessions")))
	s.assertState("unknown")
	s.host.Arguments = []string{"node", "/usr/bin/qwen", "mcp", "list"}
	s.assertState("absent")
}

func TestInstructionFiles(t *testing.T) {
	h := st.New(t)
	h.AddQwen(st.Qwen{})
	for _, path := range []string{".qwen/QWEN.md", ".qwen/rules/go/style.md", "app/AGENTS.md", "app/TEAM.md", "app/.qwen/QWEN.local.md"} {
		h.Write(path, "text")
	}
	row := h.ReadSnapshot(qwen.Agent()).Sessions[0]
	assertReferences := func(expected map[string]bool) {
		references := st.FormatItems(h.Inspect(qwen.Agent(), &row, ""), harness.References)
		for name, isExpected := range expected {
			if strings.Contains(references, name) != isExpected {
				t.Errorf("references %q: expected presence of %s to be %v", references, name, isExpected)
			}
		}
	}
	assertReferences(map[string]bool{"QWEN.md": true, "style.md": true, "AGENTS.md": true, "QWEN.local.md": true, "TEAM.md": false})
	h.Write(".qwen/settings.json", `{"context": {"fileName": "TEAM.md"}}`)
	assertReferences(map[string]bool{"QWEN.md": false, "AGENTS.md": false, "TEAM.md": true})
}
