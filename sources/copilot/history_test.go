package copilot

import (
	"strings"
	"testing"
	"time"

	"agentsview/report"
	"agentsview/report/harness"
	"agentsview/sources"
	st "agentsview/sources/sourcetest"
)

func TestEndedSessionsHaveTheirFinalState(t *testing.T) {
	machine := &sources.Machine{Now: time.Date(2027, 2, 1, 0, 0, 0, 0, time.UTC)}
	r := &reader{machine: machine, listed: map[sessionKey]*listedSession{}}
	r.homeReaders = []*homeReader{{reader: r, path: usageHome}}
	sessions := r.ListEndedSessions(t.Context(), sources.HistoryQuery{}).Sessions
	states := map[report.ID]report.State{}
	for i := range sessions {
		states[sessions[i].ID] = sessions[i].State
	}
	if states["0584cb4f-4d18-42a6-9425-ea0759502597"] != report.Failed || states["ca49eae1-3ce9-4942-a7ac-44e2f6960060"] != report.Done {
		t.Errorf("states = %v, expected a failed parent and a done fork", states)
	}
}

const endedLog = ".copilot/session-state/00000001-027a-4a51-9ac1-f1d28db11247/events.jsonl"

// joinEvents returns the lines of a log, with the current time as their timestamp.
func joinEvents(events ...string) string {
	return strings.ReplaceAll(strings.Join(events, "\n"), "NOW", time.Now().UTC().Format(time.RFC3339))
}

func TestEndedSessionHasFinalState(t *testing.T) {
	prompt := joinEvents(st.CopilotEvent("session.start", nil), st.CopilotPrompt())
	st.New(t).AssertFinalStates(Agent(), endedLog, prompt, joinEvents(st.CopilotReply("ok")))
}

func TestUnpromptedSessionIsNotListedAsEnded(t *testing.T) {
	h := st.New(t)
	h.Write(strings.Replace(endedLog, eventsFile, "workspace.yaml", 1), "cwd: /app\n")
	result := h.ListEndedSessions(Agent())
	if len(result.Sessions) > 0 || len(result.Problems) > 0 {
		t.Errorf("Sessions = %v and Problems = %v, expected none", result.Sessions, result.Problems)
	}
}

func TestFirstPromptExcludesSubagents(t *testing.T) {
	h := st.New(t)
	newPrompt := func(text string) string { return st.CopilotEvent("user.message", st.Fields{"content": text}) }
	path := h.Write(endedLog, joinEvents(st.CopilotSubagent("child", newPrompt("child")), newPrompt("first"), newPrompt("second"), ""))
	h.AssertEqual(readFirstPrompt(t.Context(), path), "first")
}

func TestHarnessTokensIncludeSubagents(t *testing.T) {
	h := st.New(t)
	newRequest := func(id string, inputTokens int) string {
		return st.Fields{"id": id, "type": usageRecorded, "data": st.Fields{"usage": st.Fields{"inputTokens": inputTokens}}, "timestamp": "NOW"}.String()
	}
	h.AddCopilot(st.Copilot{Events: []string{st.CopilotPrompt(), newRequest("a", 100), st.CopilotSubagent("child", newRequest("b", 20))}})
	session := h.ReadSnapshot(Agent()).Sessions[0]
	actual := h.Inspect(Agent(), &session, "").Sections[harness.Runtime].Fact(harness.FactTokens).Number
	if actual != 120 {
		t.Errorf("tokens = %v, expected 120", actual)
	}
}

func TestUnusedCountsSkillOfEndedSubagent(t *testing.T) {
	h := st.New(t)
	h.Write(endedLog, joinEvents(st.CopilotPrompt(), st.CopilotSubagent("child",
		st.CopilotEvent("subagent.started", st.Fields{"agentName": "explore"}),
		st.CopilotEvent("skill.invoked", st.Fields{"name": "used"}),
	), st.CopilotReply("ok"), ""))
	h.AssertSkillUseIsFound(Agent(), "used")
}
