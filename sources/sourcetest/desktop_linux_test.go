package sourcetest_test

import (
	"fmt"
	"os/exec"
	"testing"

	"agentsview/report/redact"
	"agentsview/sources/registry"
	st "agentsview/sources/sourcetest"
)

func TestDesktopListsOnlyLiveSessions(t *testing.T) {
	_, err := exec.LookPath("tmux")
	if err != nil {
		t.Skip("tmux is not installed")
	}
	for name, options := range map[string]st.DesktopOptions{
		"standard": {HistoryPercent: 1},
		"variants": {HistoryPercent: 1, LiveSessionCount: 30, HasEqualCodexTimestamps: true, HasLongTurns: true},
	} {
		t.Run(name, func(t *testing.T) {
			h := st.New(t)
			desktop := h.FillDesktop(options)
			snapshot := h.ReadSnapshot(registry.Agents()...)
			states := map[string]string{}
			for _, session := range snapshot.Sessions {
				states[session.Title.Redact(redact.Privacy{})] = session.State.String()
			}
			h.AssertEqual(fmt.Sprint(len(states)), fmt.Sprint(max(options.LiveSessionCount, len(st.ExpectedDesktopStates()))))
			h.AssertEqual(fmt.Sprint(states), fmt.Sprint(desktop.States))
			h.AssertEqual(fmt.Sprint(snapshot.Problems), "[]")
		})
	}
}
