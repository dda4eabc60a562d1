package claude

import (
	"cmp"
	"time"

	"agentsview/report"
	"agentsview/sources/internal/disk"
	"agentsview/sources/internal/jsondoc"
)

// startupGracePeriod is how long a new job may be missing from the roster, and a new record may have no status.
const startupGracePeriod = 5 * time.Second

func (p *profile) loadRoster() *roster {
	if p.cachedRoster != nil {
		return p.cachedRoster
	}
	path := p.joinPath("daemon", "roster.json")
	p.cachedRoster = &roster{}
	err := jsondoc.DecodeFile(path, p.cachedRoster)
	if err == nil && p.cachedRoster.Workers == nil {
		err = report.Unsupported
	}
	if err != nil && !disk.IsNotExist(err) {
		p.log.Warn(path, err)
		p.cachedRoster.readErr = &fileError{path, err}
	}
	return p.cachedRoster
}

// mayBeSupervised reports whether a job with an old state.json could still be running, as a server is.
func (p *profile) mayBeSupervised(id string) bool {
	roster := p.loadRoster()
	_, isListed := roster.Workers[id]
	return isListed || roster.readErr != nil
}

// isHosted reports whether an unfinished job without a session record is running: it is a shell job, is
// starting, or is being respawned. If the error is not nil, the result is unknown.
func (p *profile) isHosted(j *job) (bool, *fileError) {
	if p.machine.Now.Sub(j.CreatedAt.Time).Abs() < startupGracePeriod {
		return true, nil
	}
	roster := p.loadRoster()
	entry, isListed := roster.Workers[j.id]
	if roster.readErr != nil || !isListed {
		return false, roster.readErr
	}
	err := p.checkProcess(entry.PID, entry.ProcStart)
	if err == nil {
		return true, nil
	}
	if !hasEnded(err) {
		return false, &fileError{p.joinPath("daemon", "roster.json"), err}
	}
	supervisorPID, supervisorErr := p.findSupervisorPID()
	if supervisorPID != 0 {
		return true, nil
	}
	// The roster has no pidDomain, so only the session records can show that its PIDs are from another namespace.
	return false, cmp.Or(supervisorErr, p.registry.namespaceErr, p.checkWorkerNamespace(entry))
}

// findSupervisorPID returns 0 if no supervisor is running, or if that cannot be determined.
func (p *profile) findSupervisorPID() (int, *fileError) {
	path := p.joinPath("daemon.lock")
	var lock supervisorLock
	err := jsondoc.DecodeFile(path, &lock)
	if err == nil {
		err = p.checkProcess(lock.PID, lock.ProcStart)
	}
	switch {
	case err == nil:
		return lock.PID, nil
	case hasEnded(err), disk.IsNotExist(err):
		return 0, nil
	}
	return 0, &fileError{path, err}
}

// checkWorkerNamespace reads the worker's record, which readRegistry may have skipped because of its age.
func (p *profile) checkWorkerNamespace(entry rosterEntry) *fileError {
	r, err := readRecord(p.recordPath(entry.WorkerPID))
	if err != nil {
		return nil // readRegistry has reported the error if the process could be running
	}
	err = p.checkOwner(&r, p.checkProcess(entry.WorkerPID, r.ProcStart))
	if err == nil || hasEnded(err) {
		return nil
	}
	return &fileError{p.joinPath("sessions"), err}
}

// findWorkerError returns an error that could hide the session record of the job's worker, or nil.
func (p *profile) findWorkerError(j *job) *fileError {
	registryErr := p.registry.findError()
	if registryErr == nil || j.isShell() {
		return nil
	}
	roster := p.loadRoster()
	entry, isListed := roster.Workers[j.id]
	isRosterUnavailable := roster.Workers == nil || roster.readErr != nil
	switch {
	case isListed && entry.WorkerPID != 0:
		return cmp.Or(p.registry.listErr, p.registry.recordErrors[entry.WorkerPID])
	case isListed, isRosterUnavailable && !j.isInactive():
		return registryErr
	}
	return nil
}
