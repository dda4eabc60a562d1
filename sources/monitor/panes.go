package monitor

import (
	"context"
	"slices"

	"agentsview/report"
	"agentsview/report/merge"
	"agentsview/report/redact"
	"agentsview/sources/deadline"
	"agentsview/sources/panes"
)

// A terminalResult holds the state of the terminal of each root.
type terminalResult struct {
	byRoot       map[report.Key]report.TerminalState
	isIncomplete bool // the pane search had a problem
}

// prefetchPanes starts the queries that locatePanes will wait for. Follow usually has the panes cached,
// and the marks need their baseline read as late as possible, so neither prefetches.
func (p *pipeline) prefetchPanes(ctx context.Context) {
	if p.shared.paneCache != nil || p.retainsOutOfScope {
		return
	}
	for _, manager := range p.ListEnabledManagers(p.request) {
		prefetcher, canPrefetch := manager.(panes.Prefetcher)
		if !canPrefetch {
			continue
		}
		go func() {
			ctx, cancel := deadline.WithReserve(ctx)
			defer cancel()
			_ = deadline.RecoverPanic(func() error { return prefetcher.Prefetch(ctx, p.machine) }) // locatePanes reports the error
		}()
	}
}

// locatePanes searches for panes if the request needs them or a state depends on a title. It runs
// before the scope is applied, because a session outside the scope still occupies its pane.
func (p *pipeline) locatePanes(ctx context.Context) terminalResult {
	hasCrash := slices.ContainsFunc(p.families, func(family *merge.Family) bool { return isCrashedInPane(family.Root) })
	locatesAll := p.request.LocatePanes || hasCrash
	agentsNeedingTerminal := map[redact.Name]bool{}
	for _, family := range p.families {
		if family.IsAmbiguous() || p.needsTitleCheck(family.Root) {
			agentsNeedingTerminal[family.Root.Harness] = true
		}
	}
	if len(agentsNeedingTerminal) == 0 && !locatesAll {
		return terminalResult{}
	}
	cache := p.shared.paneCache
	if cache != nil && !hasCrash {
		isCacheHit := cache.restoreLocations(p.families, p.machine.Now)
		if isCacheHit {
			p.usedPaneCache = true
			return terminalResult{byRoot: cache.terminals}
		}
	}

	exitedCount := 0
	for _, family := range p.families {
		if family.Root.HasExited {
			exitedCount++
		}
	}
	roots := make([]report.Observation, 0, len(p.families)-exitedCount)
	for _, family := range p.families {
		// The other sessions of such an agent are included, since one of them may own the pane.
		needsTerminal := agentsNeedingTerminal[family.Root.Harness]
		if !needsTerminal && !locatesAll {
			continue
		}
		root := *family.Root
		if root.HasExited {
			continue // no terminal shows it
		}
		if needsTerminal && !root.FromPaneManager && !isCrashedInPane(&root) {
			root.Pane = report.Pane{} // a pane copied from a manager's row has no terminal state
		}
		roots = append(roots, root)
	}
	ctx, cancel := deadline.WithReserve(ctx)
	defer cancel()
	result := p.searchPanes(ctx, roots)
	isIncomplete := len(result.Problems) > 0
	if hasCrash {
		p.dismissReusedPanes(result.Locations)
	}
	if p.request.LocatePanes {
		p.applyLocations(result)
	}
	if cache != nil {
		cache.storeLocations(p.families, p.machine.Now, !isIncomplete)
		cache.terminals = result.Terminals
	}
	return terminalResult{byRoot: result.Terminals, isIncomplete: isIncomplete}
}

// searchPanes takes ownership of roots, because a search that outlives its deadline keeps writing to them.
func (p *pipeline) searchPanes(ctx context.Context, roots []report.Observation) panes.LocateResult {
	p.hasSearchedPanes = true
	managers := p.ListEnabledManagers(p.request)
	result, err := deadline.RunJob(ctx, func(ctx context.Context) (panes.LocateResult, error) {
		return panes.Locate(ctx, p.machine, managers, roots), nil
	})
	if err != nil {
		problem := report.NewProblem("", err)
		problem.Source = redact.NewName(panes.SourceName)
		result.Problems = []report.Problem{problem}
	}
	p.snapshot.AddProblems(result.Problems)
	return result
}

// applyLocations keeps a pane that a pane manager's own row supplied.
func (p *pipeline) applyLocations(result panes.LocateResult) {
	for _, family := range p.families {
		root := family.Root
		location, isLocated := result.Locations[root.Key()]
		if root.Pane.IsKnown() {
			root.InTerminal = !isCrashedInPane(root)
		} else if isLocated {
			location.ApplyTo(&root.Session)
		}
	}
}

// markUnseen marks the roots whose turn ended while their pane was not visible.
func (p *pipeline) markUnseen() {
	// A session needs a pane to be unseen, but after a failed search it may have one that is not known.
	snapshot := p.snapshot
	for _, family := range p.families {
		if family.Root.Pane.IsKnown() || len(snapshot.Problems) > 0 {
			snapshot.Sessions = append(snapshot.Sessions, family.Root.Session)
			if family.Root.Tentative {
				snapshot.Tentative = append(snapshot.Tentative, family.Root.Key())
			}
		}
	}
	for _, manager := range p.ListEnabledManagers(p.request) {
		reader, tracksUnseen := manager.(panes.UnseenReader)
		if !tracksUnseen {
			continue
		}
		unseen := reader.ReadUnseen(p.machine, &snapshot)
		for _, family := range p.families {
			family.Root.Unseen = family.Root.Unseen || unseen[family.Root.Key()]
		}
	}
	if p.shared.paneCache != nil {
		p.shared.paneCache.hasUnseen = slices.ContainsFunc(p.families, func(family *merge.Family) bool { return family.Root.Unseen })
	}
}
