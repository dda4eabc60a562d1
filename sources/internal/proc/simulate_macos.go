//go:build linux && simulatemacos

package proc

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"
)

// simulatedMacOS restricts Linux process information to what macOS provides, so that the sources can be
// tested against real agents without a Mac. It keeps Ticks, which the agents record on Linux.
// It does not exercise libproc or macOS start times.
type simulatedMacOS struct {
	System // hides processIndex, which macOS does not implement
}

func applySimulation(system native) System { return simulatedMacOS{system} }

func (simulatedMacOS) Namespace() string { return "" }

func (simulatedMacOS) MachineID() string { return "" }

func (s simulatedMacOS) Lookup(pid int) (Process, error) {
	p, err := s.System.Lookup(pid)
	if err != nil {
		return p, err
	}
	return s.applyExecutableName(p), nil
}

func (s simulatedMacOS) List() ([]Process, error) {
	processes, err := s.System.List()
	for i, p := range processes {
		processes[i] = s.applyExecutableName(p)
	}
	return processes, err
}

// applyExecutableName names p after its executable, because macOS ignores symlinks and process titles.
func (s simulatedMacOS) applyExecutableName(p Process) Process {
	const maxNameBytes = 16
	program, err := s.Executable(p.PID)
	if err != nil {
		return p
	}
	name := filepath.Base(program)
	p.Name = name[:min(len(name), maxNameBytes)]
	return p
}

// Environ returns no entries and no error for system programs.
func (s simulatedMacOS) Environ(pid int) ([]string, error) {
	program, err := s.Executable(pid)
	if err != nil {
		return nil, err
	}
	systemDirectories := []string{"/bin", "/sbin", "/usr/bin", "/usr/sbin", "/usr/libexec"}
	if slices.Contains(systemDirectories, filepath.Dir(program)) {
		return nil, nil
	}
	return s.System.Environ(pid)
}

// IsLocked also detects flock locks.
func (s simulatedMacOS) IsLocked(path string, offset int64) (bool, error) {
	locked, err := s.System.IsLocked(path, offset)
	if locked || err != nil {
		return locked, err
	}
	var file unix.Stat_t
	err = unix.Stat(path, &file)
	if err != nil {
		return false, err
	}
	locks, err := os.ReadFile("/proc/locks")
	if err != nil {
		return false, err
	}
	// The device is not compared, because stat reports a different one on an overlay file system.
	inode := fmt.Sprintf(":%d ", file.Ino)
	for line := range strings.Lines(string(locks)) {
		if strings.Contains(line, " FLOCK ") && strings.Contains(line, inode) {
			return true, nil
		}
	}
	return false, nil
}
