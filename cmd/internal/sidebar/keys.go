package sidebar

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"agentsview/format"
	"agentsview/report/query"
)

const maxQueryBytes = 200

func (b *sidebar) handleKey(key string) {
	key = normalizeKey(key)
	b.screen.Message = ""
	button, row, isMouse := parseMousePress(key)
	switch {
	case key == controlC, key == controlD:
		b.done = true
	case b.pager.Text != "":
		b.handlePagerKey(key)
	case isMouse && button == leftButton:
		b.handleClick(row)
	case b.screen.IsTyping:
		b.handleQueryKey(key)
	default:
		b.handleListKey(key)
	}
}

func (b *sidebar) handleListKey(key string) {
	switch key {
	case "q":
		b.done = true
	case escape:
		b.goBack()
	case "j", down:
		b.moveCursor(1)
	case "k", up:
		b.moveCursor(-1)
	case " ":
		b.screen.ShowsPreview = !b.screen.ShowsPreview
		b.isCursorManual = true
	case "g":
		b.switchGrouping()
	case "h":
		b.openHarness()
	case "/":
		b.screen.IsTyping = true
	case enter:
		b.activateSelection()
	case "1", "2", "3", "4", "5", "6", "7", "8", "9":
		b.jumpToNumber(int(key[0] - '0'))
	}
}

func (b *sidebar) handleQueryKey(key string) {
	filterText := b.screen.Query
	switch key {
	case escape:
		b.screen.IsTyping = false
		b.setFilter("")
	case enter:
		b.screen.IsTyping = false
		b.activateSelection()
	case down:
		b.moveCursor(1)
	case up:
		b.moveCursor(-1)
	case controlU:
		b.setFilter("")
	case backspace:
		_, size := utf8.DecodeLastRuneInString(filterText)
		b.screen.IsTyping = filterText != ""
		b.setFilter(filterText[:len(filterText)-size])
	default:
		if isText(key) && len(filterText) < maxQueryBytes {
			b.setFilter(filterText + key)
		}
	}
}

func isText(key string) bool {
	first, _ := utf8.DecodeRuneInString(key)
	return first != utf8.RuneError && unicode.IsGraphic(first)
}

func (b *sidebar) handlePagerKey(key string) {
	switch key {
	case escape, "h", "q", enter:
		b.pager = format.Pager{}
	case "j", down:
		b.pager = b.pager.ScrollBy(1, b.screen.Height)
	case "k", up:
		b.pager = b.pager.ScrollBy(-1, b.screen.Height)
	case " ":
		b.pager = b.pager.ScrollBy(b.screen.Height-1, b.screen.Height)
	}
}

// goBack closes the peek, else clears the query, else closes a popup.
func (b *sidebar) goBack() {
	switch {
	case b.screen.ShowsPreview:
		b.screen.ShowsPreview = false
	case b.screen.Query != "":
		b.setFilter("")
	default:
		b.done = b.ClosesOnJump
	}
}

// setFilter parses filterText as filter terms. While it is invalid, the last valid filter stays active.
func (b *sidebar) setFilter(filterText string) {
	b.screen.Query = filterText
	filter, err := query.ParseFilter(strings.Fields(filterText))
	if err != nil {
		return
	}
	b.filter = filter
	if filterText != "" {
		b.screen.Selected = format.Target{} // moves the cursor to the best match
		b.frame.Order = nil
	}
	b.refreshSelection()
}

func (b *sidebar) selectTarget(target format.Target) {
	b.screen.Selected = target
	b.isCursorManual = true
}

func (b *sidebar) handleClick(row int) {
	isOnScreen := row >= 0 && row < len(b.frame.Targets)
	if isOnScreen && b.frame.Targets[row] != (format.Target{}) {
		b.selectTarget(b.frame.Targets[row])
	}
}

func (b *sidebar) moveCursor(offset int) {
	order := b.frame.Order
	if len(order) == 0 {
		return
	}
	index := slices.Index(order, b.screen.Selected)
	b.selectTarget(order[(index+offset+len(order))%len(order)])
}

func (b *sidebar) switchGrouping() {
	b.screen.HeldDigits = nil // the rows change their order
	if b.screen.Group == query.ByState {
		b.screen.Group = query.ByDirectory
	} else {
		b.screen.Group = query.ByState
	}
	b.refreshSelection()
}

// activateSelection toggles the selected heading, or jumps to the selected session.
func (b *sidebar) activateSelection() {
	selected := b.screen.Selected
	if selected.Heading == "" {
		b.jump()
		return
	}
	b.screen.CollapsedHeadings[selected] = !b.screen.CollapsedHeadings[selected]
}

func (b *sidebar) jumpToNumber(digit int) {
	session, isBound := b.frame.DigitTargets[digit]
	if isBound {
		b.selectTarget(format.Target{Session: session})
		b.jump()
	}
}
