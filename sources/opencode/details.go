package opencode

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"strings"
	"time"

	"agentsview/report"
	"agentsview/report/redact"
	"agentsview/sources"
	"agentsview/sources/internal/sqlite"
	"agentsview/sources/opencode/internal/config"
	"agentsview/sources/opencode/internal/service"
	"agentsview/sources/opencode/internal/store"
	v1 "agentsview/sources/opencode/internal/v1"
	v2 "agentsview/sources/opencode/internal/v2"
)

// A sessionKey distinguishes the copies of one session in different databases and tables.
type sessionKey struct{ file, table, id string }

func newSessionKey(o *report.Observation) sessionKey {
	return sessionKey{o.Record.File, o.Record.Layout, o.Record.ID}
}

// A listedSession is what ListSessions retains for LoadDetails.
type listedSession struct {
	key  sessionKey
	row  *store.Session
	path string // of the database or the service registration that provided row

	// At most one is set, and neither for a corrupt row.
	v1 *v1.Session
	v2 *v2.Session
}

// A detailsJob is a session whose messages must be read.
type detailsJob struct {
	*listedSession
	observation *report.Observation
	details     *report.Details
}

func (r *reader) LoadDetails(ctx context.Context, sessions []report.Observation, fields sources.Fields) sources.DetailsResult {
	if r.index == nil {
		r.index = make(map[sessionKey]*listedSession, len(r.listed))
		for i := range r.listed {
			r.index[r.listed[i].key] = &r.listed[i]
		}
	}
	result := sources.DetailsResult{Details: make([]report.Details, len(sessions))}
	jobsByPath := map[string][]detailsJob{}
	for i := range sessions {
		job := detailsJob{r.index[newSessionKey(&sessions[i])], &sessions[i], &result.Details[i]}
		if fields.Has(sources.FieldTitle | sources.FieldTitleMatcher) {
			r.setTitleFields(job)
		}
		if fields.Has(sources.FieldUsage) {
			job.details.Model = redact.NewName(store.ParseModel(job.row.Model))
			job.details.CostUSD = job.row.Cost
		}
		if fields.Has(sources.FieldActivity|sources.FieldUsage) && !job.observation.IsUnreadable() {
			jobsByPath[job.path] = append(jobsByPath[job.path], job)
		}
	}
	r.runAllJobs(ctx, jobsByPath, &result.Log)
	if fields.Has(sources.FieldUsage) {
		r.setContextWindows(ctx, jobsByPath)
	}
	usesV2 := r.hasV2Table || len(r.polls) > 0
	if usesV2 && fields.Has(sources.FieldTitle) {
		result.Auto = config.ReadAuto(r.machine, &result.Log)
	}
	return result
}

func (r *reader) setContextWindows(ctx context.Context, jobsByPath map[string][]detailsJob) {
	if r.windowFinder == nil {
		// It serves the later batches too, which run after ctx is canceled. Its reads have size limits.
		r.windowFinder = config.NewWindowFinder(context.WithoutCancel(ctx), r.machine, r.variant)
	}
	for _, jobs := range jobsByPath {
		for _, job := range jobs {
			if job.details.ContextTokens > 0 {
				job.details.SetContextWindow(r.windowFinder.FindWindow(job.row.Directory, job.details.Model.String()))
			}
		}
	}
}

func (r *reader) setTitleFields(job detailsJob) {
	title := job.row.Title
	job.details.Title = redact.NewText(title)
	job.details.Agent = redact.NewName(job.row.Agent)
	if r.variant.HasSessionInTitle {
		job.details.TitleMatcher = func(terminalTitle string) bool { return matchesTerminalTitle(title, terminalTitle) }
	}
	if job.v2 != nil {
		job.details.Open = newOpenCommand(r.findV2Command()).Expand(job.observation.ID)
	}
}

// matchesTerminalTitle matches "OC | TITLE", in which a long title is truncated with an ellipsis.
func matchesTerminalTitle(sessionTitle, terminalTitle string) bool {
	displayed, isOpenCode := strings.CutPrefix(terminalTitle, "OC | ")
	prefix, isTruncated := strings.CutSuffix(displayed, "…")
	if isTruncated {
		return isOpenCode && strings.HasPrefix(sessionTitle, prefix)
	}
	return isOpenCode && displayed == sessionTitle
}

// maxJobsPerConnection divides a long history among the cores.
const maxJobsPerConnection = 250

func (r *reader) runAllJobs(ctx context.Context, jobsByPath map[string][]detailsJob, log *sources.Log) {
	for _, jobs := range jobsByPath {
		// The newest sessions are first, because shouldSkipJob may skip the rest.
		slices.SortStableFunc(jobs, func(a, b detailsJob) int { return cmp.Compare(b.row.Updated, a.row.Updated) })
	}
	for i := range r.finder.Databases {
		database := &r.finder.Databases[i]
		r.runDatabaseJobs(ctx, database, jobsByPath[database.Path], log)
	}
	for _, poll := range r.polls {
		client := service.NewClient(ctx, poll.Registration)
		r.runJobs(ctx, jobsByPath[poll.Path], nil, v2.NewServiceSource(client), log)
		client.Close()
	}
}

func (r *reader) runDatabaseJobs(ctx context.Context, database *store.Database, jobs []detailsJob, log *sources.Log) {
	batches := slices.Collect(slices.Chunk(jobs, maxJobsPerConnection))
	batchLogs := make([]sources.Log, len(batches))
	err := sources.RunParallel(ctx, len(batches), func(index int) {
		batchLog := &batchLogs[index]
		err := database.ReadWithCache(ctx, r.machine, "details "+strconv.Itoa(index)+" ", func(db *sqlite.DB) error {
			*batchLog = sources.Log{} // discard the problems of an invalidated attempt
			r.runJobs(ctx, batches[index], db, v2.NewDatabaseSource(db), batchLog)
			return nil
		})
		if err != nil {
			batchLog.Warn(database.Path, err)
		}
	})
	if err != nil {
		log.Warn(database.Path, err)
	}
	for _, batchLog := range batchLogs {
		log.AddProblems(batchLog.Problems)
	}
}

// runJobs needs db only for V1.
func (r *reader) runJobs(ctx context.Context, jobs []detailsJob, db *sqlite.DB, messages v2.MessageSource, log *sources.Log) {
	for _, job := range jobs {
		var loaded report.Details
		var err error
		switch {
		case r.shouldSkipJob(ctx, job.observation):
			err = report.Timeout
		case job.v1 != nil:
			loaded, err = job.v1.LoadDetails(db, job.observation)
		case job.v2 != nil:
			loaded, err = job.v2.LoadDetails(messages, job.observation)
		}
		if err != nil {
			log.Warn(job.path, err)
		}
		job.details.Activity = loaded.Activity
		job.details.Reason = loaded.Reason
		job.details.ContextTokens = loaded.ContextTokens
		job.details.Agent = cmp.Or(loaded.Agent, job.details.Agent)
		job.details.Model = cmp.Or(loaded.Model, job.details.Model)
	}
}

// shouldSkipJob reports whether o precedes the time range, as with --all, and half of the timeout has elapsed.
func (r *reader) shouldSkipJob(ctx context.Context, o *report.Observation) bool {
	isOld := !o.Alive && !o.Pinned && o.Updated.Before(r.query.TimeRange.From)
	endTime, hasDeadline := ctx.Deadline()
	return isOld && hasDeadline && time.Until(endTime) < endTime.Sub(r.startTime)/2
}
