//go:build unix

package main

import (
	"os"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	st "agentsview/sources/sourcetest"
)

// openClientPane runs a shell named program in directory, sets the pane title and returns the pane ID.
func (s tmuxServer) openClientPane(program, directory, title string) string {
	s.Spawn(st.SpawnOptions{Name: program}) // creates ../names/PROGRAM
	id, _ := s.openPane("-c", s.MakeDirectory(directory), s.Path("../names/"+program), "-c", `printf '\033]2;%s\a' "$0"; read -r line`, title)
	s.waitUntilContains(func() string { return s.runTmux("display-message", "-p", "-t", id, "#{pane_title}") }, title)
	return id
}

func (u testUser) queryPaneByTitle(title string) string {
	return u.queryPaneField(`title=="`+title+`"`, "id")
}

// queryPaneField returns a field of the pane of the first session that matches the gjson condition.
func (u testUser) queryPaneField(condition, field string) string {
	return gjson.Parse(u.queryList("sessions.#(" + condition + ").pane." + field)).Str
}

func TestJobIsLocatedInAttachedOrParkedPane(t *testing.T) {
	u := newUser(t)
	server := u.startTmux("work", 80, 24, "sleep", "600")
	attached := u.AddClaudeJob("attached", "done", "idle", time.Minute, nil)
	moved := u.AddClaudeJob("moved", "done", "idle", time.Minute, nil)
	u.AddClaudeJob("alone", "done", "idle", time.Minute, nil)

	u.Spawn(st.SpawnOptions{Name: "claude"}) // creates ../names/claude
	u.Write("attach", "read -r line")        // the mock is a shell, which runs "attach" as a script
	attachedPane, _ := server.openPane("-c", u.Dir, u.Path("../names/claude"), "attach", attached)
	parkedPane, pid := server.openPane("sleep", "600")
	u.AddClaude(st.Claude{Status: "idle", PID: pid, Fields: st.Fields{"parkedJobId": moved}})

	u.waitUntilContains(func() string { return u.queryPaneByTitle("attached") }, attachedPane)
	u.AssertEqual(u.queryPaneByTitle("moved"), parkedPane)
	u.AssertEqual(u.queryPaneByTitle("alone"), "")
}

func TestBackgroundTabIsLocatedInClientPane(t *testing.T) {
	u := newUser(t)
	server := u.startTmux("work", 80, 24, "sleep", "600")
	pane := server.openClientPane("opencode", "app", "OC | front")
	db := u.NewOpenCodeDB("opencode.db")
	addTab := func(title string) st.Fields {
		return st.Fields{"sessionID": db.AddV2(st.OpenCodeSession{Title: title})}
	}
	u.Write(".local/state/opencode/latest/tui/tabs.json", st.Fields{"cwd": st.Fields{
		u.MakeDirectory("app"):  st.Fields{"tabs": []st.Fields{addTab("front"), addTab("behind")}},
		u.MakeDirectory("quit"): st.Fields{"tabs": []st.Fields{addTab("of a client that has quit")}},
	}}.String())

	u.AssertEqual(u.queryPaneByTitle("front"), pane)
	u.AssertEqual(u.queryPaneByTitle("behind"), pane)
	u.AssertEqual(u.queryPaneByTitle("of a client that has quit"), "")
	tab := u.queryPaneField(`title=="behind"`, "tab")
	if !strings.HasSuffix(tab, "behind") {
		t.Errorf("the tab is %q", tab)
	}

	server.openClientPane("opencode", "app", "OpenCode") // a second client with the same tabs
	u.AssertEqual(u.queryPaneByTitle("front"), pane)
	u.AssertEqual(u.queryPaneByTitle("behind"), pane)
}

func TestDirectoryDisambiguatesEqualTitles(t *testing.T) {
	u := newUser(t)
	server := u.startTmux("work", 80, 24, "sleep", "600")
	db := u.NewOpenCodeDB("opencode.db")
	panes := map[string]string{}
	for _, directory := range []string{"app", "app/.worktrees/fix"} {
		id := db.AddV2(st.OpenCodeSession{Title: "twin", Directory: directory})
		panes[id] = server.openClientPane("opencode", directory, "OC | twin")
	}
	panes[db.AddV2(st.OpenCodeSession{Title: "twin", Directory: "elsewhere"})] = ""
	for id, expected := range panes {
		u.AssertEqual(u.queryPaneField(`id=="`+id+`"`, "id"), expected)
	}
}

func TestDoctorChecksTmuxSetup(t *testing.T) {
	u := newUser(t)
	server := u.startTmux("work", 80, 24, "sleep", "600")
	server.addAwaitingSession("in a pane", time.Minute)
	queryFaults := func() string {
		return gjson.Get(u.mustRun(binary, "doctor", "--json"), "tmux.faults.#.kind").Raw
	}
	u.AssertEqual(queryFaults(), `["not_in_status_line","key_not_bound","key_not_bound","key_not_bound"]`)

	program, snippet := u.installAtQuotedPath("tmux")
	server.runTmux("source-file", snippet)
	u.AssertEqual(queryFaults(), `[]`)

	u.AssertNoError(os.Remove(program))
	server.runTmux("set", "-g", "status-interval", "15", ";", "set", "-g", "status-right-length", "40", ";", "bind", "a", "last-window")
	u.AssertEqual(queryFaults(), `["program_missing","slow_interval","little_room","key_not_bound"]`)

	server.runTmux("set", "-g", "status-right", "#("+u.Path("gone/agentsview")+" status)", ";", "set", "-g", "status-interval", "1")
	u.AssertEqual(queryFaults(), `["program_missing","little_room","key_not_bound"]`)
}

func TestDoctorReportsReasonForMissingPane(t *testing.T) {
	u := newUser(t)
	server := u.startTmux("work", 80, 24, "sleep", "600")
	server.addAwaitingSession("in a pane", time.Minute)
	detached := u.AddClaude(st.Claude{Title: "detached", Status: "waiting"})
	withoutPane := gjson.Get(u.mustRun(binary, "doctor", "--json"), "without_pane.#.[id,why]").Raw
	u.AssertEqual(withoutPane, `[[`+strconv.Quote(detached.ID)+",\"No terminal has it open. `agentsview jump --open` opens it.\"]]")
}

func TestKiloPaneBelongsToSessionOfLatestTurn(t *testing.T) {
	u := newUser(t)
	u.StartTmux()
	db := u.NewKiloDB()
	db.SpawnV1Host("run", "app")
	for _, title := range []string{"earlier", "latest"} {
		messages := []st.Fields{{"role": "user"}, st.V1Reply("stop", st.TextPart("Done."))}
		db.LogStep("run", db.AddV1(st.OpenCodeSession{Title: title, Directory: "app", Messages: messages}))
	}
	u.AssertEqual(u.queryPaneByTitle("latest"), "%1")
	u.AssertEqual(u.queryPaneByTitle("earlier"), "")
}
