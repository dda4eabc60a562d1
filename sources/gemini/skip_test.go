package gemini

import (
	"fmt"
	"slices"
	"testing"

	st "agentsview/sources/sourcetest"
)

func TestSkippingKeepsTheTurn(t *testing.T) {
	transcripts := st.ReadCapturedTranscripts(t)
	step := []string{
		st.GeminiReply("", st.GeminiCall("read_file", "scheduled", nil)),
		st.GeminiReply("", st.GeminiCall("read_file", "success", nil)),
		st.GeminiMessage("user", st.Fields{"content": []st.Fields{{"functionResponse": st.Fields{}}}}),
	}
	transcripts["generated"] = append([]string{st.GeminiPrompt("start")}, slices.Repeat(step, 4)...)
	st.AssertSkippingKeepsResult(t, transcripts, func(lines []string, headBytes int) (string, int) {
		var scanner turnScanner
		skippedCount := st.VisitBackward(lines, headBytes, scanner.canSkip, scanner.visitLine)
		return fmt.Sprint(scanner.buildTurn()), skippedCount
	})
}
