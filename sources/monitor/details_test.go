package monitor_test

import (
	"context"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"agentsview/report"
	"agentsview/report/redact"
	"agentsview/sources"
	"agentsview/sources/monitor"
	st "agentsview/sources/sourcetest"
)

// A detailsReader lists fixed sessions, and loads the details of each from a function.
type detailsReader struct {
	sessions    []report.Observation
	loadDetails func(session *report.Observation, fields sources.Fields) report.Details
	closeCount  int
}

func (r *detailsReader) ListSessions(context.Context, sources.Query) sources.Result {
	return sources.Result{Sessions: slices.Clone(r.sessions)}
}

func (r *detailsReader) LoadDetails(_ context.Context, sessions []report.Observation, fields sources.Fields) sources.DetailsResult {
	var result sources.DetailsResult
	for i := range sessions {
		result.Details = append(result.Details, r.loadDetails(&sessions[i], fields))
	}
	return result
}

func (r *detailsReader) Close() error {
	r.closeCount++
	return nil
}

func (r *detailsReader) newMonitor() *monitor.Monitor {
	source := sources.Source{Name: "agent", NewReader: func(*sources.Machine) sources.Reader { return r }}
	return &monitor.Monitor{Now: time.Now, Sources: []sources.Source{source}}
}

func TestCountsLoadNoDetails(t *testing.T) {
	reader := &detailsReader{sessions: []report.Observation{newObservation("a", report.Working)}}
	reader.loadDetails = func(*report.Observation, sources.Fields) report.Details {
		t.Error("LoadDetails was called for a request without fields")
		return report.Details{}
	}
	snapshot := reader.newMonitor().Snapshot(t.Context(), monitor.Request{Timeout: time.Minute})
	if len(snapshot.Sessions) != 1 || reader.closeCount != 1 {
		t.Errorf("got %d sessions and %d calls of Close, expected 1 of each", len(snapshot.Sessions), reader.closeCount)
	}
}

func TestRootShowsActivityOfAwaitingSubagent(t *testing.T) {
	subagent := newObservation("child", report.Awaiting)
	subagent.Parent = "root"
	subagent.Reason = report.ForQuestion
	reader := &detailsReader{sessions: []report.Observation{newObservation("root", report.Done), subagent}}
	reader.loadDetails = func(session *report.Observation, fields sources.Fields) (details report.Details) {
		if fields.Has(sources.FieldActivity) && session.State == report.Awaiting {
			details.Activity.Question = redact.NewText(string(session.ID) + "?")
		}
		return details
	}
	snapshot := reader.newMonitor().Snapshot(t.Context(), monitor.Request{Fields: sources.RowFields, Timeout: time.Minute})
	st.New(t).AssertEqual(st.FormatRows(snapshot), "root: awaiting/question child?")
}

func TestDetailsTimeoutIsProblemWithoutGap(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		release := make(chan struct{})
		defer close(release)
		reader := &detailsReader{sessions: []report.Observation{newObservation("a", report.Working)}}
		reader.loadDetails = func(*report.Observation, sources.Fields) report.Details {
			<-release
			return report.Details{}
		}
		snapshot := reader.newMonitor().Snapshot(t.Context(), monitor.Request{Fields: sources.RowFields, Timeout: time.Second})
		rows := st.FormatRows(snapshot)
		if rows != "a: working; ! agent timeout" || len(snapshot.Gaps) > 0 {
			t.Errorf("got %s, with gaps %v", rows, snapshot.Gaps)
		}
	})
}

func TestAwaitingTitleLoadsNoOtherTitle(t *testing.T) {
	reader := &detailsReader{sessions: []report.Observation{newObservation("a", report.Working), newObservation("b", report.Awaiting)}}
	reader.loadDetails = func(session *report.Observation, fields sources.Fields) report.Details {
		if session.ID != "b" || fields != sources.FieldTitle {
			t.Errorf("LoadDetails was called for session %s with fields %b", session.ID, fields)
		}
		return report.Details{Title: redact.NewText("deploy")}
	}
	snapshot := reader.newMonitor().Snapshot(t.Context(), monitor.Request{Fields: sources.FieldAwaitingTitle, Timeout: time.Minute})
	if title := snapshot.ListAwaiting()[0].Title.Redact(redact.Privacy{}); title != "deploy" {
		t.Errorf("got the title %q, expected deploy", title)
	}
}
