//go:build live && linux

package main

import (
	"context"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"path"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/tidwall/gjson"

	st "agentsview/sources/sourcetest"
)

// These tests run real agents against a mock model, to detect a release that breaks a source.

var downloadOnly = flag.Bool("download", false, "download the releases into the cache without running them")

func listLiveAgents() []liveAgent {
	return []liveAgent{
		newLiveClaude(),
		newLiveCodex(),
		newLiveCopilot(),
		newLiveGemini(),
		newLiveOpenCodeV1(),
		newLiveOpenCodeV2(),
		newLiveKilo(),
		newLiveQwen(),
	}
}

// A liveAgent describes how to download and drive a real agent.
type liveAgent struct {
	name string // of the subtest
	npm  npmPackage
	// oldest and pinned are the releases in the table of docs/sources.md.
	oldest, pinned string
	// completeSince, if set, is the first release that records every state. TestSweep accepts
	// an inferred or unknown state from an older one.
	completeSince string
	// calls maps a state to the tool call that causes it. "shell" is absent if the agent has no background shells.
	calls map[string]*toolCall
	// start writes the agent's settings and starts any server that a session needs.
	start func(s *liveFixture) error
	// prompt starts a session in the directory named state.
	prompt func(s *liveFixture, state string) error
	// extraCheck, if set, runs agent-specific assertions after all states have been checked.
	extraCheck func(s *liveFixture)
}

func (a liveAgent) listStates() []string {
	states := []string{"awaiting", "done", "failed", "working"}
	if a.calls["shell"] != nil {
		states = append(states, "shell")
	}
	return states
}

// hasIncompleteRecords reports whether version is older than a.completeSince.
func (a liveAgent) hasIncompleteRecords(version string) bool {
	return a.completeSince != "" && slices.Compare(parseVersion(version), parseVersion(a.completeSince)) < 0
}

func parseVersion(version string) []int {
	numbers := make([]int, 3)
	_, _ = fmt.Sscanf(version, "%d.%d.%d", &numbers[0], &numbers[1], &numbers[2])
	return numbers
}

// prepareLiveTest returns a context that a signal cancels.
// The agents are in other process groups, so a signal must run the cleanup that kills them.
func prepareLiveTest(t *testing.T) context.Context {
	requirePrograms(t, "git", "node", "npm", "tar", "tmux")
	interrupted, stop := signal.NotifyContext(t.Context(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	t.Cleanup(stop)
	return interrupted
}

func TestLive(t *testing.T) {
	interrupted := prepareLiveTest(t)
	for _, agent := range listLiveAgents() {
		for _, version := range []string{agent.pinned, agent.oldest} {
			t.Run(agent.name+"/"+version, func(t *testing.T) {
				program, err := agent.npm.fetchProgram(interrupted, version)
				if err != nil {
					t.Fatal(err)
				}
				if *downloadOnly {
					return
				}
				s := startFixture(interrupted, t, agent, program)
				s.AssertNoError(s.waitForStates())
				s.assertDetails(version)
			})
		}
	}
}

// waitForStates waits until there is no problem and exactly one session per state, in the directory of that name.
func (s *liveFixture) waitForStates() error {
	var expected []string
	for _, state := range s.agent.listStates() {
		expected = append(expected, state+" is "+state)
	}
	slices.Sort(expected)
	return s.waitForText(s.describeStates, strings.Join(expected, ", ")+"; problems: []")
}

// assertDetails checks everything but the states, which waitForStates must have checked.
func (s *liveFixture) assertDetails(version string) {
	s.t.Helper()
	line := "?1 ✗1 ◐1 ✓1"
	if s.agent.calls["shell"] != nil {
		line = "?1 ✗1 ◐1 ▸1 ✓1"
		s.waitForField("shell", "summary", "1 running: sleep")
	}
	s.waitUntilEqual(func() string { return s.runStatus() }, line)
	if !s.agent.hasIncompleteRecords(version) {
		s.waitForField("awaiting", "summary", questionText)
	}
	s.waitForField("done", "summary", replyText)

	printed := s.runAllCommands()
	if strings.Contains(printed, st.Secret) || strings.Contains(printed, s.Dir) {
		s.t.Error("a secret or the home's path was printed:\n" + printed)
	}

	s.waitUntilEqual(s.listUnmatchedProcesses, "[]")
	if s.agent.extraCheck != nil {
		s.agent.extraCheck(s)
	}
}

// listUnmatchedProcesses returns the agent processes that no source accounts for, as JSON.
// It uses doctor, because list omits such a process during a grace period.
func (s *liveFixture) listUnmatchedProcesses() string {
	diagnosis := s.mustRun(binary, "doctor", "--json", "--timeout=10s")
	return gjson.Get(diagnosis, "sources.#.unaccounted|@flatten").Raw
}

func (s *liveFixture) describeStates() string {
	list := gjson.Parse(s.queryList("@this"))
	var rows []string
	for _, session := range list.Get("sessions").Array() {
		rows = append(rows, path.Base(session.Get("folder").Str)+" is "+session.Get("state").Str)
	}
	slices.Sort(rows)
	return strings.Join(rows, ", ") + "; problems: " + list.Get("problems").Raw
}

// waitForField waits until field equals expected in the session that was started for state.
func (s *liveFixture) waitForField(state, field, expected string) {
	s.t.Helper()
	query := fmt.Sprintf(`sessions.#(folder%%"*%s").%s`, state, field)
	s.waitUntilEqual(func() string { return gjson.Parse(s.queryList(query)).String() }, expected)
}

// waitUntilEqual fails the test unless readText returns expected in time. Unlike startFixture, it does not retry.
func (s *liveFixture) waitUntilEqual(readText func() string, expected string) {
	s.t.Helper()
	s.AssertNoError(s.waitForText(readText, expected))
}

// waitForText polls until readText returns expected. The error of a timeout includes the list and the screens.
func (s *liveFixture) waitForText(readText func() string, expected string) error {
	var got string
	err := s.waitUntil(expected, func() bool {
		got = readText()
		return got == expected
	})
	if err != nil {
		return fmt.Errorf("%w\ngot: %s\nexpected: %s\nlist: %s\n%s", err, got, expected, s.queryList("@this"), s.captureAllScreens())
	}
	return nil
}
