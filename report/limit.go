package report

import (
	"cmp"
	"slices"
	"time"

	"agentsview/report/redact"
)

// FullPercent is the used percentage of an exhausted limit window or a full context.
const FullPercent = 100

// A Limit is one observation of a rate-limit window of an account.
type Limit struct {
	Harness redact.Name
	Host    redact.Host // empty on this machine
	Home    redact.Path // the agent home, which identifies the account; empty if unknown
	Family  redact.Name // the agent's name for a group of windows, if it has several

	WindowMinutes int
	UsedPercent   float64
	Resets        time.Time // zero if not recorded
	Observed      time.Time
}

func (l *Limit) isSameWindow(other *Limit) bool {
	isSameAccount := l.Harness == other.Harness && l.Host == other.Host && l.Home == other.Home
	return isSameAccount && l.Family == other.Family && l.WindowMinutes == other.WindowMinutes
}

// hasExpired also covers a window without a reset time, which has reset once its length has passed.
func (l *Limit) hasExpired(now time.Time) bool {
	latestReset := l.Observed.Add(time.Duration(l.WindowMinutes) * time.Minute)
	return !cmp.Or(l.Resets, latestReset).After(now)
}

// isValid rejects the values of a corrupt record, including NaN and infinities.
func (l *Limit) isValid() bool {
	const maxPercent = 10_000 // overage may exceed 100
	return l.WindowMinutes > 0 && l.UsedPercent >= 0 && l.UsedPercent <= maxPercent
}

// MergeLimits returns the newest valid observation of each window that has not reset by now, in display order.
func MergeLimits(observations []Limit, now time.Time) []Limit {
	var newest []Limit
	for _, limit := range observations {
		if !limit.isValid() {
			continue
		}
		index := slices.IndexFunc(newest, func(other Limit) bool { return limit.isSameWindow(&other) })
		if index < 0 {
			newest = append(newest, limit)
		} else if limit.Observed.After(newest[index].Observed) {
			newest[index] = limit
		}
	}
	newest = slices.DeleteFunc(newest, func(limit Limit) bool { return limit.hasExpired(now) })
	slices.SortStableFunc(newest, func(a, b Limit) int {
		return cmp.Or(
			cmp.Compare(a.Host.String(), b.Host.String()),
			cmp.Compare(a.Harness.String(), b.Harness.String()),
			cmp.Compare(a.Home.OnDisk(), b.Home.OnDisk()),
			cmp.Compare(a.Family.String(), b.Family.String()),
			cmp.Compare(a.WindowMinutes, b.WindowMinutes))
	})
	return newest
}

// IsLimited reports whether the last request of the session was rejected by a rate or usage limit.
func (s *Session) IsLimited() bool {
	return !s.Activity.Resets.IsZero() || s.Activity.Failure == RateLimitFailure
}
