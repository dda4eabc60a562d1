// Package panes finds the pane that displays each session, from the process tree, terminal titles and the agents' client records.
// Each pane manager has a subpackage. If two sessions match one pane, neither is assigned to it.
package panes

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"agentsview/report"
	"agentsview/report/redact"
	"agentsview/sources"
	"agentsview/sources/internal/proc"
)

// A Manager is a terminal multiplexer. A client parameter is tmux's name for the calling
// terminal. If it is empty, the Manager infers it.
type Manager interface {
	Name() string
	// IsServer reports whether p is a server of this manager.
	IsServer(m *sources.Machine, p proc.Process) bool
	// PaneVariable returns the name of the environment variable that is set in every pane.
	PaneVariable() string
	// LocateProcesses returns the pane of each of processes, by PID. With an error, the result may be partial.
	LocateProcesses(ctx context.Context, m *sources.Machine, server proc.Process, processes []PaneProcess) (map[int]PaneInfo, error)
	// FindFocusedPane returns the ID of the pane that has the focus. It is empty if there is none
	// or the query fails; Focus then reports the error.
	FindFocusedPane(ctx context.Context, m *sources.Machine, server, client string) redact.Name
	// Focus selects pane. If no terminal is attached, it returns the command that attaches one.
	Focus(ctx context.Context, m *sources.Machine, pane report.Pane, client string) (attach []string, err error)
}

// An Opener is a Manager that can start a session in a new pane.
type Opener interface {
	// ListOpened returns the panes that Open created on server, by label.
	ListOpened(ctx context.Context, m *sources.Machine, server string) (map[string]report.Pane, error)
	// Open creates and focuses a pane, unless one has the same label. It returns the zero Pane if the ID is unknown.
	Open(ctx context.Context, m *sources.Machine, server, client string, launch Launch) (report.Pane, error)
}

// A Prefetcher is a Manager that can query its current server while the sources are still being read.
type Prefetcher interface {
	Prefetch(ctx context.Context, m *sources.Machine) error
}

// A HistoryProvider is a Manager that stores the previous state and pane of each session.
type HistoryProvider interface {
	// ReadHistory returns nil if the current server cannot be queried.
	ReadHistory(ctx context.Context, m *sources.Machine) History
}

// A History describes the sessions as they were before this snapshot.
type History interface {
	// WasLive reports whether the local session with this ID was in a live state.
	WasLive(source redact.Name, id report.ID) bool
	// CountLive returns how many sessions of source were in a live state.
	CountLive(source redact.Name) int
	// FindPane returns the pane in which session ran, if that is known and the pane still exists.
	FindPane(source redact.Name, session sources.KilledSession) report.Pane
}

// A MetricsReader is a Manager that stores the numbers that agents have passed to a status line.
type MetricsReader interface {
	// ReadMetrics returns nil if the current server cannot be queried.
	ReadMetrics(ctx context.Context, m *sources.Machine) []sources.Metrics
	// ReadCachedMetrics uses only the listings that are cached in m.
	ReadCachedMetrics(m *sources.Machine) []sources.Metrics
}

// An UnseenReader is a Manager that records which turns ended while their pane was not visible.
type UnseenReader interface {
	// ReadUnseen returns the unseen sessions of snapshot. It uses only the listings that are cached in m.
	ReadUnseen(m *sources.Machine, snapshot *report.Snapshot) map[report.Key]bool
}

// A Launch describes the command of a new pane.
type Launch struct {
	Label   string // identifies the session; has no character that is special to a manager
	Program string // the window name
	Args    []string
}

// A PaneProcess is an agent's process that runs in a pane.
type PaneProcess struct {
	PID     int
	RootPID int // the ancestor that is a child of the server
}

// A PaneInfo is a pane and the title of its terminal. Title is never printed.
type PaneInfo struct {
	Pane    report.Pane
	Title   string
	Blocked bool // the manager detects a pending request in the pane
}

// MatchRootProcesses returns the pane of each of processes, by PID. byRootPID is keyed by the PID of each pane's root process.
func MatchRootProcesses(processes []PaneProcess, byRootPID map[int]PaneInfo) map[int]PaneInfo {
	paneByPID := map[int]PaneInfo{}
	for _, paneProcess := range processes {
		info, isInPane := byRootPID[paneProcess.RootPID] // false in a popup
		if isInPane {
			paneByPID[paneProcess.PID] = info
		}
	}
	return paneByPID
}

// FindVariable returns the first non-empty value of the environment variable name in processes. If there
// is none, it returns the first error other than proc.ErrExited.
func FindVariable(m *sources.Machine, processes []PaneProcess, name string) (string, error) {
	var firstErr error
	for _, paneProcess := range processes {
		values, err := m.Processes.Getenv(paneProcess.PID, name)
		if values[0] != "" {
			return values[0], nil
		}
		if !errors.Is(err, proc.ErrExited) {
			firstErr = cmp.Or(firstErr, err)
		}
	}
	return "", firstErr
}

// IsServerExiting reports whether server exits within about 30 ms. A server stops responding before its process exits.
func IsServerExiting(ctx context.Context, m *sources.Machine, server proc.Process) bool {
	const maxAttempts, retryDelay = 10, 3 * time.Millisecond
	for range maxAttempts {
		_, err := m.Processes.Lookup(server.PID)
		if err != nil || ctx.Err() != nil {
			return errors.Is(err, proc.ErrExited)
		}
		time.Sleep(retryDelay)
	}
	return false
}

// FindManager returns the manager of pane, or nil if it has none.
func FindManager(managers []Manager, pane report.Pane) Manager {
	for _, manager := range managers {
		if manager.Name() == pane.Manager.String() {
			return manager
		}
	}
	return nil
}

// SelectFocused returns the candidates that have the focus of client. It queries each server once.
func SelectFocused(ctx context.Context, m *sources.Machine, managers []Manager, candidates []report.Pane, client string) []report.Pane {
	focusedIDByServer := map[string]redact.Name{}
	var focused []report.Pane
	for _, pane := range candidates {
		manager := FindManager(managers, pane)
		if manager == nil {
			continue
		}
		focusedID, isQueried := focusedIDByServer[pane.Server]
		if !isQueried {
			focusedID = manager.FindFocusedPane(ctx, m, pane.Server, client)
			focusedIDByServer[pane.Server] = focusedID
		}
		if focusedID == pane.ID {
			focused = append(focused, pane)
		}
	}
	return focused
}

// IsInsideManager reports whether a pane manager started this process.
func IsInsideManager(m *sources.Machine) bool {
	isSet := func(variable string) bool { return m.Getenv(variable) != "" }
	return slices.ContainsFunc([]string{"TMUX", "ZELLIJ", "HERDR_SOCKET_PATH"}, isSet)
}

// SelectInvoking returns the candidates from which a popup or a key binding, which
// runs in no pane, was invoked: the pane in $TMUX_PANE, or else the focused panes.
func SelectInvoking(ctx context.Context, m *sources.Machine, managers []Manager, candidates []report.Pane) []report.Pane {
	paneID := m.Getenv("TMUX_PANE")
	if paneID == "" {
		return SelectFocused(ctx, m, managers, candidates, "")
	}
	return slices.DeleteFunc(slices.Clone(candidates), func(pane report.Pane) bool {
		isOnCurrentServer := strings.HasPrefix(m.Getenv("TMUX"), pane.Server+",")
		return pane.ID.String() != paneID || !isOnCurrentServer
	})
}
