package panes_test

import (
	"context"
	"testing"

	"agentsview/report"
	"agentsview/report/redact"
	"agentsview/sources"
	"agentsview/sources/internal/proc"
	"agentsview/sources/panes"
	"agentsview/sources/panes/tmux"
	st "agentsview/sources/sourcetest"
)

// A singlePaneManager has one pane, whose root process is shellPID.
type singlePaneManager struct{ tmux.Manager }

func (singlePaneManager) LocateProcesses(_ context.Context, _ *sources.Machine, _ proc.Process, processes []panes.PaneProcess) (map[int]panes.PaneInfo, error) {
	pane := report.Pane{Manager: redact.NewName("tmux"), ID: redact.NewName("%4")}
	return panes.MatchRootProcesses(processes, map[int]panes.PaneInfo{shellPID: {Pane: pane}}), nil
}

func TestWrapperIsDistinguishedFromTerminalWindow(t *testing.T) {
	const wrapperPID = 25
	for name, c := range map[string]struct {
		parent    int
		variables []string
		expected  string
	}{
		"wraps the pane":         {shellPID, []string{"TMUX_PANE=%4", "TERM=xterm-256color"}, "%4"},
		"was run from the shell": {wrapperPID, []string{"TMUX_PANE=%4", "TERM=tmux-256color"}, "%4"},
		"is a window":            {wrapperPID, []string{"TMUX_PANE=%4", "TERM=xterm-kitty"}, "-"},
		"hides the pane":         {shellPID, []string{"TERM=tmux-256color"}, "-"},
	} {
		t.Run(name, func(t *testing.T) {
			h, table := newTmuxHome(t, "")
			agent := &table.Processes[2]
			agent.Parent = c.parent
			agent.Terminal = 8
			agent.Variables = c.variables
			table.Processes = append(table.Processes, st.RecordedProcess{PID: wrapperPID, Parent: shellPID, Terminal: 7})
			h.AssertEqual(locateAndFormat(h, singlePaneManager{}, newSessionWithPID(agentPID)), c.expected)
		})
	}
}

func TestTerminalOutsidePanesSetsInTerminal(t *testing.T) {
	h, table := newTmuxHome(t, "")
	table.Processes[1].Parent = 1
	table.Processes[2].Directory = h.MakeDirectory("app")
	inDirectory := func(directory string) report.Observation {
		s := newSessionWithTitle("a", "login")
		s.Directory = redact.NewPath(h.MakeDirectory(directory))
		return s
	}
	worker := newSessionWithPID(agentPID)
	worker.Via = report.ViaBackground
	attached := report.Observation{}
	attached.Viewers.ListClients = func() ([]report.Client, error) { return []report.Client{{PID: agentPID}}, nil }
	for name, c := range map[string]struct {
		session  report.Observation
		expected report.NoPaneReason
	}{
		"its own process":               {newSessionWithPID(agentPID), report.OutsidePanes},
		"a background worker":           {worker, report.InNoTerminal},
		"a client on record":            {attached, report.OutsidePanes},
		"a viewer in its directory":     {inDirectory("app"), report.TerminalAmbiguous},
		"a viewer in another directory": {inDirectory("other"), report.InNoTerminal},
	} {
		sessions := []report.Observation{c.session}
		panes.Locate(t.Context(), h.Machine(0), []panes.Manager{singlePaneManager{}}, sessions)
		got := sessions[0]
		if got.NoPaneReason != c.expected || got.InTerminal == (c.expected == report.InNoTerminal) {
			t.Errorf("%s: got NoPaneReason %d and InTerminal %v", name, got.NoPaneReason, got.InTerminal)
		}
	}
}
