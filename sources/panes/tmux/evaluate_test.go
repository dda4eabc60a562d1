package tmux

import (
	"fmt"
	"slices"
	"strconv"
	"testing"
	"time"

	"agentsview/report"
	"agentsview/report/redact"
)

// A fakeServer has every session in pane %1. It stores the baseline as text, as tmux does.
type fakeServer struct {
	now     time.Time
	listing Listing
}

func newFakeServer() *fakeServer { return &fakeServer{now: time.Unix(1_800_000_000, 0)} }

func (s *fakeServer) newSession(id report.ID, state report.State) report.Session {
	pane := report.Pane{Manager: redact.NewName(name), ID: redact.NewName("%1")}
	return report.Session{ID: id, Source: redact.NewName("claude"), State: state, Since: s.now.Add(time.Second), Pane: pane}
}

func (s *fakeServer) evaluate(snapshot report.Snapshot) Evaluation {
	s.now = s.now.Add(2 * time.Second)
	snapshot.Now = s.now
	evaluation := s.listing.Evaluate(&snapshot)
	s.listing.baseline = decodeBaseline(evaluation.baseline.encode())
	return evaluation
}

func (s *fakeServer) countNotices(sessions ...report.Session) int {
	return len(s.evaluate(report.Snapshot{Sessions: sessions}).Notices)
}

func TestSessionInGapRetainsMarkWithoutNotice(t *testing.T) {
	server := newFakeServer()
	awaiting := server.newSession("a", report.Awaiting)
	awaiting.Home = redact.NewPath("/home/dev/.claude")
	awaiting.PID = 42
	server.countNotices(awaiting)
	source := awaiting.Source
	for _, gap := range []report.Gap{{}, {Source: source}, {Source: source, ID: "a"}, {Source: source, PID: 42}, {Source: source, Home: awaiting.Home}} {
		evaluation := server.evaluate(report.Snapshot{Gaps: []report.Gap{gap}})
		if len(evaluation.marks[1]) != 1 || report.CountStates(evaluation.Missing)[report.Awaiting] != 1 {
			t.Errorf("gap %+v: got %+v, expected one mark and one missing session", gap, evaluation)
		}
	}
	if server.countNotices(awaiting) != 0 {
		t.Error("the session was announced after the gap closed")
	}
	unrelatedGaps := []report.Gap{
		{Source: redact.NewName("codex")}, {Source: source, ID: "b"}, {Source: source, Home: redact.NewPath("/other")}, {Host: redact.NewHost("box")},
	}
	marks := server.evaluate(report.Snapshot{Gaps: unrelatedGaps}).marks
	if len(marks) != 0 {
		t.Errorf("unrelated gaps kept the marks %+v", marks)
	}
}

func TestEachOccurrenceIsAnnouncedOnce(t *testing.T) {
	server := newFakeServer()
	server.countNotices(server.newSession("a", report.Done))
	for _, state := range []report.State{report.Done, report.Awaiting, report.Awaiting, report.Failed} {
		session := server.newSession("a", state)
		firstCount := server.countNotices(session)
		secondCount := server.countNotices(session)
		if firstCount != 1 || secondCount != 0 {
			t.Errorf("%v: got %d and %d notices, expected 1 and 0", state, firstCount, secondCount)
		}
	}
}

func TestTentativeStateIsAnnouncedAfterDebounce(t *testing.T) {
	server := newFakeServer()
	server.countNotices(server.newSession("a", report.Working))
	failed := server.newSession("a", report.Failed)
	snapshot := report.Snapshot{Sessions: []report.Session{failed}, Tentative: []report.Key{failed.Key()}}
	for range report.DebounceInterval / (2 * time.Second) {
		evaluation := server.evaluate(snapshot)
		if len(evaluation.Notices) != 0 || evaluation.marks[1][0].State != report.Working {
			t.Fatalf("got %+v, expected the working mark and no notice", evaluation)
		}
	}
	if len(server.evaluate(snapshot).Notices) != 1 {
		t.Error("no notice after DebounceInterval")
	}
}

func TestTurnThatEndsInVisiblePaneIsSeen(t *testing.T) {
	server := newFakeServer()
	server.countNotices(server.newSession("a", report.Working))
	done := server.newSession("a", report.Done)
	server.listing.visits = fmt.Sprintf("/0:1:%%1/0:%d:%%2", done.Since.Unix())
	evaluation := server.evaluate(report.Snapshot{Sessions: []report.Session{done}})
	if len(evaluation.Notices) != 0 || len(evaluation.unseen) != 0 {
		t.Errorf("got %+v, expected no notice and no unseen session", evaluation)
	}
}

func TestEverySessionOfLargeSourceIsRetainedInGap(t *testing.T) {
	const sessionCount = 1000
	server := newFakeServer()
	var sessions []report.Session
	for i := range sessionCount {
		sessions = append(sessions, server.newSession(report.ID(strconv.Itoa(i)), report.Awaiting))
	}
	server.countNotices(sessions...)
	evaluation := server.evaluate(report.Snapshot{Gaps: []report.Gap{{}}})
	if len(evaluation.Missing) != sessionCount || len(evaluation.marks[1]) != sessionCount {
		t.Errorf("got %d missing sessions and %d marks, expected %d of each", len(evaluation.Missing), len(evaluation.marks[1]), sessionCount)
	}
	if server.countNotices(sessions...) != 0 {
		t.Error("sessions were announced after the gap closed")
	}
}

func TestSecondRequestIsAnnouncedByStateSequence(t *testing.T) {
	server := newFakeServer()
	session := server.newSession("a", report.Awaiting)
	session.Since = time.Time{}
	var noticeCounts []int
	for _, sequence := range []int64{4, 4, 6, 6, 1} {
		session.StateSequence = sequence
		noticeCounts = append(noticeCounts, server.countNotices(session))
	}
	if !slices.Equal(noticeCounts, []int{0, 0, 1, 0, 0}) {
		t.Errorf("got the notice counts %v, expected one notice, for sequence 6", noticeCounts)
	}
}

func TestReleasedBaselineEncodingIsStable(t *testing.T) {
	const encoded = "mywndr40.mywpiww0.1 17irz0i.1qpbcif.1dndbyu.16.2.mywphmlc.1.1.0 9oflnv.nfynow.0.0.5.0.-1.0.mywpiww0"
	now := time.Unix(1_800_000_000, 0)
	local := newRecord(&report.Session{
		ID: "a", Source: redact.NewName("claude"), Home: redact.NewPath("/home/dev/.claude"), PID: 42, State: report.Done, Since: now.Add(-time.Minute),
	})
	local.pane = 1
	local.isUnseen = true
	remote := newRecord(&report.Session{ID: "b", Host: redact.NewHost("box"), Source: redact.NewName("codex"), State: report.Working})
	remote.pane = noPane
	remote.tentativeSince = now.UnixMilli()

	decoded := decodeBaseline(encoded)
	hasExpectedHeader := decoded.startTime == now.Add(-time.Hour).UnixMilli() && decoded.writeTime == now.UnixMilli() && decoded.isPartial
	if !hasExpectedHeader || !slices.Equal(decoded.records, []record{local, remote}) {
		t.Errorf("decodeBaseline returned %+v, expected the records %+v and %+v", decoded, local, remote)
	}
	if decoded.encode() != encoded {
		t.Errorf("encode returned %q, expected %q", decoded.encode(), encoded)
	}
}
