package proc

import (
	"cmp"
	"context"
	"errors"
	"os"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"

	"golang.org/x/sys/unix"

	"agentsview/report"
	"agentsview/sources/deadline"
)

// This file implements processIndex. It reads names from comm: the exe link costs half as
// much, but misses a program that was started through a symlink or has renamed itself.

const (
	// namesPerReader is the number of names that justifies another goroutine.
	namesPerReader = 128
	maxNameReaders = 4
)

func (n native) lookupListed(pid int) (Process, error) {
	if !isOwnedBy(unix.AT_FDCWD, joinProcPath(pid, ""), n.listUserIDs()) {
		return Process{}, errNotListed
	}
	return n.Lookup(pid)
}

func (n native) listNames(previous []namedProcess, useCache bool) ([]namedProcess, error) {
	dir, entries, err := openDirectory("/proc")
	if err != nil {
		return nil, err
	}
	defer unix.Close(dir)
	kernelThreads := n.listKernelThreads()
	processes := make([]namedProcess, 0, len(entries))
	for _, pid := range parsePIDs(entries) {
		_, isKernelThread := slices.BinarySearch(kernelThreads, pid)
		if !isKernelThread {
			processes = append(processes, namedProcess{pid: pid})
		}
	}
	if len(processes) == 0 {
		return nil, report.Unsupported // the current process is missing, so /proc is not mounted
	}
	if useCache && isProcInCurrentNamespace() {
		copyCachedNames(processes, previous)
	}
	return processes, readMissingNames(dir, processes)
}

// parsePIDs returns the numeric elements of words in ascending order.
func parsePIDs(words []string) []int {
	pids := make([]int, 0, len(words))
	for _, word := range words {
		pid, err := strconv.Atoi(word)
		if err == nil {
			pids = append(pids, pid)
		}
	}
	slices.Sort(pids)
	return pids
}

// listKernelThreads lets listNames skip up to half of a desktop's processes. An incomplete list only costs time.
func (n native) listKernelThreads() []int {
	const kthreaddPID = 2
	parent, err := n.Lookup(kthreaddPID)
	if err != nil || parent.Name != "kthreadd" || parent.Parent != 0 {
		return nil // as in a container
	}
	children, _ := readTextAt(unix.AT_FDCWD, joinProcPath(kthreaddPID, "task/2/children"))
	return parsePIDs(strings.Fields(children))
}

// isProcInCurrentNamespace reports whether the PIDs in /proc are valid in system calls.
func isProcInCurrentNamespace() bool {
	self, err := os.Readlink("/proc/self")
	return err == nil && self == strconv.Itoa(os.Getpid())
}

// copyCachedNames copies from previous the name of each process whose CPU time is unchanged.
// A process cannot call exec or rename itself without running.
func copyCachedNames(processes, previous []namedProcess) {
	comparePID := func(p namedProcess, pid int) int { return cmp.Compare(p.pid, pid) }
	for i := range processes {
		p := &processes[i]
		p.cpuTime = readCPUTime(p.pid)
		index, isCached := slices.BinarySearchFunc(previous, p.pid, comparePID)
		if isCached && p.cpuTime != 0 && p.cpuTime == previous[index].cpuTime {
			p.name = previous[index].name
		}
	}
}

// readCPUTime opens no file, so it is much cheaper than readName. It returns 0 on error.
func readCPUTime(pid int) int64 {
	const kindBits, schedulerKind = 3, 2 // the clock ID encoding of clock_getcpuclockid(3)
	clock := int32(^pid<<kindBits | schedulerKind)
	var used unix.Timespec
	err := unix.ClockGettime(clock, &used)
	if err != nil {
		return 0
	}
	return used.Nano()
}

// readMissingNames uses up to maxNameReaders goroutines.
func readMissingNames(procDirectory int, processes []namedProcess) error {
	var missing []*namedProcess
	for i := range processes {
		if processes[i].name == "" {
			missing = append(missing, &processes[i])
		}
	}
	var nextIndex atomic.Int64
	readRemaining := func(context.Context) (struct{}, error) {
		for {
			next := int(nextIndex.Add(1)) - 1
			if next >= len(missing) {
				return struct{}{}, nil
			}
			err := missing[next].readName(procDirectory)
			if err != nil {
				return struct{}{}, err
			}
		}
	}
	readers := min(len(missing)/namesPerReader, runtime.GOMAXPROCS(0), maxNameReaders)
	if readers <= 1 {
		_, err := readRemaining(context.Background())
		return err
	}
	// The caller has its own deadline. Every job must return before procDirectory is closed.
	jobs := slices.Repeat([]deadline.Job[struct{}]{readRemaining}, readers)
	for _, outcome := range deadline.RunJobs(context.Background(), jobs...) {
		if outcome.Err != nil {
			return outcome.Err
		}
	}
	return nil
}

// readName leaves p.name empty if the process has exited.
func (p *namedProcess) readName(procDirectory int) error {
	comm, err := readSmallFile(procDirectory, strconv.Itoa(p.pid)+"/comm")
	if errors.Is(err, ErrExited) {
		return nil
	}
	p.name = strings.TrimSuffix(comm, "\n")
	return err
}

// listChildPIDs reads the list of each thread, because a child belongs to the thread that created it.
// Some kernels are built without these lists.
func (native) listChildPIDs(parent int) ([]int, error) {
	dir, threads, err := openDirectory(joinProcPath(parent, "task"))
	if err != nil {
		return nil, err
	}
	defer unix.Close(dir)
	var words []string
	for _, thread := range threads {
		children, err := readTextAt(dir, thread+"/children")
		if err != nil {
			return nil, err // the children of an exited thread move to another thread
		}
		words = append(words, strings.Fields(children)...)
	}
	pids := slices.Compact(parsePIDs(words))
	for _, pid := range pids {
		// If a child exits while the list is read, the kernel may skip the next one.
		err := unix.Access(joinProcPath(pid, ""), unix.F_OK)
		if err != nil {
			return nil, err
		}
	}
	return pids, nil
}
