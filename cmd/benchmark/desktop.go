//go:build linux

package main

import (
	"context"
	"fmt"
	"maps"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"

	"agentsview/sources/sourcetest"
)

const (
	otherProcesses = 600
	fullHistory    = 100 // percent
	tenthOfHistory = 10

	baselineListLabel = "`list --all` of the baseline"
)

// desktopResults holds the measurements of one desktop.
type desktopResults struct {
	labels     []string
	warm, cold map[string]result
}

// timeDesktops times the two sizes sequentially, so that neither sees the agent processes of the other.
func (b *benchmark) timeDesktops() {
	s := &scope{}
	defer s.close()
	sourcetest.New(s).SpawnBackgroundProcesses(otherProcesses)
	var tenth desktopResults
	if b.includesPart("warm") || b.includesPart("cold") {
		tenth = b.timeDesktop(tenthOfHistory)
	}
	full := b.timeDesktop(fullHistory)
	printDesktop(full, tenth)
	if b.includesPart("warm") {
		b.addDesktopTargets(full.warm, tenth.warm)
	}
}

func (b *benchmark) addDesktopTargets(full, tenth map[string]result) {
	status, listAll := full["`status`"], full["`list --all`"]
	b.requireAtMost("`status`, times an empty Go program", status.divideBy(full[emptyLabel]), 8)
	b.requireAtMost("`status`, times itself at a tenth of the history", status.divideBy(tenth["`status`"]), 1.3)
	b.requireAtMost("`status --mark`, times `status`", full["`status --mark`"].divideBy(status), 1.25)
	b.requireAtMost("`list`, times `status`", full["`list`"].divideBy(status), 2)
	b.requireAtMost("`show` of an old session, times `status`", full["`show OLD`"].divideBy(status), 3)
	b.requireAtMost("`harness` of an old session, times `status`", full["`harness OLD`"].divideBy(status), 3)
	b.requireAtMost("`list --all`, times the baseline", listAll.divideBy(full[baselineListLabel]), 0.5)
	b.requireAtMost("`list --all`, peak MB", float64(listAll.kilobytes)/1024, 120)
}

func newDesktop(s *scope, options sourcetest.DesktopOptions) (*sourcetest.Home, sourcetest.Desktop) {
	h := sourcetest.New(s)
	desktop := h.FillDesktop(options)
	desktop.Service.Update(func(s *sourcetest.Service) { s.Latency = requestCost })
	return h, desktop
}

func (b *benchmark) timeDesktop(percent int) desktopResults {
	s := &scope{}
	defer s.close()
	h, desktop := newDesktop(s, sourcetest.DesktopOptions{HistoryPercent: percent})
	b.checkDesktop(h, desktop)

	// With the default timeout, a slow run would time out and appear fast.
	newTrial := func(args string) trial {
		t := b.newTrial(h, args)
		t.label = strings.ReplaceAll(t.label, desktop.OldSession, "OLD")
		t.argv = append(t.argv, "--timeout", "60s")
		return t
	}
	quick := []trial{
		b.newEmptyTrial(h), newTrial("status"), newTrial("status --mark"), newTrial("list"),
		newTrial("show " + desktop.OldSession), newTrial("harness " + desktop.OldSession), newTrial("doctor"),
	}
	baselineList := trial{baselineListLabel, h, []string{b.baselineBinary, "list", "--all", "--timeout", "60s"}}
	slow := []trial{newTrial("list --ended"), newTrial("list --all"), baselineList, newTrial("usage"), newTrial("usage --all")}
	allTrials := slices.Concat(quick, slow)

	var f desktopResults
	for _, t := range allTrials {
		f.labels = append(f.labels, t.label)
	}
	if b.includesPart("warm") {
		f.warm = b.timeInterleaved(quick, b.Runs, nil)
		maps.Copy(f.warm, b.timeInterleaved(slow, b.SlowRuns, nil))
	}
	if b.includesPart("watch") && percent == fullHistory {
		b.compareWatch(h)
	}
	if b.includesPart("cold") {
		f.cold = b.timeInterleaved(allTrials, b.SlowRuns, dropPageCache)
	}
	return f
}

// checkDesktop verifies the output of the commands that are timed.
func (b *benchmark) checkDesktop(h *sourcetest.Home, desktop sourcetest.Desktop) {
	expected := desktop.States
	actual := map[string]string{}
	for _, session := range b.expectRows(h, "list --json", len(expected)) {
		title := session.Get("title").Str
		actual[title] = session.Get("state").Str
		if !session.Get("pane").IsObject() {
			actual[title] += " in no pane"
		}
	}
	h.AssertEqual(fmt.Sprint(actual), fmt.Sprint(expected))
	b.expectRows(h, "list --all --json", len(expected)+desktop.OldRows)
	for _, command := range []string{"show", "harness"} {
		output, err := b.newTrial(h, command+" "+desktop.OldSession+" --json --timeout 60s").newCommand().Output()
		h.AssertNoError(err)
		if !strings.Contains(string(output), desktop.OldSession) {
			h.AssertNoError(fmt.Errorf("%s does not name the old session: %s", command, output))
		}
	}
}

// holdDesktop keeps a desktop until a signal arrives. It verifies nothing, so that wrong output can be debugged.
func (b *benchmark) holdDesktop() {
	interrupted, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	s := &scope{}
	defer s.close()
	sourcetest.New(s).SpawnBackgroundProcesses(otherProcesses)
	h, desktop := newDesktop(s, sourcetest.DesktopOptions{HistoryPercent: fullHistory})
	var script strings.Builder
	script.WriteString("#!/bin/sh\nexec env -i")
	for _, variable := range h.Env {
		script.WriteString(" '" + strings.ReplaceAll(variable, "'", `'\''`) + "'")
	}
	enter := h.Write("../enter", script.String()+` "$@"`+"\n")
	h.AssertNoError(os.Chmod(enter, 0o755))
	fmt.Println("Environment:", strings.Join(h.Env, " "))
	fmt.Println("An old session:", desktop.OldSession)
	fmt.Println("To profile:", enter, "perf record -g -o /tmp/perf.data", b.Binary, "status")
	fmt.Println("To end: press Ctrl-C, or kill", os.Getpid())
	<-interrupted.Done()
}
