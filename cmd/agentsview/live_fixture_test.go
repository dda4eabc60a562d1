//go:build live && linux

package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"
)

const (
	maxAttempts      = 3
	conditionTimeout = 2 * time.Minute // per condition; an idle machine needs a few seconds
	pollInterval     = 100 * time.Millisecond
	// cleanupTimeout is reserved before the deadline of go test, which would exit without killing the agents.
	cleanupTimeout = 30 * time.Second
)

// A liveFixture is one real agent in a scratch home, with a mock model and a private tmux server.
type liveFixture struct {
	testUser
	interrupted context.Context
	agent       liveAgent
	program     string
	timeout     time.Duration // of each condition
	model       *mockModel
	tmux        tmuxServer
	panes       map[string]string // keyed by the name passed to launchAgent
	pids        map[string]int    // same keys as panes
	address     string            // of the agent's own server, if it has one
}

// startFixture returns a fixture in which a session has sent the prompt for each state.
// A startup failure is not caused by agentsview, so it is retried in a new home.
func startFixture(interrupted context.Context, t *testing.T, agent liveAgent, program string) *liveFixture {
	t.Helper()
	for attempt := 1; attempt <= maxAttempts && interrupted.Err() == nil; attempt++ {
		s := newLiveFixture(interrupted, t, agent, program)
		err := s.startSessions()
		if err == nil {
			return s
		}
		t.Logf("attempt %d: %v\n%s", attempt, err, s.captureAllScreens())
		s.killProcesses()
	}
	t.Fatal("the agent failed to start")
	return nil
}

func newLiveFixture(interrupted context.Context, t *testing.T, agent liveAgent, program string) *liveFixture {
	s := &liveFixture{
		testUser: newUser(t), interrupted: interrupted, agent: agent, program: program, timeout: conditionTimeout,
		model: serveModel(t, agent.calls), panes: map[string]string{}, pids: map[string]int{},
	}
	t.Cleanup(s.killProcesses)
	s.Env = append(s.Env, "TMPDIR="+s.MakeDirectory("../tmp"), "XDG_RUNTIME_DIR="+s.MakeDirectory("../tmp"), "SHELL=/bin/bash", "TERM=xterm-256color")
	// The mock model rejects proxy requests, so any external request fails immediately.
	s.Env = append(s.Env, "HTTPS_PROXY="+s.model.url, "NO_PROXY=127.0.0.1,localhost")
	// Agents search for settings up to the repository root, and must not find any above the home.
	for _, state := range agent.listStates() {
		s.mustRun("git", "init", "--quiet", s.MakeDirectory(state))
	}
	s.tmux = s.startTmux("work", 120, 40, "sleep", "3600")
	s.tmux.runTmux("set", "-g", "remain-on-exit", "on")
	return s
}

// startSessions starts the first session alone, because concurrently started agents race to create their files.
func (s *liveFixture) startSessions() error {
	if err := s.agent.start(s); err != nil {
		return err
	}
	states := s.agent.listStates()
	if err := s.promptConcurrently(states[:1]); err != nil {
		return err
	}
	return s.promptConcurrently(states[1:])
}

// promptConcurrently starts a session for each of states, then waits until the model has each one's request.
func (s *liveFixture) promptConcurrently(states []string) error {
	for _, state := range states {
		if err := s.agent.prompt(s, state); err != nil {
			return err
		}
	}
	for _, state := range states {
		err := s.waitUntil("the model request for "+state, func() bool { return s.model.hasRequestFor(state) })
		if err != nil {
			return err
		}
	}
	return nil
}

// launchAgent runs the agent in a new pane, in the directory name, with additional environment variables.
func (s *liveFixture) launchAgent(name string, variables []string, args ...string) {
	program := []string{s.program}
	if filepath.Ext(s.program) == ".js" {
		program = []string{"node", s.program}
	}
	command := slices.Concat([]string{"-c", s.MakeDirectory(name), "env"}, variables, program, args)
	s.panes[name], s.pids[name] = s.tmux.openPane(command...)
}

func (s *liveFixture) captureScreen(name string) string {
	return strings.TrimSpace(s.tmux.runTmux("capture-pane", "-p", "-t", s.panes[name]))
}

func (s *liveFixture) captureAllScreens() string {
	var all strings.Builder
	for name := range s.panes {
		fmt.Fprintf(&all, "--- %s\n%s\n", name, s.captureScreen(name))
	}
	return all.String()
}

// waitUntil polls until condition returns true.
func (s *liveFixture) waitUntil(description string, condition func() bool) error {
	deadline := time.Now().Add(s.timeout)
	testDeadline, hasDeadline := s.t.Deadline()
	if hasDeadline && testDeadline.Add(-cleanupTimeout).Before(deadline) {
		deadline = testDeadline.Add(-cleanupTimeout)
	}
	ctx, cancel := context.WithDeadline(s.interrupted, deadline)
	defer cancel()
	for !condition() {
		select {
		case <-ctx.Done():
			return fmt.Errorf("waiting for %s: %w", description, ctx.Err())
		case <-time.After(pollInterval):
		}
	}
	return nil
}

// killProcesses sends SIGKILL, because on SIGTERM Codex's daemon waits for turns that never end.
func (s *liveFixture) killProcesses() {
	// A process has an empty environ during exec, so a single empty scan is not conclusive.
	const requiredEmptyScans = 2
	deadline := time.Now().Add(cleanupTimeout)
	for emptyScanCount := 0; emptyScanCount < requiredEmptyScans; time.Sleep(pollInterval) {
		pids := s.listProcesses()
		emptyScanCount++
		for _, pid := range pids {
			emptyScanCount = 0
			_ = syscall.Kill(pid, syscall.SIGKILL)
		}
		if time.Now().After(deadline) {
			s.t.Errorf("processes %v did not end", pids)
			return
		}
	}
}

// listProcesses finds the fixture's processes by HOME, which a detached daemon also inherits.
func (s *liveFixture) listProcesses() []int {
	var pids []int
	environments, _ := filepath.Glob("/proc/[0-9]*/environ")
	for _, path := range environments {
		environment, _ := os.ReadFile(path)
		if slices.Contains(strings.Split(string(environment), "\x00"), "HOME="+s.Dir) {
			pid, _ := strconv.Atoi(filepath.Base(filepath.Dir(path)))
			pids = append(pids, pid)
		}
	}
	return pids
}
