package opencode

import (
	"fmt"
	"testing"

	st "agentsview/sources/sourcetest"
)

func TestCompactionPreservesReplyAndResetsContextTokens(t *testing.T) {
	v1Reply := st.V1Reply("stop", st.TextPart("Fixed."))
	v1Compaction := st.V1Reply("stop", st.TextPart("## Goal")).With(st.Fields{"summary": true, "agent": "compaction", "tokens": st.Fields{"input": 9000}})
	v1Aborted := v1Compaction.With(st.Fields{"error": st.Fields{"name": "MessageAbortedError"}})
	v2Reply := st.V2Reply(st.TextPart("Fixed."))
	v2Compaction := st.Fields{"type": "compaction", "status": "completed"}
	smaller := st.Fields{"tokens": st.Fields{"input": 70}}
	for name, c := range map[string]struct {
		v1, v2   []st.Fields
		expected string
	}{
		"V1":            {v1: messages(v1Reply, newPrompt(), v1Compaction), expected: "t: done Fixed. build 0"},
		"V1, aborted":   {v1: messages(v1Reply, newPrompt(), v1Aborted), expected: "t: done/stopped build 1200"},
		"V1, continued": {v1: messages(v1Reply, v1Compaction, v1Reply.With(smaller)), expected: "t: done Fixed. build 70"},
		"V2":            {v2: messages(v2Reply, v2Compaction), expected: "t: done Fixed. build 0"},
		"V2, failed":    {v2: messages(v2Reply, v2Compaction.With(st.Fields{"status": "failed"})), expected: "t: done Fixed. build 1500"},
		"V2, continued": {v2: messages(v2Reply, v2Compaction, v2Reply.With(smaller)), expected: "t: done Fixed. build 70"},
	} {
		t.Run(name, func(t *testing.T) {
			h := st.New(t)
			db := h.NewOpenCodeDB("opencode.db")
			if c.v1 != nil {
				db.AddV1(session{Title: "t", Messages: c.v1})
			} else {
				db.AddV2(session{Title: "t", Outcome: "succeeded", Messages: c.v2})
			}
			snapshot := h.ReadSnapshot(Agent())
			s := snapshot.Sessions[0]
			h.AssertEqual(fmt.Sprint(st.FormatRows(snapshot), " ", s.Agent.String(), " ", s.ContextTokens), c.expected)
		})
	}
}
