package monitor

import (
	"context"
	"slices"
	"time"

	"agentsview/report"
	"agentsview/report/redact"
	"agentsview/sources"
	"agentsview/sources/deadline"
	"agentsview/sources/panes"
)

// maxMetricsDelay is how long after a session's last activity its status line is expected to have stored the metrics.
const maxMetricsDelay = time.Minute

// metricsTimeout keeps an unresponsive server from delaying a command that has a long timeout.
const metricsTimeout = 2 * time.Second

// applyMetrics adds the limits and context percentages that agents have passed to a status line.
func (p *pipeline) applyMetrics(ctx context.Context) {
	needsStored := p.request.LocatePanes || p.request.ReadsMetrics
	switch {
	case !needsStored:
		p.shared.metrics = p.readCachedMetrics()
	case !p.usedPaneCache:
		p.shared.metrics = p.readStoredMetrics(ctx)
	}
	all := p.shared.metrics
	if p.request.Metrics != nil {
		all = sources.MergeMetrics(all, *p.request.Metrics)
	}
	for i := range all {
		p.applyContextPercent(&all[i])
	}
	p.snapshot.Limits = report.MergeLimits(append(p.snapshot.Limits, p.listLimits(all, p.listReadHomes)...), p.machine.Now)
}

// readCachedMetrics returns nil unless an earlier stage has queried the pane manager.
func (p *pipeline) readCachedMetrics() []sources.Metrics {
	for _, manager := range p.ListEnabledManagers(p.request) {
		reader, storesMetrics := manager.(panes.MetricsReader)
		if storesMetrics {
			return reader.ReadCachedMetrics(p.machine)
		}
	}
	return nil
}

func (p *pipeline) readStoredMetrics(ctx context.Context) []sources.Metrics {
	if len(p.Agents) == 0 {
		return nil
	}
	ctx, cancel := deadline.WithReserve(ctx)
	defer cancel()
	ctx, cancelQuery := context.WithTimeout(ctx, metricsTimeout)
	defer cancelQuery()
	for _, manager := range p.ListEnabledManagers(p.request) {
		reader, storesMetrics := manager.(panes.MetricsReader)
		if storesMetrics {
			// The pane search reports a server that does not respond.
			metrics, _ := deadline.RunJob(ctx, func(ctx context.Context) ([]sources.Metrics, error) { return reader.ReadMetrics(ctx, p.machine), nil })
			return metrics
		}
	}
	return nil
}

func (p *pipeline) applyContextPercent(metrics *sources.Metrics) {
	if metrics.ContextPercent == nil {
		return
	}
	isFromRequest := p.request.Metrics != nil && p.request.Metrics.Session == metrics.Session
	for _, family := range p.families {
		root := family.Root
		hasID := func(id report.ID) bool { return id != "" && sources.HashText(string(id)) == metrics.Session }
		isSameSession := (hasID(root.ID) || hasID(root.Alias)) && root.Host.IsEmpty() && sources.HashText(root.Source.String()) == metrics.Agent
		isOutdated := !isFromRequest && root.Updated.Sub(metrics.Changed) > maxMetricsDelay && root.ContextTokens != metrics.ContextTokens
		if isSameSession && !isOutdated {
			root.ContextPercent = metrics.ContextPercent
		}
	}
}

// listLimits returns the limits of the enabled agents, with the names and the homes that the hashes stand for.
func (p *pipeline) listLimits(all []sources.Metrics, listHomes func(agent string) []string) []report.Limit {
	var limits []report.Limit
	for _, metrics := range all {
		agentIndex := slices.IndexFunc(p.Agents, func(agent sources.Agent) bool { return sources.HashText(agent.Info().Name) == metrics.Agent })
		if agentIndex < 0 {
			continue
		}
		name := p.Agents[agentIndex].Info().Name
		if p.request.Disabled[name] {
			continue
		}
		homes := listHomes(name)
		homeIndex := slices.IndexFunc(homes, func(home string) bool { return sources.HashText(home) == metrics.Home })
		for _, limit := range metrics.Limits {
			limit.Harness = redact.NewName(name)
			if homeIndex >= 0 {
				limit.Home = redact.NewPath(homes[homeIndex])
			}
			limits = append(limits, limit)
		}
	}
	return limits
}

// listReadHomes returns the homes in which this snapshot has read the sessions of agent.
func (p *pipeline) listReadHomes(agent string) []string {
	for _, source := range p.activeSources {
		if source.info.Name != agent || source.hasFailed { // an abandoned call may still write to the reader
			continue
		}
		return listReaderHomes(source.reader)
	}
	return nil
}
