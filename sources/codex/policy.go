package codex

import (
	"cmp"
	"math"
	"os"
	"slices"
	"time"

	"github.com/tidwall/gjson"

	"agentsview/report"
	"agentsview/sources/internal/jsonl"
)

const (
	// linearScanBytes is the size below which a linear scan is faster than a binary search by time.
	linearScanBytes = 128 << 10
	// maxTurnBytes limits the backward scan for the turn context if the binary search fails.
	maxTurnBytes = 4 << 30
	// contextDelay is the time after the start of a turn within which its context is usually written.
	contextDelay = 2 * time.Second
	rolloutEnd   = math.MaxInt64
)

// canPromptUser reports whether an approval request of the open turn would be shown to the user.
func (t *thread) canPromptUser() (bool, error) {
	// The guardian subagent reviews its parent's approval requests.
	isReviewer := gjson.GetBytes(t.header.Source, "subagent.other").Str == "guardian"
	if t.header.isNonInteractive() || isReviewer {
		return false, nil
	}
	context, err := t.findTurnContext()
	if context == "" {
		return false, cmp.Or[error](err, report.Unsupported)
	}
	switch context.get("payload.approvals_reviewer").Str {
	case "auto_review", "guardian_subagent":
		return false, nil
	}
	policy := context.get("payload.approval_policy")
	if policy.IsObject() {
		return hasEnabledPrompt(policy.Get("granular")), nil
	}
	switch policy.Str {
	case "never":
		return false, nil
	case "untrusted", "on-request", "on-failure":
		return true, nil
	}
	return false, report.Unsupported
}

// hasEnabledPrompt returns false only if granular has at least one flag and every flag is false.
func hasEnabledPrompt(granular gjson.Result) bool {
	flags := granular.Get("@values").Array()
	mayBeEnabled := func(value gjson.Result) bool { return value.Type != gjson.False }
	return len(flags) == 0 || slices.ContainsFunc(flags, mayBeEnabled)
}

// findTurnContext returns the context of the open turn, or "". In a long turn
// it uses a binary search for the timestamp in the turn ID.
func (t *thread) findTurnContext() (record, error) {
	context, err := findContextBefore(t.rollout, rolloutEnd, linearScanBytes)
	if context != "" || err == nil {
		return context, err
	}
	startTime := t.turn.latest.turnStartTime()
	if startTime.IsZero() {
		return t.scanToTurnStart()
	}
	offset := findOffsetAfter(t.rollout, startTime.Add(contextDelay))
	if offset != rolloutEnd {
		// On error, the linear scan below is the fallback.
		context, _ = findContextBefore(t.rollout, offset, maxStateBytes)
		if context.turnStartTime().Equal(startTime) {
			return context, nil
		}
	}
	return t.scanToTurnStart()
}

// scanToTurnStart returns the context of the open turn. It also sets knownStartTime, to avoid a second scan of a long turn.
func (t *thread) scanToTurnStart() (record, error) {
	var context record
	err := jsonl.BackwardScan{Budget: maxTurnBytes, CanSkip: isStepRecord}.Run(t.rollout, func(line string) bool {
		r := record(line)
		kind := r.kind()
		if kind == kindTurnContext {
			context = cmp.Or(context, r)
		}
		t.turn.knownStartTime = cmp.Or(t.turn.knownStartTime, parseTurnStart(r, kind))
		hasBoth := context != "" && !t.turn.knownStartTime.IsZero()
		return !hasBoth && kind != kindTurnStarted
	})
	return context, err
}

// findContextBefore scans backward from offset end, and stops at the start of the turn that contains it.
func findContextBefore(rollout string, end, budget int64) (record, error) {
	var context record
	err := jsonl.BackwardScan{End: end, Budget: budget, CanSkip: isStepRecord}.Run(rollout, func(line string) bool {
		kind := record(line).kind()
		if kind == kindTurnContext {
			context = record(line)
		}
		return kind != kindTurnContext && kind != kindTurnStarted
	})
	return context, err
}

// findOffsetAfter bisects rollout for an offset shortly after the last record that is not newer than target.
// It returns rolloutEnd if it finds no newer record.
func findOffsetAfter(rollout string, target time.Time) int64 {
	info, err := os.Stat(rollout)
	if err != nil {
		return rolloutEnd
	}
	before := int64(0)
	after := info.Size()
	for after-before > linearScanBytes {
		middle := (before + after) / 2
		probe, timestamp := probeTimestamp(rollout, before, middle)
		// An unreadable record counts as older than target, which only lengthens the scan.
		if timestamp.After(target) {
			after = probe
		} else {
			before = middle
		}
	}
	if after == info.Size() {
		return rolloutEnd
	}
	return after
}

// probeTimestamp returns an offset in (earliest, latest] and the timestamp of the preceding record. It starts
// at latest and halves the distance to earliest to leave a long line, such as a screenshot.
func probeTimestamp(rollout string, earliest, latest int64) (offset int64, timestamp time.Time) {
	for offset = latest; offset-earliest >= linearScanBytes/2; offset = (earliest + offset) / 2 {
		_ = jsonl.ScanBackwardFrom(rollout, offset, linearScanBytes, func(line string) bool {
			timestamp = record(line).timestamp()
			return false
		})
		if !timestamp.IsZero() {
			break
		}
	}
	return offset, timestamp
}
