package monitor_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"agentsview/report"
	"agentsview/report/track"
	"agentsview/sources"
	"agentsview/sources/monitor"
)

const (
	sessionsPerSource = 4
	readTimeout       = 2 * time.Second
)

// A sessionState is the real state of a session. The zero value means that the session does not exist.
type sessionState struct {
	state  report.State
	reason report.Reason
	since  time.Time
}

func (t sessionState) exists() bool { return t != sessionState{} }

// A fault is a failure of an entire read.
type fault uint8

const (
	noFault fault = iota
	stalls
	panics
	stopsHalfway
	faultCount
)

// A corruption is a failure of one session's record.
type corruption uint8

const (
	noCorruption  corruption = iota
	lostRecord               // a gap with its id
	unreadableRow            // a row with no state
	corruptionCount
)

// An unreliableSource holds the real states, and reports them subject to injected faults.
type unreliableSource struct {
	sync.Mutex
	name        string
	sessions    [sessionsPerSource]sessionState
	corruptions [sessionsPerSource]corruption
	fault       fault
}

func (u *unreliableSource) getID(i int) report.ID { return report.ID(fmt.Sprint(u.name, i)) }

// mutate changes the states and the faults at random. Both usually persist for several reads.
func (u *unreliableSource) mutate(random *rand.Rand, now time.Time) {
	u.Lock()
	defer u.Unlock()
	choices := []sessionState{
		{},
		{report.Awaiting, report.ForPermission, now},
		{report.Awaiting, report.ForQuestion, now},
		{report.Working, "", now},
		{report.Done, "", now},
		{report.Failed, report.Errored, now},
	}
	for i := range u.sessions {
		if random.IntN(4) == 0 {
			u.sessions[i] = choices[random.IntN(len(choices))]
		}
		if random.IntN(3) == 0 {
			u.corruptions[i] = corruption(random.IntN(2) * random.IntN(int(corruptionCount)))
		}
	}
	if random.IntN(3) == 0 {
		u.fault = fault(random.IntN(2) * random.IntN(int(faultCount)))
	}
}

// covers reports whether a read reports the state or the absence of session i.
func (u *unreliableSource) covers(i int) bool {
	exists := u.sessions[i].exists()
	isUnreadRow := u.corruptions[i] == unreadableRow && exists
	switch {
	case u.fault == stalls, u.fault == panics, u.corruptions[i] == lostRecord, isUnreadRow:
		return false
	case u.fault == stopsHalfway:
		return exists && i < sessionsPerSource/2
	}
	return true
}

func (u *unreliableSource) read(context.Context, *sources.Machine, sources.Query) sources.Result {
	u.Lock()
	sessions, corruptions, fault := u.sessions, u.corruptions, u.fault
	u.Unlock()
	switch fault {
	case stalls:
		time.Sleep(readTimeout + time.Millisecond) // returns after the deadline
	case panics:
		panic("a bug")
	default:
	}
	var result sources.Result
	for i, session := range sessions {
		if fault == stopsHalfway && i == sessionsPerSource/2 {
			result.Fail("", report.Unavailable)
			break
		}
		if corruptions[i] == lostRecord {
			result.FailRecord("", report.Malformed, report.Gap{ID: u.getID(i)})
			continue
		}
		if !session.exists() {
			continue
		}
		s := newObservation(string(u.getID(i)), session.state)
		s.Reason = session.reason
		s.Since = session.since
		if corruptions[i] == unreadableRow {
			s.MarkUnreadable()
		}
		result.Sessions = append(result.Sessions, s)
	}
	return result
}

// An oracle computes the expected updates from the real states, without using a snapshot.
type oracle struct {
	startTime time.Time
	lastSeen  map[report.ID]sessionState // has no entry for a session that no read has covered
}

func (o *oracle) computeExpected(u *unreliableSource) (events, rows []string) {
	for i, now := range u.sessions {
		id := u.getID(i)
		before, wasCovered := o.lastSeen[id]
		if !u.covers(i) {
			if before.exists() {
				rows = append(rows, fmt.Sprint(id, " ", before.state, " stale=true"))
			}
			continue
		}
		o.lastSeen[id] = now
		if now.exists() {
			rows = append(rows, fmt.Sprint(id, " ", now.state, " stale=false"))
		}
		isInitialState := !wasCovered && !now.since.After(o.startTime)
		if now != before && !isInitialState {
			events = append(events, fmt.Sprint(id, " ", before.state, " to ", now.state, " appeared=", !before.exists(), " gone=", !now.exists()))
		}
	}
	return events, rows
}

func formatUpdate(update track.Update) (events, rows []string) {
	for _, c := range update.Changes {
		events = append(events, fmt.Sprint(c.Session.ID, " ", c.Previous, " to ", c.Session.State, " appeared=", c.Appeared, " gone=", c.Gone))
	}
	for _, s := range update.Sessions {
		if !s.IsUnreadable() {
			rows = append(rows, fmt.Sprint(s.ID, " ", s.State, " stale=", s.Stale))
		}
	}
	return events, rows
}

func isSameSet(a, b []string) bool {
	return slices.Equal(slices.Sorted(slices.Values(a)), slices.Sorted(slices.Values(b)))
}

func TestFollowEmitsExactlyTheTrueChanges(t *testing.T) {
	const seeds, readsPerSeed = 300, 40
	for seed := range uint64(seeds) {
		synctest.Test(t, func(t *testing.T) {
			followUnreliableSources(t, seed, readsPerSeed)
			synctest.Sleep(readTimeout) // lets a stalled read return
		})
	}
}

func followUnreliableSources(t *testing.T, seed uint64, reads int) {
	random := rand.New(rand.NewPCG(seed, 0))
	allSources := []*unreliableSource{{name: "a"}, {name: "b"}, {name: "c"}}
	m := monitor.Monitor{Now: time.Now}
	for _, u := range allSources {
		m.Sources = append(m.Sources, newSource(u.name, u.read))
		for range 5 {
			u.mutate(random, time.Now().Add(-time.Hour))
		}
	}
	o := oracle{time.Now(), map[report.ID]sessionState{}}
	read := 0
	for update := range m.Follow(t.Context(), monitor.Request{Timeout: readTimeout, Since: time.Hour}, monitor.Schedule{Interval: time.Second}) {
		var expectedEvents, expectedRows []string
		for _, u := range allSources {
			events, rows := o.computeExpected(u)
			expectedEvents = append(expectedEvents, events...)
			expectedRows = append(expectedRows, rows...)
		}
		events, rows := formatUpdate(update)
		if !isSameSet(events, expectedEvents) || !isSameSet(rows, expectedRows) {
			t.Fatalf("seed %d, read %d:\nevents %q\nexpected %q\nrows %q\nexpected %q", seed, read, events, expectedEvents, rows, expectedRows)
		}
		read++
		if read == reads {
			return
		}
		time.Sleep(time.Millisecond)
		for _, u := range allSources {
			u.mutate(random, time.Now())
		}
	}
}
