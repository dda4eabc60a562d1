package format

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"agentsview/report"
	"agentsview/report/query"
	"agentsview/report/redact"
)

// A Column defines the content of one column of the session list and how it is narrowed.
// Widths are in terminal cells; table.shrinkToFit applies the rules.
type Column struct {
	Name               string
	MinWidth, MaxWidth int // a MaxWidth of 0 is unlimited
	// PreferredWidth, or PreferredPercent of the page width if larger, is the limit of the first shrink pass.
	PreferredWidth, PreferredPercent int
	// ShrinkOrder and DropOrder are ascending. With 0, the column is never shrunk or never dropped.
	ShrinkOrder, DropOrder int
	AlignRight             bool
	IsOptional             bool // shown only if List.Columns names it
	Render                 func(*report.Session, *rowContext) line
	// RenderCompact, if set, replaces a cell that does not fit. It replaces
	// every cell, to keep them aligned, if the column shrinks below CompactWidth.
	RenderCompact func(*report.Session, *rowContext) line
	CompactWidth  int
}

// columns lists every column in display order.
var columns = []Column{
	{Name: "id", Render: renderID},
	{Name: "title", MinWidth: 1, PreferredWidth: 32, ShrinkOrder: 2, Render: renderTitle},
	{Name: "branch", MinWidth: 10, MaxWidth: 20, PreferredWidth: 10, ShrinkOrder: 3, DropOrder: 4, Render: renderBranch},
	{Name: "folder", MaxWidth: 20, DropOrder: 2, Render: renderDirectory},
	{Name: "state", IsOptional: true, DropOrder: 8, Render: renderState},
	{Name: "model", IsOptional: true, MaxWidth: 30, DropOrder: 7, Render: renderModel},
	{Name: "harness", DropOrder: 3, Render: renderHarness},
	{
		Name: "summary", MinWidth: 12, PreferredWidth: 28, PreferredPercent: 25, ShrinkOrder: 1, DropOrder: 1,
		Render: renderSummary, RenderCompact: renderCompactSummary, CompactWidth: 48,
	},
	{Name: "context", DropOrder: 6, AlignRight: true, Render: renderContext},
	{Name: "pr", DropOrder: 5, Render: renderPullRequest},
	{Name: "time", AlignRight: true, Render: renderTime},
}

// ListColumnNames returns the name of every column.
func ListColumnNames() []string {
	var names []string
	for _, column := range columns {
		names = append(names, column.Name)
	}
	return names
}

// ParseColumns parses column names that are separated by commas.
func ParseColumns(text string) ([]string, error) {
	var names []string
	for name := range strings.SplitSeq(strings.ToLower(text), ",") {
		name = strings.TrimSpace(name)
		if !slices.Contains(ListColumnNames(), name) {
			return nil, fmt.Errorf("unknown column %q; use %s", name, strings.Join(ListColumnNames(), ", "))
		}
		names = append(names, name)
	}
	return names, nil
}

// selectColumns returns the columns of l in display order.
func (l List) selectColumns() []Column {
	if !l.hasChosenColumns() {
		return slices.DeleteFunc(slices.Clone(columns), func(c Column) bool { return c.IsOptional })
	}
	var selected []Column
	for _, name := range l.Columns {
		selected = append(selected, columns[slices.Index(ListColumnNames(), name)])
	}
	return selected
}

// hasChosenColumns reports whether the user chose the columns. A chosen column also shows the values that the default omits as redundant.
func (l List) hasChosenColumns() bool { return len(l.Columns) > 0 }

// renderID is empty for an untitled session, whose title column already shows the ID.
func renderID(s *report.Session, c *rowContext) line {
	isOmitted := !c.showsIDs || s.Title.Redact(c.Privacy) == ""
	if isOmitted && !c.hasChosenColumns() {
		return nil
	}
	return newLine(c.shortIDs[s.ID])
}

func renderTitle(s *report.Session, c *rowContext) line {
	isBold := s.State == report.Awaiting || c.isSidebar && s.Unseen
	return style{bold: isBold}.apply(cmp.Or(s.Title.Redact(c.Privacy), c.shortIDs[s.ID]))
}

func renderBranch(s *report.Session, c *rowContext) line {
	if c.hasChosenColumns() {
		return faint.apply(s.Branch.Redact(c.Privacy))
	}
	return faint.apply(c.checkoutNames[s])
}

func renderState(s *report.Session, c *rowContext) line {
	return c.Theme.getTextStyle(s.State).apply(s.State.String())
}

func renderModel(s *report.Session, c *rowContext) line {
	return faint.apply(s.Model.Redact(c.Privacy))
}

