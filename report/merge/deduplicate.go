package merge

import (
	"slices"

	"agentsview/report"
)

// A predicate compares a session from an agent's records with a pane manager's row.
type predicate func(session, managerRow *report.Observation) bool

// A matchRule identifies a pane manager's row with a session from the agent's records.
type matchRule struct {
	matches predicate
	// isCertain is true if a match is sufficient to assign the row's pane to the session.
	isCertain bool
}

// mergeManagerRows removes each pane manager row that duplicates a session from the
// agent's records. The agent supplies the state, and the pane manager supplies the pane.
func mergeManagerRows(sessions []*report.Observation, gaps []report.Gap) []*report.Observation {
	var managerIndexes []int
	for i := range sessions {
		if sessions[i].FromPaneManager {
			managerIndexes = append(managerIndexes, i)
		}
	}
	if len(managerIndexes) == 0 {
		return sessions
	}
	// A manager's session ID can be stale, or inherited from a daemon that another
	// pane started. It therefore ranks below the process and the title.
	rules := []matchRule{
		{matches: hasConfirmedID, isCertain: true},
		{matches: hasSameProcess, isCertain: true},
		{matches: isInForeground, isCertain: true},
		{matches: hasSameTitle},
		{matches: hasSameID, isCertain: true},
		{matches: isClientInSameDirectory},
	}
	isPaired := make([]bool, len(sessions))
	for _, rule := range rules {
		for _, managerIndex := range managerIndexes {
			rule.pairRow(sessions, managerIndex, isPaired)
		}
	}
	merged := sessions[:0]
	for i, session := range sessions {
		if session.FromPaneManager && isPaired[i] {
			continue
		}
		if session.FromPaneManager && isInAgentGap(session.Session, gaps) {
			session.MarkUnreadable()
		}
		merged = append(merged, session)
	}
	return merged
}

// pairRow pairs the manager row at managerIndex with the sessions that the rule matches.
func (rule matchRule) pairRow(sessions []*report.Observation, managerIndex int, isPaired []bool) {
	managerRow := sessions[managerIndex]
	for i, session := range sessions {
		if !isAgentRecordFor(session, managerRow) || !rule.matches(session, managerRow) {
			continue
		}
		isEitherPaired := isPaired[managerIndex] || isPaired[i]
		if isEitherPaired && !rule.isCertain {
			continue
		}
		if rule.isCertain && !isPaired[managerIndex] {
			session.Pane = managerRow.Pane
			session.Alive = true
			if session.IsUnrecorded {
				session.SetState(managerRow.State, managerRow.Reason)
				session.Inferred = true
			}
			session.Unseen = session.HasEnded() && managerRow.Unseen
		}
		isPaired[managerIndex] = true
		isPaired[i] = true
	}
}

// isAgentRecordFor reports whether session comes from the records of the agent that managerRow names.
func isAgentRecordFor(session, managerRow *report.Observation) bool {
	return !session.FromPaneManager && session.Harness == managerRow.Harness && session.Host == managerRow.Host
}

// isInAgentGap reports whether the agent's own source, which takes precedence, may have missed managerRow.
func isInAgentGap(managerRow report.Session, gaps []report.Gap) bool {
	managerRow.Source = managerRow.Harness
	return report.AnyGapCovers(gaps, &managerRow)
}

func hasSameID(session, managerRow *report.Observation) bool {
	return session.ID == managerRow.ID || session.Alias == managerRow.ID
}

func hasConfirmedID(session, managerRow *report.Observation) bool {
	return hasSameID(session, managerRow) && (isInForeground(session, managerRow) || hasSameTitle(session, managerRow))
}

func hasSameProcess(session, managerRow *report.Observation) bool {
	return session.PID != 0 && session.PID == managerRow.PID && session.Parent == ""
}

// isInForeground also matches an agent behind a launcher, where neither process has the agent's name.
func isInForeground(session, managerRow *report.Observation) bool {
	return session.PID != 0 && slices.Contains(managerRow.ForegroundPIDs, session.PID) && session.Parent == ""
}

func hasSameDirectory(session, managerRow *report.Observation) bool {
	return session.Directory.Equal(managerRow.Directory)
}

// hasSameTitle is not certain, because another session may have the same title.
func hasSameTitle(session, managerRow *report.Observation) bool {
	return session.Parent == "" && hasSameDirectory(session, managerRow) && session.Viewers.MatchesTitle(managerRow.TerminalTitle)
}

// isClientInSameDirectory matches a client of a daemon for which the manager has no
// session ID, or a stale one. It only prevents one session from being counted twice.
func isClientInSameDirectory(session, managerRow *report.Observation) bool {
	hasNoID := managerRow.Alias == managerRow.ID
	mayHaveSameState := session.State == managerRow.State || session.IsAmbiguous() && isInTurn(managerRow.State)
	mayHaveStaleID := managerRow.Parent == "" && session.Alive && mayHaveSameState
	isShownByClient := session.Viewers.Program != "" && session.Parent == "" && !session.Archived
	isStateCompatible := session.Alive || session.IsUnreadable() || !managerRow.State.IsLive()
	return (hasNoID || mayHaveStaleID) && isShownByClient && isStateCompatible && hasSameDirectory(session, managerRow)
}
