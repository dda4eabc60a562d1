package format

import (
	"testing"

	"agentsview/report"
	"agentsview/report/redact"
	"agentsview/report/usage"
)

func TestUsageProblemNamesFileAndCause(t *testing.T) {
	problem := report.NewProblem("/home/user/.claude/projects/-src-app/3f1c.jsonl", report.SyntaxError{Line: 7})
	problem.Source = redact.NewName("claude")
	text := Page{}.RenderUsage(&usage.Report{Problems: []report.Problem{problem}})
	assertContains(t, text, "claude: malformed: 3f1c.jsonl line 7\n --paths full")
}

func TestListOfEndedSessionsPointsToDoctorAll(t *testing.T) {
	snapshot := &report.Snapshot{Problems: []report.Problem{{Source: redact.NewName("claude"), Kind: report.Malformed}}}
	assertContains(t, List{IncludesEnded: true}.RenderText(snapshot), "agentsview doctor --all")
}
