package tmux

import (
	"cmp"
	"context"
	"math"
	"slices"
	"strings"

	"agentsview/report"
	"agentsview/sources"
	"agentsview/sources/internal/disk"
)

// metricsOption holds one record for each session, separated by spaces. A record is a list of numbers,
// as in baselineOption: the fields of the session, followed by the fields of each limit window.
const metricsOption = "@agentsview-metrics"

const (
	sessionFieldCount = 6
	limitFieldCount   = 4
	noPercent         = -1
)

// ReadMetrics implements panes.MetricsReader. It shares the listing of the pane search.
func (Manager) ReadMetrics(ctx context.Context, m *sources.Machine) []sources.Metrics {
	if !disk.Exists(cmp.Or(getCurrentSocket(m), getDefaultSocket(m))) {
		return nil
	}
	listing, _ := ListCurrentServer(ctx, m) // the pane search reports the error
	if listing == nil {
		return nil
	}
	return decodeMetrics(listing.metrics)
}

// ReadCachedMetrics implements panes.MetricsReader.
func (Manager) ReadCachedMetrics(m *sources.Machine) []sources.Metrics {
	socket := cmp.Or(getCurrentSocket(m), getDefaultSocket(m))
	for _, listing := range CachedListings(m) {
		if listing.Socket == socket {
			return decodeMetrics(listing.metrics)
		}
	}
	return nil
}

// StoreMetrics adds current to the option of the current server, and calls tmux only if that changes it.
// If a concurrent call overwrites the value, the next refresh of the status line stores it again.
func StoreMetrics(ctx context.Context, m *sources.Machine, current sources.Metrics) error {
	listing, err := ListCurrentServer(ctx, m)
	if listing == nil {
		return err
	}
	encoded := encodeMetrics(sources.MergeMetrics(decodeMetrics(listing.metrics), current))
	if encoded == listing.metrics {
		return nil
	}
	_, err = runLongCommand(ctx, m, listing.Socket, "set-option", "-g", metricsOption, encoded)
	return err
}

func encodeMetrics(sessions []sources.Metrics) string {
	var records []string
	for _, metrics := range sessions {
		percent := int64(noPercent)
		if metrics.ContextPercent != nil {
			percent = int64(*metrics.ContextPercent)
		}
		numbers := []int64{
			int64(metrics.Agent), int64(metrics.Home), int64(metrics.Session), encodeTime(metrics.Changed), metrics.ContextTokens, percent,
		}
		for _, limit := range metrics.Limits {
			percentBits := int64(math.Float64bits(limit.UsedPercent)) // lossless, so that a repeated value compares equal
			numbers = append(numbers, int64(limit.WindowMinutes), percentBits, encodeTime(limit.Resets), encodeTime(limit.Observed))
		}
		records = append(records, encodeNumbers(numbers...))
	}
	return strings.Join(records, " ")
}

// decodeMetrics skips each malformed record.
func decodeMetrics(text string) []sources.Metrics {
	var sessions []sources.Metrics
	for encoded := range strings.FieldsSeq(text) {
		n := decodeNumbers(encoded)
		isComplete := len(n) >= sessionFieldCount && (len(n)-sessionFieldCount)%limitFieldCount == 0
		if !isComplete {
			continue
		}
		metrics := sources.Metrics{
			Agent: sources.Hash(n[0]), Home: sources.Hash(n[1]), Session: sources.Hash(n[2]),
			Changed: decodeTime(n[3]), ContextTokens: n[4], Limits: decodeLimits(n[sessionFieldCount:]),
		}
		if n[5] >= 0 && n[5] <= 100 {
			metrics.ContextPercent = new(int(n[5]))
		}
		sessions = append(sessions, metrics)
	}
	return sessions
}

func decodeLimits(numbers []int64) []report.Limit {
	var limits []report.Limit
	for n := range slices.Chunk(numbers, limitFieldCount) {
		percent := math.Float64frombits(uint64(n[1]))
		isValid := n[0] > 0 && percent >= 0 && percent <= 100
		if isValid {
			limits = append(limits, report.Limit{WindowMinutes: int(n[0]), UsedPercent: percent, Resets: decodeTime(n[2]), Observed: decodeTime(n[3])})
		}
	}
	return limits
}
