package merge

import (
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"agentsview/report"
	"agentsview/report/redact"
	"agentsview/report/reporttest"
)

func buildSnapshot(all bool, sessions ...report.Observation) report.Snapshot {
	snapshot, timeRange := report.Snapshot{Now: reporttest.Now}, report.TimeRange{From: reporttest.Now.Add(-12 * time.Hour), All: all}
	for _, family := range GroupFamilies(slices.Clone(sessions), nil) {
		family.PropagateState()
		row := family.Root
		if timeRange.IncludesSession(row) {
			snapshot.Sessions = append(snapshot.Sessions, row.Session)
		}
	}
	return snapshot
}

func TestGroupFamilies(t *testing.T) {
	for _, c := range []struct {
		name, expected string
		sessions       []report.Observation
	}{
		{"a child's request", "a:awaiting", []report.Observation{reporttest.NewObservation("a", report.Working), reporttest.NewObservation("b", report.Awaiting, reporttest.WithParent("a"))}},
		{"a child's outcome", "a:working", []report.Observation{reporttest.NewObservation("a", report.Working), reporttest.NewObservation("b", report.Failed, reporttest.WithParent("a"))}},
		{"a failed child of a finished root", "a:done", []report.Observation{reporttest.NewObservation("a", report.Done), reporttest.NewObservation("b", report.Failed, reporttest.WithParent("a"))}},
		{"a child's shell", "a:shell", []report.Observation{reporttest.NewObservation("b", report.Shell, reporttest.WithParent("a")), reporttest.NewObservation("a", report.Done)}},
		{"a busy grandchild", "a:working/subagent", []report.Observation{reporttest.NewObservation("a", report.Done, reporttest.MakeOld), reporttest.NewObservation("b", report.Done, reporttest.WithParent("a")), reporttest.NewObservation("c", report.Working, reporttest.WithParent("b"))}},
		{"a cycle", "a:working/subagent", []report.Observation{reporttest.NewObservation("a", report.Done, reporttest.WithParent("b")), reporttest.NewObservation("b", report.Working, reporttest.WithParent("a"))}},
		{"its own parent", "a:working", []report.Observation{reporttest.NewObservation("a", report.Working, reporttest.WithParent("a"))}},
		{"a missing parent", "b:working", []report.Observation{reporttest.NewObservation("b", report.Working, reporttest.WithParent("a")), reporttest.NewObservation("c", report.Done, reporttest.WithParent("a"))}},
		{"a live duplicate", "a:working", []report.Observation{reporttest.NewObservation("a", report.Done), reporttest.NewObservation("a", report.Working, reporttest.MakeOld)}},
		{"a newer duplicate", "a:failed", []report.Observation{reporttest.NewObservation("a", report.Done, reporttest.MakeOld), reporttest.NewObservation("a", report.Failed)}},
		{"an equal duplicate", "a:done", []report.Observation{reporttest.NewObservation("a", report.Done), reporttest.NewObservation("a", report.Idle)}},
		{"age", "b:awaiting c:done", []report.Observation{reporttest.NewObservation("a", report.Done, reporttest.MakeOld), reporttest.NewObservation("b", report.Awaiting, reporttest.MakeOld), reporttest.NewObservation("c", report.Done, reporttest.MakeOld, reporttest.MakePinned)}},
		{"hidden", "", []report.Observation{reporttest.NewObservation("a", report.Working, reporttest.MakeHidden)}},
		{"archived", "", []report.Observation{reporttest.NewObservation("a", report.Working, func(s *report.Observation) { s.Archived = true })}},
		{"a child that was not read", "a:unknown/unread", []report.Observation{reporttest.NewObservation("a", report.Done), reporttest.NewObservation("b", report.Done, reporttest.WithParent("a"), reporttest.MakeUnreadable)}},
		{"a request beside a child that was not read", "a:awaiting", []report.Observation{reporttest.NewObservation("a", report.Done), reporttest.NewObservation("b", report.Done, reporttest.WithParent("a"), reporttest.MakeUnreadable), reporttest.NewObservation("c", report.Awaiting, reporttest.WithParent("a"))}},
		{"a root that was not read", "a:unknown/unread", []report.Observation{reporttest.NewObservation("a", report.Done, reporttest.MakeUnreadable), reporttest.NewObservation("b", report.Working, reporttest.WithParent("a"))}},
		{"a duplicate that was not read", "a:unknown/unread", []report.Observation{reporttest.NewObservation("a", report.Done), reporttest.NewObservation("a", report.Done, reporttest.MakeUnreadable)}},
	} {
		reporttest.AssertEqual(t, c.name, reporttest.FormatStates(buildSnapshot(false, c.sessions...).Sessions), c.expected)
	}
	reporttest.AssertEqual(t, "all", reporttest.FormatStates(buildSnapshot(true, reporttest.NewObservation("a", report.Done, reporttest.MakeOld), reporttest.NewObservation("b", report.Done, reporttest.MakeHidden)).Sessions), "a:done b:done")
}

func TestEverySessionCountsOnceAndNoRequestIsLost(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var sessions []report.Observation
		ids := rapid.SampledFrom([]report.ID{"", "a", "b", "c", "d", "e", "f"})
		for _, id := range "abcde" {
			sessions = append(sessions, reporttest.NewObservation(string(id), report.State(rapid.IntRange(0, int(report.Awaiting)).Draw(t, "state")), reporttest.WithParent(ids.Draw(t, "parent"))))
		}
		rows := buildSnapshot(false, slices.Concat(sessions, sessions)...).Sessions
		seen := map[report.ID]bool{}
		for _, row := range rows {
			seen[row.ID] = true
		}
		someAwaits := slices.ContainsFunc(sessions, func(s report.Observation) bool { return s.State == report.Awaiting })
		if len(seen) != len(rows) || someAwaits != (report.CountStates(rows)[report.Awaiting] > 0) {
			t.Fatalf("%+v became %s", sessions, reporttest.FormatStates(rows))
		}
	})
}

func TestManagerRowInAgentGapIsUnreadable(t *testing.T) {
	managerRow := reporttest.NewObservation("pane", report.Done, func(s *report.Observation) { s.FromPaneManager, s.Source = true, redact.NewName("manager") })
	rows := GroupFamilies([]report.Observation{managerRow}, []report.Gap{{Source: redact.NewName("agent")}})
	reporttest.AssertEqual(t, "unread", rows[0].Root.IsUnreadable(), true)
}
