// Package format renders snapshots as text and JSON, without I/O. Text is
// truncated first and escaped last, exactly once, in the output's Dialect.
package format

import (
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/mattn/go-runewidth"
)

const (
	ellipsis  = "…"
	separator = " · "
	// builtInGlyphs are all one cell wide. They bypass runewidth, whose lookup
	// table takes longer to build than the rest of a run.
	builtInGlyphs = "…✗◐▸✓○◌●⚠›❯▼◓◑◒—–‘’“”•→↑↓─█▏░"
)

// widthCondition treats East Asian ambiguous characters as narrow in every locale, as terminals do by default.
var widthCondition = runewidth.Condition{StrictEmojiNeutral: true}

func isNarrow(text string) bool {
	const firstCombiningMark = 0x300
	return !strings.ContainsFunc(text, func(r rune) bool {
		return r >= firstCombiningMark && !strings.ContainsRune(builtInGlyphs, r)
	})
}

func measureText(text string) int {
	if isNarrow(text) {
		return utf8.RuneCountInString(text)
	}
	return widthCondition.StringWidth(text)
}

// truncateText returns the longest prefix of text that is at most width cells wide.
func truncateText(text string, width int) string {
	if !isNarrow(text) {
		return widthCondition.Truncate(text, max(width, 0), "")
	}
	for offset := range text {
		if width <= 0 {
			return text[:offset]
		}
		width--
	}
	return text
}

// A style holds the attributes of a span. It is ignored unless Renderer.Color is set.
type style struct {
	color          Color
	bold, faint    bool
	isBadge        bool // needs contrast on any background
	hasCustomColor bool // color comes from Theme.Colors
}

var (
	bold  = style{bold: true}
	faint = style{faint: true}
)

type span struct {
	text string
	style
}

// A line is styled text that has not been escaped yet.
type line []span

func newLine(text string) line { return line{{text: text}} }

func (s style) apply(text string) line { return line{{text, s}} }

func newPadding(n int) line { return newLine(strings.Repeat(" ", max(n, 0))) }

func concatLines(parts ...line) line { return slices.Concat(parts...) }

// joinLines joins the non-empty parts with delimiter.
func joinLines(delimiter line, parts ...line) line {
	var result line
	for _, part := range parts {
		if part.isEmpty() {
			continue
		}
		if result != nil {
			result = append(result, delimiter...)
		}
		result = append(result, part...)
	}
	return result
}

func (l line) isEmpty() bool {
	return !slices.ContainsFunc(l, func(s span) bool { return s.text != "" })
}

func (l line) width() int {
	width := 0
	for _, s := range l {
		width += measureText(s.text)
	}
	return width
}

// fitsWidth reports whether l is at most width cells wide. A width of 0 is unlimited.
func (l line) fitsWidth(width int) bool { return width <= 0 || l.width() <= width }

// truncate shortens l to width cells, ending it with an ellipsis.
func (l line) truncate(width int) line {
	if l.fitsWidth(width) {
		return l
	}
	availableWidth := width - 1
	for i, s := range l {
		if measureText(s.text) > availableWidth {
			return append(l[:i:i], span{strings.TrimRight(truncateText(s.text, availableWidth), " ") + ellipsis, s.style})
		}
		availableWidth -= measureText(s.text)
	}
	return l
}

func (l line) padRight(width int) line { return concatLines(l, newPadding(width-l.width())) }

func (l line) padLeft(width int) line { return concatLines(newPadding(width-l.width()), l) }

// withStyle returns l with s as the style of every span.
func (l line) withStyle(s style) line {
	styled := slices.Clone(l)
	for i := range styled {
		styled[i].style = s
	}
	return styled
}

// wrapText breaks text at spaces, or inside a word that is wider than width.
func wrapText(text string, width int) []string {
	var lines []string
	for width > 0 && measureText(text) > width {
		head := truncateText(text, max(width, 2)) // a rune can be two cells wide
		if head == "" || head == text {
			break
		}
		if space := strings.LastIndexByte(text[:len(head)+1], ' '); space > 0 {
			head = head[:space]
		}
		lines = append(lines, head)
		text = strings.TrimLeft(text[len(head):], " ")
	}
	return append(lines, text)
}

// wrapParts joins parts into lines of at most width cells, without splitting a part.
func wrapParts(width int, delimiter line, parts ...line) []line {
	var lines []line
	for _, part := range parts {
		if part.isEmpty() {
			continue
		}
		last := len(lines) - 1
		if last >= 0 && joinLines(delimiter, lines[last], part).fitsWidth(width) {
			lines[last] = joinLines(delimiter, lines[last], part)
		} else {
			lines = append(lines, part)
		}
	}
	return lines
}
