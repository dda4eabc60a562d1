package copilot

import (
	"testing"

	"agentsview/report"
	"agentsview/report/usage"
	"agentsview/sources"
)

// The fixture has a resume, a subagent, a fork, a compaction and a rate limit error.
const usageHome = "testdata/usage"

func TestUsageCountsEachRequestOnce(t *testing.T) {
	scan := &sources.UsageScan{Homes: []string{usageHome}, Progress: &sources.Progress{}}
	agent{}.ScanUsage(t.Context(), scan)
	var total usage.Tokens
	requestCounts := map[report.ID]int{}
	for record := range scan.Close().Requests.All() {
		total.Input += record.Input
		total.Output += record.Output
		total.CacheRead += record.CacheRead
		total.CacheWrite += record.CacheWrite
		requestCounts[record.Origin.Session]++
	}
	expected := usage.Tokens{Input: 1055, Output: 5165, CacheRead: 105500, CacheWrite: 20550}
	if total != expected {
		t.Errorf("total = %+v, expected %+v", total, expected)
	}
	if requestCounts["ca49eae1-3ce9-4942-a7ac-44e2f6960060"] != 4 {
		t.Errorf("requestCounts = %v, expected 4 for the fork", requestCounts)
	}
}
