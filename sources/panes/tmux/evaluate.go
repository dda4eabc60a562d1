package tmux

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"agentsview/report"
	"agentsview/report/redact"
	"agentsview/report/track"
	"agentsview/sources"
	"agentsview/sources/panes"
)

// An Evaluation is the result of comparing a snapshot with the baseline that a server stores.
type Evaluation struct {
	// Notices lists the sessions that started to await input, failed or finished in a pane that was not visible.
	Notices []report.Session
	// Unreadable holds the last state of each unreadable session, and Missing that of each session in a gap.
	Unreadable map[report.Key]report.Session
	Missing    []report.Session

	baseline storedBaseline
	marks    map[int64][]track.Mark // by pane number
	unseen   map[report.Key]bool
}

// An evaluator derives records, marks and notices from the result of track.Compare.
type evaluator struct {
	Evaluation
	listing          *Listing
	visibilityByPane map[int64]visibility
	paneSearchFailed bool
	start            time.Time // track.Baseline.Start
}

// ReadUnseen implements panes.UnseenReader.
func (Manager) ReadUnseen(m *sources.Machine, snapshot *report.Snapshot) map[report.Key]bool {
	unseen := map[report.Key]bool{}
	for _, listing := range CachedListings(m) {
		maps.Copy(unseen, listing.Evaluate(snapshot).unseen)
	}
	return unseen
}

// Evaluate compares snapshot with the stored baseline, ignoring hidden sessions. It does no I/O.
func (l *Listing) Evaluate(snapshot *report.Snapshot) Evaluation {
	previous, lastRecords := l.baseline.restore()
	hashed, sessions, records := hashSnapshot(snapshot)
	next, changes := track.Compare(previous, &hashed)
	changeByID := map[report.ID]*track.Change{}
	for i := range changes {
		changeByID[changes[i].Session.ID] = &changes[i]
	}

	now := snapshot.Now.UnixMilli()
	e := evaluator{
		Unreadable: map[report.Key]report.Session{}, marks: map[int64][]track.Mark{}, unseen: map[report.Key]bool{},
		baseline: storedBaseline{startTime: cmp.Or(l.baseline.startTime, now), writeTime: now, isPartial: len(snapshot.Gaps) > 0},
		listing:  l, visibilityByPane: l.readVisibility(), start: previous.Start,
		paneSearchFailed: slices.Contains(snapshot.ListFailedSources(), redact.NewName(panes.SourceName)),
	}
	for i := range next.Entries {
		entry := &next.Entries[i]
		last := lastRecords[entry.Session.ID]
		switch {
		case entry.IsPending:
			e.baseline.isPartial = true
		case !entry.Session.Stale:
			e.addAccepted(sessions[i], records[i], last, changeByID[entry.Session.ID])
		case i >= len(sessions):
			e.Missing = append(e.Missing, e.addStale(*last, entry))
		case sessions[i].IsUnreadable():
			e.Unreadable[sessions[i].Key()] = e.addStale(*last, entry)
		default: // a tentative state is being debounced
			e.addStale(*last, entry)
		}
	}
	// A fixed order lets Apply detect an unchanged baseline.
	slices.SortFunc(e.baseline.records, func(x, y record) int { return cmp.Compare(x.keyHash, y.keyHash) })
	return e.Evaluation
}

// restore returns the baseline in hashed form, and the records by hashed ID.
func (b *storedBaseline) restore() (track.Baseline, map[report.ID]*record) {
	const maxWriteDelay = 10 * time.Second // an agent may write a state some time after its Since
	baseline := track.Baseline{
		// A record cannot represent a pending session. Start follows the last run, so a future Since cannot be deferred.
		AcceptsNewTentative: true,
		AcceptsFutureSince:  true,
		Start:               time.UnixMilli(max(b.startTime, b.writeTime-maxWriteDelay.Milliseconds())),
		HasSnapshot:         b.startTime != 0,
	}
	if b.isPartial {
		baseline.Unobserved = []report.Gap{{}} // the gaps are not stored
	}
	recordByID := map[report.ID]*record{}
	for i := range b.records {
		r := &b.records[i]
		entry := track.Entry{Session: r.toSession(), TentativeSince: decodeTime(r.tentativeSince)}
		baseline.Entries = append(baseline.Entries, entry)
		recordByID[entry.Session.ID] = r
	}
	return baseline, recordByID
}

