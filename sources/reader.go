package sources

import (
	"context"

	"agentsview/report"
)

// A Reader reads one source for one snapshot, in two phases. Its methods are never
// called concurrently, and LoadDetails is called only after ListSessions has returned.
type Reader interface {
	// ListSessions returns every session, including subagents, with its final state.
	ListSessions(ctx context.Context, query Query) Result
	// LoadDetails loads fields for a subset of the listed sessions, which may be empty.
	// An ambiguous or suspended session is passed with the state that the monitor assigned.
	// It is called for FieldTitle or FieldTitleMatcher, then for the fields that remain, in batches if there are thousands of sessions.
	LoadDetails(ctx context.Context, sessions []report.Observation, fields Fields) DetailsResult
	Close() error
}

// A Query selects sessions. It does not say which fields are needed, so a state cannot depend on that.
type Query struct {
	TimeRange report.TimeRange
	Search    Search
	// Ended asks a Source for its ended sessions too. An agent lists those through HistoryReader instead.
	Ended bool
}

// A Search lets a Reader omit the sessions before TimeRange.From that do not match.
// A Reader may ignore it. The subagents of a matching session must be listed too.
type Search struct {
	Text    string // empty if there is no search
	ByID    bool   // titles need not be searched
	Matches func(*report.Session) bool
}

// Fields is a set of the optional parts of report.Details.
type Fields uint8

// The fields. report.Details documents what each includes.
const (
	FieldTitle Fields = 1 << iota
	FieldActivity
	FieldUsage
	FieldSubagents
	// FieldTitleMatcher is the part of FieldTitle that finds a session's pane. It is all that a state can depend on.
	FieldTitleMatcher
	// FieldAwaitingTitle is FieldTitle for the sessions that await input. The monitor passes it to no Reader.
	FieldAwaitingTitle

	// RowFields are the fields of a row in list.
	RowFields = FieldTitle | FieldActivity | FieldUsage
)

// Has reports whether f contains any of other.
func (f Fields) Has(other Fields) bool { return f&other != 0 }

// DetailsResult is the result of Reader.LoadDetails. It has no gaps, because details never decide a state.
type DetailsResult struct {
	// Details is parallel to the requested sessions. It is nil if the source has nothing to add.
	Details []report.Details
	Log
	// Auto is loaded with FieldTitle. It is empty if the agent has no such setting.
	Auto report.Auto
}

// CollectDetails calls load for each of sessions. If ctx is done first, it returns the details loaded so far with a Timeout problem.
func CollectDetails(ctx context.Context, sessions []report.Observation, load func(*report.Observation) report.Details) DetailsResult {
	result := DetailsResult{Details: make([]report.Details, len(sessions))}
	for i := range sessions {
		if ctx.Err() != nil {
			result.Warn("", report.Timeout)
			break
		}
		result.Details[i] = load(&sessions[i])
	}
	return result
}

// ListFunc is a Reader for a source whose listing already includes all details.
type ListFunc func(context.Context, Query) Result

// ListSessions calls f.
func (f ListFunc) ListSessions(ctx context.Context, query Query) Result { return f(ctx, query) }

// LoadDetails returns no details.
func (ListFunc) LoadDetails(context.Context, []report.Observation, Fields) DetailsResult {
	return DetailsResult{}
}

// Close does nothing.
func (ListFunc) Close() error { return nil }
