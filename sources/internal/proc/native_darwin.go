package proc

import (
	"errors"
	"os"
	"strings"
	"sync"
	"time"
	"unsafe"

	"github.com/ebitengine/purego"
	"golang.org/x/sys/unix"

	"agentsview/report"
)

// The values of p_stat.
const (
	stopped = 4
	zombie  = 5
)

// sessionLeader is EPROC_SLEADER, a bit of e_flag.
const sessionLeader = 2

func (native) Lookup(pid int) (Process, error) {
	infos, err := unix.SysctlKinfoProcSlice("kern.proc.pid", pid)
	if err != nil && pid > 0 {
		return Process{}, report.Unsupported
	}
	if pid <= 0 || len(infos) == 0 || infos[0].Proc.P_stat == zombie {
		return Process{}, ErrExited
	}
	return convertKinfoProc(&infos[0]), nil
}

func convertKinfoProc(info *unix.KinfoProc) Process {
	return Process{
		PID:             int(info.Proc.P_pid),
		Parent:          int(info.Eproc.Ppid),
		Name:            unix.ByteSliceToString(info.Proc.P_comm[:]),
		Terminal:        max(int(info.Eproc.Tdev), 0), // -1 for none
		Stopped:         info.Proc.P_stat == stopped,
		IsSessionLeader: info.Eproc.Flag&sessionLeader != 0,
		Started:         time.Unix(info.Proc.P_starttime.Unix()),
	}
}

func (n native) List() ([]Process, error) {
	var processes []Process
	for _, user := range n.listUserIDs() {
		infos, err := unix.SysctlKinfoProcSlice("kern.proc.uid", user)
		if err != nil {
			return processes, report.Unsupported
		}
		for i := range infos {
			if infos[i].Proc.P_stat != zombie {
				processes = append(processes, convertKinfoProc(&infos[i]))
			}
		}
	}
	return processes, nil
}

func (native) Args(pid int) ([]string, error) {
	area, err := unix.SysctlRaw("kern.procargs2", pid)
	if err != nil {
		return nil, report.Unsupported
	}
	args, _ := parseArgumentArea(area)
	return args, nil
}

func (native) Environ(pid int) ([]string, error) {
	area, err := unix.SysctlRaw("kern.procargs2", pid)
	if err != nil {
		return nil, report.Unsupported
	}
	_, environment := parseArgumentArea(area)
	return strings.Split(environment, "\x00"), nil
}

// systemLibrary contains libproc, and is already loaded in every process.
const systemLibrary = "/usr/lib/libSystem.B.dylib"

var loadLibprocOnce = sync.OnceValues(loadLibproc)

func loadLibproc() (libproc, error) {
	handle, err := purego.Dlopen(systemLibrary, purego.RTLD_LAZY)
	if err != nil {
		return libproc{}, report.Unsupported
	}
	var pidInfo func(pid, flavor int32, argument uint64, buffer *byte, size int32) int32
	var fdInfo func(pid, fd, flavor int32, buffer *byte, size int32) int32
	var pidPath func(pid int32, buffer *byte, size uint32) int32
	for symbol, function := range map[string]any{"proc_pidinfo": &pidInfo, "proc_pidfdinfo": &fdInfo, "proc_pidpath": &pidPath} {
		address, err := purego.Dlsym(handle, symbol)
		if err != nil {
			return libproc{}, report.Unsupported
		}
		purego.RegisterFunc(function, address)
	}
	library := libproc{
		pidInfo: func(pid, flavor int, buffer []byte) int {
			return int(pidInfo(int32(pid), int32(flavor), 0, unsafe.SliceData(buffer), int32(len(buffer))))
		},
		fdInfo: func(pid, fd, flavor int, buffer []byte) int {
			return int(fdInfo(int32(pid), int32(fd), int32(flavor), unsafe.SliceData(buffer), int32(len(buffer))))
		},
		pidPath: func(pid int, buffer []byte) int {
			return int(pidPath(int32(pid), unsafe.SliceData(buffer), uint32(len(buffer))))
		},
	}
	program, err := os.Executable()
	if err != nil {
		return libproc{}, report.Unsupported
	}
	return library, library.verifyLayouts(program)
}

// queryLibproc runs query. libproc returns the same error for an exited
// process and an inaccessible one, so Lookup distinguishes them.
func queryLibproc[T any](n native, pid int, query func(libproc) (T, error)) (T, error) {
	library, err := loadLibprocOnce()
	var zero T
	if err != nil {
		return zero, err
	}
	result, err := query(library)
	if err == nil {
		return result, nil
	}
	_, lookupErr := n.Lookup(pid)
	if errors.Is(lookupErr, ErrExited) {
		return zero, ErrExited
	}
	return zero, err
}

func (n native) Executable(pid int) (string, error) {
	return queryLibproc(n, pid, func(l libproc) (string, error) { return l.readExecutable(pid) })
}

func (n native) Cwd(pid int) (string, error) {
	return queryLibproc(n, pid, func(l libproc) (string, error) { return l.readCwd(pid) })
}

func (n native) OpenFiles(pid int, directory string) ([]OpenFile, error) {
	return queryLibproc(n, pid, func(l libproc) ([]OpenFile, error) { return l.listOpenFiles(pid, directory) })
}

func (n native) Offset(pid, fd int) (int64, error) {
	return queryLibproc(n, pid, func(l libproc) (int64, error) {
		_, offset, err := l.readFileInfo(pid, fd)
		return offset, err
	})
}
