package codex

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"agentsview/report"
	"agentsview/sources"
	"agentsview/sources/internal/proc"
)

// startTimeTolerance allows for the low resolution of process start times.
const startTimeTolerance = time.Second

// errUnreadableChild means that the state depends on whether one of thread.unreadableChildren is a command of the thread.
var errUnreadableChild = errors.New("cannot read the environment of a child process")

type status struct {
	report.Status
	isInferred bool
	ambiguity  *report.Ambiguity
}

// readStatus sets t.header, t.turn and t.status. An error makes only this thread unreadable.
func (t *thread) readStatus(ctx context.Context) {
	result := &t.home.result
	t.status = status{State: report.Unknown, Reason: report.StateUnreadable}
	if ctx.Err() != nil {
		result.Warn("", ctx.Err())
		return
	}
	if err := t.readRollout(); err != nil {
		result.Warn(t.rollout, err)
		return
	}
	if t.lockState == lockUnknown {
		return // the rollout does not show whether the thread is still loaded
	}
	resolved, err := t.resolveStatus(t.home.machine.Now)
	switch {
	case errors.Is(err, errUnreadableChild):
		result.Warn("", err)
	case err != nil:
		result.Warn(t.rollout, err)
	default:
		t.status = resolved
	}
}

func (t *thread) isUnreadable() bool { return t.status.Reason == report.StateUnreadable }

// resolveStatus returns an error if the state depends on something that cannot be read.
func (t *thread) resolveStatus(now time.Time) (status, error) {
	if t.turn.phase == phaseOpen && !t.wasResumed() {
		return t.resolveOpenTurnStatus(now)
	}
	since := cmp.Or(t.turn.updated, parseUUIDTime(t.id))
	switch {
	case len(t.commands) > 0:
		return status{State: report.Shell, Since: since, isInferred: t.hasInferredCommand}, nil
	case t.turn.phase == phaseNone:
		return status{State: report.Idle, Reason: report.New, Since: since}, nil
	case t.wasResumed():
		// Without a lock, a resume is indistinguishable from a forward clock step.
		return status{State: report.Idle, Reason: report.New, Since: since, isInferred: t.lockTime.IsZero()}, nil
	case slices.ContainsFunc(t.unreadableChildren, t.mayHaveStarted):
		return status{}, errUnreadableChild
	case t.turn.phase == phaseAborted, t.turn.isRolledBack:
		return status{State: report.Done, Reason: report.Stopped, Since: since}, nil
	case t.turn.classifyFailure() != "":
		return status{State: report.Failed, Reason: report.Errored, Since: since}, nil
	case t.mayHaveUnrecordedError():
		return t.loadForTurn("outcome", t.inferOutcome)
	}
	return status{State: report.Done, Since: since}, nil
}

// wasResumed reports whether a previous host wrote the last turn. Resuming does not close a turn that a crash left open.
//
// A forward clock step moves the start of the host past the turn, and a backward step moves the turn
// before the lock. Only a resume puts both after the turn. A new host replaces stale lock files.
func (t *thread) wasResumed() bool {
	startedAfterTurn := t.lockState == lockHeldByHost && !t.host.StartedBefore(t.turn.updated)
	lockedBeforeTurn := !t.lockTime.IsZero() && !t.lockTime.After(t.turn.updated)
	return startedAfterTurn && !lockedBeforeTurn
}

// hasClockStep reports whether the host appears to have started after it acquired
// the lock. Process start times are then not comparable with the times in the rollout.
func (t *thread) hasClockStep() bool {
	return !t.lockTime.IsZero() && !t.host.StartedBefore(t.lockTime)
}

// mayHaveStarted reports whether process started between the creation of the thread and the end of its last turn.
func (t *thread) mayHaveStarted(process proc.Process) bool {
	return process.Started.After(parseUUIDTime(t.id).Add(-startTimeTolerance)) && process.StartedBefore(t.turn.updated)
}

// An approvalLikelihood estimates whether a pending call awaits approval, which Codex does not record.
type approvalLikelihood uint8

const (
	approvalExcluded approvalLikelihood = iota
	approvalPossible                    // a process or a waiting tool explains the delay, but does not exclude a request
	approvalProbable                    // the delay has no other explanation, although a slow MCP call is indistinguishable
)

func (t *thread) resolveOpenTurnStatus(now time.Time) (status, error) {
	call := t.turn.pendingCall
	if call != nil && call.isQuestion() {
		return status{State: report.Awaiting, Reason: report.ForQuestion, Since: call.issuedAt}, nil
	}
	likelihood, err := t.estimateApproval(call, now)
	if err != nil {
		return status{}, err
	}
	// If the start of the turn is beyond maxStateBytes, Since is zero but the state is still known.
	turnStart, _ := t.loadForTurn("start time", func() (time.Time, error) { return t.turn.findStartTime(t.rollout) })
	if likelihood == approvalExcluded {
		return status{State: report.Working, Since: turnStart}, nil
	}
	inferred, ambiguity := sources.InferPermission(sources.PendingCall{
		TurnStart:    turnStart,
		IssuedAt:     call.issuedAt,
		Delay:        sources.ToolStartDelay,
		MayBeRunning: likelihood == approvalPossible,
		ParseTitle:   t.parseTerminalTitle,
	}, now)
	return status{Status: inferred, isInferred: true, ambiguity: ambiguity}, nil
}

// estimateApproval reads the approval policy only if call, which may be nil, could be awaiting approval.
func (t *thread) estimateApproval(call *toolCall, now time.Time) (approvalLikelihood, error) {
	if call == nil || now.Sub(call.issuedAt) < sources.ToolStartDelay {
		return approvalExcluded, nil
	}
	likelihood := call.estimateApproval(t.commands)
	if t.hasClockStep() && len(t.commands) > 0 {
		likelihood = approvalPossible // the commands may belong to earlier calls
	}
	if likelihood == approvalExcluded {
		return approvalExcluded, nil
	}
	canPrompt, err := t.loadForTurn("policy", t.canPromptUser)
	switch {
	case err != nil && likelihood == approvalPossible:
		return approvalPossible, nil // the state is Working under every policy
	case err != nil, !canPrompt:
		return approvalExcluded, err
	case likelihood == approvalProbable && slices.ContainsFunc(t.unreadableChildren, call.mayHaveStarted):
		return approvalExcluded, errUnreadableChild
	}
	return likelihood, nil
}

// estimateApproval compares the pending calls with the commands that their thread runs.
func (c *toolCall) estimateApproval(commands []proc.Process) approvalLikelihood {
	runningCount := 0
	for _, command := range commands {
		if c.mayHaveStarted(command) {
			runningCount++
		}
	}
	calls := c.listCalls()
	requesters := slices.DeleteFunc(slices.Clone(calls), (*toolCall).isPassiveWait)
	switch {
	case len(requesters) == 0:
		return approvalExcluded
	case runningCount == 0 && !slices.ContainsFunc(calls, (*toolCall).isWait):
		return approvalProbable
	case runningCount >= len(requesters) && !slices.ContainsFunc(requesters, (*toolCall).mayRequestWhileRunning):
		return approvalExcluded
	}
	return approvalPossible
}

func (c *toolCall) mayHaveStarted(process proc.Process) bool {
	return process.Started.After(c.issuedAt.Add(-startTimeTolerance))
}
