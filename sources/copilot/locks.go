package copilot

import (
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"agentsview/sources/internal/disk"
)

// The owner of a session writes inuse.PID.lock. Release 1.0.92 and later also keep inuse.PID.hold open.
// PID is the one in the owner's own namespace. Both files survive a crash.
const (
	lockPrefix    = "inuse."
	lockExtension = ".lock"
	holdExtension = ".hold"
)

func formatLockName(pid int, extension string) string {
	return lockPrefix + strconv.Itoa(pid) + extension
}

// hasPlainLock reports whether the session has a lock file of pid and no hold file.
// A lock file beside a hold file that is not open is stale.
func (h *homeReader) hasPlainLock(id string, pid int) bool {
	hasLock := disk.Exists(h.joinSessionPath(id, formatLockName(pid, lockExtension)))
	return hasLock && !disk.Exists(h.joinSessionPath(id, formatLockName(pid, holdExtension)))
}

// listLockPIDs returns the PIDs in the names of the session's lock and hold files.
func (h *homeReader) listLockPIDs(id string) []int {
	names, _ := disk.ListNames(h.joinSessionPath(id, "")) // reading eventsFile reports an unreadable directory
	var pids []int
	for _, name := range names {
		rest, isLock := strings.CutPrefix(name, lockPrefix)
		pid, err := strconv.Atoi(strings.TrimSuffix(rest, filepath.Ext(rest)))
		if isLock && err == nil {
			pids = append(pids, pid)
		}
	}
	return slices.Compact(pids)
}

// listSessionIDs lists sessionsDirectory at most once. Only releases without hold files or openListFile need it.
func (h *homeReader) listSessionIDs() []string {
	if h.sessionIDs == nil {
		h.sessionIDs, _ = h.result.ListNames(filepath.Join(h.path, sessionsDirectory)) // ListNames records the error
	}
	return h.sessionIDs
}
