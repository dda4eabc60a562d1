package format

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"agentsview/report"
	"agentsview/report/query"
)

const cursorGlyph = "❯"

var spinnerFrames = [...]string{"◐", "◓", "◑", "◒"}

func getSpinnerGlyph(tick int) string { return spinnerFrames[tick%len(spinnerFrames)] }

func (s Screen) buildTable(snapshot *report.Snapshot, groups []query.Group) *table {
	options := rowContext{List: s.List, isSidebar: !s.isWide()}
	options.Width-- // reserved for formatCurrentPaneMark
	return newTable(options, snapshot, groups)
}

// formatBody renders the visible entries and the overflow row.
func (s Screen) formatBody(snapshot *report.Snapshot, rows *table, entries []*entry) []screenLine {
	if len(entries) == 0 {
		return toScreenLines([]line{nil, faint.apply(s.describeEmptyList(snapshot))})
	}
	var lines []screenLine
	for _, e := range entries {
		if !e.isVisible {
			continue
		}
		if e.hasBlankLine {
			lines = append(lines, screenLine{})
		}
		if e.isHeading() {
			lines = append(lines, screenLine{line: s.formatHeadingRow(e, entries), target: e.target})
			continue
		}
		lines = append(lines, screenLine{line: s.formatSessionRow(e, rows), target: e.target, hasSpinner: s.hasSpinner(e)})
		if e.hasSummaryLine {
			lines = append(lines, screenLine{line: s.formatSummaryRow(e.session, rows), target: e.target})
		}
	}
	return append(lines, screenLine{line: s.formatOverflowRow(entries)})
}

func (s Screen) describeEmptyList(snapshot *report.Snapshot) string {
	switch {
	case s.Query != "":
		return " Nothing matches"
	case len(snapshot.Gaps) > 0:
		return " No sessions could be read"
	}
	return " No sessions"
}

// formatHeadingRow appends the state counts if no session of the group is visible.
func (s Screen) formatHeadingRow(heading *entry, entries []*entry) line {
	title := concatLines(newPadding(1), bold.apply(heading.target.Heading))
	if heading.target == s.Selected {
		title = concatLines(bold.apply(cursorGlyph), title)
	}
	for _, e := range entries {
		if e.heading == heading && e.isVisible {
			return title.truncate(s.getAvailableWidth(1))
		}
	}
	counts := s.Theme.formatCompactCounts(heading.group.Sessions)
	title = title.truncate(max(s.Width-counts.width()-columnGap-1, 1))
	return concatLines(title, newPadding(columnGap), counts)
}

// formatOverflowRow counts the sessions that did not fit. It returns nil if there are none.
func (s Screen) formatOverflowRow(entries []*entry) line {
	var hidden []*report.Session
	for _, e := range entries {
		switch {
		case e.isVisible:
		case !e.isHeading():
			hidden = append(hidden, e.session)
		case s.isCollapsed(e):
			hidden = append(hidden, e.group.Sessions...)
		}
	}
	if len(hidden) == 0 {
		return nil
	}
	return concatLines(faint.apply(" "+strconv.Itoa(len(hidden))+" more"), newPadding(columnGap), s.Theme.formatCompactCounts(hidden))
}

// formatSessionRow returns a table row with the cursor or the shortcut digit in its margin.
func (s Screen) formatSessionRow(e *entry, rows *table) line {
	row := rows.formatRow(e.session)
	if e.isQuestionCut {
		row = s.formatQuestionRow(e, row[:iconSpan+1].padRight(rows.measurePrefix()), rows)
	}
	switch {
	case e.target == s.Selected:
		row[marginSpan] = span{cursorGlyph, bold}
	case e.digit > 0:
		row[marginSpan] = span{strconv.Itoa(e.digit), faint}
	}
	if s.hasSpinner(e) {
		row[iconSpan].text = getSpinnerGlyph(s.Tick)
	}
	return concatLines(s.formatCurrentPaneMark(e.session), row)
}

// isQuestionCut reports whether session asks something that its row of a wide table does not show completely.
func (s Screen) isQuestionCut(session *report.Session, rows *table) bool {
	if !isAsking(session) || !s.isWide() {
		return false
	}
	question := SummarizeSession(session, s.Privacy, rows.now)
	hasQuestion := func(part span) bool { return strings.Contains(part.text, question) }
	return !slices.ContainsFunc(rows.formatRow(session), hasQuestion)
}

// formatQuestionRow replaces the columns of a row with its title and its question, unless that has a line of its own.
func (s Screen) formatQuestionRow(e *entry, prefix line, rows *table) line {
	const minTitleWidth = 12
	detail := newLine(SummarizeSession(e.session, s.Privacy, rows.now))
	if e.hasSummaryLine {
		label := s.Theme.getTextStyle(e.session.State).apply(formatStateLabel(e.session))
		detail = joinLines(faint.apply(separator), renderHarness(e.session, &rows.rowContext), label, renderTime(e.session, &rows.rowContext))
	}
	width := s.getAvailableWidth(1)
	titleWidth := max(width-prefix.width()-columnGap-detail.width(), minTitleWidth)
	title := renderTitle(e.session, &rows.rowContext).truncate(titleWidth)
	return concatLines(prefix, title, newPadding(columnGap), detail).truncate(width)
}

