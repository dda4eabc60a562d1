package query

import (
	"strings"

	"agentsview/report"
)

// A Reference identifies a session by its ID, an ID prefix or a substring of its title.
type Reference string

// MatchesSession reports whether ref matches s, ignoring case. An empty ref matches every session.
func (ref Reference) MatchesSession(s *report.Session) bool {
	text := strings.ToLower(string(ref))
	hasPrefix := func(id report.ID) bool { return id != "" && strings.HasPrefix(strings.ToLower(string(id)), text) }
	return hasPrefix(s.ID) || hasPrefix(s.Alias) || s.Title.ContainsFold(text) || text == ""
}

// FindCandidates returns the exact ID matches, or else the exact title matches, or else the partial matches.
func (ref Reference) FindCandidates(sessions []report.Session) []report.Session {
	matchers := []func(*report.Session) bool{
		func(s *report.Session) bool { return s.ID == report.ID(ref) || s.Alias == report.ID(ref) },
		func(s *report.Session) bool { return s.Title.EqualFold(string(ref)) },
		ref.MatchesSession,
	}
	var candidates []report.Session
	for _, matches := range matchers {
		for i := range sessions {
			if matches(&sessions[i]) {
				candidates = append(candidates, sessions[i])
			}
		}
		if candidates != nil {
			break
		}
	}
	return candidates
}
