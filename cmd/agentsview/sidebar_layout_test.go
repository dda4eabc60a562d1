//go:build unix

package main

import (
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
)

// A sidebarFixture has two windows with several panes each, and a terminal that displays the first.
type sidebarFixture struct {
	tmuxServer
	terminal        tmuxServer
	originalLayouts string
}

func newSidebarFixture(t *testing.T, settings string) sidebarFixture {
	u := newUser(t)
	server, _ := u.startTmuxWithSnippet()
	u.Write(".config/agentsview/cli.json", settings)
	f := sidebarFixture{tmuxServer: server, terminal: server.attachTerminal()}
	server.openPane("sleep", "600")
	server.runTmux("select-window", "-t", "@1", ";", "select-window", "-t", "@0") // sizes both to the terminal
	for _, split := range []string{"-h -l 50 -t %0", "-v -t %0", "-h -l 31 -t %1"} {
		server.runTmux(strings.Fields("split-window -d " + split + " sleep 600")...)
	}
	f.originalLayouts = f.readLayouts()
	return f
}

func (f sidebarFixture) readLayouts() string {
	return "<" + f.runTmux("list-windows", "-a", "-F", "#{window_layout}") + ">"
}

func (f sidebarFixture) querySidebar(format string) string {
	return f.runTmux("list-panes", "-a", "-f", "#{m:*watch*,#{pane_start_command}}", "-F", format)
}

// waitForSidebar waits for the window index, left column and width of the sidebar, and for its hooks.
func (f sidebarFixture) waitForSidebar(expected string) {
	f.t.Helper()
	const isDocked = "#{==:#{window_layout},#{s/.* //:@agentsview-docked}}"
	read := func() string { return f.querySidebar("[#{window_index} #{pane_left} #{pane_width}] " + isDocked) }
	f.waitUntilContains(read, "["+expected+"] 1")
}

func (f sidebarFixture) pressKeys(keys ...string) {
	f.terminal.runTmux(append([]string{"send-keys"}, keys...)...)
}

func (f sidebarFixture) waitForOriginalState() {
	f.t.Helper()
	f.waitUntilContains(f.readLayouts, f.originalLayouts)
	f.AssertEqual(strconv.Itoa(strings.Count(f.runTmux("show-hooks", "-g", ";", "show-hooks", "-gw"), "sidebar --sync")), "0")
}

func TestSidebarRestoresLayoutsAfterAnyExit(t *testing.T) {
	for name, closeSidebar := range map[string]func(sidebarFixture){
		"key":       func(f sidebarFixture) { f.pressKeys("C-b", "S") },
		"q":         func(f sidebarFixture) { f.runTmux("send-keys", "-t", f.querySidebar("#{pane_id}"), "q") },
		"kill-pane": func(f sidebarFixture) { f.runTmux("kill-pane", "-t", f.querySidebar("#{pane_id}")) },
		"SIGKILL under remain-on-exit": func(f sidebarFixture) {
			f.runTmux("set", "-g", "remain-on-exit", "on")
			pid, err := strconv.Atoi(f.querySidebar("#{pane_pid}"))
			f.AssertNoError(err)
			f.AssertNoError(syscall.Kill(pid, syscall.SIGKILL))
		},
	} {
		t.Run(name, func(t *testing.T) {
			f := newSidebarFixture(t, `{}`)
			f.pressKeys("C-b", "S")
			f.waitForSidebar("0 0 34")
			f.pressKeys("C-b", "n")
			f.waitForSidebar("1 0 34")
			f.AssertEqual(f.readActivePane(), "%1.")
			closeSidebar(f)
			f.waitForOriginalState()
		})
	}
}

func TestReleasedSnippetUsesSidebarSettings(t *testing.T) {
	f := newSidebarFixture(t, `{"sidebar": {"side": "right", "width": 40}}`)
	released, err := filepath.Abs("testdata/released-sidebar.conf")
	f.AssertNoError(err)
	f.runTmux("source-file", released)
	f.pressKeys("C-b", "S")
	f.waitForSidebar("0 100 40")
	f.pressKeys("C-b", "n")
	f.waitForSidebar("1 100 40")
	f.pressKeys("C-b", "S")
	f.waitUntilContains(f.readLayouts, f.originalLayouts)
}

