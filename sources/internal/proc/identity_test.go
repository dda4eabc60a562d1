package proc_test

import (
	"errors"
	"slices"
	"testing"

	"agentsview/report"
	"agentsview/sources/internal/proc"
	st "agentsview/sources/sourcetest"
)

const (
	hostNamespace    = "pid:[1]"
	sandboxNamespace = "pid:[2]"
)

func newIdentity(pid int, namespace, startStamp string) proc.Identity {
	return proc.Identity{PID: pid, Namespace: namespace, StartStamp: startStamp}
}

func isAgent(p proc.Process) bool { return p.Name == "agent" }

func TestFindProcess(t *testing.T) {
	table := proc.NewTable(&st.Recording{PIDNamespace: hostNamespace, Processes: []st.RecordedProcess{
		{PID: 2, Name: "init", Ticks: 10},
		{PID: 50, Name: "agent", Ticks: 500},
		{PID: 60, Name: "agent", Ticks: 600, OwnPID: proc.NamespacedPID{PID: 2, Namespace: sandboxNamespace}},
		{PID: 70, Name: "renamed", Ticks: 700, OwnPID: proc.NamespacedPID{PID: 3, Namespace: sandboxNamespace}},
	}})
	for name, c := range map[string]struct {
		identity    proc.Identity
		expectedPID int
		expectedErr error
	}{
		"same namespace":              {newIdentity(50, hostNamespace, "500"), 50, nil},
		"no start stamp":              {newIdentity(50, "", ""), 50, nil},
		"reused PID":                  {newIdentity(50, "", "499"), 0, proc.ErrExited},
		"absent PID":                  {newIdentity(51, "", ""), 0, proc.ErrExited},
		"unrecorded nested namespace": {newIdentity(2, "", "600"), 60, nil},
		"recorded nested namespace":   {newIdentity(3, sandboxNamespace, "700"), 70, nil},
		"not a candidate":             {newIdentity(3, "", "700"), 0, proc.ErrExited},
		"nested PID in own namespace": {newIdentity(2, hostNamespace, "600"), 0, proc.ErrExited},
		"exited in visible namespace": {newIdentity(4, sandboxNamespace, ""), 0, proc.ErrExited},
		"invisible namespace":         {newIdentity(2, "pid:[3]", ""), 0, report.OutsideNamespace},
	} {
		process, err := table.FindProcess(c.identity, isAgent)
		if process.PID != c.expectedPID || !errors.Is(err, c.expectedErr) {
			t.Errorf("%s: got %d, %v; expected %d, %v", name, process.PID, err, c.expectedPID, c.expectedErr)
		}
	}
}

func TestUnreadableTableProvesNoExit(t *testing.T) {
	table := proc.NewTable(&st.Recording{Err: report.Unavailable})
	for _, namespace := range []string{"", sandboxNamespace} {
		_, err := table.FindProcess(newIdentity(5, namespace, ""), isAgent)
		if !errors.Is(err, report.Unavailable) {
			t.Errorf("namespace %q: got %v, expected the error of the table", namespace, err)
		}
	}
	if table.HasExited(5) || table.GetOwnPID(5).PID != 5 {
		t.Error("expected PID 5 to be unchanged and not exited")
	}
	if !proc.NewTable(&st.Recording{}).HasExited(5) {
		t.Error("expected PID 5 to have exited in an empty table")
	}
}

func TestListHeldFilesThroughSymlink(t *testing.T) {
	h := st.New(t)
	link := h.Symlink("link", h.MakeDirectory("target"))
	table := proc.NewTable(&st.Recording{Processes: []st.RecordedProcess{{PID: 1, Files: []st.RecordedFile{
		{FD: 3, Path: h.Path("target/open")},
		{FD: 4, Path: h.Path("target/removed (deleted)")},
		{FD: 5, Path: h.Path("target-sibling/open")},
	}}}})
	files, err := table.ListHeldFiles(1, link)
	expected := []proc.OpenFile{{FD: 3, Path: h.Path("link/open")}, {FD: 4, Path: h.Path("link/removed")}}
	if err != nil || !slices.Equal(files, expected) {
		t.Errorf("got %v, %v; expected %v", files, err, expected)
	}
}
