//go:build linux

package main

import (
	"bufio"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"
	"golang.org/x/sys/unix"

	"agentsview/sources/sourcetest"
)

const (
	// watchWarmUp excludes the first seconds, in which watch reads every source at each interval.
	watchWarmUp   = 12 * time.Second
	clockTick     = 10 * time.Millisecond // the unit of /proc/PID/stat
	burstInterval = 10 * time.Millisecond // between two lines of a streaming agent
	latencyRuns   = 15
	eventTimeout  = 15 * time.Second
)

// A watchCost holds the measurements of one binary. A percentage is of one core, and includes child processes.
type watchCost struct {
	percent      float64       // the idle sidebar
	jsonPercent  float64       // idle watch --json
	burstPercent float64       // watch --json while a transcript grows by one line each burstInterval
	latency      time.Duration // the median from a change on disk to its event
	kilobytes    int           // the peak of the sidebar
}

// compareWatch prints the cost of watch beside that of the baseline.
func (b *benchmark) compareWatch(h *sourcetest.Home) {
	current, baseline := b.timeWatch(h, b.Binary), b.timeWatch(h, b.baselineBinary)
	printTable([]string{"`watch` on the desktop", "Idle sidebar", "Idle `--json`", "In a burst", "Delay, ms", "Peak MB"},
		[][]string{current.formatRow("This build"), baseline.formatRow("The baseline")})
	b.requireAtMost("Idle sidebar, processor time, times the baseline", current.percent/baseline.percent, 0.25)
	b.requireAtMost("Idle `watch --json`, likewise", current.jsonPercent/baseline.jsonPercent, 0.25)
	b.requireAtMost("`watch --json` in a burst of writes, likewise", current.burstPercent/baseline.burstPercent, 1)
	b.requireAtMost("From a change on disk to its event, median ms", current.latency.Seconds()*1000, 50)
}

func (c watchCost) formatRow(label string) []string {
	row := []string{label}
	for _, percent := range []float64{c.percent, c.jsonPercent, c.burstPercent} {
		row = append(row, fmt.Sprintf("%.2f%%", percent))
	}
	return append(row, result{duration: c.latency}.formatMilliseconds(), formatMegabytes(c.kilobytes))
}

// timeWatch runs the sidebar of binary in the desktop's tmux, and watch --json beside it.
func (b *benchmark) timeWatch(h *sourcetest.Home, binary string) watchCost {
	started := h.RunTmux("new-window", "-P", "-F", "#{pane_id} #{pane_pid}", "-c", h.Dir, binary, "watch")
	pane, pidText, _ := strings.Cut(started, " ")
	sidebarPID, err := strconv.Atoi(pidText)
	h.AssertNoError(err)
	stream := startEventStream(h, binary)
	defer stream.stop()

	time.Sleep(watchWarmUp)
	idle := measurePercents(h, func() { time.Sleep(b.Watch) }, sidebarPID, stream.pid)
	cost := watchCost{percent: idle[0], jsonPercent: idle[1], kilobytes: readPeakKilobytes(h, pidText)}
	screen := h.RunTmux("capture-pane", "-p", "-t", pane)
	h.RunTmux("kill-pane", "-t", pane)
	for title := range sourcetest.ExpectedDesktopStates() {
		if !strings.Contains(screen, title) {
			h.AssertNoError(fmt.Errorf("watch does not show %q:\n%s", title, screen))
		}
	}

	// This session is removed again, so that the next binary gets the same desktop.
	session := h.AddClaude(sourcetest.Claude{Title: "stream a reply", Status: "busy", Transcript: []string{sourcetest.ClaudePrompt("Go.")}})
	defer os.Remove(session.TranscriptPath)
	defer os.Remove(session.RecordPath)
	stream.waitForState(h, session.ID, "working")
	cost.latency = measureLatency(h, stream, session)
	cost.burstPercent = measurePercents(h, func() { appendBurst(h, session.TranscriptPath, b.Watch/2) }, stream.pid)[0]
	return cost
}

// An eventStream is a running watch --json.
type eventStream struct {
	pid    int
	output *os.File
	lines  *bufio.Scanner
	stop   func()
}

