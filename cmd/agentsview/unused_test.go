//go:build unix

package main

import (
	"os"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	st "agentsview/sources/sourcetest"
)

// addSkillSession defines the skill in app, and adds a session in directory that uses it.
func (u testUser) addSkillSession(skill, directory string) st.Claude {
	u.Write("app/.claude/skills/"+skill+"/SKILL.md", "---\ndescription: >\n  Does one\n  thing\n---\n")
	transcript := []string{st.ClaudePrompt("start"), st.ClaudeCall("call", "Skill", st.Fields{"skill": skill}), st.ClaudeText("Done")}
	return u.AddClaude(st.Claude{Status: "idle", Directory: directory, Transcript: transcript})
}

func (u testUser) queryUnused(path string) string {
	u.t.Helper()
	return gjson.Get(u.mustRun(binary, "harness", "--unused", "--cwd=app", "--json"), path).Raw
}

func TestUnusedCountsLiveAndEndedSessionsOfProject(t *testing.T) {
	u := newUser(t)
	u.addSkillSession("used-live", "app")
	u.AssertNoError(os.Remove(u.addSkillSession("used-ended", "app").RecordPath))
	u.addSkillSession("used-elsewhere", "api")
	u.AssertEqual(u.queryUnused("[sessions,partial,unused.#.name,unused.#.description_tokens,unconfirmed]"), `[2,false,["used-elsewhere"],[4],[]]`)
	output := u.mustRun(binary, "harness", "--unused", "--cwd=app", "--private")
	if !strings.Contains(output, "used-elsewhere") || !strings.Contains(output, "~4 tokens") || strings.Contains(output, "partial") {
		t.Errorf("unexpected output: %s", output)
	}
}

func TestUnusedCountsUseBySubagent(t *testing.T) {
	u := newUser(t)
	u.addSkillSession("delegated", "api")
	u.addSkillSession("never-used", "api")
	delegation := st.ClaudeCall("call", "Agent", st.Fields{"subagent_type": "Explore"})
	session := u.AddClaude(st.Claude{Status: "idle", Transcript: []string{st.ClaudePrompt("start"), delegation, st.ClaudeText("Done")}})
	u.AssertNoError(os.Remove(session.RecordPath))
	u.AssertEqual(u.queryUnused("[partial,unused]"), "[true,[]]")

	skillCall := st.ClaudeCall("call", "Skill", st.Fields{"skill": "delegated"})
	skillCall = strings.ReplaceAll(skillCall, `"isSidechain":false,`, "")
	u.Append(strings.TrimSuffix(session.TranscriptPath, ".jsonl")+"/subagents/agent-a1.jsonl", `{"isSidechain":true,`+skillCall[1:])
	u.AssertEqual(u.queryUnused("[partial,unused.#.name]"), `[false,["never-used"]]`)
}

func TestUnusedIsUnconfirmedWithoutTranscript(t *testing.T) {
	u := newUser(t)
	session := u.addSkillSession("deploy", "app")
	u.updateRecord(session, st.Fields{"status": "busy"})
	u.AssertNoError(os.Remove(session.TranscriptPath))
	u.AssertEqual(u.queryUnused(`[partial,unused,unconfirmed.#.name,gaps.#(kind=="session_unreadable").harness]`), `[true,[],["deploy"],"claude"]`)
}

func TestUnusedRejectsConflictingArguments(t *testing.T) {
	u := newUser(t)
	for _, argument := range []string{"login", "--catalog=claude", "--others", "--section=mcp", "--format=tmux"} {
		result := u.runBinary("harness", "--unused", argument)
		if result.status == 0 || !strings.Contains(result.stderr, "cannot be combined") {
			t.Errorf("%s: unexpected result: %+v", argument, result)
		}
	}
}
