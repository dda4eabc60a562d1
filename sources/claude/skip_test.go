package claude

import (
	"fmt"
	"slices"
	"testing"

	"github.com/tidwall/gjson"

	"agentsview/sources/internal/jsondoc"
	st "agentsview/sources/sourcetest"
)

func TestSkippingKeepsTheDetails(t *testing.T) {
	transcripts := st.ReadCapturedTranscripts(t)
	transcripts["generated"] = append([]string{st.ClaudePrompt("start")}, st.GenerateClaudeSteps(100_000)...)
	for _, needsShells := range []bool{false, true} {
		st.AssertSkippingKeepsResult(t, transcripts, func(lines []string, headBytes int) (string, int) {
			r := (&tailReader{needsShells: needsShells}).clone()
			skippedCount := st.VisitBackward(lines, headBytes, r.canSkip, r.visit)
			return fmt.Sprintf("%#v", []any{
				r.builder.Details(), r.question, r.choices, r.branch, r.shells, r.pendingCall, r.contextTokens,
				r.contextWindow, r.cost, r.prURL, r.isWaitingForSubagents, r.isReplyTurnClosed,
			}), skippedCount
		})
	}
}

func TestResultIDsEqualParsedIDs(t *testing.T) {
	transcripts := st.ReadCapturedTranscripts(t)
	transcripts["other forms"] = []string{
		`{"type":"user","message":{"role":"user","content":[{"tool_use_id":"a"},{"tool_use_id":"b"}]}}`,
		`{"type":"user","message":{"content":[{"type":"tool_result", "tool_use_id": "a"}]}}`,
	}
	for path, lines := range transcripts {
		for _, line := range lines {
			expected := jsondoc.ListStrings(gjson.Get(line, "message.content.#.tool_use_id"))
			if parseRecordType(line) == "user" && !slices.Equal(listResultIDs(line), expected) {
				t.Errorf("%s: got %q, expected %q", path, listResultIDs(line), expected)
			}
		}
	}
}
