package claude

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"agentsview/sources"
	"agentsview/sources/sourcetest"
)

func formatReplyLine(requestID string, outputTokens int) string {
	const line = `{"message":{"id":"m","model":"x","usage":{"input_tokens":3,"output_tokens":%d}},"requestId":%q,` +
		`"type":"assistant","timestamp":"2027-01-08T11:58:13.467Z","sessionId":"a"}`
	return fmt.Sprintf(line, outputTokens, requestID)
}

func TestUsageScanCountsEachRequestOrReportsProblem(t *testing.T) {
	reply := formatReplyLine("r", 1)
	forkCopy := strings.Replace(reply, `"sessionId":"a"`, `"requestSessionId":"a","sessionId":"b"`, 1)
	for name, test := range map[string]struct {
		lines             []string
		expectedTokens    int64
		isProblemExpected bool
	}{
		"repeated block":               {[]string{reply, reply}, 4, false},
		"block with a higher count":    {[]string{reply, formatReplyLine("r", 17)}, 20, false},
		"same message ID, new request": {[]string{reply, formatReplyLine("r2", 1)}, 8, false},
		"copy in a fork":               {[]string{forkCopy, formatReplyLine("r", 7)}, 10, false},
		"no timestamp":                 {[]string{strings.Replace(reply, "timestamp", "other", 1)}, 0, true},
		"negative count":               {[]string{formatReplyLine("r", -3)}, 0, true},
		"reply after a partial write":  {[]string{`{"type":"user","message":{"role":"user","content":"cut` + reply}, 0, true},
		"deep nesting":                 {[]string{`{"usage":` + strings.Repeat("[", 10<<20) + "}", reply}, 4, true},
	} {
		t.Run(name, func(t *testing.T) {
			home := sourcetest.New(t)
			path := home.Write("projects/p/a.jsonl", strings.Join(test.lines, "\n")+"\n")
			homes := []string{filepath.Join(path, "..", "..", "..")}
			scan := &sources.UsageScan{Machine: &sources.Machine{}, Homes: homes, Progress: &sources.Progress{}}
			agent{}.ScanUsage(t.Context(), scan)
			result := scan.Close()
			var tokens int64
			for record := range result.Requests.All() {
				tokens += record.Sum()
				home.AssertEqual(string(record.Origin.Session), "a")
			}
			if tokens != test.expectedTokens || (len(result.Problems) > 0) != test.isProblemExpected {
				t.Errorf("tokens = %d, problems = %v; expected %+v", tokens, result.Problems, test.expectedTokens)
			}
		})
	}
}

// Each recording contains a subagent, a resume, forks and a compaction.
func TestUsageMatchesRecordedTotals(t *testing.T) {
	for release, expected := range map[string]int64{"2.1.358": 217_463, "2.1.209": 189_416} {
		home := filepath.Join("testdata", "usage", release)
		scan := &sources.UsageScan{Machine: &sources.Machine{}, Homes: []string{home}, Progress: &sources.Progress{}}
		agent{}.ScanUsage(t.Context(), scan)
		var total int64
		for record := range scan.Close().Requests.All() {
			total += record.Sum()
		}
		if total != expected {
			t.Errorf("release %s: total = %d, expected %d", release, total, expected)
		}
	}
}
