package panes_test

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"agentsview/report"
	"agentsview/sources"
	"agentsview/sources/internal/proc"
	"agentsview/sources/panes"
	"agentsview/sources/panes/tmux"
	st "agentsview/sources/sourcetest"
)

const serverPID, shellPID, agentPID = 10, 20, 30

// newTmuxHome returns a home with the process tree tmux server, shell, agent. Its tmux executable runs script.
func newTmuxHome(t *testing.T, client string) (*st.Home, *st.Recording) {
	h := st.New(t)
	h.AssertNoError(os.Chmod(h.Write("bin/tmux", "#!/bin/sh\n"+client), 0o755))
	h.Env = append(h.Env, "PATH="+h.Path("bin"))
	table := &st.Recording{Processes: []st.RecordedProcess{
		{PID: serverPID, Parent: 1, Name: "tmux: server"},
		{PID: shellPID, Parent: serverPID, Name: "sh", Terminal: 7},
		{PID: agentPID, Parent: shellPID, Name: "codex", Terminal: 7, Variables: []string{"TMUX=" + h.Path("a,b") + ",10,0"}},
	}}
	h.Processes = table
	return h, table
}

// buildListingScript returns a shell command that prints the listing of a server with the single pane %4.
func buildListingScript(server, root int, title string) string {
	return fmt.Sprintf("echo 'pane\t%d\t%%4\t@1\t0\t0\t\t\tapi\t1 auth\t%s\nserver\t%d\t3.3a\t\t\t'", root, title, server)
}

// locateAndFormat returns each session's pane ID, or "-", followed by the problems.
func locateAndFormat(h *st.Home, manager panes.Manager, sessions ...report.Observation) string {
	problems := panes.Locate(context.Background(), h.Machine(0), []panes.Manager{manager}, sessions).Problems
	var words []string
	for _, s := range sessions {
		if s.Pane.IsKnown() {
			words = append(words, s.Pane.ID.String())
		} else {
			words = append(words, "-")
		}
	}
	return strings.TrimSpace(strings.Join(words, " ") + " " + st.FormatRows(report.Snapshot{Problems: problems}))
}

func newSessionWithPID(pid int) report.Observation { return report.Observation{PID: pid} }

func newSessionWithTitle(id, title string) report.Observation {
	shows := func(info string) bool { return info == title }
	return report.Observation{ID: report.NewID(id), Viewers: report.Viewers{Program: "codex", TitleMatcher: shows}}
}

func TestTmuxFailureIsReported(t *testing.T) {
	for name, c := range map[string]struct{ client, expected string }{
		"valid listing":  {`[ "$3" = "$HOME/a,b" ] && ` + buildListingScript(10, 20, ""), "%4"},
		"in a popup":     {buildListingScript(10, 21, "title"), "-"},
		"exit status 1":  {`exit 1`, "- ! tmux unavailable"},
		"empty output":   {`exit 0`, "- ! tmux unavailable"},
		"another server": {buildListingScript(11, 20, "title"), "- ! tmux unavailable"},
		"malformed line": {`echo 'what?'; ` + buildListingScript(10, 20, "title"), "%4 ! tmux malformed"},
	} {
		t.Run(name, func(t *testing.T) {
			h, _ := newTmuxHome(t, c.client)
			h.AssertEqual(locateAndFormat(h, tmux.Manager{}, newSessionWithPID(agentPID)), c.expected)
		})
	}
}

// A hookedManager calls before at the start of each tmux query.
type hookedManager struct {
	tmux.Manager
	before func()
}

func (m hookedManager) LocateProcesses(ctx context.Context, machine *sources.Machine, server proc.Process, processes []panes.PaneProcess) (map[int]panes.PaneInfo, error) {
	m.before()
	return m.Manager.LocateProcesses(ctx, machine, server, processes)
}

func TestExitedServerIsNotReported(t *testing.T) {
	h, table := newTmuxHome(t, "exit 1")
	quit := func() { table.Processes = slices.Delete(table.Processes, 0, 1) }
	h.AssertEqual(locateAndFormat(h, hookedManager{before: quit}, newSessionWithPID(agentPID)), "-")
}

func TestManagerPanicIsReported(t *testing.T) {
	h, _ := newTmuxHome(t, "")
	h.AssertEqual(locateAndFormat(h, hookedManager{before: func() { panic("test panic") }}, newSessionWithPID(agentPID)), "- ! tmux internal")
}

func TestProcessTableFailureIsReported(t *testing.T) {
	h, table := newTmuxHome(t, "")
	const endedPID = 99
	h.AssertEqual(locateAndFormat(h, tmux.Manager{}, newSessionWithPID(endedPID)), "-")
	table.Err = report.Unsupported
	h.AssertEqual(locateAndFormat(h, tmux.Manager{}, newSessionWithPID(0)), "-")
	h.AssertEqual(locateAndFormat(h, tmux.Manager{}, newSessionWithPID(agentPID)), "- ! panes unsupported")
	h.AssertEqual(locateAndFormat(h, tmux.Manager{}, newSessionWithTitle("a", "login")), "- ! panes unsupported")
}

func TestOnlyUniqueTitleLocatesSession(t *testing.T) {
	h, _ := newTmuxHome(t, buildListingScript(10, 20, "fix login"))
	h.AssertEqual(locateAndFormat(h, tmux.Manager{}, newSessionWithTitle("a", "fix login"), newSessionWithTitle("b", "docs")), "%4 -")
	h.AssertEqual(locateAndFormat(h, tmux.Manager{}, newSessionWithTitle("a", "fix login"), newSessionWithTitle("b", "fix login")), "- -")
}

func TestWindowLaunchedFromPaneHasNoPane(t *testing.T) {
	h, table := newTmuxHome(t, buildListingScript(10, 20, "title"))
	table.Processes[2].Terminal = 8
	h.AssertEqual(locateAndFormat(h, tmux.Manager{}, newSessionWithPID(agentPID)), "-")
	table.Processes[1].Name = "nvim"
	h.AssertEqual(locateAndFormat(h, tmux.Manager{}, newSessionWithPID(agentPID)), "%4")
}
