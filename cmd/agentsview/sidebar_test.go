//go:build unix

package main

import (
	"strings"
	"testing"
	"time"
)

// startTmuxWithSnippet starts a server and loads the snippet of a binary whose path needs quoting.
func (u testUser) startTmuxWithSnippet() (server tmuxServer, snippet string) {
	_, snippet = u.installAtQuotedPath("tmux")
	server = u.startTmux("work", 140, 30, "sleep", "600")
	server.runTmux("source-file", snippet)
	return server, snippet
}

// listSidebars returns the window index and width of each pane that runs watch.
func (s tmuxServer) listSidebars() string {
	return "[" + s.runTmux("list-panes", "-a", "-f", "#{m:*watch*,#{pane_start_command}}", "-F", "#{window_index} #{pane_width}") + "]"
}

func TestKeyTogglesSingleSidebar(t *testing.T) {
	u := newUser(t)
	server, _ := u.startTmuxWithSnippet()
	terminal := server.attachTerminal()
	for _, expected := range []string{"[0 34]", "[]", "[0 34]"} {
		terminal.runTmux("send-keys", "C-b", "S")
		u.waitUntilContains(server.listSidebars, expected)
	}
	server.runTmux("new-window", "sleep", "600")
	u.waitUntilContains(server.listSidebars, "[1 34]")
	terminal.runTmux("send-keys", "C-b", "S")
	u.waitUntilContains(server.listSidebars, "[]")
}

func TestSidebarFollowsJumpAndHighlightsPane(t *testing.T) {
	u := newUser(t)
	server, _ := u.startTmuxWithSnippet()
	longest := server.addAwaitingSession("longest", time.Hour)
	recent := server.addAwaitingSession("recent", time.Minute)
	terminal := server.attachTerminal()
	terminal.runTmux("send-keys", "C-b", "S")
	terminal.waitForScreen("2 ? recent")

	terminal.runTmux("send-keys", "2")
	u.waitUntilContains(server.listSidebars, "[2 34]")
	u.AssertEqual(server.readActivePane(), recent+".")
	terminal.waitForScreen("▌❯ ? recent")

	terminal.runTmux("send-keys", "C-b", "a")
	u.waitUntilContains(server.listSidebars, "[1 34]")
	u.AssertEqual(server.readActivePane(), longest+".")
	terminal.waitForScreen("▌1 ? longest")
}

func TestSidebarKeyPreservesUserBinding(t *testing.T) {
	u := newUser(t)
	server, snippet := u.startTmuxWithSnippet()
	togglesSidebar := func() bool {
		return strings.Contains(server.runTmux("list-keys", "-T", "prefix"), "sidebar --pane")
	}
	server.runTmux("bind", "S", "choose-tree", ";", "source-file", snippet)
	if togglesSidebar() {
		t.Error("the user's binding was replaced")
	}
	server.runTmux("bind", "-N", "List agents in a sidebar", "S", "split-window", ";", "source-file", snippet)
	if !togglesSidebar() {
		t.Error("the previous agentsview binding was not replaced")
	}
}

func TestSidebarUsesASCIIForNonUTF8Client(t *testing.T) {
	u := newUser(t)
	server, _ := u.startTmuxWithSnippet()
	server.addAwaitingSession("needs me", 0)
	terminal := u.startTmux("terminal", 140, 30, "env", "-u", "TMUX", "LANG=C", "tmux", "-S", server.socket, "attach")
	terminal.waitForScreen("[0]")
	terminal.runTmux("send-keys", "C-b", "S")
	terminal.waitForScreen("> ? needs me")
}

func TestSuspendRestoresTerminalModes(t *testing.T) {
	u := newUser(t)
	requirePrograms(t, "bash")
	terminal := u.startTmux("work", 80, 24, "bash", "--norc")
	readModes := func() string {
		return terminal.runTmux("display-message", "-p", "#{alternate_on}#{cursor_flag}#{mouse_any_flag}")
	}
	terminal.sendLine(binary + " watch --demo")
	terminal.waitForScreen("pick a database")
	u.AssertEqual(readModes(), "101")
	terminal.runTmux("send-keys", "C-z")
	terminal.waitForScreen("Stopped")
	u.AssertEqual(readModes(), "010")
	terminal.sendLine("fg")
	terminal.waitForScreen("pick a database")
	terminal.runTmux("send-keys", "h")
	terminal.waitForScreen("Skills", "esc back")
	terminal.runTmux("send-keys", "C-c")
	u.waitUntilContains(readModes, "010")
}

func TestHasNonUTF8Locale(t *testing.T) {
	for locale, expected := range map[string]bool{"": false, "en_US": false, "C.UTF-8": false, "de_DE.utf8@euro": false, "C": true, "POSIX": true, "en_US.ISO-8859-1": true} {
		var p process
		p.Variables = []string{"LANG=" + locale}
		if p.hasNonUTF8Locale() != expected {
			t.Errorf("%q: expected %v", locale, expected)
		}
	}
}

func TestSidebarEnterOpensJob(t *testing.T) {
	u := newUser(t)
	u.writeScript("claude", `echo "opened with $*"; exec sleep 600`)
	u.prependScriptsToPath()
	job := u.AddClaudeJob("the job", "blocked", "blocked", 0, nil)
	server, _ := u.startTmuxWithSnippet()
	terminal := server.attachTerminal()
	terminal.runTmux("send-keys", "C-b", "S")
	terminal.waitForScreen("❯ ? the job")
	terminal.runTmux("send-keys", "Enter")
	terminal.waitForScreen("opened with attach "+job, "? the job")
	u.waitUntilContains(server.listSidebars, "[1 34]")
}

func TestClosingSidebarRestoresLayout(t *testing.T) {
	u := newUser(t)
	server, _ := u.startTmuxWithSnippet()
	pane := server.addAwaitingSession("needs me", 0)
	terminal := server.attachTerminal()
	server.runTmux("split-window", "-h", "-t", "%0", "sleep", "600", ";", "split-window", "-h", "-d", "-t", pane, "sleep", "600")
	readWidths := func() string { return "[" + server.runTmux("list-panes", "-a", "-F", "#{pane_id} #{pane_width}") + "]" }
	before := readWidths()
	terminal.runTmux("send-keys", "C-b", "S")
	terminal.waitForScreen("❯ ? needs me")
	terminal.runTmux("send-keys", "Enter")
	u.waitUntilContains(server.listSidebars, "[1 34]")
	terminal.runTmux("send-keys", "C-b", "S")
	u.waitUntilContains(readWidths, before)
}
