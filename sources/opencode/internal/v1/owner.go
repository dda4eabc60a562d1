package v1

import (
	"errors"
	"maps"
	"slices"
	"strings"
	"time"

	"agentsview/report"
	"agentsview/report/redact"
	"agentsview/sources"
	"agentsview/sources/internal/proc"
	"agentsview/sources/opencode/internal/process"
)

// V1 does not store which process runs a turn, and a crash leaves the same rows as a live
// turn. The log offset of a process identifies its run ID, and the log maps sessions to run IDs.

// An owner is the process that runs an open step.
type owner struct {
	evidence ownerEvidence
	via      report.Via // empty if the candidates differ

	// Set for ownerConfirmed.
	pid             int
	logPath         string
	entry           logEntry // the last one of the session
	isNewerThanStep bool     // by the wall clock, which may have stepped

	// Set for ownerUnknown.
	errPath string
	err     error
}

type ownerEvidence uint8

// In ascending precedence.
const (
	ownerExited         ownerEvidence = iota
	ownerProbablyExited               // no visible process fits, which is no proof
	ownerUnknown                      // the process table or the log could not be read
	ownerPossible                     // a live process could be running the step
	ownerConfirmed
)

// An ownerResolver finds the owners of the open turns of one database.
type ownerResolver struct {
	machine    *sources.Machine
	candidates []candidate
	logs       map[string]logScan  // by path
	entries    map[string]logEntry // by session ID, from all logs
	fallback   owner               // for a step that no candidate runs
}

type logScan struct {
	entries map[string]logEntry // by session ID
	err     error               // non-nil if entries may be incomplete
}

// A candidate is a host that has, or may have, the database open.
type candidate struct {
	process.Host
	hasUnreadableFiles bool
	logPath            string   // empty if it has no log open
	lastEntry          logEntry // zero if it has not logged yet
	lastEntryErr       error
}

// newOwnerResolver receives the start of each open step, by session ID.
func (c *Classifier) newOwnerResolver(openTurns map[string]time.Time) *ownerResolver {
	r := &ownerResolver{machine: c.Machine, logs: map[string]logScan{}, entries: map[string]logEntry{}}
	if len(openTurns) == 0 {
		return r
	}
	database := c.Table.Database
	candidates, err := c.listCandidates()
	if len(candidates) == 0 {
		// A holder without the log is another program, such as sqlite3.
		renamed := c.inspectHosts(c.ListRenamedHolders(database.File))
		candidates = slices.DeleteFunc(renamed, func(holder candidate) bool { return holder.logPath == "" })
	}
	r.candidates = candidates
	switch {
	case err != nil:
		r.fallback = owner{evidence: ownerUnknown, err: err}
	case len(r.candidates) == 0 && c.HasInvisibleHolder(database.File):
		// An invisible holder is undetectable if a visible one also exists; its turns are then inferred to have crashed.
		r.fallback = owner{evidence: ownerUnknown, errPath: database.Path, err: report.Unsupported}
	}
	r.scanLogs(openTurns)
	return r
}

// listCandidates may return some candidates together with an error.
func (c *Classifier) listCandidates() ([]candidate, error) {
	hosts, err := c.ListV1Hosts()
	if c.candidates == nil {
		c.candidates = c.inspectHosts(hosts)
	}
	return c.candidates, err
}

// inspectHosts omits clients, hosts of another database, and processes that have exited.
func (c *Classifier) inspectHosts(hosts []process.Host) []candidate {
	var candidates []candidate
	for _, host := range hosts {
		files, err := c.ListOpenFiles(host.PID)
		switch {
		case errors.Is(err, proc.ErrExited):
		case err != nil:
			candidates = append(candidates, candidate{Host: host, hasUnreadableFiles: true})
		case process.ContainsPath(files, c.Table.Database.Path):
			candidates = append(candidates, newCandidate(c.Machine.Processes, host, files))
		}
	}
	return candidates
}

