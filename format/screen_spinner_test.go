package format

import (
	"slices"
	"testing"

	"agentsview/report/redact"
)

func TestAdvanceSpinnerEqualsRenderFrame(t *testing.T) {
	snapshot := newLimitSnapshot(92, 61)
	snapshot.Sessions[0].Title = redact.NewText("◐◓◑◒")
	for _, width := range []int{34, 100} {
		screen := Screen{Width: width, Height: 20}
		frame := screen.RenderFrame(snapshot)
		if len(frame.SpinnerRows) == 0 {
			t.Fatal("the frame has no spinner")
		}
		for range len(spinnerFrames) + 1 {
			frame = frame.AdvanceSpinner(screen.Tick)
			screen.Tick++
			expected := screen.RenderFrame(snapshot)
			if !slices.Equal(frame.Rows, expected.Rows) {
				t.Fatalf("tick %d: got %q, expected %q", screen.Tick, frame.Rows, expected.Rows)
			}
		}
	}
}
