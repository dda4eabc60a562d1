package monitor

import (
	"context"
	"slices"

	"agentsview/report"
	"agentsview/report/harness"
	"agentsview/report/merge"
	"agentsview/report/redact"
	"agentsview/sources"
	"agentsview/sources/deadline"
	"agentsview/sources/inspect"
)

// FindUnused returns what the agents load in directory, and no session of its project used within request.Since.
func (m *Monitor) FindUnused(ctx context.Context, request Request, directory string) harness.UnusedReport {
	ctx, cancel := context.WithTimeout(ctx, request.Timeout)
	defer cancel()
	request.Ended = true
	request.Scope = Scope{Directory: directory, Project: true}
	p := m.newPipeline(request, &sharedState{})
	defer p.closeSources()

	var requested Sections
	for _, key := range append(harness.ListUnusedSections(), harness.Tools) {
		requested[key] = true
	}
	catalogs := p.inspectDirectory(ctx, inspect.Inspection{Directory: directory}, "", requested)
	p.listProjectSessions(ctx)

	var evidence harness.Evidence
	p.addListingGaps(&evidence)
	p.addSessionEvidence(ctx, &evidence, requested)
	for _, catalog := range catalogs {
		p.addDistinctProblems(catalog.Problems)
	}
	result := harness.UnusedReport{Now: p.machine.Now, SessionCount: len(p.families), Problems: p.snapshot.Problems}
	if !request.All {
		result.From = p.timeRange.From
	}
	result.Items, result.Gaps = evidence.FindUnused(catalogs)
	return result
}

// listProjectSessions is run without the stages that only serve a list: panes, states and hiding.
func (p *pipeline) listProjectSessions(ctx context.Context) {
	p.discoverSources(ctx)
	p.listSessions(ctx)
	p.listEndedSessions(ctx)
	for _, source := range p.activeSources {
		source.sessions = slices.Clone(source.sessions) // an abandoned job may still read the original
		for i := range source.sessions {
			// A session that a list omits has still used its items.
			source.sessions[i].Archived = false
			source.sessions[i].Hidden = false
		}
	}
	p.groupSessions()
	p.directories = p.readDirectories(ctx)
	p.retainFamilies(func(root *report.Observation) bool {
		mayBeInProject := root.Directory.IsEmpty() || p.isInScope(root)
		return mayBeInProject && p.canInspect(root)
	})
	p.loadDetails(ctx)
}

// addListingGaps records each agent whose sessions may not all be listed.
func (p *pipeline) addListingGaps(evidence *harness.Evidence) {
	for _, source := range p.activeSources {
		if source.info.Name == "" {
			continue
		}
		name := redact.NewName(source.Name)
		hasGap := slices.ContainsFunc(p.snapshot.Gaps, func(gap report.Gap) bool { return gap.Source.IsEmpty() || gap.Source == name })
		hasProblem := slices.ContainsFunc(p.snapshot.Problems, func(problem report.Problem) bool { return problem.Source == name })
		if source.hasFailed || hasGap || hasProblem {
			evidence.AddGap(name, harness.SessionUnreadable)
		}
	}
}

func (p *pipeline) addSessionEvidence(ctx context.Context, evidence *harness.Evidence, requested Sections) {
	summariesByFamily := make([][]*harness.Summary, len(p.families))
	err := sources.RunParallel(ctx, len(p.families), func(index int) {
		summariesByFamily[index] = p.inspectFamily(ctx, p.families[index], requested)
	})
	if err != nil {
		p.addProblem("harness", err)
	}
	for i, summaries := range summariesByFamily {
		root := p.families[i].Root
		if summaries == nil || root.IsUnrecorded || root.IsUnreadable() {
			evidence.AddGap(root.Source, harness.SessionUnreadable)
		}
		if summaries == nil {
			continue
		}
		evidence.AddSession(summaries[0], summaries[1:]...)
		hasCommands := len(summaries[0].Sections[harness.Commands].Items) > 0
		agent, isAgent := p.findAgent(root)
		recordsCommands := isAgent && agent.Info().RecordsCommands
		if hasCommands && !recordsCommands {
			evidence.AddGap(root.Source, harness.CommandsUnrecorded)
		}
		for _, summary := range summaries {
			p.addDistinctProblems(summary.Problems)
		}
	}
}

// inspectFamily returns the summary of the root, followed by that of each subagent that has its own transcript.
func (p *pipeline) inspectFamily(ctx context.Context, family *merge.Family, requested Sections) []*harness.Summary {
	root := family.Root
	summaries := []*harness.Summary{p.inspectSession(ctx, root, requested)}
	agent, _ := p.findAgent(root)
	archive, hasArchive := agent.(sources.SubagentArchive)
	if !hasArchive {
		return summaries
	}
	// After an error no record is inspected, which Evidence reports as unread subagents.
	records, _ := deadline.RunJob(ctx, func(ctx context.Context) ([]report.Record, error) {
		return archive.ListSubagentRecords(ctx, p.machine, root), nil
	})
	for _, record := range records {
		subagent := *root
		subagent.Record = record
		summaries = append(summaries, p.inspectSession(ctx, &subagent, requested))
	}
	return summaries
}

// addDistinctProblems skips duplicates, because every session reads the same catalogs.
func (p *pipeline) addDistinctProblems(problems []report.Problem) {
	for _, problem := range problems {
		if !slices.Contains(p.snapshot.Problems, problem) {
			p.snapshot.AddProblems([]report.Problem{problem})
		}
	}
}
