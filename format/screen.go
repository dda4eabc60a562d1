package format

import (
	"slices"
	"strconv"
	"strings"

	"github.com/muesli/termenv"

	"agentsview/report"
	"agentsview/report/query"
)

// A Screen holds the state of the interactive full-screen list.
type Screen struct {
	List
	Height            int
	Selected          Target
	CollapsedHeadings map[Target]bool    // the collapsed headings
	CurrentPane       report.Pane        // the user's current pane
	HeldDigits        map[report.Key]int // from the previous Frame
	ShowsPreview      bool
	Tick              int    // selects the spinner frame
	Message           string // replaces the help line
	Query             string // the filter that the user typed
	IsTyping          bool   // key presses edit Query
}

// A Target is a cursor position: a session or a heading. The zero value selects nothing.
type Target struct {
	Session report.Key
	Heading string
	Kind    query.GroupKind // distinguishes the Pinned heading from a directory named "Pinned"
}

// A Frame is one rendering of a Screen.
type Frame struct {
	Rows         []string // each erases the rest of its terminal line
	Targets      []Target // the click target of each row
	Title        string
	Order        []Target           // every cursor position, top to bottom
	DigitTargets map[int]report.Key // the sessions bound to the keys 1 to 9
	HeldDigits   map[report.Key]int // the digits of the awaiting sessions
	SpinnerRows  []int              // the indexes of the rows whose icon is a spinner
}

// AdvanceSpinner returns the frame for tick+1, given that f was rendered for tick. It is much cheaper than RenderFrame.
func (f Frame) AdvanceSpinner(tick int) Frame {
	f.Rows = slices.Clone(f.Rows)
	for _, index := range f.SpinnerRows {
		// The icon precedes all of the session's text.
		f.Rows[index] = strings.Replace(f.Rows[index], getSpinnerGlyph(tick), getSpinnerGlyph(tick+1), 1)
	}
	return f
}

// A screenLine is a line with its click target.
type screenLine struct {
	line
	target     Target
	hasSpinner bool
}

// minTableWidth is the minimum width for all columns. A narrower screen uses the sidebar layout.
const minTableWidth = 60

func (s Screen) isWide() bool { return s.Width >= minTableWidth }

// RenderFrame renders snapshot in s.Height rows.
func (s Screen) RenderFrame(snapshot *report.Snapshot) Frame {
	const minBodyHeight = 1
	groups := query.GroupSessions(snapshot.Sessions, s.Group, s.Privacy)
	s.sortByHeldDigit(groups)
	rows := s.buildTable(snapshot, groups)
	entries := s.listEntries(groups, rows)
	top := s.formatTop(snapshot, len(entries)+len(groups))
	bottom := s.formatBottom(snapshot)
	bottom = limitLines(bottom, s.Height-len(top)-minBodyHeight)
	availableHeight := max(s.Height-len(top)-len(bottom), 0)
	s.layOutEntries(entries, availableHeight)

	frame := Frame{Title: s.formatTitle(snapshot)}
	s.assignDigits(entries)
	frame.DigitTargets, frame.HeldDigits = collectDigits(entries)
	for _, e := range entries {
		frame.Order = append(frame.Order, e.target)
	}
	body := make([]screenLine, availableHeight)
	copy(body, s.formatBody(snapshot, rows, entries))
	for i, l := range slices.Concat(toScreenLines(top), body, toScreenLines(bottom)) {
		if l.hasSpinner {
			frame.SpinnerRows = append(frame.SpinnerRows, i)
		}
		frame.Rows = append(frame.Rows, s.renderTerminalRow(l.line))
		frame.Targets = append(frame.Targets, l.target)
	}
	return frame
}

func (s Screen) formatTitle(snapshot *report.Snapshot) string {
	const name = "agentsview"
	awaiting := report.CountStates(snapshot.Sessions)[report.Awaiting]
	if awaiting == 0 {
		return name
	}
	return strconv.Itoa(awaiting) + " awaiting input" + s.Theme.convertGlyphs(separator) + name
}

// formatTop returns the state counts, with the agent versions and the limits if bodyHeight lines still fit.
func (s Screen) formatTop(snapshot *report.Snapshot, bodyHeight int) []line {
	if !s.isWide() {
		compact := Status{Page: s.Page, Style: Compact, Unseen: true, omitsLimits: true}
		compact.Width = s.getAvailableWidth(1)
		return []line{concatLines(newPadding(1), compact.formatLine(snapshot))}
	}
	header := s.formatHeader(snapshot)
	if len(header)+bodyHeight+len(s.formatBottom(snapshot)) > s.Height {
		return []line{concatLines(newPadding(1), s.formatCounts(snapshot))}
	}
	return header
}

func (s Screen) renderTerminalRow(l line) string {
	l = l.truncate(s.Width)
	row := s.renderLine(l)
	if l.width() == s.Width {
		return row // erasing after a full-width line would delete its last cell
	}
	return row + termenv.CSI + termenv.EraseLineRightSeq
}

func toScreenLines(lines []line) []screenLine {
	converted := make([]screenLine, len(lines))
	for i, l := range lines {
		converted[i].line = l
	}
	return converted
}

func limitLines(lines []line, maxCount int) []line {
	return lines[:min(len(lines), max(maxCount, 0))]
}

// A Pager holds scrollable text, already rendered at the screen width, that replaces the list.
type Pager struct {
	Text    string
	TopLine int // the index of the top line
}

func (p Pager) splitLines() []string { return strings.Split(strings.TrimRight(p.Text, "\n"), "\n") }

// ScrollBy returns p scrolled by lineCount, clamped to the text on a screen of height rows.
func (p Pager) ScrollBy(lineCount, height int) Pager {
	availableHeight := height - 1 // excludes the key help
	last := max(len(p.splitLines())-availableHeight, 0)
	p.TopLine = min(max(p.TopLine+lineCount, 0), last)
	return p
}

// RenderPager renders the visible lines of p.
func (s Screen) RenderPager(p Pager, title string) Frame {
	shown := make([]string, s.Height-1)
	copy(shown, p.splitLines()[p.ScrollBy(0, s.Height).TopLine:])
	frame := Frame{Title: title}
	for _, text := range shown {
		frame.Rows = append(frame.Rows, termenv.CSI+termenv.EraseEntireLineSeq+text)
	}
	frame.Rows = append(frame.Rows, s.renderTerminalRow(s.formatKeyHelp("esc back", "↑↓ scroll")))
	return frame
}
