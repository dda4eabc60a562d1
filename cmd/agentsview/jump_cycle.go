package main

import (
	"context"
	"errors"
	"slices"
	"time"

	"agentsview/format"
	"agentsview/report"
	"agentsview/sources/navigate"
	"agentsview/sources/panes/tmux"
)

// unseenCycleTimeout is how long after a jump to an unseen session the next jump continues with the other unseen sessions.
const unseenCycleTimeout = time.Minute

// A jumpCycle selects the target of a jump without a SESSION argument.
type jumpCycle struct {
	*app
	shouldOpen bool
	client     string
}

// selectNext returns the target after the focused pane, and a notice that lists the sessions it cannot focus.
func (c jumpCycle) selectNext(snapshot *report.Snapshot) (target report.Session, notice string, err error) {
	candidates := c.listCandidates(snapshot)
	if len(candidates) == 0 {
		c.warnFailedSources(snapshot)
		if !c.filter.IsEmpty() {
			return target, "", errors.New("no known session matches the filter, which left out " + format.Pluralize(snapshot.ExcludedCount, "session"))
		}
		return target, "", newNoAwaitingError(snapshot)
	}
	ctx, cancel := context.WithTimeout(context.Background(), c.request.Timeout)
	defer cancel()
	targets, unreachable := c.listTargets(ctx, candidates)
	if len(targets) == 0 {
		return candidates[0], "", nil
	}
	index := c.findNextIndex(ctx, targets, snapshot)
	target = targets[index]
	if isUnseenTurn(target) {
		_ = tmux.RecordJumpTime(ctx, c.monitor.NewMachine(), target.Pane, c.now()) // on failure, the next jump restarts the cycle
	}
	inSamePane := slices.DeleteFunc(candidates, func(s report.Session) bool {
		return s.State != report.Awaiting || !s.Pane.Equal(target.Pane)
	})
	if index > 0 {
		unreachable = nil // reported once per cycle
	}
	return target, format.DescribeUnreachableSessions(inSamePane, unreachable, c.privacy), nil
}

// listCandidates returns the sessions that need attention, followed by the other matches if there is a filter.
func (c jumpCycle) listCandidates(snapshot *report.Snapshot) []report.Session {
	needingAttention := snapshot.ListNeedingAttention()
	if c.filter.IsEmpty() {
		return needingAttention
	}
	others := snapshot.Filter(func(s *report.Session) bool { return s.State != report.Awaiting && !s.Unseen }).Sessions
	slices.SortStableFunc(others, func(a, b report.Session) int { return a.Created.Compare(b.Created) })
	return append(needingAttention, others...)
}

// listTargets returns one candidate per pane, plus each candidate that --open can open.
// It sets Pane in the candidates that an earlier jump opened.
func (c jumpCycle) listTargets(ctx context.Context, candidates []report.Session) (targets, unreachable []report.Session) {
	var launcher navigate.Launcher
	if slices.ContainsFunc(candidates, func(s report.Session) bool { return !s.Pane.IsKnown() }) {
		launcher = c.newLauncher(ctx, c.shouldOpen)
	}
	for i := range candidates {
		s := &candidates[i]
		s.Pane = launcher.FindPane(s)
		willOpen := c.shouldOpen && launcher.CanOpen(s)
		isDuplicatePane := slices.ContainsFunc(targets, func(target report.Session) bool { return target.Pane.Equal(s.Pane) })
		switch {
		case isDuplicatePane:
		case s.Pane.IsKnown() || willOpen:
			targets = append(targets, *s)
		case s.State == report.Awaiting:
			unreachable = append(unreachable, *s)
		}
	}
	return targets, unreachable
}

func (c jumpCycle) findNextIndex(ctx context.Context, targets []report.Session, snapshot *report.Snapshot) int {
	var panes []report.Pane
	for _, s := range slices.Concat(targets, snapshot.Sessions) {
		panes = append(panes, s.Pane)
	}
	focusedPanes := c.newNavigator().SelectFocused(ctx, panes, c.client)
	for index, target := range slices.Backward(targets) {
		if slices.ContainsFunc(focusedPanes, target.Pane.Equal) {
			return (index + 1) % len(targets)
		}
	}
	// Focusing an unseen session marks it as seen and removes it from targets, so use the recorded jump time.
	wasRecentTarget := func(pane report.Pane) bool {
		return c.now().Sub(tmux.ReadJumpTime(ctx, c.monitor.NewMachine(), pane)) < unseenCycleTimeout
	}
	firstUnseen := slices.IndexFunc(targets, isUnseenTurn)
	if firstUnseen > 0 && slices.ContainsFunc(focusedPanes, wasRecentTarget) {
		return firstUnseen
	}
	return 0
}

func isUnseenTurn(s report.Session) bool { return s.Unseen && s.State != report.Awaiting }

// newNoAwaitingError does not claim that no session is awaiting if snapshot has gaps or unknown states.
func newNoAwaitingError(snapshot *report.Snapshot) error {
	hasUnknown := report.CountStates(snapshot.Sessions)[report.Unknown] > 0
	if len(snapshot.Gaps) > 0 || hasUnknown {
		return errors.New("no session is known to await input, but some sessions are unreadable")
	}
	return errors.New("no session awaits input")
}