// hashSnapshot returns snapshot in hashed form. sessions and records are parallel to hashed.Sessions.
func hashSnapshot(snapshot *report.Snapshot) (hashed report.Snapshot, sessions []*report.Session, records []record) {
	hashed = report.Snapshot{Now: snapshot.Now, Sessions: make([]report.Session, 0, len(snapshot.Sessions))}
	for _, gap := range snapshot.Gaps {
		hashed.Gaps = append(hashed.Gaps, hashGap(gap))
	}
	for i := range snapshot.Sessions {
		session := &snapshot.Sessions[i]
		if session.Hidden {
			continue
		}
		r := newRecord(session)
		hashedSession := r.toSession()
		if session.IsUnreadable() {
			hashedSession.MarkUnreadable()
		}
		if slices.Contains(snapshot.Tentative, session.Key()) {
			hashed.Tentative = append(hashed.Tentative, hashedSession.Key())
		}
		hashed.Sessions = append(hashed.Sessions, hashedSession)
		sessions = append(sessions, session)
		records = append(records, r)
	}
	return hashed, sessions, records
}

// addAccepted adds a session whose current state was accepted. last and change may be nil.
func (e *evaluator) addAccepted(session *report.Session, current record, last *record, change *track.Change) {
	current.pane = e.findPane(session, last)
	canBeUnseen := hasTurnEnded(session) && current.pane != noPane // without a pane, no visit could clear the flag
	shouldAnnounce := e.shouldAnnounce(session, change)
	switch {
	case shouldAnnounce && !e.wasVisible(session, &current, last):
		e.Notices = append(e.Notices, *session)
		current.isUnseen = canBeUnseen
	case !shouldAnnounce && last != nil:
		current.isUnseen = canBeUnseen && e.isStillUnseen(last)
	}
	if current.isUnseen {
		e.unseen[session.Key()] = true
	}
	e.addRecord(current, current.isUnseen || session.Unseen)
}

// addStale keeps the last record, whose pane may have been visited since, and returns its state as a session.
func (e *evaluator) addStale(last record, entry *track.Entry) report.Session {
	last.isUnseen = e.isStillUnseen(&last)
	last.tentativeSince = encodeTime(entry.TentativeSince)
	e.addRecord(last, last.isUnseen)
	return report.Session{State: last.state, Since: entry.Session.Since, Unseen: last.isUnseen, Stale: true}
}

func (e *evaluator) addRecord(r record, isUnseen bool) {
	e.baseline.records = append(e.baseline.records, r)
	if r.pane != noPane {
		e.marks[r.pane] = append(e.marks[r.pane], track.NewMark(&report.Session{State: r.state, Unseen: isUnseen}))
	}
}

func (e *evaluator) findPane(session *report.Session, last *record) int64 {
	switch {
	case e.listing.containsPane(session.Pane):
		return parsePaneNumber(session.Pane.ID.String())
	case last != nil && e.paneSearchFailed && !session.Pane.IsKnown():
		return last.pane
	}
	return noPane
}

// shouldAnnounce selects the changes that are a new request or the end of a turn. The first run announces none.
func (e *evaluator) shouldAnnounce(session *report.Session, change *track.Change) bool {
	switch {
	case change == nil || e.listing.baseline.startTime == 0:
		return false
	case session.State == report.Awaiting:
		return true
	case change.Appeared:
		return session.HasEnded() && change.Session.Since.After(e.start)
	case session.State == report.Shell:
		return change.Previous != report.Shell && change.Previous != report.Unknown
	case change.Previous == report.Shell && session.State == report.Done:
		return false // the end of the turn was announced when the state became Shell
	}
	return session.HasEnded() && (change.Previous.IsLive() || change.SinceAdvanced)
}

// hasTurnEnded is also true for a turn that left a background shell running.
func hasTurnEnded(session *report.Session) bool {
	return session.HasEnded() || session.State == report.Shell
}

// wasVisible reports whether a client displays the pane, or has displayed it since the turn ended.
// A request whose pane the user has left is still announced.
func (e *evaluator) wasVisible(session *report.Session, current, last *record) bool {
	pane := e.visibilityByPane[current.pane]
	isSinceKnown := current.since != 0
	if last != nil {
		isSinceKnown = current.since > last.since
	}
	wasVisibleAfterTurn := hasTurnEnded(session) && isSinceKnown && pane.until.UnixMilli() >= current.since
	return pane.isVisible || wasVisibleAfterTurn
}

func (e *evaluator) isStillUnseen(last *record) bool {
	pane := e.visibilityByPane[last.pane]
	wasVisited := pane.isVisible || pane.isAfterBaseline || pane.until.UnixMilli() > e.listing.baseline.writeTime
	return last.isUnseen && !wasVisited
}
