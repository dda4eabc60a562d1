package usage

import (
	"math"
	"slices"
	"testing"
	"time"

	"agentsview/report/reporttest"
)

func TestSetMergesDuplicatesInAnyOrder(t *testing.T) {
	key := NewKey("msg", "req")
	original, fork := &Origin{Session: "b"}, &Origin{Session: "a"}
	records := []Record{
		{Key: key, Time: reporttest.Now, Origin: original, Input: 10, Output: 1},
		{Key: key, Time: reporttest.Now.Add(time.Second), Origin: original, Input: 10, Output: 500},
		{Key: key, Time: reporttest.Now, Origin: fork, IsCopy: true},
	}
	for range records {
		var set Set
		for _, record := range records {
			set.Add(record)
		}
		merged := slices.Collect(set.All())
		reporttest.AssertEqual(t, "request count", len(merged), 1)
		reporttest.AssertEqual(t, "tokens", merged[0].Tokens, Tokens{Input: 10, Output: 500})
		reporttest.AssertEqual(t, "origin", merged[0].Origin, original)
		reporttest.AssertEqual(t, "time", merged[0].Time, reporttest.Now)
		records = append(records[1:], records[0])
	}
}

func TestSetKeepsRecordsWithoutKeyAndOmitsZeros(t *testing.T) {
	var set Set
	set.Add(Record{Key: NewKey("", ""), Input: 1})
	set.Add(Record{Key: NewKey("", ""), Input: 1})
	set.Add(Record{Key: NewKey("rejected")})
	reporttest.AssertEqual(t, "request count", len(slices.Collect(set.All())), 2)
}

func TestTotalsPreferRecordedCostAndNeverPriceAtZero(t *testing.T) {
	price := Price{Input: 1, Output: 5, CacheRead: 0.1, CacheWrite: 1.25, CacheWrite1h: 2}
	record := Record{Input: 1e6, Output: 1e6, CacheRead: 1e6, CacheWrite: 3e6, CacheWrite1h: 1e6}
	var totals Totals
	totals.AddRecord(&record, nil)
	reporttest.AssertEqual(t, "HasCost without a price", totals.HasCost(), false)
	totals.AddRecord(&record, &price)
	totals.AddRecord(&Record{Input: 1, CostUSD: 0.4}, &price)
	reporttest.AssertEqual(t, "cost in cents", math.Round(100*totals.CostUSD), 1100)
	reporttest.AssertEqual(t, "counts", [3]int{totals.Requests, totals.EstimatedRequests, totals.UnpricedRequests}, [3]int{3, 1, 1})
}

func TestBuiltInModelSpellings(t *testing.T) {
	for name, expected := range map[string]string{
		"claude-haiku-4-5-20251001":                   "claude-haiku-4-5",
		"us.anthropic.claude-haiku-4-5-20251001-v1:0": "claude-haiku-4-5",
		"anthropic/Claude-Sonnet-4.5":                 "claude-sonnet-4-5",
		"claude-sonnet-4-5@20250929[1m]":              "claude-sonnet-4-5[1m]",
		"claude-opus-5-5[1m]":                         "claude-opus-5-5",
		"claude-opus-5-9":                             "",
	} {
		model, _ := FindBuiltInModel(name)
		reporttest.AssertEqual(t, name, model.Name, expected)
	}
}
