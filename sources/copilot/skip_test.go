package copilot

import (
	"fmt"
	"slices"
	"testing"
	"time"

	st "agentsview/sources/sourcetest"
)

func TestSkippingKeepsTheStates(t *testing.T) {
	st.AssertSkippingKeepsResult(t, st.ReadCapturedTranscripts(t), func(lines []string, headBytes int) (string, int) {
		scanner := eventScanner{isFirst: func(event) bool { return false }, completedCalls: map[string]bool{}}
		visit := scanner.visit
		if headBytes == 0 {
			visit = func(line string) bool {
				scanner.isLastStepRead = false // visit would otherwise skip too
				return scanner.visit(line)
			}
		}
		skippedCount := st.VisitBackward(lines, headBytes, scanner.canSkip, visit)
		var r run
		for _, e := range slices.Backward(scanner.events) {
			r.applyEvent(e)
		}
		states := ""
		for _, a := range r.listActors() {
			states += fmt.Sprintln(a.id, a.computeStatus(time.Time{}), len(a.pendingCalls), a.reply)
		}
		return states, skippedCount
	})
}
