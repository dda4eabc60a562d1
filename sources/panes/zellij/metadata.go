package zellij

import (
	"strconv"
	"strings"

	"agentsview/report"
)

// A block is the keys and values of one tab or pane in session-metadata.kdl.
type block map[string]string

// A sessionMetadata is the content of session-metadata.kdl.
type sessionMetadata struct {
	name  string
	panes []pane
}

// parseSessionName returns the top-level name, or "". The names of tabs are indented.
func parseSessionName(text string) string {
	for line := range strings.Lines(text) {
		value, isName := strings.CutPrefix(line, "name ")
		if isName {
			return unquoteValue(strings.TrimSpace(value))
		}
	}
	return ""
}

// parseMetadata returns the panes in a server's session-metadata.kdl.
func parseMetadata(text string) ([]pane, error) {
	blocks, isComplete := parseSection(text, "panes")
	if !isComplete {
		return nil, report.Malformed
	}
	activeTab := findActiveTab(text)
	listed := make([]pane, len(blocks))
	for i, fields := range blocks {
		id := fields.getInt("id")
		if id == nil {
			return nil, report.Malformed
		}
		listed[i] = pane{
			ID:            *id,
			IsPlugin:      fields.getBool("is_plugin"),
			IsFocused:     fields.getBool("is_focused"),
			IsFloating:    fields.getBool("is_floating"),
			Title:         fields.getString("title"),
			Command:       fields.getString("terminal_command"),
			Exited:        fields.getBool("exited"),
			ExitStatus:    fields.getInt("exit_status"),
			isInActiveTab: fields["tab_position"] == activeTab,
		}
		listed[i].Tab, _ = strconv.Atoi(fields["tab_position"]) // 0 if it is missing
	}
	return listed, nil
}

// findActiveTab returns the unparsed position of the active tab.
func findActiveTab(text string) string {
	tabs, _ := parseSection(text, "tabs") // tabs precede the panes section, which is complete
	for _, tab := range tabs {
		if tab.getBool("active") {
			return tab["position"]
		}
	}
	return ""
}

// parseSection parses the subset of KDL that Zellij writes: sections of blocks, with one key per
// line. isComplete is false for a partially written file.
func parseSection(text, section string) (blocks []block, isComplete bool) {
	const inSection, inBlock = 1, 2
	depth := 0
	isRequested := false
	for line := range strings.Lines(text) {
		key, value, _ := strings.Cut(strings.TrimSpace(line), " ")
		switch {
		case value == "{":
			depth++
			if depth == inSection {
				isRequested = key == section
			}
			if isRequested && depth == inBlock {
				blocks = append(blocks, block{})
			}
		case key == "}":
			if isRequested && depth == inSection {
				return blocks, true
			}
			depth = max(depth-1, 0)
		case isRequested && depth == inBlock:
			blocks[len(blocks)-1][key] = value
		}
	}
	return nil, false
}

func (b block) getBool(key string) bool { return b[key] == "true" }

// getInt returns nil if key is missing or is not an integer.
func (b block) getInt(key string) *int {
	n, err := strconv.Atoi(b[key])
	if err != nil {
		return nil
	}
	return &n
}

func (b block) getString(key string) string { return unquoteValue(b[key]) }

// unquoteValue removes only the quotes if value has an escape that Go lacks.
func unquoteValue(value string) string {
	text, err := strconv.Unquote(value)
	if err != nil {
		return strings.Trim(value, `"`)
	}
	return text
}
