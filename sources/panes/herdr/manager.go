package herdr

import (
	"cmp"
	"context"
	"errors"

	"agentsview/report"
	"agentsview/report/redact"
	"agentsview/sources"
	"agentsview/sources/internal/proc"
	"agentsview/sources/panes"
)

// Manager implements panes.Manager.
type Manager struct{}

// Name implements panes.Manager.
func (Manager) Name() string { return name }

// PaneVariable implements panes.Manager.
func (Manager) PaneVariable() string { return "HERDR_PANE_ID" }

// IsServer implements panes.Manager.
func (Manager) IsServer(_ *sources.Machine, p proc.Process) bool { return p.HasName(name) }

// LocateProcesses implements panes.Manager. It matches PIDs, because HERDR_PANE_ID is stale after a pane moves.
func (Manager) LocateProcesses(ctx context.Context, m *sources.Machine, _ proc.Process, processes []panes.PaneProcess) (map[int]panes.PaneInfo, error) {
	socket, err := panes.FindVariable(m, processes, "HERDR_SOCKET_PATH")
	if socket == "" {
		return nil, cmp.Or(err, error(report.Unavailable))
	}
	s := server(socket)
	var agents []agent
	var loaded labels
	errs := runConcurrently(2, func(i int) (err error) {
		if i == 0 {
			agents, err = s.listAgentsWithProcesses(ctx, func(*agent) bool { return true })
		} else {
			loaded, err = s.loadLabels(ctx)
		}
		return err
	})
	err, labelsErr := errs[0], errs[1]
	if errors.Is(err, errNotRunning) {
		return nil, report.Unavailable // the server exited after the process scan
	}
	if err != nil {
		return nil, err
	}
	byRootPID := map[int]panes.PaneInfo{}
	for i := range agents {
		a := &agents[i]
		pane := s.newPane(a)
		pane.Workspace = loaded.workspaces[a.WorkspaceID]
		pane.Tab = loaded.tabs[a.TabID]
		byRootPID[a.processes.ShellPID] = panes.PaneInfo{Pane: pane, Title: a.TerminalTitle, Blocked: a.Status == "blocked"}
		err = cmp.Or(err, a.decodeErr, a.processesErr)
	}
	return panes.MatchRootProcesses(processes, byRootPID), cmp.Or(err, labelsErr)
}

// FindFocusedPane implements panes.Manager.
func (Manager) FindFocusedPane(ctx context.Context, _ *sources.Machine, socket, _ string) redact.Name {
	agents, _ := server(socket).listAgents(ctx) // Focus reports the error
	for _, a := range agents {
		if a.Focused {
			return redact.NewName(a.PaneID)
		}
	}
	return redact.Name{}
}

// Focus implements panes.Manager.
func (Manager) Focus(ctx context.Context, _ *sources.Machine, pane report.Pane, _ string) ([]string, error) {
	_, err := server(pane.Server).call(ctx, methodFocusPane, params{PaneID: pane.ID.String()})
	if errors.Is(err, errNotRunning) || errors.Is(err, errPaneClosed) {
		return nil, report.Unavailable
	}
	return nil, err
}
