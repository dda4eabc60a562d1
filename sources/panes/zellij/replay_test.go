package zellij

import (
	"strings"
	"testing"

	"agentsview/report"
	"agentsview/sources/internal/proc"
	"agentsview/sources/panes"
	"agentsview/sources/panes/tmux"
	st "agentsview/sources/sourcetest"
)

// capturePath is a capture of Zellij inside tmux. The plugin was not run, so its file is synthetic.
const capturePath = "testdata/0.43.1"

func TestTrackedPanesOfCapturedServer(t *testing.T) {
	h := st.Replay(t, capturePath)
	entry := func(id string, command ...string) st.Fields {
		return st.Fields{"name": "pane " + id, "paneId": id, "command": command}
	}
	h.Write(pluginPath, st.Fields{"panes": st.Fields{
		"running": entry("terminal_1", "sleep", "601"),
		"failed":  entry("2", "sh", "-c", "sleep 1; exit 3"),
		"done":    entry("3", "sleep", "1"),
		"stale":   entry("4", "npm", "start"),
		"no id":   entry("", "sleep", "600"),
	}}.String())
	h.AssertEqual(st.FormatRows(h.ReadSourceSnapshot(NewSource())),
		"pane 2: failed/error exit 3; pane 3: done; pane terminal_1: shell 1 running: sleep; pane: ~shell 1 running: sleep")
}

func TestNearestAncestorServerOwnsPane(t *testing.T) {
	h := st.Replay(t, capturePath)
	m := h.Machine(0)
	sleepProcesses, err := m.Processes.Filter(func(p proc.Process) bool { return p.HasName("sleep") })
	h.AssertNoError(err)
	matchesTitle := func(title string) bool { return title == `fix "login" { a/b \ é` }
	sessions := []report.Observation{
		{ID: "by-title", Viewers: report.Viewers{Program: "sleep", TitleMatcher: matchesTitle}},
		{ID: "by-pid", PID: sleepProcesses[1].PID},
	}
	problems := panes.Locate(t.Context(), m, []panes.Manager{tmux.Manager{}, Manager{}}, sessions).Problems
	h.AssertEqual(st.FormatRows(report.Snapshot{Problems: problems}), "")
	var found []string
	for _, s := range sessions {
		found = append(found, s.Pane.Manager.String()+" "+s.Pane.ID.String())
	}
	h.AssertEqual(strings.Join(found, ", "), "zellij terminal_0, zellij terminal_1")
}
