package copilot

import (
	"cmp"
	"context"
	"slices"
	"time"

	"agentsview/report"
)

// A run is the state computed from the events since a process started or resumed the session, or from its last turn.
type run struct {
	root      actor
	subagents []*actor
	// shellIDs are the values of sessionVariable in the subagents' shells. Only usage events record them.
	shellIDs []string

	first, last event
	isCorrupt   bool // a line was corrupt, and the root has neither started a step nor ended its turn since
}

// readRun applies the events starting at the last one for which isFirst is true.
func readRun(ctx context.Context, path string, isFirst func(event) bool) (*run, error) {
	events, err := readLastEvents(ctx, path, isFirst)
	r := &run{}
	if err != nil {
		return r, err
	}
	if len(events) == 0 {
		return r, report.Malformed // Copilot creates the file with its first event
	}
	r.first = events[0]
	for _, e := range events {
		r.applyEvent(e)
	}
	switch {
	case r.isCorrupt:
		return r, report.Malformed
	case !r.first.isRunStart() && r.root.turnStart.IsZero():
		return r, report.Unsupported // no event has a recognized type
	}
	return r, nil
}

func (r *run) applyEvent(e event) {
	if e.kind == corruptLine {
		r.isCorrupt = true
		return
	}
	r.last = e
	a := r.findOrAddActor(e)
	a.applyEvent(e)
	switch e.kind {
	case permissionCompleted: // the event may omit the ID of the requesting subagent
		for _, requester := range r.listActors() {
			requester.permissionRequests = removeCompleted(requester.permissionRequests, e, "requestId")
		}
	case usageRecorded:
		id := e.getString("usage.accounting.sourceSessionId")
		if id != "" && !slices.Contains(r.shellIDs, id) {
			r.shellIDs = append(r.shellIDs, id)
		}
	case stepStarted, aborted, sessionFailed:
		if a == &r.root {
			r.isCorrupt = false
		}
	default:
	}
}

func (r *run) findOrAddActor(e event) *actor {
	if e.agentID == "" {
		return &r.root
	}
	index := slices.IndexFunc(r.subagents, func(a *actor) bool { return a.id == e.agentID })
	if index >= 0 {
		return r.subagents[index]
	}
	subagent := &actor{id: e.agentID}
	r.subagents = append(r.subagents, subagent)
	return subagent
}

func (r *run) listActors() []*actor { return append([]*actor{&r.root}, r.subagents...) }

// isActive reports whether the root or any subagent is working or awaiting input.
func (r *run) isActive(now time.Time) bool {
	return slices.ContainsFunc(r.listActors(), func(a *actor) bool { return a.computeStatus(now).State.IsLive() })
}

// contradicts reports whether entry still disagrees with the events, as it does after they were truncated.
func (r *run) contradicts(entry openEntry, now time.Time) bool {
	const maxOpenListDelay = 5 * time.Second
	isSettled := now.Sub(r.last.timestamp) > maxOpenListDelay
	return isSettled && entry.Working != nil && *entry.Working != r.isActive(now)
}

// isForegroundShell reports whether s may be running the command of a pending call.
func (r *run) isForegroundShell(s shell) bool {
	const tolerance = time.Second // process start times are imprecise
	for _, a := range r.listActors() {
		for _, call := range a.pendingCalls {
			if getShellCommand(call) != "" && call.timestamp.Before(s.Started.Add(tolerance)) {
				return true
			}
		}
	}
	return false
}

const (
	askTool  = "ask_user"
	planTool = "exit_plan_mode"
)

// maxStepInterval is the longest pause between two steps of a turn. A turn can
// also end with a tool call, which is detectable only by the absence of another step.
const maxStepInterval = time.Second

