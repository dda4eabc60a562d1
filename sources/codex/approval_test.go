package codex

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"agentsview/report"
	"agentsview/sources"
	st "agentsview/sources/sourcetest"
)

const (
	plainCommand = `await tools.exec_command({cmd: "make"});`
	escalation   = `await tools.exec_command({cmd: "git push", sandbox_permissions: "require_escalated"});`
)

func newScriptCall(id, source string) string {
	return st.CodexResponse("custom_tool_call", st.Fields{"call_id": id, "name": "exec", "input": source})
}

func TestPossibleApprovalIsInferred(t *testing.T) {
	wait := st.CodexResponse("function_call", st.Fields{"call_id": "1", "name": "wait", "arguments": "{}"})
	for name, c := range map[string]struct {
		calls     []string
		processes int
		expected  string
	}{
		"one command runs":    {[]string{newScriptCall("1", plainCommand)}, 1, "working"},
		"both commands run":   {[]string{newScriptCall("1", plainCommand+plainCommand)}, 2, "working"},
		"one of two runs":     {[]string{newScriptCall("1", plainCommand+plainCommand)}, 1, "~working"},
		"one of two calls":    {[]string{newScriptCall("1", plainCommand), newScriptCall("2", plainCommand)}, 1, "~working"},
		"a loop":              {[]string{newScriptCall("1", "for (const x of xs) "+plainCommand)}, 1, "~working"},
		"an escalation":       {[]string{newScriptCall("1", escalation)}, 1, "~working"},
		"behind wait":         {[]string{wait}, 0, "~working"},
		"input to a terminal": {[]string{newScriptCall("1", `await tools.write_stdin({chars: "y"})`)}, 1, "~working"},
		"nothing runs":        {[]string{newScriptCall("1", plainCommand+escalation)}, 0, "~awaiting/permission"},
	} {
		t.Run(name, func(t *testing.T) {
			machine := loadCapture(t)
			session := machine.findSession("working")
			machine.appendRecords(machine.findRolloutPath("working"), sources.ToolStartDelay, c.calls...)
			for i := range c.processes {
				machine.table.Processes = append(machine.table.Processes, st.RecordedProcess{
					PID: 9000 + i, Parent: session.PID, Name: "make", Started: machine.Now,
					Variables: []string{threadVariable + "=" + string(session.ID)},
				})
			}
			machine.assertStates(map[string]string{"working": c.expected})
		})
	}
}

func TestAutomaticApprovalIsWorking(t *testing.T) {
	for _, c := range []struct{ from, to, expected string }{
		{`"approvals_reviewer":"user"`, `"approvals_reviewer":"auto_review"`, "working"},
		{`"on-request"`, `{"granular":{"sandbox_approval":false,"rules":false}}`, "working"},
		{`"on-request"`, `{"granular":{"sandbox_approval":true,"rules":false}}`, "~awaiting/permission"},
		{`"source":"vscode"`, `"source":{"subagent":{"other":"guardian"}}`, "working"},
	} {
		machine := loadCapture(t)
		machine.replaceInFile(machine.findRolloutPath("approval"), c.from, c.to)
		machine.assertStates(map[string]string{"approval": c.expected})
	}
}

func TestBinarySearchMatchesBackwardScan(t *testing.T) {
	c := loadCapture(t)
	path := c.findRolloutPath("working")
	longThread := thread{rollout: path}
	var err error
	longThread.turn, err = readLastTurn(path)
	c.AssertNoError(err)
	start, err := os.Stat(path)
	c.AssertNoError(err)
	for range 200 {
		c.appendRecords(path, -time.Minute, st.CodexStepEnd("0", strings.Repeat("x", 10_000)))
	}
	c.appendRecords(path, -time.Minute, st.CodexStepEnd("0", strings.Repeat("x", 4<<20)))
	expected, err := findContextBefore(path, rolloutEnd, maxTurnBytes)
	c.AssertNoError(err)
	actual, err := longThread.findTurnContext()
	c.AssertNoError(err)
	c.AssertEqual(string(actual), string(expected))
	offset := findOffsetAfter(path, longThread.turn.latest.turnStartTime().Add(contextDelay))
	if expected == "" || offset > start.Size()+2*linearScanBytes {
		t.Errorf("search offset is %d, expected one near %d", offset, start.Size())
	}
}

func TestTitleMatcherHandlesTruncation(t *testing.T) {
	h := st.New(t)
	h.Write("a-repository-with-a-long-name/.git/HEAD", "ref: refs/heads/main\n")
	const project = " | a-repository-with-a-l..."
	long := strings.Repeat("é", 49)
	for _, c := range []struct {
		name, title string
		expected    bool
	}{
		{"login", "login" + project, true},
		{"login", "⠸ login" + project, true},
		{"a | b", "[ . ] Action Required | a | b" + project, true},
		{long, strings.Repeat("é", 45) + "..." + project, true},
		{long, "é..." + project, false},
		{"login", "⠸ fix login" + project, false},
		{"login", "login | web", false},
	} {
		subject := thread{header: header{Cwd: h.MakeDirectory("a-repository-with-a-long-name/web")}}
		h.AssertEqual(fmt.Sprint(c.title, subject.newTitleMatcher(func(*thread) string { return c.name })(c.title)), fmt.Sprint(c.title, c.expected))
	}
}

func TestParseTerminalTitle(t *testing.T) {
	h := st.New(t)
	codexHome := &home{directory: h.MakeDirectory(".codex")}
	root := &thread{home: codexHome, id: "root", header: header{Cwd: h.MakeDirectory("app")}}
	child := &thread{home: codexHome, id: "child", header: header{Cwd: h.MakeDirectory("app"), ParentID: "root"}}
	assertSignal := func(subject *thread, title string, expected report.TitleSignal) {
		t.Helper()
		h.AssertEqual(fmt.Sprint(subject.parseTerminalTitle(title)), fmt.Sprint(expected))
	}
	assertSignal(root, "[ ! ] Action Required | ship it | app", report.SignalAwaiting)
	assertSignal(root, "⠸ Action Required | app", report.SignalWorking)
	assertSignal(root, "⠸ app", report.SignalWorking)
	assertSignal(root, "⠸ another program", report.NoSignal)
	assertSignal(root, "ship it | app", report.NoSignal)
	assertSignal(root, "", report.NoSignal)
	assertSignal(child, "ship it | app", report.SignalWorking)
	h.Write(".codex/config.toml", "[tui]\nterminal_title = ['thread-title', 'project']\n")
	assertSignal(child, "ship it | app", report.NoSignal)
}
