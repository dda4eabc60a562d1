package format

import (
	"cmp"
	"slices"
	"strconv"

	"agentsview/report"
	"agentsview/report/redact"
	"agentsview/report/track"
)

// A Style is a notation for state counts.
type Style string

// The styles.
const (
	Words   Style = "words"
	Compact Style = "compact"
)

// A Page holds the options common to all text output.
type Page struct {
	Renderer
	Theme   Theme
	Privacy redact.Privacy
	Width   int // 0 is unlimited
	// LimitsFrom is the used percentage from which a status line shows a limit window.
	LimitsFrom int
	// IncludesEnded is set if a problem may be in an ended session, which doctor reads only with --all.
	IncludesEnded bool
}

// A Status holds the options of the status line.
type Status struct {
	Page
	Style Style
	Names bool
	// omitsLimits is set for the heading of a list, which has the limits on their own line.
	omitsLimits bool
	// Unseen counts unseen Done sessions separately from the other Done sessions.
	Unseen bool
}

const (
	maxStatusTitleWidth = 60
	minStatusTitleWidth = 12
)

// RenderLine returns the status line, with its newline.
func (s Status) RenderLine(snapshot *report.Snapshot) string {
	return s.renderLine(s.formatLine(snapshot)) + "\n"
}

type stateCount struct {
	track.Mark
	count int
}

func (t stateCount) isZero() bool { return t.count == 0 }

// formatLine removes the lowest-priority parts until the line fits s.Width.
func (s Status) formatLine(snapshot *report.Snapshot) line {
	stateCounts := s.listCounts(snapshot)
	title, waitTime := s.formatLongestAwaiting(snapshot)
	failedSources := s.neutralizeMarkup(formatFailedSources(snapshot))
	var limits []line
	if !s.omitsLimits {
		limits = s.formatLimits(sortLimitsByUse(snapshot.Limits), snapshot.Now, s.LimitsFrom)
	}
	compose := func() line {
		delimiter := newLine(" ")
		if s.Style == Words {
			delimiter = faint.apply(separator)
		}
		var parts []line
		for _, count := range stateCounts {
			parts = append(parts, s.formatCount(count))
		}
		counts := joinLines(delimiter, append(parts, failedSources)...)
		// The title is last because status bars truncate on the right.
		return joinLines(faint.apply(separator), counts, joinLines(faint.apply(separator), limits...), joinLines(newLine(" "), title, waitTime))
	}
	for {
		result := compose()
		last := len(stateCounts) - 1
		switch {
		case result.fitsWidth(s.Width):
			return result
		case title.width() > minStatusTitleWidth:
			title = title.truncate(max(title.width()-result.width()+s.Width, minStatusTitleWidth))
		case slices.ContainsFunc(stateCounts, stateCount.isZero):
			stateCounts = slices.DeleteFunc(stateCounts, stateCount.isZero)
		case len(limits) > 0:
			limits = limits[:len(limits)-1]
		case last > 0 && stateCounts[last].State != report.Failed:
			stateCounts = stateCounts[:last]
		case !waitTime.isEmpty() || !title.isEmpty():
			title = nil
			waitTime = nil
		case failedSources.width() > 1:
			failedSources = problemStyle.apply(problemIcon)
		case s.Style == Words:
			s.Style = Compact
		case last > 0:
			stateCounts = stateCounts[:last]
		default:
			return result.truncate(s.Width)
		}
	}
}

// sortLimitsByUse returns a copy of limits with the most used first, so that a narrow line keeps it longest.
func sortLimitsByUse(limits []report.Limit) []report.Limit {
	return slices.SortedStableFunc(slices.Values(limits), func(a, b report.Limit) int { return cmp.Compare(b.UsedPercent, a.UsedPercent) })
}

