package monitor

import (
	"context"
	"slices"
	"strings"

	"agentsview/report"
	"agentsview/report/merge"
	"agentsview/report/redact"
	"agentsview/sources"
	"agentsview/sources/deadline"
	"agentsview/sources/panes"
)

// An endedSelection says which ended sessions of one source belong in the snapshot.
type endedSelection struct {
	source *activeSource
	// isRequested selects the sessions that the request asks for. It is nil if there are none.
	isRequested func(report.ID) bool
	// hasJustExited selects the sessions that were live in the previous snapshot. It is nil if all are still listed.
	hasJustExited func(report.ID) bool
	// crashPanes holds the pane of each killed session whose pane still exists.
	crashPanes map[report.ID]report.Pane
}

func (s *endedSelection) isEmpty() bool {
	return s.isRequested == nil && s.hasJustExited == nil && len(s.crashPanes) == 0
}

// isListed reports whether the session is listed even if it did not crash.
func (s *endedSelection) isListed(id report.ID) bool {
	return s.isRequested != nil && s.isRequested(id) || s.hasJustExited != nil && s.hasJustExited(id)
}

func (s *endedSelection) matchesID(id report.ID) bool {
	return s.isListed(id) || s.crashPanes[id].IsKnown()
}

// listEndedSessions adds the sessions whose process has exited. It reads no history
// unless the request asks for them, or a session has just exited or was killed.
func (p *pipeline) listEndedSessions(ctx context.Context) {
	ctx, cancel := deadline.WithReserve(ctx)
	defer cancel()
	history := p.readPaneHistory(ctx)
	var selections []*endedSelection
	var jobs []deadline.Job[sources.Result]
	for _, source := range p.activeSources {
		if source.hasFailed || source.info.Name == "" {
			continue
		}
		selection := p.selectEnded(source, history)
		if selection.isEmpty() {
			continue
		}
		query := sources.HistoryQuery{TimeRange: p.timeRange, MatchesID: selection.matchesID}
		query.TimeRange.All = p.timeRange.All || p.request.MatchesEndedID != nil || selection.hasJustExited != nil && selection.isRequested == nil
		if p.search.ByID && selection.hasJustExited == nil && len(selection.crashPanes) == 0 {
			query.IDPrefix = strings.ToLower(p.search.Text)
		}
		selections = append(selections, selection)
		jobs = append(jobs, p.newJob(source, func(ctx context.Context, reader sources.Reader) sources.Result {
			return reader.(sources.HistoryReader).ListEndedSessions(ctx, query) // an agentReader
		}))
	}
	for i, outcome := range deadline.RunJobs(ctx, jobs...) {
		result := outcome.Value
		if outcome.Err != nil {
			selections[i].source.hasFailed = true
			result.Fail("", outcome.Err)
		}
		p.addEndedSessions(selections[i], &result)
	}
}

// readPaneHistory returns nil unless a session may have exited or crashed in a known pane.
func (p *pipeline) readPaneHistory(ctx context.Context) panes.History {
	hasKilledSession := slices.ContainsFunc(p.activeSources, func(source *activeSource) bool { return len(source.killed) > 0 })
	if !hasKilledSession && !p.request.TracksExits {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, p.request.Timeout) // ctx may have HistoryTimeout
	defer cancel()
	for _, manager := range p.ListEnabledManagers(p.request) {
		provider, hasHistory := manager.(panes.HistoryProvider)
		if hasHistory {
			// The pane search reports a server that does not respond.
			history, _ := deadline.RunJob(ctx, func(ctx context.Context) (panes.History, error) { return provider.ReadHistory(ctx, p.machine), nil })
			return history
		}
	}
	return nil
}

func (p *pipeline) selectEnded(source *activeSource, history panes.History) *endedSelection {
	name := redact.NewName(source.Name)
	selection := &endedSelection{
		source:        source,
		isRequested:   p.selectRequested(),
		hasJustExited: p.selectJustExited(source, history),
		crashPanes:    map[report.ID]report.Pane{},
	}
	for _, killed := range source.killed {
		if history == nil {
			break
		}
		pane := p.findCrashPane(name, killed, history)
		if pane.IsKnown() {
			selection.crashPanes[killed.ID] = pane
		}
	}
	return selection
}

// findCrashPane returns the pane in which killed ran, if it is on the server of history and still exists.
func (p *pipeline) findCrashPane(source redact.Name, killed sources.KilledSession, history panes.History) report.Pane {
	lastPane := p.shared.lastSessions[report.Key{Harness: source, ID: killed.ID}].Pane
	if !lastPane.IsKnown() {
		return history.FindPane(source, killed)
	}
	killed.PaneID = lastPane.ID.String()
	killed.StartTime = p.shared.lastTime
	pane := history.FindPane(source, killed)
	if !pane.Equal(lastPane) {
		return report.Pane{} // every server assigns the same IDs
	}
	return pane
}

func (p *pipeline) selectRequested() func(report.ID) bool {
	matchesID := p.request.MatchesEndedID
	switch {
	case p.search.ByID && p.isAnyListed(func(id report.ID) bool { return string(id) == p.search.Text }):
		return nil // no ended session can be a better match
	case p.search.ByID:
		return func(id report.ID) bool { return p.search.Matches(&report.Session{ID: id}) }
	case p.request.Ended || p.request.All:
		return func(report.ID) bool { return true }
	case matchesID == nil || p.isAnyListed(matchesID):
		return nil
	}
	return matchesID
}

