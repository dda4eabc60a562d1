package format

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"time"

	"agentsview/report"
	"agentsview/report/harness"
	"agentsview/report/redact"
)

// Indents, in terminal cells.
const (
	messageIndent  = 3
	choiceIndent   = 5
	propertyIndent = 11
	maxTextIndent  = 12
)

// RenderSession returns the detail view of s.
func (p Page) RenderSession(s *report.Session, progress harness.Progress, now time.Time) string {
	p.Privacy.Directory = s.Directory
	lines := slices.Concat(p.formatSessionTitle(s), p.formatRequest(s, now), p.formatReply(s), []line{nil})
	for _, f := range p.listProperties(s, progress, now) {
		lines = append(lines, p.formatProperty(f)...)
	}
	return p.renderLines(lines, p.Width)
}

func (p Page) formatSessionTitle(s *report.Session) []line {
	icon := p.Theme.getStyle(s.State).apply(p.Theme.getSessionIcon(s))
	title := cmp.Or(s.Title.Redact(p.Privacy), string(s.ID))
	return p.formatHangingParagraph(concatLines(newPadding(1), icon, newPadding(1)), bold, title)
}

// describeState returns the state label, its duration and its qualifiers.
func describeState(s *report.Session, now time.Time) string {
	parts := []string{joinWords(formatStateLabel(s), formatTimeInState(s, now))}
	if hasDefaultLabel(s) {
		parts = append(parts, string(s.Reason))
	}
	if s.Unseen {
		parts = append(parts, "unseen")
	}
	if s.Inferred {
		parts = append(parts, "inferred")
	}
	return joinText(separator, parts...)
}

// formatHangingParagraph wraps text after prefix and indents the following lines by the width of prefix.
func (p Page) formatHangingParagraph(prefix line, s style, text string) []line {
	lines := p.formatParagraph(prefix.width(), s, text)
	lines[0] = concatLines(prefix, lines[0][1:])
	return lines
}

// formatRequest returns what s asks or is doing, with the choices or the details of the command.
func (p Page) formatRequest(s *report.Session, now time.Time) []line {
	if p.Privacy.HideText {
		return nil
	}
	// Exclude the shells and the reply from the summary: both are printed in full elsewhere.
	current := *s
	current.Activity.Reply = redact.Reply{}
	current.Activity.Shells = nil
	lines := p.formatText(messageIndent, SummarizeSession(&current, p.Privacy, now))
	for i, choice := range s.Activity.Choices {
		number := concatLines(newPadding(choiceIndent), faint.apply(strconv.Itoa(i+1)+". "))
		lines = append(lines, p.formatHangingParagraph(number, style{}, choice.Redact(p.Privacy))...)
	}
	call := getCurrentCall(s)
	lines = append(lines, p.formatText(messageIndent, call.Description.Redact(p.Privacy))...)
	return append(lines, p.formatText(choiceIndent, call.Script.Redact(p.Privacy))...)
}

// getCurrentCall returns the call that awaits permission, or else the one that is running.
func getCurrentCall(s *report.Session) report.ToolUse {
	return cmp.Or(s.Activity.Permission, s.Activity.Running)
}

// formatReply returns the last reply of s, unless a request is pending.
func (p Page) formatReply(s *report.Session) []line {
	a := &s.Activity
	hasRequest := !a.Question.IsEmpty() || !a.Permission.Tool.IsEmpty() || s.Reason == report.ForDialog
	if s.State == report.Awaiting && hasRequest {
		return nil
	}
	return p.formatText(messageIndent, a.Reply.Redact(p.Privacy))
}

// formatText wraps each line of text, and aligns its continuation after its indentation and list marker.
func (p Page) formatText(margin int, text string) []line {
	var lines []line
	for paragraph := range strings.Lines(text) {
		content := strings.TrimSpace(paragraph)
		if content == "" {
			lines = append(lines, nil)
			continue
		}
		indent := min(strings.Index(paragraph, content), maxTextIndent)
		prefix := newPadding(margin + indent)
		marker, item, hasItem := strings.Cut(content, " ")
		isListMarker := marker == "-" || strings.TrimLeft(marker, "0123456789") == "."
		if hasItem && isListMarker {
			prefix = concatLines(prefix, newLine(marker+" "))
			content = item
		}
		lines = append(lines, p.formatHangingParagraph(prefix, style{}, content)...)
	}
	return lines
}

type property struct {
	label  string
	values []string
}

func newProperty(label string, values ...string) property { return property{label, values} }

