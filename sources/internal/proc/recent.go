package proc

// maxRecentPIDs is the number of lookups that cost about as much as a scan of all names.
const maxRecentPIDs = 256

// A pidAllocator is a System that assigns PIDs in ascending order, and reports the last one.
type pidAllocator interface {
	readLastPID() int
}

// ReadLastPID returns the PID that was assigned last, or 0 if that is unknown.
func (t *Table) ReadLastPID() int {
	allocator, reportsLastPID := t.System.(pidAllocator)
	if !reportsLastPID {
		return 0
	}
	return allocator.readLastPID()
}

// FilterRecent is FilterByName for the processes that started between two calls of ReadLastPID.
// It may also return older processes, and threads.
func (t *Table) FilterRecent(earlierPID, laterPID int, matches func(Process) bool) ([]Process, error) {
	count := laterPID - earlierPID // negative after the PIDs have wrapped around
	if t.index == nil || earlierPID == 0 || count < 0 || count > maxRecentPIDs {
		return t.FilterByName(matches)
	}
	pids := make([]int, count)
	for i := range pids {
		pids[i] = laterPID - i
	}
	return t.lookupMatching(pids, matches)
}
