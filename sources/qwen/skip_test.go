package qwen

import (
	"fmt"
	"slices"
	"testing"

	st "agentsview/sources/sourcetest"
)

func TestSkippingKeepsTheTurn(t *testing.T) {
	transcripts := st.ReadCapturedTranscripts(t)
	step := []string{st.QwenCall("read", "read_file", st.Fields{}), st.QwenResult("read", "success", "text")}
	transcripts["generated"] = append([]string{st.QwenPrompt("yolo")}, slices.Repeat(step, 4)...)
	st.AssertSkippingKeepsResult(t, transcripts, func(lines []string, headBytes int) (string, int) {
		var scanner turnScanner
		skippedCount := st.VisitBackward(lines, headBytes, scanner.canSkip, scanner.visit)
		return fmt.Sprint(scanner.turn, scanner.parseErr), skippedCount
	})
}
