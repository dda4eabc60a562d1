package monitor_test

import (
	"fmt"
	"testing"

	"agentsview/format"
	"agentsview/report"
	"agentsview/report/redact"
	"agentsview/sources"
	"agentsview/sources/internal/proc"
	st "agentsview/sources/sourcetest"
)

func newAgentWithResult(result sources.Result) st.FakeAgent {
	return st.FakeAgent{
		Name:  "agent",
		Homes: sources.Homes{Default: ".agent"},
		ListSessions: func([]string) sources.Result {
			return cloneResult(result)
		},
		MatchProcess: func(_ *proc.Table, p proc.Process) bool { return p.Name == "agent" },
	}
}

func cloneResult(result sources.Result) sources.Result {
	result.Sessions = append([]report.Observation{}, result.Sessions...)
	return result
}

func withPID(pid int, s report.Observation) report.Observation {
	s.PID = pid
	return s
}

func newRecording(processes ...proc.Process) *st.Recording {
	recording := &st.Recording{}
	for _, p := range processes {
		recording.Processes = append(recording.Processes, st.RecordedProcess{Process: p})
	}
	return recording
}

func TestStoppedProcessSuspendsOnlyARunningTurn(t *testing.T) {
	h := st.New(t)
	h.MakeDirectory(".agent")
	h.Processes = newRecording(proc.Process{PID: 10, Stopped: true}, proc.Process{PID: 11})
	agent := newAgentWithResult(sources.Result{Sessions: []report.Observation{
		withPID(10, newObservation("stopped", report.Working)),
		withPID(10, newObservation("asks", report.Awaiting)),
		withPID(10, newObservation("over", report.Done)),
		withPID(11, newObservation("runs", report.Working)),
	}})
	h.AssertEqual(st.FormatRows(h.ReadSnapshot(agent)), "asks: awaiting; over: done; runs: working; stopped: awaiting/suspended Resume it with fg")
}

func TestUnmatchedProcessIsReportedOnce(t *testing.T) {
	h := st.New(t)
	h.MakeDirectory(".agent")
	h.Processes = newRecording(
		proc.Process{PID: 10, Name: "agent"}, proc.Process{PID: 11, Parent: 10, Name: "agent"}, // a launcher, and a session
		proc.Process{PID: 20, Name: "agent"}, // a client
		proc.Process{PID: 30, Name: "agent"}, proc.Process{PID: 31, Parent: 30, Name: "agent"},
		proc.Process{PID: 40, Name: "agency"})
	m := h.Monitor(0)
	m.Agents = []sources.Agent{newAgentWithResult(sources.Result{Sessions: []report.Observation{withPID(11, newObservation("a", report.Done))}, AuxiliaryPIDs: []int{20}})}
	request := h.Request()
	request.Diagnostics = true
	unmatched := m.Snapshot(t.Context(), request).Sources[0].UnmatchedProcesses
	h.AssertEqual(fmt.Sprint(len(unmatched), unmatched[0].PID), "1 30")
}

func TestOpenCommandSelectsNonDefaultHome(t *testing.T) {
	h := st.New(t)
	h.MakeDirectory(".agent")
	h.MakeDirectory(".agent-my work/sessions")
	agent := newAgentWithRowPerHome()
	agent.OpenCommands = []sources.OpenCommand{{"agent", "resume"}}
	commands := func() string {
		var all []string
		for _, s := range h.ReadSnapshot(agent).Sessions {
			all = append(all, format.RenderOpenCommand(&s, redact.Privacy{Home: redact.NewPath(h.Dir)}))
		}
		return fmt.Sprintf("%q", all)
	}
	h.AssertEqual(commands(), `["agent resume" "AGENT_HOME=~/'.agent-my work' agent resume"]`)
	h.Env = append(h.Env, "AGENT_HOME="+h.Path(".agent-my work"))
	h.AssertEqual(commands(), `["AGENT_HOME=~/'.agent-my work' agent resume" "env -u AGENT_HOME agent resume"]`)
}
