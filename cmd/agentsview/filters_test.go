//go:build unix

package main

import (
	"strconv"
	"testing"

	"github.com/tidwall/gjson"

	st "agentsview/sources/sourcetest"
)

func TestFilterTermsAroundFlags(t *testing.T) {
	u := newUser(t)
	u.InitRepository("api", "billing")
	u.AddClaude(st.Claude{Title: "asks", Status: "waiting", Directory: "api"})
	u.AddClaude(st.Claude{Title: "-works", Status: "busy"})
	u.AssertEqual(u.queryList("sessions.#.title", "s:awaiting", "--since", "1h", "h:claude", "--ascii", "b:bill"), `["asks"]`)
	u.AssertEqual(u.queryList("sessions.#.title", "not:b:billing", "--ascii", "--", "-works"), `["-works"]`)
	u.AssertEqual(u.runStatus("h:claude", "--format", "plain", "b:billing"), "?1")
	u.AssertEqual(u.queryList("excluded", "s:failed"), "2")
	readList := func() string { return u.mustRun(binary, "list", "s:failed", "--timeout=10s") }
	u.waitUntilContains(readList, "No session matches the filter, which left out 2 sessions.")
}

func TestUnseenFilterAndCount(t *testing.T) {
	server := newUser(t).newMarkedServer()
	server.Env = append(server.Env, "TMUX="+server.socket+",0,0")
	server.addSession("earlier", "idle")
	session, _ := server.addSession("away", "busy")
	server.runMark()
	server.AssertEqual(gjson.Get(server.runStatus("--json"), "unseen").Raw, "0")
	server.setStatus(session, "idle")
	server.runMark()
	server.AssertEqual(gjson.Get(server.runStatus("--json"), "unseen").Raw, "1")
	server.AssertEqual(server.runStatus("s:unseen"), "✓1")
	server.AssertEqual(server.queryList("sessions.#.title", "not:s:unseen"), `["earlier"]`)
	server.AssertEqual(gjson.Get(server.mustRun(binary, "wait", "s:unseen", "--json", "--timeout=20s"), "title").Str, "away")
}

func TestWaitForNoneNeedsEvidence(t *testing.T) {
	u := newUser(t)
	runWait := func(args ...string) string {
		return strconv.Itoa(u.runBinary(append([]string{"wait", "--timeout=0", "--read-timeout=10s"}, args...)...).status)
	}
	session := u.AddClaude(st.Claude{Status: "busy"})
	u.AssertEqual(runWait("s:awaiting"), "124")
	u.AssertEqual(runWait("--none", "s:working"), "124")
	u.AssertEqual(runWait("--none", "s:awaiting"), "0")
	u.AssertEqual(runWait("--none", "--next", "s:awaiting"), "2")

	u.updateRecord(session, st.Fields{"status": "unrecognized"})
	u.AssertEqual(runWait("--none", "s:awaiting"), "124")
	u.AssertEqual(runWait("not:s:working"), "124")

	u.updateRecord(session, st.Fields{"status": "busy"})
	u.Write(".claude/jobs/0badf00d/state.json", "")
	u.AssertEqual(runWait("--none", "s:awaiting"), "124")
	u.AssertEqual(runWait("--none", "s:awaiting", "not:h:claude"), "0")
	u.AssertEqual(gjson.Get(u.runStatus("--json"), "unseen").Raw, "")
}

func TestHeadlessRunIsFoundByItsPrompt(t *testing.T) {
	u := newUser(t)
	placeholder := st.Fields{"nameSource": "derived", "entrypoint": "sdk-cli"}
	u.AddClaude(st.Claude{Title: "app-ac", Status: "busy", Fields: placeholder, Transcript: []string{st.ClaudePrompt("summarize the log")}})
	u.AssertEqual(u.queryList("sessions.#.title", "n:summarize"), `["summarize the log"]`)
}
