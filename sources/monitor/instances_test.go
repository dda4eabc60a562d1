package monitor_test

import (
	"testing"
	"time"

	"sync/atomic"

	"agentsview/report"
	"agentsview/sources"
	"agentsview/sources/internal/proc"
	"agentsview/sources/panes"
	st "agentsview/sources/sourcetest"
)

// newAgentProcess returns a process named "agent" that started an hour ago under the scratch home.
func newAgentProcess(h *st.Home, pid, parent int, args ...string) st.RecordedProcess {
	return st.RecordedProcess{
		Process:   proc.Process{PID: pid, Parent: parent, Name: "agent", Started: time.Now().Add(-time.Hour)},
		Arguments: append([]string{"agent"}, args...),
		Variables: []string{"HOME=" + h.Dir, "PATH=/bin"},
	}
}

func TestProcessWithoutRecordsHasRowAndProblem(t *testing.T) {
	for _, hasHome := range []bool{false, true} {
		h := st.New(t)
		if hasHome {
			h.MakeDirectory(".agent")
		}
		h.Processes = &st.Recording{Processes: []st.RecordedProcess{newAgentProcess(h, 30, 1), newAgentProcess(h, 31, 30)}}
		snapshot := h.ReadSnapshot(newAgentWithResult(sources.Result{}))
		h.AssertEqual(st.FormatRows(snapshot), ": unknown/unread; ! agent unsupported")
		h.AssertEqual(string(snapshot.Sessions[0].ID), "pid-30")
	}
}

func TestPromptIsNotUtilityCommand(t *testing.T) {
	h := st.New(t)
	h.Processes = &st.Recording{Processes: []st.RecordedProcess{newAgentProcess(h, 30, 1, "-p", "review")}}
	agent := newAgentWithResult(sources.Result{})
	agent.UtilityCommands = []string{"review"}
	h.AssertEqual(st.FormatRows(h.ReadSnapshot(agent)), ": unknown/unread; ! agent unsupported")
}

func TestHealthyProcessesRaiseNoProblem(t *testing.T) {
	h := st.New(t)
	h.MakeDirectory(".agent")
	starting := newAgentProcess(h, 50, 1)
	starting.Started = time.Now().Add(time.Minute) // stays within the grace period under any load
	otherAccount := newAgentProcess(h, 60, 1)
	otherAccount.Variables = []string{"HOME=" + h.MakeDirectory("other"), "PATH=/bin"}
	h.Processes = &st.Recording{Processes: []st.RecordedProcess{
		newAgentProcess(h, 10, 1), newAgentProcess(h, 11, 10), newAgentProcess(h, 12, 11), // a launcher, its session and a worker
		newAgentProcess(h, 20, 1), // a daemon
		newAgentProcess(h, 30, 1, "--version"), newAgentProcess(h, 40, 1, "mcp", "serve"),
		starting, otherAccount,
	}}
	agent := newAgentWithResult(sources.Result{Sessions: []report.Observation{withPID(11, newObservation("a", report.Done))}, AuxiliaryPIDs: []int{20}})
	agent.UtilityCommands = []string{"mcp"}
	h.AssertEqual(st.FormatRows(h.ReadSnapshot(agent)), "a: done")
}

func TestHomeInProcessEnvironmentIsRead(t *testing.T) {
	h := st.New(t)
	h.Symlink("alias", h.MakeDirectory("client"))
	first, second := newAgentProcess(h, 10, 1), newAgentProcess(h, 20, 1)
	first.Variables = append(first.Variables, "AGENT_HOME="+h.Path("client"))
	second.Variables = append(second.Variables, "AGENT_HOME=alias")
	second.Directory = h.Dir
	h.Processes = &st.Recording{Processes: []st.RecordedProcess{first, second}}
	agent := newAgentWithRowPerHome()
	agent.MatchProcess = func(_ *proc.Table, p proc.Process) bool { return p.Name == "agent" }
	listRows := agent.ListSessions
	agent.ListSessions = func(homes []string) sources.Result {
		result := listRows(homes)
		result.AuxiliaryPIDs = []int{10, 20}
		return result
	}
	h.AssertEqual(st.FormatRows(h.ReadSnapshot(agent)), "client: working")
}

func TestTitleContradictsFinishedSession(t *testing.T) {
	signals := map[string]report.TitleSignal{"asks": report.SignalAwaiting, "spins": report.SignalWorking}
	for _, c := range []struct {
		title         string
		showsRequests bool
		expected      string
	}{
		{"asks", true, "a: ~awaiting"},
		{"spins", true, "a: ~working"},
		{"spins", false, "a: ~done"},
		{"ready", true, "a: done"},
	} {
		h := st.New(t)
		h.MakeDirectory(".agent")
		h.Processes = newRecording(proc.Process{PID: screenServerPID, Parent: 1}, proc.Process{PID: screenPID, Parent: screenServerPID, Terminal: 7})
		agent := newAgentWithResult(sources.Result{Sessions: []report.Observation{newPaneSession("a", report.Done)}})
		agent.ParseTitle = func(title string) report.TitleSignal { return signals[title] }
		agent.TitleShowsRequests = c.showsRequests
		m := h.Monitor(0)
		m.Agents = []sources.Agent{agent}
		m.Managers = []panes.Manager{fakeManager{paneInfo: panes.PaneInfo{Title: c.title}, callCount: &atomic.Int32{}}}
		h.ReadCheckedSnapshot(m) // the counts must not depend on the requested fields
		request := h.Request()
		request.LocatePanes = !c.showsRequests
		h.AssertEqual(st.FormatRows(m.Snapshot(t.Context(), request)), c.expected)
	}
}
