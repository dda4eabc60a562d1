//go:build unix

package proc

import (
	"io/fs"
	"os"
	"os/exec"
	"slices"
	"syscall"

	"golang.org/x/sys/unix"

	"agentsview/sources/internal/disk"
)

// listUserIDs returns the users whose processes are listed. Root can inspect
// all processes, but the agents of other users write to other homes.
func (n native) listUserIDs() []int {
	const root = 0
	user := os.Geteuid()
	if user != root {
		return []int{user}
	}
	var home unix.Stat_t
	err := unix.Stat(n.home, &home)
	if err != nil || home.Uid == root {
		return []int{root}
	}
	return []int{root, int(home.Uid)}
}

func (native) IsLocked(path string, offset int64) (bool, error) {
	file, _, err := disk.Open(path)
	if err != nil {
		return false, err
	}
	defer file.Close()
	lock := unix.Flock_t{Type: unix.F_WRLCK, Start: offset, Len: 1}
	err = unix.FcntlFlock(file.Fd(), unix.F_GETLK, &lock)
	return err == nil && lock.Type != unix.F_UNLCK, err
}

// ListsOwnerOf reports whether Native(home) lists the processes of the owner of file.
func ListsOwnerOf(file fs.FileInfo, home string) bool {
	stat, ok := file.Sys().(*syscall.Stat_t)
	return ok && slices.Contains(native{home}.listUserIDs(), int(stat.Uid))
}

// KillChildrenOnCancel makes cancellation also kill the descendants of command, such as an ssh proxy.
// The command runs in a new session, so it cannot prompt on the terminal.
func KillChildrenOnCancel(command *exec.Cmd) {
	command.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	setParentDeathSignal(command.SysProcAttr)
	command.Cancel = func() error { return syscall.Kill(-command.Process.Pid, syscall.SIGKILL) }
}
