package monitor

import (
	"cmp"
	"context"
	"slices"
	"sync"

	"agentsview/report"
	"agentsview/report/merge"
	"agentsview/report/redact"
	"agentsview/sources"
	"agentsview/sources/deadline"
)

// maxBatchSize is the most sessions in one call of Reader.LoadDetails. It bounds the memory for their copies and details.
const maxBatchSize = 1000

// A detailsTarget is a session that receives details.
type detailsTarget struct {
	session *report.Observation
	family  *merge.Family // set for a root after PropagateState
}

// copyInput returns a copy, because a call that is abandoned after a timeout keeps reading it.
func (t detailsTarget) copyInput() report.Observation {
	if t.family != nil {
		return t.family.CopyRootWithOwnState()
	}
	return *t.session
}

// A detailsTask loads the details of one source.
type detailsTask struct {
	source  *activeSource
	targets []detailsTarget
	log     sources.Log
	auto    report.Auto
}

func (t *detailsTask) addTarget(target detailsTarget) {
	if !target.session.IsUnrecorded { // its source has not listed it
		t.targets = append(t.targets, target)
	}
}

// needsAllTitles reports whether the output or a search needs the title of every session.
func (p *pipeline) needsAllTitles() bool {
	return p.request.Fields&^sources.FieldAwaitingTitle != 0 || p.request.LocatePanes || p.reference != ""
}

// loadTitles loads all titles if they are needed, and otherwise only the matchers that pane matching or deduplication needs.
func (p *pipeline) loadTitles(ctx context.Context) {
	ctx, cancel := deadline.WithReserve(ctx)
	defer cancel()
	isAlwaysNeeded := p.needsAllTitles()
	neededAgents := p.findAgentsMatchedByTitle()
	var tasks []*detailsTask
	for _, source := range p.activeSources {
		if !isAlwaysNeeded && !neededAgents[source.Name] {
			continue
		}
		task := &detailsTask{source: source}
		for i := range source.sessions {
			task.addTarget(detailsTarget{session: &source.sessions[i]})
		}
		tasks = append(tasks, task)
	}
	fields := sources.FieldTitleMatcher
	if isAlwaysNeeded {
		fields = sources.FieldTitle
	}
	p.runDetailsTasks(ctx, tasks, fields)
}

// findAgentsMatchedByTitle returns the agents whose states or row counts depend on a terminal title:
// those with a session that the title can resolve or contradict, and those for which a pane manager reports a row.
func (p *pipeline) findAgentsMatchedByTitle() map[string]bool {
	agents := map[string]bool{}
	for _, source := range p.activeSources {
		for i := range source.sessions {
			session := &source.sessions[i]
			isLocatedByTitle := session.Viewers.Program != "" && p.needsTitleCheck(session)
			if isLocatedByTitle || session.IsAmbiguous() || session.FromPaneManager {
				agents[session.Harness.String()] = true
			}
		}
	}
	return agents
}

// loadDetails loads the activity and the usage of the remaining roots and their live subagents.
func (p *pipeline) loadDetails(ctx context.Context) {
	fields := p.request.Fields &^ (sources.FieldTitle | sources.FieldAwaitingTitle)
	switch {
	case fields != 0:
		p.runDetailsTasks(ctx, p.buildDetailsTasks(p.families), fields)
	case p.request.Fields.Has(sources.FieldAwaitingTitle) && !p.needsAllTitles():
		awaiting := slices.DeleteFunc(slices.Clone(p.families), func(family *merge.Family) bool { return family.Root.State != report.Awaiting })
		p.runDetailsTasks(ctx, p.buildDetailsTasks(awaiting), sources.FieldTitle)
	}
	for _, family := range p.families {
		family.PropagateActivity()
		family.Root.MarkIfAsked()
	}
}

