//go:build !simulatemacos

package proc

import (
	"bufio"
	"os/exec"
	"testing"
)

// startInPIDNamespace returns the PID of an unshare process whose child is PID 1 of a new namespace.
func startInPIDNamespace(t *testing.T) int {
	t.Helper()
	command := exec.CommandContext(t.Context(), "unshare", "--pid", "--fork", "--kill-child", "/bin/sh", "-c", "echo; read -r line")
	command.Env = []string{"HOME=" + t.TempDir()}
	_, err := command.StdinPipe() // keeps the shell blocked
	if err != nil {
		t.Fatal(err)
	}
	output, err := command.StdoutPipe()
	if err != nil {
		t.Fatal(err)
	}
	err = command.Start()
	if err != nil {
		t.Skip("cannot run unshare:", err)
	}
	t.Cleanup(func() { _ = command.Wait() }) // t.Context has killed it
	_, err = bufio.NewReader(output).ReadByte()
	if err != nil {
		t.Skip("unshare --pid is not permitted")
	}
	return command.Process.Pid
}

func TestFindProcessInRealNamespace(t *testing.T) {
	parent := startInPIDNamespace(t)
	table := NewTable(Native(t.TempDir()))
	children, err := table.Children(parent)
	if err != nil || len(children) != 1 {
		t.Fatalf("got children %+v, %v; expected one", children, err)
	}
	shell := children[0]
	own := table.GetOwnPID(shell.PID)
	if own.PID != 1 || own.Namespace == "" || own.Namespace == table.Namespace() {
		t.Fatalf("got %+v, expected PID 1 in another namespace", own)
	}
	isShell := func(p Process) bool { return p.PID == shell.PID }
	for _, namespace := range []string{own.Namespace, ""} {
		found, err := table.FindProcess(Identity{PID: 1, Namespace: namespace, StartStamp: shell.StartStamp()}, isShell)
		if err != nil || found.PID != shell.PID {
			t.Errorf("namespace %q: got %d, %v; expected %d", namespace, found.PID, err, shell.PID)
		}
	}
}
