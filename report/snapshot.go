package report

import (
	"cmp"
	"slices"
	"time"

	"agentsview/report/redact"
)

// A Snapshot holds the sessions at one point in time, with the problems and gaps of the read.
type Snapshot struct {
	Now       time.Time
	Sessions  []Session // roots only, each once
	Programs  []Program
	Limits    []Limit
	Problems  []Problem
	Gaps      []Gap
	Tentative []Key // see Observation.Tentative
	Sources   []SourceReport

	ExcludedCount int // the number of sessions that Filter has removed
}

// A SourceReport holds the diagnostics of one source.
type SourceReport struct {
	Name               redact.Name
	Programs           []Program
	SessionCount       int
	Notes              []Note
	Problems           []Problem
	UnmatchedProcesses []UnmatchedProcess
	Duration           time.Duration
}

// An UnmatchedProcess is a running agent process that belongs to no session.
type UnmatchedProcess struct {
	PID       int
	Directory redact.Path
}

// A Program is an agent that is installed.
type Program struct {
	Name    redact.Name
	Label   redact.Name // the product name
	Version redact.Name
	Auto    Auto // empty where the agent has no such setting
}

// Auto says whether an agent accepts permission requests by itself.
type Auto string

// The values of Auto.
const (
	AutoOn      Auto = "on"
	AutoOff     Auto = "off"
	AutoUnknown Auto = "unknown"
)

// Find returns the session with this key, or nil.
func (r *Snapshot) Find(key Key) *Session {
	for i := range r.Sessions {
		if r.Sessions[i].Key() == key {
			return &r.Sessions[i]
		}
	}
	return nil
}

// IsKnownAbsent reports whether s is neither in the snapshot nor covered by a gap.
func (r *Snapshot) IsKnownAbsent(s *Session) bool {
	return r.Find(s.Key()) == nil && !AnyGapCovers(r.Gaps, s)
}

// Filter returns the snapshot with only the sessions that pass the test.
func (r *Snapshot) Filter(test func(*Session) bool) Snapshot {
	filtered := *r
	filtered.Sessions = nil
	for i := range r.Sessions {
		if test(&r.Sessions[i]) {
			filtered.Sessions = append(filtered.Sessions, r.Sessions[i])
		}
	}
	filtered.ExcludedCount += len(r.Sessions) - len(filtered.Sessions)
	return filtered
}

// CountUnseen returns the number of unseen sessions, or nil if the count would rest on missing evidence.
func (r *Snapshot) CountUnseen() *int {
	count := 0
	mayHideUnseen := len(r.Gaps) > 0
	for i := range r.Sessions {
		s := &r.Sessions[i]
		if s.LacksPaneSearch {
			return nil
		}
		if s.Unseen {
			count++
		}
		mayHideUnseen = mayHideUnseen || s.IsUnreadable()
	}
	if count == 0 && mayHideUnseen {
		return nil
	}
	return &count
}

// ListAwaiting returns the sessions that await input, the longest waiting first.
func (r *Snapshot) ListAwaiting() []Session {
	waiting := r.Filter(func(s *Session) bool { return s.State == Awaiting }).Sessions
	slices.SortFunc(waiting, func(a, b Session) int { return CompareByTime(a.Since, b.Since, a.ID, b.ID) })
	return waiting
}

// ListNeedingAttention returns the sessions that await input and then the unseen, each the longest in its state first.
func (r *Snapshot) ListNeedingAttention() []Session {
	unseen := r.Filter(func(s *Session) bool { return s.Unseen && s.State != Awaiting }).Sessions
	slices.SortFunc(unseen, func(a, b Session) int { return CompareByTime(a.Since, b.Since, a.ID, b.ID) })
	return append(r.ListAwaiting(), unseen...)
}

// AddProblems records problems, each also in the report of its source.
func (r *Snapshot) AddProblems(problems []Problem) {
	for _, problem := range problems {
		if slices.Contains(r.Problems, problem) {
			continue
		}
		r.Problems = append(r.Problems, problem)
		index := slices.IndexFunc(r.Sources, func(source SourceReport) bool { return source.Name == problem.Source })
		if index < 0 {
			index = len(r.Sources)
			r.Sources = append(r.Sources, SourceReport{Name: problem.Source})
		}
		r.Sources[index].Problems = append(r.Sources[index].Problems, problem)
	}
}

// ListFailedSources returns the distinct names of the sources that have a problem.
func (r *Snapshot) ListFailedSources() []redact.Name {
	var names []redact.Name
	for _, p := range r.Problems {
		if !slices.Contains(names, p.Source) {
			names = append(names, p.Source)
		}
	}
	return names
}

// CompareByTime orders by time, with unknown times last, and then by id.
func CompareByTime(a, b time.Time, aID, bID ID) int {
	if a.IsZero() != b.IsZero() {
		return b.Compare(a)
	}
	return cmp.Or(a.Compare(b), cmp.Compare(aID, bID))
}