// listCounts returns the counts to display, in priority order.
func (s Status) listCounts(snapshot *report.Snapshot) []stateCount {
	counts := map[track.Mark]int{}
	for i := range snapshot.Sessions {
		mark := track.NewMark(&snapshot.Sessions[i])
		mark.Unseen = mark.Unseen && s.Unseen
		counts[mark]++
	}
	// A count of 0 could be wrong if a source failed.
	showsZeros := s.Style == Words && len(snapshot.Problems) == 0
	defaults := []track.Mark{{State: report.Awaiting}, {State: report.Working}, {State: report.Done}}
	var stateCounts []stateCount
	for _, mark := range track.ListMarksByUrgency() {
		evenIfZero := showsZeros && slices.Contains(defaults, mark)
		if counts[mark] > 0 || evenIfZero {
			stateCounts = append(stateCounts, stateCount{mark, counts[mark]})
		}
	}
	return stateCounts
}

func (s Status) formatCount(t stateCount) line {
	switch {
	case t.Unseen && s.Style == Words:
		return s.Theme.getStyle(t.State).apply(strconv.Itoa(t.count) + " unseen")
	case t.Unseen:
		return s.Theme.getStyle(t.State).apply(s.Theme.getUnseenIcon() + strconv.Itoa(t.count))
	case s.Style == Words:
		return s.Theme.formatLabeledCount(t.State, t.count)
	}
	return s.Theme.formatCompactCount(t.State, t.count)
}

func (s Status) formatLongestAwaiting(snapshot *report.Snapshot) (title, waitTime line) {
	if !s.Names {
		return nil, nil
	}
	awaiting := snapshot.ListAwaiting()
	if len(awaiting) == 0 {
		return nil, nil
	}
	if since := awaiting[0].Since; !since.IsZero() {
		waitTime = faint.apply(formatDuration(snapshot.Now.Sub(since)))
	}
	return s.neutralizeMarkup(newLine(awaiting[0].Title.Redact(s.Privacy))).truncate(maxStatusTitleWidth), waitTime
}

func formatFailedSources(snapshot *report.Snapshot) line {
	var failedSources []line
	for _, source := range snapshot.ListFailedSources() {
		failedSources = append(failedSources, problemStyle.apply(problemIcon+source.String()))
	}
	return joinLines(newLine(" "), failedSources...)
}

// RenderWaybar returns the JSON object for a custom Waybar module.
func (s Status) RenderWaybar(snapshot *report.Snapshot) string {
	s.Dialect = Pango
	return s.renderWaybarModule(s.renderLine(s.formatLine(snapshot)), snapshot)
}

// renderWaybarModule adds the tooltip and the classes to text, which is Pango markup.
func (s Status) renderWaybarModule(text string, snapshot *report.Snapshot) string {
	tooltip := Status{Renderer: s.Renderer, Privacy: s.Privacy, Style: Words, Names: s.Names, Unseen: s.Unseen}
	var classes []string
	for _, count := range (Status{}).listCounts(snapshot) {
		classes = append(classes, count.State.String())
	}
	if len(snapshot.Problems) > 0 {
		classes = append(classes, "problem")
	}
	return encodeWaybarModule(text, s.renderLine(tooltip.formatLine(snapshot)), classes)
}

func encodeWaybarModule(text, tooltip string, classes []string) string {
	module := struct {
		Text    string   `json:"text"`
		Tooltip string   `json:"tooltip"`
		Class   []string `json:"class"`
		Alt     string   `json:"alt,omitempty"`
	}{text, tooltip, append([]string{}, classes...), ""}
	if len(classes) > 0 {
		module.Alt = classes[0]
	}
	return encodeJSON(module, false)
}

// RenderProblemLine returns a usage error as a status line.
func (p Page) RenderProblemLine(message string) string {
	text := p.renderLine(p.neutralizeMarkup(newLine(message)))
	if p.Dialect == Pango {
		return encodeWaybarModule(text, text, []string{"problem"})
	}
	return text + "\n"
}
