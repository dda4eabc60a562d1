package opencode

import (
	"cmp"
	"context"
	"slices"
	"time"

	"agentsview/report"
	"agentsview/report/redact"
	"agentsview/sources"
	"agentsview/sources/deadline"
	"agentsview/sources/internal/jsondoc"
	"agentsview/sources/opencode/internal/config"
	"agentsview/sources/opencode/internal/process"
	"agentsview/sources/opencode/internal/service"
	"agentsview/sources/opencode/internal/store"
	v2 "agentsview/sources/opencode/internal/v2"
	"agentsview/sources/opencode/internal/variant"
)

// A reader implements sources.Reader.
type reader struct {
	variant        *variant.Variant
	machine        *sources.Machine
	homes          []string
	finder         *process.Finder
	findTabClients func() (process.ClientsBySession, error) // memoized
	findV2Command  func() string                            // memoized

	query         sources.Query
	startTime     time.Time
	result        sources.Result
	registrations service.Registrations
	polls         []*service.Poll
	preferences   config.Preferences
	hasV2Table    bool

	listed []listedSession               // includes discarded attempts; the last element with a key is valid
	index  map[sessionKey]*listedSession // built by the first LoadDetails

	windowFinder *config.WindowFinder // created on first use
}

func (r *reader) ListSessions(ctx context.Context, query sources.Query) sources.Result {
	r.query = query
	r.startTime = time.Now()
	// The services are slowest, so they are polled first and awaited
	// last. An unresponsive service must leave time to read the databases.
	serviceCtx, cancel := deadline.WithMargin(ctx)
	defer cancel()
	r.discoverSources(serviceCtx)
	for _, poll := range r.polls {
		defer poll.Close()
	}
	if len(r.finder.Databases) == 0 && len(r.polls) == 0 {
		r.result.AuxiliaryPIDs = r.finder.ListAuxiliaryPIDs()
		return r.result
	}
	if r.variant.SupportsV2 {
		r.preferences = config.ReadPreferences(r.machine, &r.result)
	}

	allDatabasesRead := true
	for i := range r.finder.Databases {
		database := &r.finder.Databases[i]
		err := r.readDatabase(ctx, database)
		if err != nil {
			r.result.Fail(database.Path, err)
			allDatabasesRead = false
		}
	}
	for _, poll := range r.polls {
		r.finishPoll(poll, allDatabasesRead)
	}

	r.dismissOldCrashes()
	r.omitOldCrashes()
	r.result.Installed = true
	if len(r.polls) > 0 {
		r.result.Version = cmp.Or(r.polls[0].Version, r.result.Version)
	}
	// This precedes ListAuxiliaryPIDs, because a failed scan is a gap only if a state depended on it.
	if r.finder.ScanErr() != nil {
		// An unlisted host may be running a turn that is older than the time range.
		r.result.Fail("", r.finder.ScanErr())
	}
	r.result.AuxiliaryPIDs = r.finder.ListAuxiliaryPIDs()
	return r.result
}

// Close frees the rows, which the functions in report.Viewers would retain through r. Each phase closes its own connections.
func (r *reader) Close() error {
	r.result.Sessions = nil
	r.listed = nil
	r.index = nil
	return nil
}

// discoverSources finds the databases, and starts to poll the services.
func (r *reader) discoverSources(ctx context.Context) {
	startPoll := func(registration service.Registration) {
		r.polls = append(r.polls, service.StartPoll(ctx, registration))
		r.finder.ServicePIDs = append(r.finder.ServicePIDs, registration.PID)
	}
	if r.variant.SupportsV2 {
		r.registrations = service.FindRegistrations(r.machine, r.homes, &r.result)
	}
	for _, registration := range r.registrations.Live {
		startPoll(registration)
	}
	r.finder.Databases = store.FindDatabases(r.variant, r.machine, r.homes, &r.result)
	for _, registration := range r.registrations.Stale {
		if len(r.polls) == 0 && slices.ContainsFunc(r.finder.Databases, r.finder.MayBeHeldByService) {
			startPoll(registration)
		} else {
			r.result.AddNote(registration.Path, report.ProcessEnded)
		}
	}
}

