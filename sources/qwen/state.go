package qwen

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"agentsview/report"
	"agentsview/sources"
	"agentsview/sources/internal/proc"
)

const (
	// classifierTimeout is the time allowed for the permission classifier of auto mode to decide on a call.
	classifierTimeout = 30 * time.Second
	// retryTimeout exceeds the longest backoff between two attempts, which is about one minute.
	retryTimeout = 90 * time.Second
	// flushDelay is the maximum time between the end of a request and the write of its partial reply.
	flushDelay = time.Second
	// maxReplyDelay is the maximum time between the write of a reply and the end of its request.
	maxReplyDelay = 5 * time.Second

	// callVariable holds the tool call ID in the process that runs the call.
	callVariable = "QWEN_CODE_TOOL_CALL_ID"
	// callVariableSince is the oldest release that is known to set callVariable.
	callVariableSince = "0.33.1"
)

// A status is a state with the evidence from which LoadDetails builds the activity.
type status struct {
	report.Status
	isInferred bool
	ambiguity  *report.Ambiguity

	call          *toolCall // the call that is running or awaits the user; may be nil
	failure       report.Failure
	shellCommands []string
}

func newUnreadableStatus() status {
	return status{State: report.Unknown, Reason: report.StateUnreadable}
}

func newStoppedStatus(since time.Time) status {
	return status{State: report.Done, Reason: report.Stopped, Since: since}
}

// newWorkingStatus sets Since to the time of the prompt, so that it is constant during the turn.
func (s *session) newWorkingStatus(t turn, reason report.Reason) status {
	return status{State: report.Working, Reason: reason, Since: cmp.Or(t.startTime, s.record.startTime())}
}

func (s *session) resolveRootStatus(t turn) status {
	switch t.phase {
	case phaseToolCalls:
		return s.resolveToolCallStatus(t)
	case phaseModelRequest:
		return s.resolveRequestStatus(t)
	case phaseReplied:
		return s.resolveReplyStatus(t)
	case phaseDeclined:
		return newStoppedStatus(t.updated)
	default:
		return s.resolveIdleStatus(t)
	}
}

// resolveIdleStatus handles a transcript without a turn since the start of the host. An older turn
// that has not ended belongs either to a process that crashed, or to the host after a clock step.
func (s *session) resolveIdleStatus(t turn) status {
	idle := status{State: report.Idle, Reason: report.New, Since: s.record.startTime(), isInferred: t.isFileEmpty}
	if !t.hasOlderLines || !s.hasUnfinishedTurn() {
		return idle
	}
	if !s.wasStartedToResume() {
		return newUnreadableStatus()
	}
	idle.isInferred = true
	return idle
}

// hasUnfinishedTurn ignores the age of the last turn.
func (s *session) hasUnfinishedTurn() bool {
	t, err := s.loadTurn(s.getChatPath(transcriptSuffix), time.Time{})
	if t.phase == phaseModelRequest {
		return !s.loadLastRequest(t.updated).isAborted()
	}
	return t.phase == phaseToolCalls || err != nil
}

func (s *session) resolveRequestStatus(t turn) status {
	last := s.loadLastRequest(t.updated)
	isRetrying := last.outcome == "" && last.hasError
	switch {
	case last.outcome == outcomeCancelled:
		return newStoppedStatus(last.endTime)
	case last.outcome == outcomeError:
		return s.resolveErrorStatus(t, last)
	case s.isReplyDiscarded(last):
		stopped := newStoppedStatus(last.endTime)
		stopped.isInferred = true
		return stopped
	case isRetrying:
		return s.newWorkingStatus(t, report.Retrying)
	}
	working := s.newWorkingStatus(t, "")
	working.isInferred = !last.hasLifecycle // the transcript alone does not show an interruption
	return working
}

// isReplyDiscarded detects Esc in a release without lifecycle events, which logs a response and writes no reply.
func (s *session) isReplyDiscarded(last request) bool {
	return !last.hasLifecycle && last.outcome == outcomeSuccess && s.machine.Now.Sub(last.endTime) > flushDelay
}

// resolveReplyStatus reads the telemetry, because the transcript does not mark an interrupted reply.
func (s *session) resolveReplyStatus(t turn) status {
	last := s.loadLastRequest(s.getStartTime())
	isRequestOfReply := last.endTime.After(t.updated.Add(-flushDelay))
	switch {
	case last.outcome == outcomeCancelled:
		return newStoppedStatus(last.endTime)
	case last.outcome == outcomeError && isRequestOfReply:
		return s.resolveErrorStatus(t, last)
	}
	hasLaterRequest := last.exists && (last.outcome == "" || last.endTime.After(t.updated.Add(maxReplyDelay)))
	return status{State: report.Done, Since: t.updated, isInferred: hasLaterRequest}
}

