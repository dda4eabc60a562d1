package codex

import (
	"testing"

	"agentsview/sources"
)

func TestScanUsageMatchesLedger(t *testing.T) {
	type totals struct{ requestCount, input, output, cacheRead, cacheWrite int64 }
	for release, expected := range map[string]totals{
		"0.177.4": {18, 1972, 9516, 197200, 37720},
		"0.144.0": {19, 2090, 10070, 209000, 6540},
	} {
		scan := sources.UsageScan{Machine: &sources.Machine{}, Homes: []string{"testdata/usage/" + release}, Progress: &sources.Progress{}}
		agent{}.ScanUsage(t.Context(), &scan)
		result := scan.Close()
		var actual totals
		for request := range result.Requests.All() {
			actual.requestCount++
			actual.input += request.Input
			actual.output += request.Output
			actual.cacheRead += request.CacheRead
			actual.cacheWrite += request.CacheWrite
		}
		if actual != expected || len(result.Problems) > 0 {
			t.Errorf("%s: totals are %v with problems %v, expected %v", release, actual, result.Problems, expected)
		}
		if len(result.Limits) != 3 || result.Limits[0].UsedPercent != 100 {
			t.Errorf("%s: limits are %v, expected 3 with the first at 100%%", release, result.Limits)
		}
	}
}

func TestRequestParserAcceptsAnyKeyOrder(t *testing.T) {
	const timestamp = `"timestamp":"2027-01-08T11:58:13.467Z"`
	const request = `"payload":{"response_id":"r","usage":{"input_tokens":3,"output_tokens":1}}`
	const limits = `"rate_limits":{"primary":{"used_percent":36,"window_minutes":300},"limit_id":"codex"}`
	const usageRecord = `{` + timestamp + `,"type":"token_usage_record",` + request + `}`
	type outcome struct {
		requestCount, limitCount int
		isValid                  bool
	}
	for line, expected := range map[string]outcome{
		usageRecord: {1, 0, true},
		`{` + request + `,` + timestamp + `,"type":"token_usage_record"}`:                          {1, 0, true},
		`{` + timestamp + `,"type":"event_msg","payload":{"type":"token_count",` + limits + `}}`:   {0, 1, true},
		`{` + timestamp + `,"type":"event_msg","payload":{` + limits + `,"type":"token_count"}}`:   {0, 1, true},
		`{` + timestamp + `,"type":"compacted",` + request + `}`:                                   {0, 0, true},
		`{"type":"token_usage_record",` + request + `}`:                                            {0, 0, false},
		`{` + timestamp + `,"type":"response_item","payload":{"output":"interrupted` + usageRecord: {0, 0, false},
	} {
		parser := requestParser{limitEvents: map[string][]byte{}}
		isValid := parser.visitLine([]byte(line))
		actual := outcome{len(parser.requests), len(parser.listLimits()), isValid}
		if actual != expected {
			t.Errorf("%s: outcome = %+v, expected %+v", line, actual, expected)
		}
	}
}
