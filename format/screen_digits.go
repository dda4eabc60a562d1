package format

import (
	"cmp"
	"slices"

	"agentsview/report"
	"agentsview/report/query"
)

const maxDigit = 9

// getHeldDigit returns the digit that session had in the previous frame if it is still awaiting, or else 0.
func (s Screen) getHeldDigit(session *report.Session) int {
	if session.State != report.Awaiting {
		return 0
	}
	return s.HeldDigits[session.Key()]
}

// sortByHeldDigit moves a session that starts to wait below those of its group that already hold a digit.
func (s Screen) sortByHeldDigit(groups []query.Group) {
	getOrder := func(session *report.Session) int { return cmp.Or(s.getHeldDigit(session), maxDigit+1) }
	for _, group := range groups {
		slices.SortStableFunc(group.Sessions, func(a, b *report.Session) int { return getOrder(a) - getOrder(b) })
	}
}

// assignDigits numbers the visible sessions in ascending order. An awaiting session keeps its digit,
// and the sessions between two such rows share the digits between theirs.
func (s Screen) assignDigits(entries []*entry) {
	var unnumbered []*entry
	lastHeld := 0
	for _, e := range entries {
		if !e.isVisible || e.isHeading() {
			continue
		}
		held := s.getHeldDigit(e.session)
		if held <= lastHeld {
			unnumbered = append(unnumbered, e)
			continue
		}
		numberMostUrgent(unnumbered, lastHeld+1, held-1)
		unnumbered = nil
		e.digit = held
		lastHeld = held
	}
	numberMostUrgent(unnumbered, lastHeld+1, maxDigit)
}

// numberMostUrgent gives the digits from first to last to the most urgent of entries, top to bottom. It reorders entries.
func numberMostUrgent(entries []*entry, first, last int) {
	slices.SortStableFunc(entries, func(a, b *entry) int { return cmp.Compare(a.getPriority(), b.getPriority()) })
	chosen := entries[:min(len(entries), last-first+1)]
	slices.SortFunc(chosen, func(a, b *entry) int { return a.index - b.index })
	for i, e := range chosen {
		e.digit = first + i
	}
}

// collectDigits returns the values of Frame.DigitTargets and Frame.HeldDigits.
func collectDigits(entries []*entry) (targets map[int]report.Key, held map[report.Key]int) {
	targets = map[int]report.Key{}
	held = map[report.Key]int{}
	for _, e := range entries {
		if e.digit == 0 {
			continue
		}
		targets[e.digit] = e.target.Session
		if e.session.State == report.Awaiting {
			held[e.target.Session] = e.digit
		}
	}
	return targets, held
}
