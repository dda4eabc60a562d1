package format

import (
	"cmp"
	"slices"

	"agentsview/report"
	"agentsview/report/query"
)

// An entry is a heading or a session, with its layout.
type entry struct {
	target  Target
	group   *query.Group
	session *report.Session // nil for a heading
	heading *entry          // nil for a heading
	index   int

	isQuestionCut  bool // by the columns of the table
	isVisible      bool
	hasBlankLine   bool // before the entry
	hasSummaryLine bool // after the entry
	digit          int  // the shortcut key, or 0
}

func (e *entry) isHeading() bool { return e.session == nil }

// A priority orders entries when lines are allocated, lowest value first.
type priority uint8

const (
	awaitingPriority priority = iota
	unseenPriority            // includes Failed and Asked
	workingPriority
	headingPriority
	lowestPriority
)

func (e *entry) getPriority() priority {
	switch {
	case e.isHeading():
		return headingPriority
	case e.session.State == report.Awaiting:
		return awaitingPriority
	case e.session.State == report.Failed, e.session.Unseen, e.session.Reason == report.Asked:
		return unseenPriority
	case e.session.State == report.Working:
		return workingPriority
	}
	return lowestPriority
}

// listEntries returns every heading, each followed by its sessions unless it is collapsed.
func (s Screen) listEntries(groups []query.Group, rows *table) []*entry {
	var entries []*entry
	for i := range groups {
		group := &groups[i]
		heading := &entry{target: Target{Heading: formatGroupTitle(*group), Kind: group.Kind}, group: group, index: len(entries)}
		entries = append(entries, heading)
		if s.isCollapsed(heading) {
			continue
		}
		for _, session := range group.Sessions {
			target := Target{Session: session.Key()}
			row := &entry{target: target, group: group, session: session, heading: heading, index: len(entries)}
			row.isQuestionCut = s.isQuestionCut(session, rows)
			entries = append(entries, row)
		}
	}
	return entries
}

// isCollapsed is false during a search, so that every match is listed.
func (s Screen) isCollapsed(heading *entry) bool {
	return s.CollapsedHeadings[heading.target] && s.Query == ""
}

// layOutEntries distributes availableHeight lines among entries.
func (s Screen) layOutEntries(entries []*entry, availableHeight int) {
	ranked := s.sortByPriority(entries)
	if len(entries) > availableHeight {
		s.showByPriority(ranked, availableHeight)
		return
	}
	for _, e := range entries {
		e.isVisible = true
	}
	s.allocateSpareLines(ranked, availableHeight-len(entries))
}

// sortByPriority returns the selected entry, then the others by priority. Equal priorities
// are ordered by distance from the cursor, so that moving the cursor scrolls the list.
func (s Screen) sortByPriority(entries []*entry) []*entry {
	cursor := slices.IndexFunc(entries, func(e *entry) bool { return e.target == s.Selected })
	distance := func(e *entry) int { return max(e.index-cursor, cursor-e.index) }
	ranked := slices.Clone(entries)
	slices.SortStableFunc(ranked, func(a, b *entry) int {
		if a.index == cursor || b.index == cursor {
			return cmp.Compare(distance(a), distance(b))
		}
		return cmp.Or(cmp.Compare(a.getPriority(), b.getPriority()), cmp.Compare(distance(a), distance(b)))
	})
	return ranked
}

// showByPriority omits the headings and the overflow row before it omits an awaiting session.
func (s Screen) showByPriority(ranked []*entry, availableHeight int) {
	var required []*entry
	for _, e := range ranked {
		if e.target == s.Selected || e.getPriority() == awaitingPriority {
			required = append(required, e)
		}
	}
	onlyRequiredFit := len(required) == availableHeight
	if !onlyRequiredFit && availableHeight > 1 {
		availableHeight-- // reserved for the overflow row
	}
	hasHeadings := len(listHiddenWithHeadings(required...)) <= availableHeight
	for _, e := range ranked {
		needed := []*entry{e}
		switch {
		case hasHeadings:
			needed = listHiddenWithHeadings(e)
		case e.isHeading() && e.target != s.Selected:
			continue
		}
		if len(needed) > availableHeight {
			continue
		}
		for _, shown := range needed {
			shown.isVisible = true
		}
		availableHeight -= len(needed)
	}
}

// listHiddenWithHeadings returns those of entries and their headings that are not visible yet.
func listHiddenWithHeadings(entries ...*entry) []*entry {
	var needed []*entry
	for _, e := range entries {
		for _, part := range []*entry{e.heading, e} {
			isMissing := part != nil && !part.isVisible
			if isMissing && !slices.Contains(needed, part) {
				needed = append(needed, part)
			}
		}
	}
	return needed
}

// allocateSpareLines adds summaries of awaiting sessions, then blank lines between groups, then other summaries.
// All entries of one priority get a line or none does, so that the layout is independent of the cursor.
func (s Screen) allocateSpareLines(entries []*entry, spare int) {
	showsSummaries := !s.isWide() && !s.Privacy.HideText
	for _, level := range []priority{awaitingPriority, headingPriority, unseenPriority, workingPriority, lowestPriority} {
		var candidates []*entry
		for _, e := range entries {
			canUseExtraLine := e.isHeading() || showsSummaries || e.isQuestionCut
			if e.getPriority() == level && canUseExtraLine {
				candidates = append(candidates, e)
			}
		}
		if len(candidates) > spare {
			continue
		}
		spare -= len(candidates)
		for _, e := range candidates {
			e.hasBlankLine = e.isHeading()
			e.hasSummaryLine = !e.isHeading()
		}
	}
}
