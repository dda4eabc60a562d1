package report_test

import (
	"testing"

	"agentsview/report"
	"agentsview/report/reporttest"
)

func TestFailuresAreKinds(t *testing.T) {
	reporttest.AssertEqual(t, "by type", report.ClassifyFailure("provider.rate-limit", 0), "rate limit")
	reporttest.AssertEqual(t, "by status", report.ClassifyFailure("APIError", 401), "authentication")
	reporttest.AssertEqual(t, "unknown", report.ClassifyFailure("anything at all", 0), report.OtherFailure)
	reporttest.AssertEqual(t, "exit", report.ParseFailure("exit 3 — last line"), "exit 3")
}
