package proc

import (
	"errors"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"
)

// A process can set any name, which must not shift the fields after it.
func FuzzStat(f *testing.F) {
	f.Add("tmux: server")
	f.Add("a) Z 1 (b")
	f.Fuzz(func(t *testing.T, name string) {
		rest := " 7 9 9 34816 " + strings.Repeat("0 ", 14) + "315985 0\n"
		bootTime := time.Unix(1000, 0)
		p, err := parseStat(9, "9 ("+name+") T"+rest, bootTime)
		expected := Process{PID: 9, Parent: 7, Name: name, Terminal: 34816, Stopped: true, IsSessionLeader: true, Started: bootTime.Add(315985 * tick), Ticks: 315985}
		if err != nil || p != expected {
			t.Fatalf("got %+v", p)
		}
		_, err = parseStat(9, "9 ("+name+") Z"+rest, bootTime)
		if !errors.Is(err, ErrExited) {
			t.Fatal("expected ErrEnded for a zombie")
		}
		_, _ = parseStat(9, name, bootTime)
		parseArgumentArea([]byte(name))
	})
}

func TestRootListsOnlyItselfAndTheOwnerOfTheHome(t *testing.T) {
	if os.Geteuid() != 0 {
		t.Skip("only root can start another user's process")
	}
	const unprivilegedUID = 65534
	other := exec.Command("sleep", "60")
	other.Dir = "/"
	other.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: unprivilegedUID, Gid: unprivilegedUID}}
	err := other.Start()
	if err != nil {
		t.Skip("cannot start another user's process here")
	}
	defer func() { _, _ = other.Process.Kill(), other.Wait() }()
	home := t.TempDir()
	isListed := func() bool {
		all, _ := Native(home).List()
		return slices.ContainsFunc(all, func(p Process) bool { return p.PID == other.Process.Pid })
	}
	if isListed() {
		t.Error("another user's process is listed")
	}
	err = os.Chown(home, unprivilegedUID, unprivilegedUID)
	if err != nil || !isListed() {
		t.Error("a process of the home's owner is not listed", err)
	}
}