// resolveErrorStatus infers a retry from the status code and the age of the error, because the final attempt is not marked.
func (s *session) resolveErrorStatus(t turn, last request) status {
	isRetryable := last.statusCode == 0 || last.statusCode == 429 || last.statusCode >= 500 // 0 is a connection error
	canRetry := isRetryable && s.endedPath == ""
	if canRetry && s.machine.Now.Sub(last.endTime) < retryTimeout {
		retrying := s.newWorkingStatus(t, report.Retrying)
		retrying.isInferred = true
		return retrying
	}
	failure := cmp.Or(last.failure, report.OtherFailure)
	mayHaveNextAttempt := canRetry && !last.hasLifecycle
	return status{State: report.Failed, Reason: report.Errored, Since: last.endTime, failure: failure, isInferred: mayHaveNextAttempt}
}

func (s *session) resolveToolCallStatus(t turn) status {
	if slices.ContainsFunc(t.pendingCalls, s.hasRunningSubagent) {
		return s.newWorkingStatus(t, report.InSubagent)
	}
	working := s.newWorkingStatus(t, "")
	runningIndex, hasCandidateChild := s.findRunningCall(t)
	working.call = &t.pendingCalls[max(runningIndex, 0)]
	if runningIndex >= 0 {
		return working
	}
	if index := slices.IndexFunc(t.pendingCalls, toolCall.isQuestion); index >= 0 {
		return status{State: report.Awaiting, Reason: report.ForQuestion, Since: t.updated, call: &t.pendingCalls[index]}
	}
	if t.approvalMode == "yolo" {
		return working
	}
	inferred, ambiguity := sources.InferPermission(sources.PendingCall{
		TurnStart:    working.Since,
		IssuedAt:     t.updated,
		Delay:        sources.ToolStartDelay,
		MayBeRunning: hasCandidateChild || slices.ContainsFunc(t.pendingCalls, toolCall.canRunUndetected) || s.mayBeClassifying(t),
		ParseTitle:   parseTerminalTitle,
	}, s.machine.Now)
	return status{Status: inferred, isInferred: true, ambiguity: ambiguity, call: working.call}
}

// findRunningCall returns the index of a pending call that a child of the host runs, or -1.
// hasCandidateChild is true if a child without a call ID may be running one.
func (s *session) findRunningCall(t turn) (index int, hasCandidateChild bool) {
	if !slices.ContainsFunc(t.pendingCalls, toolCall.startsProcess) {
		return -1, false
	}
	children, err := s.machine.Processes.ListChildren(s.host.PID, callVariable)
	if err != nil {
		s.markUnreadable("", err)
	}
	for _, child := range children {
		index = slices.IndexFunc(t.pendingCalls, func(call toolCall) bool { return call.id != "" && call.id == child.Values[0] })
		if index >= 0 {
			return index, false
		}
		hasCandidateChild = hasCandidateChild || s.mayRunCall(child, t)
	}
	return -1, hasCandidateChild
}

// mayRunCall uses the start time and the arguments of a child whose call ID is hidden or was never set.
func (s *session) mayRunCall(child proc.Child, t turn) bool {
	setsCallVariable := sources.CompareVersions(s.record.Version, callVariableSince) >= 0
	hasReliableCallID := child.EnvironErr == nil && (setsCallVariable || child.Values[0] != "")
	if hasReliableCallID {
		return false
	}
	if slices.ContainsFunc(s.listShellJobs(), func(job shellJob) bool { return s.isJobProcess(job, child.Process) }) {
		return false
	}
	// An MCP server can start just before the first call, but it is not a session leader and its environment is readable.
	mayBeShell := child.IsSessionLeader || child.EnvironErr != nil
	earliestStart := t.updated.Add(s.getClockStep())
	if mayBeShell {
		earliestStart = earliestStart.Add(-sources.ToolStartDelay)
	}
	if child.Started.After(earliestStart) {
		return true
	}
	args, _ := s.machine.Processes.Args(child.PID) // without arguments there is no evidence
	commandLine := strings.Join(args, " ")
	return slices.ContainsFunc(t.pendingCalls, func(call toolCall) bool {
		command := call.args.Get("command").Str
		return command != "" && strings.Contains(commandLine, command)
	})
}

// mayBeClassifying reports whether the permission classifier may still be deciding on a pending call.
func (s *session) mayBeClassifying(t turn) bool {
	age := s.machine.Now.Sub(t.updated)
	mayBeAutoMode := t.approvalMode == "auto" || t.approvalMode == ""
	if !mayBeAutoMode || age > classifierTimeout {
		return false
	}
	return age < sources.ToolStartDelay || !s.areCallsClassified(t)
}

// parseTerminalTitle requires U+FE0E after the symbol, because other programs print the same symbols
// without it. A title without a symbol is no signal, since a setting disables the symbols.
func parseTerminalTitle(title string) report.TitleSignal {
	switch {
	case strings.HasPrefix(title, "✳\ufe0e"):
		return report.SignalAwaiting
	case strings.HasPrefix(title, "◐\ufe0e"):
		return report.SignalWorking
	}
	return report.NoSignal
}
