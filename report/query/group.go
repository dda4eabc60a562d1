package query

import (
	"cmp"
	"slices"
	"strings"

	"agentsview/report"
	"agentsview/report/redact"
)

// A Grouping selects the key by which sessions are grouped. Empty means ByDirectory.
type Grouping string

// The groupings.
const (
	ByDirectory Grouping = "folder"
	ByState     Grouping = "state"
)

// A GroupKind identifies what the sessions of a group have in common.
type GroupKind uint8

// The group kinds. Those of ByState are in display order.
const (
	DirectoryGroup GroupKind = iota
	PinnedGroup
	ReadyGroup
	NeedsActionGroup
	FailedGroup
	WorkingGroup
	ShellGroup
	DoneGroup
	UnknownGroup
)

// A Group holds sessions in display order.
type Group struct {
	Kind      GroupKind
	Host      redact.Host // of a DirectoryGroup
	Directory string      // of a DirectoryGroup, redacted; empty if unknown
	Sessions  []*report.Session
}

// GroupSessions returns the non-empty groups in display order, starting with the pinned sessions.
// The groups point into sessions.
func GroupSessions(sessions []report.Session, by Grouping, p redact.Privacy) []Group {
	var pinned, unpinned []*report.Session
	for i := range sessions {
		s := &sessions[i]
		if s.Pinned {
			pinned = append(pinned, s)
		} else {
			unpinned = append(unpinned, s)
		}
	}
	groups := []Group{{Kind: PinnedGroup, Sessions: pinned}}
	if by == ByState {
		groups = append(groups, groupByState(unpinned)...)
	} else {
		groups = append(groups, groupByDirectory(unpinned, p)...)
	}
	groups = slices.DeleteFunc(groups, func(g Group) bool { return len(g.Sessions) == 0 })
	for _, g := range groups {
		slices.SortFunc(g.Sessions, func(a, b *report.Session) int {
			return cmp.Or(cmp.Compare(getRank(a), getRank(b)), report.CompareByTime(a.Created, b.Created, a.ID, b.ID))
		})
	}
	return groups
}

// A rank is the primary sort key within a group.
type rank uint8

const (
	rankAwaiting rank = iota
	rankFailedOrUnseen
	rankWorking
	rankOther
)

func getRank(s *report.Session) rank {
	switch {
	case s.State == report.Awaiting:
		return rankAwaiting
	case s.State == report.Working:
		return rankWorking
	case s.State == report.Failed, s.Unseen, s.Reason == report.Asked:
		return rankFailedOrUnseen
	}
	return rankOther
}

// groupByState returns groups indexed by GroupKind, including empty ones.
func groupByState(sessions []*report.Session) []Group {
	groups := make([]Group, UnknownGroup+1)
	for i := range sessions {
		kind := cmp.Or(groupKindByState[sessions[i].State], UnknownGroup)
		if sessions[i].IsReadyForReview() {
			kind = ReadyGroup
		}
		groups[kind].Kind = kind
		groups[kind].Sessions = append(groups[kind].Sessions, sessions[i])
	}
	return groups
}

var groupKindByState = map[report.State]GroupKind{
	report.Awaiting: NeedsActionGroup,
	report.Idle:     NeedsActionGroup,
	report.Working:  WorkingGroup,
	report.Shell:    ShellGroup,
	report.Done:     DoneGroup,
	report.Failed:   FailedGroup,
}

type directoryKey struct {
	host     redact.Host
	identity string
}

// getProjectPath returns the directory by which s is grouped.
func getProjectPath(s *report.Session) redact.Path { return cmp.Or(s.Repository, s.Directory) }

