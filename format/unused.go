package format

import (
	"strconv"

	"agentsview/report/harness"
	"agentsview/report/redact"
	"agentsview/report/schema"
)

var gapDescriptions = map[harness.GapKind]string{
	harness.SessionUnreadable:  "some sessions could not be read completely",
	harness.SubagentsUnread:    "what some subagents used is not read",
	harness.SkillUnnamed:       "the name of a used skill is not recorded",
	harness.SubagentUnnamed:    "the name of a used subagent is not recorded",
	harness.CommandsUnrecorded: "the use of commands is not recorded",
	harness.CatalogIncomplete:  "it may load items that are not listed",
}

// RenderUnused returns the unused items, then the unconfirmed ones, and then what makes the report partial.
func (p Page) RenderUnused(r *harness.UnusedReport) string {
	period := "in the entire history"
	if !r.From.IsZero() {
		period = "since " + r.From.In(r.Now.Location()).Format("Mon Jan 2 15:04")
	}
	lines := p.formatParagraph(headingIndent, bold, Pluralize(r.SessionCount, "session")+" of this project "+period)
	for _, section := range harness.ListUnusedSections() {
		lines = append(lines, p.formatUnusedGroup(r, section, true)...)
	}
	for _, section := range harness.ListUnusedSections() {
		lines = append(lines, p.formatUnusedGroup(r, section, false)...)
	}
	if len(r.Items) == 0 {
		lines = append(lines, nil)
		lines = append(lines, p.formatParagraph(headingIndent, faint, "No unused skill, subagent, command or MCP server was found.")...)
	}
	if r.IsPartial() {
		lines = append(lines, nil)
		lines = append(lines, p.formatParagraph(headingIndent, problemStyle, "The result is partial:")...)
	}
	for _, gap := range r.Gaps {
		lines = append(lines, p.formatParagraph(itemIndent, faint, gap.Harness.String()+": "+gapDescriptions[gap.Kind])...)
	}
	return p.renderLines(append(lines, p.formatHistoryProblems(r.Problems)...), p.Width)
}

// formatUnusedGroup returns nil if no item has this section and this value of IsConfirmed.
func (p Page) formatUnusedGroup(r *harness.UnusedReport, section harness.SectionKey, isConfirmed bool) []line {
	var rows []line
	for _, item := range r.Items {
		if item.Section != section || item.IsConfirmed != isConfirmed {
			continue
		}
		record := newUnusedItemJSON(item, p.Privacy)
		view := harnessItem{Name: record.Name, Origin: record.Origin, Harnesses: record.Harnesses}
		if item.DescriptionTokens > 0 {
			view.Detail = "~" + strconv.Itoa(item.DescriptionTokens) + " tokens per prompt"
		}
		rows = append(rows, p.formatItem(view, false)...)
	}
	if rows == nil {
		return nil
	}
	statusLabel := "unused"
	if !isConfirmed {
		statusLabel = "no use found, unconfirmed"
	}
	heading := concatLines(newPadding(headingIndent), bold.apply(sectionLabels[section].title), faint.apply(separator+statusLabel))
	return append([]line{nil, heading}, rows...)
}

// EncodeUnused returns the report as JSON.
func (j JSON) EncodeUnused(r *harness.UnusedReport) string {
	result := schema.Unused{
		Schema:       schema.Version,
		From:         formatTimestamp(r.From),
		SessionCount: r.SessionCount,
		Partial:      r.IsPartial(),
		Gaps:         []schema.EvidenceGap{},
		Problems:     newProblemListJSON(r.Problems),
		Unused:       []schema.UnusedItem{},
		Unconfirmed:  []schema.UnusedItem{},
	}
	for _, gap := range r.Gaps {
		result.Gaps = append(result.Gaps, schema.EvidenceGap{Harness: gap.Harness.String(), Kind: string(gap.Kind)})
	}
	for _, item := range r.Items {
		record := newUnusedItemJSON(item, j.Privacy)
		if item.IsConfirmed {
			result.Unused = append(result.Unused, record)
		} else {
			result.Unconfirmed = append(result.Unconfirmed, record)
		}
	}
	return encodeJSON(result, j.Indent)
}

func newUnusedItemJSON(item harness.UnusedItem, privacy redact.Privacy) schema.UnusedItem {
	record := schema.UnusedItem{Section: item.Section.String(), Name: item.Name.Redact(privacy), DescriptionTokens: item.DescriptionTokens}
	if item.Origin != 0 {
		record.Origin = formatOrigin(item.Origin, item.Section)
	}
	for _, name := range item.Harnesses {
		record.Harnesses = append(record.Harnesses, name.String())
	}
	return record
}