func TestSidebarRetainsPositionWhenNeighborsChange(t *testing.T) {
	f := newSidebarFixture(t, `{}`)
	f.pressKeys("C-b", "S")
	f.waitForSidebar("0 0 34")
	for _, command := range []string{
		"select-layout even-vertical", "rotate-window", "select-layout even-horizontal", "kill-pane -t %0", "resize-window -x 90",
	} {
		f.runTmux(strings.Fields(command)...)
		f.waitForSidebar("0 0 34")
	}
	f.runTmux("resize-window", "-x", "40")
	f.waitForSidebar("0 0 19")
}

func TestSidebarClosesWithLastNeighbor(t *testing.T) {
	f := newSidebarFixture(t, `{}`)
	f.runTmux("new-session", "-d", "-s", "other", "sleep", "600")
	f.pressKeys("C-b", "S")
	f.waitForSidebar("0 0 34")
	listWindows := func() string { return "[" + f.runTmux("list-windows", "-a", "-F", "#{window_id}") + "]" }
	f.runTmux("kill-pane", "-t", "%0", ";", "kill-pane", "-t", "%2", ";", "kill-pane", "-t", "%3")
	f.waitUntilContains(listWindows, "[@1\n@2]")
	f.waitForSidebar("1 0 34")
	f.runTmux("kill-pane", "-t", "%1", ";", "kill-pane", "-t", "%4")
	f.waitUntilContains(listWindows, "[@2]")
}

func TestSidebarPreservesZoom(t *testing.T) {
	f := newSidebarFixture(t, `{}`)
	listZoomed := func() string { return f.runTmux("list-windows", "-F", "#{window_zoomed_flag}") }
	f.pressKeys("C-b", "S")
	f.waitForSidebar("0 0 34")
	f.runTmux("resize-pane", "-Z", "-t", "%0", ";", "next-window")
	f.waitForSidebar("1 0 34")
	f.AssertEqual(listZoomed(), "1\n0")

	f.runTmux("next-window", ";", "run-shell", `"$AGENTSVIEW" sidebar --sync`)
	f.waitForSidebar("1 0 34")
	f.AssertEqual(listZoomed(), "1\n0")
	f.runTmux("resize-pane", "-Z", "-t", "%0")
	f.waitForSidebar("0 0 34")
}

func TestSidebarStaysInWindowThatAnotherTerminalDisplays(t *testing.T) {
	f := newSidebarFixture(t, `{}`)
	f.pressKeys("C-b", "S")
	f.waitForSidebar("0 0 34")
	second := f.startTmux("second", 140, 30, "env", "-u", "TMUX", "tmux", "-S", f.socket, "new-session", "-s", "grouped", "-t", "0")
	second.waitForScreen("[grouped]")
	f.runTmux("select-window", "-t", "grouped:1", ";", "run-shell", `"$AGENTSVIEW" sidebar --sync`)
	f.waitForSidebar("0 0 34")
	f.pressKeys("C-b", "n")
	f.waitForSidebar("1 0 34")
}

// A session saver restores the position and the command of a pane, but no options.
func TestRestoredPaneBecomesSidebar(t *testing.T) {
	f := newSidebarFixture(t, `{}`)
	f.runTmux("split-window", "-fhb", "-l", "34", "-t", "%0", binary, "watch")
	f.waitForSidebar("0 0 34")
	f.pressKeys("C-b", "n")
	f.waitForSidebar("1 0 34")
	f.pressKeys("C-b", "S")
	f.waitUntilContains(f.listSidebars, "[]")
}

func TestJumpKeyReachesAnotherServer(t *testing.T) {
	f := newSidebarFixture(t, `{}`)
	inner := f.startTmux("inner", 80, 20, "sleep", "600")
	agentPane := inner.addAwaitingSession("elsewhere", 0)
	f.pressKeys("C-b", "a")
	f.terminal.waitForScreen("attach -t '" + agentPane + "'")

	nestingPane, _ := f.openPane("env", "-u", "TMUX", "tmux", "-S", inner.socket, "attach")
	f.waitUntilContains(func() string { return inner.runTmux("list-clients") }, "/dev/")
	inner.runTmux("select-window", "-t", "@0")
	f.pressKeys("C-b", "a")
	f.waitUntilContains(f.readActivePane, nestingPane+".")
	f.AssertEqual(inner.readActivePane(), agentPane+".")
}
