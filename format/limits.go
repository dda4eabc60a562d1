package format

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"time"

	"agentsview/report"
	"agentsview/report/redact"
	"agentsview/report/schema"
)

// warningPercent is the used percentage from which a limit window is drawn as a warning.
const warningPercent = 80

// formatWindow returns the length of a limit window, such as 5h or 7d.
func formatWindow(minutes int) string {
	const minutesPerHour, minutesPerDay = 60, 24 * 60
	switch {
	case minutes%minutesPerDay == 0:
		return strconv.Itoa(minutes/minutesPerDay) + "d"
	case minutes%minutesPerHour == 0:
		return strconv.Itoa(minutes/minutesPerHour) + "h"
	}
	return strconv.Itoa(minutes) + "m"
}

// formatLimitName identifies limit among all. It names the home only if the agent has limits in several.
func (p Page) formatLimitName(limit report.Limit, all []report.Limit) string {
	hasOtherHome := slices.ContainsFunc(all, func(other report.Limit) bool {
		return other.Host == limit.Host && other.Harness == limit.Harness && other.Home != limit.Home
	})
	home := ""
	if hasOtherHome {
		home = limit.Home.Redact(p.Privacy)
	}
	name := joinWords(limit.Harness.String(), home, limit.Family.Redact(p.Privacy), formatWindow(limit.WindowMinutes))
	return joinText(":", limit.Host.String(), name)
}

// formatPercent rounds down, so that 100% always means that the limit is reached.
func formatPercent(percent float64) string { return strconv.Itoa(int(percent)) + "%" }

func getLimitStyle(percent float64) style {
	switch {
	case percent >= report.FullPercent:
		return style{color: red, bold: true}
	case percent >= warningPercent:
		return style{color: yellow}
	}
	return style{}
}

// formatResetTime returns resets in the zone of now, with as much of the date as is needed.
func formatResetTime(resets, now time.Time) string {
	const maxWeekdayRange = 6 * 24 * time.Hour
	resets = resets.In(now.Location())
	switch {
	case resets.Format(time.DateOnly) == now.Format(time.DateOnly):
		return resets.Format("15:04")
	case resets.Sub(now).Abs() < maxWeekdayRange:
		return resets.Format("Mon 15:04")
	}
	return resets.Format("Jan 2 15:04")
}

// describeReset returns the summary of a session whose limit resets at resets.
func describeReset(resets time.Time, privacy redact.Privacy, now time.Time) string {
	verb := "resets "
	if !resets.After(now) {
		verb = "was reset "
	}
	text := verb + formatResetTime(resets, now)
	if privacy.HideErrors {
		return text
	}
	return string(report.RateLimitFailure) + ", " + text
}

// formatLimits returns a label for each limit that is used to at least minPercent. An exhausted one includes its reset time.
func (p Page) formatLimits(limits []report.Limit, now time.Time, minPercent int) []line {
	var labels []line
	for _, limit := range limits {
		if limit.UsedPercent < float64(minPercent) {
			continue
		}
		text := " " + formatPercent(limit.UsedPercent)
		if limit.UsedPercent >= report.FullPercent && !limit.Resets.IsZero() {
			text += " resets " + formatResetTime(limit.Resets, now)
		}
		// A space or the end of the line follows the %, so it starts no escape sequence with untrusted text.
		if p.MayBeZsh {
			text = p.neutralizeText(text)
		}
		name := p.neutralizeText(p.formatLimitName(limit, limits))
		labels = append(labels, getLimitStyle(limit.UsedPercent).apply(name+text))
	}
	return labels
}

// formatTimeLeft adds the next smaller unit to formatDuration, as in 1h 40m.
func formatTimeLeft(remaining time.Duration) string {
	const day = 24 * time.Hour
	text := formatDuration(remaining)
	switch {
	case remaining >= day && remaining%day >= time.Hour:
		return text + " " + formatDuration(remaining%day)
	case remaining >= time.Hour && remaining < day && remaining%time.Hour >= time.Minute:
		return text + " " + formatDuration(remaining%time.Hour)
	}
	return text
}

// measureGauge returns the width of a gauge, which shrinks to leave room for the reset time.
func (p Page) measureGauge(nameWidth int) int {
	const minWidth, maxWidth = 5, 20
	const textWidth = 1 + 3*columnGap + len("100%") + len("resets Mon 15:04, in 23h 59m")
	if p.Width <= 0 {
		return maxWidth
	}
	return min(max(p.Width-nameWidth-textWidth, minWidth), maxWidth)
}

// formatGauges returns one line for each limit window.
func (p Page) formatGauges(limits []report.Limit, now time.Time) []line {
	const staleAge = 15 * time.Minute
	nameWidth := 0
	for _, limit := range limits {
		nameWidth = max(nameWidth, measureText(p.formatLimitName(limit, limits)))
	}
	gaugeWidth := p.measureGauge(nameWidth)
	var lines []line
	for _, limit := range limits {
		limitStyle := getLimitStyle(limit.UsedPercent)
		filledCells := min(int(limit.UsedPercent*float64(gaugeWidth)/100), gaugeWidth)
		fillStyle := style{color: cmp.Or(limitStyle.color, green)}
		gauge := concatLines(fillStyle.apply(strings.Repeat(barGlyph, filledCells)), faint.apply(strings.Repeat(emptyBarGlyph, gaugeWidth-filledCells)))
		var resets, age string
		if !limit.Resets.IsZero() {
			resets = "resets " + formatResetTime(limit.Resets, now) + ", in " + formatTimeLeft(limit.Resets.Sub(now))
		}
		if now.Sub(limit.Observed) >= staleAge {
			age = "as of " + formatTimeAgo(now, limit.Observed)
		}
		name := newLine(p.formatLimitName(limit, limits)).padRight(nameWidth)
		percent := limitStyle.apply(formatPercent(limit.UsedPercent)).padLeft(len("100%"))
		details := faint.apply(joinText(separator, resets, age))
		lines = append(lines, concatLines(newPadding(1), joinLines(newPadding(columnGap), name, gauge, percent, details)))
	}
	return lines
}

func (j JSON) newLimitListJSON(limits []report.Limit) []schema.Limit {
	records := []schema.Limit{}
	for _, limit := range limits {
		records = append(records, schema.Limit{
			Harness:       limit.Harness.String(),
			Host:          limit.Host.String(),
			Home:          limit.Home.Redact(j.Privacy),
			Family:        limit.Family.Redact(j.Privacy),
			WindowMinutes: limit.WindowMinutes,
			UsedPercent:   limit.UsedPercent,
			Resets:        formatTimestamp(limit.Resets),
			Observed:      formatTimestamp(limit.Observed),
		})
	}
	return records
}
