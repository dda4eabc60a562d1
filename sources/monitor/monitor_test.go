package monitor_test

import (
	"context"
	"errors"
	"os"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"agentsview/report"
	"agentsview/report/redact"
	"agentsview/report/track"
	"agentsview/sources"
	"agentsview/sources/monitor"
	st "agentsview/sources/sourcetest"
)

func newObservation(id string, state report.State) report.Observation {
	session := report.Session{ID: report.ID(id), Harness: redact.NewName("agent"), Title: redact.NewText(id), State: state, Alive: state.IsLive()}
	return report.Observation{Session: session, Updated: time.Now()}
}

// newWorkingSource returns a source with one working session. It calls modify before it returns the result.
func newWorkingSource(name string, modify func(*sources.Result)) sources.Source {
	read := func(context.Context, *sources.Machine, sources.Query) sources.Result {
		result := sources.Result{Sessions: []report.Observation{newObservation(name, report.Working)}}
		modify(&result)
		return result
	}
	return newSource(name, read)
}

func TestSourceFailuresAreIsolated(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		release := make(chan struct{})
		defer close(release)
		var started atomic.Int32
		m := monitor.Monitor{Now: time.Now, Sources: []sources.Source{
			newWorkingSource("good", func(*sources.Result) {}),
			newWorkingSource("partial", func(r *sources.Result) { r.Fail("", errors.New(st.Secret)) }),
			newWorkingSource("panics", func(*sources.Result) { panic(st.Secret) }),
			newWorkingSource("stuck", func(*sources.Result) {
				started.Add(1)
				<-release
			}),
		}}
		reads := 0
		for update := range m.Follow(t.Context(), monitor.Request{Timeout: time.Second}, monitor.Schedule{Interval: time.Second}) {
			const expected = "good: working; partial: working; ! partial unreadable; ! panics internal; ! stuck timeout"
			if st.FormatRows(update.Snapshot) != expected || len(update.Gaps) != 3 {
				t.Errorf("got %s, with gaps %v", st.FormatRows(update.Snapshot), update.Gaps)
			}
			reads++
			if reads == 3 {
				break
			}
		}
		if started.Load() != 1 {
			t.Error("a source was started again while it was blocked")
		}
	})
}

// newAgentWithRowPerHome returns an agent with one row for each home, titled with the home's base name.
func newAgentWithRowPerHome() st.FakeAgent {
	read := func(homes []string) sources.Result {
		var result sources.Result
		for _, home := range homes {
			s := newObservation(redact.NewPath(home).Redact(redact.Privacy{}), report.Working)
			s.Record.Home = home
			result.Sessions = append(result.Sessions, s)
		}
		return result
	}
	return st.FakeAgent{Name: "agent", Homes: sources.Homes{Default: ".agent", Variable: "AGENT_HOME", MarkerNames: []string{"sessions"}}, ListSessions: read}
}

func TestHomes(t *testing.T) {
	h := st.New(t)
	h.AssertEqual(st.FormatRows(h.ReadSnapshot(newAgentWithRowPerHome())), "")
	h.MakeDirectory(".agent-work/sessions")
	h.MakeDirectory(".agent-other-tool")
	h.Env = append(h.Env, "AGENT_HOME="+h.MakeDirectory("named"))
	h.ExtraHomes = map[string][]string{"agent": {h.MakeDirectory("saved"), "~/missing"}}
	h.Symlink(".agent", "not-mounted")
	snapshot := h.ReadSnapshot(newAgentWithRowPerHome())
	h.AssertEqual(st.FormatRows(snapshot), ".agent-work: working; named: working; saved: working; ! agent unreadable")
	if len(snapshot.Gaps) != 1 || snapshot.Gaps[0].Home != redact.NewPath(h.Path(".agent")) {
		t.Errorf("the gaps are %+v", snapshot.Gaps)
	}
}

func TestRemovedDirectoryOmitsOnlyFinishedSessions(t *testing.T) {
	h := st.New(t)
	directory := h.MakeDirectory("worktree")
	h.AssertNoError(os.Remove(directory))
	source := newWorkingSource("busy", func(r *sources.Result) {
		held, unread := newObservation("held", report.Done), newObservation("unread", report.Done)
		held.Alive = true
		unread.MarkUnreadable()
		r.Sessions = append(r.Sessions, held, unread, newObservation("finished", report.Done))
		for i := range r.Sessions {
			r.Sessions[i].Directory = redact.NewPath(directory)
		}
	})
	h.AssertEqual(st.FormatRows(h.ReadSourceSnapshot(source)), "busy: working; held: done; unread: unknown/unread")
}

func TestChangedRequestEmitsOnlyStateChanges(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		state := report.Working
		m := monitor.Monitor{Now: time.Now, Sources: []sources.Source{
			newWorkingSource("kept", func(r *sources.Result) { r.Sessions[0].State = state }),
			newWorkingSource("removed", func(*sources.Result) {}),
			newWorkingSource("added", func(*sources.Result) {}),
		}}
		reads := 0
		next := func() (monitor.Request, bool) {
			disabled := map[string]bool{"added": reads == 0, "removed": reads > 0}
			return monitor.Request{Timeout: time.Second, Disabled: disabled}, reads == 1
		}
		var changes []track.Change
		var rows string
		for update := range m.FollowChanging(t.Context(), next, monitor.Schedule{Interval: time.Second}) {
			changes = append(changes, update.Changes...)
			rows = st.FormatRows(update.Snapshot)
			state = report.Shell
			reads++
			if reads == 3 {
				break
			}
		}
		if len(changes) != 1 || changes[0].Session.ID != "kept" {
			t.Errorf("got the changes %+v", changes)
		}
		if rows != "added: working; kept: shell" {
			t.Errorf("got the rows %s", rows)
		}
	})
}

func TestAbsentSourceIsNotRead(t *testing.T) {
	h := st.New(t)
	source := newWorkingSource("there", func(*sources.Result) {})
	source.ProbePaths = func(m *sources.Machine) []string { return []string{m.JoinHome("probe")} }
	m := h.Monitor(0)
	m.Sources = []sources.Source{source}
	synctest.Test(t, func(t *testing.T) { // a fake clock keeps load from exceeding discoveryTimeout
		h.AssertEqual(st.FormatRows(m.Snapshot(t.Context(), h.Request())), "")
		h.Symlink("probe", "not-mounted")
		h.AssertEqual(st.FormatRows(m.Snapshot(t.Context(), h.Request())), "there: working")
	})
}

func newSource(name string, read func(context.Context, *sources.Machine, sources.Query) sources.Result) sources.Source {
	return sources.Source{Name: name, NewReader: func(m *sources.Machine) sources.Reader {
		return sources.ListFunc(func(ctx context.Context, q sources.Query) sources.Result { return read(ctx, m, q) })
	}}
}
