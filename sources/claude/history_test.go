package claude

import (
	"fmt"
	"os"
	"testing"

	"agentsview/sources"
	st "agentsview/sources/sourcetest"
)

func TestEndedSessionHasStateOfTranscript(t *testing.T) {
	prompt := st.ClaudePrompt("fix the parser")
	for expected, transcript := range map[string][]string{
		"done/ inferred=false":        {prompt, st.ClaudeText("Fixed.")},
		"failed/error inferred=false": {prompt, st.ClaudeError(500)},
		"done/stopped inferred=true":  {prompt, st.ClaudeCall("call", "Bash", st.Fields{"command": "make"})},
	} {
		h := st.New(t)
		h.AssertNoError(os.Remove(h.AddClaude(st.Claude{Status: "idle", Transcript: transcript}).RecordPath))
		m := h.Monitor(0)
		m.Agents = []sources.Agent{Agent()}
		request := h.Request()
		h.AssertEqual(st.FormatRows(m.Snapshot(t.Context(), request)), "")

		request.Ended = true
		request.All = true
		sessions := m.Snapshot(t.Context(), request).Sessions
		if len(sessions) != 1 || sessions[0].Alive {
			t.Fatalf("%s: sessions = %v, expected one that has ended", expected, sessions)
		}
		h.AssertEqual(fmt.Sprintf("%s/%s inferred=%t", sessions[0].State, sessions[0].Reason, sessions[0].Inferred), expected)
	}
}

func TestEndedSessionHasViaOfEntrypoint(t *testing.T) {
	h := st.New(t)
	prompt := `{"entrypoint":"sdk-cli",` + st.ClaudePrompt("fix the parser")[1:]
	h.Write(".claude/projects/p/3f1c9a52.jsonl", prompt+"\n"+st.ClaudeText("Fixed.")+"\n")
	m := h.Monitor(0)
	m.Agents = []sources.Agent{Agent()}
	request := h.Request()
	request.All = true
	h.AssertEqual(string(m.Snapshot(t.Context(), request).Sessions[0].Via), "sdk")
}
