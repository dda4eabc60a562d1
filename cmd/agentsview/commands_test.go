//go:build unix

package main

import (
	"bufio"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	st "agentsview/sources/sourcetest"
)

func TestExitStatus(t *testing.T) {
	u := newUser(t)
	for args, expected := range map[string]int{
		"lst": 2, "list --bogus": 2, "list s:busy": 2, "list --since soon": 2, "list --timeout 0": 2, "list --width -1": 2, "list --remote=-oX": 2,
		"show": 2, "wait": 2, "init emacs": 2, "harness --section nope": 2, "harness --catalog nope": 2,
		"show nothing --demo": 1, "show e --demo": 1, "jump": 1, "wait id:nope --demo": 1, "wait s:failed --demo --within 50ms": 124,
		"wait s:awaiting --demo": 0, "s:done --demo": 0, "help list": 0, "manual": 0,
	} {
		r := u.runBinary(strings.Fields(args)...)
		if r.status != expected || (r.stderr == "") != (expected == 0 || expected == exitTimeout) || (r.stdout == "") != (expected != 0) {
			t.Errorf("%s: %+v", args, r)
		}
	}
	if r := u.runBinary("jump", "--demo"); r.status != 1 || r.stdout != "opencode --session ses_d2895c02effeJ0DKE7wYctH7Iu\n" {
		t.Errorf("with no pane: %+v", r)
	}
	if r := u.runBinary("show", "ses_", "--demo"); !strings.Contains(r.stderr, "pick a database") || !strings.Contains(r.stderr, "ses_d2895bf3") {
		t.Errorf("the candidates are not listed: %+v", r)
	}
}

func TestStatusUsageErrorIsOneEscapedLine(t *testing.T) {
	for _, arg := range []string{"--bogus=#(x)", "s:$(x)\n#S", "--format=#[x]"} {
		r := newUser(t).runBinary("status", arg)
		if r.status != exitUsage || r.stderr != "" || strings.Count(r.stdout, "\n") != 1 || strings.ContainsAny(r.stdout, "#$") {
			t.Errorf("%q: %+v", arg, r)
		}
	}
}

func TestEveryCommandHasExample(t *testing.T) {
	for _, c := range listCommands() {
		if help := newUser(t).mustRun(binary, c.name, "--help"); !strings.Contains(help, "Example") || !strings.Contains(help, "    agentsview "+c.name) {
			t.Errorf("%s:\n%s", c.name, help)
		}
	}
}

func TestHelpAbbreviatesCommonFlagsAndManualDescribesThem(t *testing.T) {
	u := newUser(t)
	manual := u.mustRun(binary, "manual")
	for _, command := range newParser("").Model.Children {
		ownFlags, commonFlags, _ := strings.Cut(u.mustRun(binary, command.Name, "--help"), "Common flags")
		for _, flag := range command.Flags {
			section := ownFlags
			if isCommonFlag(flag) {
				section = commonFlags
			}
			if !strings.Contains(section, flag.Name) || !strings.Contains(manual, escapeRoff(flag.Help)) {
				t.Errorf("%s: --%s is missing from the help or the manual", command.Name, flag.Name)
			}
		}
		if strings.Contains(ownFlags, "--timeout=DURATION") {
			t.Errorf("%s lists common flags among its own:\n%s", command.Name, ownFlags)
		}
	}
}

func TestUsageErrorNamesFlagAndValue(t *testing.T) {
	for args, expected := range map[string]string{
		"list --remote=-oX":      `invalid --remote value "-oX"`,
		"list --timeout=0":       "invalid --timeout value 0",
		"harness --catalog=nope": `invalid --catalog value "nope"`,
	} {
		if r := newUser(t).runBinary(strings.Fields(args)...); !strings.Contains(r.stderr, expected) {
			t.Errorf("%s: got %+v, expected %q", args, r, expected)
		}
	}
}

func TestDirectoryScopeAndCallingSession(t *testing.T) {
	u := newUser(t)
	u.InitRepository("main", "trunk")
	u.Write("main/.git/worktrees/w/gitdir", u.Write("linked/.git", "gitdir: ../main/.git/worktrees/w"))
	var caller st.Claude
	for _, directory := range []string{"main/sub", "linked", "mainly"} {
		caller = u.AddClaude(st.Claude{Title: directory, Status: "busy", Directory: directory})
	}
	u.AssertEqual(u.queryList("sessions.#.title", "--cwd", u.Symlink("shortcut", "main")), `["main/sub"]`)
	u.AssertEqual(u.queryList("sessions.#.title", "--cwd", "main/sub", "--project"), `["linked","main/sub"]`)
	queryHarnessSession := func(args ...string) string {
		return gjson.Get(u.mustRun(binary, append([]string{"harness", "--json"}, args...)...), "session").Raw
	}
	u.AssertEqual(queryHarnessSession(), "")
	u.AssertEqual("["+queryHarnessSession("--cwd", "linked")+"]", u.queryList("sessions.#.id", "linked"))

	u.Env = append(u.Env, "CLAUDE_CODE_SESSION_ID="+caller.ID)
	u.AssertEqual(u.runStatus()+" "+u.runStatus("--others"), "◐3 ◐2")
	u.AssertEqual(queryHarnessSession(), `"`+caller.ID+`"`)
}

