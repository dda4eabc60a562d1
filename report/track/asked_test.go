package track

import (
	"testing"

	"agentsview/report"
	"agentsview/report/redact"
)

func TestAskedIsNotAChange(t *testing.T) {
	done := report.Session{ID: "a", State: report.Done}
	asked := done
	asked.Activity.Reply = redact.NewReply("Shall I push?")
	asked.MarkIfAsked()
	if asked.Reason != report.Asked {
		t.Fatalf("Reason = %q, expected %q", asked.Reason, report.Asked)
	}
	var tracker Tracker
	for _, session := range []report.Session{done, asked, done} {
		if changes := tracker.Next(report.Snapshot{Sessions: []report.Session{session}}).Changes; len(changes) > 0 {
			t.Errorf("reason %q: unexpected changes %v", session.Reason, changes)
		}
	}
}
