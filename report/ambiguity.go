package report

import (
	"time"
)

// A TitleSignal is what a terminal title shows about the state of its session.
type TitleSignal uint8

// The title signals.
const (
	NoSignal TitleSignal = iota
	SignalAwaiting
	SignalWorking
)

// An Ambiguity marks a session whose records do not distinguish Working from Awaiting. Until the pane title resolves it,
// the session has the state that its source inferred.
type Ambiguity struct {
	// ParseTitle receives the title of the session's pane. A subagent shares the pane of its root.
	ParseTitle            func(title string) TitleSignal
	IfAwaiting, IfWorking Status
}

// A Status is a state with its reason and start time.
type Status struct {
	State  State
	Reason Reason
	Since  time.Time
}

// A TerminalState is what a pane manager reports about a terminal. It is never printed.
type TerminalState struct {
	Title   string
	Blocked bool // the pane manager detects a request on the screen
}

// IsAmbiguous reports whether the pane title is needed to distinguish Working from Awaiting.
func (s *Observation) IsAmbiguous() bool { return s.Ambiguity != nil }