func (s Screen) formatSummaryRow(session *report.Session, rows *table) line {
	summary := cmp.Or(SummarizeSession(session, s.Privacy, rows.now), formatStateLabel(session))
	margin := s.formatCurrentPaneMark(session).padRight(1 + rows.measurePrefix())
	return concatLines(margin, style{faint: !isAsking(session)}.apply(summary)).truncate(max(s.Width-1, 1))
}

// formatCurrentPaneMark returns a vertical bar if session is in s.CurrentPane, or else a space.
func (s Screen) formatCurrentPaneMark(session *report.Session) line {
	switch {
	case !session.Pane.Equal(s.CurrentPane):
		return newPadding(1)
	case s.Theme.ASCII:
		return bold.apply("|")
	}
	return style{color: blue}.apply("▌")
}

func (s Screen) hasSpinner(e *entry) bool {
	if !e.isVisible || e.isHeading() {
		return false
	}
	hasDefaultIcon := s.Theme.Icons[report.Working].IsEmpty() && !s.Theme.ASCII
	return hasDefaultIcon && e.session.State == report.Working && !e.session.Stale
}

// Values of Screen.Message during an operation.
const (
	JumpingMessage        = "Going there…"
	ReadingHarnessMessage = "Reading its harness…"
	BusyMessage           = "Still busy with the last key"
)

// formatBottom returns the lines below the list: a settings warning, the preview, then the message, query or key help.
func (s Screen) formatBottom(snapshot *report.Snapshot) []line {
	var lines []line
	if slices.ContainsFunc(snapshot.Problems, func(p report.Problem) bool { return p.ActsAsPrivate }) {
		lines = s.formatParagraph(1, problemStyle, problemIcon+" The settings have a mistake, so text is hidden. See `agentsview doctor`.")
	}
	selected := snapshot.Find(s.Selected.Session)
	if s.ShowsPreview && selected != nil {
		lines = append(lines, s.formatPreview(selected, snapshot)...)
	}
	switch {
	case s.Message != "":
		return append(lines, s.formatParagraph(1, bold, s.Message)...)
	case s.IsTyping, s.Query != "":
		return append(lines, s.formatQuery())
	}
	return append(lines, s.formatKeyHelp("enter go", "space peek", "/ find", "q quit", "h harness", "g group", "1-9 go", "↑↓ move"))
}

// formatPreview returns the title, the request and as much of the end of the reply as fits in half the screen.
func (s Screen) formatPreview(session *report.Session, snapshot *report.Snapshot) []line {
	page := s.Page
	page.Privacy.Directory = session.Directory
	request := page.formatRequest(session, snapshot.Now)
	reply := page.formatReply(session)
	if len(request)+len(reply) == 0 {
		request = page.formatText(messageIndent, describeState(session, snapshot.Now))
	}
	omission := concatLines(newPadding(messageIndent), faint.apply("…"))
	maxHeight := max(s.Height/2, 2)
	lines := slices.Concat(limitLines(page.formatSessionTitle(session), 1), request)
	if len(lines) > maxHeight {
		lines = append(lines[:maxHeight], omission)
	}
	replyHeight := maxHeight - len(lines)
	switch {
	case len(reply) <= replyHeight:
		lines = append(lines, reply...)
	case replyHeight > 0:
		lines = slices.Concat(lines, []line{omission}, reply[len(reply)-replyHeight:])
	}
	return append([]line{faint.apply(strings.Repeat("─", s.Width))}, lines...)
}

// formatQuery truncates a long query on the left, so that the caret stays visible.
func (s Screen) formatQuery() line {
	const decorationWidth = 4 // the margin, the slash, its space and the caret
	query := []rune(s.Query)
	for len(query) > 0 && measureText(string(query)) > s.Width-decorationWidth {
		query = query[1:]
	}
	typed := concatLines(bold.apply(" / "), newLine(string(query)))
	if s.IsTyping {
		return concatLines(typed, bold.apply("_"))
	}
	withHint := concatLines(typed, newPadding(columnGap), faint.apply("esc clears"))
	if withHint.fitsWidth(s.Width) {
		return withHint
	}
	return typed
}

// formatKeyHelp returns the leading keys that fit on one line.
func (s Screen) formatKeyHelp(keys ...string) line {
	delimiter := separator
	if !s.isWide() {
		delimiter = "  "
	}
	var parts []line
	for _, key := range keys {
		parts = append(parts, faint.apply(key))
	}
	return concatLines(newPadding(1), wrapParts(s.getAvailableWidth(1), faint.apply(delimiter), parts...)[0])
}

func isAsking(s *report.Session) bool { return s.State == report.Awaiting || s.Reason == report.Asked }
