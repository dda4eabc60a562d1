package claude

import (
	"cmp"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"agentsview/report"
	"agentsview/sources"
	"agentsview/sources/internal/disk"
	"agentsview/sources/internal/jsondoc"
	"agentsview/sources/internal/proc"
)

// A registry is the content of sessions/.
type registry struct {
	sessions     []session
	parked       []session          // the terminals whose conversation was moved into a job
	listErr      *fileError         // set if the directory could not be listed
	recordErrors map[int]*fileError // by PID
	// namespaceErr is set if the process of a record cannot be checked. The supervisor may be in the same namespace.
	namespaceErr *fileError
}

// A session is a record whose process is not known to have ended.
type session struct {
	sessionRecord
	pid         int        // in the name of the record
	localPID    int        // in this PID namespace; it differs from pid for a sandboxed process
	livenessErr *fileError // set if the process cannot be checked
}

// id returns the ID under which the session is reported.
func (r *sessionRecord) id() string { return cmp.Or(r.JobID, r.SessionID) }

func (r *sessionRecord) isInternal() bool {
	return r.isDaemon() || r.Spare || r.ParkedJobID != ""
}

func (r *sessionRecord) isDaemon() bool { return r.Kind == "daemon" || r.Kind == "daemon-worker" }

func (r *sessionRecord) hasKnownKind() bool { return r.Kind == "interactive" || r.Kind == "bg" }

func (r *sessionRecord) hasKnownStatus() bool {
	return slices.Contains([]sessionStatus{statusBusy, statusWaiting, statusIdle, statusShell}, r.Status)
}

func (r *sessionRecord) wasPrompted() bool { return !r.PromptedAt.IsZero() }

// hasStartedTurn is false for up to a second after a prompt, until the status changes to busy.
func (r *sessionRecord) hasStartedTurn() bool {
	return r.wasPrompted() && !r.PromptedAt.After(r.statusTime())
}

// isIdle is also true if the process has not written a status yet.
func (r *sessionRecord) isIdle() bool { return r.Status == statusIdle || r.Status == "" }

// conversationStartTime returns when the process started or resumed its current conversation.
func (r *sessionRecord) conversationStartTime() time.Time {
	return cmp.Or(r.SessionSince.Time, r.StartedAt.Time)
}

func (r *sessionRecord) via() report.Via {
	if r.Kind == "bg" {
		return report.ViaBackground
	}
	return parseEntrypoint(r.Entrypoint)
}

func parseEntrypoint(entrypoint string) report.Via {
	switch {
	case entrypoint == "cli":
		return report.ViaTerminal
	case entrypoint == "claude-vscode":
		return report.ViaEditor
	case strings.HasPrefix(entrypoint, "claude-desktop"):
		return report.ViaDesktop
	case strings.HasPrefix(entrypoint, "sdk-"):
		return report.ViaSDK
	}
	return ""
}

func (r *sessionRecord) statusTime() time.Time {
	return cmp.Or(r.StatusUpdatedAt.Time, r.StartedAt.Time)
}

func (p *profile) recordPath(pid int) string {
	const separator = string(os.PathSeparator)
	return p.home + separator + "sessions" + separator + strconv.Itoa(pid) + ".json"
}

// parseRecordName parses "<pid>.json". The directory also contains key files, which are never read.
func parseRecordName(fileName string) (pid int, isRecord bool) {
	digits, isJSON := strings.CutSuffix(fileName, ".json")
	if !isJSON {
		return 0, false
	}
	pid, err := strconv.Atoi(digits)
	return pid, err == nil && pid > 0
}

func (p *profile) readRegistry() {
	directory := p.joinPath("sessions")
	names, err := p.listNames(directory)
	if disk.IsNotExist(err) {
		// Other agents read skills from a profile, so its existence does not show that Claude Code is installed.
		hasProjects := disk.Exists(p.joinPath("projects"))
		p.result.Installed = p.result.Installed || hasProjects
		p.result.AddNote(directory, report.NotFound)
		return
	}
	p.result.Installed = true
	if err != nil {
		p.registry.listErr = &fileError{directory, err}
		return
	}

	sessions := make([]session, 0, len(names)/2) // each record has a key file
	p.registry.recordErrors = map[int]*fileError{}
	endedCount, internalCount := 0, 0
	for _, fileName := range names {
		pid, isRecord := parseRecordName(fileName)
		if !isRecord {
			continue
		}
		s, err := p.readSession(pid)
		if s.livenessErr != nil && p.query.TimeRange.IncludesTime(s.statusTime()) {
			p.registry.namespaceErr = s.livenessErr
		}
		switch {
		case hasEnded(err), disk.IsNotExist(err):
			endedCount++
		case err != nil:
			p.result.FailRecord(p.recordPath(pid), err, report.Gap{PID: pid})
			p.registry.recordErrors[pid] = &fileError{p.recordPath(pid), err}
		case s.isInternal():
			internalCount++
			p.addAuxiliaryPID(s.localPID)
			if s.ParkedJobID != "" && s.livenessErr == nil {
				p.registry.parked = append(p.registry.parked, s)
			}
		default:
			sessions = append(sessions, s)
		}
	}
	p.registry.sessions = removeSuperseded(sessions)
	p.result.AddCountNote(directory, report.LiveSessions, len(p.registry.sessions))
	p.addSkippedNote(directory, report.SkippedEnded, endedCount)
	p.addSkippedNote(directory, report.SkippedInternal, internalCount)
}

