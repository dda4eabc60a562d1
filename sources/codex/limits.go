package codex

import (
	"errors"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"agentsview/report"
	"agentsview/report/redact"
	"agentsview/sources"
	"agentsview/sources/internal/jsonl"
)

const (
	defaultLimitFamily = "codex"
	// maxLastEventBytes limits the backward scan for the last token_count event, which every status call performs.
	maxLastEventBytes = 1 << 20
	// maxOtherFamilyBytes limits that scan once it has found an event of another family than the default.
	maxOtherFamilyBytes = 64 << 10
	// baselineTokens is the fixed part of the prompt, which Codex excludes from its context percentage.
	baselineTokens = 12_000
)

// parseLimits returns the windows of a token_count event.
func parseLimits(event record, homePath string) []report.Limit {
	var limits []report.Limit
	snapshot := event.get("payload.rate_limits")
	for _, key := range []string{"primary", "secondary"} {
		window := snapshot.Get(key)
		usedPercent := window.Get("used_percent")
		if usedPercent.Type != gjson.Number {
			continue
		}
		limit := report.Limit{
			Home:          redact.NewPath(homePath),
			WindowMinutes: int(window.Get("window_minutes").Int()),
			UsedPercent:   usedPercent.Num,
			Observed:      event.timestamp(),
		}
		if family := snapshot.Get("limit_id").Str; family != defaultLimitFamily {
			limit.Family = redact.NewName(strings.Clone(family))
		}
		if seconds := window.Get("resets_at").Int(); seconds > 0 {
			limit.Resets = time.Unix(seconds, 0)
		}
		limits = append(limits, limit)
	}
	return limits
}

// loadLimits returns the most recent windows in the rollout, newest first.
// It returns an error only for a failed turn, whose reset time may then be missing.
func (t *thread) loadLimits() ([]report.Limit, error) {
	if t.turn.phase == phaseNone {
		return nil, nil
	}
	hasFailed := t.status.State == report.Failed
	limits, err := t.loadForTurn("limits "+strconv.FormatBool(hasFailed), func() ([]report.Limit, error) { return t.readLimits(hasFailed) })
	if !hasFailed {
		return limits, nil
	}
	return limits, err
}

// readLimits scans back to the last event of the default family, because an event records only one family.
func (t *thread) readLimits(hasFailed bool) ([]report.Limit, error) {
	var limits []report.Limit
	getBudget := func() int64 {
		switch {
		case hasFailed:
			return maxStateBytes
		case len(limits) == 0:
			return maxLastEventBytes
		}
		return maxOtherFamilyBytes
	}
	err := jsonl.BackwardScan{GetBudget: getBudget, CanSkip: isResponseItem}.Run(t.rollout, func(line string) bool {
		r := record(line)
		switch r.kind() {
		case kindTurnCompleted, kindTurnAborted:
			return !t.header.isCopiedTurn(r, t.id)
		case kindStepEnded:
			limits = append(limits, parseLimits(r, t.home.configuredPath)...)
			family := r.get("payload.rate_limits.limit_id").Str
			return family != "" && family != defaultLimitFamily
		default:
			return true
		}
	})
	mayMissResetTime := hasFailed && len(limits) == 0
	if errors.Is(err, report.TooLarge) && !mayMissResetTime {
		err = nil
	}
	return limits, err
}

// fillFailure sets the failure of a failed turn and, if an exhausted window caused it, the reset time.
func (t *thread) fillFailure(activity *report.Activity) {
	activity.Failure = t.turn.classifyFailure()
	if activity.Failure == "" || activity.Failure == report.RateLimitFailure {
		limits, _ := t.loadLimits() // listThreads reports the error
		for _, limit := range limits {
			isExhausted := limit.UsedPercent >= report.FullPercent && limit.Resets.After(t.turn.updated)
			if isExhausted && limit.Observed.Equal(limits[0].Observed) {
				activity.Failure = report.RateLimitFailure
				activity.Resets = sources.MaxTime(activity.Resets, limit.Resets)
			}
		}
	}
	if activity.Failure == "" {
		activity.Failure = report.ClassifyFailure("", 0)
	}
}

// computeContextPercent returns the complement of the "context left" that Codex shows, or nil if a size is unknown.
func computeContextPercent(tokens, window int64) *int {
	if tokens <= 0 || window <= baselineTokens {
		return nil
	}
	remainingRatio := float64(window-tokens) / float64(window-baselineTokens)
	remainingPercent := math.Round(report.FullPercent * min(max(remainingRatio, 0), 1))
	return new(report.FullPercent - int(remainingPercent))
}