// formatProperty returns the non-empty values, with the label before the first.
func (p Page) formatProperty(f property) []line {
	var lines []line
	prefix := concatLines(newPadding(1), faint.apply(f.label)).padRight(propertyIndent)
	for _, value := range f.values {
		if value != "" {
			lines = append(lines, p.formatHangingParagraph(prefix, style{}, value)...)
			prefix = newPadding(propertyIndent)
		}
	}
	return lines
}

func (p Page) listProperties(s *report.Session, progress harness.Progress, now time.Time) []property {
	var subagents []string
	for _, child := range s.Subagents {
		subagents = append(subagents, joinWords(p.Theme.getIcon(child.State), child.Agent.Redact(p.Privacy), child.Title.Redact(p.Privacy)))
	}
	return []property{
		newProperty("State", describeState(s, now)),
		newProperty("Changed", describeChanges(progress.Changes)),
		newProperty("Todos", describeTodos(progress.Todos)),
		newProperty("Session", string(s.ID)),
		newProperty("Harness", s.Harness.String()),
		newProperty("Via", string(s.Via)),
		newProperty("Host", s.Host.String()),
		newProperty("Repo", s.Repository.Redact(p.Privacy)),
		newProperty("Folder", s.Directory.Redact(p.Privacy)),
		newProperty("Branch", s.Branch.Redact(p.Privacy)),
		newProperty("Agent", s.Agent.Redact(p.Privacy)),
		newProperty("Model", s.Model.Redact(p.Privacy)),
		newProperty("Context", describeContext(s)),
		newProperty("Cost", formatCost(sanitizeCost(s.CostUSD))),
		newProperty("Started", formatTimeAgo(now, s.Created)),
		newProperty("Subagents", subagents...),
		newProperty("Shells", redact.ApplyPrivacy(s.Activity.Shells, p.Privacy)...),
		newProperty("PR", describePullRequest(s.PR)),
		newProperty("Pane", joinText(separator, p.formatPaneLocation(s.Pane), joinWords(s.Pane.Manager.String(), s.Pane.ID.String()))),
		newProperty("Open", RenderOpenCommand(s, p.Privacy)),
	}
}

func describeChanges(changes harness.Changes) string {
	if changes.FileCount == 0 {
		return ""
	}
	files := Pluralize(changes.FileCount, "file")
	if !changes.HasLineCounts {
		return files
	}
	return files + separator + "+" + strconv.Itoa(changes.Added) + " -" + strconv.Itoa(changes.Removed)
}

func describeTodos(todos harness.TodoCounts) string {
	if todos.Total == 0 {
		return ""
	}
	return strconv.Itoa(todos.Done) + " of " + strconv.Itoa(todos.Total) + " done"
}

func describeContext(s *report.Session) string {
	var percent, tokens string
	if s.ContextPercent != nil {
		percent = formatPercent(float64(*s.ContextPercent))
	}
	switch {
	case s.ContextTokens > 0 && s.ContextWindow > 0:
		tokens = formatThousands(s.ContextTokens) + " of " + formatThousands(s.ContextWindow) + " tokens"
	case s.ContextTokens > 0:
		tokens = formatThousands(s.ContextTokens) + " tokens"
	}
	return joinText(separator, percent, tokens)
}

func describePullRequest(pr report.PullRequest) string {
	if pr.Number == 0 {
		return ""
	}
	parts := []string{joinWords("#"+strconv.Itoa(pr.Number), pr.State.String())}
	if pr.Checks != "" {
		parts = append(parts, "checks "+string(pr.Checks))
	}
	if pr.NeedsReview {
		parts = append(parts, "needs review")
	}
	return strings.Join(parts, separator)
}

// formatPaneLocation joins the workspace and the tab in the notation of the pane manager.
func (p Page) formatPaneLocation(pane report.Pane) string {
	delimiter := " › "
	if pane.Manager.String() == "tmux" {
		delimiter = ":"
	}
	return joinText(delimiter, pane.Workspace.Redact(p.Privacy), pane.Tab.Redact(p.Privacy))
}

func formatTimeAgo(now, start time.Time) string {
	if start.IsZero() {
		return ""
	}
	return formatPreciseDuration(now.Sub(start)) + " ago"
}

func joinWords(parts ...string) string {
	return strings.Join(strings.Fields(strings.Join(parts, " ")), " ")
}

// joinText joins the non-empty parts with delimiter.
func joinText(delimiter string, parts ...string) string {
	isEmpty := func(part string) bool { return part == "" }
	return strings.Join(slices.DeleteFunc(slices.Clone(parts), isEmpty), delimiter)
}

// formatCost returns "" for a cost of 0, which may mean that none was recorded.
func formatCost(cost float64) string {
	if cost == 0 {
		return ""
	}
	decimals := 2
	if cost < 0.1 {
		decimals = 4
	}
	return "$" + strconv.FormatFloat(cost, 'f', decimals, 64)
}
