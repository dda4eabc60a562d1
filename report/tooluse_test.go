package report_test

import (
	"testing"

	"agentsview/report"
	"agentsview/report/redact"
	"agentsview/report/reporttest"
)

func TestFileUseFollowsPathPolicy(t *testing.T) {
	use := report.NewFileUse("Write", "/srv/api/notes.md")
	reporttest.AssertEqual(t, "by default", use.RedactTarget(redact.Privacy{}), "notes.md")
	reporttest.AssertEqual(t, "full", use.RedactTarget(redact.Privacy{Paths: redact.PathsFull}), "/srv/api/notes.md")
	reporttest.AssertEqual(t, "hidden", use.RedactTarget(redact.Privacy{Paths: redact.PathsHidden}), "[hidden]")
	reporttest.AssertEqual(t, "private", use.RedactTarget(redact.Privacy{HideText: true}), "")
}
