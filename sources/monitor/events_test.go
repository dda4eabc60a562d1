//go:build unix

package monitor_test

import (
	"io/fs"
	"iter"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"agentsview/report"
	"agentsview/report/track"
	"agentsview/sources"
	"agentsview/sources/claude"
	"agentsview/sources/internal/notify"
	"agentsview/sources/monitor"
	"agentsview/sources/registry"
	"agentsview/sources/sourcetest"
)

// A countingAgent counts the reads of an agent.
type countingAgent struct {
	sources.Agent
	readCount *atomic.Int64
}

func (a countingAgent) NewReader(machine *sources.Machine, homes []string) sources.Reader {
	a.readCount.Add(1)
	return a.Agent.NewReader(machine, homes)
}

// A followerPair follows one home twice: by polling, and with reuse of the unchanged agents. An Interval
// of 0 expires before any file event is received, so the second follower loses every event.
type followerPair struct {
	*sourcetest.Home
	t                       *testing.T
	clockOffset             time.Duration
	readCount               atomic.Int64 // of the second follower
	nextPolled, nextReusing func() (track.Update, bool)
}

// newWatchableHome skips the test on a file system that Follow polls.
func newWatchableHome(t *testing.T) *sourcetest.Home {
	h := sourcetest.New(t)
	directory, err := os.Stat(h.Dir)
	h.AssertNoError(err)
	watcher, err := notify.NewWatcher()
	if err != nil {
		t.Skip(err)
	}
	defer watcher.Close()
	if len(watcher.SetPaths(map[string]fs.FileInfo{h.Dir: directory})) > 0 {
		t.Skip("the file system sends no events")
	}
	return h
}

func newFollowerPair(t *testing.T, agents ...sources.Agent) *followerPair {
	p := &followerPair{Home: newWatchableHome(t), t: t}
	follow := func(schedule monitor.Schedule, readCount *atomic.Int64) func() (track.Update, bool) {
		m := p.Monitor(0)
		m.Now = func() time.Time { return time.Now().Add(p.clockOffset) }
		for _, agent := range agents {
			m.Agents = append(m.Agents, countingAgent{agent, readCount})
		}
		next, stop := iter.Pull(m.Follow(t.Context(), p.Request(), schedule))
		t.Cleanup(stop)
		return next
	}
	p.nextPolled = follow(monitor.Schedule{}, &atomic.Int64{})
	p.nextReusing = follow(monitor.Schedule{UsesFileEvents: true, MaxAge: 24 * time.Hour}, &p.readCount)
	return p
}

// compareNext asserts that the next updates of both followers are equal, and returns the number of events.
func (p *followerPair) compareNext(step string) int {
	p.t.Helper()
	polled, _ := p.nextPolled()
	reusing, _ := p.nextReusing()
	expectedEvents, expectedRows := formatUpdate(polled)
	events, rows := formatUpdate(reusing)
	if !slices.Equal(events, expectedEvents) || !slices.Equal(rows, expectedRows) {
		p.t.Fatalf("%s:\nevents %q\nexpected %q\nrows %q\nexpected %q", step, events, expectedEvents, rows, expectedRows)
	}
	return len(events)
}

// settle advances the clock until an update reads no agent.
func (p *followerPair) settle(step string) {
	p.t.Helper()
	const maxUpdates = 10
	for range maxUpdates {
		countBefore := p.readCount.Load()
		p.compareNext("before " + step)
		if p.readCount.Load() == countBefore && p.clockOffset > 0 {
			return
		}
		p.clockOffset += time.Minute
	}
	p.t.Fatalf("before %s: an unchanged agent is still read", step)
}

// expectEvent applies change while every agent is reused, and asserts that both followers report it in their next update.
func (p *followerPair) expectEvent(step string, change func()) {
	p.t.Helper()
	p.settle(step)
	change()
	if p.compareNext(step) == 0 {
		p.t.Fatalf("%s: no event", step)
	}
}

func rewriteFile(h *sourcetest.Home, path, oldText, newText string) {
	content, err := os.ReadFile(path)
	h.AssertNoError(err)
	h.Write(path, strings.Replace(string(content), oldText, newText, 1))
}

