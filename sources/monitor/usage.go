package monitor

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
	"time"
	"unique"

	"agentsview/report"
	"agentsview/report/redact"
	"agentsview/report/usage"
	"agentsview/sources"
	"agentsview/sources/deadline"
	"agentsview/sources/internal/models"
)

// A UsageRequest describes a usage report. Of Request, it uses Timeout, Scope, Homes, Disabled and Settings.
type UsageRequest struct {
	Request
	By     usage.Grouping
	From   time.Time              // zero for the entire history
	Prices map[string]usage.Price // by lower-case model name; they override every other price
	// Includes selects the sessions to count. It is nil to count all. The session has only a Harness, an ID and a Directory.
	Includes func(*report.Session) bool
	Progress *sources.Progress
}

// agentUsage is the scanned history of one agent.
type agentUsage struct {
	name  redact.Name
	homes []string // nil if the scan was abandoned
	*sources.UsageResult
}

// ScanUsage reads the history of every agent and returns its totals.
func (m *Monitor) ScanUsage(ctx context.Context, request UsageRequest) usage.Report {
	ctx, cancel := context.WithTimeout(ctx, request.Timeout)
	defer cancel()
	p := m.newPipeline(request.Request, &sharedState{})
	result := usage.Report{Now: p.machine.Now, From: request.From, By: request.By}

	storedMetrics := p.readStoredMetrics(ctx)
	scanned := p.scanAgents(ctx, result.From, request.Progress)
	counter := usageCounter{
		pipeline: p,
		request:  request,
		report:   &result,
		catalog:  models.NewCatalog(p.machine).WithDatabases(ctx, p.machine),
		projects: p.resolveProjects(ctx, scanned, request.By == usage.ByProject),

		excludedSessions: map[report.Key]bool{},
		includedOrigins:  map[*usage.Origin]bool{},
		pricedModels:     map[unique.Handle[usage.Model]]pricedModel{},
		totalsByKey:      map[usage.RowKey]*usage.Totals{},
	}
	scanned = append(scanned, p.listSourceUsage()...) // after resolveProjects, because their directories do not exist
	counter.countRequests(scanned)
	homesByAgent := map[string][]string{}
	for _, agent := range scanned {
		homesByAgent[agent.name.String()] = agent.homes
		for _, limit := range agent.Limits {
			limit.Harness = agent.name
			result.Limits = append(result.Limits, limit)
		}
		for i := range agent.Problems {
			agent.Problems[i].Source = agent.name
		}
		p.snapshot.AddProblems(agent.Problems)
	}
	p.addSettingsReport()
	result.Limits = append(result.Limits, p.listLimits(storedMetrics, func(agent string) []string { return homesByAgent[agent] })...)
	result.Limits = report.MergeLimits(result.Limits, result.Now)
	result.Problems = p.snapshot.Problems
	result.SortRows()
	return result
}

// scanAgents scans all agents concurrently. An agent that times out keeps the requests that it has read.
func (p *pipeline) scanAgents(ctx context.Context, from time.Time, progress *sources.Progress) []agentUsage {
	ctx, cancel := deadline.WithMargin(ctx)
	defer cancel()
	finder := newHomeFinder(p.machine)
	var names []redact.Name
	var scans []*sources.UsageScan
	var jobs []deadline.Job[struct{}]
	for _, agent := range p.Agents {
		info := agent.Info()
		scanner, recordsUsage := agent.(sources.UsageScanner)
		if !recordsUsage || p.request.Disabled[info.Name] {
			continue
		}
		scan := &sources.UsageScan{Machine: p.machine, From: from, Progress: cmp.Or(progress, &sources.Progress{})}
		names = append(names, redact.NewName(info.Name))
		scans = append(scans, scan)
		jobs = append(jobs, func(ctx context.Context) (struct{}, error) {
			processes, _ := listAgentProcesses(info, p.machine) // they only add homes
			var discovery sources.Result
			scan.Homes = finder.findHomes(info.Homes, appendProcessHomes(p.request.Homes[info.Name], processes), &discovery).readable
			for _, problem := range discovery.Problems {
				scan.Fail(problem.File.OnDisk(), problem.Kind)
			}
			if len(scan.Homes) > 0 || finder.hasExtraPath(info.Homes) {
				scanner.ScanUsage(ctx, scan)
			}
			return struct{}{}, nil
		})
	}
	scanned := make([]agentUsage, len(scans))
	for i, outcome := range deadline.RunJobs(ctx, jobs...) {
		scans[i].Fail("", outcome.Err)
		scanned[i] = agentUsage{name: names[i], UsageResult: scans[i].Close()}
		if outcome.Err == nil {
			scanned[i].homes = scans[i].Homes
		}
	}
	return scanned
}

// listSourceUsage returns the usage of the sources that are not agents.
func (p *pipeline) listSourceUsage() []agentUsage {
	var listed []agentUsage
	for _, source := range p.Sources {
		if source.ListUsage == nil {
			continue
		}
		for name, result := range source.ListUsage() {
			listed = append(listed, agentUsage{name: redact.NewName(name), UsageResult: result})
		}
	}
	return listed
}

// resolveProjects reads the directories of the requests into p.directories, and returns their repositories if requested.
func (p *pipeline) resolveProjects(ctx context.Context, scanned []agentUsage, needsRepositories bool) map[redact.Path]checkout {
	if !needsRepositories && p.request.Scope.Directory == "" {
		return nil
	}
	distinct := map[redact.Path]bool{}
	for _, agent := range scanned {
		for record := range agent.Requests.All() {
			distinct[record.Origin.Directory] = true
		}
	}
	directories := slices.Collect(maps.Keys(distinct))
	queries := directoryQueries{toResolve: directories}
	if needsRepositories {
		queries.toDescribe = directories
	}
	p.directories = p.queryDirectories(ctx, queries)
	return p.directories.checkouts
}

