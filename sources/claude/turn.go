package claude

import (
	"time"

	"agentsview/report"
)

// These functions classify a session whose record does not show whether or how its last turn ended.

// transcriptLag is the maximum delay between a status change and the last transcript records of the turn.
const transcriptLag = time.Second

// classifyIdle reads the transcript, because the status is also idle after a failed turn.
func (p *profile) classifyIdle(observation *report.Observation, s *session, c conversation) *fileError {
	if s.isKnownUnprompted() {
		setNewState(observation, s)
		return nil
	}
	last, err := readOutcome(c, s.statusTime())
	if err != nil {
		return &fileError{c.projectsDirectory(), err}
	}
	hasTurn := s.hasStartedTurn() || last.belongsTo(s)
	if hasTurn {
		p.setOutcome(observation, &last)
		observation.Since = s.chooseSince(last.endTime)
	} else {
		setNewState(observation, s)
		observation.Inferred = last.hasNoMessage // the transcript was the only record of a turn
	}
	isEndMissing := !last.isRecorded || last.hasNoReply
	observation.Tentative = isEndMissing && p.machine.Now.Sub(s.statusTime()).Abs() < transcriptLag
	return nil
}

// classifyByTranscript handles a record without a status. A permission request is then reported as Working.
func (p *profile) classifyByTranscript(observation *report.Observation, s *session, c conversation) *fileError {
	last, err := readOutcome(c, p.machine.Now)
	switch {
	case err != nil:
		return &fileError{c.projectsDirectory(), err}
	case last.belongsTo(s) && last.isTurnComplete():
		p.setOutcome(observation, &last)
		observation.Since = last.recordTime
	case last.belongsTo(s), s.Entrypoint == "sdk-cli": // claude -p starts with its prompt
		observation.SetState(report.Working, "")
	default:
		setNewState(observation, s)
	}
	observation.Inferred = true
	return nil
}

// classifyBusy reads the transcript only for a team's lead, whose status stays busy while any teammate has a pane.
func (p *profile) classifyBusy(observation *report.Observation, s *session, c conversation) *fileError {
	observation.SetState(report.Working, "")
	team := p.findTeam(c.id)
	if len(team.paneMembers) == 0 {
		return nil
	}
	last, err := readOutcome(c, p.machine.Now)
	if err != nil {
		return &fileError{c.projectsDirectory(), err}
	}
	isLeadIdle := last.isTurnComplete() && !last.recordTime.Before(s.PromptedAt.Time)
	switch {
	case !isLeadIdle:
	case team.isActive() || last.hasPendingSubagents:
		observation.Reason = report.InSubagent
	default:
		p.setOutcome(observation, &last)
		observation.Since = last.recordTime
		// A teammate that becomes idle notifies the lead, which starts another turn.
		observation.Tentative = p.machine.Now.Sub(team.modTime).Abs() < startupGracePeriod
	}
	return nil
}

// belongsTo reports whether the turn ran in the process of s, rather than before a resume.
func (o *outcome) belongsTo(s *session) bool {
	return o.isRecorded && o.recordTime.After(s.conversationStartTime())
}

func setNewState(observation *report.Observation, s *session) {
	observation.SetState(report.Idle, report.New)
	observation.Since = s.conversationStartTime()
}

func (p *profile) setOutcome(observation *report.Observation, last *outcome) {
	switch {
	case last.failure != "":
		observation.SetState(report.Failed, report.Errored)
		observation.Activity.Failure = last.failure
		observation.Activity.Resets = last.rejection.Resets
		if !last.rejection.Resets.IsZero() {
			p.result.Limits = append(p.result.Limits, assignHome([]report.Limit{last.rejection}, p.home)...)
		}
	case last.isInterrupted, last.hasNoReply:
		observation.SetState(report.Done, report.Stopped)
	default:
		// Without its last records the turn is known to have ended, but it may have failed.
		observation.SetState(report.Done, "")
		observation.Inferred = !last.isRecorded || !last.isTurnComplete()
	}
}
