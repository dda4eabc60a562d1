package format

import (
	"slices"
	"strconv"

	"agentsview/report"
	"agentsview/report/redact"
)

// maxHistoryProblems limits the list, because an unreadable directory tree can have thousands of files.
const maxHistoryProblems = 10

// formatHistoryProblems is formatProblems for a scan of history. It names each file, because doctor reads no history.
func (p Page) formatHistoryProblems(problems []report.Problem) []line {
	var descriptions []string
	var otherProblems []report.Problem
	hasFile, hasTimeout := false, false
	for _, problem := range problems {
		isTimeout := problem.Kind == report.Timeout
		if problem.InSettingsFile() || problem.File.IsEmpty() && !isTimeout {
			otherProblems = append(otherProblems, problem)
			continue
		}
		hasFile = hasFile || !problem.File.IsEmpty()
		hasTimeout = hasTimeout || isTimeout
		descriptions = append(descriptions, p.describeHistoryProblem(problem))
	}
	slices.Sort(descriptions) // files are scanned concurrently
	descriptions = slices.Compact(descriptions)
	if len(descriptions) > maxHistoryProblems {
		omittedCount := len(descriptions) - maxHistoryProblems
		descriptions = append(descriptions[:maxHistoryProblems], "and "+strconv.Itoa(omittedCount)+" more")
	}
	var lines []line
	for _, description := range descriptions {
		lines = append(lines, p.formatParagraph(1, problemStyle, problemIcon+" "+description)...)
	}
	if hasFile && p.Privacy.Paths != redact.PathsFull {
		lines = append(lines, p.formatParagraph(1, faint, "--paths full shows the full path of each file.")...)
	}
	if hasTimeout {
		lines = append(lines, p.formatParagraph(1, faint, "Raise --timeout to read the rest.")...)
	}
	return append(lines, p.formatProblems(otherProblems)...)
}

// describeHistoryProblem omits the directory by default, because its name encodes the path of a project.
func (p Page) describeHistoryProblem(problem report.Problem) string {
	location := problem.File.Redact(p.Privacy)
	if problem.Line > 0 {
		location = joinWords(location, "line "+strconv.Itoa(problem.Line))
	}
	return joinText(": ", problem.Source.String(), describeProblem(problem), location)
}
