package monitor

import (
	"context"
	"slices"
	"time"

	"agentsview/sources/deadline"
	"agentsview/sources/internal/proc"
)

const (
	// discoveryTimeout limits the stat calls on agent homes, which block on an unresponsive mount.
	discoveryTimeout = 10 * time.Millisecond
	discoveryJobName = "discovery"
)

// discoverSources selects the sources to read, omitting those that are disabled or not installed.
func (p *pipeline) discoverSources(ctx context.Context) {
	homes := newHomeFinder(p.machine)
	for _, agent := range p.Agents {
		p.addSource(newAgentSource(agent, homes, p.request.Homes))
	}
	for _, source := range p.Sources {
		isAbsent := func() bool {
			return source.ProbePaths != nil && !slices.ContainsFunc(source.ProbePaths(p.machine), mayExist)
		}
		p.addSource(&activeSource{Source: source, isAbsent: isAbsent})
	}
	for _, remote := range p.request.Remotes {
		p.activeSources = append(p.activeSources, &activeSource{Source: remote})
	}
	if p.recorder != nil {
		for _, source := range p.activeSources {
			p.recorder.attach(source)
		}
	}
	if !p.request.Diagnostics { // doctor reports the paths that each source checked
		p.removeAbsentSources(ctx)
	}
	if !p.request.LocatePanes && p.shared.paneCache == nil && p.machine.Getenv("TMUX") != "" {
		p.prefetchPanesIfLikely(ctx)
	}
}

// prefetchPanesIfLikely starts the pane query before any source is read, because it takes as long as most of them.
func (p *pipeline) prefetchPanesIfLikely(ctx context.Context) {
	candidates := slices.Clone(p.activeSources)
	go deadline.RecoverPanic(func() error { //nolint:errcheck // locatePanes makes the query if it is needed
		if slices.ContainsFunc(candidates, p.mayNeedPanes) {
			p.prefetchPanes(ctx)
		}
		return nil
	})
}

func (p *pipeline) mayNeedPanes(source *activeSource) bool {
	info := source.info
	if info.MayNeedPanes != nil {
		return info.MayNeedPanes(p.machine, p.timeRange.From)
	}
	if !info.TitleShowsRequests {
		return false
	}
	table := p.machine.Processes
	processes, _ := table.FilterByName(func(process proc.Process) bool { return info.MatchProcess(table, process) })
	return slices.ContainsFunc(processes, func(process proc.Process) bool { return process.Terminal != 0 })
}

func (p *pipeline) addSource(source *activeSource) {
	if p.request.Disabled[source.Name] {
		p.disabledNames = append(p.disabledNames, source.Name)
		return
	}
	p.activeSources = append(p.activeSources, source)
}

// removeAbsentSources probes all sources in one goroutine, which is much cheaper
// than starting one for each. If the probe times out, every source is kept.
func (p *pipeline) removeAbsentSources(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, discoveryTimeout)
	defer cancel()
	candidates := slices.Clone(p.activeSources)
	probe := func(context.Context) ([]*activeSource, error) {
		isAbsent := func(source *activeSource) bool { return source.isAbsent != nil && source.isAbsent() }
		return slices.DeleteFunc(candidates, isAbsent), nil
	}
	present, err := deadline.RunJob(ctx, p.shared.makeExclusive(discoveryJobName, probe))
	if err == nil {
		p.activeSources = present
	}
}
