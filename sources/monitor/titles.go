package monitor

import (
	"agentsview/report"
	"agentsview/report/merge"
	"agentsview/sources"
)

// This file checks the records against the terminal title, so that a release whose
// records are misread cannot make a waiting or working session look finished.

// findAgentInfo returns the description of the local agent that reported session, or nil.
func (p *pipeline) findAgentInfo(session *report.Observation) *sources.AgentInfo {
	for _, source := range p.activeSources {
		if session.Host.IsEmpty() && source.info.Name == session.Source.String() {
			return &source.info
		}
	}
	return nil
}

// mayNeedTitle reports whether a terminal title could affect the state of a session that has just been listed.
func (p *pipeline) mayNeedTitle(session report.Observation) bool {
	return session.IsAmbiguous() || merge.CanTitleContradict(&session, p.machine.Now)
}

// needsTitleCheck reports whether the terminal title could change the state of session.
func (p *pipeline) needsTitleCheck(session *report.Observation) bool {
	if !merge.CanTitleContradict(session, p.machine.Now) {
		return false
	}
	info := p.findAgentInfo(session)
	return info != nil && info.TitleShowsRequests
}

func (p *pipeline) checkTitle(family *merge.Family, terminal report.TerminalState) {
	if terminal.Title == "" || !merge.CanTitleContradict(family.Root, p.machine.Now) {
		return
	}
	info := p.findAgentInfo(family.Root)
	if info == nil || info.ParseTitle == nil {
		return
	}
	state, isContradicted := family.GetTitleState(info.ParseTitle(terminal.Title))
	switch {
	case isContradicted && info.TitleShowsRequests:
		family.OverrideState(state)
	case isContradicted:
		family.Root.Inferred = true // status does not read this title, and must report the same state
	}
}
