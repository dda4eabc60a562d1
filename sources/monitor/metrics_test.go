package monitor_test

import (
	"testing"
	"time"

	"agentsview/report"
	"agentsview/sources"
	"agentsview/sources/panes/tmux"
)

func TestStoredLimitsAreReadOnlyIfTmuxWasQueried(t *testing.T) {
	f := newHistoryFixture(t)
	paneID, _ := f.startPane()
	limit := report.Limit{WindowMinutes: 300, UsedPercent: 88, Observed: time.Now()}
	metrics := sources.Metrics{Agent: sources.HashText("agent"), Limits: []report.Limit{limit}}
	f.AssertNoError(tmux.StoreMetrics(t.Context(), f.monitor.NewMachine(), metrics))
	request := f.Request()
	request.LocatePanes = false
	assertLimitCount := func(expected int) {
		t.Helper()
		limits := f.monitor.Snapshot(t.Context(), request).Limits
		if len(limits) != expected {
			t.Errorf("limits = %v, expected %d", limits, expected)
		}
	}
	assertLimitCount(0)
	f.killSession(paneID) // the state of a killed session depends on its pane
	assertLimitCount(1)
}
