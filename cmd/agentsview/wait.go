package main

import (
	"context"
	"errors"
	"math"
	"slices"
	"time"

	"agentsview/format"
	"agentsview/report"
	"agentsview/report/query"
	"agentsview/report/redact"
	"agentsview/report/track"
	"agentsview/sources"
	"agentsview/sources/panes/herdr"
)

const (
	waitInterval = 250 * time.Millisecond
	// A session that moves between two records may be missing from one snapshot.
	absenceThreshold = 2
)

type waitCommand struct {
	Filter      []string  `arg:"" help:"${filter}"`
	Next        bool      `help:"Match only a state that begins after this command starts." xor:"condition"`
	None        bool      `help:"Wait until no session matches, and none that is unreadable could." xor:"condition"`
	Within      *duration `help:"Exit with status 124 after this duration. --timeout does the same." placeholder:"DURATION"`
	ReadTimeout *duration `help:"Timeout for each read of the sources (default 2s)." placeholder:"DURATION"`
	intervalFlag
	commonFlags
}

func (*waitCommand) Help() string {
	return `If the session of an id: term does not exist or ends without matching, the exit status is 1. An unreadable session never ends the wait.

Examples:

	agentsview wait s:awaiting && printf '\a'
	agentsview wait id:3f1c9a52 s:done,failed --next --timeout 30m
	agentsview wait --none s:working via:sdk`
}

func (c *waitCommand) Run(p *process) error {
	startTime := p.now()
	if c.ReadTimeout != nil && *c.ReadTimeout == 0 {
		return usageError{errors.New("invalid --read-timeout value 0: expected a positive duration")}
	}
	timeout := c.resolveTimeout()
	ctx, cancel := context.WithTimeout(context.Background(), timeout)
	defer cancel()
	readFlags := c.commonFlags
	readFlags.Timeout = c.ReadTimeout
	a, err := newApp(p, &readFlags, appOptions{fields: sources.RowFields, timeout: defaultTimeout, findsEnded: true, filterTerms: c.Filter})
	if err != nil {
		return err
	}
	// Follow finishes a read in progress, so a history search must not outlast the wait.
	a.request.HistoryTimeout = min(a.request.HistoryTimeout, max(timeout, a.request.Timeout))
	if c.None {
		return c.waitForNone(ctx, a)
	}
	return c.waitForMatch(ctx, a, startTime)
}

// resolveTimeout returns the shorter of --within and --timeout.
func (c *waitCommand) resolveTimeout() time.Duration {
	const unlimited = duration(math.MaxInt64)
	return time.Duration(min(valueOr(c.Within, unlimited), valueOr(c.Timeout, unlimited)))
}

func (c *waitCommand) waitForNone(ctx context.Context, a *app) error {
	absenceCount := 0
	schedule := c.newSchedule(waitInterval)
	schedule.NeedsFullRead = func() bool { return absenceCount > 0 }
	var last track.Update
	for last = range a.monitor.Follow(ctx, a.request, schedule) {
		absenceCount++
		if a.couldHaveMatch(&last.Snapshot) {
			absenceCount = 0
		}
		if absenceCount >= absenceThreshold {
			return nil
		}
	}
	if absenceCount > 0 { // the timeout expired before the read that confirms the absence
		last.Snapshot = a.monitor.Snapshot(context.Background(), a.request)
		if !a.couldHaveMatch(&last.Snapshot) {
			return nil
		}
	}
	a.warnFailedSources(&last.Snapshot)
	return exitStatus(exitTimeout)
}

// couldHaveMatch reports whether a session matches a.filter, or missing evidence could hide one that does.
func (a *app) couldHaveMatch(snapshot *report.Snapshot) bool {
	summarize := format.NewSummarizer(snapshot.Now)
	couldMatch := func(s report.Session) bool { return a.filter.CouldMatch(&s, a.privacy.Home, summarize) }
	lacksHome := func(problem report.Problem) bool { return problem.Kind == report.NoHome }
	return slices.ContainsFunc(snapshot.Sessions, couldMatch) ||
		canMatchInGaps(a.filter, snapshot.Gaps) ||
		slices.ContainsFunc(snapshot.Problems, lacksHome)
}

