package v1

import (
	"cmp"
	"slices"
	"time"

	"github.com/tidwall/gjson"

	"agentsview/report"
	"agentsview/sources"
	"agentsview/sources/internal/jsondoc"
	"agentsview/sources/internal/sqlite"
	"agentsview/sources/opencode/internal/store"
	"agentsview/sources/opencode/internal/variant"
)

const (
	// nextStepTimeout is how long a running turn may go without a new step after a prompt or a tool result.
	nextStepTimeout = time.Minute
	// queuedPromptTimeout is how long after the end of a step a queued prompt may remain without a step.
	queuedPromptTimeout = 2 * time.Second
	// maxStepInterval is how long OpenCode may need to write the next message when it continues automatically.
	maxStepInterval = 500 * time.Millisecond
	// maxPromptsInTurn limits findWorkStart, which then returns the time of a later prompt.
	maxPromptsInTurn = 100

	questionTool = "question"
	// externalDirectoryPermission is requested by any tool for a path outside the project.
	externalDirectoryPermission = "external_directory"
)

// A turn is the tail of a session, from which its state is derived.
type turn struct {
	variant    *variant.Variant
	step       step      // the newest
	promptedAt time.Time // of the newest prompt after step

	// The remaining fields describe a turn without a recorded end.

	openedAt time.Time // when the current step or prompt was written
	isNew    bool      // a prompt follows an idle period and has no step yet
	parts    []part    // of the current step
	hasPlan  bool      // step ended with a plan, and no prompt has followed

	blockedCall *part // the call that appears to await permission; set by classifyLiveTurn
}

func (t *turn) isOpen() bool { return !t.openedAt.IsZero() }

func readTurn(db *sqlite.DB, v *variant.Variant, sessionID string, now time.Time) (turn, error) {
	last, promptedAt, err := readLastStep(db, sessionID, maxTimestamp)
	if err != nil {
		return turn{}, err
	}
	t := turn{variant: v, step: last, promptedAt: promptedAt}
	isUnfinished := last.exists() && last.completedAt().IsZero()
	calledTools := last.Finish == "tool-calls" && last.Error == nil
	mayHavePlan := v.PlanTool != "" && calledTools && promptedAt.IsZero()
	recentlyCalledTools := calledTools && now.Sub(last.completedAt()) < nextStepTimeout
	if isUnfinished || recentlyCalledTools || mayHavePlan {
		t.parts, err = readParts(db, last.id)
		if err != nil {
			return turn{}, err
		}
	}
	t.hasPlan = mayHavePlan && t.findCall(v.PlanTool, statusCompleted) != nil
	suggestion := t.findFinalSuggestion()
	if isUnfinished && suggestion != nil {
		// The work is complete, although the step stays open until the user responds.
		isUnfinished = false
		t.step.Finish = "stop"
		t.step.Time.Completed = cmp.Or(suggestion.State.Time.Start, last.Time.Created)
	}
	// A declined request ends the turn. Only the failed call distinguishes it from the interval between steps.
	hasFailedCall := slices.ContainsFunc(t.parts, func(p part) bool { return p.State.Status == statusFailed })
	wasDeclined := hasFailedCall && now.Sub(last.completedAt()) >= maxStepInterval
	isBetweenSteps := recentlyCalledTools && !wasDeclined && !promptedAt.After(last.completedAt())

	switch {
	case isUnfinished, t.hasPlan, isBetweenSteps:
		t.openedAt = last.createdAt()
	case t.hasPendingPrompt(now):
		t.parts = nil
		t.openedAt = sources.MaxTime(promptedAt, t.step.completedAt())
		t.isNew = !t.step.continuesInto(promptedAt)
	}
	return t, nil
}

// hasPendingPrompt reports whether a prompt follows the newest step and can still get a step.
func (t *turn) hasPendingPrompt(now time.Time) bool {
	if t.promptedAt.IsZero() {
		return false
	}
	wasQueued := !t.promptedAt.After(t.step.completedAt())
	if wasQueued {
		// A queued prompt starts immediately, unless the turn was interrupted.
		state, reason := t.step.classifyOutcome()
		return state == report.Done && reason == "" && now.Sub(t.step.completedAt()) < queuedPromptTimeout
	}
	return now.Sub(t.promptedAt) < nextStepTimeout
}

