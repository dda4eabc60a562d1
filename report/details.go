package report

import (
	"cmp"
	"math"
	"slices"

	"agentsview/report/redact"
)

// Details holds the optional fields of a session. It has no State and no Since,
// so commands that load different fields cannot disagree about them.
type Details struct {
	// Loaded with sources.FieldTitle.

	Title redact.Text
	// TitleMatcher reports whether a terminal title shows this session. It may be nil.
	TitleMatcher   func(terminalTitle string) bool
	Agent          redact.Name
	Open           []string    // replaces the default open command
	Workspace, Tab redact.Text // the labels of a pane that the source itself reported

	// Loaded with sources.FieldActivity.

	Activity Activity
	Reason   Reason      // a more specific reason for the same state
	Branch   redact.Text // recorded by the agent; it replaces the branch of the checkout
	PR       PullRequest

	// Loaded with sources.FieldUsage.

	Model redact.Name
	Usage

	// Subagents lists those that the source does not report as sessions. It is loaded with
	// sources.FieldActivity while the session is in a turn, and always with sources.FieldSubagents.
	Subagents []Subagent
}

// Usage is the context size and the cost of a session. A value that is not recorded is 0.
type Usage struct {
	ContextTokens int64
	ContextWindow int64
	CostUSD       float64
	// ContextPercent is the percentage that the agent itself would show. It is nil if the window is not known.
	ContextPercent *int
}

// SetContextWindow sets the window and the percentage, for an agent that shows a plain ratio. A window of 0 sets neither.
func (u *Usage) SetContextWindow(window int64) {
	if window <= 0 {
		return
	}
	u.ContextWindow = window
	if u.ContextTokens > 0 {
		u.ContextPercent = new(int(math.Round(min(100*float64(u.ContextTokens)/float64(window), 100))))
	}
}

// ApplyDetails copies the non-zero fields of details to the observation.
func (s *Observation) ApplyDetails(details *Details) {
	s.Title = cmp.Or(details.Title, s.Title)
	if details.TitleMatcher != nil {
		s.Viewers.TitleMatcher = details.TitleMatcher
	}
	if details.Open != nil {
		s.Open = details.Open
	}
	s.Agent = cmp.Or(details.Agent, s.Agent)
	s.Pane.Workspace = cmp.Or(details.Workspace, s.Pane.Workspace)
	s.Pane.Tab = cmp.Or(details.Tab, s.Pane.Tab)
	s.Branch = cmp.Or(details.Branch, s.Branch)
	s.PR = cmp.Or(details.PR, s.PR)
	s.Model = cmp.Or(details.Model, s.Model)
	s.Usage = cmp.Or(details.Usage, s.Usage)
	s.Subagents = slices.Concat(details.Subagents, s.Subagents)
	if !details.Activity.IsEmpty() {
		s.Activity = details.Activity
	}
	switch {
	case s.Reason == Suspended:
		// A stopped process neither runs a tool nor displays a request.
		s.Activity = Activity{Reply: s.Activity.Reply, Shells: s.Activity.Shells}
	case !s.IsUnreadable():
		s.Reason = cmp.Or(details.Reason, s.Reason)
	}
}
