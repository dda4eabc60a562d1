package format

import (
	"cmp"
	"strconv"
	"strings"

	"agentsview/report/harness"
)

// A Preset is a predefined set of sections.
type Preset string

// The presets.
const (
	Minimal     Preset = "minimal"
	Balanced    Preset = "balanced"
	AllSections Preset = "all"
)

const (
	// MaxItemLimit is the largest HarnessOptions.Limit that the settings accept.
	MaxItemLimit = 20
	// DefaultItemLimit is the default HarnessOptions.Limit for text output.
	DefaultItemLimit = 8
)

// HarnessOptions selects the content of a harness summary.
type HarnessOptions struct {
	Preset     Preset
	Overrides  map[harness.SectionKey]bool // overrides of Preset
	Provenance bool
	Limit      int // maximum items per section; 0 is unlimited
}

// DefaultHarnessOptions returns the Balanced preset without overrides.
func DefaultHarnessOptions() HarnessOptions {
	return HarnessOptions{Preset: Balanced, Overrides: map[harness.SectionKey]bool{}}
}

// ListEnabledSections returns the enabled sections: those of Preset, with Overrides applied.
func (c HarnessOptions) ListEnabledSections() (shown [harness.SectionCount]bool) {
	for key := range harness.SectionCount {
		isBalancedSkills := c.Preset == Balanced && key == harness.Skills
		shown[key] = c.Preset == AllSections || key == harness.Subagents || isBalancedSkills
	}
	for key, on := range c.Overrides {
		shown[key] = on
	}
	return shown
}

// Indents, in terminal cells.
const (
	headingIndent      = 1
	itemIndent         = 3
	continuationIndent = 4
)

// RenderHarnessLine returns only the usage totals, as a status line.
func (p Page) RenderHarnessLine(h *harness.Summary) string {
	result := p.neutralizeMarkup(joinLines(faint.apply(separator), formatHarnessTotals(h)...))
	fitted := p.renderLine(result.truncate(p.Width))
	if p.Dialect == Pango {
		return encodeWaybarModule(fitted, p.renderLine(result), nil)
	}
	return fitted + "\n"
}

// RenderHarness returns the summary as text, wrapped to p.Width.
func (p Page) RenderHarness(h *harness.Summary, c HarnessOptions) string {
	session := cmp.Or(h.Title.Redact(p.Privacy), string(h.Session)) // last in the heading, so that it is truncated first
	heading := joinLines(faint.apply(separator), bold.apply("Harness"), faint.apply(h.Name.String()), newLine(session))
	lines := []line{concatLines(newPadding(headingIndent), heading)}
	lines = append(lines, p.formatParts(formatHarnessTotals(h)...)...)
	var empty []line
	shown := c.ListEnabledSections()
	for key := range harness.SectionCount {
		if !shown[key] {
			continue
		}
		section := c.newSection(h, key, p.Privacy)
		if section.Status == sectionNone {
			empty = append(empty, faint.apply(sectionLabels[key].none))
			continue
		}
		lines = append(lines, nil)
		lines = append(lines, p.formatSection(key, section)...)
	}
	if len(empty) > 0 {
		lines = append(lines, nil)
		lines = append(lines, p.formatParts(empty...)...)
	}
	if len(h.Problems) > 0 {
		lines = append(lines, nil)
		lines = append(lines, p.formatProblems(h.Problems)...)
	}
	return p.renderLines(lines, p.Width)
}

func formatHarnessTotals(h *harness.Summary) []line {
	skills, subagents, calls := h.CountTotals()
	coverage := h.Sections[harness.Tools].Coverage
	switch {
	case h.Session == "":
		return []line{newLine("No session")}
	case coverage == harness.NotExposed:
		return []line{newLine("Activity unavailable")}
	case coverage == harness.Complete && skills+subagents+calls == 0:
		return []line{newLine("No activity yet")}
	}
	parts := []line{
		newLine(Pluralize(skills, "skill")),
		newLine(Pluralize(subagents, "subagent")),
		newLine(Pluralize(calls, "tool call") + " total"),
	}
	if coverage == harness.Partial {
		parts = append(parts, problemStyle.apply(problemIcon+"partial"))
	}
	return parts
}

var usageHeadings = map[bool]line{true: style{color: green}.apply("● Used this session"), false: faint.apply("○ Available now")}

func (p Page) formatSection(key harness.SectionKey, section harnessSection) []line {
	lines := []line{concatLines(newPadding(headingIndent), bold.apply(sectionLabels[key].title))}
	hasGroups := key == harness.Skills || key == harness.Subagents
	allAreUsed := key == harness.Tools || key == harness.Files
	for i, item := range section.Items {
		startsGroup := i == 0 || item.Used != section.Items[i-1].Used
		if hasGroups && startsGroup {
			lines = append(lines, concatLines(newPadding(headingIndent), usageHeadings[item.Used]))
		}
		marked := item.Used && !hasGroups && !allAreUsed
		lines = append(lines, p.formatItem(item, marked)...)
	}
	if section.OmittedCount > 0 {
		lines = append(lines, faint.apply("   +"+strconv.Itoa(section.OmittedCount)+" more"))
	}
	if section.Status == sectionPartial || section.Status == sectionUnavailable {
		return append(lines, p.formatParagraph(itemIndent, faint, capitalizeWord(string(section.Status))+": "+section.Reason)...)
	}
	return lines
}

func (p Page) formatItem(item harnessItem, markedUsed bool) []line {
	parts := []line{newLine(item.Name)}
	if item.Origin != "" {
		parts = append(parts, faint.apply("["+item.Origin+"]"))
	}
	parts = append(parts, faint.apply(item.Detail), faint.apply(strings.Join(item.Harnesses, ", ")))
	if item.Derived {
		parts = append(parts, faint.apply("[derived]"))
	}
	margin := newPadding(itemIndent)
	if markedUsed {
		margin = style{color: green}.apply(" ● ")
	}
	var lines []line
	for _, part := range wrapParts(p.getAvailableWidth(itemIndent), faint.apply(separator), parts...) {
		lines = append(lines, concatLines(margin, part))
		margin = newPadding(continuationIndent)
	}
	return lines
}
