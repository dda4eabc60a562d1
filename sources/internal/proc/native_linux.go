package proc

import (
	"errors"
	"os"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"agentsview/report"
	"agentsview/sources/internal/disk"
)

const (
	tick              = 10 * time.Millisecond // USER_HZ is 100 on every architecture that Go supports
	maxSmallFileBytes = 1 << 10
	maxVectorBytes    = 2 << 20 // limits cmdline and environ
)

func joinProcPath(pid int, name string) string { return "/proc/" + strconv.Itoa(pid) + "/" + name }

// translateError distinguishes an exited process from an inaccessible one.
func translateError(err error) error {
	isMissing := errors.Is(err, unix.ENOENT) || errors.Is(err, unix.ESRCH)
	isForbidden := errors.Is(err, unix.EACCES) || errors.Is(err, unix.EPERM)
	switch {
	case isMissing && unix.Access("/proc/self", unix.F_OK) == nil:
		return ErrExited
	case isMissing, isForbidden: // without /proc/self, /proc is unmounted or belongs to another PID namespace
		return report.Unsupported
	}
	return err
}

// readSmallFile uses raw system calls, because it runs once for every process.
func readSmallFile(dir int, path string) (string, error) {
	fd, err := unix.Openat(dir, path, unix.O_RDONLY|unix.O_CLOEXEC, 0)
	if err != nil {
		return "", translateError(err)
	}
	defer unix.Close(fd)
	var buffer [maxSmallFileBytes]byte
	n, err := unix.Read(fd, buffer[:])
	if err != nil {
		return "", translateError(err)
	}
	return string(buffer[:n]), nil
}

func (n native) Lookup(pid int) (Process, error) { return lookupProcess(pid, n.BootTime()) }

func lookupProcess(pid int, bootTime time.Time) (Process, error) {
	stat, err := readSmallFile(unix.AT_FDCWD, joinProcPath(pid, "stat"))
	if err != nil {
		return Process{}, err
	}
	return parseStat(pid, stat, bootTime)
}

func parseStat(pid int, stat string, bootTime time.Time) (Process, error) {
	const stateField, parentField, sessionField, terminalField, startField = 0, 1, 3, 4, 19
	// A process can set its name, which may contain parentheses and spaces.
	prefix, rest, hasEnd := strings.CutLast(stat, ") ")
	_, name, hasStart := strings.Cut(prefix, "(")
	if !hasStart || !hasEnd {
		return Process{}, report.Malformed
	}
	var fields [startField + 1]string
	for i := range fields {
		fields[i], rest, _ = strings.Cut(rest, " ")
	}
	state := fields[stateField]
	if state == "Z" || state == "X" {
		return Process{}, ErrExited
	}
	ticks, err := strconv.ParseUint(strings.TrimSpace(fields[startField]), 10, 64)
	if err != nil {
		return Process{}, report.Malformed
	}
	parent, _ := strconv.Atoi(fields[parentField])
	session, _ := strconv.Atoi(fields[sessionField])
	terminal, _ := strconv.Atoi(fields[terminalField])
	return Process{
		PID:             pid,
		Parent:          parent,
		Name:            name,
		Terminal:        terminal,
		Stopped:         state == "T",
		IsSessionLeader: session == pid,
		Started:         bootTime.Add(time.Duration(ticks) * tick),
		Ticks:           ticks,
	}, nil
}

func (native) BootTime() time.Time {
	var uptime unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_BOOTTIME, &uptime) // fails only for an invalid clock ID
	return time.Now().Round(0).Add(-time.Duration(uptime.Nano()))
}

func (native) Namespace() string {
	namespace, _ := os.Readlink("/proc/self/ns/pid")
	return namespace
}

func (native) MachineID() string {
	id, _ := readSmallFile(unix.AT_FDCWD, "/etc/machine-id") // many containers have none
	return strings.TrimSpace(id)
}

func (n native) List() ([]Process, error) {
	names, err := disk.ListNames("/proc")
	if err != nil {
		return nil, report.Unsupported
	}
	dir, err := unix.Open("/proc", unix.O_PATH|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil, report.Unsupported
	}
	defer unix.Close(dir)
	users := n.listUserIDs()
	bootTime := n.BootTime()
	var processes []Process
	for _, name := range names {
		pid, err := strconv.Atoi(name)
		if err != nil {
			break // numeric names sort first
		}
		if !isOwnedBy(dir, name, users) {
			continue
		}
		p, err := lookupProcess(pid, bootTime)
		if errors.Is(err, ErrExited) {
			continue
		}
		if err != nil {
			return processes, err
		}
		processes = append(processes, p)
	}
	if len(processes) == 0 {
		return nil, report.Unsupported // the current process is missing, so /proc is not mounted
	}
	return processes, nil
}

