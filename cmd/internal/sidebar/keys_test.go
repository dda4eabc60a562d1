package sidebar

import (
	"strings"
	"testing"
	"time"

	"agentsview/format"
	"agentsview/report"
	"agentsview/report/redact"
)

// newTestSidebar returns a sidebar with one working session for each title.
func newTestSidebar(titles ...string) *sidebar {
	snapshot := report.Snapshot{Now: time.Now()}
	for _, title := range titles {
		snapshot.Sessions = append(snapshot.Sessions, report.Session{ID: report.ID(title), Title: redact.NewText(title), State: report.Working})
	}
	b := newSidebar(Options{Width: 34, Now: time.Now})
	b.applyUpdate(Update{Snapshot: snapshot})
	return b
}

func (b *sidebar) sendKeys(input string) string {
	keys, _ := splitKeys(input)
	for _, key := range keys {
		b.handleKey(key)
		b.render()
	}
	return strings.Join(b.render().Rows, "\n")
}

func TestKeysFilterAndFoldTheList(t *testing.T) {
	for input, expected := range map[string]string{
		"":        "café quay",
		"/é":      "café",
		"/q":      "quay",
		"/éé\x7f": "café",
		"/zz":     "",
		"/zz\x1b": "café quay",
		"k\r":     "",
		"k\r\r":   "café quay",
		"k\r/caf": "café",
	} {
		b := newTestSidebar("café", "quay")
		b.sendKeys(input)
		var listed []string
		for _, target := range b.frame.Order {
			if target.Heading == "" {
				listed = append(listed, string(target.Session.ID))
			}
		}
		if actual := strings.Join(listed, " "); actual != expected || b.done {
			t.Errorf("%q lists %q, expected %q", input, actual, expected)
		}
	}
}

func TestMouseSelectsRow(t *testing.T) {
	for input, expected := range map[string]report.ID{
		"\x1b[<0;5;6M":  "two",
		"\x1b[<0;5;6m":  "one", // a release
		"\x1b[<0;5;20M": "one", // below the rows
		"\x1b[<0;5;99M": "one",
		"\x1b[<65;1;1M": "two",
	} {
		b := newTestSidebar("one", "two")
		b.sendKeys(input)
		if actual := b.screen.Selected.Session.ID; actual != expected {
			t.Errorf("%q selects %q, expected %q", input, actual, expected)
		}
	}
}

func TestKeysWorkDuringAJumpAndStartNoOther(t *testing.T) {
	b := newTestSidebar("one", "two")
	arrive := make(chan string)
	b.Jump = func(report.Session) string { return <-arrive }
	b.ClosesOnJump = true
	screen := b.sendKeys("\rj\r")
	if b.screen.Selected.Session.ID != "two" || !strings.Contains(screen, format.BusyMessage) {
		t.Errorf("during a jump:\n%s", screen)
	}
	close(arrive)
	b.finishTask(<-b.task)
	if !b.done {
		t.Error("the popup stays open")
	}
}
