package monitor_test

import (
	"context"
	"iter"
	"os/exec"
	"strconv"
	"strings"
	"testing"
	"time"

	"agentsview/report"
	"agentsview/report/redact"
	"agentsview/report/track"
	"agentsview/sources"
	"agentsview/sources/monitor"
	"agentsview/sources/panes"
	"agentsview/sources/panes/tmux"
	st "agentsview/sources/sourcetest"
)

// A historyAgent is its own Reader. Like a reader that selects by file times, it ignores the time range.
type historyAgent struct {
	sources.ListFunc
	live, ended      sources.Result
	historyCallCount int
}

func (*historyAgent) Info() sources.AgentInfo {
	return sources.AgentInfo{Name: "agent", Homes: sources.Homes{Default: ".agent"}}
}

func (a *historyAgent) NewReader(*sources.Machine, []string) sources.Reader { return a }

func (a *historyAgent) ListSessions(context.Context, sources.Query) sources.Result {
	result := a.live
	result.Sessions = append([]report.Observation(nil), a.live.Sessions...)
	return result
}

func (a *historyAgent) ListEndedSessions(_ context.Context, query sources.HistoryQuery) sources.Result {
	a.historyCallCount++
	result := a.ended
	result.Sessions = nil
	for _, session := range a.ended.Sessions {
		if query.IncludesID(session.ID) {
			result.Sessions = append(result.Sessions, session)
		}
	}
	return result
}

type historyFixture struct {
	*st.Home
	t       *testing.T
	agent   *historyAgent
	monitor *monitor.Monitor
}

func newHistoryFixture(t *testing.T) *historyFixture {
	f := &historyFixture{Home: st.New(t), t: t, agent: &historyAgent{}}
	f.MakeDirectory(".agent")
	f.monitor = f.Monitor(0)
	f.monitor.Agents = []sources.Agent{f.agent}
	return f
}

// startPane starts a private tmux server, and returns the ID and the PID of a new pane.
func (f *historyFixture) startPane() (paneID string, pid int) {
	_, err := exec.LookPath("tmux")
	if err != nil {
		f.t.Skip("tmux is not installed")
	}
	f.StartTmux()
	f.monitor.Environment.Variables = f.Env
	f.monitor.Managers = []panes.Manager{tmux.Manager{}}
	paneID, pidText, _ := strings.Cut(f.RunTmux("new-window", "-d", "-P", "-F", "#{pane_id} #{pane_pid}", "tmux wait-for -S ready; exec cat"), " ")
	f.RunTmux("wait-for", "ready") // the process has no terminal just after the fork
	pid, err = strconv.Atoi(pidText)
	f.AssertNoError(err)
	return paneID, pid
}

func (f *historyFixture) startSession(id string, pid int) {
	session := newObservation(id, report.Working)
	session.PID = pid
	f.agent.live.Sessions = []report.Observation{session}
}

func (f *historyFixture) endSession(id string, age time.Duration) {
	session := newObservation(id, report.Done)
	session.Updated = time.Now().Add(-age)
	f.agent.live.Sessions = nil
	f.agent.ended.Sessions = append(f.agent.ended.Sessions, session)
}

func (f *historyFixture) killSession(paneID string) {
	session := newObservation("killed", report.Done)
	sources.MarkInterrupted(&session)
	f.agent.live = sources.Result{Killed: []sources.KilledSession{{ID: session.ID, PaneID: paneID, StartTime: time.Now()}}}
	f.agent.ended.Sessions = append(f.agent.ended.Sessions, session)
}

func (f *historyFixture) readStates(request monitor.Request) string {
	return formatStates(f.monitor.Snapshot(f.t.Context(), request))
}

// followStates returns a function that takes the next snapshot of Follow.
func (f *historyFixture) followStates(request monitor.Request) func() string {
	next, stop := iter.Pull(f.monitor.Follow(f.t.Context(), request, monitor.Schedule{}))
	f.t.Cleanup(stop)
	return func() string {
		update, _ := next()
		return formatStates(update.Snapshot)
	}
}

