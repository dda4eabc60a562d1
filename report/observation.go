package report

import "time"

// An Observation is a Session plus the fields that only the monitor and its source use.
type Observation struct {
	Session

	Parent  ID        // set on a subagent
	Updated time.Time // the time of the last activity, compared with the TimeRange

	Archived        bool
	IsCaller        bool // this program was started from inside it
	FromPaneManager bool // reported by a pane manager instead of the agent's records
	// IsUnrecorded marks a session that stands for a running process without readable records.
	IsUnrecorded bool
	// IsRequested is true for an exited session that the request selected, whatever its age.
	IsRequested bool
	// WasInterrupted is true if the process exited in the middle of a turn.
	WasInterrupted bool
	// Tentative marks a state that often reverts within seconds, as during a service restart. A change to such a state is
	// debounced.
	Tentative bool

	PendingRequestCount int        // 0 if the agent does not record it
	Ambiguity           *Ambiguity // nil if the records determine the state
	Viewers             Viewers
	TerminalTitle       string // set with FromPaneManager; never printed
	ForegroundPIDs      []int  // set with FromPaneManager: the agent, its launchers and its children
	Record              Record
}

// DebounceInterval is how long a tentative state must persist before it is accepted.
const DebounceInterval = 8 * time.Second

// A Record locates the stored data of a session, for its own source.
type Record struct {
	Home, File     string
	ID, PreviousID string
	Layout         string
	Version        string
}

// A TimeRange selects the sessions that are recent enough to report.
type TimeRange struct {
	From time.Time
	All  bool // includes older and hidden sessions
}

// IncludesTime reports whether t is in the range.
func (w TimeRange) IncludesTime(t time.Time) bool { return w.All || !t.Before(w.From) }

// IncludesSession reports whether a root session belongs in a snapshot.
func (w TimeRange) IncludesSession(s *Observation) bool {
	switch {
	case s.Archived:
		return false
	case s.Hidden && !w.All:
		return false
	}
	return s.Alive || s.Pinned || s.IsRequested || w.IncludesTime(s.Updated)
}
