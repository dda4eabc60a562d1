package opencode

import (
	"strconv"
	"testing"

	"agentsview/report/redact"
	st "agentsview/sources/sourcetest"
)

func TestEveryConnectionLoadsItsReplies(t *testing.T) {
	const sessionCount = 2*maxJobsPerConnection + 1
	h := st.New(t)
	db := h.NewOpenCodeDB("opencode.db")
	for i := range sessionCount {
		text := "reply " + strconv.Itoa(i)
		db.AddV2(session{Title: text, Outcome: "succeeded", Messages: messages(st.V2Reply(st.TextPart(text)))})
	}
	snapshot := h.ReadSnapshot(Agent())
	if len(snapshot.Sessions) != sessionCount {
		t.Fatalf("got %d sessions, expected %d", len(snapshot.Sessions), sessionCount)
	}
	for _, s := range snapshot.Sessions {
		h.AssertEqual(s.Activity.Reply.Redact(redact.Privacy{}), s.Title.Redact(redact.Privacy{}))
	}
}
