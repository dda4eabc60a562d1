package proc

import (
	"errors"
	"io/fs"
	"os/exec"
	"path/filepath"
	"time"
	"unsafe"

	"golang.org/x/sys/windows"

	"agentsview/report"
)

const stillActive = 259

// Lookup leaves Process.Parent unset.
func (native) Lookup(pid int) (Process, error) {
	handle, err := windows.OpenProcess(windows.PROCESS_QUERY_LIMITED_INFORMATION, false, uint32(pid))
	if errors.Is(err, windows.ERROR_INVALID_PARAMETER) {
		return Process{}, ErrExited
	}
	if err != nil {
		return Process{}, report.Unsupported
	}
	defer windows.CloseHandle(handle)
	var code uint32
	err = windows.GetExitCodeProcess(handle, &code)
	if err != nil {
		return Process{}, report.Unsupported
	}
	if code != stillActive {
		return Process{}, ErrExited
	}
	var created, exited, kernel, user windows.Filetime
	err = windows.GetProcessTimes(handle, &created, &exited, &kernel, &user)
	if err != nil {
		return Process{}, report.Unsupported
	}
	var image [windows.MAX_PATH * 4]uint16
	size := uint32(len(image))
	_ = windows.QueryFullProcessImageName(handle, 0, &image[0], &size)
	name := filepath.Base(windows.UTF16ToString(image[:]))
	return Process{PID: pid, Name: name, Started: time.Unix(0, created.Nanoseconds())}, nil
}

// List omits the processes that cannot be opened, which belong to other users.
func (n native) List() ([]Process, error) {
	snapshot, err := windows.CreateToolhelp32Snapshot(windows.TH32CS_SNAPPROCESS, 0)
	if err != nil {
		return nil, err
	}
	defer windows.CloseHandle(snapshot)
	var processes []Process
	entry := windows.ProcessEntry32{Size: uint32(unsafe.Sizeof(windows.ProcessEntry32{}))}
	for err := windows.Process32First(snapshot, &entry); err == nil; err = windows.Process32Next(snapshot, &entry) {
		p, err := n.Lookup(int(entry.ProcessID))
		if err == nil {
			p.Parent = int(entry.ParentProcessID)
			processes = append(processes, p)
		}
	}
	return processes, nil
}

func (native) Args(int) ([]string, error) { return nil, report.Unsupported }

func (native) Environ(int) ([]string, error) { return nil, report.Unsupported }

// IsLocked is unsupported, because Windows can test a lock only by acquiring it.
func (native) IsLocked(string, int64) (bool, error) { return false, report.Unsupported }

// KillChildrenOnCancel does nothing on Windows, where cancellation kills only the command itself.
func KillChildrenOnCancel(*exec.Cmd) {}

func (native) Executable(int) (string, error) { return "", report.Unsupported }

func (native) Cwd(int) (string, error) { return "", report.Unsupported }

func (native) OpenFiles(int, string) ([]OpenFile, error) { return nil, report.Unsupported }

func (native) Offset(int, int) (int64, error) { return 0, report.Unsupported }

// ListsOwnerOf returns true, because other users cannot access a home directory on Windows.
func ListsOwnerOf(fs.FileInfo, string) bool { return true }
