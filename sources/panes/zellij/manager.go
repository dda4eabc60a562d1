package zellij

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"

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
func (Manager) PaneVariable() string { return "ZELLIJ_PANE_ID" }

// IsServer implements panes.Manager. It is true if the arguments are unreadable, so that LocateProcesses reports the error.
func (Manager) IsServer(m *sources.Machine, p proc.Process) bool {
	s, err := findServer(m.Processes, p)
	return s != "" || err != nil
}

// LocateProcesses implements panes.Manager. Zellij lists no PIDs, so it reads ZELLIJ_PANE_ID from each process.
func (Manager) LocateProcesses(ctx context.Context, m *sources.Machine, process proc.Process, processes []panes.PaneProcess) (map[int]panes.PaneInfo, error) {
	s, err := findServer(m.Processes, process)
	if s == "" {
		return nil, err
	}
	s = s.resolveRename(ctx, process)
	terminals, firstErr := s.listTerminals(ctx, m) // an error loses only the titles
	paneByPID := map[int]panes.PaneInfo{}
	for _, paneProcess := range processes {
		variable, err := panes.FindVariable(m, []panes.PaneProcess{paneProcess}, "ZELLIJ_PANE_ID")
		firstErr = cmp.Or(firstErr, err)
		id, err := strconv.Atoi(variable)
		if err != nil {
			continue // the process has exited, or its environment was cleared
		}
		terminal, _ := findPane(terminals, formatPaneID(id))
		paneByPID[paneProcess.PID] = panes.PaneInfo{Pane: s.newPane(id), Title: terminal.Title}
	}
	return paneByPID, firstErr
}

func findPane(terminals []pane, id redact.Name) (terminal pane, found bool) {
	index := slices.IndexFunc(terminals, func(p pane) bool { return formatPaneID(p.ID) == id })
	if index < 0 {
		return pane{}, false
	}
	return terminals[index], true
}

// FindFocusedPane implements panes.Manager.
func (Manager) FindFocusedPane(ctx context.Context, m *sources.Machine, socket, _ string) redact.Name {
	s := server(socket)
	focused, _ := s.queryFocusedPane(ctx, m) // empty on an error, which Focus reports
	isCurrentPane := focused.String() == terminalPrefix+m.Getenv("ZELLIJ_PANE_ID")
	if !isCurrentPane {
		return focused
	}
	// A key binding runs this process in a floating pane, above the pane that had the focus.
	terminals, _ := s.listTerminals(ctx, m) // on an error, fall back to the floating pane
	for _, p := range terminals {
		if p.isInActiveTab && p.IsFocused && !p.IsFloating {
			return formatPaneID(p.ID)
		}
	}
	return focused
}

// queryFocusedPane returns an empty name if no client is attached.
func (s server) queryFocusedPane(ctx context.Context, m *sources.Machine) (redact.Name, error) {
	const paneColumn = 1 // of CLIENT_ID, ZELLIJ_PANE_ID and RUNNING_COMMAND
	output, err := s.runQuery(ctx, m, "list-clients")
	_, clients, _ := strings.Cut(string(output), "\n")
	fields := strings.Fields(clients)
	if err != nil || len(fields) <= paneColumn {
		return redact.Name{}, err
	}
	return redact.NewName(fields[paneColumn]), nil
}

// Focus implements panes.Manager.
func (Manager) Focus(ctx context.Context, m *sources.Machine, target report.Pane, _ string) ([]string, error) {
	s := server(target.Server)
	sessionName := s.findSessionName(m)
	callerSession := s.findCallerSession(m)
	if callerSession != "" {
		if sessionName == "" {
			return nil, report.Unavailable // switch-session would create a session that is named after the ID
		}
		caller := s.newClient(m)
		caller.session = callerSession
		_, err := caller.runAction(ctx, "switch-session", "--pane-id", target.ID.String(), "--", sessionName)
		if err == nil {
			return nil, nil
		}
		// Releases before 0.44 cannot switch, so the pane is focused in its own session.
	}
	focused, err := s.queryFocusedPane(ctx, m)
	if err != nil || focused == target.ID {
		return nil, err
	}
	if focused.IsEmpty() && sessionName == "" {
		return nil, report.Unavailable
	}
	if focused.IsEmpty() {
		return []string{name, "attach", sessionName}, nil
	}
	_, err = s.runAction(ctx, m, "focus-pane-id", target.ID.String())
	if errors.Is(err, errUnknownAction) {
		return nil, s.cycleFocusTo(ctx, m, target.ID)
	}
	return nil, err
}

// cycleFocusTo is for releases before 0.44.1, which can only select a tab and then focus the next pane.
func (s server) cycleFocusTo(ctx context.Context, m *sources.Machine, id redact.Name) error {
	const extraSteps = 2 // one selects the tab, one toggles the floating layer
	terminals, err := s.listTerminals(ctx, m)
	if err != nil {
		return err
	}
	target, found := findPane(terminals, id)
	if !found {
		return report.Unavailable
	}
	step := []string{"go-to-tab", strconv.Itoa(target.Tab + 1)}
	for range len(terminals) + extraSteps {
		_, err := s.runAction(ctx, m, step...)
		if err != nil {
			return err
		}
		focused, err := s.queryFocusedPane(ctx, m)
		if err != nil || focused == id {
			return err
		}
		current, listed := findPane(terminals, focused)
		isFloating := current.IsFloating || !listed // an unlisted pane is the new floating pane of this process
		step = []string{"focus-next-pane"}
		if isFloating != target.IsFloating {
			step = []string{"toggle-floating-panes"}
		}
	}
	return report.Unsupported
}

// ListOpened implements panes.Opener. Zellij has no user options, so the label is the pane's name.
func (Manager) ListOpened(ctx context.Context, m *sources.Machine, socket string) (map[string]report.Pane, error) {
	s := server(socket)
	terminals, err := s.listTerminals(ctx, m)
	opened := map[string]report.Pane{}
	for _, terminal := range terminals {
		opened[terminal.Title] = s.newPane(terminal.ID)
	}
	return opened, err
}

// Open implements panes.Opener.
func (Manager) Open(ctx context.Context, m *sources.Machine, socket, _ string, launch panes.Launch) (report.Pane, error) {
	s := server(socket)
	// The pane list may be one second old; the layout is current.
	layout, err := s.runQuery(ctx, m, "dump-layout")
	if err != nil || isRunning(string(layout), launch.Args) {
		return report.Pane{}, err
	}
	// With --direction, Zellij creates no pane while a floating pane, such as that of a key binding, has the focus.
	args := []string{"new-pane", "--close-on-exit", "--name", launch.Label, "--"}
	_, err = s.runAction(ctx, m, append(args, launch.Args...)...)
	return report.Pane{}, err
}

// isRunning reports whether layout has a command with the last two of args: a verb or flag, and a
// session ID. A layout omits the names of such panes.
func isRunning(layout string, args []string) bool {
	suffix := args[max(len(args)-2, 0):]
	return strings.Contains(layout, `"`+strings.Join(suffix, `" "`)+`"`)
}
