package qwen_test

import (
	"testing"

	"agentsview/report/usage"
	"agentsview/sources"
	"agentsview/sources/qwen"
)

// The sample has a subagent, a resume, a fork and a compaction.
func TestUsageCountsEachRequestOnce(t *testing.T) {
	machine := &sources.Machine{}
	scan := &sources.UsageScan{Machine: machine, Homes: []string{"testdata/usage"}, Progress: &sources.Progress{}}
	qwen.Agent().(sources.UsageScanner).ScanUsage(t.Context(), scan)
	result := scan.Close()
	var totals usage.Totals
	for record := range result.Requests.All() {
		totals.AddRecord(record, nil)
	}
	expected := usage.Tokens{Input: 1181, Output: 5743, CacheRead: 118100}
	if totals.Tokens != expected || totals.Requests != 11 || len(result.Problems) > 0 {
		t.Errorf("totals %+v, problems %v; expected %+v", totals, result.Problems, expected)
	}
}