func (c *waitCommand) waitForMatch(ctx context.Context, a *app, startTime time.Time) error {
	tracker := absenceTracker{filter: a.filter, idFilter: a.filter.SelectIDTerms()}
	if !tracker.idFilter.IsEmpty() {
		a.request.MatchesEndedID = func(id report.ID) bool { return tracker.idFilter.Matches(&report.Session{ID: id}, redact.Path{}, nil) }
	}
	schedule := c.newSchedule(waitInterval)
	schedule.NeedsFullRead = func() bool { return tracker.absenceCount > 0 }
	var last track.Update
	for last = range a.monitor.Follow(ctx, a.request, schedule) {
		matching := last.Filter(a.newMatcher(a.filter, last.Now))
		candidates := c.listCandidates(&matching, startTime)
		if len(candidates) > 0 {
			longest := slices.MinFunc(candidates, func(x, y report.Session) int { return x.Since.Compare(y.Since) })
			return c.printSession(a, longest, last.Now)
		}
		tracker.observeSnapshot(&last.Snapshot)
		if tracker.absenceCount >= absenceThreshold {
			return errors.New("the session of the id: term does not exist, or has ended in another state")
		}
	}
	a.warnFailedSources(&last.Snapshot)
	return exitStatus(exitTimeout)
}

// listCandidates returns the sessions that may end the wait, which excludes stale and unreadable ones.
func (c *waitCommand) listCandidates(update *track.Update, startTime time.Time) []report.Session {
	if !c.Next {
		return update.Snapshot.Filter(func(s *report.Session) bool { return !s.Stale && !s.IsUnreadable() }).Sessions
	}
	var changed []report.Session
	for _, change := range update.Changes {
		// A session that re-enters the time range may have a state from before startTime.
		isOldState := change.Appeared && !change.Session.Since.IsZero() && change.Session.Since.Before(startTime)
		if !change.Gone && !isOldState {
			changed = append(changed, change.Session)
		}
	}
	return changed
}

func (c *waitCommand) printSession(a *app, s report.Session, now time.Time) error {
	if c.JSON {
		s = a.locatePane(s)
		return a.Print(a.newJSONFormatter().EncodeSession(&s, now))
	}
	return a.Print(format.List{Page: a.newPage()}.RenderRows(&report.Snapshot{Now: now, Sessions: []report.Session{s}}))
}

// An absenceTracker detects that the session selected by the id: terms no longer exists.
type absenceTracker struct {
	filter       query.Filter
	idFilter     query.Filter
	wasSeen      bool
	absenceCount int // consecutive snapshots in which it was known to be absent
}

func (t *absenceTracker) observeSnapshot(snapshot *report.Snapshot) {
	matchesID := func(s report.Session) bool { return t.idFilter.Matches(&s, redact.Path{}, nil) }
	isPresent := slices.ContainsFunc(snapshot.Sessions, func(s report.Session) bool { return matchesID(s) && !hasFinalState(&s) })
	// After one successful read, Follow keeps the session in every update until it is known to be absent.
	t.wasSeen = t.wasSeen || slices.ContainsFunc(snapshot.Sessions, func(s report.Session) bool { return matchesID(s) && !s.IsUnreadable() })
	mayBeInGap := !t.wasSeen && canMatchInGaps(t.filter, snapshot.Gaps)
	if t.idFilter.IsEmpty() || isPresent || mayBeInGap {
		t.absenceCount = 0
		return
	}
	t.absenceCount++
}

// hasFinalState reports whether the process of s has exited, so that s cannot come to match.
func hasFinalState(s *report.Session) bool {
	isCrashedInPane := !s.Alive && s.Reason == report.Crashed && s.Pane.IsKnown()
	return s.HasExited || isCrashedInPane
}

func canMatchInGaps(filter query.Filter, gaps []report.Gap) bool {
	return slices.ContainsFunc(gaps, func(gap report.Gap) bool {
		harness := gap.Source
		reportsAnyHarness := gap.Source.String() == herdr.Manager{}.Name()
		if reportsAnyHarness {
			harness = redact.Name{}
		}
		return filter.CanMatchInGap(gap, harness)
	})
}
