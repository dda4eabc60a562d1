package merge

import (
	"slices"

	"agentsview/report"
)

// IsAmbiguous reports whether the pane title is needed to determine the state of any member.
func (f *Family) IsAmbiguous() bool {
	return f.Root.IsAmbiguous() || slices.ContainsFunc(f.Subagents, (*report.Observation).IsAmbiguous)
}

// MarkAmbiguousTentative marks the ambiguous members as tentative, for a pane search that
// failed: the next search may reverse the inferred state.
func (f *Family) MarkAmbiguousTentative() {
	for _, member := range f.listMembers() {
		member.Tentative = member.Tentative || member.IsAmbiguous()
	}
}

// ResolveAmbiguity resolves the ambiguous states from terminal, which all members share.
func (f *Family) ResolveAmbiguity(terminal report.TerminalState) {
	if !f.IsAmbiguous() {
		return
	}
	members := f.listMembers()
	// If a recorded request already explains the terminal, it is no evidence of a second request.
	hasRecordedRequest := slices.ContainsFunc(members, func(member *report.Observation) bool {
		return member.State == report.Awaiting && !member.IsAmbiguous()
	})
	if hasRecordedRequest {
		return
	}
	terminal.Blocked = terminal.Blocked || f.isBlockedInManager
	var requester *report.Observation
	for _, member := range members {
		if !member.IsAmbiguous() {
			continue
		}
		switch readSignal(member.Ambiguity, terminal) {
		case report.SignalAwaiting:
			if requester == nil || isPreferredRequester(member, requester) {
				requester = member
			}
		case report.SignalWorking:
			setResolvedStatus(member, member.Ambiguity.IfWorking)
		case report.NoSignal:
		}
	}
	if requester != nil {
		setResolvedStatus(requester, requester.Ambiguity.IfAwaiting)
		return
	}
	// The root may take Working from one member while another, still ambiguous, is awaiting input.
	if f.IsAmbiguous() {
		for _, member := range members {
			member.Inferred = member.Inferred || member.State == report.Working
		}
	}
}

// readSignal prefers the agent's title to the pane manager's screen detection, which can lag.
func readSignal(ambiguity *report.Ambiguity, terminal report.TerminalState) report.TitleSignal {
	signal := ambiguity.ParseTitle(terminal.Title)
	if signal == report.NoSignal && terminal.Blocked {
		return report.SignalAwaiting
	}
	return signal
}

// isPreferredRequester reports whether PropagateState would choose the request of a over
// that of b. Using the same order keeps the root's Since stable when a title appears.
func isPreferredRequester(a, b *report.Observation) bool {
	if a.State != b.State {
		return a.State == report.Awaiting
	}
	return a.Ambiguity.IfAwaiting.Since.Before(b.Ambiguity.IfAwaiting.Since)
}

func setResolvedStatus(session *report.Observation, status report.Status) {
	session.SetState(status.State, status.Reason)
	session.Since = status.Since
	session.Inferred = false
	session.Ambiguity = nil
}

// findBlockedRoots returns the roots for which a pane manager's row reports a request
// and can refer to no other session.
func findBlockedRoots(sessions []*report.Observation) map[report.Key]bool {
	blocked := map[report.Key]bool{}
	for i := range sessions {
		managerRow := sessions[i]
		if !managerRow.FromPaneManager || managerRow.State != report.Awaiting {
			continue
		}
		byProcess := findOnlyLiveRoot(sessions, managerRow, hasSameProcess)
		if byProcess == nil {
			byProcess = findOnlyLiveRoot(sessions, managerRow, isInForeground)
		}
		if byProcess != nil {
			blocked[byProcess.Key()] = true
		}
		// A manager's session ID alone can be stale, or belong to another client of the same daemon.
		byDirectory := findOnlyLiveRoot(sessions, managerRow, hasSameDirectory)
		if byDirectory != nil && hasSameID(byDirectory, managerRow) {
			blocked[byDirectory.Key()] = true
		}
	}
	return blocked
}

// findOnlyLiveRoot returns the live root that matches managerRow, or nil if none or several do.
func findOnlyLiveRoot(sessions []*report.Observation, managerRow *report.Observation, matches predicate) *report.Observation {
	var only *report.Observation
	for i := range sessions {
		session := sessions[i]
		isLiveRoot := session.Parent == "" && session.Alive
		if !isLiveRoot || !isAgentRecordFor(session, managerRow) || !matches(session, managerRow) {
			continue
		}
		if only != nil {
			return nil
		}
		only = session
	}
	return only
}
