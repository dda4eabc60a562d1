package claude_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"agentsview/report/harness"
	"agentsview/sources"
	"agentsview/sources/claude"
	st "agentsview/sources/sourcetest"
)

func TestRejectedRequestReportsItsWindow(t *testing.T) {
	h := st.New(t)
	resetTime := time.Now().Add(time.Hour).Truncate(time.Second)
	rejection := st.Fields{
		"type": "assistant", "isApiErrorMessage": true, "error": "rate_limit", "timestamp": time.Now().UTC().Format(time.RFC3339),
		"message":     st.Fields{"model": "<synthetic>", "content": []st.Fields{st.TextPart("Limit.")}},
		"quotaLimits": st.Fields{"status": "rejected", "resetsAt": resetTime.Unix(), "rateLimitType": "seven_day"},
	}
	h.AddClaude(st.Claude{Status: "idle", Transcript: []string{st.ClaudePrompt("Go"), rejection.String()}})
	snapshot := h.ReadSnapshot(claude.Agent())
	if len(snapshot.Limits) != 1 {
		t.Fatalf("limits = %v, expected one", snapshot.Limits)
	}
	limit := snapshot.Limits[0]
	h.AssertEqual(fmt.Sprint(limit.WindowMinutes, limit.UsedPercent, limit.Resets.Equal(resetTime)), "10080 100 true")
}

func TestUsageScanReadsCachedUtilization(t *testing.T) {
	h := st.New(t)
	fetchTime := time.Now().Add(-time.Hour).Truncate(time.Second)
	resets := time.Now().Add(time.Hour).Format(time.RFC3339Nano)
	h.Write(".claude.json", st.Fields{"cachedUsageUtilization": st.Fields{"fetchedAtMs": fetchTime.UnixMilli(), "utilization": st.Fields{
		"five_hour": st.Fields{"utilization": 35, "resets_at": resets},
		"seven_day": st.Fields{"utilization": nil, "resets_at": resets},
		"unlisted":  st.Fields{"utilization": 9, "resets_at": resets},
	}}}.String())
	scan := &sources.UsageScan{Machine: h.Machine(0), Homes: []string{h.MakeDirectory(".claude")}, Progress: &sources.Progress{}}
	claude.Agent().(sources.UsageScanner).ScanUsage(t.Context(), scan)
	limits := scan.Close().Limits
	if len(limits) != 1 {
		t.Fatalf("limits = %v, expected one", limits)
	}
	h.AssertEqual(fmt.Sprint(limits[0].WindowMinutes, limits[0].UsedPercent, limits[0].Observed.Equal(fetchTime)), "300 35 true")
}

func formatReply(id, model string, inputTokens int) string {
	return st.Fields{
		"type": "assistant", "requestId": id, "requestedModel": model, "timestamp": time.Now().UTC().Format(time.RFC3339),
		"message": st.Fields{
			"id": id, "model": model, "stop_reason": "end_turn", "content": []st.Fields{st.TextPart("Done.")},
			"usage": st.Fields{"input_tokens": inputTokens},
		},
	}.String()
}

func TestAutoCompactWindowIsLimitedToModelWindow(t *testing.T) {
	for setting, expected := range map[any]string{100_000: "50", 500_000: "25", "invalid": "25"} {
		h := st.New(t)
		h.Write(".claude/settings.json", st.Fields{"autoCompactWindow": setting}.String())
		h.AddClaude(st.Claude{Status: "idle", Transcript: []string{st.ClaudePrompt("Go"), formatReply("a", "claude-haiku-4-5", 50_000)}})
		h.AssertEqual(fmt.Sprint(*h.ReadSnapshot(claude.Agent()).Sessions[0].ContextPercent), expected)
	}
}

func TestHarnessTokensIncludeSubagents(t *testing.T) {
	h := st.New(t)
	session := h.AddClaude(st.Claude{Status: "idle", Transcript: []string{st.ClaudePrompt("Go"), formatReply("a", "x", 100)}})
	h.Write(strings.TrimSuffix(session.TranscriptPath, ".jsonl")+"/subagents/agent-1.jsonl", formatReply("b", "x", 20)+"\n")
	summary := h.Inspect(claude.Agent(), &h.ReadSnapshot(claude.Agent()).Sessions[0], "")
	h.AssertEqual(fmt.Sprint(summary.Sections[harness.Runtime].Fact(harness.FactTokens).Number), "120")
}
