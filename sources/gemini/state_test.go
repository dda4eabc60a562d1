package gemini_test

import (
	"context"
	"strings"
	"testing"
	"time"

	"agentsview/report"
	"agentsview/report/merge"
	"agentsview/sources"
	"agentsview/sources/gemini"
	st "agentsview/sources/sourcetest"
)

const (
	firstID  = "aaaaaaaa-0000-4000-8000-000000000000"
	secondID = "bbbbbbbb-0000-4000-8000-000000000000"
	logsFile = ".gemini/tmp/app/logs.json"
)

// A fixture is one working directory. Its methods take times as seconds after start.
type fixture struct {
	*st.Home
	table      *st.Recording
	start      time.Time
	logEntries *[]string
}

func newFixture(t *testing.T) fixture {
	f := fixture{st.New(t), &st.Recording{}, time.Now().Add(-time.Hour).UTC().Truncate(time.Minute), &[]string{}}
	f.Processes = f.table
	f.Write(".gemini/projects.json", st.Fields{"projects": st.Fields{f.MakeDirectory("app"): "app"}}.String())
	return f
}

func (f fixture) timeAt(second int) time.Time {
	return f.start.Add(time.Duration(second) * time.Second)
}

func (f fixture) addProcess(second int, args ...string) *st.RecordedProcess {
	f.table.Processes = append(f.table.Processes, st.RecordedProcess{
		PID: 100 + second, Name: "MainThread", Terminal: 1, Started: f.timeAt(second),
		Arguments: append([]string{"node", "/usr/bin/gemini"}, args...),
		Directory: f.Path("app"),
	})
	return &f.table.Processes[len(f.table.Processes)-1]
}

func (f fixture) writeHeaderlessChat(id string, second int, lines ...string) {
	f.Write(".gemini/tmp/app/chats/session-"+f.timeAt(second).Format("2006-01-02T15-04")+"-"+id[:8]+".jsonl", strings.Join(lines, "\n")+"\n")
}

func (f fixture) writeChat(id string, second int, lines ...string) {
	header := st.Fields{"sessionId": id, "startTime": f.timeAt(second)}.String()
	f.writeHeaderlessChat(id, second, append([]string{header}, lines...)...)
}

func (f fixture) logPrompt(id string, second int, message string) {
	entry := st.Fields{"sessionId": id, "messageId": 0, "message": message, "timestamp": f.timeAt(second)}
	*f.logEntries = append(*f.logEntries, entry.String())
	f.Write(logsFile, "["+strings.Join(*f.logEntries, ",")+"]")
}

func (f fixture) assertRows(rows string) report.Snapshot {
	r := f.ReadSnapshot(gemini.Agent())
	f.AssertEqual(st.FormatRows(r), rows)
	return r
}

func TestStateFromLastRecords(t *testing.T) {
	newCallRecord := func(tool, status string) string { return st.GeminiReply("", st.GeminiCall(tool, status, nil)) }
	results := st.GeminiMessage("user", st.Fields{"content": []st.Fields{{"functionResponse": st.Fields{}}}})
	const unreadableRow = "go: unknown/unread; ! gemini malformed"
	for name, c := range map[string]struct {
		lines    []string
		expected string
	}{
		"corrupt last line":    {[]string{st.GeminiReply("Done."), `{"type":"user","con`}, unreadableRow},
		"corrupt earlier line": {[]string{`{"type`, st.GeminiReply("Done.")}, "go: ~done Done."},
		"unknown record":       {[]string{`{"type":"novel"}`}, unreadableRow},
		"unknown status":       {[]string{newCallRecord("glob", "pondering")}, unreadableRow},
		"new turn":             {[]string{st.GeminiReply("Done."), st.GeminiPrompt("more")}, "go: ~working"},
		"refused":              {[]string{newCallRecord("replace", "cancelled"), results}, "go: ~done/stopped"},
		"user shell command":   {[]string{st.GeminiReply("Done."), st.GeminiPrompt("I ran the following shell command: ls")}, "go: ~done Done."},
		"MCP call":             {[]string{newCallRecord("mcp_docs_find", "scheduled")}, "go: ~working Running mcp_docs_find"},
		"unrecorded call":      {[]string{st.GeminiReply("")}, "go: ~awaiting"},
		"call recorded at end": {[]string{st.GeminiReply(""), newCallRecord("glob", "success"), results}, "go: ~working"},
		"loop dialog":          {[]string{`{"$rewindTo":"m"}`}, "go: ~awaiting/dialog A menu is open"},
		"resumed mid-turn":     {[]string{newCallRecord("glob", "scheduled"), `{"$set":{"sessionId":"x"}}`, results}, "go: ~idle/new"},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			f.addProcess(0)
			f.writeChat(firstID, 2, append([]string{st.GeminiPrompt("go")}, c.lines...)...)
			f.assertRows(c.expected)
		})
	}
}