// finishPoll reports the status of a service, and fetches its sessions if the databases may be missing some.
func (r *reader) finishPoll(poll *service.Poll, allDatabasesRead bool) {
	poll.Wait(nil)
	if poll.Err != nil {
		r.result.Fail(poll.Path, poll.Err)
	}
	if !poll.HasActiveList {
		return
	}
	r.result.AddNote(poll.Path, report.Responding)
	unlistedIDs := poll.ListUnlistedIDs()
	if allDatabasesRead && r.hasV2Table && len(unlistedIDs) == 0 {
		r.result.ChangeProbes = append(r.result.ChangeProbes, poll.HasChanged)
		return
	}
	// No file shows a change of the sessions that only the service lists.
	r.result.ChangeProbes = append(r.result.ChangeProbes, func(context.Context) bool { return true })
	rows := poll.FetchSessions(r.getCutoff(), slices.Concat(unlistedIDs, r.preferences.Pinned), &r.result)
	r.addV2Sessions(rows, report.Record{}, poll.Path, v2.NewServiceSource(poll.Client))
}

// getCutoff returns the start of the time range in Unix milliseconds.
func (r *reader) getCutoff() int64 {
	if r.query.TimeRange.All {
		return 0
	}
	return r.query.TimeRange.From.UnixMilli()
}

// addV2Sessions adds and classifies rows. path is that of the database or the registration which provided them.
func (r *reader) addV2Sessions(rows []store.Session, origin report.Record, path string, messages v2.MessageSource) {
	classifier := v2.Classifier{
		Finder:               r.finder,
		Polls:                r.polls,
		HasUnreadableService: r.registrations.HasUnreadable,
		Messages:             messages,
		Path:                 path,
		Result:               &r.result,
	}
	observations, listed := r.addSessions(rows, origin, path)
	sessions := classifier.Classify(observations, rows)
	for i := range sessions {
		listed[i].v2 = &sessions[i]
	}
}

// addSessions appends rows without states and returns the new elements. origin is empty for rows from a service.
func (r *reader) addSessions(rows []store.Session, origin report.Record, path string) ([]report.Observation, []listedSession) {
	r.result.Sessions = slices.Grow(r.result.Sessions, len(rows))
	r.listed = slices.Grow(r.listed, len(rows))
	callerID := r.variant.Getenv(r.machine, "SESSION_ID")
	for i := range rows {
		row := &rows[i]
		observation := r.newObservation(row, origin)
		observation.IsCaller = row.ID == callerID
		r.result.RecordVersion(row.Version)
		r.result.Sessions = append(r.result.Sessions, observation)
		r.listed = append(r.listed, listedSession{key: newSessionKey(&observation), row: row, path: path})
	}
	return r.result.Sessions[len(r.result.Sessions)-len(rows):], r.listed[len(r.listed)-len(rows):]
}

func (r *reader) newObservation(row *store.Session, record report.Record) report.Observation {
	record.ID = row.ID
	record.Version = row.Version
	o := report.Observation{
		ID:        report.NewID(row.ID),
		Directory: redact.NewPath(row.Directory),
		Created:   jsondoc.FromUnixMilli(row.Created),
		Pinned:    slices.Contains(r.preferences.Pinned, row.ID),
		Hidden:    slices.Contains(r.preferences.Hidden, row.ID),
		Parent:    report.NewID(row.ParentID),
		Updated:   jsondoc.FromUnixMilli(max(row.Updated, row.Idle)),
		Archived:  row.Archived > 0,
		Record:    record,
	}
	o.Since = o.Updated
	o.Viewers.Program = r.variant.Name
	if record.Layout == store.V2Table {
		sessionID := row.ID
		o.Viewers.ListClients = func() ([]report.Client, error) {
			clients, err := r.findTabClients()
			return clients[sessionID], err
		}
	}
	return o
}
