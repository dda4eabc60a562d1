package opencode

import (
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"agentsview/report"
	"agentsview/report/usage"
	"agentsview/sources"
	"agentsview/sources/internal/sqlite"
	"agentsview/sources/opencode/internal/store"
	st "agentsview/sources/sourcetest"
)

func TestUsageExcludesCopiesAndAttributesSubagentsToRoot(t *testing.T) {
	const request = `{"tokens":{"input":102,"output":464,"reasoning":42,"cache":{"write":2020,"read":10200}},"type":"step-finish"}`
	h := st.New(t)
	db := h.NewOpenCodeDB("opencode.db")
	root := db.AddV1(session{Title: "root"})
	child := db.AddV1(session{Title: "child", Parent: root})
	fork := db.AddV1(session{Title: "fork"})
	db.AddV2(session{Title: "creates the V2 tables"})
	db.MustExec("UPDATE session SET time_created=iif(id=?,30,10)", fork)
	db.MustExec("INSERT INTO message VALUES ('a',?1,20,?4),('b',?2,21,?4),('copy',?3,20,?4)", root, child, fork, request)
	db.MustExec("INSERT INTO part SELECT 'part'||id,id,session_id,data FROM message")
	db.MustExec(`INSERT INTO session_v2 (id,directory,version,time_created,time_updated) VALUES (?,'/','2',10,40)`, root)
	db.MustExec("INSERT INTO session_message VALUES ('migrated',?1,'assistant',1,20,?2),('c',?1,'compaction',2,40,?2)", root, request)

	for _, scanner := range []sources.Agent{Agent(), Kilo()} {
		scan := &sources.UsageScan{}
		database := &store.Database{Path: db.Path, IsLocked: true, MayBeInUse: true}
		h.AssertNoError(database.Read(t.Context(), func(db *sqlite.DB) error { return scanner.(agent).scanDatabase(db, scan) }))
		requestCount := 0
		expected := usage.Tokens{Input: 102, Output: 506, CacheRead: 10200, CacheWrite: 2020}
		for record := range scan.Close().Requests.All() {
			requestCount++
			if record.Tokens != expected || record.Origin.Session != report.NewID(root) {
				t.Errorf("got %+v in %v, expected %+v in %s", record.Tokens, record.Origin.Session, expected, root)
			}
		}
		if requestCount != 3 {
			t.Errorf("%s: got %d requests, expected 3", scanner.Info().Name, requestCount)
		}
	}
}

func scanUsage(t *testing.T, h *st.Home, scanner sources.Agent, db *st.OpenCodeDB) *sources.UsageResult {
	t.Helper()
	scan := &sources.UsageScan{Machine: h.Machine(0), Homes: []string{filepath.Dir(db.Path)}}
	scanner.(agent).ScanUsage(t.Context(), scan)
	result := scan.Close()
	if len(result.Problems) > 0 {
		t.Errorf("got problems %+v, expected none", result.Problems)
	}
	return result
}

// Each capture has tool calls, a subagent, a resume, a fork, a compaction and a 429.
// The expected totals are those that the model served, less the title request.
func TestUsageOfCapturesEqualsServedTotals(t *testing.T) {
	const expectedRequestCount = 11
	for _, test := range []struct {
		release string
		scanner sources.Agent
		tokens  usage.Tokens
		costUSD float64
	}{
		{"1.19.5", Agent(), usage.Tokens{Input: 1177, Output: 5731, CacheRead: 117700, CacheWrite: 20670}, 0.2023185},
		{"2.2.5", Agent(), usage.Tokens{Input: 1177, Output: 5731, CacheRead: 117700, CacheWrite: 22770}, 0.2101935},
		{"kilo-7.7.9", Kilo(), usage.Tokens{Input: 1175, Output: 5725, CacheRead: 117500, CacheWrite: 20650}, 0.2020875},
	} {
		t.Run(test.release, func(t *testing.T) {
			h := st.New(t)
			dump, err := os.ReadFile("testdata/usage/" + test.release + ".sql")
			h.AssertNoError(err)
			db := h.NewOpenCodeDB(test.scanner.Info().Name + ".db")
			db.MustExec(string(dump))
			var totals usage.Totals
			for record := range scanUsage(t, h, test.scanner, db).Requests.All() {
				totals.AddRecord(record, nil)
				if !strings.HasPrefix(record.Model.Value().Name, "mock-") {
					t.Errorf("got model %+v, expected mock-1 or mock-2", record.Model.Value())
				}
			}
			if totals.Requests != expectedRequestCount || totals.Tokens != test.tokens || math.Abs(totals.CostUSD-test.costUSD) > 1e-9 {
				t.Errorf("got %+v, expected %d requests, %+v and $%v", totals, expectedRequestCount, test.tokens, test.costUSD)
			}
		})
	}
}

func TestUsageOfLongMessagesEqualsThatOfShortMessages(t *testing.T) {
	for _, paddingBytes := range []int{0, store.LongMessageBytes} {
		padding := strings.Repeat("x", paddingBytes)
		h := st.New(t)
		db := h.NewOpenCodeDB("opencode.db")
		id := db.AddV1(session{Title: "long messages"})
		db.MustExec("UPDATE session SET time_created=10")
		for i, data := range []string{
			`{"role":"user","summary":"` + padding + `"}`,
			`{"summary":"` + padding + `","role":"user"}`,
			`{"role":"assistant","error":"` + padding + `","tokens":{"input":1}}`,
			`{"error":"` + padding + `","role":"assistant","tokens":{"input":20}}`,
		} {
			db.MustExec("INSERT INTO message VALUES (?,?,20,?)", i, id, data)
		}
		var totals usage.Totals
		for record := range scanUsage(t, h, Agent(), db).Requests.All() {
			totals.AddRecord(record, nil)
		}
		if totals.Requests != 2 || totals.Input != 21 {
			t.Errorf("with %d bytes of padding: got %+v, expected 2 requests and 21 input tokens", paddingBytes, totals)
		}
	}
}
