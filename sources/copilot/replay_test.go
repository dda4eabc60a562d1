package copilot

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"agentsview/report"
	"agentsview/report/harness"
	"agentsview/report/redact"
	st "agentsview/sources/sourcetest"
)

// replayCapture loads a capture of Copilot running against a scripted model. Each working directory is named after its scenario.
func replayCapture(t *testing.T) (*st.Home, *st.Recording) {
	t.Helper()
	h := st.Replay(t, "testdata/1.0.102")
	return h, h.Processes.(*st.Recording)
}

// findSession returns the prompted session in directory.
func findSession(t *testing.T, h *st.Home, directory string) *report.Session {
	t.Helper()
	sessions := h.ReadSnapshot(Agent()).Sessions
	index := slices.IndexFunc(sessions, func(s report.Session) bool {
		return filepath.Base(s.Directory.OnDisk()) == directory && !s.Title.IsEmpty()
	})
	if index < 0 {
		t.Fatal("no session in ", directory)
	}
	return &sessions[index]
}

func joinSessionPath(s *report.Session, base string) string {
	return filepath.Join(".copilot", sessionsDirectory, string(s.ID), base)
}

func TestEveryCapturedState(t *testing.T) {
	h, _ := replayCapture(t)
	h.AssertEqual(st.FormatRows(h.ReadSnapshot(Agent())), strings.Join([]string{
		": idle/new",
		"DO:approve: awaiting/permission Permission: bash touch",
		"DO:approve: idle/new",
		"DO:ask: awaiting/question Which colour?",
		"DO:bg: shell 1 running: sleep",
		"DO:fail: failed/error invalid request",
		"DO:hang: done/stopped",
		"DO:hang: failed/crashed",
		"DO:hang: working",
		"DO:rich: done done",
		"DO:sub: working/subagent Running sleep",
	}, "; "))
}

func TestCapturedDetails(t *testing.T) {
	h, _ := replayCapture(t)
	s := findSession(t, h, "rich")
	h.AssertEqual(fmt.Sprintln(s.Model, s.ContextTokens, s.ContextWindow, s.Via, s.Open),
		"mock-1 100 128000 terminal [copilot --resume="+string(s.ID)+"]\n")
	choices := findSession(t, h, "question").Activity.Choices
	h.AssertEqual(strings.Join(redact.ApplyPrivacy(choices, redact.Privacy{}), " "), "Red Blue")
}

func TestCapturedHarness(t *testing.T) {
	h, _ := replayCapture(t)
	h.Write(".copilot/agents/writer.agent.md", "It writes.")
	summary := h.Inspect(Agent(), findSession(t, h, "rich"), "")
	h.AssertEqual(st.FormatItems(summary, harness.Skills), "customize-cloud-agent github-pr-media project-skill*1 user-skill")
	h.AssertEqual(st.FormatItems(summary, harness.Subagents), "code-review explore general-purpose research reviewer*1 security-review task writer")
	h.AssertEqual(st.FormatItems(summary, harness.Tools), "create*1 demo-ping*1 skill*1 sql*1 task*1")
	h.AssertEqual(st.FormatItems(summary, harness.MCP), "demo*1(observed)")
	h.AssertEqual(st.FormatItems(summary, harness.Todos), "completed*1 in_progress*1")
	h.AssertEqual(st.FormatItems(summary, harness.LSP), "!unavailable")
}

func TestInaccessibleProcessesAreNotCrashes(t *testing.T) {
	h, table := replayCapture(t)
	for i := range table.Processes {
		table.Processes[i].Unreadable = true
	}
	r := h.ReadSnapshot(Agent())
	if len(r.Problems) == 0 || len(r.Sessions) == 0 {
		t.Fatal(st.FormatRows(r))
	}
	for _, s := range r.Sessions {
		if !s.IsUnreadable() {
			t.Fatal(st.FormatRows(r))
		}
	}
}

func TestShellWithHiddenEnvironmentIsInferred(t *testing.T) {
	h, table := replayCapture(t)
	for i := range table.Processes {
		table.Processes[i].Variables = nil
	}
	s := findSession(t, h, "background")
	h.AssertEqual(fmt.Sprint(s.State, s.Inferred), "shell true")
	h.AssertEqual(findSession(t, h, "rich").State.String(), "done")
}

func TestResumedSessionWrittenWithoutLockIsUnreadable(t *testing.T) {
	h, _ := replayCapture(t)
	file := joinSessionPath(findSession(t, h, "resumed"), eventsFile)
	h.Append(file, strings.ReplaceAll(st.CopilotPrompt(), "NOW", h.Now.Format("2006-01-02T15:04:05Z")))
	h.AssertEqual(string(findSession(t, h, "resumed").Reason), "unread")
}

func TestReleaseWithoutHoldFiles(t *testing.T) {
	h := st.Replay(t, "testdata/1.0.79")
	h.AssertEqual(st.FormatRows(h.ReadSnapshot(Agent())), strings.Join([]string{
		": idle/new",
		"DO:approve: awaiting/permission Permission: bash touch",
		"DO:bg: shell 1 running: sleep",
		"DO:hang: failed/crashed",
		"DO:rich: done done",
	}, "; "))
}

func TestInstructionFiles(t *testing.T) {
	h, _ := replayCapture(t)
	h.InitRepository("app", "main")
	h.Write("app/.github/instructions/notes.md", "")
	expected := []string{
		".copilot/instructions/user.instructions.md", "app/GEMINI.md", "app/.claude/CLAUDE.md",
		"app/.claude/rules/style.md", "app/.github/instructions/go/test.instructions.md",
	}
	for _, name := range expected {
		h.Write(name, "")
	}
	references := st.FormatItems(h.Inspect(Agent(), nil, "app"), harness.References)
	h.AssertEqual(fmt.Sprint(len(strings.Fields(references))), fmt.Sprint(len(expected)))
	for _, name := range expected {
		if !strings.Contains(references, filepath.Base(name)) {
			t.Errorf("references %q lack %s", references, name)
		}
	}
}
