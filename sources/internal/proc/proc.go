// Package proc inspects processes through the System interface, so that
// tests can substitute a recorded process table for the real one.
package proc

import (
	"errors"
	"path/filepath"
	"strconv"
	"strings"
	"time"
)

// ErrExited means that a process has definitely exited. Any other error leaves its existence unknown.
var ErrExited = errors.New("process has exited")

// A Process is a live process, never a zombie.
type Process struct {
	PID             int       `json:"pid"`
	Parent          int       `json:"parent"`
	Name            string    `json:"name"`               // may be truncated to 15 bytes
	Terminal        int       `json:"terminal,omitempty"` // the device number of the controlling terminal, or 0
	Stopped         bool      `json:"stopped,omitempty"`  // by Ctrl-Z or another signal
	IsSessionLeader bool      `json:"leader,omitempty"`   // a session leader, as after setsid
	Started         time.Time `json:"started"`            // imprecise: two reads can differ slightly
	Ticks           uint64    `json:"ticks,omitempty"`    // the start time in clock ticks since boot; Linux only
}

// An OpenFile is a file descriptor of a process.
type OpenFile struct {
	FD   int    `json:"fd"`
	Path string `json:"path"`
}

// A System provides process information. A method returns ErrExited if the process
// has exited, and report.Unsupported if the system does not provide the information.
type System interface {
	// List returns the processes of the user whose agents are being read.
	List() ([]Process, error)
	Lookup(pid int) (Process, error)
	// Args returns a process's arguments, the program first.
	Args(pid int) ([]string, error)
	// Environ returns a process's NAME=value entries. Use Table.Getenv, which retains only the requested ones.
	Environ(pid int) ([]string, error)
	Executable(pid int) (string, error)
	Cwd(pid int) (string, error)
	// OpenFiles returns the files that pid has open under directory, which must contain no symlinks.
	OpenFiles(pid int, directory string) ([]OpenFile, error)
	// Offset returns the file offset of fd.
	Offset(pid, fd int) (int64, error)
	// IsLocked reports whether another process has locked the byte at offset, without acquiring
	// a lock. Linux reports only fcntl locks; macOS also reports flock locks.
	IsLocked(path string, offset int64) (bool, error)
	// BootTime returns a lower bound on the start time of every live process.
	BootTime() time.Time
	// Namespace returns the current PID namespace, such as "pid:[4026531836]", or "" if the system has none.
	Namespace() string
	// MachineID distinguishes machines that share a file system. It returns "" if the ID is unknown.
	MachineID() string
}

// native is the host operating system. Its methods are in the platform-specific files.
type native struct {
	home string
}

// Native returns the host operating system. It lists the processes of
// the current user and, when running as root, those of the owner of home.
func Native(home string) System { return applySimulation(native{home}) }

// HasName reports whether p.Name contains program. Wrappers and release
// archives extend the name, as in .codex-wrapped and codex-x86_64.
func (p Process) HasName(program string) bool {
	return strings.Contains(strings.ToLower(p.Name), program)
}

// StartedBefore reports whether p may have been running at t.
func (p Process) StartedBefore(t time.Time) bool {
	const tolerance = time.Second // start times are imprecise
	return p.Started.Before(t.Add(tolerance))
}

// StartStamp returns the start time in the format that agents record to detect PID reuse.
func (p Process) StartStamp() string {
	if p.Ticks != 0 {
		return strconv.FormatUint(p.Ticks, 10)
	}
	return p.Started.UTC().Format(time.ANSIC)
}

// MatchesStartStamp reports whether stamp is the StartStamp of p. An empty stamp always matches.
func (p Process) MatchesStartStamp(stamp string) bool {
	if p.Ticks != 0 {
		return stamp == "" || stamp == p.StartStamp()
	}
	return matchesPSStartTime(p.Started, stamp)
}

// A Program is the script or executable that a process runs.
type Program struct {
	Path string   // the script argument of Node, or else argv[0]
	Args []string // the arguments after Path
}

// Name returns the name of the program's file, as in gemini.js or copilot.
func (p Program) Name() string {
	if p.Path == "" {
		return ""
	}
	return strings.TrimSuffix(filepath.Base(p.Path), ".exe")
}

// MayBeNode reports whether p has the name of Node or of a program built on it.
// Since Node 24, Linux reports the name of the main thread.
func (p Process) MayBeNode() bool {
	return isNode(p.Name) || p.Name == "MainThread" || p.Name == "node-MainThread"
}

func isNode(name string) bool {
	switch strings.TrimSuffix(name, ".exe") {
	case "node", "nodejs", "bun":
		return true
	}
	// Some distributions append the version, as in node-22 and node22.
	version, hasPrefix := strings.CutPrefix(name, "node")
	return hasPrefix && strings.Trim(version, "-0123456789") == ""
}

// ReadProgram returns the Node script or executable that pid runs. It reads
// the arguments, so filter by name first, for example with MayBeNode.
func (t *Table) ReadProgram(pid int) (Program, error) {
	args, err := t.Args(pid)
	if err != nil || len(args) == 0 {
		return Program{}, err
	}
	if !isNode(filepath.Base(args[0])) {
		return Program{Path: args[0], Args: args[1:]}, nil
	}
	return parseNodeArgs(args[1:]), nil
}

// parseNodeArgs skips Node's options. Path is empty if Node runs no file.
func parseNodeArgs(args []string) Program {
	for index := 0; index < len(args); index++ {
		option, _, hasValue := strings.Cut(args[index], "=")
		switch option {
		case "-", "-e", "--eval", "-p", "--print", "-c", "--check", "--run", "--test":
			return Program{}
		case "-r", "--require", "--import", "--loader", "--experimental-loader", "-C", "--conditions", "--env-file", "--disable-warning", "--title":
			if !hasValue {
				index++
			}
		default:
			if !strings.HasPrefix(option, "-") {
				return Program{Path: args[index], Args: args[index+1:]}
			}
		}
	}
	return Program{}
}
