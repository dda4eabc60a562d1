package copilot

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"agentsview/report"
	"agentsview/sources/internal/disk"
	"agentsview/sources/internal/proc"
)

// A claimEvidence is what associates a session with a process. A higher value is stronger.
type claimEvidence int

const (
	// byLockPID is a lock file with the PID of the process, which an earlier process with that PID may have left.
	byLockPID claimEvidence = iota
	// byForegroundLog is a resumed or forked session, which has no lock until its first prompt.
	byForegroundLog
	// byLockAndLog is a lock file of a session that the log of the process names.
	byLockAndLog
	byHoldFile
)

// A claim associates a session with a live process.
type claim struct {
	id             string
	owner          proc.Process
	evidence       claimEvidence
	foregroundTime time.Time // set for byForegroundLog
}

// addClaims adds the claims of owner to h.claims. It returns an error if the files of a live owner cannot be listed.
func (h *homeReader) addClaims(owner proc.Process) error {
	processes := h.machine.Processes
	var files []proc.OpenFile
	for _, root := range h.roots {
		held, err := processes.ListHeldFiles(owner.PID, root)
		if err != nil && !processes.HasExited(owner.PID) {
			return err
		}
		files = append(files, held...)
	}
	if len(files) == 0 {
		return nil // a launcher, or a process of another home
	}
	claims := h.listProcessClaims(owner, files)
	for _, c := range claims {
		h.addClaim(c)
	}
	if len(claims) > 0 {
		// Its sessions may all be listed under another process that shares them.
		h.result.AuxiliaryPIDs = append(h.result.AuxiliaryPIDs, owner.PID)
	} else if isCopilotProcess(processes, owner) && !isServer(processes, owner) {
		h.hasUnmatchedProcess = true
	}
	return nil
}

// addClaim keeps one claim per session. It prefers the stronger evidence, then the newer process.
func (h *homeReader) addClaim(c claim) {
	index := slices.IndexFunc(h.claims, func(other claim) bool { return other.id == c.id })
	if index < 0 {
		h.claims = append(h.claims, c)
		return
	}
	existing := h.claims[index]
	if cmp.Or(cmp.Compare(c.evidence, existing.evidence), c.owner.Started.Compare(existing.owner.Started)) > 0 {
		h.claims[index] = c
	}
}

func (h *homeReader) isClaimed(id string) bool {
	return slices.ContainsFunc(h.claims, func(c claim) bool { return c.id == id })
}

// listProcessClaims derives the claims of owner from the files that it has open in the home.
func (h *homeReader) listProcessClaims(owner proc.Process, files []proc.OpenFile) []claim {
	ownPID := h.machine.Processes.GetOwnPID(owner.PID).PID
	var claims []claim
	var log processLog
	for _, file := range files {
		directoryName := filepath.Base(filepath.Dir(file.Path))
		fileName := filepath.Base(file.Path)
		switch {
		case fileName == formatLockName(ownPID, holdExtension):
			claims = append(claims, claim{id: directoryName, owner: owner, evidence: byHoldFile})
		case directoryName == logsDirectory && isProcessLogName(fileName, ownPID):
			log = processLog{path: file.Path}
		}
	}
	hasHoldFiles := len(claims) > 0

	id, foregroundTime, err := log.findForegroundSession()
	if err != nil {
		h.result.FailRecord(log.path, err, report.Gap{PID: owner.PID})
	}
	foreground := claim{id: id, owner: owner, evidence: byForegroundLog, foregroundTime: foregroundTime}
	if id != "" {
		if !hasHoldFiles && h.hasPlainLock(id, ownPID) {
			foreground.evidence = byLockAndLog
		}
		claims = append(claims, foreground)
	}
	mayUsePlainLocks := !hasHoldFiles && (id == "" || foreground.evidence == byLockAndLog)
	if mayUsePlainLocks {
		claims = append(claims, h.listPlainLockClaims(owner, ownPID, log)...)
	}
	return claims
}

// listPlainLockClaims finds the sessions of a release that keeps no hold file open, such as 1.0.79.
func (h *homeReader) listPlainLockClaims(owner proc.Process, ownPID int, log processLog) []claim {
	var claims []claim
	for _, id := range h.listSessionIDs() {
		// An unprompted session is listed only while it is in the foreground.
		isPromptedAndLocked := h.hasPlainLock(id, ownPID) && disk.Exists(h.joinSessionPath(id, eventsFile))
		if !isPromptedAndLocked {
			continue
		}
		lockTime := disk.ModTime(h.joinSessionPath(id, formatLockName(ownPID, lockExtension)))
		switch {
		case log.namesSession(id):
			claims = append(claims, claim{id: id, owner: owner, evidence: byLockAndLog})
		case !lockTime.Before(log.getCreationTime()):
			claims = append(claims, claim{id: id, owner: owner, evidence: byLockPID})
		}
	}
	return claims
}

// isDirectoryName rejects an id that would resolve outside sessionsDirectory.
func isDirectoryName(id string) bool {
	return filepath.IsLocal(id) && filepath.Base(id) == id && !strings.HasPrefix(id, ".")
}
