//go:build linux

package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"agentsview/sources/sourcetest"
)

// A variant is a desktop that differs from the standard one in one respect.
type variant struct {
	name         string
	options      sourcetest.DesktopOptions
	processCount int
	hasRemote    bool
	// addTargets may be nil.
	addTargets func(empty, status, list result)
}

func (b *benchmark) listVariants() []variant {
	return []variant{
		{
			name: "Equal Codex timestamps", options: sourcetest.DesktopOptions{HasEqualCodexTimestamps: true}, processCount: otherProcesses,
			addTargets: func(empty, status, _ result) {
				b.requireAtMost("`status` with equal Codex timestamps, times an empty Go program", status.divideBy(empty), 9)
			},
		},
		{
			name: "12 more turns of 5 MB", options: sourcetest.DesktopOptions{HasLongTurns: true}, processCount: otherProcesses,
			addTargets: func(_, status, list result) {
				b.requireAtMost("`list` with 12 turns of 5 MB, times `status`", list.divideBy(status), 3)
			},
		},
		{name: "150 live sessions", options: sourcetest.DesktopOptions{LiveSessionCount: 150}, processCount: otherProcesses},
		{name: "3,000 processes", processCount: 3000},
		{name: "Itself as a remote too", processCount: otherProcesses, hasRemote: true},
	}
}

func (b *benchmark) timeVariants() {
	var rows [][]string
	for _, v := range b.listVariants() {
		rows = append(rows, b.timeVariant(v))
	}
	printTable([]string{"Other desktops, ms", "Empty program", "`status`", "`status --mark`", "`list`", "`doctor`"}, rows)
}

// timeVariant returns a row of the table.
func (b *benchmark) timeVariant(v variant) []string {
	s := &scope{}
	defer s.close()
	sourcetest.New(s).SpawnBackgroundProcesses(v.processCount)
	v.options.HistoryPercent = tenthOfHistory // the timed commands read no history
	h, desktop := newDesktop(s, v.options)
	b.checkDesktop(h, desktop)
	flags := " --timeout 60s"
	if v.hasRemote {
		b.addLoopbackRemote(h)
		flags += " --remote box"
		b.expectRows(h, "list --json --remote box", 2*len(desktop.States))
	}
	trials := []trial{b.newEmptyTrial(h)}
	for _, command := range []string{"status", "status --mark", "list", "doctor"} {
		trials = append(trials, b.newTrial(h, command+flags))
	}
	results := b.timeInterleaved(trials, b.Runs, nil)
	if v.addTargets != nil {
		v.addTargets(results[emptyLabel], results[trials[1].label], results[trials[3].label])
	}
	row := []string{v.name}
	for _, t := range trials {
		row = append(row, results[t.label].formatMilliseconds())
	}
	return row
}

// addLoopbackRemote installs an ssh that runs its last argument locally, so that no network time is included.
func (b *benchmark) addLoopbackRemote(h *sourcetest.Home) {
	ssh := h.Write("../bin/ssh", "#!/bin/sh\nshift $(($# - 1))\neval \"$1\"\n")
	h.AssertNoError(os.Chmod(ssh, 0o755))
	h.Symlink("../bin/agentsview", b.Binary)
	for i, variable := range h.Env {
		path, isPath := strings.CutPrefix(variable, "PATH=")
		if isPath {
			h.Env[i] = fmt.Sprintf("PATH=%s:%s", filepath.Dir(ssh), path)
		}
	}
}
