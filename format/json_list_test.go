package format

import (
	"slices"
	"strings"
	"testing"

	"agentsview/report"
	"agentsview/report/query"
	"agentsview/report/redact"
	"agentsview/report/schema"
)

func encodeList(j JSON, snapshot *report.Snapshot, by query.Grouping) string {
	var out strings.Builder
	_ = j.WriteList(&out, snapshot, by) // a Builder returns no error
	return out.String()
}

func TestWriteListEqualsEncodedDocument(t *testing.T) {
	sessions := []report.Session{
		{ID: "a", State: report.Done, Title: redact.NewText(`<b> & "é"`), Subagents: []report.Subagent{{State: report.Working}}},
		{ID: "b", State: report.Awaiting, CostUSD: 1e-7},
	}
	for sessionCount := range len(sessions) + 1 {
		for _, j := range []JSON{{}, {Indent: true}} {
			snapshot := &report.Snapshot{Sessions: sessions[:sessionCount]}
			records := slices.AppendSeq([]schema.Session{}, j.iterateSessionJSON(snapshot, query.ByState))
			expected := encodeJSON(schema.Snapshot{Status: j.newStatusJSON(snapshot), Sessions: records}, j.Indent)
			if actual := encodeList(j, snapshot, query.ByState); actual != expected {
				t.Errorf("WriteList wrote %s, expected %s", actual, expected)
			}
		}
	}
}
