package codex

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"agentsview/report"
	"agentsview/report/redact"
	"agentsview/sources"
	st "agentsview/sources/sourcetest"
)

func loadOldestCapture(t *testing.T) capture {
	t.Helper()
	h := st.Replay(t, "testdata/0.144.0")
	h.Now = h.Now.Add(sources.ToolStartDelay)
	table, _ := h.Processes.(*st.Recording)
	return capture{Home: h, t: t, table: table}
}

func (c capture) assertOldestStates() {
	c.t.Helper()
	expected := map[string]string{
		"approval": "~awaiting/permission", "background": "shell", "exec-working": "working", "failed": "~failed/error", "idle": "done",
		"interrupted": "done/stopped", "question": "awaiting/question", "tool": "working", "working": "working",
	}
	snapshot := c.ReadSnapshot(Agent())
	for i := range snapshot.Sessions {
		s := &snapshot.Sessions[i]
		c.AssertEqual(getDirectoryName(s)+" "+formatState(s), getDirectoryName(s)+" "+expected[getDirectoryName(s)])
	}
	if len(snapshot.Sessions) != len(expected) {
		c.t.Error(st.FormatRows(snapshot))
	}
	c.assertProblems(snapshot)
}

func TestWithoutLocksAnOpenRolloutIsALiveThread(t *testing.T) {
	c := loadOldestCapture(t)
	c.assertOldestStates()

	// A newer release left a stale lock for a thread that the old release has since loaded.
	c.Write(".codex/"+lockDirectory+"/"+string(c.findSession("idle").ID)+".lock", "")
	c.assertOldestStates()

	c.Symlink(".codex-work/"+rolloutDirectory, c.Path(".codex/"+rolloutDirectory))
	c.assertOldestStates()

	c.table.Processes = nil
	c.AssertEqual(st.FormatRows(c.ReadSnapshot(Agent())), "")
}

func TestRolloutOpenedWithoutItsLockIsNotListed(t *testing.T) {
	c := loadCapture(t)
	rollouts, err := filepath.Glob(c.Path(".codex/sessions/*/*/*/*"))
	c.AssertNoError(err)
	for _, path := range rollouts {
		c.findDaemon().Files = append(c.findDaemon().Files, st.RecordedFile{Path: path})
	}
	c.assertStates(nil)
}

func TestWithoutLocksAHiddenHostIsAProblem(t *testing.T) {
	c := loadOldestCapture(t)
	for i := range c.table.Processes {
		c.table.Processes[i].Unreadable = true
	}
	c.AssertEqual(st.FormatRows(c.ReadSnapshot(Agent())), "! codex unsupported")
	c.table.Processes = nil
	c.Env = append(c.Env, threadVariable+"=inside")
	c.AssertEqual(st.FormatRows(c.ReadSnapshot(Agent())), "! codex unsupported")
}

func TestUnnamedThreadUsesFirstPromptAsTitle(t *testing.T) {
	c := loadOldestCapture(t)
	c.AssertEqual(c.findSession("background").Title.Redact(redact.Privacy{}), "DO:bg")
	c.AssertEqual(formatPreview("# Context\n\n## My request for Codex:\nFix it\nand more"), "Fix it")
	c.AssertEqual(loadCapture(t).findSession("exec-working").Title.Redact(redact.Privacy{}), "DO:hang")
}

func TestLegacyTurnOutcomes(t *testing.T) {
	started := st.CodexEvent("task_started", nil)
	userMessage := st.CodexEvent("user_message", st.Fields{"message": "Go on"})
	agentMessage := st.CodexEvent("agent_message", st.Fields{"message": "Looking."})
	completeWithoutReply := st.CodexEvent("task_complete", st.Fields{"last_agent_message": nil})
	for name, expected := range map[string]struct {
		records          []string
		state, replyText string
	}{
		"a reply so far":     {[]string{started, userMessage, agentMessage}, "working", "Looking."},
		"an earlier reply":   {[]string{started, userMessage, agentMessage, completeWithoutReply}, "done", "Looking."},
		"only a call":        {[]string{started, userMessage, call, st.CodexStepEnd("1", ""), completeWithoutReply}, "~done", ""},
		"a compaction":       {[]string{started, completeWithoutReply}, "done", ""},
		"a newer release":    {[]string{started, userMessage, st.CodexEvent("task_complete", st.Fields{"started_at": 1})}, "done", ""},
		"a turn rolled back": {[]string{started, userMessage, complete, st.CodexEvent("thread_rolled_back", nil)}, "done/stopped", ""},
	} {
		t.Run(name, func(t *testing.T) {
			c := loadOldestCapture(t)
			c.appendRecords(c.findRolloutPath("failed"), 0, expected.records...)
			s := c.findSession("failed")
			c.AssertEqual(formatState(s), expected.state)
			c.AssertEqual(s.Activity.Reply.Redact(redact.Privacy{}), expected.replyText)
		})
	}
}

func TestReleaseWithoutTurnEventsIsUnsupported(t *testing.T) {
	c := loadOldestCapture(t)
	path := c.findRolloutPath("working")
	c.replaceInFile(path, `"0.144.0"`, `"0.90.0"`)
	c.assertOldestStates()
	c.replaceInFile(path, `"task_started"`, `"other"`)
	c.AssertEqual(formatState(c.findSession("working")), unreadableState)
	c.assertProblems(c.ReadSnapshot(Agent()), report.Unsupported)
}

