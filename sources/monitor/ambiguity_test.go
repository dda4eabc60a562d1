package monitor_test

import (
	"context"
	"fmt"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"agentsview/report"
	"agentsview/report/redact"
	"agentsview/sources"
	"agentsview/sources/internal/proc"
	"agentsview/sources/panes"
	st "agentsview/sources/sourcetest"
)

const screenServerPID, screenPID = 10, 20

// fakeManager is a pane manager with one pane.
type fakeManager struct {
	panes.Manager
	paneInfo  panes.PaneInfo
	err       error
	callCount *atomic.Int32
}

func (fakeManager) Name() string { return "screen" }

func (fakeManager) IsServer(_ *sources.Machine, p proc.Process) bool { return p.PID == screenServerPID }

func (m fakeManager) LocateProcesses(context.Context, *sources.Machine, proc.Process, []panes.PaneProcess) (map[int]panes.PaneInfo, error) {
	m.callCount.Add(1)
	if m.err != nil {
		return nil, m.err
	}
	m.paneInfo.Pane = report.Pane{Manager: redact.NewName("screen"), ID: redact.NewName("1")}
	return map[int]panes.PaneInfo{screenPID: m.paneInfo}, nil
}

func newPaneSession(id string, state report.State) report.Observation {
	s := newObservation(id, state)
	s.PID = screenPID
	s.Alive = true
	return s
}

func newAmbiguousSession(id string, parent report.ID) report.Observation {
	signals := map[string]report.TitleSignal{"asks": report.SignalAwaiting, "spins": report.SignalWorking}
	s := newPaneSession(id, report.Working)
	s.Parent = parent
	s.Inferred = true
	s.Ambiguity = &report.Ambiguity{
		ParseTitle: func(title string) report.TitleSignal { return signals[title] },
		IfAwaiting: report.Status{State: report.Awaiting, Reason: report.ForQuestion},
		IfWorking:  report.Status{State: report.Working},
	}
	return s
}

func TestPaneTitleResolvesOnlyItsOwnSession(t *testing.T) {
	titled := func(title string) fakeManager { return fakeManager{paneInfo: panes.PaneInfo{Title: title}} }
	all := func(sessions ...report.Observation) []report.Observation { return sessions }
	ambiguous := newAmbiguousSession("a", "")
	withoutProcess := newAmbiguousSession("b", "a")
	withoutProcess.PID = 0
	managerRow := newPaneSession("terminal", report.Awaiting)
	managerRow.FromPaneManager = true
	managerRow.Pane = report.Pane{Manager: redact.NewName("screen")}
	for name, c := range map[string]struct {
		sessions []report.Observation
		manager  fakeManager
		stopped  bool
		expected string
	}{
		"asking":        {sessions: all(ambiguous), manager: titled("asks"), expected: "a: awaiting/question"},
		"not asking":    {sessions: all(ambiguous), manager: titled("spins"), expected: "a: working"},
		"another title": {sessions: all(ambiguous), manager: titled("vim"), expected: "a: ~working"},
		"blocked":       {sessions: all(ambiguous), manager: fakeManager{paneInfo: panes.PaneInfo{Blocked: true}}, expected: "a: awaiting/question"},
		"a blocked row": {sessions: all(ambiguous, managerRow), expected: "a: awaiting/question"},
		"a failure":     {sessions: all(ambiguous), manager: fakeManager{err: report.Unavailable}, expected: "a: ~working; ! screen unavailable"},
		"a subagent":    {sessions: all(newPaneSession("a", report.Done), newAmbiguousSession("b", "a")), manager: titled("asks"), expected: "a: awaiting/question"},
		"a busy root":   {sessions: all(newPaneSession("a", report.Working), newAmbiguousSession("b", "a")), expected: "a: ~working"},
		"a shared pane": {sessions: all(ambiguous, newPaneSession("b", report.Working)), manager: titled("asks"), expected: "a: ~working; b: working"},
		"clear records": {sessions: all(newPaneSession("a", report.Working)), manager: titled("asks"), expected: "a: working"},
		"a stale title": {sessions: all(newPaneSession("a", report.Done), withoutProcess), manager: titled("asks"), stopped: true, expected: "a: ~working/subagent"},
	} {
		for _, locatesPanes := range []bool{false, true} {
			t.Run(fmt.Sprint(name, " ", locatesPanes), func(t *testing.T) {
				h := st.New(t)
				h.Processes = &st.Recording{Processes: []st.RecordedProcess{
					{PID: screenServerPID, Parent: 1},
					{PID: screenPID, Parent: screenServerPID, Terminal: 7, Stopped: c.stopped},
				}}
				c.manager.callCount = &atomic.Int32{}
				m := h.Monitor(0)
				m.Managers = []panes.Manager{c.manager}
				m.Sources = []sources.Source{newWorkingSource("agent", func(r *sources.Result) { r.Sessions = slices.Clone(c.sessions) })}
				request := h.Request()
				request.Timeout = time.Minute
				request.LocatePanes = locatesPanes
				snapshot := m.Snapshot(t.Context(), request)
				h.AssertEqual(st.FormatRows(snapshot), c.expected)

				expectsCall := locatesPanes || slices.ContainsFunc(c.sessions, func(s report.Observation) bool { return s.IsAmbiguous() })
				callCount := c.manager.callCount.Load()
				if callCount > 1 || expectsCall != (callCount == 1) {
					t.Errorf("the manager was asked %d times", callCount)
				}
				mustHavePane := locatesPanes && c.manager.err == nil
				if mustHavePane && !snapshot.Sessions[0].Pane.IsKnown() {
					t.Error("the row has no pane")
				}
			})
		}
	}
}