// A usageCounter adds requests to the rows of a report.
type usageCounter struct {
	pipeline *pipeline
	request  UsageRequest
	report   *usage.Report
	catalog  models.Catalog
	projects map[redact.Path]checkout

	excludedSessions map[report.Key]bool
	includedOrigins  map[*usage.Origin]bool
	pricedModels     map[unique.Handle[usage.Model]]pricedModel
	totalsByKey      map[usage.RowKey]*usage.Totals
}

// A pricedModel caches what is known about a model. price is nil if it has none.
type pricedModel struct {
	name  redact.Name
	price *usage.Price
}

// A requestGroup holds all that determines the row and the price of a request. Consecutive requests usually share one.
type requestGroup struct {
	origin *usage.Origin
	model  unique.Handle[usage.Model]
	period int64 // a local day consists of whole periods, in every time zone
}

func newRequestGroup(record *usage.Record) requestGroup {
	const periodSeconds = 15 * 60
	return requestGroup{record.Origin, record.Model, record.Time.Unix() / periodSeconds}
}

func (c *usageCounter) countRequests(scanned []agentUsage) {
	for _, agent := range scanned {
		var group requestGroup
		var model pricedModel
		var totals *usage.Totals // nil if the group is excluded
		for record := range agent.Requests.All() {
			if record.Time.Before(c.report.From) {
				continue
			}
			if newRequestGroup(record) != group {
				group = newRequestGroup(record)
				model, totals = c.findRow(agent.name, record)
			}
			if totals == nil {
				continue
			}
			totals.AddRecord(record, model.price)
			isUnpriced := model.price == nil && record.CostUSD == 0
			if isUnpriced && !slices.Contains(c.report.UnpricedModels, model.name) {
				c.report.UnpricedModels = append(c.report.UnpricedModels, model.name)
			}
		}
	}
	for key, totals := range c.totalsByKey {
		c.report.Rows = append(c.report.Rows, usage.Row{RowKey: key, Totals: *totals})
		c.report.Total.AddTotals(totals)
	}
	c.report.ExcludedCount = len(c.excludedSessions)
	slices.SortFunc(c.report.UnpricedModels, func(a, b redact.Name) int { return cmp.Compare(a.String(), b.String()) })
}

// findRow returns the model of record and the totals of its row, which are nil if the request excludes it.
func (c *usageCounter) findRow(agent redact.Name, record *usage.Record) (pricedModel, *usage.Totals) {
	isIncluded, isOriginKnown := c.includedOrigins[record.Origin]
	if !isOriginKnown {
		isIncluded = c.includesOrigin(agent, record.Origin)
		c.includedOrigins[record.Origin] = isIncluded
	}
	if !isIncluded {
		return pricedModel{}, nil
	}
	model, isModelKnown := c.pricedModels[record.Model]
	if !isModelKnown {
		model = c.priceModel(record.Model.Value())
		c.pricedModels[record.Model] = model
	}
	key := c.getRowKey(agent, model.name, record)
	if c.totalsByKey[key] == nil {
		c.totalsByKey[key] = &usage.Totals{}
	}
	return model, c.totalsByKey[key]
}

func (c *usageCounter) includesOrigin(agent redact.Name, origin *usage.Origin) bool {
	session := report.Observation{Harness: agent, Source: agent, ID: origin.Session, Directory: origin.Directory}
	if !c.pipeline.isInScope(&session) {
		return false
	}
	matchesFilter := c.request.Includes == nil || c.request.Includes(&session.Session)
	if !matchesFilter {
		c.excludedSessions[session.Key()] = true
	}
	return matchesFilter
}

// priceModel tries the prices setting, then the built-in table, and then the catalogs. The table
// precedes the catalogs because it alone has the price of a one-hour cache write.
func (c *usageCounter) priceModel(model usage.Model) pricedModel {
	result := pricedModel{name: redact.NewName(cmp.Or(model.Name, "unknown"))}
	for _, name := range []string{model.Provider + "/" + model.Name, model.Name, usage.NormalizeModelName(model.Name)} {
		price, isConfigured := c.request.Prices[strings.ToLower(name)]
		if isConfigured {
			result.price = &price
			return result
		}
	}
	builtIn, isBuiltIn := usage.FindBuiltInModel(model.Name)
	if isBuiltIn {
		result.price = &builtIn.Price
		return result
	}
	price, isInCatalog := c.catalog.FindPrice(model)
	if isInCatalog {
		result.price = &price
	}
	return result
}

func (c *usageCounter) getRowKey(agent, model redact.Name, record *usage.Record) usage.RowKey {
	switch c.request.By {
	case usage.ByModel:
		return usage.RowKey{Model: model}
	case usage.ByProject:
		directory := record.Origin.Directory
		return usage.RowKey{Project: cmp.Or(c.projects[directory].repository, directory)}
	case usage.ByHarness:
		return usage.RowKey{Harness: agent}
	case usage.BySession:
		return usage.RowKey{Harness: agent, Session: record.Origin.Session}
	default:
		return usage.RowKey{Day: record.Time.In(c.report.Now.Location()).Format(time.DateOnly)}
	}
}
