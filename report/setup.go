package report

import (
	"agentsview/report/redact"
)

// A TmuxSetup is the result of checking the configuration of a tmux server.
type TmuxSetup struct {
	Version  redact.Name
	Problems []SetupProblem
}

// A SetupProblem is one error in the tmux configuration.
type SetupProblem struct {
	Kind    SetupProblemKind
	Value   int         // of the option, where it is a number
	Key     redact.Name // for KeyNotBound
	Program redact.Path // for ProgramMissing
}

// A SetupProblemKind is also the name of the problem in JSON.
type SetupProblemKind string

// The kinds of setup problem.
const (
	TmuxUnresponsive   SetupProblemKind = "no_answer"
	TmuxTooOld         SetupProblemKind = "too_old"
	StatusOff          SetupProblemKind = "status_off"
	NotInStatusLine    SetupProblemKind = "not_in_status_line"
	InsertionOff       SetupProblemKind = "insertion_off"
	StatusOverridden   SetupProblemKind = "status_overridden"
	CustomStatusFormat SetupProblemKind = "custom_status_format"
	ProgramMissing     SetupProblemKind = "program_missing"
	SlowInterval       SetupProblemKind = "slow_interval"
	StatusTooNarrow    SetupProblemKind = "little_room"
	KeyNotBound        SetupProblemKind = "key_not_bound"
	NotifyNotStarted   SetupProblemKind = "notify_not_started"
	NotifyFailed       SetupProblemKind = "notify_failed"
	NotifyTimedOut     SetupProblemKind = "notify_timed_out"
)

// A Diagnosis is the complete output of doctor.
type Diagnosis struct {
	About       []string
	Sources     []SourceReport
	WithoutPane []Session  // the live sessions on this machine that have no pane
	Tmux        *TmuxSetup // nil where no server was found
}

// ListWithoutPane returns the live sessions for which the pane search found no pane.
func (r *Snapshot) ListWithoutPane() []Session {
	hasNoPane := func(s *Session) bool {
		isLive := s.State.IsLive() || s.InTerminal
		return isLive && s.NoPaneReason != 0
	}
	return r.Filter(hasNoPane).Sessions
}
