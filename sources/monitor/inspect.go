package monitor

import (
	"cmp"
	"context"
	"slices"
	"time"

	"agentsview/report"
	"agentsview/report/harness"
	"agentsview/report/query"
	"agentsview/sources"
	"agentsview/sources/deadline"
	"agentsview/sources/inspect"
)

// A Subject selects what to inspect. If Session and Agent are both empty, the default session is used.
type Subject struct {
	Session   query.Reference
	Agent     string // only this agent's catalogs in Directory, and no session
	Directory string
}

// Sections is the set of requested harness sections.
type Sections = [harness.SectionCount]bool

// Inspect returns the harness summary of a session or, without one, the catalogs of the directory. If subject.Session
// matches no session or several, the summary is nil and the snapshot holds the matches.
func (m *Monitor) Inspect(ctx context.Context, request Request, subject Subject, requested Sections) (*harness.Summary, report.Snapshot) {
	startTime := time.Now()
	p := m.newPipeline(request, &sharedState{})
	switch {
	case subject.Session != "":
		p = m.findSessions(ctx, request, subject.Session)
		if len(p.families) != 1 {
			return nil, p.snapshot
		}
	case subject.Agent == "":
		p.run(ctx)
	}

	if p.usesHistoryTimeout {
		startTime = time.Now()
	}
	// The catalogs get at least a quarter of the timeout, however long the sessions took.
	const minShareDivisor = 4
	ctx, cancel := context.WithTimeout(ctx, max(request.Timeout-time.Since(startTime), request.Timeout/minShareDivisor))
	defer cancel()
	var session *report.Observation
	switch {
	case subject.Session != "":
		session = p.families[0].Root
	case subject.Agent == "":
		isDemo := func(s *report.Observation) bool { return s.Source.String() == sources.DemoSource } // in no real directory
		session = cmp.Or(p.findDefaultSession(ctx, subject.Directory), p.findLatest(isDemo))
	}

	if session == nil {
		summary := harness.MergeCatalogs(p.inspectDirectory(ctx, inspect.Inspection{Directory: subject.Directory}, subject.Agent, requested))
		summary.Problems = append(summary.Problems, p.snapshot.Problems...)
		return summary, p.snapshot
	}
	summary := p.inspectSession(ctx, session, requested)
	summary.Title = session.Title
	for _, problem := range p.snapshot.Problems {
		if problem.Source == session.Source || problem.Source == request.Settings.Name {
			summary.Problems = append(summary.Problems, problem)
		}
	}
	return summary, p.snapshot
}

// findAgent returns the local agent that reported s.
func (p *pipeline) findAgent(s *report.Observation) (agent sources.Agent, found bool) {
	index := slices.IndexFunc(p.Agents, func(agent sources.Agent) bool { return agent.Info().Name == s.Source.String() })
	if index < 0 || !s.Host.IsEmpty() {
		return nil, false
	}
	return p.Agents[index], true
}

// findSummaryFiller returns the FillSummary of the source that reported s, or nil.
func (p *pipeline) findSummaryFiller(s *report.Observation) func(*harness.Summary) {
	for _, source := range p.Sources {
		if source.Name == s.Source.String() {
			return source.FillSummary
		}
	}
	return nil
}

func (p *pipeline) canInspect(s *report.Observation) bool {
	_, found := p.findAgent(s)
	return found
}

func (p *pipeline) inspectSession(ctx context.Context, s *report.Observation, requested Sections) *harness.Summary {
	agent, found := p.findAgent(s)
	switch {
	case !s.Host.IsEmpty():
		return inspect.NewUnavailableSummary(s, requested, harness.OnAnotherMachine)
	case !found:
		summary := inspect.NewUnavailableSummary(s, requested, harness.OnlyPaneKnown)
		fillSummary := p.findSummaryFiller(s)
		if fillSummary != nil {
			fillSummary(summary)
		}
		return summary
	}
	return p.inspectAgent(ctx, agent, inspect.Inspection{Observation: s, Directory: s.Directory.OnDisk()}, requested)
}

// inspectDirectory returns the catalogs of the named agent, or of each that is installed.
func (p *pipeline) inspectDirectory(ctx context.Context, in inspect.Inspection, onlyAgent string, requested Sections) []*harness.Summary {
	var summaries []*harness.Summary
	for _, agent := range p.Agents {
		isRequested := onlyAgent == "" || onlyAgent == agent.Info().Name
		if !isRequested || p.request.Disabled[agent.Info().Name] {
			continue
		}
		summary := p.inspectAgent(ctx, agent, in, requested)
		if summary != nil {
			summaries = append(summaries, summary)
		}
	}
	return summaries
}

// inspectAgent returns nil if there is no session and the agent is not installed.
func (p *pipeline) inspectAgent(ctx context.Context, agent sources.Agent, in inspect.Inspection, requested Sections) *harness.Summary {
	in.Machine = p.machine
	type presence struct {
		homes     []string
		installed bool
	}
	found, err := deadline.RunJob(ctx, func(context.Context) (presence, error) {
		var discarded sources.Result
		finder := newHomeFinder(p.machine)
		processes, _ := listAgentProcesses(agent.Info(), p.machine) // the snapshot reports this error
		homes := finder.findHomes(agent.Info().Homes, appendProcessHomes(p.request.Homes[agent.Info().Name], processes), &discarded)
		// An inaccessible home is included, so that its sections are reported as partial.
		all := slices.Concat(homes.readable, homes.inaccessible)
		return presence{all, len(all) > 0 || finder.hasExtraPath(agent.Info().Homes)}, nil
	})
	if err != nil {
		return inspect.NewFailedSummary(agent, in.Observation, requested, err)
	}
	if in.Observation == nil && !found.installed {
		return nil
	}
	in.Homes = found.homes
	return inspect.Run(ctx, agent, in, requested)
}

// Diagnose is Snapshot with the problems of the catalogs too, in this directory and in the sessions' directories.
func (m *Monitor) Diagnose(ctx context.Context, request Request, directory string) report.Snapshot {
	p := m.newPipeline(request, &sharedState{})
	p.run(ctx)
	type catalogTarget struct {
		agent     string // empty for all
		directory string
	}
	const maxTargets = 50
	targets := []catalogTarget{{directory: directory}}
	for i := range p.families {
		s := p.families[i].Root
		next := catalogTarget{s.Source.String(), s.Directory.OnDisk()}
		if len(targets) < maxTargets && p.canInspect(s) && !slices.Contains(targets, next) {
			targets = append(targets, next)
		}
	}
	var allSections Sections
	for key := range allSections {
		allSections[key] = true
	}
	ctx, cancel := context.WithTimeout(ctx, request.Timeout)
	defer cancel()
	for _, target := range targets {
		for _, summary := range p.inspectDirectory(ctx, inspect.Inspection{Directory: target.directory, DiskOnly: true}, target.agent, allSections) {
			p.snapshot.AddProblems(summary.Problems)
		}
	}
	return p.snapshot
}
