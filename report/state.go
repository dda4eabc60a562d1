package report

import (
	"slices"

	"agentsview/report/redact"
)

// A State is what a session is doing. If several apply, the highest wins.
type State uint8

// The states, in ascending order of precedence.
const (
	Unknown State = iota
	Idle
	Done
	Failed
	Shell
	Working
	Awaiting
)

var stateNames = [...]string{"unknown", "idle", "done", "failed", "shell", "working", "awaiting"}

func (s State) String() string { return stateNames[s] }

// ListStateNames returns the name of every State, in ascending order of precedence.
func ListStateNames() []string { return slices.Clone(stateNames[:]) }

// ParseState is the inverse of String.
func ParseState(name string) (State, bool) {
	for state, candidate := range stateNames {
		if name == candidate {
			return State(state), true
		}
	}
	return Unknown, false
}

// IsLive reports whether the state requires a running process.
func (s State) IsLive() bool { return s >= Shell }

// A Reason refines a State. For Unknown it is StateUnreadable, or a status string from the agent.
type Reason string

// The reasons that this program assigns.
const (
	ForPermission   Reason = "permission"
	ForQuestion     Reason = "question"
	ForDialog       Reason = "dialog"
	Suspended       Reason = "suspended"
	Retrying        Reason = "retrying"
	InSubagent      Reason = "subagent"
	Errored         Reason = "error"
	Crashed         Reason = "crashed"
	Stopped         Reason = "stopped"
	Asked           Reason = "asked" // known only with the details
	New             Reason = "new"
	Sleeping        Reason = "sleeping"
	StateUnreadable Reason = "unread"
)

var reasons = [...]Reason{
	ForPermission, ForQuestion, ForDialog, Suspended, Retrying, InSubagent, Errored, Crashed, Stopped, Asked, New, Sleeping, StateUnreadable,
}

// ListReasons returns every Reason that this program assigns.
func ListReasons() []Reason { return slices.Clone(reasons[:]) }

// ParseReason converts an untrusted string to a Reason.
func ParseReason(raw string) Reason { return Reason(redact.NewName(raw).String()) }

// Counts holds the number of sessions in each State.
type Counts [len(stateNames)]int

// CountStates counts the sessions in each state.
func CountStates(sessions []Session) Counts {
	var counts Counts
	for i := range sessions {
		counts[sessions[i].State]++
	}
	return counts
}
