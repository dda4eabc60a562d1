package codex

import (
	"testing"

	"agentsview/report"
	"agentsview/sources"
	st "agentsview/sources/sourcetest"
)

func TestEndedSessionsExcludeSubagents(t *testing.T) {
	r := &reader{machine: st.New(t).Machine(0), threads: map[threadKey]*thread{}}
	r.listedHomes = []*home{{reader: r, directory: "testdata/usage/0.177.4"}}
	result := r.ListEndedSessions(t.Context(), sources.HistoryQuery{TimeRange: report.TimeRange{All: true}})
	if len(result.Sessions) == 0 || len(result.Problems) > 0 {
		t.Fatalf("session count is %d with problems %v, expected sessions and no problems", len(result.Sessions), result.Problems)
	}
	for _, session := range result.Sessions {
		if session.Alive || session.State.IsLive() || session.Parent != "" {
			t.Errorf("session %s has state %s and parent %q, expected an ended root", session.ID, session.State, session.Parent)
		}
	}
}

func TestCompressedRolloutIsRowOrGap(t *testing.T) {
	h := st.New(t)
	namedID, unnamedID := h.NewCodexID(), h.NewCodexID()
	for _, id := range []string{namedID, unnamedID} {
		h.Write(".codex/sessions/2027/01/08/rollout-2027-01-08T11-58-12-"+id+".jsonl.zst", "\x28\xb5\x2f\xfd")
	}
	h.Append(".codex/session_index.jsonl", st.Fields{"id": namedID, "thread_name": "fix the parser"}.String())
	result := h.ListEndedSessions(Agent())
	if len(result.Sessions) != 1 || string(result.Sessions[0].ID) != namedID || !result.Sessions[0].IsUnreadable() {
		t.Errorf("Sessions = %+v, expected one unreadable row with ID %s", result.Sessions, namedID)
	}
	if len(result.Gaps) != 1 || string(result.Gaps[0].ID) != unnamedID || len(result.Problems) != 2 {
		t.Errorf("Gaps = %v and Problems = %v, expected a gap for %s and 2 problems", result.Gaps, result.Problems, unnamedID)
	}
}

func TestRolloutIsPreferredToItsCompressedCopy(t *testing.T) {
	if actual := selectCurrentRollout("a.jsonl.zst", "a.jsonl"); actual != "a.jsonl" {
		t.Errorf("rollout = %q, expected a.jsonl", actual)
	}
}

func TestUnusedCountsSkillOfEndedSubagent(t *testing.T) {
	h := st.New(t)
	rootID := h.NewCodexID()
	childID := h.NewCodexID()
	spawn := st.CodexItem("SubAgentActivity", st.Fields{"kind": "started", "agent_thread_id": childID})
	skillUse := st.CodexItem("CommandExecution", st.Fields{"parsed_cmd": []st.Fields{{"type": "read", "path": "/skills/used/SKILL.md"}}})
	turnEnd := st.CodexEvent("task_complete", nil)
	h.AddCodex(
		st.CodexThread{ID: rootID, Unloaded: true, Rollout: st.CodexTurn("never", spawn, turnEnd)},
		st.CodexThread{ID: childID, Parent: rootID, Unloaded: true, Rollout: st.CodexTurn("never", skillUse, turnEnd)},
	).Kill()
	h.AssertSkillUseIsFound(Agent(), "used")
}
