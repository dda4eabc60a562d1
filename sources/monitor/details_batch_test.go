package monitor_test

import (
	"context"
	"strconv"
	"testing"

	"agentsview/report"
	"agentsview/report/redact"
	"agentsview/sources"
	st "agentsview/sources/sourcetest"
)

// An echoReader uses the ID of each session as its title and its reply.
type echoReader struct{ sources.ListFunc }

func (echoReader) LoadDetails(ctx context.Context, sessions []report.Observation, _ sources.Fields) sources.DetailsResult {
	result := sources.CollectDetails(ctx, sessions, func(session *report.Observation) report.Details {
		id := string(session.ID)
		return report.Details{Title: redact.NewText(id), Activity: report.Activity{Reply: redact.NewReply(id)}}
	})
	result.Warn("", report.Malformed)
	return result
}

func TestEveryBatchReceivesItsDetails(t *testing.T) {
	const sessionCount = 2345
	list := func(context.Context, sources.Query) (result sources.Result) {
		for i := range sessionCount {
			result.Sessions = append(result.Sessions, newObservation("s"+strconv.Itoa(i), report.Done))
		}
		return result
	}
	h := st.New(t)
	m := h.Monitor(0)
	m.Sources = []sources.Source{{Name: "echo", NewReader: func(*sources.Machine) sources.Reader { return echoReader{list} }}}
	request := h.Request()
	request.All = true
	request.Fields = sources.RowFields
	request.OmitsReplyBodies = true

	snapshot := m.Snapshot(t.Context(), request)
	if len(snapshot.Sessions) != sessionCount || len(snapshot.Problems) != 1 {
		t.Fatalf("got %d sessions and the problems %v, expected %d and one problem", len(snapshot.Sessions), snapshot.Problems, sessionCount)
	}
	var privacy redact.Privacy
	for _, session := range snapshot.Sessions {
		h.AssertEqual(session.Title.Redact(privacy), string(session.ID))
		h.AssertEqual(session.Activity.Reply.Summarize(privacy, 100), string(session.ID))
		h.AssertEqual(session.Activity.Reply.Redact(privacy), "")
	}
}
