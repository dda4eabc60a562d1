package opencode

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"

	"agentsview/report"
	"agentsview/sources/internal/sqlite"
	"agentsview/sources/opencode/internal/store"
	v1 "agentsview/sources/opencode/internal/v1"
	v2 "agentsview/sources/opencode/internal/v2"
)

// readDatabase adds the sessions of database. After an error, any of them may be missing.
func (r *reader) readDatabase(ctx context.Context, database *store.Database) error {
	mayNeedOldSessions := len(r.polls) > 0 || len(r.preferences.Pinned) > 0
	if !database.MayBeInUse && !mayNeedOldSessions && !r.query.TimeRange.IncludesTime(database.Modified) {
		r.result.AddNote(database.Path, report.NotInUse)
		return nil
	}
	return r.readSelectedSessions(ctx, database, "sessions", func(db *sqlite.DB, schema store.Schema) ([]string, error) {
		return store.SearchSessions(db, schema, r.query.Search)
	})
}

// An idSelector returns the sessions to load at any age.
type idSelector func(*sqlite.DB, store.Schema) ([]string, error)

// readSelectedSessions adds the recent sessions of database, and those that selectIDs returns.
func (r *reader) readSelectedSessions(ctx context.Context, database *store.Database, cacheName string, selectIDs idSelector) error {
	checkpoint := r.result
	first := len(checkpoint.Sessions)
	err := database.ReadWithCache(ctx, r.machine, cacheName, func(db *sqlite.DB) error {
		// Discard the output of an attempt that a concurrent write invalidated.
		r.result = checkpoint
		return r.readTables(db, database, selectIDs)
	})
	added := r.result.Sessions[first:]
	if err != nil {
		// A finished session may have a newer row in the table that was not read.
		live := slices.DeleteFunc(added, func(o report.Observation) bool { return !o.Alive })
		r.result.Sessions = r.result.Sessions[:first+len(live)]
		return err
	}
	r.result.AddCountNote(database.Path, report.RecentSessions, len(added))
	return nil
}

// readTables reads V1 first. V2 copies each V1 session once without its
// outcome, and deduplication prefers the first of two equally recent rows.
func (r *reader) readTables(db *sqlite.DB, database *store.Database, selectIDs idSelector) error {
	schema, err := store.ReadSchema(db)
	if err != nil {
		return err
	}
	database.Schema = schema
	matchingIDs, err := selectIDs(db, schema)
	if err != nil {
		return err
	}
	var v1Err error
	if schema[store.V1Table] != "" {
		table := store.NewTable(db, database, schema, store.V1Table)
		v1Err = r.readV1Table(table, matchingIDs)
		r.addCorruptSessions(table)
	}
	if store.IgnoreRecordError(v1Err) != nil || schema[store.V2Table] == "" {
		return v1Err
	}
	if !r.variant.SupportsV2 {
		r.result.Fail(database.Path, report.Unsupported)
		return v1Err
	}
	r.hasV2Table = true
	table := store.NewTable(db, database, schema, store.V2Table)
	v2Err := r.readV2Table(table, matchingIDs)
	r.addCorruptSessions(table)
	return cmp.Or(v2Err, v1Err)
}

func (r *reader) readV1Table(table *store.Table, matchingIDs []string) error {
	classifier := v1.Classifier{Finder: r.finder, Table: table, Log: &r.result.Log}
	cutoff := classifier.ExtendCutoff(r.getDatabaseCutoff())
	err := table.LoadRecentAndMatching(cutoff, matchingIDs)
	if err != nil {
		return err
	}
	err = table.LoadWithAncestors(r.preferences.Pinned)
	if err != nil {
		return err
	}
	first := len(r.result.Sessions)
	observations, listed := r.addSessions(table.Sessions, newOrigin(table), table.Database.Path)
	sessions, err := classifier.Classify(observations)
	mapLastSessions := sync.OnceValue(classifier.MapLastSessions)
	for i := range sessions {
		listed[i].v1 = &sessions[i]
		if !r.variant.HasSessionInTitle {
			sessionID := table.Sessions[i].ID
			observations[i].Viewers.FindLastProcess = func() int { return mapLastSessions()[sessionID] }
		}
	}
	r.result.Sessions = r.result.Sessions[:first+len(sessions)]
	return err
}

func (r *reader) readV2Table(table *store.Table, matchingIDs []string) error {
	err := table.LoadRecentAndMatching(r.getDatabaseCutoff(), matchingIDs)
	if err != nil {
		return err
	}
	var liveIDs []string
	for _, poll := range r.polls {
		poll.Wait(table.MapDirectories())
		liveIDs = slices.AppendSeq(liveIDs, maps.Keys(poll.States))
	}
	slices.Sort(liveIDs) // a stable query can be cached
	err = table.LoadWithAncestors(slices.Concat(liveIDs, r.preferences.Pinned))
	if err != nil {
		return err
	}
	r.addV2Sessions(table.Sessions, newOrigin(table), table.Database.Path, v2.NewDatabaseSource(table.DB))
	return nil
}

// newOrigin returns the fields of report.Record that all sessions of table share.
func newOrigin(table *store.Table) report.Record {
	return report.Record{Home: table.Database.Home, File: table.Database.Path, Layout: table.Name}
}

// addCorruptSessions adds each corrupt row as an unreadable session, or a gap if it has no ID.
func (r *reader) addCorruptSessions(table *store.Table) {
	database := table.Database
	for i := range table.Corrupt {
		if table.Corrupt[i].ID == "" {
			r.result.Fail(database.Path, report.Malformed)
			continue
		}
		r.result.Warn(database.Path, report.Malformed)
		added, _ := r.addSessions(table.Corrupt[i:i+1], newOrigin(table), database.Path)
		o := &added[0]
		o.MarkUnreadable()
		o.Alive = database.MayBeInUse
		o.Updated = cmp.Or(o.Updated, database.Modified) // an upper bound
	}
}

// getDatabaseCutoff is getCutoff for a database, in which store.SearchSessions finds the older matches of a search.
func (r *reader) getDatabaseCutoff() int64 {
	timeRange := r.query.TimeRange
	switch {
	case r.query.Search.Text != "":
		return timeRange.From.UnixMilli()
	case r.machine.Cache != nil && !timeRange.All:
		return timeRange.From.Truncate(store.QueryCacheTTL).UnixMilli() // a stable query can be cached
	}
	return r.getCutoff()
}
