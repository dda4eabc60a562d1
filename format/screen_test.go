package format

import (
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"agentsview/report"
	"agentsview/report/redact"
)

func newNarrowScreen(height int) Screen {
	return Screen{Width: 30, Height: height}
}

func stripEscapes(frame Frame) string {
	return escapePattern.ReplaceAllString(strings.Join(frame.Rows, "\n"), "")
}

func TestAwaitingRowsAreHiddenLast(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		snapshot := newSnapshot("task", rapid.SliceOfN(rapid.SampledFrom(allStates), 1, 20).Draw(t, "states")...)
		screen := newNarrowScreen(rapid.IntRange(3, 40).Draw(t, "height"))
		selected := rapid.SampledFrom(snapshot.Sessions).Draw(t, "selected")
		screen.Selected = Target{Session: selected.Key()}
		frame := screen.RenderFrame(snapshot)
		if !slices.Contains(frame.Targets, screen.Selected) {
			t.Fatalf("the selected row is not visible:\n%s", stripEscapes(frame))
		}
		var hidesAwaiting, showsOtherState bool
		for _, session := range snapshot.Sessions {
			target := Target{Session: session.Key()}
			isShown := slices.Contains(frame.Targets, target)
			if session.State == report.Awaiting {
				hidesAwaiting = hidesAwaiting || !isShown
			} else if isShown && target != screen.Selected {
				showsOtherState = true
			}
		}
		if hidesAwaiting && showsOtherState {
			t.Fatalf("an awaiting row is hidden:\n%s", stripEscapes(frame))
		}
	})
}

func TestDigitsAreAssignedToAwaitingFirst(t *testing.T) {
	snapshot := newSnapshot("task", append(slices.Repeat([]report.State{report.Done}, 11), report.Awaiting)...)
	frame := newNarrowScreen(40).RenderFrame(snapshot)
	if len(frame.DigitTargets) != 9 || frame.DigitTargets[9] != snapshot.Sessions[11].Key() {
		t.Errorf("DigitTargets = %v, expected 9 keys, the last for the awaiting session at the bottom", frame.DigitTargets)
	}
	assertEqual(t, frame.Title, "1 awaiting input · agentsview")
}

func TestFrameShowsCursorPreviewAndWarning(t *testing.T) {
	snapshot := newSnapshot("task", report.Awaiting, report.Done)
	snapshot.Sessions[0].Activity.Question = redact.NewText("Which one?")
	snapshot.Sessions[0].Pane = report.Pane{Manager: redact.NewName("tmux"), ID: redact.NewName("%1")}
	snapshot.Sessions[1].Unseen = true
	snapshot.Problems = []report.Problem{{Source: redact.NewName("settings"), ActsAsPrivate: true}}
	screen := newNarrowScreen(24)
	screen.Selected = Target{Session: snapshot.Sessions[0].Key()}
	screen.CurrentPane = snapshot.Sessions[0].Pane
	screen.ShowsPreview = true
	text := stripEscapes(screen.RenderFrame(snapshot))
	for _, expected := range []string{"▌❯ ? task", "▌    Which one?", " 2 ● task", "The settings have", "─\n ? task\n   Which one?"} {
		if !strings.Contains(text, expected) {
			t.Errorf("no %q in:\n%s", expected, text)
		}
	}
	screen.Theme.ASCII = true
	frame := screen.RenderFrame(snapshot)
	if !isASCII(stripEscapes(frame) + frame.Title) {
		t.Errorf("not ASCII:\n%s", stripEscapes(frame))
	}
}

func TestDigitsAscendAndStayWithAwaitingSessions(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		screen := newNarrowScreen(60)
		for range 5 {
			snapshot := newSnapshot("task", rapid.SliceOfN(rapid.SampledFrom(allStates), 12, 12).Draw(t, "states")...)
			frame := screen.RenderFrame(snapshot)
			for key, digit := range screen.HeldDigits {
				if snapshot.Find(key).State == report.Awaiting && frame.DigitTargets[digit] != key {
					t.Fatalf("digit %d changed its session:\n%s", digit, stripEscapes(frame))
				}
			}
			var positions []int
			for digit := 1; digit <= maxDigit; digit++ {
				if key, isBound := frame.DigitTargets[digit]; isBound {
					positions = append(positions, slices.Index(frame.Order, Target{Session: key}))
				}
			}
			if !slices.IsSorted(positions) {
				t.Fatalf("the digits do not ascend:\n%s", stripEscapes(frame))
			}
			screen.HeldDigits = frame.HeldDigits
		}
	})
}

func TestPopupCutsTheQuestionLast(t *testing.T) {
	const question = "Should the migration keep the old schema for a week?"
	snapshot := newSnapshot("move the billing tables to the new cluster", report.Awaiting)
	snapshot.Sessions[0].Activity.Question = redact.NewText(question)
	for _, height := range []int{4, 24} {
		assertContains(t, stripEscapes(Screen{Width: 78, Height: height}.RenderFrame(snapshot)), question)
	}
}

func TestPreviewKeepsTheEndOfAReply(t *testing.T) {
	snapshot := newSnapshot("task", report.Done)
	snapshot.Sessions[0].Activity.Reply = redact.NewReply(strings.Repeat("- Moved a file\n", 50) + "\nMigrate first.")
	screen := Screen{Width: 80, Height: 20, ShowsPreview: true, Selected: Target{Session: snapshot.Sessions[0].Key()}}
	assertContains(t, stripEscapes(screen.RenderFrame(snapshot)), "task\n   …\n", "- Moved a file\n\n   Migrate first.")
}
