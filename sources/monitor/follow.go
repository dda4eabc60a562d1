package monitor

import (
	"context"
	"iter"
	"reflect"
	"slices"
	"time"

	"agentsview/report"
	"agentsview/report/track"
	"agentsview/sources"
	"agentsview/sources/deadline"
	"agentsview/sources/internal/notify"
)

// A NextRequest is called before each read. changesRows is true if the request may select other sessions than the
// previous one.
type NextRequest func() (request Request, changesRows bool)

// Follow takes snapshots according to schedule until ctx ends, and yields each with its changes. The first update has
// the initial state.
func (m *Monitor) Follow(ctx context.Context, request Request, schedule Schedule) iter.Seq[track.Update] {
	return m.FollowChanging(ctx, func() (Request, bool) { return request, false }, schedule)
}

// FollowChanging is Follow with a request that can change. Rows that a new request adds or removes are not reported as
// changes.
func (m *Monitor) FollowChanging(ctx context.Context, next NextRequest, schedule Schedule) iter.Seq[track.Update] {
	return func(yield func(track.Update) bool) {
		f := follower{Monitor: m, schedule: schedule, tracker: track.NewTracker(m.Now())}
		f.shared.fileCache = &sources.Cache{}
		f.shared.paneCache = &paneCache{}
		stopWatching := f.startWatching()
		defer stopWatching()
		cause := fullRead
		for {
			// Cancelling a read in progress would be reported as a timeout of every source.
			update, isValid := f.readNext(context.WithoutCancel(ctx), next, cause)
			if isValid && !yield(update) {
				return
			}
			cause = f.waitForTrigger(ctx, cause)
			if ctx.Err() != nil {
				return
			}
		}
	}
}

// A follower holds the state between two reads.
type follower struct {
	*Monitor
	schedule    Schedule
	tracker     *track.Tracker
	shared      sharedState
	recorder    *recorder // nil without file events, when every read is a full read
	lastRequest *Request  // nil before the first read
	// stableSnapshot is the last snapshot, if it can only change when a recording expires.
	stableSnapshot *report.Snapshot

	fullReadTime  time.Time // of the last full read
	checkTime     time.Time // of the next periodic check
	eventReadTime time.Time // the earliest time of the next read for a file event
}

// startWatching sets f.recorder if the schedule uses file events and the system provides them.
func (f *follower) startWatching() (stop func()) {
	if !f.schedule.UsesFileEvents {
		return func() {}
	}
	watcher, err := notify.NewWatcher()
	if err != nil {
		return func() {}
	}
	f.recorder = newRecorder(watcher, &f.shared, f.Agents)
	// Close waits for the kernel, and for a call that is blocked on an unresponsive mount.
	return func() { go func() { _ = deadline.RecoverPanic(watcher.Close) }() }
}

// readNext returns false if the update is left to the next periodic check.
func (f *follower) readNext(ctx context.Context, next NextRequest, cause trigger) (update track.Update, isValid bool) {
	request, changesRows := next()
	if changesRows && f.lastRequest != nil {
		return f.switchRequest(ctx, request), true
	}
	if cause == fullRead {
		return f.readAll(ctx, request), true
	}
	f.shared.paneCache.ignoresTTL = true
	if cause == periodicCheck {
		machine := f.NewMachine()
		machine.Processes.NameCache = &f.shared.fileCache.ProcessNames
		f.recorder.expireChanged(ctx, machine)
		if f.canRepeatSnapshot(request) {
			return f.repeatSnapshot(request, machine.Now), true
		}
	}
	update, tracker := f.readExpired(ctx, request)
	if !f.recorder.isConfirmed(update.Changes) {
		f.recorder.expireReplayed()
		update, tracker = f.readExpired(ctx, request)
	}
	if !f.recorder.isConfirmed(nil) {
		return f.readAll(ctx, request), true
	}
	// A session that moves between two records is missing just after the event for the first one.
	isGone := func(change track.Change) bool { return change.Gone }
	if cause == fileEvent && slices.ContainsFunc(update.Changes, isGone) {
		return track.Update{}, false
	}
	f.acceptUpdate(request, update, tracker)
	return update, true
}

// canRepeatSnapshot reports whether running the pipeline would yield the last snapshot again.
func (f *follower) canRepeatSnapshot(request Request) bool {
	hasSameSettings := reflect.DeepEqual(request.Settings, f.lastRequest.Settings)
	return f.stableSnapshot != nil && hasSameSettings && !f.recorder.hasExpiredRecording()
}

func (f *follower) repeatSnapshot(request Request, now time.Time) track.Update {
	f.stableSnapshot.Now = now
	update := f.tracker.Next(*f.stableSnapshot)
	f.acceptUpdate(request, update, f.tracker)
	return update
}

// readAll reads every source, and accepts the update.
func (f *follower) readAll(ctx context.Context, request Request) track.Update {
	f.fullReadTime = f.Now()
	f.shared.paneCache.ignoresTTL = false
	f.shared.fileCache.StartGeneration()
	if f.recorder != nil {
		f.recorder.expireAll()
	}
	update, tracker := f.readExpired(ctx, request)
	f.acceptUpdate(request, update, tracker)
	return update
}

// readExpired reads the sources without a valid recording. It returns the update and the tracker that follows from it.
func (f *follower) readExpired(ctx context.Context, request Request) (track.Update, *track.Tracker) {
	p := f.newPipeline(request, &f.shared)
	if f.recorder == nil {
		p.run(ctx)
	} else {
		f.recorder.runPipeline(ctx, p)
	}
	f.stableSnapshot = nil
	if p.isStable() {
		f.stableSnapshot = new(p.snapshot)
	}
	tracker := *f.tracker
	return tracker.Next(p.snapshot), &tracker
}

// isStable reports whether the snapshot was built from recordings and cached panes alone, and has no problem.
func (p *pipeline) isStable() bool {
	if p.recorder == nil || p.hasSearchedPanes || len(p.snapshot.Problems) > 0 {
		return false
	}
	return len(p.recorder.recorded) == 0 && !slices.ContainsFunc(p.activeSources, func(source *activeSource) bool {
		return p.recorder.replayed[source.getJobName()] == nil
	})
}

// acceptUpdate makes update the baseline of the next read.
func (f *follower) acceptUpdate(request Request, update track.Update, tracker *track.Tracker) {
	f.lastRequest = &request
	f.tracker = tracker
	if f.recorder != nil {
		f.recorder.throttle.recordRead(len(update.Changes) > 0, update.Now)
	}
	f.shared.lastTime = update.Now
	f.shared.lastSessions = make(map[report.Key]report.Session, len(update.Sessions))
	for _, session := range update.Sessions {
		f.shared.lastSessions[session.Key()] = session
	}
}

// switchRequest reads once with the old request to collect real changes, and then resets the tracker for the new
// request.
func (f *follower) switchRequest(ctx context.Context, request Request) track.Update {
	oldUpdate := f.readAll(ctx, *f.lastRequest)
	f.tracker = track.NewTracker(oldUpdate.Now)
	newUpdate := f.readAll(ctx, request)
	changes := oldUpdate.Changes
	for _, change := range newUpdate.Changes {
		seen := oldUpdate.Find(change.Session.Key())
		if seen != nil && seen.State == change.Session.State {
			continue
		}
		if seen != nil {
			change = track.Change{Session: change.Session, Previous: seen.State}
		}
		changes = append(changes, change)
	}
	newUpdate.Changes = changes
	return newUpdate
}