// ListCheckoutNames returns, parallel to g.Sessions, the branch or else the subdirectory that distinguishes
// each session within the repository. A name is empty if it would add nothing to the heading.
func (g *Group) ListCheckoutNames(p redact.Privacy) []string {
	names := make([]string, len(g.Sessions))
	if g.Kind != DirectoryGroup || g.Directory == "" || p.Paths == redact.PathsHidden || p.HideText {
		return names
	}
	byBranch := g.spansBranches()
	for i, s := range g.Sessions {
		switch {
		case byBranch && !s.Branch.IsEmpty():
			names[i] = s.Branch.Redact(p)
		case !s.Directory.Equal(getProjectPath(s)):
			names[i] = s.Directory.Redact(redact.Privacy{Home: p.Home, RealHome: p.RealHome})
		}
	}
	return names
}

// spansBranches reports whether the sessions are on several branches, or any is outside the main checkout.
func (g *Group) spansBranches() bool {
	var first redact.Text
	for _, s := range g.Sessions {
		if s.Branch.IsEmpty() {
			continue
		}
		first = cmp.Or(first, s.Branch)
		if s.Branch != first || !s.Directory.IsUnder(getProjectPath(s)) {
			return true
		}
	}
	return false
}

func groupByDirectory(sessions []*report.Session, p redact.Privacy) []Group {
	var groups []Group
	indexByKey := map[directoryKey]int{}
	for _, s := range sessions {
		key := directoryKey{s.Host, getProjectPath(s).ComparisonKey()}
		if p.Paths == redact.PathsHidden {
			key.identity = "" // hidden paths would produce identical headings
		}
		if _, seen := indexByKey[key]; !seen {
			indexByKey[key] = len(groups)
			groups = append(groups, Group{Host: s.Host})
		}
		groups[indexByKey[key]].Sessions = append(groups[indexByKey[key]].Sessions, s)
	}
	nameDirectories(groups, p)
	slices.SortStableFunc(groups, func(a, b Group) int {
		onlyOneHasADirectory := (a.Directory == "") != (b.Directory == "")
		if a.Host == b.Host && onlyOneHasADirectory {
			return cmp.Compare(b.Directory, a.Directory) // an empty Directory sorts last
		}
		return cmp.Or(
			cmp.Compare(a.Host.String(), b.Host.String()),
			cmp.Compare(strings.ToLower(a.Directory), strings.ToLower(b.Directory)),
			cmp.Compare(a.Directory, b.Directory))
	})
	return groups
}

// nameDirectories sets each Directory to the shortest path suffix that is unique on its host.
func nameDirectories(groups []Group, p redact.Privacy) {
	const maxComponents = 32
	ambiguous := make([]*Group, len(groups))
	for i := range groups {
		ambiguous[i] = &groups[i]
	}
	for names := 1; len(ambiguous) > 0 && names <= maxComponents; names++ {
		counts := map[directoryKey]int{}
		for _, g := range ambiguous {
			g.Directory = getProjectPath(g.Sessions[0]).RedactSuffix(p, names)
			counts[directoryKey{g.Host, g.Directory}]++
		}
		ambiguous = slices.DeleteFunc(ambiguous, func(g *Group) bool { return counts[directoryKey{g.Host, g.Directory}] == 1 })
	}
}

// ShortenIDs maps each session ID to its shortest unique prefix of at least 8 bytes.
func ShortenIDs(sessions []report.Session) map[report.ID]string {
	const minLength = 8
	ids := make([]string, len(sessions))
	for i := range sessions {
		ids[i] = string(sessions[i].ID)
	}
	slices.Sort(ids)
	ids = slices.Compact(ids)
	short := make(map[report.ID]string, len(ids))
	for i, id := range ids {
		n := min(strings.IndexByte(id, '_')+1+minLength, len(id)) // a type prefix such as "ses_" does not count
		isShared := func(start string) bool {
			withPrevious := i > 0 && strings.HasPrefix(ids[i-1], start)
			withNext := i+1 < len(ids) && strings.HasPrefix(ids[i+1], start)
			return withPrevious || withNext
		}
		for n < len(id) && isShared(id[:n]) {
			n++
		}
		short[report.ID(id)] = id[:n]
	}
	return short
}