func startEventStream(h *sourcetest.Home, binary string) eventStream {
	reader, writer, err := os.Pipe()
	h.AssertNoError(err)
	defer writer.Close()
	command := trial{"", h, []string{binary, "watch", "--json"}}.newCommand()
	command.Stdout = writer
	h.AssertNoError(command.Start())
	stop := func() {
		_ = command.Process.Kill()
		_ = command.Wait() // reports the signal
		_ = reader.Close()
	}
	return eventStream{command.Process.Pid, reader, bufio.NewScanner(reader), stop}
}

func (s eventStream) waitForState(h *sourcetest.Home, id, state string) {
	h.AssertNoError(s.output.SetReadDeadline(time.Now().Add(eventTimeout)))
	for s.lines.Scan() {
		event := gjson.Parse(s.lines.Text())
		if event.Get("id").Str == id && event.Get("state").Str == state {
			return
		}
	}
	h.AssertNoError(errors.Join(fmt.Errorf("watch --json printed no event with the state %s", state), s.lines.Err()))
}

// measureLatency switches a working session to awaiting and back, and returns the median delay of the events.
func measureLatency(h *sourcetest.Home, stream eventStream, session sourcetest.Claude) time.Duration {
	content, err := os.ReadFile(session.RecordPath)
	h.AssertNoError(err)
	busyRecord := string(content)
	waitingRecord := strings.Replace(busyRecord, `"busy"`, `"waiting","waitingFor":"permission prompt"`, 1)
	var delays []time.Duration
	changeState := func(record, state string) {
		time.Sleep(time.Second/2 + rand.N(time.Second)) // uniform over the phase of a 1 s timer
		startTime := time.Now()
		h.Write(session.RecordPath, record)
		stream.waitForState(h, session.ID, state)
		delays = append(delays, time.Since(startTime))
	}
	for len(delays) < latencyRuns {
		changeState(waitingRecord, "awaiting")
		changeState(busyRecord, "working")
	}
	slices.Sort(delays)
	return delays[len(delays)/2]
}

func appendBurst(h *sourcetest.Home, path string, duration time.Duration) {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND, 0)
	h.AssertNoError(err)
	defer file.Close()
	for range duration / burstInterval {
		_, err := file.WriteString(sourcetest.ClaudeText("One more step.") + "\n")
		h.AssertNoError(err)
		time.Sleep(burstInterval)
	}
}

// measurePercents returns the share of a core that each of pids uses while work runs.
func measurePercents(h *sourcetest.Home, work func(), pids ...int) []float64 {
	var before []time.Duration
	for _, pid := range pids {
		before = append(before, readCPUTime(h, pid))
	}
	startTime := time.Now()
	work()
	elapsed := time.Since(startTime)
	var percents []float64
	for i, pid := range pids {
		used := readCPUTime(h, pid) - before[i]
		percents = append(percents, 100*used.Seconds()/elapsed.Seconds())
	}
	return percents
}

// readCPUTime returns the CPU time of a process in nanoseconds, plus that of its exited children in clock ticks.
func readCPUTime(h *sourcetest.Home, pid int) time.Duration {
	const kindBits, schedulerKind = 3, 2 // the clock ID encoding of clock_getcpuclockid(3)
	var ownTime unix.Timespec
	h.AssertNoError(unix.ClockGettime(int32(^pid<<kindBits|schedulerKind), &ownTime))
	total := time.Duration(ownTime.Nano())

	stat, err := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/stat")
	h.AssertNoError(err)
	_, afterName, _ := strings.Cut(string(stat), ") ")
	for _, field := range strings.Fields(afterName)[13:15] { // cutime and cstime
		ticks, err := strconv.Atoi(field)
		h.AssertNoError(err)
		total += time.Duration(ticks) * clockTick
	}
	return total
}

func readPeakKilobytes(h *sourcetest.Home, pid string) int {
	status, err := os.ReadFile("/proc/" + pid + "/status")
	h.AssertNoError(err)
	_, peak, _ := strings.Cut(string(status), "VmHWM:")
	var kilobytes int
	_, err = fmt.Sscan(peak, &kilobytes)
	h.AssertNoError(err)
	return kilobytes
}
