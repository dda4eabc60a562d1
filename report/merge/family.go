// Package merge turns the observations of all sources into one row for each root session:
// it removes duplicates, resolves ambiguous states and propagates the states of subagents.
package merge

import (
	"slices"

	"agentsview/report"
)

// A Family is a root session with all its descendants. It becomes one row of a snapshot.
type Family struct {
	Root      *report.Observation
	Subagents []*report.Observation

	// isBlockedInManager is true if a pane manager's own row reports a request for Root.
	isBlockedInManager bool
	// rootStatus is the status of Root before PropagateState.
	rootStatus report.Status
	// stateOwner is the subagent whose state Root has taken, or nil.
	stateOwner *report.Observation
	// hasUnknownSubagent is true if Root is unknown because a subagent is.
	hasUnknownSubagent bool
	// isOverridden is true if the state of Root comes from its terminal and contradicts its records.
	isOverridden bool
}

// GroupFamilies removes duplicate sessions and attaches each subagent to its root.
// The families point into sessions, which the caller must not use afterwards.
func GroupFamilies(sessions []report.Observation, gaps []report.Gap) []*Family {
	return GroupFamilyLists([][]report.Observation{sessions}, gaps)
}

// GroupFamilyLists is GroupFamilies for the concatenation of lists, without a copy of the sessions.
func GroupFamilyLists(lists [][]report.Observation, gaps []report.Gap) []*Family {
	var sessions []*report.Observation
	for _, list := range lists {
		for i := range list {
			sessions = append(sessions, &list[i])
		}
	}
	blockedRoots := findBlockedRoots(sessions)
	sessions = mergeManagerRows(sessions, gaps)
	index := indexBestRecords(sessions)

	families := make([]*Family, 0, len(index))
	familyByRoot := make(map[*report.Observation]*Family, len(index))
	for _, session := range sessions {
		if index[session.Key()] != session || findRoot(session, index) != session {
			continue
		}
		family := &Family{Root: session, isBlockedInManager: blockedRoots[session.Key()]}
		familyByRoot[session] = family
		families = append(families, family)
	}
	for _, session := range sessions {
		root := findRoot(session, index)
		family := familyByRoot[root]
		if index[session.Key()] == session && root != session {
			family.addSubagent(session)
		}
	}
	return slices.DeleteFunc(families, (*Family).isFinishedOrphan)
}

// isFinishedOrphan reports whether the root is a subagent whose own root is missing, with nothing left running.
func (f *Family) isFinishedOrphan() bool {
	mayBeRunning := func(member *report.Observation) bool { return member.State.IsLive() || mayBeLive(member) }
	return f.Root.Parent != "" && !slices.ContainsFunc(f.listMembers(), mayBeRunning)
}

func (f *Family) addSubagent(subagent *report.Observation) {
	f.Subagents = append(f.Subagents, subagent)
	f.Root.IsCaller = f.Root.IsCaller || subagent.IsCaller
	if subagent.Updated.After(f.Root.Updated) {
		f.Root.Updated = subagent.Updated
	}
	isRunning := subagent.Alive && (subagent.State.IsLive() || mayBeLive(subagent))
	f.Root.Alive = f.Root.Alive || isRunning
}

// listMembers returns the root followed by its subagents.
func (f *Family) listMembers() []*report.Observation {
	return append([]*report.Observation{f.Root}, f.Subagents...)
}

// mayBeLive reports whether a session in the Unknown state could be working or awaiting input.
func mayBeLive(session *report.Observation) bool {
	return session.State == report.Unknown && session.Alive
}

type sessionIndex map[report.Key]*report.Observation

// indexBestRecords maps each key to the best of the records that have it.
func indexBestRecords(sessions []*report.Observation) sessionIndex {
	index := make(sessionIndex, len(sessions))
	for _, session := range sessions {
		duplicate := index[session.Key()]
		if duplicate == nil || supersedes(session, duplicate) {
			index[session.Key()] = session
		}
	}
	return index
}

// supersedes reports whether a is a better record of a session than b.
func supersedes(a, b *report.Observation) bool {
	bothLive := a.State.IsLive() && b.State.IsLive()
	switch {
	case a.IsUnreadable() && !b.State.IsLive(), b.IsUnreadable() && !a.State.IsLive():
		return a.IsUnreadable() // the unreadable record may be the newer one
	case a.Alive != b.Alive:
		return a.Alive
	case a.Alive && bothLive && a.Inferred != b.Inferred:
		return b.Inferred
	case a.Alive && a.State != b.State:
		return a.State > b.State
	}
	return a.Updated.After(b.Updated)
}

// findParent returns nil if session has no parent in the index.
func (index sessionIndex) findParent(session *report.Observation) *report.Observation {
	if session.Parent == "" {
		return nil
	}
	return index[report.Key{Host: session.Host, Harness: session.Harness, ID: session.Parent}]
}

// findRoot returns the topmost ancestor in index. In a cycle it returns the member with the lowest ID.
func findRoot(session *report.Observation, index sessionIndex) *report.Observation {
	for range len(index) {
		parent := index.findParent(session)
		if parent == nil {
			return session
		}
		session = parent
	}
	lowest := session
	for member := index.findParent(session); member != session; member = index.findParent(member) {
		if member.ID < lowest.ID {
			lowest = member
		}
	}
	return lowest
}
