package opencode

import (
	"context"
	"slices"

	"agentsview/report"
	"agentsview/sources"
	"agentsview/sources/internal/sqlite"
	"agentsview/sources/opencode/internal/store"
)

// ListEndedSessions finds the sessions that precede the time range of ListSessions, which returns all later ones.
func (r *reader) ListEndedSessions(ctx context.Context, query sources.HistoryQuery) sources.Result {
	wasFullyListed := r.query.TimeRange.All || r.query.Search.ByID
	if wasFullyListed || !query.TimeRange.All {
		return sources.Result{}
	}
	r.result = sources.Result{}
	firstListed := r.listed
	r.listed = nil
	for i := range r.finder.Databases {
		database := &r.finder.Databases[i]
		err := r.readSelectedSessions(ctx, database, "ended sessions", func(db *sqlite.DB, schema store.Schema) ([]string, error) {
			return store.FilterSessionIDs(db, schema, query.IncludesID)
		})
		if err != nil {
			r.result.Fail(database.Path, err)
		}
	}
	r.result.Sessions = slices.DeleteFunc(r.result.Sessions, func(o report.Observation) bool {
		return o.Alive || o.Parent != "" || !query.IncludesID(o.ID)
	})
	r.listed = append(r.listed, firstListed...) // a session that was read twice retains the row that determined its state
	r.dismissOldCrashes()
	return r.result
}

// dismissOldCrashes marks a crashed turn as interrupted once it precedes the time range.
func (r *reader) dismissOldCrashes() {
	for i := range r.result.Sessions {
		o := &r.result.Sessions[i]
		if o.Reason == report.Crashed && o.Updated.Before(r.query.TimeRange.From) {
			sources.MarkInterrupted(o)
		}
	}
}

// omitOldCrashes leaves to ListEndedSessions the dismissed roots that were loaded only for their V2 claim.
func (r *reader) omitOldCrashes() {
	if r.query.TimeRange.All || r.query.Search.Text != "" {
		return
	}
	isParent := map[report.ID]bool{}
	for i := range r.result.Sessions {
		isParent[r.result.Sessions[i].Parent] = true
	}
	r.result.Sessions = slices.DeleteFunc(r.result.Sessions, func(o report.Observation) bool {
		return o.WasInterrupted && !o.Pinned && o.Parent == "" && !isParent[o.ID]
	})
}
