// Package track detects the changes between snapshots, for watch, wait and the tmux marks.
// Missing evidence is never a change: a session that could not be read keeps its previous state.
package track

import (
	"cmp"
	"slices"
	"time"

	"agentsview/report"
)

// maxClockSkew is how far the Since of a new session may be after Snapshot.Now.
const maxClockSkew = 2 * time.Second

// A Baseline is the result of one comparison and the input of the next.
type Baseline struct {
	// Start is when tracking started. A session that is first read with a later Since is new.
	Start time.Time
	// Entries has one element per session of the last snapshot, in the same order,
	// followed by the missing sessions that a gap covers.
	Entries []Entry
	// Unobserved is the intersection of the gaps of all snapshots. It is valid only if HasSnapshot is true.
	Unobserved  []report.Gap
	HasSnapshot bool

	// These relax the rules for a session that is not in Entries.
	AcceptsNewTentative bool // its tentative state is not debounced
	AcceptsFutureSince  bool // its Since may exceed Snapshot.Now by more than maxClockSkew
}

// An Entry is the last accepted state of a session. Session.Stale is true if the last snapshot did not confirm it.
type Entry struct {
	Session report.Session
	// TentativeSince is when the state that is being debounced was first read, or zero.
	TentativeSince time.Time
	// IsPending is true if no state has been accepted yet: the session has only been unreadable or tentative.
	IsPending bool
}

// A Change is a new occurrence of a state, or the end of a session.
type Change struct {
	Session       report.Session
	Previous      report.State
	SinceAdvanced bool // Since or StateSequence is greater than its previous value, which was known
	Appeared      bool // the session is new, and Previous is not set
	Gone          bool // Session has its last fields, with the state Unknown
}

// Compare returns the baseline after current, and the changes since previous.
func Compare(previous Baseline, current *report.Snapshot) (Baseline, []Change) {
	c := comparison{previous: previous, now: current.Now, entries: make([]Entry, 0, len(current.Sessions))}
	unmatched := make(map[report.Key]*Entry, len(previous.Entries))
	for i := range previous.Entries {
		unmatched[previous.Entries[i].Session.Key()] = &previous.Entries[i]
	}
	for i := range current.Sessions {
		session := &current.Sessions[i]
		key := session.Key()
		c.addListed(session, unmatched[key], slices.Contains(current.Tentative, key))
		delete(unmatched, key)
	}
	for i := range previous.Entries {
		last := &previous.Entries[i]
		if !last.IsPending && unmatched[last.Session.Key()] != nil {
			c.addMissing(last.Session, current.Gaps)
		}
	}
	next := previous
	next.Entries = c.entries
	next.Unobserved = c.findUnobserved(current.Gaps)
	next.HasSnapshot = true
	return next, c.changes
}

type comparison struct {
	previous Baseline
	now      time.Time
	entries  []Entry
	changes  []Change
}

// addListed adds a session of the current snapshot. last is its previous entry, or nil.
func (c *comparison) addListed(session *report.Session, last *Entry, isTentative bool) {
	tentativeSince := c.now
	if last != nil {
		tentativeSince = cmp.Or(last.TentativeSince, c.now)
	}
	isDebounced := isTentative && c.now.Sub(tentativeSince) < report.DebounceInterval
	isFirstState := last == nil || last.IsPending

	entry := Entry{Session: *session}
	switch {
	case isFirstState && session.IsUnreadable():
		entry.IsPending = true
	case isFirstState && isDebounced && !c.previous.AcceptsNewTentative:
		entry = Entry{Session: markStale(*session), TentativeSince: tentativeSince, IsPending: true}
	case isFirstState:
		if c.isNewSession(session) {
			c.changes = append(c.changes, Change{Session: *session, Appeared: true})
		}
	case session.IsUnreadable():
		entry.Session = markStale(last.Session)
	case !isNewOccurrence(session, &last.Session):
	case isDebounced:
		entry = Entry{Session: markStale(last.Session), TentativeSince: tentativeSince}
	default:
		change := Change{Session: *session, Previous: last.Session.State, SinceAdvanced: hasLaterStart(session, &last.Session)}
		c.changes = append(c.changes, change)
	}
	c.entries = append(c.entries, entry)
}

