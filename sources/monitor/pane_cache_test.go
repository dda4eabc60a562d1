package monitor

import (
	"testing"
	"time"

	"agentsview/report"
	"agentsview/report/merge"
	"agentsview/report/redact"
)

func TestPaneCacheExpiresAndDetectsChanges(t *testing.T) {
	startTime := time.Now()
	pane := report.Pane{Manager: redact.NewName("tmux"), ID: redact.NewName("%1")}
	var targets paneCache
	searches := ""
	for second := range 20 {
		now := startTime.Add(time.Duration(second) * time.Second)
		rows := []*merge.Family{{Root: &report.Observation{ID: "a", State: report.Working}}}
		if second >= 16 {
			rows[0].Root.State = report.Done
		}
		if targets.restoreLocations(rows, now) {
			searches += "."
		} else {
			searches += "s"
			rows[0].Root.Pane = pane
			targets.storeLocations(rows, now, true)
		}
		if rows[0].Root.Pane != pane {
			t.Fatalf("no pane after %d seconds", second)
		}
	}
	if searches != "sssss....s....s.ssss" {
		t.Errorf("searched at %s", searches)
	}
}

func TestPaneCacheIsBypassedWhileTitleDecidesState(t *testing.T) {
	parseTitle := func(title string) report.TitleSignal {
		if title == "busy" {
			return report.SignalWorking
		}
		return report.NoSignal
	}
	for _, c := range []struct {
		state    report.State
		title    string
		isReused bool
	}{
		{report.Done, "ready", true},
		{report.Done, "busy", false},
		{report.Working, "ready", false},
		{report.Unknown, "ready", false},
	} {
		root := &report.Observation{ID: "a", State: c.state, Ambiguity: &report.Ambiguity{ParseTitle: parseTitle}}
		families := []*merge.Family{{Root: root}}
		cache := paneCache{terminals: map[report.Key]report.TerminalState{root.Key(): {Title: c.title}}}
		now := time.Now()
		cache.storeLocations(families, now, true)
		if cache.restoreLocations(families, now) != c.isReused {
			t.Errorf("%s with the title %q: expected isReused=%v", c.state, c.title, c.isReused)
		}
	}
}
