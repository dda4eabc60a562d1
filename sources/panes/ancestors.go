package panes

import (
	"slices"
	"strings"

	"agentsview/report"
	"agentsview/sources/internal/proc"
)

// maxAncestors limits the walk from an agent's process to its server.
const maxAncestors = 64

// recordIfInPane assigns p to the nearest server among its ancestors, and reports whether there is one. Environment variables
// cannot identify that server: a Zellij that is started inside tmux inherits $TMUX.
func (l *locator) recordIfInPane(p proc.Process) bool {
	isInPane, isCached := l.isInPane[p.PID]
	if isCached {
		return isInPane
	}
	l.isInPane[p.PID] = false
	root := p
	var wrappers []int // ancestors that allocate a terminal and are not known to embed it
	for range maxAncestors {
		if root.Terminal == 0 {
			return false
		}
		parent, found := l.lookupProcess(root.Parent)
		if !found {
			return false
		}
		manager := l.findServerManager(parent)
		if manager != nil {
			paneProcess := PaneProcess{PID: p.PID, RootPID: root.PID}
			if !l.areWrappersInPane(wrappers, manager, paneProcess) {
				return false
			}
			l.addPaneProcess(manager, parent, paneProcess)
			return true
		}
		if parent.Terminal != root.Terminal && !embedsTerminal(parent) {
			wrappers = append(wrappers, parent.PID)
		}
		root = parent
	}
	l.addProblem(SourceName, report.TooLarge)
	return false
}

// areWrappersInPane distinguishes wrappers that draw in the pane from a terminal window that was launched from it.
// Such a window is not the pane's root process, and sets its own TERM.
func (l *locator) areWrappersInPane(wrappers []int, manager Manager, paneProcess PaneProcess) bool {
	if len(wrappers) == 0 {
		return true
	}
	values, err := l.machine.Processes.Getenv(paneProcess.PID, manager.PaneVariable(), "TERM")
	pane, term := values[0], values[1]
	if err != nil || pane == "" {
		return false
	}
	isRootWrapper := slices.Equal(wrappers, []int{paneProcess.RootPID})
	hasMultiplexerTerm := strings.HasPrefix(term, "tmux") || strings.HasPrefix(term, "screen")
	return isRootWrapper || hasMultiplexerTerm
}

// embedsTerminal reports whether p displays the terminal of its children inside its own.
func embedsTerminal(p proc.Process) bool {
	return slices.ContainsFunc([]string{"vim", "sudo", "script", "asciinema", "expect"}, p.HasName)
}

// findServerManager returns the manager of which p is a server, or nil.
func (l *locator) findServerManager(p proc.Process) Manager {
	for _, manager := range l.managers {
		if manager.IsServer(l.machine, p) {
			return manager
		}
	}
	return nil
}

func (l *locator) addPaneProcess(manager Manager, process proc.Process, paneProcess PaneProcess) {
	l.isInPane[paneProcess.PID] = true
	for i := range l.servers {
		existing := &l.servers[i]
		if existing.process.PID == process.PID {
			existing.paneProcesses = append(existing.paneProcesses, paneProcess)
			return
		}
	}
	l.servers = append(l.servers, server{manager: manager, process: process, paneProcesses: []PaneProcess{paneProcess}})
}
