//go:build unix

package main

import (
	"strings"
	"testing"
)

func TestOnlyAnActiveTerminalSeesPane(t *testing.T) {
	disableClient := func(command string) func(markedServer) {
		return func(s markedServer) {
			s.attachTerminal()
			s.runTmux("set", "-g", "lock-command", "sleep 600")
			s.runTmux(command, "-t", s.runTmux("list-clients", "-F", "#{client_name}"))
		}
	}
	attachControlClient := func(s markedServer) {
		client := s.newCommand("tmux", "-S", s.socket, "-C", "attach")
		input, err := client.StdinPipe()
		s.AssertNoError(err)
		s.AssertNoError(client.Start())
		s.t.Cleanup(func() {
			_ = input.Close()
			_ = client.Wait()
		})
		s.waitUntilContains(func() string { return s.runTmux("list-clients", "-F", "#{client_flags}") }, "control-mode")
	}
	for name, attachClient := range map[string]func(markedServer){
		"✓1 active":       func(s markedServer) { s.attachTerminal() },
		"●1 suspended":    disableClient("suspend-client"),
		"●1 locked":       disableClient("lock-client"),
		"●1 control mode": attachControlClient,
	} {
		t.Run(name, func(t *testing.T) {
			s := newUser(t).newMarkedServer()
			session, pane := s.addSession("one", "busy")
			s.runTmux("select-window", "-t", pane)
			attachClient(s)
			s.runMark()
			s.runMark()
			s.setStatus(session, "idle")
			expected, _, _ := strings.Cut(name, " ")
			s.AssertEqual(s.runMark(), expected)
		})
	}
}
