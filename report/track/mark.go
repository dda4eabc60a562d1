package track

import (
	"slices"

	"agentsview/report"
)

// A Mark is the state that is displayed on a pane or a window.
type Mark struct {
	State  report.State
	Unseen bool // true only if State is Done
}

// ListMarksByUrgency returns the marks that are displayed, the most urgent first. Idle has no mark.
func ListMarksByUrgency() []Mark {
	return []Mark{
		{State: report.Awaiting}, {State: report.Failed}, {State: report.Done, Unseen: true},
		{State: report.Working}, {State: report.Shell}, {State: report.Done}, {State: report.Unknown},
	}
}

// NewMark returns the mark of a session.
func NewMark(s *report.Session) Mark {
	return Mark{State: s.State, Unseen: s.Unseen && s.State == report.Done}
}

// FindMostUrgent returns the first of ListMarksByUrgency that is in marks.
func FindMostUrgent(marks []Mark) (mark Mark, found bool) {
	for _, candidate := range ListMarksByUrgency() {
		if slices.Contains(marks, candidate) {
			return candidate, true
		}
	}
	return Mark{}, false
}
