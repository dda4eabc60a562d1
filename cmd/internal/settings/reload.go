package settings

import (
	"context"
	"os"
	"reflect"
	"sync/atomic"
	"time"

	"agentsview/report"
)

// saveGracePeriod is how long the file may be missing or empty while an editor saves it.
const saveGracePeriod = time.Second

// A Reloader reloads the settings for a long-running command.
type Reloader struct {
	current    *Settings
	emptySince time.Time   // zero while the file has keys
	isReading  atomic.Bool // prevents a second read while one is blocked
}

// NewReloader returns a Reloader whose initial settings are current.
func NewReloader(current *Settings) *Reloader { return &Reloader{current: current} }

// Next reloads the settings, and reports whether they changed. A partially written file never weakens the privacy
// settings.
func (r *Reloader) Next(ctx context.Context, now time.Time) (next *Settings, changed bool) {
	next = r.current.loadWith(ctx, r.readExclusively)
	if next.hasKeys || next.isUnreadable {
		r.emptySince = time.Time{}
	} else if r.mayBeMidSave(next, now) {
		return r.current, false
	}
	if next.isUnreadable {
		next = r.current.copyWithFailure(next)
	}
	changed = !reflect.DeepEqual(next, r.current)
	r.current = next
	return next, changed
}

func (r *Reloader) readExclusively(s *Settings) error {
	wasIdle := r.isReading.CompareAndSwap(false, true)
	if !wasIdle {
		return report.Timeout
	}
	defer r.isReading.Store(false)
	s.read()
	if s.path != "" && !s.hasKeys {
		info, err := os.Stat(s.path)
		s.truncated = err == nil && info.Size() == 0
	}
	return nil
}

func (r *Reloader) mayBeMidSave(empty *Settings, now time.Time) bool {
	if r.emptySince.IsZero() || empty.truncated {
		r.emptySince = now
	}
	return now.Sub(r.emptySince) < saveGracePeriod
}

// copyWithFailure keeps the last valid settings, so that hidden rows stay hidden while the file is unreadable.
func (s *Settings) copyWithFailure(failed *Settings) *Settings {
	result := *s
	result.FailedClosed = true
	result.Report = failed.Report
	return &result
}

// ChoosesSameRows reports whether s and other select the same sessions.
func (s *Settings) ChoosesSameRows(other *Settings) bool {
	return reflect.DeepEqual(s.getRowSettings(), other.getRowSettings())
}

func (s *Settings) getRowSettings() Settings {
	return Settings{Since: s.Since, Disabled: s.Disabled, Homes: s.Homes, Hide: s.Hide, Remotes: s.Remotes}
}
