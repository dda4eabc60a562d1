package monitor

import (
	"context"
	"slices"
	"strings"

	"agentsview/report"
	"agentsview/report/query"
	"agentsview/sources"
)

// Find returns a snapshot of the sessions that reference could identify. Older sessions
// are searched only if no recent one matches. request.Timeout limits the entire search, unless HistoryTimeout is set.
func (m *Monitor) Find(ctx context.Context, request Request, reference query.Reference) report.Snapshot {
	return m.findSessions(ctx, request, reference).snapshot
}

func (m *Monitor) findSessions(ctx context.Context, request Request, reference query.Reference) *pipeline {
	ctx, cancel := context.WithTimeout(ctx, request.Timeout+request.HistoryTimeout)
	defer cancel()
	request.Fields |= sources.FieldSubagents
	shared := &sharedState{}
	usesHistoryTimeout := false
	runSearch := func(search sources.Search) *pipeline {
		p := m.newPipeline(request, shared)
		p.reference = reference
		p.search = search
		p.usesHistoryTimeout = usesHistoryTimeout
		p.run(ctx)
		return p
	}

	p := runSearch(sources.Search{})
	if len(p.families) == 0 && !request.All {
		if request.HistoryTimeout > 0 {
			// Some sources list their older sessions themselves. One that has just stalled would stall again.
			usesHistoryTimeout = !p.hasTimedOut()
			if p.hasTimedOut() {
				request.Timeout /= 4 // the part that the listing reserves
			}
		}
		// The cheaper searches come first: an ID can be looked up, and titles must all be read.
		searchOlder := func(search sources.Search, includesAll bool) {
			request.Ended, request.All = true, includesAll
			p = runSearch(search)
		}
		search := sources.Search{Text: string(reference), Matches: reference.MatchesSession}
		isFinished := false
		if mayBeID(reference) {
			searchOlder(sources.Search{Text: search.Text, Matches: search.Matches, ByID: true}, true)
			isFinished = p.hasIDMatch() || p.hasTimedOut()
		}
		if !isFinished {
			searchOlder(sources.Search{}, false)
			isFinished = len(p.families) > 0 || p.hasTimedOut()
		}
		if !isFinished {
			searchOlder(search, true)
		}
	}
	p.retainBestMatches()
	return p
}

// mayBeID reports whether reference is one word with a digit, long enough not to be an ID prefix by chance.
func mayBeID(reference query.Reference) bool {
	const minIDLength = 8
	text := string(reference)
	return len(text) >= minIDLength && strings.ContainsAny(text, "0123456789") && !strings.Contains(text, " ")
}

func (p *pipeline) hasIDMatch() bool {
	return slices.ContainsFunc(p.snapshot.Sessions, func(session report.Session) bool {
		return p.reference.MatchesSession(&report.Session{ID: session.ID, Alias: session.Alias})
	})
}

func (p *pipeline) hasTimedOut() bool {
	return slices.ContainsFunc(p.snapshot.Problems, func(problem report.Problem) bool { return problem.Kind == report.Timeout })
}

// retainBestMatches drops the partial matches if there is an exact one.
func (p *pipeline) retainBestMatches() {
	isCandidate := map[report.Key]bool{}
	for _, candidate := range p.reference.FindCandidates(p.snapshot.Sessions) {
		isCandidate[candidate.Key()] = true
	}
	p.retainFamilies(func(root *report.Observation) bool { return isCandidate[root.Key()] })
	p.publishSessions()
}
