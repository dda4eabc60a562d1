//go:build linux

package main

import (
	"fmt"
	"os/exec"
	"time"

	"github.com/tidwall/gjson"

	"agentsview/sources/sourcetest"
)

const (
	historyBytes = 400_000_000

	peerLabel, peerSinceLabel = "`ccusage daily`", "`ccusage daily --since YESTERDAY`"
)

// timeUsage times the commands that scan history, beside ccusage if it is on the PATH.
func (b *benchmark) timeUsage() {
	s := &scope{}
	defer s.close()
	full := b.newHistoryHome(s, historyBytes)
	tenth := b.newTrial(b.newHistoryHome(s, historyBytes/10), "usage --all")
	tenth.label += ", a tenth of the history"
	trials := []trial{
		b.newTrial(full, "usage --all"), tenth, b.newTrial(full, "usage --since 2d"),
		b.newTrial(full, "list --ended"), b.newTrial(full, "list --all"), b.newTrial(full, "status"),
	}
	ccusage, err := exec.LookPath("ccusage")
	if err == nil {
		yesterday := time.Now().AddDate(0, 0, -1).Format("20060102")
		trials = append(trials,
			trial{peerLabel, full, []string{ccusage, "daily", "--offline"}},
			trial{peerSinceLabel, full, []string{ccusage, "daily", "--offline", "--since", yesterday}},
		)
	}
	results := b.timeInterleaved(trials, max(b.Runs/3, 1), nil)
	var rows [][]string
	for _, t := range trials {
		r := results[t.label]
		rows = append(rows, []string{t.label, r.formatMilliseconds(), formatMegabytes(r.kilobytes)})
	}
	printTable([]string{"On 400 MB of history", "ms", "Peak MB"}, rows)

	usageAll := results["`usage --all`"]
	b.requireAtMost("`usage --all`, peak MB", float64(usageAll.kilobytes)/1024, 50)
	b.requireAtMost("`usage --all`, times itself at a tenth of the history", usageAll.divideBy(results[tenth.label]), 10)
	if results[peerLabel].duration > 0 {
		b.requireAtLeast(peerLabel+", times `usage --all`", results[peerLabel].divideBy(usageAll), 4)
		b.requireAtLeast(peerSinceLabel+", times `usage --since 2d`", results[peerSinceLabel].divideBy(results["`usage --since 2d`"]), 15)
	}
}

// newHistoryHome returns a home with size bytes of history, after checking that usage counts it exactly.
func (b *benchmark) newHistoryHome(s *scope, size int) *sourcetest.Home {
	h := sourcetest.New(s)
	requestCount := writeHistory(h, size)
	output, err := b.newTrial(h, "usage --all --json").newCommand().Output()
	h.AssertNoError(err)
	expected := fmt.Sprintf("[%d,%d,%d,[]]", requestCount, requestCount*inputTokens, requestCount*outputTokens)
	h.AssertEqual(gjson.GetBytes(output, "[total.requests,total.input,total.output,problems]").Raw, expected)
	return h
}
