//go:build unix

package main

import (
	"os/exec"
	"testing"

	st "agentsview/sources/sourcetest"
)

const tmuxTheme = "set -g status-right theme\nsetw -g window-status-current-format '<#W>'\n"

func (s tmuxServer) waitForOption(expected string, showArgs ...string) {
	s.t.Helper()
	s.waitUntilContains(func() string { return "^" + s.runTmux(append([]string{"show", "-v"}, showArgs...)...) + "$" }, "^"+expected+"$")
}

func TestCountsAndMarksAreRestoredAfterTheme(t *testing.T) {
	u := newUser(t)
	_, snippet := u.installAtQuotedPath("tmux")
	theme := u.Write("theme.conf", tmuxTheme)
	u.AddClaude(st.Claude{Status: "waiting"})
	server := u.startTmux("work", 140, 30, "sleep", "600")
	terminal := server.attachTerminal()
	for _, files := range [][]string{{snippet, theme}, {theme}, {snippet, theme, snippet}} {
		server.runTmux(append([]string{"source-file"}, files...)...)
		server.waitForOption("#{E:@agentsview} theme", "-g", "status-right")
		server.waitForOption("<#W#{E:@agentsview-mark}>", "-gw", "window-status-current-format")
		terminal.waitForScreen("?1", "theme")
	}
}

func TestCountsAreInsertedInSessionStatusRight(t *testing.T) {
	u := newUser(t)
	_, snippet := u.installAtQuotedPath("tmux")
	server := u.startTmux("work", 140, 30, "sleep", "600")
	server.runTmux("set", "-g", "status-right", "global", ";", "set", "status-right", "first", ";", "source-file", snippet)
	server.runTmux("new-session", "-d", "-s", "manual", "sleep", "600", ";", "set", "-t", "manual", "status-right", "x #{E:@agentsview}")
	server.runTmux("new-session", "-d", "-s", "second", "sleep", "600", ";", "new-session", "-d", "sleep", "600")
	server.runTmux("set", "-t", "second", "status-right", "second")
	server.waitForOption("#{E:@agentsview} second", "-t", "second", "status-right")
	server.waitForOption("#{E:@agentsview} first", "-t", "0:", "status-right")
	server.waitForOption("x #{E:@agentsview}", "-t", "manual", "status-right")
	server.waitForOption("#{E:@agentsview} global", "-g", "status-right")
}

func TestDoctorExplainsMissingCounts(t *testing.T) {
	u := newUser(t)
	_, snippet := u.installAtQuotedPath("tmux")
	server := u.startTmux("work", 140, 30, "sleep", "600")
	server.addAwaitingSession("t", 0)
	runDoctor := func() string { return u.mustRun("sh", "-c", `"$0" doctor --json; true`, binary) }
	server.runTmux("set", "-g", "@agentsview-insert", "off", ";", "source-file", snippet)
	u.waitUntilContains(runDoctor, "insertion_off")
	server.runTmux("set", "-g", "status-format[0]", "custom", ";", "set", "-g", "status", "off")
	u.waitUntilContains(runDoctor, "custom_status_format", "set-hook -ga client-session-changed 'set status on'")
	server.runTmux("set", "-g", "status-format[0]", "[0] #{E:@agentsview}", ";", "set-hook", "-ga", "client-session-changed", "set status on")
	server.attachTerminal().waitForScreen("?1")
}

func TestWindowFormatDoesNotReplaceGlobalFormat(t *testing.T) {
	u := newUser(t)
	_, snippet := u.installAtQuotedPath("tmux")
	server := u.startTmux("work", 140, 30, "sleep", "600")
	server.runTmux("set", "-g", "window-status-format", "#W", ";", "set", "-w", "window-status-format", "local", ";", "source-file", snippet)
	server.waitForOption("#W#{E:@agentsview-mark}", "-gw", "window-status-format")
	server.waitForOption("local", "-w", "window-status-format")
}

func TestCountsAreRestoredAtServerStart(t *testing.T) {
	u := newUser(t)
	requirePrograms(t, "tmux")
	u.AddClaude(st.Claude{Status: "waiting"})
	config := u.Write("tmux.conf", u.mustRun(binary, "init", "tmux")+"\n"+tmuxTheme)
	server := tmuxServer{u, u.Path("../work.sock")}
	terminal := u.startTmux("terminal", 140, 30, "env", "-u", "TMUX", "tmux", "-u", "-S", server.socket, "-f", config, "new-session", "sleep", "600")
	t.Cleanup(func() { _ = exec.Command("tmux", "-S", server.socket, "kill-server").Run() })
	terminal.waitForScreen("?1", "theme")
	u.AssertEqual(server.runTmux("display-message", "-p", "#{pane_in_mode}"), "0") // tmux displays configuration errors in view mode
}