// addMissing keeps a session that the current snapshot omits if one of gaps covers it. Otherwise the session is gone.
func (c *comparison) addMissing(last report.Session, gaps []report.Gap) {
	if report.AnyGapCovers(gaps, &last) {
		c.entries = append(c.entries, Entry{Session: markStale(last)})
		return
	}
	change := Change{Session: last, Previous: last.State, Gone: true}
	change.Session.SetState(report.Unknown, "")
	change.Session.Stale = false
	c.changes = append(c.changes, change)
}

// isNewSession reports whether a session that is read for the first time entered its state during tracking.
func (c *comparison) isNewSession(session *report.Session) bool {
	wasKnownAbsent := c.previous.HasSnapshot && !report.AnyGapCovers(c.previous.Unobserved, session)
	isSinceValid := c.previous.AcceptsFutureSince || session.Since.Before(c.now.Add(maxClockSkew))
	return wasKnownAbsent || isSinceValid && session.Since.After(c.previous.Start)
}

// findUnobserved treats each pending session as a gap, so that its first accepted state is not a change.
func (c *comparison) findUnobserved(gaps []report.Gap) []report.Gap {
	gaps = slices.Clone(gaps)
	for i := range c.entries {
		if c.entries[i].IsPending {
			s := &c.entries[i].Session
			gaps = append(gaps, report.Gap{Host: s.Host, Source: s.Source, Home: s.Home, ID: s.ID, PID: s.PID})
		}
	}
	if !c.previous.HasSnapshot {
		return gaps
	}
	return report.IntersectGaps(c.previous.Unobserved, gaps)
}

// isNewOccurrence is also true for a second request or a second completed turn, which differ only in Since or StateSequence.
func isNewOccurrence(session, last *report.Session) bool {
	return session.State != last.State || session.GetStableReason() != last.GetStableReason() || hasLaterStart(session, last)
}

func hasLaterStart(session, last *report.Session) bool {
	hasLaterSince := !last.Since.IsZero() && session.Since.After(last.Since)
	hasLaterSequence := last.StateSequence != 0 && session.StateSequence > last.StateSequence
	return hasLaterSince || hasLaterSequence
}

func markStale(session report.Session) report.Session {
	session.Stale = true
	return session
}

// An Update is a snapshot in which each unreadable session has its previous state, and the changes since the last Update.
type Update struct {
	report.Snapshot
	Changes []Change
}

// Filter returns the update with only the sessions and changes for which matches is true.
func (u *Update) Filter(matches func(*report.Session) bool) Update {
	isExcluded := func(change Change) bool { return !matches(&change.Session) }
	return Update{u.Snapshot.Filter(matches), slices.DeleteFunc(slices.Clone(u.Changes), isExcluded)}
}

// A Tracker keeps a Baseline in memory, and converts snapshots to updates.
type Tracker struct{ baseline Baseline }

// NewTracker returns a Tracker for snapshots that are taken at or after start.
func NewTracker(start time.Time) *Tracker { return &Tracker{Baseline{Start: start}} }

// Next compares snapshot with the baseline. Pending sessions are last in the update.
func (t *Tracker) Next(snapshot report.Snapshot) Update {
	var changes []Change
	t.baseline, changes = Compare(t.baseline, &snapshot)
	snapshot.Sessions = slices.Grow([]report.Session(nil), len(t.baseline.Entries))
	var pending []report.Session
	for _, entry := range t.baseline.Entries {
		if entry.IsPending {
			pending = append(pending, entry.Session)
		} else {
			snapshot.Sessions = append(snapshot.Sessions, entry.Session)
		}
	}
	snapshot.Sessions = append(snapshot.Sessions, pending...)
	return Update{snapshot, changes}
}
