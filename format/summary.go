package format

import (
	"slices"
	"strconv"
	"strings"
	"time"

	"agentsview/report"
	"agentsview/report/query"
	"agentsview/report/redact"
)

// maxSummaryBytes limits the prefix of a reply that is used as the summary.
const maxSummaryBytes = 240

// SummarizeSession returns one line with the request, the current activity or the last reply of s.
func SummarizeSession(s *report.Session, p redact.Privacy, now time.Time) string {
	p.Directory = s.Directory
	a := &s.Activity
	hasRequest := s.Reason == report.ForQuestion || !a.Question.IsEmpty() || !a.Permission.Tool.IsEmpty()
	switch {
	case p.HideText:
		return ""
	case !a.Resets.IsZero() && !hasRequest:
		return describeReset(a.Resets, p, now)
	case !a.RemoteSummary.IsEmpty():
		return a.RemoteSummary.Redact(p)
	case s.Reason == report.ForDialog:
		return "A menu is open"
	case s.Reason == report.Suspended:
		return "Resume it with fg"
	case !a.Question.IsEmpty():
		return a.Question.Redact(p)
	case !a.Permission.Tool.IsEmpty():
		return joinWords("Permission:", a.Permission.Tool.String(), a.Permission.RedactTarget(p))
	case !a.Running.Command.IsEmpty():
		return "Running " + a.Running.Command.Redact(p)
	case !a.Running.Tool.IsEmpty():
		return joinWords("Running", a.Running.Tool.String(), a.Running.RedactTarget(p))
	case len(a.Shells) > 0:
		return describeShells(a.Shells, p)
	case a.Failure != "" || s.State == report.Failed:
		if p.HideErrors {
			return ""
		}
		return string(a.Failure)
	case a.PlanReady:
		return "A plan is ready"
	case !a.WakeTime.IsZero():
		return "Wakes in " + formatDuration(a.WakeTime.Sub(now))
	}
	return a.Reply.Summarize(p, maxSummaryBytes)
}

// describeShells returns the number of shells and the commands of those that have one.
func describeShells(shells []redact.Text, p redact.Privacy) string {
	count := strconv.Itoa(len(shells)) + " running"
	known := slices.DeleteFunc(slices.Clone(shells), redact.Text.IsEmpty)
	if len(known) == 0 {
		return count
	}
	return count + ": " + strings.Join(redact.ApplyPrivacy(known, p), ", ")
}

// NewSummarizer returns the summary function for filters. It ignores the privacy settings.
func NewSummarizer(now time.Time) query.Summarizer {
	return func(s *report.Session) string {
		return SummarizeSession(s, redact.Privacy{Paths: redact.PathsFull}, now)
	}
}

// formatDuration returns d in minutes, hours or days, rounded down. A negative d is 0m.
func formatDuration(d time.Duration) string {
	const day = 24 * time.Hour
	switch {
	case d < time.Hour:
		return strconv.Itoa(int(max(d, 0)/time.Minute)) + "m"
	case d < day:
		return strconv.Itoa(int(d/time.Hour)) + "h"
	}
	return strconv.Itoa(int(d/day)) + "d"
}

// formatTimeInState returns the time since s.Since, or "" if that is unknown.
func formatTimeInState(s *report.Session, now time.Time) string {
	if s.Since.IsZero() {
		return ""
	}
	return formatPreciseDuration(now.Sub(s.Since))
}

// formatPreciseDuration is formatDuration with seconds below one minute.
func formatPreciseDuration(d time.Duration) string {
	if d < time.Minute {
		return strconv.Itoa(int(max(d, 0)/time.Second)) + "s"
	}
	return formatDuration(d)
}

// Pluralize returns n and noun, with the suffix "s" unless n is 1.
func Pluralize(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return strconv.Itoa(n) + " " + noun
}
