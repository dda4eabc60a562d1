package tmux

import (
	"fmt"
	"math/bits"
	"slices"
	"strconv"
	"strings"
)

// A cell is a node of a window's layout: a pane, or a row or column of cells with a border between each two.
type cell struct {
	width, height int
	paneID        string // as in "%3"; empty for a row or a column
	isRow         bool
	children      []*cell
}

// parseLayout parses #{window_layout}. It returns nil for any other form, such as the JSON of tmux 3.8.
func parseLayout(layout string) *cell {
	_, body, _ := strings.Cut(layout, ",") // after the checksum
	root, rest := parseCell(body)
	if rest != "" {
		return nil
	}
	return root
}

// parseCell parses "WxH,X,Y" followed by ",PANE", "{ROW}" or "[COLUMN]".
func parseCell(text string) (parsed *cell, rest string) {
	parsed = &cell{}
	var left, top, paneNumber int
	_, err := fmt.Sscanf(text, "%dx%d,%d,%d", &parsed.width, &parsed.height, &left, &top)
	rest, hasGeometry := strings.CutPrefix(text, parsed.formatGeometry(left, top))
	if err != nil || !hasGeometry || rest == "" {
		return nil, text
	}
	if rest[0] == ',' {
		_, err = fmt.Sscanf(rest, ",%d", &paneNumber)
		if err != nil {
			return nil, text
		}
		parsed.paneID = "%" + strconv.Itoa(paneNumber)
		return parsed, strings.TrimLeft(rest[1:], "0123456789")
	}
	parsed.isRow = rest[0] == '{'
	for rest[0] != '}' && rest[0] != ']' {
		var child *cell
		child, rest = parseCell(rest[1:]) // after the bracket or the comma
		if child == nil || rest == "" {
			return nil, text
		}
		parsed.children = append(parsed.children, child)
	}
	return parsed, rest[1:]
}

// formatLayout returns the argument of select-layout.
func (c *cell) formatLayout() string {
	body := c.formatCell(0, 0)
	var checksum uint16
	for _, character := range []byte(body) {
		checksum = bits.RotateLeft16(checksum, -1) + uint16(character)
	}
	return fmt.Sprintf("%04x,%s", checksum, body)
}

func (c *cell) formatGeometry(left, top int) string {
	return fmt.Sprintf("%dx%d,%d,%d", c.width, c.height, left, top)
}

func (c *cell) formatCell(left, top int) string {
	geometry := c.formatGeometry(left, top)
	if c.paneID != "" {
		return geometry + "," + c.paneID[1:]
	}
	var children []string
	for _, child := range c.children {
		children = append(children, child.formatCell(left, top))
		if c.isRow {
			left += child.width + 1
		} else {
			top += child.height + 1
		}
	}
	if c.isRow {
		return geometry + "{" + strings.Join(children, ",") + "}"
	}
	return geometry + "[" + strings.Join(children, ",") + "]"
}

// listPaneIDs returns the panes in the order in which select-layout fills them.
func (c *cell) listPaneIDs() []string {
	if c.paneID != "" {
		return []string{c.paneID}
	}
	var paneIDs []string
	for _, child := range c.children {
		paneIDs = append(paneIDs, child.listPaneIDs()...)
	}
	return paneIDs
}

// withoutPane returns a copy of c that must be resized to fill the space of paneID. It returns nil if c is that pane.
func (c *cell) withoutPane(paneID string) *cell {
	if c.paneID == paneID {
		return nil
	}
	result := &cell{width: c.width, height: c.height, paneID: c.paneID, isRow: c.isRow}
	for _, child := range c.children {
		remaining := child.withoutPane(paneID)
		if remaining != nil {
			result.appendChild(remaining)
		}
	}
	if len(result.children) == 1 {
		return result.children[0]
	}
	return result
}

// appendChild merges a row into a row, and a column into a column, as tmux does.
func (c *cell) appendChild(child *cell) {
	if child.paneID == "" && child.isRow == c.isRow {
		c.children = append(c.children, child.children...)
		return
	}
	c.children = append(c.children, child)
}

// resize returns a copy of c with the given size, whose cells keep their proportions.
func (c *cell) resize(width, height int) *cell {
	result := &cell{width: width, height: height, paneID: c.paneID, isRow: c.isRow}
	oldTotal := 0
	for _, child := range c.children {
		oldTotal += c.selectLength(child.width, child.height)
	}
	borderCount := len(c.children) - 1
	newTotal := c.selectLength(width, height) - borderCount
	oldEnd, newStart := 0, 0
	for _, child := range c.children {
		oldEnd += c.selectLength(child.width, child.height)
		newEnd := (oldEnd*newTotal + oldTotal/2) / max(oldTotal, 1)
		if c.isRow {
			result.children = append(result.children, child.resize(newEnd-newStart, height))
		} else {
			result.children = append(result.children, child.resize(width, newEnd-newStart))
		}
		newStart = newEnd
	}
	return result
}

// selectLength returns the dimension that the children of c divide.
func (c *cell) selectLength(width, height int) int {
	if c.isRow {
		return width
	}
	return height
}

// hasEmptyCell reports whether resize has left a pane no space.
func (c *cell) hasEmptyCell() bool {
	return min(c.width, c.height) < 1 || slices.ContainsFunc(c.children, (*cell).hasEmptyCell)
}
