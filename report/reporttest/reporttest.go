// Package reporttest builds sessions and snapshots for the tests of the report packages.
package reporttest

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"agentsview/report"
	"agentsview/report/redact"
)

// Now is the time of every test session.
var Now = time.Date(2027, 1, 2, 12, 0, 0, 0, time.UTC)

// An Option modifies a test session.
type Option = func(*report.Observation)

// NewObservation returns a session whose title is its ID.
func NewObservation(id string, state report.State, options ...Option) report.Observation {
	s := report.Observation{ID: report.ID(id), Harness: redact.NewName("agent"), Title: redact.NewText(id), State: state, Alive: state.IsLive(), Created: Now, Updated: Now}
	for _, set := range options {
		set(&s)
	}
	return s
}

// WithParent makes the session a subagent of id.
func WithParent(id report.ID) Option { return func(s *report.Observation) { s.Parent = id } }

// WithDirectory sets the working directory.
func WithDirectory(directory string) Option {
	return func(s *report.Observation) { s.Directory = redact.NewPath(directory) }
}

// MakeOld moves the session outside the default time range.
func MakeOld(s *report.Observation) {
	s.Created, s.Updated = Now.Add(-13*time.Hour), Now.Add(-13*time.Hour)
}

// MakePinned pins the session.
func MakePinned(s *report.Observation) { s.Pinned = true }

// MakeHidden hides the session.
func MakeHidden(s *report.Observation) { s.Hidden = true }

// MakeUnreadable makes the session a live one whose state could not be read.
func MakeUnreadable(s *report.Observation) {
	s.MarkUnreadable()
	s.Alive = true
}

// NewSnapshot returns a snapshot of the observations at Now.
func NewSnapshot(observations ...report.Observation) report.Snapshot {
	snapshot := report.Snapshot{Now: Now}
	for i := range observations {
		snapshot.Sessions = append(snapshot.Sessions, observations[i].Session)
	}
	return snapshot
}

// FormatStates returns "ID:STATE/REASON" for each session, separated by spaces.
func FormatStates(sessions []report.Session) string {
	var rows []string
	for _, s := range sessions {
		rows = append(rows, strings.TrimSuffix(fmt.Sprint(s.ID, ":", s.State, "/", s.Reason), "/"))
	}
	return strings.Join(rows, " ")
}

// AssertEqual fails the test, naming label, unless actual equals expected.
func AssertEqual[T comparable](t *testing.T, label string, actual, expected T) {
	t.Helper()
	if actual != expected {
		t.Errorf("%s: got %v, expected %v", label, actual, expected)
	}
}