func TestAPlanIsReadyUntilTheNextTurn(t *testing.T) {
	c := loadCapture(t)
	if !c.findSession("plan-ready").Activity.PlanReady {
		t.Error("PlanReady is false, expected true")
	}
	c.appendRecords(c.findRolloutPath("plan-ready"), 0, newOnRequestTurn(st.CodexEvent("task_complete", nil))...)
	if c.findSession("plan-ready").Activity.PlanReady {
		t.Error("PlanReady is true after the next turn")
	}
}

func TestContextSizeAfterCompaction(t *testing.T) {
	c := loadCapture(t)
	info := st.Fields{"last_token_usage": st.Fields{"input_tokens": 0, "total_tokens": 7126}, "model_context_window": 353400}
	c.appendRecords(c.findRolloutPath("idle"), 0, st.CodexEvent("token_count", st.Fields{"info": info}))
	s := c.findSession("idle")
	if s.ContextTokens != 7126 || s.ContextWindow != 353400 {
		t.Errorf("context is %d of %d tokens, expected 7126 of 353400", s.ContextTokens, s.ContextWindow)
	}
}

func TestViaFollowsOriginator(t *testing.T) {
	c := loadCapture(t)
	c.AssertEqual(string(c.findSession("exec-working").Via), "sdk")
	c.AssertEqual(string(c.findSession("own-approval").Via), "terminal")
	previous := "codex-tui"
	for client, expected := range map[string]string{"codex-tui": "terminal", "codex_vscode": "editor", "Codex Desktop": "desktop", "other": ""} {
		c.replaceInFile(c.findRolloutPath("idle"), `"originator":"`+previous, `"originator":"`+client)
		c.AssertEqual(string(c.findSession("idle").Via), expected)
		previous = client
	}
}

func TestProcessWithoutThreadIsNotAuxiliary(t *testing.T) {
	listUnmatched := func(c capture) string {
		result := c.newReader(".codex").ListSessions(t.Context(), sources.Query{})
		var directories []string
		for _, p := range c.table.Processes {
			if p.Name == agentName && !slices.Contains(result.AuxiliaryPIDs, p.PID) {
				directories = append(directories, filepath.Base(p.Directory))
			}
		}
		return strings.Join(directories, " ")
	}
	c := loadOldestCapture(t)
	c.AssertEqual(listUnmatched(c), "fresh")
	c.AssertEqual(listUnmatched(loadCapture(t)), "")
}

func TestALockOlderThanEveryHiddenHostIsStale(t *testing.T) {
	c := loadCapture(t)
	c.table.PIDNamespace = ""
	locks, err := filepath.Glob(c.Path(".codex/" + lockDirectory + "/*"))
	c.AssertNoError(err)
	c.table.Locks = locks
	for i := range c.table.Processes {
		p := &c.table.Processes[i]
		if p.Name == agentName {
			p.Unreadable = true
			p.Started = c.Now.Add(time.Minute)
		}
	}
	c.AssertEqual(st.FormatRows(c.ReadSnapshot(Agent())), "")
}

// hideEnvironments simulates macOS, which omits the environment of Apple's programs.
func (c capture) hideEnvironments() {
	for i := range c.table.Processes {
		c.table.Processes[i].Variables = nil
	}
}

func TestCommandsAreFoundWithoutTheirEnvironment(t *testing.T) {
	inferred := map[string]string{"background": "~shell", "own-background": "~shell"}
	for name, args := range map[string][]string{
		"by their arguments":    {"/bin/zsh", "-lc", "sleep 3601; echo ok"},
		"by the thread's state": {"renamed"},
	} {
		t.Run(name, func(t *testing.T) {
			c := loadCapture(t)
			c.hideEnvironments()
			for i, p := range c.table.Processes {
				if p.Name == "sleep" {
					c.table.Processes[i].Arguments = args
				}
			}
			c.assertStates(inferred)
		})
	}

	c := loadOldestCapture(t)
	c.hideEnvironments()
	c.AssertEqual(formatState(c.findSession("background")), "~shell")
	c.AssertEqual(formatState(c.findSession("tool")), "working")
	c.AssertEqual(formatState(c.findSession("idle")), "done") // its MCP server is not a command
}

func TestThreadIDIsReadFromDescendant(t *testing.T) {
	c := loadCapture(t)
	host := c.findSession("own-background").PID
	shell := c.findProcess(func(p st.RecordedProcess) bool { return p.Name == "sleep" && p.Parent == host })
	child := st.RecordedProcess{PID: 9999, Parent: shell.PID, Name: "node", Variables: shell.Variables}
	shell.Variables = nil
	c.table.Processes = append(c.table.Processes, child)
	c.assertStates(nil)
}

func TestRecordHomeIsNotResolved(t *testing.T) {
	c := loadCapture(t)
	link := c.Path(".codex-work")
	c.AssertNoError(os.Symlink(c.Path(".codex"), link))
	result := c.newReader(".codex-work").ListSessions(t.Context(), sources.Query{})
	c.AssertEqual(result.Sessions[0].Record.Home, link)
}