func newCandidate(processes *proc.Table, host process.Host, files []proc.OpenFile) candidate {
	c := candidate{Host: host}
	// A process has several descriptors for the log, and writes to only one.
	var maxOffset int64
	for _, file := range files {
		if !strings.HasSuffix(file.Path, logPathSuffix) {
			continue
		}
		c.logPath = file.Path
		offset, err := processes.Offset(host.PID, file.FD)
		if err != nil && !errors.Is(err, proc.ErrExited) {
			c.lastEntryErr = err
		}
		maxOffset = max(maxOffset, offset)
	}
	if c.logPath != "" && c.lastEntryErr == nil {
		c.lastEntry, c.lastEntryErr = readEntryBefore(c.logPath, maxOffset)
	}
	return c
}

// estimateStart returns a lower bound on the timestamps that c has recorded.
func (c *candidate) estimateStart(now time.Time) time.Time {
	lastWrite := c.lastEntry.timestamp
	hasClockStepped := !lastWrite.IsZero() && !c.StartedBefore(lastWrite)
	if hasClockStepped {
		return lastWrite.Add(-now.Sub(c.Started))
	}
	return c.Started
}

func (r *ownerResolver) scanLogs(openTurns map[string]time.Time) {
	for _, c := range r.candidates {
		_, isScanned := r.logs[c.logPath]
		if c.logPath != "" && !isScanned {
			entries, err := readSessionEntries(c.logPath, openTurns)
			r.logs[c.logPath] = logScan{entries, err}
			maps.Copy(r.entries, entries)
		}
	}
}

func (r *ownerResolver) findOwner(sessionID string, directory redact.Path, stepStart time.Time) owner {
	best := r.fallback
	if best.evidence != ownerExited && !stepStart.After(r.machine.Processes.BootTime()) {
		best = owner{evidence: ownerProbablyExited}
	}
	for i := range r.candidates {
		current := r.evaluateCandidate(&r.candidates[i], sessionID, directory, stepStart)
		current.via = r.candidates[i].Via()
		switch {
		case current.evidence > best.evidence:
			best = current
		case current.evidence == best.evidence && current.via != best.via:
			best.via = ""
		}
	}
	return best
}

// evaluateCandidate returns ownerProbablyExited if c does not run the step.
func (r *ownerResolver) evaluateCandidate(c *candidate, sessionID string, directory redact.Path, stepStart time.Time) owner {
	log := r.logs[c.logPath]
	entry := log.entries[sessionID]
	isNewerThanStep := !c.StartedBefore(stepStart)
	mayNotBeLoggedYet := r.machine.Now.Sub(stepStart) < logDelay
	var result owner
	switch {
	case entry.runID != "" && entry.runID == c.lastEntry.runID:
		return owner{evidence: ownerConfirmed, pid: c.PID, logPath: c.logPath, entry: entry, isNewerThanStep: isNewerThanStep}
	case c.hasUnreadableFiles, mayNotBeLoggedYet:
		result = owner{evidence: ownerPossible}
	case entry.runID != "" && c.lastEntryErr != nil:
		result = owner{evidence: ownerUnknown, errPath: c.logPath, err: c.lastEntryErr}
	case r.entries[sessionID].runID != "":
		// The run is not this process, but could be a renamed or invisible one.
		return owner{evidence: ownerProbablyExited}
	case log.err != nil:
		result = owner{evidence: ownerUnknown, errPath: c.logPath, err: log.err}
	case c.CanRunIn(r.machine.Processes, directory):
		result = owner{evidence: ownerPossible}
	default:
		// A TUI can also resume a session of another project, so its directory is no proof.
		return owner{evidence: ownerProbablyExited}
	}
	if isNewerThanStep {
		return owner{evidence: ownerProbablyExited}
	}
	return result
}

func (o owner) hasExited() bool { return o.evidence <= ownerProbablyExited }

// isResumingAt reports whether o is a later process that has started a step for the prompt at promptedAt.
func (o owner) isResumingAt(promptedAt time.Time) bool {
	return o.isNewerThanStep && o.entry.isStepStart && !o.entry.timestamp.Before(promptedAt)
}