// runMark stores the baseline as status --mark does, and returns the states of the sessions that it announces.
func (f *historyFixture) runMark() string {
	request := f.Request()
	request.LocatePanes = true
	request.TracksExits = true
	result := f.monitor.SnapshotUnscoped(f.t.Context(), request)
	listing, err := tmux.ListCurrentServer(f.t.Context(), result.Machine)
	f.AssertNoError(err)
	update := tmux.Update{
		Evaluation: listing.Evaluate(&result.Unscoped),
		Icon:       func(track.Mark) string { return "x" },
		WindowIcon: func(track.Mark) string { return "x" },
		Notice:     func(tmux.Client) tmux.Notice { return tmux.Notice{} },
	}
	_, err = listing.Apply(f.t.Context(), result.Machine, update)
	f.AssertNoError(err)
	return formatStates(report.Snapshot{Sessions: update.Notices})
}

func formatStates(snapshot report.Snapshot) string {
	var rows []string
	for _, session := range snapshot.Sessions {
		rows = append(rows, strings.TrimSuffix(string(session.ID)+":"+session.State.String()+"/"+string(session.Reason), "/"))
	}
	for _, problem := range snapshot.Problems {
		rows = append(rows, "!"+string(problem.Kind))
	}
	return strings.Join(rows, " ")
}

func TestEndedSessionsAreListedOnlyOnRequest(t *testing.T) {
	f := newHistoryFixture(t)
	f.endSession("recent", time.Hour)
	f.endSession("old", 100*time.Hour)
	f.endSession("resumed", time.Hour)
	f.startSession("resumed", 0)
	request := f.Request()
	f.AssertEqual(f.readStates(request), "resumed:working")
	f.AssertEqual(strconv.Itoa(f.agent.historyCallCount), "0")
	request.Ended = true
	f.AssertEqual(f.readStates(request), "recent:done resumed:working")
	request.All = true
	f.AssertEqual(f.readStates(request), "recent:done old:done resumed:working")
}

func TestSessionInGapIsNotListedAsEnded(t *testing.T) {
	f := newHistoryFixture(t)
	f.endSession("unreadable", 0)
	f.endSession("ended", 0)
	f.agent.live.Gaps = []report.Gap{{ID: "unreadable"}}
	f.agent.ended.Warn("", report.Malformed)
	request := f.Request()
	request.Ended = true
	f.AssertEqual(f.readStates(request), "ended:done !malformed")
}

func TestEndedSessionIsFoundByIDAtAnyAge(t *testing.T) {
	f := newHistoryFixture(t)
	f.endSession("3f1c9a52-old", 1000*time.Hour)
	f.endSession("other", 0)
	request := f.Request()
	f.AssertEqual(formatStates(f.monitor.Find(t.Context(), request, "3f1c9a52")), "3f1c9a52-old:done")
	f.AssertEqual(strconv.Itoa(f.agent.historyCallCount), "1")
	request.MatchesEndedID = func(id report.ID) bool { return id == "3f1c9a52-old" }
	f.AssertEqual(f.readStates(request), "3f1c9a52-old:done")
}

func TestFollowReportsLastStateOnce(t *testing.T) {
	f := newHistoryFixture(t)
	f.endSession("earlier", 0)
	f.startSession("headless", 0)
	readNext := f.followStates(f.Request())
	f.AssertEqual(readNext(), "headless:working")
	f.endSession("headless", 0)
	f.AssertEqual(readNext(), "headless:done")
	f.AssertEqual(readNext(), "")
	f.AssertEqual(strconv.Itoa(f.agent.historyCallCount), "1")
}

func TestMarkAnnouncesExitedSessionOnce(t *testing.T) {
	f := newHistoryFixture(t)
	_, pid := f.startPane()
	f.startSession("headless", pid)
	f.AssertEqual(f.runMark(), "")
	f.endSession("headless", 0)
	f.AssertEqual(f.runMark(), "headless:done")
	f.AssertEqual(f.runMark(), "")
	f.AssertEqual(strconv.Itoa(f.agent.historyCallCount), "1")
}