// An actor is the state of a root session or of one subagent, computed from its events.
type actor struct {
	id    string
	role  string // of a subagent
	title string

	isBusy             bool
	hasToolRequests    bool // in the latest step, so another step is expected
	turnStart          time.Time
	endEvent           event // ended the last turn or step
	compaction         event // zero unless a compaction is in progress
	pendingCalls       []event
	permissionRequests []event
	reply              string // the last non-empty message or task summary of this turn
}

func (a *actor) applyEvent(e event) {
	switch e.kind {
	case subagentStarted:
		a.role = e.getString("agentName")
		a.title = e.getString("agentDisplayName")
		a.startStep(e)
	case userMessage, stepStarted:
		a.startStep(e)
	case assistantMessage:
		a.hasToolRequests = e.data.Get("toolRequests.0").Exists()
		a.reply = cmp.Or(e.getString("content"), a.reply)
	case taskCompleted:
		a.reply = cmp.Or(e.getString("summary"), a.reply)
	case stepEnded:
		a.isBusy = false
		a.endEvent = e
	case aborted, sessionFailed, subagentCompleted, subagentFailed:
		a.endTurn(e)
	case toolStarted:
		a.pendingCalls = append(a.pendingCalls, e)
	case toolCompleted:
		a.pendingCalls = removeCompleted(a.pendingCalls, e, "toolCallId")
	case permissionRequested:
		if !e.data.Get("resolvedByHook").Bool() {
			a.permissionRequests = append(a.permissionRequests, e)
		}
	case compactionStarted:
		a.compaction = e
	case compactionCompleted:
		a.compaction = event{}
	default:
	}
}

func (a *actor) startStep(e event) {
	if !a.isInTurn(e.timestamp) {
		a.turnStart = e.timestamp
	}
	isContinuation := a.isBusy || a.hasToolRequests
	if !isContinuation || e.isTurnStart() {
		a.reply = ""
	}
	a.isBusy = true
	a.hasToolRequests = false
}

// endTurn also discards the pending calls, requests and compaction.
func (a *actor) endTurn(e event) {
	a.endEvent = e
	a.isBusy = false
	a.hasToolRequests = false
	a.pendingCalls = nil
	a.permissionRequests = nil
	a.compaction = event{}
}

func removeCompleted(pending []event, completion event, idField string) []event {
	id := completion.getString(idField)
	return slices.DeleteFunc(pending, func(e event) bool { return e.getString(idField) == id })
}

func (a *actor) isInTurn(now time.Time) bool {
	isBetweenSteps := a.hasToolRequests && now.Sub(a.endEvent.timestamp) < maxStepInterval
	return a.isBusy || isBetweenSteps
}

func (a *actor) listQuestions() []event {
	var questions []event
	for _, call := range a.pendingCalls {
		tool := call.getString("toolName")
		if tool == askTool || tool == planTool {
			questions = append(questions, call)
		}
	}
	return questions
}

func (a *actor) computeStatus(now time.Time) report.Status {
	questions := a.listQuestions()
	switch {
	case len(a.permissionRequests) > 0:
		return report.Status{State: report.Awaiting, Reason: report.ForPermission, Since: a.permissionRequests[0].timestamp}
	case len(questions) > 0:
		return report.Status{State: report.Awaiting, Reason: report.ForQuestion, Since: questions[0].timestamp}
	case a.isInTurn(now):
		return report.Status{State: report.Working, Since: a.turnStart}
	case a.compaction.kind == compactionStarted:
		return report.Status{State: report.Working, Since: a.compaction.timestamp}
	}
	switch a.endEvent.kind {
	case sessionFailed, subagentFailed:
		return report.Status{State: report.Failed, Reason: report.Errored, Since: a.endEvent.timestamp}
	case aborted:
		return report.Status{State: report.Done, Reason: report.Stopped, Since: a.endEvent.timestamp}
	case stepEnded, subagentCompleted:
		return report.Status{State: report.Done, Since: a.endEvent.timestamp}
	default:
		return report.Status{State: report.Idle, Reason: report.New}
	}
}
