package main

import (
	"testing"

	"agentsview/report"
	"agentsview/report/query"
	"agentsview/report/redact"
)

func TestGapOfOtherHarnessDoesNotHideAbsence(t *testing.T) {
	filter, err := query.ParseFilter([]string{"id:abc", "h:claude", "s:done"})
	if err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct {
		source   string
		id       report.ID
		isAbsent bool
	}{
		{"zellij", "", true}, {"codex", "abcd", true}, {"claude", "other", true},
		{"claude", "", false}, {"claude", "abcd", false}, {"herdr", "", false}, {"", "", false},
	} {
		tracker := absenceTracker{filter: filter, idFilter: filter.SelectIDTerms()}
		tracker.observeSnapshot(&report.Snapshot{Gaps: []report.Gap{{Source: redact.NewName(c.source), ID: c.id}}})
		isAbsent := tracker.absenceCount > 0
		if isAbsent != c.isAbsent {
			t.Errorf("gap of source %q and ID %q: got isAbsent %v, expected %v", c.source, c.id, isAbsent, c.isAbsent)
		}
	}
}

func TestSessionCrashedInPaneCountsAsAbsent(t *testing.T) {
	filter, err := query.ParseFilter([]string{"id:killed"})
	if err != nil {
		t.Fatal(err)
	}
	tracker := absenceTracker{filter: filter, idFilter: filter}
	pane := report.Pane{Manager: redact.NewName("tmux"), ID: redact.NewName("%1")}
	tracker.observeSnapshot(&report.Snapshot{Sessions: []report.Session{{ID: "killed", State: report.Failed, Reason: report.Crashed, Pane: pane}}})
	if tracker.absenceCount != 1 {
		t.Errorf("got absenceCount %d, expected 1", tracker.absenceCount)
	}
}