// readSession returns proc.ErrExited for a stale record.
func (p *profile) readSession(pid int) (session, error) {
	path := p.recordPath(pid)
	process, lookupErr := p.machine.Processes.Lookup(pid)
	// Without a local process the record is stale or a container's, and a container's expires with the time range.
	if hasEnded(lookupErr) && p.isBeforeTimeRange(path) {
		return session{}, proc.ErrExited
	}
	r, err := p.machine.Cache.Load(path, "record", func() (sessionRecord, error) { return p.readStableRecord(path, process) })
	if err != nil && hasEnded(lookupErr) && report.KindOf(err) != report.Unreadable {
		return session{}, proc.ErrExited // the process was killed during a write
	}
	if err != nil {
		return session{}, err
	}

	s := session{sessionRecord: r, pid: pid, localPID: pid}
	sandboxed, isSandboxed := p.findSandboxedProcess(&r, pid)
	if isSandboxed {
		s.localPID = sandboxed.PID
		return s, nil
	}
	err = p.checkOwner(&r, checkStart(process, lookupErr, r.ProcStart))
	if hasEnded(err) {
		p.addKilledSession(&r, path)
		return session{}, err
	}
	if err != nil {
		s.livenessErr = &fileError{p.joinPath("sessions"), err}
	}
	return s, nil
}

// addKilledSession reports a stale record, which a normal exit would have removed. A job has its own state.
func (p *profile) addKilledSession(r *sessionRecord, path string) {
	if r.isInternal() || r.JobID != "" || p.isBeforeTimeRange(path) {
		return
	}
	killed := sources.KilledSession{ID: report.NewID(r.SessionID)}
	separatorIndex := strings.LastIndex(r.Tmux, ".%")
	if separatorIndex >= 0 {
		killed.PaneID = r.Tmux[separatorIndex+1:]
		killed.StartTime = r.StartedAt.Time
	}
	p.result.Killed = append(p.result.Killed, killed)
}

// removeSuperseded removes each unverifiable record whose session is also running in a local process.
func removeSuperseded(sessions []session) []session {
	isRunningLocally := func(id string) bool {
		return slices.ContainsFunc(sessions, func(s session) bool { return s.livenessErr == nil && s.id() == id })
	}
	for i := len(sessions) - 1; i >= 0; i-- {
		if sessions[i].livenessErr != nil && isRunningLocally(sessions[i].id()) {
			sessions = slices.Delete(sessions, i, i+1)
		}
	}
	return sessions
}

// readStableRecord accepts an ordinary record of a running local process at once. Any other record could be a mix
// of two writes that is valid JSON, and is accepted only if a second read is identical.
func (p *profile) readStableRecord(path string, process proc.Process) (sessionRecord, error) {
	return disk.RetryPartialWrite(path, func() (sessionRecord, error) {
		first, err := readRecord(path)
		if err != nil || p.isOrdinaryRecord(&first, process) {
			return first, err
		}
		second, err := readRecord(path)
		if err == nil && second != first {
			return sessionRecord{}, report.Malformed
		}
		return second, err
	})
}

func (p *profile) isOrdinaryRecord(r *sessionRecord, process proc.Process) bool {
	isRunningLocally := process.PID != 0 && process.MatchesStartStamp(string(r.ProcStart)) && p.checkOwner(r, nil) == nil
	return isRunningLocally && r.hasKnownKind() && r.hasKnownStatus() && !r.isInternal()
}

func readRecord(path string) (sessionRecord, error) {
	var r sessionRecord
	err := jsondoc.DecodeFile(path, &r)
	if err == nil && r.id() == "" && !r.isDaemon() {
		return sessionRecord{}, report.Malformed
	}
	return r, err
}

// findError returns any error that could hide a live session, or nil. The error is already recorded as a problem.
func (r *registry) findError() *fileError {
	for _, corrupt := range r.recordErrors {
		return corrupt
	}
	return r.listErr
}
