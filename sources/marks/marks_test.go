package marks

import (
	"testing"

	"agentsview/report"
	"agentsview/sources/panes/tmux"
)

func TestMissingSessionsAreCountedOnlyOnRequest(t *testing.T) {
	result := Result{tmux.Evaluation{Missing: []report.Session{{State: report.Awaiting}}}}
	for includeMissing, expected := range map[bool]int{true: 1, false: 0} {
		count := report.CountStates(result.WithLastStates(report.Snapshot{}, includeMissing).Sessions)[report.Awaiting]
		if count != expected {
			t.Errorf("includeMissing=%v: got %d awaiting sessions, expected %d", includeMissing, count, expected)
		}
	}
}
