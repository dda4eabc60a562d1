package codex

import (
	"strings"
	"testing"

	"agentsview/report"
	st "agentsview/sources/sourcetest"
)

func TestContextPercentExcludesBaseline(t *testing.T) {
	for tokens, expected := range map[int64]int{5000: 0, 62_000: 50, 200_000: 100} {
		if actual := *computeContextPercent(tokens, 112_000); actual != expected {
			t.Errorf("%d tokens are %d%%, expected %d%%", tokens, actual, expected)
		}
	}
	if computeContextPercent(5000, 0) != nil {
		t.Error("percentage is set, expected nil for an unknown window")
	}
}

func TestExhaustedWindowSetsResetTime(t *testing.T) {
	const resetSeconds = 4_000_000_000
	h := st.New(t)
	window := st.Fields{"used_percent": 100, "window_minutes": 300, "resets_at": resetSeconds}
	h.AddCodex(st.CodexThread{Rollout: newOnRequestTurn(
		st.CodexEvent("token_count", st.Fields{"rate_limits": st.Fields{"limit_id": "codex", "primary": window}}),
		st.CodexItem("CommandExecution", st.Fields{"output": strings.Repeat("a line\n", maxLastEventBytes/4)}),
		st.CodexEvent("task_complete", st.Fields{"error": st.Fields{"codex_error_info": "usage_limit_exceeded"}}),
	)})
	snapshot := h.ReadSnapshot(Agent())
	activity := snapshot.Sessions[0].Activity
	if activity.Failure != report.RateLimitFailure || activity.Resets.Unix() != resetSeconds {
		t.Errorf("Failure is %q and Resets is %v, expected a rate limit until %d", activity.Failure, activity.Resets, resetSeconds)
	}
}