func TestProcessWithoutTranscriptIsUnknown(t *testing.T) {
	f := newFixture(t)
	f.addProcess(0)
	f.addProcess(20)
	f.writeChat(secondID, 22, st.GeminiPrompt("newer"))
	const rows = ": unknown/unread; newer: ~working"
	untitled := findByTitle(t, f.assertRows(rows), "")
	f.AssertEqual(string(untitled.ID)+strings.Join(untitled.Open, " "), "pid-100")

	f.logPrompt(secondID, 23, "newer")
	f.logPrompt(firstID, 30, "older")
	f.AssertEqual(string(findByTitle(t, f.assertRows(rows), "").ID), firstID)

	f.writeHeaderlessChat(firstID, 2, st.GeminiPrompt("older"))
	f.AssertEqual(string(findByTitle(t, f.assertRows("newer: ~working; older: ~working"), "older").ID), firstID)
}

func TestResumeIsFollowed(t *testing.T) {
	for _, command := range []string{"", "/resume", "/chat"} {
		f := newFixture(t)
		f.writeChat(secondID, -9000, st.GeminiPrompt("old"), `{"$set":{"sessionId":"x"}}`, st.GeminiPrompt("again"))
		if command != "" {
			f.addProcess(0)
			f.writeChat(firstID, 2)
			f.logPrompt(firstID, 10, command)
		} else {
			f.addProcess(0, "--resume", "latest")
		}
		f.assertRows("old: ~working")
	}
}

func TestUnrelatedProcessesAreNotListed(t *testing.T) {
	f := newFixture(t)
	f.writeChat(firstID, 2, st.GeminiPrompt("left"))
	f.addProcess(0, "mcp", "list")
	f.addProcess(1).Arguments = []string{"node", "server.js", "gemini"}
	f.addProcess(2).Variables = []string{"HOME=" + f.MakeDirectory("other")}
	f.assertRows("")
}

func TestCorruptIndexIsReported(t *testing.T) {
	for _, file := range []string{".gemini/projects.json", logsFile} {
		f := newFixture(t)
		f.addProcess(0)
		f.writeChat(firstID, 2, st.GeminiPrompt("go"))
		f.Write(file, `[{"`)
		f.SetAge(file, time.Hour)
		f.assertRows(": unknown/unread; ! gemini malformed")
	}
}

func TestTerminalTitleResolvesPendingMCPCall(t *testing.T) {
	for title, expected := range map[string]report.State{"✋  Action Required (app)": report.Awaiting, "✦  Working… (app)": report.Working} {
		f := newFixture(t)
		f.addProcess(0)
		f.writeChat(firstID, 2, st.GeminiPrompt("go"), st.GeminiReply("", st.GeminiCall("mcp_docs_find", "scheduled", nil)))
		reader := gemini.Agent().NewReader(f.Machine(0), []string{f.Path(".gemini")})
		sessions := reader.ListSessions(t.Context(), sources.Query{}).Sessions
		family := merge.GroupFamilies(sessions, nil)[0]
		family.ResolveAmbiguity(report.TerminalState{Title: title})
		sessions[0] = *family.Root
		if sessions[0].State != expected || sessions[0].IsAmbiguous() {
			t.Errorf("%s: got %v", title, sessions[0].State)
		}
		activity := reader.LoadDetails(t.Context(), sessions, sources.FieldActivity).Details[0].Activity
		hasPermission := activity.Permission != report.ToolUse{}
		hasRunning := activity.Running != report.ToolUse{}
		if hasPermission != (expected == report.Awaiting) || hasRunning != (expected == report.Working) {
			t.Errorf("%s: activity %+v does not match state %v", title, activity, expected)
		}
	}
}

func TestLoadDetailsReportsTimeout(t *testing.T) {
	f := newFixture(t)
	f.addProcess(0)
	f.writeChat(firstID, 2, st.GeminiPrompt("go"))
	reader := gemini.Agent().NewReader(f.Machine(0), []string{f.Path(".gemini")})
	sessions := reader.ListSessions(t.Context(), sources.Query{}).Sessions
	ctx, cancel := context.WithTimeout(t.Context(), 0)
	defer cancel()
	result := reader.LoadDetails(ctx, sessions, sources.FieldTitle)
	if len(result.Details) != 1 || len(result.Problems) != 1 || result.Problems[0].Kind != report.Timeout {
		t.Errorf("got %+v, expected one empty Details and a Timeout problem", result)
	}
}
