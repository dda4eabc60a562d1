package panes

import (
	"cmp"
	"slices"

	"agentsview/report"
	"agentsview/report/redact"
)

// locateSession tries the session's process, then terminal titles, then the agent's records of its clients.
func (l *locator) locateSession(s *report.Observation) Location {
	own, isOwnerInPane := l.paneByPID[s.PID]
	if isOwnerInPane {
		return newPaneLocation(own.Pane)
	}
	viewer := l.findViewerByTitle(s)
	if viewer != 0 {
		return newPaneLocation(l.getViewerPane(viewer, s))
	}
	for _, client := range l.clients[s.Key()] {
		_, isInPane := l.paneByPID[client.PID]
		if isInPane {
			return newPaneLocation(l.getViewerPane(client.PID, s))
		}
	}
	if s.Viewers.FindLastProcess != nil && len(l.viewers[s.Viewers.Program]) > 0 {
		last, isInPane := l.paneByPID[s.Viewers.FindLastProcess()]
		if isInPane {
			return newPaneLocation(last.Pane)
		}
	}
	reason := l.findNoPaneReason(s)
	mayBeInTerminal := reason != report.InNoTerminal
	location := Location{InTerminal: mayBeInTerminal || hasOwnInterface(s), NoPaneReason: reason}
	if mayBeInTerminal && len(l.problems) > 0 {
		location.NoPaneReason = report.SearchFailed
	}
	return location
}

// hasOwnInterface reports whether s is live in a program with its own UI, such as an editor. Opening s would start a second copy.
func hasOwnInterface(s *report.Observation) bool {
	isApplication := s.Via == report.ViaEditor || s.Via == report.ViaDesktop || s.Via == report.ViaSDK
	isStandaloneTerminal := s.Via == report.ViaTerminal && s.Viewers.Program == ""
	return s.Alive && s.PID != 0 && (isApplication || isStandaloneTerminal)
}

// getViewerPane returns the pane of the process pid. If that client has several tabs, the title of s is appended to Tab.
func (l *locator) getViewerPane(pid int, s *report.Observation) report.Pane {
	pane := l.paneByPID[pid].Pane
	hasTabs := slices.ContainsFunc(l.clients[s.Key()], func(c report.Client) bool { return c.PID == pid && c.HasTabs })
	if hasTabs {
		pane.Tab = pane.Tab.AppendLevel(s.Title)
	}
	return pane
}

func (l *locator) findNoPaneReason(s *report.Observation) report.NoPaneReason {
	hasClient := len(l.clients[s.Key()]) > 0
	if hasClient || l.hasVisibleTerminal(s) {
		return report.OutsidePanes
	}
	mayDisplaySession := func(pid int) bool { return l.mayDisplay(pid, s) }
	if slices.ContainsFunc(l.viewers[s.Viewers.Program], mayDisplaySession) {
		return report.TerminalAmbiguous
	}
	return report.InNoTerminal
}

// hasVisibleTerminal reports whether the process of s has a terminal that the user can see.
func (l *locator) hasVisibleTerminal(s *report.Observation) bool {
	if s.Via == report.ViaBackground {
		return false // its terminal belongs to the supervisor
	}
	owner, found := l.lookupProcess(s.PID)
	if found {
		return owner.Terminal != 0
	}
	return s.Alive && s.Via == report.ViaTerminal // the PID may be from a container
}

// mayDisplay reports whether the evidence allows that the process pid has s open.
func (l *locator) mayDisplay(pid int, s *report.Observation) bool {
	title := l.paneByPID[pid].Title
	if s.Viewers.MatchesTitle(title) {
		return true
	}
	if s.Viewers.ListClients != nil {
		return false // the client records would list pid
	}
	if l.isOccupied(pid) {
		return false
	}
	directory := l.getWorkingDirectory(pid)
	isUnknown := directory.IsEmpty() || s.Directory.IsEmpty()
	return isUnknown || s.Directory.IsUnder(directory) || directory.IsUnder(s.Directory)
}

// isOccupied reports whether the viewer runs or displays some session. The result is
// cached, because it is needed for every session without a pane.
func (l *locator) isOccupied(pid int) bool {
	isOccupied, isCached := l.occupiedByPID[pid]
	if !isCached {
		title := l.paneByPID[pid].Title
		isOccupied = slices.ContainsFunc(l.sessions, func(s report.Observation) bool { return s.PID == pid || s.Viewers.MatchesTitle(title) })
		l.occupiedByPID[pid] = isOccupied
	}
	return isOccupied
}

// findViewerByTitle returns the PID of a viewer whose title matches only s, or 0. It prefers one in the directory of s.
func (l *locator) findViewerByTitle(s *report.Observation) int {
	best := 0
	for _, pid := range l.viewers[s.Viewers.Program] {
		info, isInPane := l.paneByPID[pid]
		if !isInPane || !s.Viewers.MatchesTitle(info.Title) {
			continue
		}
		directory := l.getWorkingDirectory(pid)
		if l.matchesOtherSession(s, info, directory) {
			continue
		}
		if isInDirectory(s, directory) {
			return pid
		}
		best = cmp.Or(best, pid)
	}
	return best
}

// matchesOtherSession reports whether a viewer in directory could equally display another session of the same program.
func (l *locator) matchesOtherSession(s *report.Observation, info PaneInfo, directory redact.Path) bool {
	for i := range l.sessions {
		other := &l.sessions[i]
		if other.Viewers.Program != s.Viewers.Program || other.Key() == s.Key() {
			continue
		}
		otherPane := l.paneByPID[other.PID].Pane
		isInOtherPane := otherPane.IsKnown() && !otherPane.Equal(info.Pane)
		isExcludedByDirectory := isInDirectory(s, directory) && !other.Directory.IsEmpty() && !isInDirectory(other, directory)
		if !isInOtherPane && !isExcludedByDirectory && other.Viewers.MatchesTitle(info.Title) {
			return true
		}
	}
	return false
}

func isInDirectory(s *report.Observation, directory redact.Path) bool {
	return !directory.IsEmpty() && s.Directory.Equal(directory)
}

// getWorkingDirectory returns an empty path if the directory of pid cannot be read.
func (l *locator) getWorkingDirectory(pid int) redact.Path {
	directory, _ := l.machine.Processes.Cwd(pid)
	return redact.NewPath(directory)
}

// readTerminalState returns the zero value if the pane's content may be stale or may belong to another session.
func (l *locator) readTerminalState(s *report.Observation) report.TerminalState {
	for _, pid := range append([]int{s.PID}, l.viewers[s.Viewers.Program]...) {
		info := l.paneByPID[pid]
		if !info.Pane.Equal(s.Pane) {
			continue
		}
		process, err := l.machine.Processes.Lookup(pid)
		isCurrent := err == nil && !process.Stopped
		if !isCurrent || mayDisplayOther(s, l.sessions, info) {
			break
		}
		return report.TerminalState{Title: info.Title, Blocked: info.Blocked}
	}
	return report.TerminalState{}
}

// mayDisplayOther reports whether the pane has other sessions of the same agent, and its title does not match s alone.
func mayDisplayOther(s *report.Observation, sessions []report.Observation, info PaneInfo) bool {
	for i := range sessions {
		other := &sessions[i]
		sharesPane := other != s && other.Harness == s.Harness && other.Pane.Equal(info.Pane)
		if !sharesPane || other.FromPaneManager {
			continue
		}
		if !s.Viewers.MatchesTitle(info.Title) || other.Viewers.MatchesTitle(info.Title) {
			return true
		}
	}
	return false
}