// renderDirectory is empty when grouping by directory, because the heading shows it.
func renderDirectory(s *report.Session, c *rowContext) line {
	isInHeading := c.Group != query.ByState && !c.hasChosenColumns()
	if isInHeading || c.Privacy.HideText || c.Privacy.Paths == redact.PathsHidden {
		return nil
	}
	return joinLines(faint.apply(":"), faint.apply(s.Host.String()), faint.apply(s.Directory.Redact(c.Privacy)))
}

func renderHarness(s *report.Session, _ *rowContext) line { return faint.apply(s.Harness.String()) }

// renderSummary returns the state label, then the summary or else the pane location.
func renderSummary(s *report.Session, c *rowContext) line {
	summary := cmp.Or(SummarizeSession(s, c.Privacy, c.now), c.formatPaneLocation(s.Pane))
	return joinLines(faint.apply(separator), c.Theme.getTextStyle(s.State).apply(formatStateLabel(s)), newLine(summary))
}

// renderCompactSummary omits a state label that only repeats the icon.
func renderCompactSummary(s *report.Session, c *rowContext) line {
	summary := SummarizeSession(s, c.Privacy, c.now)
	if summary == "" || !hasDefaultLabel(s) {
		return renderSummary(s, c)
	}
	return newLine(summary)
}

// renderContext is empty until the context is nearly full. The sidebar has no room for the label.
func renderContext(s *report.Session, c *rowContext) line {
	const minPercent = 70
	if s.ContextPercent == nil || *s.ContextPercent < minPercent && !c.hasChosenColumns() {
		return nil
	}
	text := formatPercent(float64(*s.ContextPercent))
	if !c.isSidebar {
		text = "ctx " + text
	}
	if *s.ContextPercent < minPercent {
		return faint.apply(text)
	}
	return style{color: yellow}.apply(text)
}

func renderPullRequest(s *report.Session, c *rowContext) line {
	if s.PR.Number == 0 || c.Privacy.HideText {
		return nil
	}
	number := "#" + strconv.Itoa(s.PR.Number)
	state := s.PR.State.String()
	switch {
	case state == "merged", state == "closed":
		return faint.apply(number + " " + state)
	case s.PR.Checks == report.ChecksPassed:
		return style{color: green}.apply(number + " ✓")
	case s.PR.Checks == report.ChecksFailed:
		return style{color: red}.apply(number + " ✗")
	case s.PR.Checks == report.ChecksPending:
		return style{color: yellow}.apply(number + " ●")
	}
	return newLine(number)
}

func renderTime(s *report.Session, c *rowContext) line {
	return faint.apply(formatTimeInState(s, c.now))
}

const (
	columnGap   = 2
	marginWidth = 2 // the second cell marks a stale or inferred state
	// maxPadding limits a column if the width is unlimited, so that one long cell does not widen every row.
	maxPadding = 64

	// The indexes of the spans in a row that Screen overwrites.
	marginSpan = 0
	iconSpan   = 2
)

// A rowContext holds the inputs of Column.Render other than the session.
type rowContext struct {
	List
	showsIDs, isSidebar bool

	// Set by newTable.
	now           time.Time
	shortIDs      map[report.ID]string
	checkoutNames map[*report.Session]string
}

// A table aligns the rows of all groups.
type table struct {
	rowContext
	iconWidth  int
	sessions   []*report.Session
	rowIndexes map[*report.Session]int
	columns    []*tableColumn
}

type tableColumn struct {
	Column
	cells []line // parallel to table.sessions
	width int    // 0 omits the column
}

func newTable(c rowContext, snapshot *report.Snapshot, groups []query.Group) *table {
	t := &table{rowContext: c}
	t.now = snapshot.Now
	t.shortIDs = query.ShortenIDs(snapshot.Sessions)
	t.checkoutNames = map[*report.Session]string{}
	t.rowIndexes = make(map[*report.Session]int, len(snapshot.Sessions))
	for _, group := range groups {
		for i, name := range group.ListCheckoutNames(t.Privacy) {
			s := group.Sessions[i]
			if name != "" {
				t.checkoutNames[s] = name
			}
			t.rowIndexes[s] = len(t.sessions)
			t.sessions = append(t.sessions, s)
			t.iconWidth = max(t.iconWidth, measureText(t.Theme.getSessionIcon(s)))
		}
	}
	for _, column := range t.selectColumns() {
		cells := make([]line, len(t.sessions))
		for i, s := range t.sessions {
			cells[i] = column.Render(s, &t.rowContext)
		}
		t.columns = append(t.columns, &tableColumn{Column: column, cells: cells})
	}
	t.computeWidths()
	if t.Width > 0 {
		t.compactCells()
		t.computeWidths()
	}
	return t
}

