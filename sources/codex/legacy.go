package codex

import (
	"cmp"
	"context"
	"strings"

	"agentsview/report"
	"agentsview/sources"
	"agentsview/sources/internal/jsonl"
)

const (
	oldestSupportedVersion = "0.144.0"
	firstVersionWithErrors = "0.145.0" // task_complete has an error field
	firstVersionWithNames  = "0.154.0" // the model generates a name for every thread
	// maxPreviewBytes limits the forward scan for the first prompt.
	maxPreviewBytes = 1 << 20
)

// isCreatedBefore reports whether a version older than release created the thread. A newer one may have resumed it.
func (h *header) isCreatedBefore(release string) bool {
	return h.Version != "" && sources.CompareVersions(h.Version, release) < 0
}

// checkTurnEvents returns an error for a release that records no task_started event, whose turns would never end.
func (t *thread) checkTurnEvents() error {
	if t.turn.phase != phaseOpen || !t.header.isCreatedBefore(oldestSupportedVersion) || t.wasResumed() {
		return nil
	}
	hasStartEvent := false
	err := jsonl.BackwardScan{Budget: maxStateBytes, CanSkip: isStepRecord}.Run(t.rollout, func(line string) bool {
		hasStartEvent = record(line).kind() == kindTurnStarted
		return !hasStartEvent
	})
	if hasStartEvent {
		return nil
	}
	return cmp.Or[error](err, report.Unsupported)
}

// mayHaveUnrecordedError reports whether the turn completed without a reply in a release that records no errors.
func (t *thread) mayHaveUnrecordedError() bool {
	end := t.turn.latest
	isFromNewerRelease := end.get("payload.started_at").Exists()
	return t.header.isCreatedBefore(firstVersionWithErrors) && !isFromNewerRelease && end.get("payload.last_agent_message").Str == ""
}

// inferOutcome returns Failed if the prompt was followed by neither a reply nor a call.
func (t *thread) inferOutcome() (status, error) {
	outcome := status{State: report.Done, Since: t.turn.updated}
	err := jsonl.ScanBackward(t.rollout, maxStateBytes, func(line string) bool {
		switch record(line).kind() {
		case kindPrompt:
			outcome = status{State: report.Failed, Reason: report.Errored, Since: t.turn.updated, isInferred: true}
		case kindCall:
			outcome.isInferred = true // an empty final response and a failure are indistinguishable
		case kindReply, kindPlan, kindTurnStarted: // a compaction is a turn without a prompt
		default:
			return true
		}
		return false
	})
	return outcome, err
}

// loadPreview returns the first line of the first prompt, by which Codex lists a session that has
// no name and will not be given one. It returns "" for every other thread.
func (t *thread) loadPreview(ctx context.Context, name string) string {
	expectsName := !t.hasEnded && !t.header.isNonInteractive() && !t.header.isCreatedBefore(firstVersionWithNames)
	if name != "" || t.isSubagent() || expectsName {
		return ""
	}
	// Returning ctx.Err() keeps an interrupted scan out of the cache.
	preview, _ := t.home.machine.Cache.Load(t.rollout, "preview", func() (string, error) {
		return formatPreview(readFirstPrompt(ctx, t.rollout)), ctx.Err()
	})
	return preview
}

func readFirstPrompt(ctx context.Context, rollout string) string {
	var text string
	bytesRead := 0
	// ListSessions has already read the same file, so an error only omits the title.
	_ = jsonl.ScanHead(ctx, rollout, func(line string) bool {
		if record(line).kind() == kindPrompt {
			text = record(line).message()
		}
		bytesRead += len(line)
		return text == "" && bytesRead <= maxPreviewBytes
	})
	return text
}

// formatPreview returns the first line of the user's text, without the list of open files that an editor prepends.
func formatPreview(text string) string {
	_, request, isFromEditor := strings.Cut(text, "## My request for Codex:")
	if isFromEditor {
		text = request
	}
	line, _, _ := strings.Cut(strings.TrimSpace(text), "\n")
	return line
}
