//go:build linux

package main

import (
	"fmt"
	"os"
	"os/exec"
	"strconv"

	"github.com/tidwall/gjson"

	"agentsview/sources/sourcetest"
)

const claudeLabel, openCodeLabel = "`claude agents --json`", "`opencode api`"

// timeEmptyHome must run while no fixture has processes, because status examines every agent that is running.
func (b *benchmark) timeEmptyHome() {
	s := &scope{}
	defer s.close()
	h := sourcetest.New(s)
	b.expectRows(h, "list --json", 0)
	plain, prompt := b.newTrial(h, "status"), b.newTrial(h, "status --shell bash")
	trials := []trial{b.newEmptyTrial(h), plain, prompt}
	results := b.timeInterleaved(trials, b.Runs, nil)
	printRatios("With an empty home", trials, results)
	b.requireAtMost(plain.label+" with an empty home, times an empty Go program", results[plain.label].divideBy(results[emptyLabel]), 2.3)
	b.requireAtMost(prompt.label+", likewise", results[prompt.label].divideBy(results[emptyLabel]), 2.6)
}

func printRatios(heading string, trials []trial, results map[string]result) {
	var rows [][]string
	for _, t := range trials {
		r := results[t.label]
		rows = append(rows, []string{t.label, r.formatMilliseconds(), fmt.Sprintf("%.1f", r.divideBy(results[emptyLabel])), formatMegabytes(r.kilobytes)})
	}
	printTable([]string{heading, "ms", "× empty", "Peak MB"}, rows)
}

// timeSmallHomes times status without background processes, beside the agents' own commands.
func (b *benchmark) timeSmallHomes() {
	s := &scope{}
	defer s.close()
	const transcriptBytes = 1_000_000
	claude := sourcetest.New(s)
	claude.Fill(sourcetest.FixtureOptions{Scale: 1, TranscriptBytes: transcriptBytes, ClaudeOnly: true})
	allAgents := sourcetest.New(s)
	service, _ := allAgents.Fill(sourcetest.FixtureOptions{Scale: 1, TranscriptBytes: transcriptBytes})
	service.Update(func(s *sourcetest.Service) { s.Latency = requestCost })

	newStatusTrial := func(label string, h *sourcetest.Home, sessionCount int) trial {
		b.expectRows(h, "list --json", sessionCount)
		return trial{label, h, []string{b.Binary, "status"}}
	}
	withClaude := newStatusTrial("`status`, 12 sessions of Claude Code", claude, 12)
	withAll := newStatusTrial("`status`, 24 sessions of every agent", allAgents, 24)
	trials := append([]trial{b.newEmptyTrial(claude), withClaude, withAll}, listPeerTrials(claude, allAgents)...)
	results := b.timeInterleaved(trials, b.Runs, nil)
	printRatios("Without the desktop", trials, results)

	b.requireAtMost(withAll.label+", times an empty Go program", results[withAll.label].divideBy(results[emptyLabel]), 8)
	if results[claudeLabel].duration > 0 {
		b.requireAtLeast(claudeLabel+", times `status`", results[claudeLabel].divideBy(results[withClaude.label]), 20)
	}
	if results[openCodeLabel].duration > 0 {
		b.requireAtLeast(openCodeLabel+", times `status`", results[openCodeLabel].divideBy(results[withAll.label]), 10)
	}
}

// listPeerTrials returns the agents' own commands that are on the PATH. They run in the synthetic home.
func listPeerTrials(claudeHome, h *sourcetest.Home) []trial {
	var trials []trial
	claude, err := exec.LookPath("claude")
	if err == nil {
		claudeHome.Env = append(claudeHome.Env, "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1")
		trials = append(trials, trial{claudeLabel, claudeHome, []string{claude, "agents", "--json"}})
	}
	opencode, err := exec.LookPath("opencode")
	if err == nil {
		// Naming the server keeps it from starting one of its own.
		registration, err := os.ReadFile(h.Path(sourcetest.RegistrationPath))
		h.AssertNoError(err)
		h.Env = append(h.Env, "OPENCODE_PASSWORD="+sourcetest.Secret)
		argv := []string{opencode, "api", "--server", gjson.GetBytes(registration, "url").Str, "get", "/api/session/active"}
		t := trial{openCodeLabel, h, argv}
		err = t.newCommand().Run()
		if err == nil { // V1 has no such command
			trials = append(trials, t)
		}
	}
	return trials
}

// expectRows checks that a list has the expected row count and no problems, and returns its sessions.
func (b *benchmark) expectRows(h *sourcetest.Home, args string, rows int) []gjson.Result {
	output, err := b.newTrial(h, args+" --timeout 60s").newCommand().Output()
	h.AssertNoError(err)
	h.AssertEqual(gjson.GetBytes(output, "[sessions.#,problems]").Raw, "["+strconv.Itoa(rows)+",[]]")
	return gjson.GetBytes(output, "sessions").Array()
}
