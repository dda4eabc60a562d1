package gemini_test

import (
	"testing"

	"agentsview/sources"
	"agentsview/sources/gemini"
	st "agentsview/sources/sourcetest"
)

const endedTranscript = "tmp/app/chats/session-2027-01-08T11-00-907fc9c4.jsonl"

func TestEndedSessionHasFinalState(t *testing.T) {
	st.New(t).AssertFinalStates(gemini.Agent(), ".gemini/"+endedTranscript, st.GeminiPrompt("hi"), st.GeminiReply("ok"))
}

func TestHistoryIncludesSandboxDirectory(t *testing.T) {
	h := st.New(t)
	h.Write(".cache/.gemini/projects.json", `{"projects":{"/app":"app"}}`)
	h.AssertFinalStates(gemini.Agent(), ".cache/.gemini/"+endedTranscript, st.GeminiPrompt("hi"), st.GeminiReply("ok"))
}

func TestUnusedCountsSkillOfEndedSubagent(t *testing.T) {
	h := st.New(t)
	subagentCall := st.GeminiCall("invoke_agent", "success", st.Fields{"agent_name": "generalist"})
	skillCall := st.GeminiCall("activate_skill", "success", st.Fields{"name": "used"})
	h.Append(".gemini/"+endedTranscript, st.GeminiPrompt("hi"), st.GeminiReply("", subagentCall), st.GeminiReply("ok"))
	h.Append(".gemini/tmp/app/chats/907fc9c4/child.jsonl", st.GeminiReply("", skillCall))
	h.AssertSkillUseIsFound(gemini.Agent(), "used")
}

func TestIDPrefixSelectsByFileName(t *testing.T) {
	h := st.New(t)
	h.Append(".gemini/"+endedTranscript, st.GeminiPrompt("hi"))
	for prefix, expectedCount := range map[string]int{"907f": 1, "907fc9c4-78": 1, "907fc9c5": 0} {
		reader := gemini.Agent().NewReader(h.Machine(0), []string{h.Path(".gemini")}).(sources.HistoryReader)
		sessions := reader.ListEndedSessions(t.Context(), sources.HistoryQuery{IDPrefix: prefix}).Sessions
		if len(sessions) != expectedCount {
			t.Errorf("IDPrefix %q selects %d sessions, expected %d", prefix, len(sessions), expectedCount)
		}
	}
}