func TestKilledSessionIsCrashedUntilItsPaneCloses(t *testing.T) {
	f := newHistoryFixture(t)
	paneID, pid := f.startPane()
	f.startSession("killed", pid)
	f.runMark()
	f.killSession("") // only the baseline has the pane
	f.AssertEqual(f.runMark(), "killed:failed/crashed")
	f.AssertEqual(f.runMark(), "")
	f.AssertEqual(f.readStates(f.Request()), "killed:failed/crashed")
	f.RunTmux("kill-pane", "-t", paneID)
	f.AssertEqual(f.readStates(f.Request()), "")
}

func TestKilledSessionIsDismissedWhenItsPaneIsReused(t *testing.T) {
	f := newHistoryFixture(t)
	paneID, pid := f.startPane()
	f.killSession(paneID)
	request := f.Request()
	f.AssertEqual(f.readStates(request), "killed:failed/crashed")
	f.startSession("next", pid)
	f.AssertEqual(f.readStates(request), "next:working")
	request.Ended = true
	f.AssertEqual(f.readStates(request), "killed:done/stopped next:working")
}

func TestPaneIDOfEarlierServerIsIgnored(t *testing.T) {
	f := newHistoryFixture(t)
	paneID, _ := f.startPane()
	f.killSession(paneID)
	f.agent.live.Killed[0].StartTime = time.Now().Add(-time.Hour)
	f.AssertEqual(f.readStates(f.Request()), "")
}

func TestFollowRetainsPaneOfKilledSession(t *testing.T) {
	f := newHistoryFixture(t)
	_, pid := f.startPane()
	f.startSession("killed", pid)
	request := f.Request()
	request.LocatePanes = true
	readNext := f.followStates(request)
	f.AssertEqual(readNext(), "killed:working")
	f.killSession("")
	f.AssertEqual(readNext(), "killed:failed/crashed")
	f.AssertEqual(readNext(), "killed:failed/crashed")
}

func TestFollowIgnoresSamePaneIDOnOtherServer(t *testing.T) {
	f := newHistoryFixture(t)
	paneID, _ := f.startPane()
	f.startSession("killed", 0)
	f.agent.live.Sessions[0].Pane = report.Pane{Manager: redact.NewName("tmux"), ID: redact.NewName(paneID), Server: f.Path("other.sock")}
	readNext := f.followStates(f.Request())
	f.AssertEqual(readNext(), "killed:working")
	f.killSession("")
	f.AssertEqual(readNext(), "killed:done/stopped")
}

func TestStoredContextPercentIsIgnoredOnceOutdated(t *testing.T) {
	f := newHistoryFixture(t)
	_, pid := f.startPane()
	f.startSession("current", pid)
	metrics := sources.Metrics{
		Agent: sources.HashText("agent"), Session: sources.HashText("current"), Changed: time.Now(), ContextTokens: 900, ContextPercent: new(73),
	}
	f.AssertNoError(tmux.StoreMetrics(t.Context(), f.monitor.NewMachine(), metrics))
	request := f.Request()
	request.LocatePanes = true
	percent := f.monitor.Snapshot(t.Context(), request).Sessions[0].ContextPercent
	if percent == nil || *percent != 73 {
		t.Errorf("got ContextPercent %v, expected 73", percent)
	}
	f.agent.live.Sessions[0].Updated = time.Now().Add(time.Hour)
	if f.monitor.Snapshot(t.Context(), request).Sessions[0].ContextPercent != nil {
		t.Error("an outdated ContextPercent was applied")
	}
}

func TestSessionOfUnreadProcessIsNotListedAsEnded(t *testing.T) {
	f := newHistoryFixture(t)
	pid := f.Spawn(st.SpawnOptions{}).PID
	f.endSession("before-process", time.Hour)
	f.endSession("after-process", -time.Minute)
	f.agent.live.Gaps = []report.Gap{{PID: pid}}
	request := f.Request()
	request.Ended = true
	sessions := f.monitor.Snapshot(t.Context(), request).Sessions
	if len(sessions) != 1 || sessions[0].ID != "before-process" {
		t.Errorf("sessions = %v, expected only before-process", sessions)
	}
}