func (c *tableColumn) measureCells() int {
	width := 0
	for _, cell := range c.cells {
		width = max(width, cell.width())
	}
	if c.MaxWidth > 0 {
		return min(width, c.MaxWidth)
	}
	return width
}

func (t *table) computeWidths() {
	for _, column := range t.columns {
		column.width = column.measureCells()
		if t.Width <= 0 {
			column.width = min(column.width, maxPadding)
		}
	}
	if t.Width > 0 {
		t.shrinkToFit()
	}
}

func (t *table) compactCells() {
	for _, column := range t.columns {
		if column.RenderCompact == nil {
			continue
		}
		compactsAll := column.width < min(column.measureCells(), column.CompactWidth)
		for i, cell := range column.cells {
			if compactsAll || cell.width() > column.width {
				column.cells[i] = column.RenderCompact(t.sessions[i], &t.rowContext)
			}
		}
	}
}

// shrinkToFit shrinks columns to their preferred widths, then shrinks the droppable ones to
// MinWidth, then drops those. A column that is never dropped receives the remaining width.
func (t *table) shrinkToFit() {
	shrinkable := t.sortColumns(func(c *tableColumn) int { return c.ShrinkOrder })
	for _, column := range shrinkable {
		t.shrinkColumn(column, max(column.PreferredWidth, t.Width*column.PreferredPercent/100))
	}
	for _, column := range shrinkable {
		if column.DropOrder > 0 {
			t.shrinkColumn(column, column.MinWidth)
		}
	}
	for _, column := range t.sortColumns(func(c *tableColumn) int { return c.DropOrder }) {
		if t.measureOverflow() > 0 {
			column.width = 0
		}
	}
	for _, column := range shrinkable {
		if column.DropOrder == 0 {
			column.width = column.measureCells()
			t.shrinkColumn(column, column.MinWidth)
		}
	}
}

// sortColumns returns the columns whose order is not 0, ascending.
func (t *table) sortColumns(getOrder func(*tableColumn) int) []*tableColumn {
	sorted := slices.DeleteFunc(slices.Clone(t.columns), func(c *tableColumn) bool { return getOrder(c) == 0 })
	slices.SortFunc(sorted, func(a, b *tableColumn) int { return getOrder(a) - getOrder(b) })
	return sorted
}

func (t *table) shrinkColumn(column *tableColumn, minWidth int) {
	column.width = min(column.width, max(column.width-t.measureOverflow(), minWidth))
}

// measureOverflow returns the row width minus the usable width, which excludes the terminal's last cell.
func (t *table) measureOverflow() int {
	rowWidth := t.measurePrefix() - columnGap
	for _, column := range t.columns {
		if column.width > 0 {
			rowWidth += column.width + columnGap
		}
	}
	return rowWidth - (t.Width - 1)
}

// measurePrefix returns the width of the margin, the icon and one space.
func (t *table) measurePrefix() int { return marginWidth + t.iconWidth + 1 }

func (t *table) formatRow(s *report.Session) line {
	mark := " "
	if s.Stale {
		mark = problemIcon
	} else if s.Inferred {
		mark = "~"
	}
	icon := t.Theme.getStyle(s.State).apply(t.Theme.getSessionIcon(s))
	row := concatLines(newPadding(marginWidth-1), faint.apply(mark), icon.padRight(t.iconWidth+1))
	if t.isSidebar {
		return concatLines(row, t.formatSidebarCells(s))
	}
	const usualSpanCount = 20
	row = slices.Grow(row, usualSpanCount)
	gap := 0
	for _, column := range t.columns {
		if column.width == 0 {
			continue
		}
		cell := column.cells[t.rowIndexes[s]]
		if t.Width > 0 {
			cell = cell.truncate(column.width)
		}
		if column.AlignRight {
			cell = concatLines(newPadding(column.width-cell.width()), cell)
		}
		row = append(row, newPadding(gap)...)
		row = append(row, cell...)
		row = append(row, newPadding(column.width-cell.width())...)
		gap = columnGap
	}
	return row
}

// formatSidebarCells returns only the title, the context and the time. The title uses all the remaining width.
func (t *table) formatSidebarCells(s *report.Session) line {
	suffix := concatLines(newPadding(1), joinLines(newPadding(1), renderContext(s, &t.rowContext), renderTime(s, &t.rowContext)))
	titleWidth := max(t.Width-1-t.measurePrefix()-suffix.width(), 1)
	return concatLines(renderTitle(s, &t.rowContext).truncate(titleWidth).padRight(titleWidth), suffix)
}