func TestReuseEqualsPollingWhenEventsAreLost(t *testing.T) {
	p := newFollowerPair(t, claude.Agent())
	process := p.Spawn(sourcetest.SpawnOptions{})
	var session sourcetest.Claude
	p.expectEvent("creating the home", func() { session = p.AddClaude(sourcetest.Claude{Status: "busy", PID: process.PID}) })
	p.expectEvent("rewriting a record", func() { rewriteFile(p.Home, session.RecordPath, `"busy"`, `"waiting"`) })

	p.settle("a partial write")
	record, err := os.ReadFile(session.RecordPath)
	p.AssertNoError(err)
	p.Write(session.RecordPath, string(record[:len(record)/2]))
	eventCount := p.compareNext("a partial write")
	p.Write(session.RecordPath, string(record))
	eventCount += p.compareNext("completing the write")
	if eventCount > 0 {
		t.Errorf("a partial write caused %d events", eventCount)
	}

	p.expectEvent("replacing the home", func() {
		p.AssertNoError(os.Rename(p.Path(".claude"), p.Path("backup")))
		session = p.AddClaude(sourcetest.Claude{Status: "busy", PID: process.PID})
	})
	p.expectEvent("adding a job", func() { p.AddClaudeJob("migrate", "done", "idle", 0, nil) })
	p.expectEvent("suspending the process", func() {
		p.AssertNoError(syscall.Kill(process.PID, syscall.SIGSTOP))
		_, err := syscall.Wait4(process.PID, nil, syscall.WUNTRACED, nil)
		p.AssertNoError(err)
	})
	p.expectEvent("killing the process", process.Kill)
}

func TestReuseFindsNewProcessAndServiceState(t *testing.T) {
	p := newFollowerPair(t, registry.Agents()...)
	db := p.NewOpenCodeDB("opencode.db")
	id := db.AddV2(sourcetest.OpenCodeSession{Title: "choose", Directory: "api", Outcome: "succeeded"})
	service := p.StartOpenCodeService("api")
	p.expectEvent("a question in the service", func() { service.AddQuestion(p.Path("api"), id, "Which one?") })

	p.settle("starting a process")
	p.Spawn(sourcetest.SpawnOptions{Name: "codex"})
	update, _ := p.nextReusing()
	isUnmatched := func(source report.SourceReport) bool { return len(source.UnmatchedProcesses) > 0 }
	if !slices.ContainsFunc(update.Sources, isUnmatched) {
		t.Errorf("a process that writes no file is not reported: %+v", update.Sources)
	}
}

func TestFileEventsWakeFollow(t *testing.T) {
	h := newWatchableHome(t)
	session := h.AddClaude(sourcetest.Claude{Status: "busy"})
	m := h.Monitor(0)
	m.Agents = []sources.Agent{claude.Agent()}
	next, stop := iter.Pull(m.Follow(t.Context(), h.Request(), monitor.Schedule{Interval: 24 * time.Hour, UsesFileEvents: true}))
	defer stop()
	next()
	expectEvent := func(expected string) {
		t.Helper()
		var events []string
		for len(events) == 0 {
			update, _ := next()
			events, _ = formatUpdate(update)
		}
		h.AssertEqual(strings.Join(events, "\n"), session.ID+" "+expected+" appeared=false gone=false")
	}
	rewriteFile(h, session.RecordPath, `"busy"`, `"waiting"`)
	expectEvent("working to awaiting")

	h.AssertNoError(os.CopyFS(h.Path("copy"), os.DirFS(h.Path(".claude/sessions"))))
	h.AssertNoError(os.RemoveAll(h.Path(".claude/sessions")))
	h.AssertNoError(os.Rename(h.Path("copy"), h.Path(".claude/sessions")))
	rewriteFile(h, session.RecordPath, `"waiting"`, `"busy"`)
	expectEvent("awaiting to working")

	rewriteFile(h, session.RecordPath, `"busy"`, `"waiting"`)
	expectEvent("working to awaiting")
}
