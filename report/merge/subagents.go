package merge

import (
	"slices"

	"agentsview/report"
	"agentsview/report/redact"
)

// PropagateState gives the root the highest state of its family. It must be called once, after ResolveAmbiguity.
func (f *Family) PropagateState() {
	root := f.Root
	f.rootStatus = report.Status{State: root.State, Reason: root.Reason, Since: root.Since}
	for _, subagent := range f.Subagents {
		root.Subagents = append(root.Subagents, report.Subagent{Agent: subagent.Agent, Title: subagent.Title, State: subagent.State})
		if outranks(subagent, root) {
			f.copyState(subagent)
		}
	}
	if root.State == report.Awaiting {
		return
	}
	// A live subagent in an unknown state could outrank every other state.
	for _, subagent := range f.Subagents {
		if mayBeLive(subagent) {
			root.MarkUnreadable()
			root.Reason = subagent.Reason
			f.hasUnknownSubagent = true
		}
	}
}

func outranks(subagent, root *report.Observation) bool {
	if !subagent.State.IsLive() {
		return false
	}
	// An unreadable root may itself be awaiting input, which only another request matches.
	if root.IsUnreadable() {
		return subagent.State == report.Awaiting
	}
	bothAwait := subagent.State == report.Awaiting && root.State == report.Awaiting
	hasWaitedLonger := bothAwait && subagent.Since.Before(root.Since)
	return subagent.State > root.State || hasWaitedLonger
}

func (f *Family) copyState(subagent *report.Observation) {
	f.stateOwner = subagent
	f.Root.SetState(subagent.State, getPropagatedReason(subagent))
	f.Root.Unseen = false
	f.Root.Inferred = subagent.Inferred
	f.Root.Tentative = subagent.Tentative
	f.Root.Since = subagent.Since
}

func getPropagatedReason(subagent *report.Observation) report.Reason {
	if subagent.State == report.Working {
		return report.InSubagent
	}
	return subagent.Reason
}

// CopyRootWithOwnState returns the root with the state that it had before PropagateState.
// That is the state for which its source can load the activity.
func (f *Family) CopyRootWithOwnState() report.Observation {
	root := *f.Root
	root.SetState(f.rootStatus.State, f.rootStatus.Reason)
	root.Since = f.rootStatus.Since
	return root
}

// PropagateActivity gives the root the activity that explains its propagated state, and
// the shells of all live subagents. It must be called once, after the details are loaded.
func (f *Family) PropagateActivity() {
	root := f.Root
	if f.isOverridden {
		root.Reason = ""
	}
	if f.hasUnknownSubagent || f.isOverridden {
		root.Activity = report.Activity{}
		return
	}
	if len(f.Subagents) == 0 || root.IsUnreadable() {
		return
	}
	shells := slices.Clip(root.Activity.Shells)
	for _, subagent := range f.Subagents {
		if subagent.State.IsLive() {
			shells = append(shells, subagent.Activity.Shells...)
		}
	}
	if f.stateOwner != nil {
		reply := root.Activity.Reply
		// The root's reply closed a previous turn, and would read as part of the subagent's turn.
		if isInTurn(f.stateOwner.State) && !isInTurn(f.rootStatus.State) {
			reply = redact.Reply{}
		}
		root.Activity = f.stateOwner.Activity
		root.Activity.Reply = reply
		root.Reason = getPropagatedReason(f.stateOwner)
	}
	root.Activity.Shells = shells
}

func isInTurn(state report.State) bool { return state == report.Working || state == report.Awaiting }
