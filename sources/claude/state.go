package claude

import (
	"cmp"
	"strings"
	"time"

	"agentsview/report"
	"agentsview/sources/internal/jsondoc"
	"agentsview/sources/internal/jsonl"
)

// classify sets the state, the reason and Since, or returns the error that prevents it.
func (p *profile) classify(observation *report.Observation, input *sessionInput) *fileError {
	s, j, c := input.session, input.job, input.conversation
	if s == nil {
		return p.classifyJobWithoutWorker(observation, j)
	}
	observation.Since = s.statusTime()
	if s.livenessErr == nil && isVersionBefore(s.Version, oldestRelease) {
		p.log.Warn(p.recordPath(s.pid), report.Unsupported)
	}
	isStarting := s.Status == "" && p.machine.Now.Sub(s.StartedAt.Time) <= startupGracePeriod
	switch {
	case s.livenessErr != nil:
		return s.livenessErr
	case !s.hasKnownKind():
		observation.SetState(report.Unknown, report.ParseReason(s.Kind))
		p.log.Warn(p.recordPath(s.pid), report.Unsupported)
	case s.Status == statusWaiting:
		observation.SetState(report.Awaiting, waitReasons[s.WaitingFor])
	case s.Status == statusBusy:
		return p.classifyBusy(observation, s, c)
	case input.jobErr != nil:
		return input.jobErr // between turns, only the job file records a question
	case j != nil && j.isAwaiting():
		observation.SetState(report.Awaiting, j.awaitingReason())
		observation.Since = s.chooseSince(p.readStateChangeTime(j))
	case s.Status == statusShell:
		observation.SetState(report.Shell, "")
		observation.Since = s.findTurnEndTime(c)
	case s.Status == "" && s.mayOmitStatus():
		return p.classifyByTranscript(observation, s, c)
	case s.Status != statusIdle && !isStarting:
		observation.SetState(report.Unknown, report.ParseReason(string(s.Status)))
	case j != nil:
		return p.classifyIdleWorker(observation, s, j, c)
	default:
		return p.classifyIdle(observation, s, c)
	}
	return nil
}

func (p *profile) classifyIdleWorker(observation *report.Observation, s *session, j *job, c conversation) *fileError {
	switch {
	case j.isSleeping():
		observation.SetState(report.Idle, report.Sleeping)
		observation.Since = s.findTurnEndTime(c)
	case j.isFinished():
		observation.SetState(j.inactiveState())
		observation.Since = s.chooseSince(j.FinishedAt.Time)
	case j.needsFirstPrompt():
		observation.SetState(j.inactiveState())
		observation.Since = j.CreatedAt.Time
	case j.Tempo == tempoActive:
		// A turn is about to start, or a model is classifying the result of the last turn.
		observation.SetState(report.Working, "")
		observation.Since = cmp.Or(s.PromptedAt.Time, j.CreatedAt.Time)
		observation.Tentative = true
	case !j.hasKnownState():
		observation.SetState(report.Unknown, report.ParseReason(string(j.State)))
	default:
		return p.classifyIdle(observation, s, c)
	}
	return nil
}

func (p *profile) classifyJobWithoutWorker(observation *report.Observation, j *job) *fileError {
	fileErr := p.findWorkerError(j)
	if fileErr != nil {
		return fileErr
	}
	if j.isInactive() {
		observation.SetState(j.inactiveState())
		observation.Since = p.findInactiveSince(j)
		return nil
	}

	isHosted, fileErr := p.isHosted(j)
	observation.Alive = isHosted
	observation.Since = j.CreatedAt.Time
	isAwaiting := j.isAwaiting() && !j.isShell()
	// The supervisor stops the worker of a job with an unanswered question, and restarts it on a reply.
	persistsWithoutProcess := j.State == jobBlocked
	switch {
	case isAwaiting && (isHosted || persistsWithoutProcess):
		observation.SetState(report.Awaiting, j.awaitingReason())
		observation.Since = cmp.Or(p.readStateChangeTime(j), j.UpdatedAt.Time)
	case fileErr != nil:
		return fileErr
	case !j.hasKnownState():
		observation.SetState(report.Unknown, report.ParseReason(string(j.State)))
	case isHosted && j.isShell():
		observation.SetState(report.Shell, "")
	case isHosted:
		observation.SetState(report.Working, "")
		observation.Tentative = true // the worker is starting and has no record yet
	default:
		observation.SetState(report.Failed, report.Crashed)
		observation.Since = cmp.Or(p.readStateChangeTime(j), j.CreatedAt.Time) // the crash time is not recorded
	}
	return nil
}

// waitReasons maps sessionRecord.WaitingFor to a reason.
var waitReasons = map[string]report.Reason{
	"input needed":      report.ForQuestion,
	"dialog open":       report.ForDialog,
	"permission prompt": report.ForPermission,
	"sandbox request":   report.ForPermission,
	"worker request":    report.ForPermission,
}

func (j *job) awaitingReason() report.Reason {
	if strings.HasPrefix(j.Needs, needsApprovalPrefix) && j.State != jobBlocked {
		return report.ForPermission
	}
	return report.ForQuestion
}

// inactiveState requires isInactive. A job that was moved from a terminal needs a prompt, but is not new.
func (j *job) inactiveState() (report.State, report.Reason) {
	switch {
	case !j.isFinished() && !j.wasMoved():
		return report.Idle, report.New
	case j.State == jobFailed:
		return report.Failed, report.Errored
	case j.State == jobStopped:
		return report.Done, report.Stopped
	}
	return report.Done, ""
}

// Neither statusUpdatedAt nor a job's updatedAt is reliable as Since: a rename updates both, and any local command updates
// the former. Between turns, Since is therefore the time of the event that caused the state, if recorded.

// chooseSince returns event, or the status time if event is zero or precedes the current prompt.
func (r *sessionRecord) chooseSince(event time.Time) time.Time {
	isFromEarlierTurn := r.hasStartedTurn() && event.Before(r.PromptedAt.Time)
	if event.IsZero() || isFromEarlierTurn {
		return r.statusTime()
	}
	return event
}

func (p *profile) findInactiveSince(j *job) time.Time {
	switch {
	case !j.isFinished():
		return j.CreatedAt.Time
	case !j.FinishedAt.IsZero():
		return j.FinishedAt.Time
	}
	return cmp.Or(p.readStateChangeTime(j), j.UpdatedAt.Time)
}

// readStateChangeTime returns the time of the last timeline entry, or zero if that entry has a different state.
func (p *profile) readStateChangeTime(j *job) time.Time {
	path := p.jobPath(j.id, "timeline.jsonl")
	last, err := p.machine.Cache.Load(path, "last entry", func() (timelineEntry, error) { return readLastEntry(path) })
	p.warnUnlessMissing(path, err)
	if last.State != j.State {
		return time.Time{}
	}
	return last.At.Time
}

func readLastEntry(timeline string) (last timelineEntry, err error) {
	var lineErr error
	err = jsonl.ScanBackward(timeline, jsondoc.MaxRecordBytes, func(line string) bool {
		lineErr = jsondoc.Decode([]byte(line), &last)
		return false
	})
	return last, cmp.Or(err, lineErr)
}

// findTurnEndTime ignores read errors, which only make Since less precise.
func (r *sessionRecord) findTurnEndTime(c conversation) time.Time {
	last, _ := scanConversation(c, r.statusTime(), targetTurnEnd)
	return r.chooseSince(last.endTime)
}
