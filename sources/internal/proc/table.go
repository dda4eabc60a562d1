package proc

import (
	"errors"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"agentsview/report"
)

// A Table caches a System for one snapshot. All sources share at most one
// scan for process names and one scan for the other fields.
type Table struct {
	System
	// NameCache preserves names between snapshots. It is optional, and must be set before the first query.
	NameCache *NameCache

	list     func() ([]Process, error)
	index    processIndex // nil unless System implements it
	names    func() ([]namedProcess, error)
	bootTime func() time.Time

	// Every agent examines every Node.js process, which a desktop has many of.
	listed      pidCache[Process]
	args        pidCache[[]string]
	executables pidCache[string]
}

// A pidCache holds one value for each process. Concurrent callers share one read.
type pidCache[T any] struct {
	mutex   sync.Mutex
	readers map[int]func() (T, error)
}

func (c *pidCache[T]) load(pid int, read func(pid int) (T, error)) (T, error) {
	c.mutex.Lock()
	reader, isCached := c.readers[pid]
	if !isCached {
		if c.readers == nil {
			c.readers = map[int]func() (T, error){}
		}
		reader = sync.OnceValues(func() (T, error) { return read(pid) })
		c.readers[pid] = reader
	}
	c.mutex.Unlock()
	return reader()
}

// A processIndex is a System that can find selected processes faster than List.
type processIndex interface {
	// listNames returns the processes of all users, sorted by PID. If useCache is true, previous is its last result.
	listNames(previous []namedProcess, useCache bool) ([]namedProcess, error)
	// listChildPIDs returns an error if the list could be incomplete.
	listChildPIDs(parent int) ([]int, error)
	// lookupListed is Lookup, but returns errNotListed for a process that List omits.
	lookupListed(pid int) (Process, error)
}

var errNotListed = errors.New("process belongs to another user")

type namedProcess struct {
	pid     int
	name    string
	cpuTime int64 // in nanoseconds, sampled just before name was read; 0 if unknown
}

// A NameCache holds the process names of the previous snapshot. Its zero value is empty.
type NameCache struct {
	names atomic.Pointer[[]namedProcess]
}

// NewTable returns a Table that queries system lazily.
func NewTable(system System) *Table {
	t := &Table{System: system, list: sync.OnceValues(system.List)}
	t.index, _ = system.(processIndex)
	t.names = sync.OnceValues(t.readNames)
	t.bootTime = sync.OnceValue(system.BootTime)
	return t
}

// BootTime caches System.BootTime, which is needed for every stale lock.
func (t *Table) BootTime() time.Time { return t.bootTime() }

func (t *Table) readNames() ([]namedProcess, error) {
	if t.NameCache == nil {
		return t.index.listNames(nil, false)
	}
	var previous []namedProcess
	cached := t.NameCache.names.Load()
	if cached != nil {
		previous = *cached
	}
	names, err := t.index.listNames(previous, true)
	if err == nil {
		t.NameCache.names.Store(&names)
	}
	return names, err
}

// Filter returns the user's processes for which matches is true. It reads every process, so prefer FilterByName and Children.
func (t *Table) Filter(matches func(Process) bool) ([]Process, error) {
	all, err := t.list()
	var found []Process
	for _, p := range all {
		if matches(p) {
			found = append(found, p)
		}
	}
	return found, err
}

// FilterByName is a faster Filter for a predicate that reads only Name and PID. It may call matches for other users' processes.
func (t *Table) FilterByName(matches func(Process) bool) ([]Process, error) {
	if t.index == nil {
		return t.Filter(matches)
	}
	names, err := t.names()
	if err != nil {
		return t.Filter(matches)
	}
	var pids []int
	for _, p := range names {
		if matches(Process{PID: p.pid, Name: p.name}) {
			pids = append(pids, p.pid)
		}
	}
	return t.lookupMatching(pids, matches)
}

// MayExist is false if the scan for names did not find pid. That is no proof of an exit, for which see Lookup.
func (t *Table) MayExist(pid int) bool {
	if t.index == nil {
		return true
	}
	names, err := t.names()
	return err != nil || slices.ContainsFunc(names, func(p namedProcess) bool { return p.pid == pid })
}

// Children returns the user's processes whose Parent is parent.
func (t *Table) Children(parent int) ([]Process, error) {
	isChild := func(p Process) bool { return p.Parent == parent }
	if t.index == nil {
		return t.Filter(isChild)
	}
	pids, err := t.index.listChildPIDs(parent)
	if err != nil {
		return t.Filter(isChild)
	}
	return t.lookupMatching(pids, isChild)
}

// lookupMatching applies matches again, because a process may have changed since its PID was found.
func (t *Table) lookupMatching(pids []int, matches func(Process) bool) ([]Process, error) {
	var found []Process
	for _, pid := range pids {
		p, err := t.listed.load(pid, t.index.lookupListed)
		if errors.Is(err, ErrExited) || errors.Is(err, errNotListed) {
			continue
		}
		if err != nil {
			return found, err
		}
		if matches(p) {
			found = append(found, p)
		}
	}
	return found, nil
}

// Args caches System.Args. The result must not be modified.
func (t *Table) Args(pid int) ([]string, error) { return t.args.load(pid, t.System.Args) }

// Executable caches System.Executable.
func (t *Table) Executable(pid int) (string, error) {
	return t.executables.load(pid, t.System.Executable)
}

// Getenv returns the values of names and retains no other variable.
// Call it only for an agent or a child of an agent.
func (t *Table) Getenv(pid int, names ...string) ([]string, error) {
	entries, err := t.Environ(pid)
	values := make([]string, len(names))
	for _, entry := range entries {
		name, value, _ := strings.Cut(entry, "=")
		index := slices.Index(names, name)
		if index >= 0 {
			values[index] = strings.Clone(value)
		}
	}
	return values, err
}

// A Child is a child process with selected environment variables.
type Child struct {
	Process
	// Values is parallel to the requested variables. An unset variable has an empty value.
	Values []string
	// EnvironErr is non-nil if the environment is unreadable or hidden, as for a setuid program.
	EnvironErr error
}

// ListChildren returns the children of parent with the values of variables. It omits
// a child that exits during the call. It may return some children together with an error.
func (t *Table) ListChildren(parent int, variables ...string) ([]Child, error) {
	processes, err := t.Children(parent)
	children := make([]Child, 0, len(processes))
	for _, process := range processes {
		child := Child{Process: process}
		if len(variables) > 0 {
			child.Values, child.EnvironErr = t.getenvUnlessHidden(process.PID, variables)
		}
		if !errors.Is(child.EnvironErr, ErrExited) {
			children = append(children, child)
		}
	}
	return children, err
}

// getenvUnlessHidden returns report.Unsupported for an environment without PATH. macOS
// returns an empty environment and no error for Apple's own programs, such as /bin/zsh.
func (t *Table) getenvUnlessHidden(pid int, variables []string) ([]string, error) {
	values, err := t.Getenv(pid, append(slices.Clip(variables), "PATH")...)
	isHidden := !slices.ContainsFunc(values, func(value string) bool { return value != "" })
	if err == nil && isHidden {
		err = report.Unsupported
	}
	return values[:len(variables)], err
}
