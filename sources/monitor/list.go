package monitor

import (
	"cmp"
	"context"
	"slices"
	"time"

	"agentsview/report"
	"agentsview/report/redact"
	"agentsview/sources"
	"agentsview/sources/deadline"
)

type timedResult struct {
	sources.Result
	duration time.Duration
}

// listSessions lists all sources concurrently. An error, a panic or a timeout
// becomes a problem and a gap of that source only.
func (p *pipeline) listSessions(runCtx context.Context) {
	ctx, cancel := deadline.WithReserve(runCtx)
	defer cancel()
	query := sources.Query{TimeRange: p.timeRange, Search: p.search, Ended: p.request.Ended}
	startTime := time.Now()
	jobs := make([]deadline.Job[timedResult], len(p.activeSources))
	for i, source := range p.activeSources {
		jobs[i] = p.newJob(source, func(ctx context.Context, reader sources.Reader) timedResult {
			readStart := time.Now()
			result := reader.ListSessions(ctx, query)
			if source.info.TitleShowsRequests && slices.ContainsFunc(result.Sessions, p.mayNeedTitle) {
				p.prefetchPanes(runCtx) // overlaps with the sources that are still being read
			}
			return timedResult{result, time.Since(readStart)}
		})
	}
	for i, outcome := range deadline.RunJobs(ctx, jobs...) {
		source := p.activeSources[i]
		result := outcome.Value
		if outcome.Err != nil {
			source.hasFailed = true
			result.Fail("", outcome.Err)
			result.duration = time.Since(startTime)
		}
		source.killed = result.Killed
		p.addSessionsAndGaps(source, &result.Result)
		p.addSourceReport(source, &result)
	}
	for _, name := range p.disabledNames {
		notes := []report.Note{{Finding: report.DisabledBySettings}}
		p.snapshot.Sources = append(p.snapshot.Sources, report.SourceReport{Name: redact.NewName(name), Notes: notes})
	}
	p.addSettingsReport()
}

// addSessionsAndGaps labels the sessions and gaps of result with their source or host.
func (p *pipeline) addSessionsAndGaps(source *activeSource, result *sources.Result) {
	name := redact.NewName(source.Name)
	source.sessions = result.Sessions
	for i := range source.sessions {
		if source.Remote {
			source.sessions[i].Host = redact.NewHost(source.Name)
		} else {
			source.sessions[i].Source = name
		}
	}
	for _, limit := range result.Limits {
		limit.Harness = cmp.Or(limit.Harness, name)
		p.snapshot.Limits = append(p.snapshot.Limits, limit)
	}
	for _, gap := range result.Gaps {
		if source.Remote {
			gap.Host = redact.NewHost(source.Name)
		} else {
			gap.Source = name
		}
		if !slices.Contains(p.snapshot.Gaps, gap) {
			p.snapshot.Gaps = append(p.snapshot.Gaps, gap)
		}
	}
}

func (p *pipeline) addSourceReport(source *activeSource, result *timedResult) {
	name := redact.NewName(source.Name)
	for i := range result.Problems {
		result.Problems[i].Source = cmp.Or(result.Problems[i].Source, name)
	}
	programs := result.Programs
	if result.Installed {
		programs = []report.Program{{Name: name, Label: redact.NewName(source.info.Label), Version: redact.NewName(result.Version)}}
	}
	source.reportIndex = len(p.snapshot.Sources)
	p.snapshot.Sources = append(p.snapshot.Sources, report.SourceReport{
		Name:               name,
		Programs:           programs,
		SessionCount:       len(result.Sessions),
		Notes:              result.Notes,
		Problems:           result.Problems,
		UnmatchedProcesses: result.UnmatchedProcesses,
		Duration:           result.duration,
	})
	p.snapshot.Programs = append(p.snapshot.Programs, programs...)
	p.snapshot.Problems = append(p.snapshot.Problems, result.Problems...)
}

func (p *pipeline) addSettingsReport() {
	settings := p.request.Settings
	if settings.Name.IsEmpty() {
		return
	}
	p.snapshot.Sources = append(p.snapshot.Sources, settings)
	p.snapshot.Problems = append(p.snapshot.Problems, settings.Problems...)
	isHomeUnset := slices.ContainsFunc(settings.Problems, func(problem report.Problem) bool { return problem.Kind == report.NoHome })
	if isHomeUnset {
		// Without $HOME the default agent homes cannot be located, and any session may be in one.
		p.snapshot.Gaps = append(p.snapshot.Gaps, report.Gap{Home: redact.NewPath("~")})
	}
}
