package report

import (
	"slices"

	"agentsview/report/redact"
)

// A Gap identifies sessions that a read did not cover. A session in a gap may exist without being listed.
type Gap struct {
	Host   redact.Host // empty on this machine
	Source redact.Name // empty for every source of that machine
	// A gap with an ID or a PID covers one record. Otherwise it covers the entire source.
	ID  ID
	PID int
	// Home, if set, restricts the gap to one home of the agent.
	Home redact.Path
}

// IsSingleRecord reports whether g covers one session instead of a source or a home.
func (g Gap) IsSingleRecord() bool { return g.ID != "" || g.PID != 0 }

func (g Gap) coversSource(host redact.Host, source redact.Name) bool {
	return g.Host == host && (g.Source.IsEmpty() || g.Source == source)
}

// CoversSession reports whether the session could be in the gap.
func (g Gap) CoversSession(s *Session) bool {
	if !g.coversSource(s.Host, s.Source) {
		return false
	}
	bothHomesKnown := !g.Home.IsEmpty() && !s.Home.IsEmpty()
	if bothHomesKnown && g.Home != s.Home {
		return false
	}
	hasItsID := g.ID != "" && (g.ID == s.ID || g.ID == s.Alias)
	hasItsProcess := g.PID != 0 && g.PID == s.PID
	return !g.IsSingleRecord() || hasItsID || hasItsProcess
}

// contains reports whether g covers every session that other covers.
func (g Gap) contains(other Gap) bool {
	if g.IsSingleRecord() {
		sameID := g.ID != "" && g.ID == other.ID
		sameProcess := g.PID != 0 && g.PID == other.PID
		return g.coversSource(other.Host, other.Source) && (sameID || sameProcess)
	}
	return g.coversSource(other.Host, other.Source) && (g.Home.IsEmpty() || g.Home == other.Home)
}

// AnyGapCovers reports whether one of gaps covers s.
func AnyGapCovers(gaps []Gap, s *Session) bool {
	for _, gap := range gaps {
		if gap.CoversSession(s) {
			return true
		}
	}
	return false
}

// IntersectGaps returns gaps that cover the sessions covered by both lists.
func IntersectGaps(first, second []Gap) []Gap {
	var both []Gap
	for _, a := range first {
		for _, b := range second {
			switch {
			case a.contains(b):
				both = appendUnique(both, b)
			case b.contains(a):
				both = appendUnique(both, a)
			}
		}
	}
	return both
}

func appendUnique(gaps []Gap, gap Gap) []Gap {
	if slices.Contains(gaps, gap) {
		return gaps
	}
	return append(gaps, gap)
}
