package copilot

import (
	"cmp"
	"context"
	"os"
	"slices"
	"strconv"
	"time"

	"agentsview/report"
	"agentsview/sources/internal/disk"
	"agentsview/sources/internal/proc"
)

// findOrphanedIDs returns the recent sessions that may have been in a turn and have no claim.
func (h *homeReader) findOrphanedIDs() []string {
	var ids []string
	for id, entry := range h.openList {
		if entry.isBusy() && isDirectoryName(id) && !h.isClaimed(id) && h.isRecent(id) {
			ids = append(ids, id)
		}
	}
	if h.openList == nil { // 1.0.79 writes no openListFile, so a leftover lock is the only record
		for _, id := range h.listSessionIDs() {
			if !h.isClaimed(id) && h.isRecent(id) && len(h.listLockPIDs(id)) > 0 {
				ids = append(ids, id)
			}
		}
	}
	slices.Sort(ids)
	return ids
}

// isRecent reports whether the session may have been active within the time range of the query.
func (h *homeReader) isRecent(id string) bool {
	const tolerance = time.Second // modification times are imprecise
	modTime := disk.ModTime(h.joinSessionPath(id, eventsFile))
	return modTime.IsZero() || h.query.TimeRange.IncludesTime(modTime.Add(tolerance))
}

// searchOwner inspects the processes that the locks of an orphaned session name, whatever their names are.
// It adds their claims, and reports whether one of them may own the session without having a claim to it.
func (h *homeReader) searchOwner(id string) (mayBeOwned bool) {
	processes := h.machine.Processes
	for _, pid := range h.listLockPIDs(id) {
		candidates, err := processes.FilterByName(func(p proc.Process) bool {
			mayBeCopilot := p.MayBeNode() || p.HasName(agentName)
			return p.PID == pid || mayBeCopilot && processes.GetOwnPID(p.PID).PID == pid
		})
		mayBeOwned = mayBeOwned || err != nil || h.mayHaveInvisibleOwner(id, pid)
		for _, candidate := range candidates {
			err = h.addClaims(candidate)
			hasOtherSession := slices.Contains(h.result.AuxiliaryPIDs, candidate.PID)
			isUnmatchedCopilot := !hasOtherSession && isCopilotProcess(processes, candidate)
			mayBeOwned = mayBeOwned || err != nil || isUnmatchedCopilot
		}
	}
	return mayBeOwned
}

// mayHaveInvisibleOwner reports whether the lock of pid could belong to a process that is not in our process table.
func (h *homeReader) mayHaveInvisibleOwner(id string, pid int) bool {
	lock, err := os.Stat(h.joinSessionPath(id, "inuse."+strconv.Itoa(pid)+".lock"))
	return err == nil && h.machine.Processes.MayHaveInvisibleWriter(lock, h.machine.Home)
}

// addCrashedSession adds an orphaned session if its process exited during a turn.
// If mayBeOwned is true, a live process may still own it, so the state is inferred.
func (h *homeReader) addCrashedSession(ctx context.Context, id string, mayBeOwned bool) {
	path := h.joinSessionPath(id, eventsFile)
	entry, isInteractive := h.openList[id]
	r, err := h.loadRun(ctx, path, entry, nil)
	if disk.IsNotExist(err) {
		return // the session was deleted, or never prompted
	}
	hasEndedCleanly := r.last.kind == sessionShutDown || !r.isActive(h.machine.Now)
	if err == nil && hasEndedCleanly && !h.hasUnknownOwner {
		return
	}
	session, listed := h.newSession(id)
	if isInteractive {
		session.Via = report.ViaTerminal
	}
	session.SetState(report.Failed, report.Crashed)
	session.Inferred = mayBeOwned
	session.Since = r.last.timestamp
	session.Updated = cmp.Or(r.last.timestamp, disk.ModTime(path))
	if err != nil {
		h.result.Warn(path, err)
	}
	if err != nil || h.hasUnknownOwner {
		session.MarkUnreadable()
	}
	if mayBeOwned || h.hasUnknownOwner {
		session.Open = []string{} // not nil, which selects the default command: that could start a second copy
	}
	h.addSession(&session, listed)
}
