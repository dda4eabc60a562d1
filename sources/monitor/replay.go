package monitor

import (
	"context"
	"slices"
	"time"

	"agentsview/report"
	"agentsview/sources"
)

// A recording holds the results of one read of a source, which later snapshots replay while the source is unchanged.
type recording struct {
	isAbsent bool // the agent is not installed
	result   sources.Result
	homes    []string
	details  []recordedDetails

	// isExpired is true if the source must be read again.
	isExpired bool

	// The remaining fields are set for an agent only.
	fingerprint fingerprint
	changeTime  time.Time // when the agent's files or processes last changed
	isWatched   bool      // every file of the fingerprint sends events
}

// recordedDetails is one call of LoadDetails.
type recordedDetails struct {
	fields   sources.Fields
	sessions []detailsKey
	result   sources.DetailsResult
}

// A detailsKey holds the fields of a listed session that select its details.
type detailsKey struct {
	id     report.ID
	pid    int
	record report.Record
	state  report.State
	reason report.Reason
}

func listDetailsKeys(sessions []report.Observation) []detailsKey {
	keys := make([]detailsKey, len(sessions))
	for i := range sessions {
		s := &sessions[i]
		keys[i] = detailsKey{s.ID, s.PID, s.Record, s.State, s.Reason}
	}
	return keys
}

// isConclusive reports whether the results contain no error and no state that is expected to change by itself.
func (r *recording) isConclusive() bool {
	isTentative := func(session report.Observation) bool { return session.Tentative }
	hasProblems := func(details recordedDetails) bool { return len(details.result.Problems) > 0 }
	return len(r.result.Problems) == 0 && len(r.result.Gaps) == 0 && len(r.result.UnmatchedProcesses) == 0 &&
		!slices.ContainsFunc(r.result.Sessions, isTentative) && !slices.ContainsFunc(r.details, hasProblems)
}

// cloneResult copies the slices that the pipeline modifies.
func cloneResult(result sources.Result) sources.Result {
	result.Sessions = slices.Clone(result.Sessions)
	result.Programs = slices.Clone(result.Programs)
	result.Log = cloneLog(result.Log)
	return result
}

func cloneLog(log sources.Log) sources.Log {
	return sources.Log{Problems: slices.Clone(log.Problems), Notes: slices.Clone(log.Notes)}
}

// A recordingReader stores the results of another Reader.
type recordingReader struct {
	sources.Reader
	*recording
}

func (r recordingReader) ListSessions(ctx context.Context, query sources.Query) sources.Result {
	r.result = r.Reader.ListSessions(ctx, query)
	r.homes = listReaderHomes(r.Reader)
	return cloneResult(r.result)
}

// ListEndedSessions is not recorded, because its query contains a function.
func (r recordingReader) ListEndedSessions(ctx context.Context, query sources.HistoryQuery) sources.Result {
	r.isExpired = true
	return r.Reader.(sources.HistoryReader).ListEndedSessions(ctx, query) // an agentReader
}

func (r recordingReader) LoadDetails(ctx context.Context, sessions []report.Observation, fields sources.Fields) sources.DetailsResult {
	result := r.Reader.LoadDetails(ctx, sessions, fields)
	r.details = append(r.details, recordedDetails{fields, listDetailsKeys(sessions), result})
	result.Log = cloneLog(result.Log)
	return result
}

// A replayReader answers from a recording, without I/O.
type replayReader struct {
	*recording
	// isIncomplete is true if a call had no recorded result, so that the snapshot must be discarded.
	isIncomplete bool
}

func (r *replayReader) ListSessions(context.Context, sources.Query) sources.Result {
	return cloneResult(r.result)
}

func (r *replayReader) ListEndedSessions(context.Context, sources.HistoryQuery) sources.Result {
	r.isIncomplete = true
	return sources.Result{}
}

func (r *replayReader) LoadDetails(_ context.Context, sessions []report.Observation, fields sources.Fields) sources.DetailsResult {
	keys := listDetailsKeys(sessions)
	for _, details := range r.details {
		if details.fields == fields && slices.Equal(details.sessions, keys) {
			result := details.result
			result.Log = cloneLog(result.Log)
			return result
		}
	}
	r.isIncomplete = true
	return sources.DetailsResult{}
}

func (*replayReader) Close() error { return nil }

// listReaderHomes returns the homes in which reader has listed the sessions of an agent.
func listReaderHomes(reader sources.Reader) []string {
	switch reader := reader.(type) {
	case *agentReader:
		return reader.homes.readable
	case recordingReader:
		return reader.homes
	case *replayReader:
		return reader.homes
	}
	return nil
}