func TestShowFindsSessionOutsideTimeRange(t *testing.T) {
	u := newUser(t)
	u.AddClaudeJob("last week", "done", "idle", 7*24*time.Hour, nil)
	u.AssertEqual(u.runStatus()+"|"+u.runStatus("--since", "8d")+"|"+u.runStatus("--all"), "|✓1|✓1")
	u.AssertEqual(gjson.Get(u.mustRun(binary, "show", "week", "--json"), "state").Str, "done")
}

func TestAwaitingV1TurnOutsideTimeRangeIsCounted(t *testing.T) {
	u := newUser(t)
	db := u.NewOpenCodeDB("opencode.db")
	db.SpawnV1Host("live", "app")
	db.LogStep("live", db.AddV1(st.OpenCodeSession{Messages: []st.Fields{st.V1Reply("", st.ToolPart("question", "running", nil, nil))}}))
	db.AddV1(st.OpenCodeSession{Messages: []st.Fields{st.V1Reply("stop")}})
	time.Sleep(10 * time.Millisecond)
	u.AssertEqual(u.runStatus("--since", "1ms"), "?1")
}

func TestStatusAndListAgree(t *testing.T) {
	u := newUser(t)
	u.Fill(st.FixtureOptions{Scale: 1, TranscriptBytes: 100_000})
	u.AssertEqual(u.runStatus(), "?7 ✗1 ◐8 ▸1 ✓7")
	u.AssertEqual(u.queryList("[counts,sessions.#,problems]"), `[{"awaiting":7,"working":8,"shell":1,"done":7,"failed":1,"idle":0,"unknown":0},24,[]]`)
	u.AssertEqual(gjson.Get(u.runStatus("--json"), "counts").Raw, u.queryList("counts"))
}

// status needs no titles for its output, but deduplication does.
func TestStatusAndListAgreeOnHerdrSessionMatchedByTitle(t *testing.T) {
	u := newUser(t)
	u.NewOpenCodeDB("opencode.db").AddV2(st.OpenCodeSession{Title: "fix login", Directory: "app", Outcome: "succeeded"})
	u.AddHerdr(".config/herdr/herdr.sock", &st.Herdr{Agents: []st.Fields{
		u.NewHerdrAgent("p1", "opencode", "done", st.Fields{
			"agent_session":  st.Fields{"agent": "opencode", "kind": "id", "value": "ses_unknown"},
			"terminal_title": "OC | fix login",
		}),
	}})
	u.AssertEqual(u.queryList("[sessions.#.title,counts.done,problems]"), `[["fix login"],1,[]]`)
	u.AssertEqual(u.runStatus(), "✓1")
}

func TestWaitAndWatchFollowChanges(t *testing.T) {
	u := newUser(t)
	process := u.Spawn(st.SpawnOptions{})
	c := u.AddClaude(st.Claude{Title: "t", Status: "busy", PID: process.PID})
	watch := u.newCommand(binary, "watch", "--json", "--interval=50ms")
	output, err := watch.StdoutPipe()
	u.AssertNoError(err)
	u.AssertNoError(watch.Start())
	lines := make(chan string)
	go func() {
		for scanner := bufio.NewScanner(output); scanner.Scan(); {
			lines <- gjson.Get(scanner.Text(), "[previous,state]").Raw
		}
	}()
	// watch --json prints only changes after its first snapshot, so toggle the state until a line arrives.
	for attempt := 0; ; attempt++ {
		u.updateRecord(c, st.Fields{"status": []string{"waiting", "shell"}[attempt%2]})
		select {
		case <-lines:
		case <-time.After(time.Second):
			continue
		}
		break
	}
	doneResult, failedResult := make(chan commandResult), make(chan commandResult)
	go func() { doneResult <- u.runBinary("wait", "id:"+c.ID, "s:done", "--json") }()
	go func() { failedResult <- u.runBinary("wait", "id:"+c.ID, "s:failed") }()
	u.updateRecord(c, st.Fields{"status": "idle"})
	u.waitUntilContains(func() string { return <-lines }, `,"done"]`)
	u.AssertEqual(gjson.Get((<-doneResult).stdout, "title").Str, "t")
	process.Kill()
	u.AssertEqual(<-lines, `["done","gone"]`)
	u.AssertEqual(fmt.Sprint((<-failedResult).status), "1")
}

func TestJumpInHerdrCyclesFromFocusedPane(t *testing.T) {
	u := newUser(t)
	server := u.AddHerdr(".config/herdr/herdr.sock", &st.Herdr{Agents: []st.Fields{
		u.NewHerdrAgent("p1", "goose", "blocked", st.Fields{"focused": true}), u.NewHerdrAgent("p2", "pi", "blocked", nil),
	}})
	u.mustRun(binary, "jump")
	u.AssertEqual(server.Requests(), "agent.list pane.focus=w1:p2 tab.list workspace.list")
	u.AssertEqual(gjson.Get(u.mustRun(binary, "harness", "goose", "--json"), "sections.#.status").Raw, `["unavailable","unavailable"]`)
}
