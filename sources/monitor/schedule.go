package monitor

import (
	"context"
	"time"

	"github.com/fsnotify/fsnotify"

	"agentsview/sources"
)

const (
	// coalescingDelay lets an agent finish the writes that belong to one change.
	coalescingDelay = 10 * time.Millisecond
	// File events cause at most maxEventBurst reads at once, and then one in each eventReadPeriod.
	eventReadPeriod = 500 * time.Millisecond
	maxEventBurst   = 6
)

// A Schedule says when Follow reads the sources.
type Schedule struct {
	// Interval is the time between two checks of all sources.
	Interval time.Duration
	// UsesFileEvents also reads an agent as soon as one of its files changes.
	UsesFileEvents bool
	// MaxAge is how long the results of an unchanged agent are reused, with UsesFileEvents. If it is 0, each check reads every source.
	MaxAge time.Duration
	// NeedsFullRead, if set, is called after each update. If it returns true, the next update
	// follows after a whole Interval and reads every source.
	NeedsFullRead func() bool
}

// A trigger is the reason for a read.
type trigger uint8

const (
	fullRead trigger = iota
	periodicCheck
	fileEvent
)

// waitForTrigger blocks until the next read is due, or ctx ends.
func (f *follower) waitForTrigger(ctx context.Context, previous trigger) trigger {
	needsFullRead := f.schedule.NeedsFullRead != nil && f.schedule.NeedsFullRead()
	if previous != fileEvent || needsFullRead {
		f.checkTime = time.Now().Add(f.schedule.Interval)
	}
	ctx, cancel := context.WithDeadline(ctx, f.checkTime)
	defer cancel()
	if f.recorder == nil || needsFullRead {
		<-ctx.Done()
		return fullRead
	}
	if f.waitForFileEvents(ctx) {
		return fileEvent
	}
	if f.Now().Sub(f.fullReadTime).Abs() >= f.schedule.MaxAge {
		return fullRead
	}
	return periodicCheck
}

// waitForFileEvents expires the recordings whose files change. It returns false if ctx ends first.
func (f *follower) waitForFileEvents(ctx context.Context) bool {
	// The kernel merges the repeated events of a file while they are not received.
	if time.Now().Before(f.eventReadTime) {
		select {
		case <-time.After(time.Until(f.eventReadTime)):
		case <-ctx.Done():
		}
	}
	watcher := f.recorder.watcher
	var coalesced <-chan time.Time
	for ctx.Err() == nil {
		select {
		case event := <-watcher.Events:
			if event.Op == fsnotify.Chmod {
				continue // indexers and backups cause these, and the fingerprint includes the mode
			}
			f.recorder.markPathChanged(event.Name, f.Now())
		case <-watcher.Errors: //nolint:errcheck // every error means that events were lost
			f.recorder.expireAll()
		case <-coalesced:
			earliestTime := time.Now().Add(-(maxEventBurst - 1) * eventReadPeriod)
			f.eventReadTime = sources.MaxTime(f.eventReadTime, earliestTime).Add(eventReadPeriod)
			return true
		case <-ctx.Done():
		}
		if coalesced == nil {
			coalesced = time.After(coalescingDelay)
		}
	}
	return false
}