func (p *pipeline) isAnyListed(matchesID func(report.ID) bool) bool {
	return slices.ContainsFunc(p.activeSources, func(source *activeSource) bool {
		return slices.ContainsFunc(source.sessions, func(session report.Observation) bool { return matchesID(session.ID) })
	})
}

func (p *pipeline) selectJustExited(source *activeSource, history panes.History) func(report.ID) bool {
	name := redact.NewName(source.Name)
	wasLive := func(id report.ID) bool {
		return p.shared.lastSessions[report.Key{Harness: name, ID: id}].State.IsLive()
	}
	liveCount := 0
	for _, session := range p.shared.lastSessions {
		if session.Host.IsEmpty() && session.Source == name && session.State.IsLive() {
			liveCount++
		}
	}
	if p.request.TracksExits && history != nil {
		wasLive = func(id report.ID) bool { return history.WasLive(name, id) }
		liveCount = history.CountLive(name)
	}
	stillListed := map[report.ID]bool{}
	for i := range source.sessions {
		if liveCount > 0 && wasLive(source.sessions[i].ID) {
			stillListed[source.sessions[i].ID] = true
		}
	}
	if len(stillListed) >= liveCount {
		return nil
	}
	return wasLive
}

func (p *pipeline) addEndedSessions(selection *endedSelection, result *sources.Result) {
	source := selection.source
	isListed := map[report.ID]bool{}
	for i := range source.sessions {
		isListed[source.sessions[i].ID] = true
		isListed[source.sessions[i].Alias] = true
	}
	ended := result.Sessions[:0]
	for _, session := range result.Sessions {
		session.Source = redact.NewName(source.Name)
		// A session whose live record could not be read may still be running.
		if isListed[session.ID] || report.AnyGapCovers(p.snapshot.Gaps, &session.Session) {
			continue
		}
		pane := selection.crashPanes[session.ID]
		hasJustExited := selection.hasJustExited != nil && selection.hasJustExited(session.ID)
		if p.mayBelongToUnreadProcess(&session, hasJustExited) {
			continue
		}
		// A reader selects by file times, and a file can be modified long after the last activity.
		isInRange := p.timeRange.IncludesTime(session.Updated) || session.Updated.IsZero()
		ignoresAge := hasJustExited || p.request.MatchesEndedID != nil
		session.IsRequested = selection.isListed(session.ID) && (isInRange || ignoresAge)
		session.HasExited = true
		if session.WasInterrupted && pane.IsKnown() && p.timeRange.IncludesTime(session.Updated) {
			session.Pane = pane
			session.SetState(report.Failed, report.Crashed)
			session.Inferred = false
			session.HasExited = false
		}
		if session.IsRequested || !session.HasExited {
			ended = append(ended, session)
		}
	}
	sourceReport := &p.snapshot.Sources[source.reportIndex]
	sourceReport.SessionCount += len(ended)
	for i := range result.Problems {
		result.Problems[i].Source = sourceReport.Name
	}
	p.snapshot.AddProblems(result.Problems)
	result.Sessions = source.sessions
	if len(ended) > 0 {
		ended = append(ended, source.sessions...)
		result.Sessions = ended
	}
	p.addSessionsAndGaps(source, result)
}

// mayBelongToUnreadProcess reports whether session could be that of a process whose session is not known.
func (p *pipeline) mayBelongToUnreadProcess(session *report.Observation, wasLive bool) bool {
	lastPID := p.shared.lastSessions[report.Key{Harness: session.Source, ID: session.ID}].PID
	return slices.ContainsFunc(p.snapshot.Gaps, func(gap report.Gap) bool {
		isUnreadProcess := gap.Source == session.Source && gap.PID != 0 && gap.ID == ""
		if !isUnreadProcess {
			return false
		}
		if wasLive {
			return lastPID == 0 || lastPID == gap.PID
		}
		process, err := p.machine.Processes.Lookup(gap.PID)
		return err != nil || process.StartedBefore(session.Updated)
	})
}

// isCrashedInPane reports whether the session is listed as crashed only because its pane still exists.
func isCrashedInPane(session *report.Observation) bool {
	return session.WasInterrupted && session.Reason == report.Crashed
}

// dismissReusedPanes ends the crashed state of each session whose pane now holds another session.
func (p *pipeline) dismissReusedPanes(locations map[report.Key]panes.Location) {
	for _, family := range p.families {
		root := family.Root
		if !isCrashedInPane(root) {
			continue
		}
		isReused := slices.ContainsFunc(p.families, func(other *merge.Family) bool {
			isLater := other.Root.Alive || other.Root.Updated.After(root.Updated)
			return other != family && isLater && locations[other.Root.Key()].Pane.Equal(root.Pane)
		})
		if isReused {
			sources.MarkInterrupted(root)
			root.HasExited = true
			root.Pane = report.Pane{}
			delete(locations, root.Key())
		}
	}
	p.retainFamilies(func(root *report.Observation) bool { return !root.HasExited || root.IsRequested })
}
