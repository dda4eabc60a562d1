package track

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"agentsview/report"
	"agentsview/report/redact"
	"agentsview/report/reporttest"
)

// advanceAndFormat passes snapshot to tracker at the start time plus after, and formats the update. "!" marks a stale row.
func advanceAndFormat(tracker *Tracker, after time.Duration, snapshot report.Snapshot) string {
	snapshot.Now = reporttest.Now.Add(after)
	update := tracker.Next(snapshot)
	var parts []string
	for _, s := range update.Sessions {
		row := reporttest.FormatStates([]report.Session{s})
		if s.Stale {
			row += "!"
		}
		parts = append(parts, row)
	}
	for _, c := range update.Changes {
		parts = append(parts, fmt.Sprintf("[%s %s appeared=%v gone=%v]", c.Session.ID, c.Previous, c.Appeared, c.Gone))
	}
	return strings.Join(parts, " ")
}

func withGap(snapshot report.Snapshot, gap report.Gap) report.Snapshot {
	snapshot.Gaps = []report.Gap{gap}
	return snapshot
}

func TestRecordGapRetainsOnlyItsSession(t *testing.T) {
	tracker := NewTracker(reporttest.Now)
	advanceAndFormat(tracker, 0, reporttest.NewSnapshot(reporttest.NewObservation("a", report.Awaiting), reporttest.NewObservation("b", report.Working)))
	reporttest.AssertEqual(t, "b is corrupt and a ends", advanceAndFormat(tracker, 0, withGap(reporttest.NewSnapshot(), report.Gap{ID: "b"})), "b:working! [a awaiting appeared=false gone=true]")
	reporttest.AssertEqual(t, "b is readable again", advanceAndFormat(tracker, 0, reporttest.NewSnapshot(reporttest.NewObservation("b", report.Working))), "b:working")
}

func TestHomeGapDoesNotCoverOtherHomes(t *testing.T) {
	tracker := NewTracker(reporttest.Now)
	closed := report.Gap{Home: redact.NewPath("/home/dev/.agent-old")}
	atHome := func(s *report.Observation) { s.Home = redact.NewPath("/home/dev/.agent") }
	advanceAndFormat(tracker, 0, withGap(reporttest.NewSnapshot(reporttest.NewObservation("a", report.Awaiting, atHome)), closed))
	reporttest.AssertEqual(t, "a ends", advanceAndFormat(tracker, 0, withGap(reporttest.NewSnapshot(), closed)), "[a awaiting appeared=false gone=true]")
}

func TestTentativeStateIsDebounced(t *testing.T) {
	crashed := reporttest.NewSnapshot(reporttest.NewObservation("a", report.Failed))
	crashed.Tentative = []report.Key{crashed.Sessions[0].Key()}
	working := reporttest.NewSnapshot(reporttest.NewObservation("a", report.Working))
	tracker := NewTracker(reporttest.Now)
	advanceAndFormat(tracker, 0, working)
	reporttest.AssertEqual(t, "first read", advanceAndFormat(tracker, time.Second, crashed), "a:working!")
	reporttest.AssertEqual(t, "reverted", advanceAndFormat(tracker, 2*time.Second, working), "a:working")
	reporttest.AssertEqual(t, "again", advanceAndFormat(tracker, report.DebounceInterval+2*time.Second, crashed), "a:working!")
	reporttest.AssertEqual(t, "after DebounceInterval", advanceAndFormat(tracker, 2*report.DebounceInterval+2*time.Second, crashed), "a:failed [a working appeared=false gone=false]")
}