func (p *pipeline) buildDetailsTasks(families []*merge.Family) []*detailsTask {
	var tasks []*detailsTask
	for _, source := range p.activeSources {
		name := redact.NewName(source.Name)
		isFromSource := func(session *report.Observation) bool {
			if source.Remote {
				return session.Host == redact.NewHost(source.Name)
			}
			return session.Host.IsEmpty() && session.Source == name
		}
		task := &detailsTask{source: source}
		for _, family := range families {
			if isFromSource(family.Root) {
				task.addTarget(detailsTarget{session: family.Root, family: family})
			}
			for _, subagent := range family.Subagents {
				if subagent.State.IsLive() && isFromSource(subagent) {
					task.addTarget(detailsTarget{session: subagent})
				}
			}
		}
		if len(task.targets) > 0 {
			tasks = append(tasks, task)
		}
	}
	return tasks
}

// runDetailsTasks runs the tasks concurrently. A failure is a problem but never a gap, since the states are already known.
func (p *pipeline) runDetailsTasks(ctx context.Context, tasks []*detailsTask, fields sources.Fields) {
	tasks = slices.DeleteFunc(tasks, func(task *detailsTask) bool { return task.source.hasFailed })
	var workers sync.WaitGroup
	for _, task := range tasks {
		workers.Go(func() {
			err := deadline.RecoverPanic(func() error { return p.loadBatches(ctx, task, fields) })
			if err != nil {
				task.source.hasFailed = true
				task.log.Warn("", err)
			}
		})
	}
	workers.Wait()
	for _, task := range tasks {
		p.addDetailsReport(task)
	}
}

// loadBatches calls the reader at least once, because it also reports settings that belong to no session.
func (p *pipeline) loadBatches(ctx context.Context, task *detailsTask, fields sources.Fields) error {
	inputs := make([]report.Observation, 0, min(len(task.targets), maxBatchSize))
	for first := 0; first == 0 || first < len(task.targets); first += maxBatchSize {
		batch := task.targets[first:min(first+maxBatchSize, len(task.targets))]
		inputs = inputs[:0]
		for _, target := range batch {
			inputs = append(inputs, target.copyInput())
		}
		result, err := deadline.RunJob(ctx, p.newJob(task.source, func(ctx context.Context, reader sources.Reader) sources.DetailsResult {
			return reader.LoadDetails(ctx, inputs, fields)
		}))
		if err != nil {
			return err
		}
		for i := range result.Details {
			details := &result.Details[i]
			if p.request.OmitsReplyBodies {
				details.Activity.Reply = details.Activity.Reply.WithoutBody()
			}
			batch[i].session.ApplyDetails(details)
		}
		task.addReport(&result)
	}
	return nil
}

// addReport omits the notes and problems that an earlier batch has reported.
func (t *detailsTask) addReport(result *sources.DetailsResult) {
	t.auto = cmp.Or(result.Auto, t.auto)
	t.log.AddProblems(result.Problems)
	for _, note := range result.Notes {
		if !slices.Contains(t.log.Notes, note) {
			t.log.Notes = append(t.log.Notes, note)
		}
	}
}

func (p *pipeline) addDetailsReport(task *detailsTask) {
	sourceReport := &p.snapshot.Sources[task.source.reportIndex]
	sourceReport.Notes = append(sourceReport.Notes, task.log.Notes...)
	if task.auto != "" {
		setAuto(sourceReport.Programs, sourceReport.Name, task.auto)
		setAuto(p.snapshot.Programs, sourceReport.Name, task.auto)
	}
	for i := range task.log.Problems {
		task.log.Problems[i].Source = sourceReport.Name
	}
	p.snapshot.AddProblems(task.log.Problems)
}

// setAuto updates the first program with this name. Local agents precede the programs of remote hosts.
func setAuto(programs []report.Program, name redact.Name, auto report.Auto) {
	index := slices.IndexFunc(programs, func(program report.Program) bool { return program.Name == name })
	if index >= 0 {
		programs[index].Auto = auto
	}
}
