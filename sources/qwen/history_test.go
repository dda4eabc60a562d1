package qwen_test

import (
	"testing"

	"agentsview/sources/qwen"
	st "agentsview/sources/sourcetest"
)

const (
	endedTranscript = "projects/app/chats/907fc9c4.jsonl"
	endedPrompt     = `{"type":"user","timestamp":"2027-01-08T11:00:00Z"}`
	endedReply      = `{"type":"assistant","timestamp":"2027-01-08T11:00:00Z"}`
)

func TestEndedSessionHasFinalState(t *testing.T) {
	st.New(t).AssertFinalStates(qwen.Agent(), ".qwen/"+endedTranscript, endedPrompt, endedReply)
}

func TestHistoryIncludesRuntimeDirectoryOfProject(t *testing.T) {
	for _, settingsPath := range []string{".qwen/settings.json", "app/.qwen/settings.json"} {
		t.Run(settingsPath, func(t *testing.T) {
			h := st.New(t)
			h.Write(settingsPath, `{"advanced":{"runtimeOutputDir":"output"}}`)
			t.Chdir(h.MakeDirectory("app"))
			h.AssertFinalStates(qwen.Agent(), "app/output/"+endedTranscript, endedPrompt, endedReply)
		})
	}
}

func TestUnusedCountsSkillOfEndedSubagent(t *testing.T) {
	h := st.New(t)
	newCall := func(tool string, args st.Fields) string {
		parts := []st.Fields{{"functionCall": st.Fields{"id": "call", "name": tool, "args": args}}}
		return st.Fields{"type": "assistant", "timestamp": "2027-01-08T11:00:00Z", "message": st.Fields{"parts": parts}}.String()
	}
	h.Append(".qwen/"+endedTranscript, endedPrompt, newCall("agent", st.Fields{}), endedReply)
	h.Append(".qwen/projects/app/subagents/907fc9c4/agent-a.jsonl", newCall("skill", st.Fields{"skill": "used"}))
	h.AssertSkillUseIsFound(qwen.Agent(), "used")
}
