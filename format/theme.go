package format

import (
	"slices"
	"strconv"
	"strings"

	"agentsview/report"
	"agentsview/report/redact"
	"agentsview/report/track"
)

// A Color is a palette index from 0 to 255, or #rrggbb. Empty selects the default foreground.
type Color string

const (
	red     Color = "1"
	green   Color = "2"
	yellow  Color = "3"
	blue    Color = "4"
	magenta Color = "5"
	cyan    Color = "6"
)

// ParseColor parses a color name, a palette index or #rrggbb.
func ParseColor(text string) (Color, bool) {
	names := []string{"black", "red", "green", "yellow", "blue", "magenta", "cyan", "white"}
	text = strings.ToLower(text)
	name, bright := strings.CutPrefix(text, "bright")
	if index := slices.Index(names, strings.TrimLeft(name, "-_ ")); index >= 0 {
		if bright {
			index += len(names)
		}
		return Color(strconv.Itoa(index)), true
	}
	if digits, ok := strings.CutPrefix(text, "#"); ok {
		_, err := strconv.ParseUint(digits, 16, 24)
		return Color(text), err == nil && len(digits) == 6
	}
	index, err := strconv.ParseUint(strings.TrimPrefix(strings.TrimPrefix(text, "colour"), "color"), 10, 8)
	return Color(strconv.FormatUint(index, 10)), err == nil
}

// A Theme holds custom icons and colors, indexed by state. The zero value is the default theme.
type Theme struct {
	ASCII      bool // for terminals without UTF-8
	UnseenIcon redact.Name
	Icons      [len(report.Counts{})]redact.Name
	Colors     [len(report.Counts{})]Color
}

var stateAppearances = [...]struct {
	icon, label, countLabel string
	style
}{
	report.Awaiting: {"?", "Needs input", "awaiting input", style{color: yellow, bold: true, isBadge: true}},
	report.Failed:   {"✗", "Failed", "failed", style{color: red, bold: true, isBadge: true}},
	report.Working:  {"◐", "Working", "working", style{color: cyan}},
	report.Shell:    {"▸", "Background shell", "background shell", style{color: blue}},
	report.Done:     {"✓", "Done", "done", style{color: green}},
	report.Idle:     {"○", "Idle", "idle", style{faint: true}},
	report.Unknown:  {"◌", "Unknown", "unknown", style{color: magenta}},
}

// statesByPriority is the display order of state counts.
var statesByPriority = [...]report.State{
	report.Awaiting, report.Failed, report.Working, report.Shell, report.Done, report.Idle, report.Unknown,
}

const problemIcon = "⚠"

var problemStyle = style{color: red}

func (t *Theme) getIcon(state report.State) string {
	return t.chooseIcon(t.Icons[state], stateAppearances[state].icon)
}

// getUnseenIcon returns the icon of a turn that finished while its pane was not visible.
func (t *Theme) getUnseenIcon() string { return t.chooseIcon(t.UnseenIcon, "●") }

// getSessionIcon returns the unseen icon only for a Done session. An unseen failure keeps the Failed icon.
func (t *Theme) getSessionIcon(s *report.Session) string {
	if track.NewMark(s).Unseen {
		return t.getUnseenIcon()
	}
	return t.getIcon(s.State)
}

// chooseIcon returns defaultIcon if customIcon is empty, or is not ASCII while t.ASCII is set.
func (t *Theme) chooseIcon(customIcon redact.Name, defaultIcon string) string {
	canDraw := !t.ASCII || isASCII(customIcon.String())
	if canDraw && !customIcon.IsEmpty() {
		return customIcon.String()
	}
	return t.convertGlyphs(defaultIcon)
}

func (t *Theme) getStyle(state report.State) style {
	s := stateAppearances[state].style
	if color := t.Colors[state]; color != "" {
		s.color = color
		s.hasCustomColor = true
		s.faint = false
	}
	return s
}

// getTextStyle returns the style of state without bold.
func (t *Theme) getTextStyle(state report.State) style {
	s := t.getStyle(state)
	s.bold = false
	return s
}

func (t *Theme) formatCompactCount(state report.State, n int) line {
	return t.getStyle(state).apply(t.getIcon(state) + strconv.Itoa(n))
}

func (t *Theme) formatCompactCounts(sessions []*report.Session) line {
	return joinLines(newPadding(1), formatStateCounts(sessions, t.formatCompactCount)...)
}

// formatStateCounts applies formatCount to each non-zero count, in priority order.
func formatStateCounts(sessions []*report.Session, formatCount func(report.State, int) line) []line {
	var counts report.Counts
	for _, s := range sessions {
		counts[s.State]++
	}
	var parts []line
	for _, state := range statesByPriority {
		if counts[state] > 0 {
			parts = append(parts, formatCount(state, counts[state]))
		}
	}
	return parts
}

func (t *Theme) formatLabeledCount(state report.State, n int) line {
	text := strconv.Itoa(n) + " " + stateAppearances[state].countLabel
	if state == report.Shell {
		text = Pluralize(n, stateAppearances[state].countLabel)
	}
	if n == 0 {
		return faint.apply(text)
	}
	return t.getStyle(state).apply(text)
}

func formatStateLabel(s *report.Session) string {
	switch {
	case s.State == report.Unknown && s.Reason != "":
		return "Unknown (" + string(s.Reason) + ")"
	case s.Reason == report.Crashed, s.Reason == report.Stopped, s.Reason == report.Retrying,
		s.Reason == report.Suspended, s.Reason == report.Sleeping, s.Reason == report.New, s.Reason == report.Asked:
		return capitalizeWord(string(s.Reason))
	}
	return stateAppearances[s.State].label
}

func capitalizeWord(word string) string { return strings.ToUpper(word[:1]) + word[1:] }

// hasDefaultLabel reports whether the state label of s is independent of s.Reason.
func hasDefaultLabel(s *report.Session) bool {
	return formatStateLabel(s) == stateAppearances[s.State].label
}
