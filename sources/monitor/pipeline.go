package monitor

import (
	"context"
	"runtime/debug"
	"slices"

	"agentsview/report"
	"agentsview/report/merge"
	"agentsview/report/query"
	"agentsview/report/redact"
	"agentsview/sources"
)

// A pipeline takes one snapshot.
type pipeline struct {
	*Monitor
	request   Request
	machine   *sources.Machine
	shared    *sharedState
	recorder  *recorder // set by Follow if it uses file events
	timeRange report.TimeRange

	// The options of Find and SnapshotUnscoped.
	reference         query.Reference // if set, only the sessions that match it are kept
	search            sources.Search
	retainsOutOfScope bool
	// usesHistoryTimeout is set by Find to cover the listing too, or else by run if ended sessions are requested.
	usesHistoryTimeout bool

	activeSources    []*activeSource
	disabledNames    []string
	families         []*merge.Family
	directories      directoryInfo
	hasSearchedPanes bool
	usedPaneCache    bool // no pane manager was queried
	snapshot         report.Snapshot
}

func (m *Monitor) newPipeline(request Request, shared *sharedState) *pipeline {
	machine := m.NewMachine()
	if shared.fileCache != nil {
		machine.Cache = shared.fileCache
		machine.Processes.NameCache = &shared.fileCache.ProcessNames
	}
	return &pipeline{
		Monitor:   m,
		request:   request,
		machine:   machine,
		shared:    shared,
		timeRange: report.TimeRange{From: machine.Now.Add(-request.Since), All: request.All},
		snapshot:  report.Snapshot{Now: machine.Now},
	}
}

// run executes each stage once and leaves the result in p.snapshot.
func (p *pipeline) run(parent context.Context) {
	ctx, cancel := context.WithTimeout(parent, p.request.Timeout)
	defer cancel()
	historyCtx, cancelHistory := context.WithTimeout(parent, p.request.HistoryTimeout)
	defer cancelHistory()

	if p.request.LocatePanes {
		p.prefetchPanes(ctx)
	}
	if p.usesHistoryTimeout {
		ctx = historyCtx
	}
	p.discoverSources(ctx)
	p.listSessions(ctx)
	if p.request.HistoryTimeout > 0 && p.selectRequested() != nil {
		p.usesHistoryTimeout = true
		ctx = historyCtx
	}
	p.listEndedSessions(ctx)
	p.loadTitles(ctx)
	if p.usesHistoryTimeout {
		// The other stages query servers, which must not stall for as long as HistoryTimeout.
		ctx, cancel = context.WithTimeout(parent, p.request.Timeout)
		defer cancel()
	}
	p.groupSessions()
	p.releaseMemory()
	terminals := p.locatePanes(ctx)
	p.releaseMemory()
	p.resolveStates(terminals)
	p.discardViewers()
	p.resolveDirectories(ctx)
	p.loadDetails(ctx)
	p.closeSources() // frees the memory of the readers before the sessions are copied
	p.applyMetrics(ctx)
	p.markMissingEvidence(terminals)
	p.applyHide()
	p.releaseMemory()
	p.publishSessions()
}

// releaseMemory returns free memory to the system around the stages that copy every session of a long history.
// Such a copy needs contiguous pages, so it would add to the peak instead of reusing that memory.
func (p *pipeline) releaseMemory() {
	const minSessionCount = 10000
	if len(p.families) >= minSessionCount {
		debug.FreeOSMemory()
	}
}

// discardViewers frees the data of the readers that only the pane search needs.
func (p *pipeline) discardViewers() {
	for _, family := range p.families {
		family.Root.Viewers = report.Viewers{}
	}
}

// groupSessions turns the sessions of all sources into families within the time range.
func (p *pipeline) groupSessions() {
	var lists [][]report.Observation
	for _, source := range p.activeSources {
		lists = append(lists, source.sessions)
		source.sessions = nil
	}
	p.families = merge.GroupFamilyLists(lists, p.snapshot.Gaps)
	p.retainFamilies(p.isInTimeRange)
}

// resolveStates determines the final state of each root.
func (p *pipeline) resolveStates(terminals terminalResult) {
	for _, family := range p.families {
		family.ResolveAmbiguity(terminals.byRoot[family.Root.Key()])
		if terminals.isIncomplete {
			family.MarkAmbiguousTentative()
		}
		family.PropagateState()
		p.checkTitle(family, terminals.byRoot[family.Root.Key()])
	}
	if p.request.LocatePanes {
		p.markUnseen()
	}
}

// markMissingEvidence lets a filter distinguish a field that is empty from one that was not read.
func (p *pipeline) markMissingEvidence(terminals terminalResult) {
	failedSources := p.snapshot.ListFailedSources()
	for _, family := range p.families {
		root := family.Root
		suppliesDetails := func(source redact.Name) bool {
			return source == root.Source || source.String() == root.Host.String() || source.String() == directoriesSource
		}
		root.LacksDetails = slices.ContainsFunc(failedSources, suppliesDetails)
		root.LacksPaneSearch = !p.request.LocatePanes || terminals.isIncomplete
	}
}

func (p *pipeline) applyHide() {
	if p.request.Hide == nil {
		return
	}
	for _, family := range p.families {
		session := &family.Root.Session
		session.Hidden = session.Hidden || p.request.Hide(session)
	}
	p.retainFamilies(p.isInTimeRange)
}

// isInTimeRange also excludes a hidden session, unless the request includes all.
func (p *pipeline) isInTimeRange(root *report.Observation) bool {
	return p.timeRange.IncludesSession(root)
}

func (p *pipeline) retainFamilies(shouldRetain func(root *report.Observation) bool) {
	p.families = slices.DeleteFunc(p.families, func(family *merge.Family) bool { return !shouldRetain(family.Root) })
}

// publishSessions copies the roots into the snapshot.
func (p *pipeline) publishSessions() {
	p.snapshot.Sessions = make([]report.Session, len(p.families))
	p.snapshot.Tentative = nil
	for i, family := range p.families {
		p.snapshot.Sessions[i] = family.Root.Session
		if family.Root.Tentative {
			p.snapshot.Tentative = append(p.snapshot.Tentative, family.Root.Key())
		}
	}
}

// addProblem records err as a problem of the named source or stage.
func (p *pipeline) addProblem(source string, err error) {
	problem := report.NewProblem("", err)
	problem.Source = redact.NewName(source)
	p.snapshot.AddProblems([]report.Problem{problem})
}
