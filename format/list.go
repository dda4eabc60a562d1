package format

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"agentsview/report"
	"agentsview/report/query"
)

// A List holds the options of the session list.
type List struct {
	Page
	Group    query.Grouping
	Collapse bool
	Columns  []string // the results of ParseColumns; empty selects the default columns
}

// RenderText returns the list.
func (l List) RenderText(snapshot *report.Snapshot) string {
	var out strings.Builder
	// Each line is rendered at once, because its spans take several times the memory of its text.
	writeLines := func(lines ...line) { out.WriteString(l.renderLines(lines, l.Width)) }
	writeLines(l.formatHeader(snapshot)...)
	groups := query.GroupSessions(snapshot.Sessions, l.Group, l.Privacy)
	rows := newTable(rowContext{List: l}, snapshot, groups)
	if l.Collapse && len(groups) > 0 {
		writeLines(line{})
	}
	for _, g := range groups {
		if l.Collapse {
			writeLines(l.formatCollapsedGroup(g))
			continue
		}
		writeLines(line{}, formatHeading(g))
		for _, s := range g.Sessions {
			writeLines(rows.formatRow(s))
		}
	}
	writeLines(l.formatFooter(snapshot)...)
	return out.String()
}

// RenderRows returns the sessions with short IDs and without headings, to list the matches of an ambiguous reference.
func (l List) RenderRows(snapshot *report.Snapshot) string {
	l.Group = query.ByState
	var group query.Group
	for i := range snapshot.Sessions {
		group.Sessions = append(group.Sessions, &snapshot.Sessions[i])
	}
	rows := newTable(rowContext{List: l, showsIDs: true}, snapshot, []query.Group{group})
	var lines []line
	for i := range snapshot.Sessions {
		lines = append(lines, rows.formatRow(&snapshot.Sessions[i]))
	}
	return l.renderLines(lines, l.Width)
}

// formatParts joins parts with separator, wraps them and indents each line by one cell.
func (p Page) formatParts(parts ...line) []line {
	lines := wrapParts(p.getAvailableWidth(1), faint.apply(separator), parts...)
	for i := range lines {
		lines[i] = concatLines(newPadding(1), lines[i])
	}
	return lines
}

// getAvailableWidth returns p.Width minus margin, at least 1, or 0 if the width is unlimited.
func (p Page) getAvailableWidth(margin int) int {
	if p.Width <= 0 {
		return 0
	}
	return max(p.Width-margin, 1)
}

func (l List) formatHeader(snapshot *report.Snapshot) []line {
	var programs []line
	for _, p := range snapshot.Programs {
		name := joinLines(newLine(" "), newLine(p.Label.String()), faint.apply(p.Version.String()))
		if p.Auto != "" {
			name = concatLines(name, faint.apply(" (Auto: "+string(p.Auto)+")"))
		}
		programs = append(programs, name)
	}
	lines := append(l.formatParts(programs...), concatLines(newPadding(1), l.formatCounts(snapshot)))
	return append(lines, l.formatParts(l.formatLimits(snapshot.Limits, snapshot.Now, 0)...)...)
}

func (l List) formatCounts(snapshot *report.Snapshot) line {
	status := Status{Page: l.Page, Style: Words, Unseen: true, omitsLimits: true}
	status.Width = 0
	if labeled := status.formatLine(snapshot); labeled.fitsWidth(l.getAvailableWidth(1)) {
		return labeled
	}
	status.Style = Compact
	status.Width = l.getAvailableWidth(1)
	return status.formatLine(snapshot)
}

func formatHeading(g query.Group) line {
	return concatLines(newPadding(1), bold.apply(formatGroupTitle(g)))
}

func formatGroupTitle(g query.Group) string {
	titles := [...]string{
		query.DirectoryGroup:   cmp.Or(g.Directory, "No folder"),
		query.PinnedGroup:      "Pinned",
		query.ReadyGroup:       "Ready for review",
		query.NeedsActionGroup: "Needs action",
		query.FailedGroup:      "Failed",
		query.WorkingGroup:     "Working",
		query.ShellGroup:       "Background shell",
		query.DoneGroup:        "Done",
		query.UnknownGroup:     "Unknown",
	}
	if g.Host.IsEmpty() {
		return titles[g.Kind]
	}
	return g.Host.String() + ":" + titles[g.Kind]
}

func (l List) formatCollapsedGroup(g query.Group) line {
	labeled := formatStateCounts(g.Sessions, l.Theme.formatLabeledCount)
	result := concatLines(formatHeading(g), newPadding(columnGap), joinLines(faint.apply(separator), labeled...))
	if result.fitsWidth(l.Width) {
		return result
	}
	tail := concatLines(newPadding(columnGap), l.Theme.formatCompactCounts(g.Sessions))
	return concatLines(formatHeading(g).truncate(l.getAvailableWidth(tail.width())), tail)
}

func (l List) formatFooter(snapshot *report.Snapshot) []line {
	lines := l.formatProblems(snapshot.Problems)
	emptyResult := DescribeEmptyResult(snapshot)
	switch {
	case emptyResult != "":
		lines = append(l.formatParagraph(1, faint, emptyResult), lines...)
	case len(snapshot.Sessions) == 0 && len(lines) == 0:
		hint := "No sessions. Add --all for older ones, or see `agentsview doctor` for where it looked."
		lines = l.formatParagraph(1, faint, hint)
	}
	if len(lines) > 0 {
		lines = append([]line{nil}, lines...)
	}
	return lines
}

// DescribeEmptyResult returns a message if a filter has excluded every session, and otherwise "".
func DescribeEmptyResult(snapshot *report.Snapshot) string {
	if len(snapshot.Sessions) > 0 || snapshot.ExcludedCount == 0 {
		return ""
	}
	return describeExclusion(snapshot.ExcludedCount)
}

func describeExclusion(excludedCount int) string {
	return "No session matches the filter, which left out " + Pluralize(excludedCount, "session") + "."
}

func (p Page) formatProblems(problems []report.Problem) []line {
	var lines []line
	seen := map[string]bool{}
	for _, problem := range problems {
		text := problemIcon + " " + problem.Source.String() + ": " + summarizeProblem(problem)
		if !seen[text] {
			seen[text] = true
			lines = append(lines, p.formatParagraph(1, problemStyle, text)...)
		}
	}
	if slices.ContainsFunc(problems, func(problem report.Problem) bool { return problem.ActsAsPrivate }) {
		lines = append(lines, p.formatParagraph(1, problemStyle, privateFallbackMessage)...)
	}
	if len(lines) > 0 {
		hint := "See `agentsview doctor`."
		if p.IncludesEnded {
			hint = "See `agentsview doctor --all`."
		}
		lines = append(lines, p.formatParagraph(1, faint, hint)...)
	}
	return lines
}

func describeProblem(p report.Problem) string {
	if p.ProcessCount > 0 {
		return strconv.Itoa(p.ProcessCount) + " running without a readable session"
	}
	if p.Key.IsEmpty() {
		return string(p.Kind)
	}
	return string(p.Kind) + " " + p.Key.String()
}

// formatParagraph wraps text and indents each line by margin.
func (p Page) formatParagraph(margin int, s style, text string) []line {
	var lines []line
	for _, part := range wrapText(text, p.getAvailableWidth(margin)) {
		lines = append(lines, concatLines(newPadding(margin), s.apply(part)))
	}
	return lines
}
