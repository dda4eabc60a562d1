package sources

import (
	"hash/fnv"
	"io"
	"slices"
	"time"

	"agentsview/report"
)

// maxMetricsCount limits the number of sessions whose Metrics are stored.
const maxMetricsCount = 50

// A Hash replaces a name, a path or an ID in a value that is stored outside this process.
type Hash int64

// HashText returns the Hash of text. The function must not change, because stored values outlive an upgrade.
func HashText(text string) Hash {
	hash := fnv.New32a()
	_, _ = io.WriteString(hash, text) // never fails
	return Hash(hash.Sum32())
}

// Metrics holds the numbers of one session that its agent writes to no file, and only passes to a status line command.
type Metrics struct {
	Agent, Home, Session Hash

	Changed        time.Time // when the context or a limit last changed
	ContextTokens  int64
	ContextPercent *int           // nil if not reported
	Limits         []report.Limit // without Harness and Home
}

// MergeMetrics returns current, followed by the other sessions of stored. An idle session repeats its last numbers
// on every refresh, so a repeated number keeps its stored time and cannot replace that of a more recent request.
func MergeMetrics(stored []Metrics, current Metrics) []Metrics {
	index := slices.IndexFunc(stored, func(other Metrics) bool {
		return other.Agent == current.Agent && other.Home == current.Home && other.Session == current.Session
	})
	others := slices.Clone(stored)
	if index >= 0 {
		previous := stored[index]
		isSameUsage := len(current.Limits) == 0 || slices.EqualFunc(previous.Limits, current.Limits, hasSameUsage)
		if isSameUsage && previous.hasSameContext(&current) {
			return stored
		}
		if isSameUsage {
			current.Limits = previous.Limits
		}
		others = slices.Delete(others, index, index+1)
	}
	merged := append([]Metrics{current}, others...)
	return merged[:min(len(merged), maxMetricsCount)]
}

func hasSameUsage(a, b report.Limit) bool {
	return a.WindowMinutes == b.WindowMinutes && a.UsedPercent == b.UsedPercent && a.Resets.Equal(b.Resets)
}

func (m *Metrics) hasSameContext(other *Metrics) bool {
	if m.ContextPercent == nil || other.ContextPercent == nil {
		return m.ContextPercent == other.ContextPercent
	}
	return *m.ContextPercent == *other.ContextPercent && m.ContextTokens == other.ContextTokens
}
