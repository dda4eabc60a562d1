// Package v1 determines the states of OpenCode V1 and Kilo sessions.
//
// V1 stores no state. The last messages of a session show whether a turn is open, and the
// process table and the log show whether a process still runs it. Retries are read from
// the log. The response to a permission request is not recorded, so a pending request is inferred.
package v1

import (
	"time"

	"agentsview/report"
	"agentsview/sources"
	"agentsview/sources/opencode/internal/process"
	"agentsview/sources/opencode/internal/store"
)

// logDelay is how long a turn may run before the log identifies its process. The log is flushed up to a second late.
const logDelay = 2 * time.Second

// A Classifier determines the states of the sessions in one V1 table.
type Classifier struct {
	*process.Finder
	Table *store.Table
	Log   *sources.Log

	candidates []candidate // cached by listCandidates
}

// A Session holds what Classify read about one session, for LoadDetails.
type Session struct {
	id            string
	turn          turn
	turnErr       error    // a record error, which makes turn invalid
	shellCommands []string // of the running background shells
}

// ExtendCutoff lowers cutoff, in Unix milliseconds, to the start of the
// oldest host, because a turn may have been waiting since then.
func (c *Classifier) ExtendCutoff(cutoff int64) int64 {
	if !c.Table.Database.MayBeInUse {
		return cutoff
	}
	candidates, _ := c.listCandidates() // reported through ScanErr
	for i := range candidates {
		startTime := candidates[i].estimateStart(c.Machine.Now).Add(-logDelay)
		cutoff = min(cutoff, startTime.Truncate(store.QueryCacheTTL).UnixMilli()) // a stable query can be cached
	}
	return cutoff
}

// Classify sets the states of observations, which is parallel to c.Table.Sessions.
// After an error, it returns only the leading sessions whose state is final.
func (c *Classifier) Classify(observations []report.Observation) ([]Session, error) {
	sessions := make([]Session, len(observations))
	openTurns := map[string]time.Time{}
	for i := range sessions {
		s := &sessions[i]
		s.id = c.Table.Sessions[i].ID
		s.turn, s.turnErr = readTurn(c.Table.DB, c.Variant, s.id, c.Machine.Now)
		if store.IgnoreRecordError(s.turnErr) != nil {
			return nil, s.turnErr
		}
		if s.turn.isOpen() {
			openTurns[s.id] = s.turn.openedAt
		}
	}
	owners := c.newOwnerResolver(openTurns)
	shells := c.findShells()
	for i := range sessions {
		err := c.classifySession(&observations[i], &sessions[i], owners, shells)
		if err != nil {
			return sessions[:i], err
		}
	}
	return sessions, nil
}

func (c *Classifier) classifySession(o *report.Observation, s *Session, owners *ownerResolver, shells shellScan) (err error) {
	step := &s.turn.step
	o.Updated = sources.MaxTime(o.Updated, step.completedAt())
	switch {
	case s.turnErr != nil:
		c.Log.Warn(c.Table.Database.Path, s.turnErr)
		o.MarkUnreadable()
		o.Alive = c.Table.Database.MayBeInUse
	case s.turn.isOpen():
		c.classifyOpenTurn(o, s, owners)
	case step.exists():
		o.SetState(step.classifyOutcome())
		o.Since = step.completedAt()
	default:
		o.SetState(report.Idle, report.New)
		o.Since = o.Created
	}
	switch o.State {
	case report.Done, report.Failed:
		err = c.applyShells(o, s, shells)
	case report.Working:
		o.Since, err = s.turn.findWorkStart(c.Table.DB, s.id)
	default:
	}
	return err
}

// classifyOpenTurn handles a turn without a recorded end, which is running, awaiting input, or crashed.
func (c *Classifier) classifyOpenTurn(o *report.Observation, s *Session, owners *ownerResolver) {
	t := &s.turn
	owner := owners.findOwner(s.id, o.Directory, t.openedAt)
	hasNewerPrompt := t.promptedAt.After(t.openedAt) && c.Machine.Now.Sub(t.promptedAt) < nextStepTimeout
	isStepAbandoned := owner.hasExited() || owner.isResumingAt(t.promptedAt)
	if isStepAbandoned && hasNewerPrompt {
		// A crash leaves its step open permanently, and a later prompt starts a new turn.
		t.openedAt = t.promptedAt
		t.isNew = true
		t.parts = nil
		owner = owners.findOwner(s.id, o.Directory, t.openedAt)
	}
	switch {
	case owner.hasExited() && t.hasPlan:
		// The turn was complete, and only the question about the plan was lost.
		o.SetState(report.Done, "")
		o.Since = t.step.completedAt()
		o.Inferred = owner.evidence == ownerProbablyExited
	case owner.hasExited():
		o.SetState(report.Failed, report.Crashed)
		o.Since = t.openedAt
		o.Inferred = owner.evidence == ownerProbablyExited
	case owner.evidence == ownerUnknown:
		c.Log.Warn(owner.errPath, owner.err)
		o.MarkUnreadable()
		o.Alive = true
	default:
		c.classifyLiveTurn(o, t, owner)
	}
}

func (c *Classifier) classifyLiveTurn(o *report.Observation, t *turn, owner owner) {
	o.Alive = true
	o.PID = owner.pid
	o.Via = owner.via
	o.Inferred = owner.evidence == ownerPossible
	question := t.findCall(questionTool, statusRunning)
	t.blockedCall = t.findBlockedCall(owner, c.Machine.Now)
	switch {
	case t.hasPlan:
		// Kilo does not record the response, so a dismissed question stays Awaiting until the next prompt.
		o.SetState(report.Awaiting, report.ForQuestion)
		o.Since = t.step.completedAt()
		o.Inferred = true
	case question != nil:
		o.SetState(report.Awaiting, report.ForQuestion)
		o.Since = t.getCallStart(question)
	case t.blockedCall != nil:
		o.SetState(report.Awaiting, report.ForPermission)
		o.Since = t.getCallStart(t.blockedCall)
		o.Inferred = true
	case owner.entry.isStreamError && !owner.entry.timestamp.Before(t.openedAt):
		o.SetState(report.Working, report.Retrying)
	default:
		o.SetState(report.Working, "")
	}
}
