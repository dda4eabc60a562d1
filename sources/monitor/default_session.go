package monitor

import (
	"context"
	"slices"

	"agentsview/report"
	"agentsview/report/redact"
	"agentsview/sources/deadline"
	"agentsview/sources/internal/git"
	"agentsview/sources/panes"
)

// findDefaultSession returns the calling session, else the session in the current
// pane, else the latest session in directory, else nil.
func (p *pipeline) findDefaultSession(ctx context.Context, directory string) *report.Observation {
	caller := p.findLatest(func(session *report.Observation) bool { return session.IsCaller })
	if caller != nil {
		return caller
	}
	if p.request.Scope.Directory == "" {
		inCurrentPane := p.findInCurrentPane(ctx)
		if inCurrentPane != nil {
			return inCurrentPane
		}
	}
	inDirectory, err := deadline.RunJob(ctx, func(context.Context) (*report.Observation, error) {
		return p.findLatestInDirectory(directory), nil
	})
	if err != nil {
		p.addProblem(directoriesSource, err)
	}
	return inDirectory
}

func (p *pipeline) findInCurrentPane(ctx context.Context) *report.Observation {
	if !panes.IsInsideManager(p.machine) {
		return nil
	}
	// This process is located in the same search as the sessions, as one more session.
	self := report.Observation{PID: p.PID}
	roots := []report.Observation{self}
	for _, family := range p.families {
		roots = append(roots, *family.Root)
	}
	result := p.searchPanes(ctx, roots)
	p.applyLocations(result)

	currentPanes := []report.Pane{result.Locations[self.Key()].Pane}
	if !currentPanes[0].IsKnown() {
		var sessionPanes []report.Pane
		for _, family := range p.families {
			sessionPanes = append(sessionPanes, family.Root.Pane)
		}
		currentPanes = panes.SelectInvoking(ctx, p.machine, p.Managers, sessionPanes)
	}
	return p.findLatest(func(session *report.Observation) bool { return slices.ContainsFunc(currentPanes, session.Pane.Equal) })
}

// findLatestInDirectory prefers a session in directory itself to another one in the scope or the repository.
func (p *pipeline) findLatestInDirectory(directory string) *report.Observation {
	realPath := resolveSymlinks(redact.NewPath(directory))
	exactMatch := p.findLatest(func(session *report.Observation) bool {
		return p.canInspect(session) && resolveSymlinks(session.Directory).Equal(realPath)
	})
	if exactMatch != nil {
		return exactMatch
	}
	if p.request.Scope.Directory != "" {
		return p.findLatest(p.canInspect)
	}
	checkoutRoot := redact.NewPath(git.FindRepository(realPath.OnDisk()).Root)
	return p.findLatest(func(session *report.Observation) bool {
		return p.canInspect(session) && resolveSymlinks(session.Directory).IsUnder(checkoutRoot)
	})
}

// findLatest returns the most recently updated root that matches, or nil.
func (p *pipeline) findLatest(matches func(*report.Observation) bool) *report.Observation {
	var latest *report.Observation
	for _, family := range p.families {
		root := family.Root
		isLater := latest == nil || root.Updated.After(latest.Updated)
		if isLater && matches(root) {
			latest = root
		}
	}
	return latest
}