// isOwnedBy costs a third as much as lookupProcess.
func isOwnedBy(procDirectory int, pid string, users []int) bool {
	var directory unix.Stat_t
	err := unix.Fstatat(procDirectory, pid, &directory, 0)
	return err == nil && slices.Contains(users, int(directory.Uid))
}

// readVector reads a file of NUL-terminated strings.
func readVector(pid int, name string) ([]string, error) {
	text, err := readTextAt(unix.AT_FDCWD, joinProcPath(pid, name))
	if err != nil {
		return nil, err
	}
	return strings.Split(strings.TrimRight(text, "\x00"), "\x00"), nil
}

func readTextAt(dir int, path string) (string, error) {
	fd, err := unix.Openat(dir, path, unix.O_RDONLY|unix.O_CLOEXEC, 0)
	if err != nil {
		return "", translateError(err)
	}
	defer unix.Close(fd)
	var content strings.Builder
	var buffer [4 << 10]byte
	for content.Len() < maxVectorBytes {
		n, err := unix.Read(fd, buffer[:])
		if err != nil {
			return "", translateError(err)
		}
		if n == 0 {
			return content.String(), nil
		}
		content.Write(buffer[:n])
	}
	return "", report.TooLarge
}

func (native) Environ(pid int) ([]string, error) { return readVector(pid, "environ") }

func (native) Args(pid int) ([]string, error) { return readVector(pid, "cmdline") }

func (native) Cwd(pid int) (string, error) {
	directory, err := os.Readlink(joinProcPath(pid, "cwd"))
	return directory, translateError(err)
}

func (native) Executable(pid int) (string, error) {
	program, err := os.Readlink(joinProcPath(pid, "exe"))
	return program, translateError(err)
}

func (native) OpenFiles(pid int, directory string) ([]OpenFile, error) {
	dir, descriptors, err := openDirectory(joinProcPath(pid, "fd"))
	if err != nil {
		return nil, translateError(err)
	}
	defer unix.Close(dir)
	var files []OpenFile
	var target [unix.PathMax]byte
	for _, descriptor := range descriptors {
		n, err := unix.Readlinkat(dir, descriptor, target[:])
		if errors.Is(err, unix.ENOENT) {
			continue // the descriptor was just closed
		}
		if err != nil {
			return nil, translateError(err)
		}
		if n > len(directory) && string(target[:len(directory)]) == directory {
			fd, _ := strconv.Atoi(descriptor)
			files = append(files, OpenFile{fd, string(target[:n])})
		}
	}
	return files, nil
}

// openDirectory returns a descriptor, which the caller must close, and the unsorted entry names of path.
func openDirectory(path string) (dir int, names []string, err error) {
	dir, err = unix.Open(path, unix.O_RDONLY|unix.O_DIRECTORY|unix.O_CLOEXEC, 0)
	if err != nil {
		return -1, nil, err
	}
	var buffer [4 << 10]byte
	for {
		n, err := unix.ReadDirent(dir, buffer[:])
		if err != nil {
			_ = unix.Close(dir)
			return -1, nil, err
		}
		if n == 0 {
			return dir, names, nil
		}
		_, _, names = unix.ParseDirent(buffer[:n], -1, names)
	}
}

func (native) Offset(pid, fd int) (int64, error) {
	info, err := readSmallFile(unix.AT_FDCWD, joinProcPath(pid, "fdinfo/"+strconv.Itoa(fd)))
	if err != nil {
		return 0, err
	}
	line, _, _ := strings.Cut(info, "\n")
	offset, err := strconv.ParseInt(strings.TrimPrefix(line, "pos:\t"), 10, 64)
	if err != nil {
		return 0, report.Malformed
	}
	return offset, nil
}

// setParentDeathSignal handles Ctrl-C and a closed pane, whose signals do not reach a child in another session.
func setParentDeathSignal(child *syscall.SysProcAttr) { child.Pdeathsig = syscall.SIGKILL }
