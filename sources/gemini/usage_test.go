package gemini_test

import (
	"testing"

	"agentsview/report/usage"
	"agentsview/sources"
	"agentsview/sources/gemini"
)

// The sample has a subagent, a resume, a fork and a compaction.
func TestUsageCountsEachRequestOnce(t *testing.T) {
	machine := &sources.Machine{}
	scan := &sources.UsageScan{Machine: machine, Homes: []string{"testdata/usage"}, Progress: &sources.Progress{}}
	gemini.Agent().(sources.UsageScanner).ScanUsage(t.Context(), scan)
	result := scan.Close()
	var totals usage.Totals
	for record := range result.Requests.All() {
		totals.AddRecord(record, nil)
	}
	expected := usage.Tokens{Input: 974, Output: 4722, CacheRead: 97400}
	if totals.Tokens != expected || totals.Requests != 9 || len(result.Problems) > 0 {
		t.Errorf("totals %+v, problems %v; expected %+v", totals, result.Problems, expected)
	}
}
