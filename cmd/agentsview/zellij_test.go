//go:build unix

package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"syscall"
	"testing"
	"time"

	st "agentsview/sources/sourcetest"
)

func TestZellij(t *testing.T) {
	requirePrograms(t, "zellij")
	u := newUser(t)
	u.Env = append(u.Env, "ZELLIJ_SOCKET_DIR="+u.Path("../z"), "TMPDIR="+u.MakeDirectory("../tmp"), "SHELL=/bin/sh")
	u.writeScript("claude", "echo started; echo once >> ~/starts; read -r line; echo heard $line; sleep 600")
	u.prependScriptsToPath()
	_, snippet := u.installAtQuotedPath("zellij")
	u.Write(".config/zellij/config.kdl", "show_startup_tips false\nshow_release_notes false\n"+u.mustRun("cat", snippet))
	// Concurrent Zellij clients interfere with each other, so the test runs none while agentsview does.
	// The sleep is needed because Zellij can miss the exit of a command while it builds the layout.
	layout := u.Write("layout.kdl", `layout {
    tab {
        pane
        pane name="agent" command="sh" { args "-c" "echo $$ $PPID > ~/pids; exec sleep 600"; }
        pane name="server" command="sleep" { args "601"; }
        pane command="sh" { args "-c" "sleep 1; exit 3"; }
    }
    tab focus=true { pane name="elsewhere"; }
}`)
	// Zellij runs inside tmux, so the agent has the environment variables of both.
	session := filepath.Base(u.Path("..")) // must be unique, because agentsview finds every server of this UID
	terminal := u.startTmux("terminal", 140, 40, "zellij", "--session", session, "--new-session-with-layout", layout)
	readFocusedTitle := func() string { return terminal.runTmux("display-message", "-p", "#{pane_title}") }
	var pid, server int
	_, err := fmt.Sscan(u.waitUntilContains(func() string {
		data, _ := os.ReadFile(u.Path("pids"))
		return string(data)
	}, "\n"), &pid, &server)
	u.AssertNoError(err)
	t.Cleanup(func() { _ = syscall.Kill(server, syscall.SIGKILL) }) // kill-session can leave it running
	u.waitUntilContains(readFocusedTitle, "elsewhere")
	u.AddClaude(st.Claude{Title: "agent", Status: "waiting", PID: pid})
	u.Write(".config/opencode/zellij.json", st.Fields{"panes": st.Fields{
		"server": st.Fields{"paneId": "terminal_2", "command": []string{"sleep", "601"}},
		"test":   st.Fields{"paneId": "terminal_3", "command": []string{"sh", "-c", "sleep 1; exit 3"}},
		"stale":  st.Fields{"paneId": "terminal_1", "command": []string{"npm", "start"}},
	}}.String())
	u.waitUntilContains(func() string { return u.queryList("sessions.#.[state,pane.manager,pane.id]") },
		`[["awaiting","zellij","terminal_1"],["failed","zellij","terminal_3"],["shell","zellij","terminal_2"]]`)

	u.mustRun(binary, "jump", "server")
	u.waitUntilContains(readFocusedTitle, "server")
	terminal.runTmux("send-keys", "M-a")
	u.waitUntilContains(readFocusedTitle, "agent")

	job := u.AddClaudeJob("job", "blocked", "blocked", 0, nil)
	opened := "claude/" + job[:4]
	pressJumpKey := func() {
		u.waitForZellijMetadata()
		terminal.runTmux("send-keys", "M-a")
	}
	pressJumpKey()
	terminal.waitForScreen(opened, "started")
	pressJumpKey()
	u.waitUntilContains(readFocusedTitle, "agent")
	pressJumpKey()
	u.waitForZellijMetadata()
	terminal.sendLine("me")
	terminal.waitForScreen("heard me")
	u.AssertEqual(u.mustRun("cat", "starts"), "once")

	u.mustRun("zellij", "--session", session, "action", "rename-session", session+"-renamed")
	u.waitUntilContains(readFocusedTitle, "-renamed")
	u.waitUntilContains(func() string { return u.queryList("[problems,sessions.#.state]") }, `[[],["awaiting","awaiting","failed","shell"]]`)
	u.mustRun(binary, "jump", "server")
	u.waitUntilContains(readFocusedTitle, "server")
}

// waitForZellijMetadata waits until Zellij has saved the focused pane, which it does once a second.
func (u testUser) waitForZellijMetadata() {
	files, _ := filepath.Glob(u.Path(".cache/zellij/*/session_info/*/session-metadata.kdl"))
	for range 2 { // the first write may have started before the call
		startTime := time.Now()
		u.waitUntilContains(func() string {
			info, err := os.Stat(files[0])
			return strconv.FormatBool(err == nil && info.ModTime().After(startTime))
		}, "true")
	}
}
