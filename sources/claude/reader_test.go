package claude

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"agentsview/report"
	"agentsview/report/redact"
	"agentsview/sources"
	st "agentsview/sources/sourcetest"
)

func TestDetailsOfOneIDInTwoHomes(t *testing.T) {
	h := st.New(t)
	first := h.AddClaude(st.Claude{Title: "first", Status: "busy"})
	h.AddClaude(st.Claude{Title: "second", Status: "busy", Profile: ".claude-work", Fields: st.Fields{"sessionId": first.ID}})
	reader := Agent().NewReader(h.Machine(0), []string{h.Path(".claude"), h.Path(".claude-work")})
	sessions := reader.ListSessions(t.Context(), sources.Query{}).Sessions
	details := reader.LoadDetails(t.Context(), sessions, sources.FieldTitle).Details
	for i, expected := range []string{"first", "second"} {
		h.AssertEqual(details[i].Title.Redact(redact.Privacy{}), expected)
	}
}

func TestIdleSessionLoadsSubagentsOnlyOnRequest(t *testing.T) {
	h := st.New(t)
	c := h.AddClaude(st.Claude{Status: "idle", Transcript: []string{st.ClaudeText("Fixed.")}})
	h.Write(strings.TrimSuffix(c.TranscriptPath, transcriptExtension)+"/subagents/agent-a.meta.json", `{"agentType":"tester"}`)
	for fields, expected := range map[sources.Fields]string{sources.RowFields: "[]", sources.FieldSubagents: "[{tester {} done}]"} {
		reader := newTestReader(h, h.Machine(0))
		sessions := reader.ListSessions(t.Context(), sources.Query{}).Sessions
		h.AssertEqual(fmt.Sprint(reader.LoadDetails(t.Context(), sessions, fields).Details[0].Subagents), expected)
	}
}

func TestLoadDetailsReportsTimeout(t *testing.T) {
	h := st.New(t)
	h.AddClaude(st.Claude{Status: "busy"})
	reader := newTestReader(h, h.Machine(0))
	sessions := reader.ListSessions(t.Context(), sources.Query{}).Sessions
	ctx, cancel := context.WithTimeout(t.Context(), -time.Second)
	defer cancel()
	result := reader.LoadDetails(ctx, sessions, sources.RowFields)
	h.AssertEqual(fmt.Sprint(result.Problems), fmt.Sprint([]report.Problem{report.NewProblem("", report.Timeout)}))
}