// findWorkStart returns the time of the earliest prompt since which the session has worked continuously.
// It ignores record errors, because an earlier turn cannot change the current state.
func (t *turn) findWorkStart(db *sqlite.DB, sessionID string) (time.Time, error) {
	if t.isNew {
		return t.promptedAt, nil
	}
	current := t.step
	startTime := current.createdAt()
	for range maxPromptsInTurn {
		created, err := store.QueryValue[int64](db, "SELECT time_created FROM message WHERE id=?", current.PromptID)
		promptedAt := jsondoc.FromUnixMilli(created)
		if err != nil || promptedAt.IsZero() {
			return startTime, store.IgnoreRecordError(err)
		}
		startTime = promptedAt
		current, _, err = readLastStep(db, sessionID, created)
		if err != nil || !current.continuesInto(promptedAt) {
			return startTime, store.IgnoreRecordError(err)
		}
	}
	return startTime, nil
}

// findPart returns the first part that matches, or nil.
func (t *turn) findPart(matches func(*part) bool) *part {
	for i := range t.parts {
		if matches(&t.parts[i]) {
			return &t.parts[i]
		}
	}
	return nil
}

func (t *turn) findCall(tool, status string) *part {
	return t.findPart(func(call *part) bool { return call.Tool == tool && call.State.Status == status })
}

// findFinalSuggestion returns the running suggestion, or nil if another call is in progress.
func (t *turn) findFinalSuggestion() *part {
	tool := t.variant.SuggestionTool
	isOtherWork := func(call *part) bool { return call.isInProgress() && call.Tool != tool }
	if tool == "" || t.findPart(isOtherWork) != nil {
		return nil
	}
	return t.findCall(tool, statusRunning)
}

// findBlockedCall returns the first call that appears to await permission, or nil.
func (t *turn) findBlockedCall(owner owner, now time.Time) *part {
	// A !command of the user has no step-start part and needs no permission.
	if t.findPart(func(p *part) bool { return p.Type == "step-start" }) == nil {
		return nil
	}
	return t.findPart(func(call *part) bool {
		if call.State.Status != statusRunning || call.Tool == t.variant.SuggestionTool {
			return false
		}
		approval := t.getApproval(call)
		callStart := t.getCallStart(call)
		pending := sources.PendingCall{IssuedAt: callStart, Delay: sources.ToolStartDelay, MayBeRunning: approval == approvalGranted}
		status, _ := sources.InferPermission(pending, now)
		if status.State != report.Awaiting {
			return false
		}
		if owner.evidence != ownerConfirmed {
			return approval == approvalMissing
		}
		permissions, err := owner.readRequestedPermissions(callStart)
		if approval == approvalMissing {
			return len(permissions) > 0 || err != nil
		}
		// The call may simply be slow, so only a request that can belong to its tool counts.
		return slices.Contains(permissions, call.Tool) || slices.Contains(permissions, externalDirectoryPermission)
	})
}

// An approvalStatus is what the part of a running call shows about its permission.
type approvalStatus uint8

const (
	approvalUnrecorded approvalStatus = iota // the part is identical before and after the approval
	approvalMissing
	approvalGranted
)

// getApproval cannot detect a second request of an approved call.
func (t *turn) getApproval(call *part) approvalStatus {
	// Once approved, these tools finish or record progress immediately.
	quickTools := []string{"bash", "edit", "write", "apply_patch", "read", "task", "skill", "todowrite"}
	isApproved := call.State.Metadata != nil
	switch {
	case t.variant.RecordsApproval:
		isApproved = gjson.GetBytes(call.State.Metadata, "approval").Exists()
	case !slices.Contains(quickTools, call.Tool):
		return approvalUnrecorded
	}
	if isApproved {
		return approvalGranted
	}
	return approvalMissing
}

func (t *turn) getCallStart(call *part) time.Time {
	return cmp.Or(jsondoc.FromUnixMilli(call.State.Time.Start), t.openedAt)
}
