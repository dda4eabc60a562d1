package monitor

import (
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"agentsview/sources"
	"agentsview/sources/internal/disk"
	"agentsview/sources/internal/proc"
)

// A fingerprint describes the files and processes from which an agent's sessions were read. It is much cheaper than a read.
type fingerprint struct {
	files map[string]fs.FileInfo // by path; nil if stat failed
	pids  []int
	// busyPIDs are the processes whose descendants are included too, because a command or a shell can decide a state.
	busyPIDs  []int
	processes map[int]processStatus
}

type processStatus struct {
	name      string
	ticks     uint64
	isStopped bool
}

// newFingerprint describes the current inputs of an agent, whose sessions and readable homes are in read.
func newFingerprint(machine *sources.Machine, info sources.AgentInfo, homes []string, read *recording) fingerprint {
	paths := append(machine.Cache.ListPathsUnder(read.homes), read.result.WatchedPaths...)
	for _, home := range disk.DeduplicatePaths(slices.Concat(homes, read.homes)...) {
		for _, name := range info.WatchedPaths {
			paths = append(paths, filepath.Join(home, name))
		}
	}
	if info.Homes.ExtraPaths != nil {
		paths = append(paths, info.Homes.ExtraPaths(machine)...)
	}
	f := fingerprint{files: map[string]fs.FileInfo{}, pids: slices.Clone(read.result.AuxiliaryPIDs)}
	for i := range read.result.Sessions {
		session := &read.result.Sessions[i]
		paths = append(paths, session.Record.File)
		f.pids = append(f.pids, session.PID)
		if session.State.IsLive() {
			f.busyPIDs = append(f.busyPIDs, session.PID)
		}
	}
	processes, _ := machine.Processes.FilterByName(newProcessMatcher(machine.Processes, info)) // the read has reported an error
	for _, process := range processes {
		f.pids = append(f.pids, process.PID)
	}
	for _, path := range paths {
		if path != "" {
			f.files[filepath.Clean(path)] = nil
		}
	}
	f.pids = normalizePIDs(f.pids)
	f.busyPIDs = normalizePIDs(f.busyPIDs)
	return f.measure(machine.Processes)
}

func newProcessMatcher(table *proc.Table, info sources.AgentInfo) func(proc.Process) bool {
	return func(process proc.Process) bool { return info.MatchProcess != nil && info.MatchProcess(table, process) }
}

// normalizePIDs removes duplicates, and the 0 of a session without a process.
func normalizePIDs(pids []int) []int {
	slices.Sort(pids)
	return slices.DeleteFunc(slices.Compact(pids), func(pid int) bool { return pid == 0 })
}

// measure returns the current fingerprint of the same paths and PIDs.
func (f fingerprint) measure(table *proc.Table) fingerprint {
	current := fingerprint{files: make(map[string]fs.FileInfo, len(f.files)), pids: f.pids, busyPIDs: f.busyPIDs, processes: map[int]processStatus{}}
	for path := range f.files {
		current.files[path], _ = os.Stat(path)
	}
	for _, pid := range f.pids {
		process, err := table.Lookup(pid)
		if err == nil {
			current.addProcess(process)
		}
	}
	parents := slices.Clone(f.busyPIDs)
	for i := 0; i < len(parents); i++ {
		children, _ := table.Children(parents[i]) // a missing child is a difference, which causes a read
		for _, child := range children {
			current.addProcess(child)
			if !slices.Contains(parents, child.PID) {
				parents = append(parents, child.PID)
			}
		}
	}
	return current
}

func (f fingerprint) addProcess(process proc.Process) {
	f.processes[process.PID] = processStatus{process.Name, process.Ticks, process.Stopped}
}

func (f fingerprint) equals(other fingerprint) bool {
	isSameFile := func(a, b fs.FileInfo) bool {
		if a == nil || b == nil {
			return a == nil && b == nil
		}
		return sources.IsFileUnchanged(a, b)
	}
	return maps.Equal(f.processes, other.processes) && maps.EqualFunc(f.files, other.files, isSameFile)
}

// coversPath reports whether path or its directory is in the fingerprint.
func (f fingerprint) coversPath(path string) bool {
	_, hasPath := f.files[path]
	_, hasDirectory := f.files[filepath.Dir(path)]
	return hasPath || hasDirectory
}
