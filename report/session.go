package report

import (
	"time"

	"agentsview/report/redact"
)

// A Session is one conversation or job. It has no field for tool input, tool output or error text.
type Session struct {
	ID      ID
	Alias   ID // a second ID that the agent accepts
	Harness redact.Name
	Host    redact.Host // empty on this machine
	Source  redact.Name // the source that reported it
	Home    redact.Path // the agent home that stores it, if known

	State    State
	Reason   Reason
	Inferred bool
	Stale    bool // unreadable in this snapshot, so the last known state is shown
	Activity Activity

	Title      redact.Text
	Directory  redact.Path
	Repository redact.Path // the main checkout, if Directory is in a repository
	Branch     redact.Text
	Via        Via
	Agent      redact.Name
	Model      redact.Name

	Created time.Time
	// Since is the start time of the state. It must stay constant while the state lasts, because a later Since with the same
	// state is reported as a new event.
	Since time.Time
	// StateSequence replaces Since in a source that has no times. It increases with each change of state, and is 0 if unknown.
	StateSequence int64

	Alive bool // a live process owns it or holds its record
	// HasExited marks a session of which only a transcript is left. It is not in the default list.
	HasExited bool
	Pinned    bool
	Hidden    bool
	Unseen    bool // its turn ended while its pane was not visible, and the pane has not been viewed since
	// InTerminal is true if a terminal, an editor or another program has the session open. Only a pane search sets it.
	InTerminal   bool
	NoPaneReason NoPaneReason

	LacksDetails    bool // a read failed that could have supplied an empty field, such as Title or Branch
	LacksPaneSearch bool // no complete pane search was made, so Unseen may be wrongly false

	Pane      Pane
	PID       int
	PR        PullRequest
	Subagents []Subagent
	Usage
	Open   []string // the command that opens it, built only from constants and IDs
	OpenIn HomeVariable
}

// A HomeVariable is the environment variable that selects the home of a session. Name is empty if none is needed.
type HomeVariable struct {
	Name  string
	Value redact.Path // empty if the variable must be unset
}

// IsUnreadable reports whether the state is unknown because of a read error.
func (s *Session) IsUnreadable() bool { return s.State == Unknown && s.Reason == StateUnreadable }

// MarkUnreadable sets the state to Unknown, for a read error that could affect it.
func (s *Session) MarkUnreadable() {
	s.SetState(Unknown, StateUnreadable)
	s.Inferred = false
	s.Unseen = false
	s.Activity = Activity{}
}

// SetState sets the state and its reason.
func (s *Session) SetState(state State, reason Reason) { s.State, s.Reason = state, reason }

// MarkIfAsked sets the reason Asked if the turn finished with a question.
func (s *Session) MarkIfAsked() {
	if s.State == Done && s.Reason == "" && s.Activity.Reply.HasQuestion() {
		s.Reason = Asked
	}
}

// GetStableReason returns the reason without Asked, which comes and goes with the details of the same turn.
func (s *Session) GetStableReason() Reason {
	if s.Reason == Asked {
		return ""
	}
	return s.Reason
}

// A Subagent summarizes a child session in the row of its root.
type Subagent struct {
	Agent redact.Name
	Title redact.Text
	State State
}

// An ID is an agent's session identifier. It is safe to print and to use as a command argument.
type ID string

// NewID returns raw without secrets or characters that are unsafe in a command.
func NewID(raw string) ID { return ID(redact.SanitizeID(raw)) }

// A Key uniquely identifies a session in a snapshot.
type Key struct {
	Host    redact.Host
	Harness redact.Name
	ID      ID
}

// Key returns the session's identity.
func (s *Session) Key() Key { return Key{s.Host, s.Harness, s.ID} }

// A PullRequest is the pull request that a session opened. Number is 0 if there is none.
type PullRequest struct {
	Number      int
	State       redact.Name // open, draft, merged or closed
	Checks      Checks
	NeedsReview bool
}

// Checks summarizes the CI checks of a pull request. It is empty if they are not recorded.
type Checks string

// The results of checks.
const (
	ChecksPassed  Checks = "passed"
	ChecksPending Checks = "pending"
	ChecksFailed  Checks = "failed"
)

// IsReadyForReview reports whether the next step for this session is a review of its pull request.
func (s *Session) IsReadyForReview() bool {
	finished := s.State == Done && s.Reason != Stopped
	isInactive := finished || s.State == Idle || s.State == Shell
	return s.PR.NeedsReview && isInactive
}

// HasEnded reports whether the turn finished or failed without being stopped by the user.
func (s *Session) HasEnded() bool {
	isOver := s.State == Done || s.State == Failed
	return isOver && s.Reason != Stopped
}
