package sources

import (
	"context"
	"slices"

	"agentsview/report"
	"agentsview/report/redact"
	"agentsview/sources/internal/disk"
)

// A Result is the result of Reader.ListSessions. A session that is neither in
// Sessions nor covered by one of Gaps does not exist.
//
// Every error must be passed to Fail, FailRecord or Warn, according to the sessions it could
// hide. A session whose state the error could change must also be marked with MarkUnreadable.
type Result struct {
	Sessions []report.Observation // includes subagents; the monitor modifies them in place
	Gaps     []report.Gap
	Log
	// Limits holds the limit windows in the records of Sessions. The monitor sets the Harness for an agent.
	Limits []report.Limit

	// Killed lists the sessions within the time range that left a record or a lock of an exited process.
	// The monitor reads them through HistoryReader, and lists one as crashed while its pane exists.
	Killed []KilledSession

	// AuxiliaryPIDs lists the agent's processes that need no session: clients, daemons
	// and spare workers. The monitor reports every other process that has no session.
	AuxiliaryPIDs []int
	// UnmatchedProcesses is set by the monitor.
	UnmatchedProcesses []report.UnmatchedProcess

	// WatchedPaths adds to AgentInfo.WatchedPaths the absolute paths that depend on the sessions or the date.
	WatchedPaths []string
	// ChangeProbes has one element for each input that is neither a file nor a process, such as a service.
	ChangeProbes []ChangeProbe

	Installed bool
	Version   string // the highest version in any record
	// Programs is set by a Source that reports several agents. An Agent sets Installed and Version.
	Programs []report.Program
}

// A ChangeProbe reports whether an input of a Result may have changed. It is called after the Reader is closed.
type ChangeProbe func(context.Context) bool

// Fail records that file, which may be empty, could not be read, so any session may be missing.
// If file is inside a home, the monitor restricts the gap to the sessions of that home.
func (r *Result) Fail(file string, err error) {
	r.FailRecord(file, err, report.Gap{Home: redact.NewPath(file)})
}

// FailRecord records that the file of one session could not be read. The gap
// identifies the session by ID, or by PID if the ID is stored only in file.
func (r *Result) FailRecord(file string, err error, gap report.Gap) {
	r.Warn(file, err)
	if !slices.Contains(r.Gaps, gap) {
		r.Gaps = append(r.Gaps, gap)
	}
}

// ListNames returns the entry names of a session directory. It passes every error
// other than a missing directory to Fail before returning it.
func (r *Result) ListNames(directory string) ([]string, error) {
	names, err := disk.ListNames(directory)
	if err != nil && !disk.IsNotExist(err) {
		r.Fail(directory, err)
	}
	return names, err
}

// RecordVersion raises r.Version to version.
func (r *Result) RecordVersion(version string) { r.Version = MaxVersion(r.Version, version) }

// A Log collects the problems and the doctor notes of a read.
type Log struct {
	Problems []report.Problem
	Notes    []report.Note
}

// Warn records that file could not be read, and that this hides no session.
func (l *Log) Warn(file string, err error) {
	l.AddProblems([]report.Problem{report.NewProblem(file, err)})
}

// AddProblems adds each of problems that l does not have yet.
func (l *Log) AddProblems(problems []report.Problem) {
	for _, problem := range problems {
		if !slices.Contains(l.Problems, problem) {
			l.Problems = append(l.Problems, problem)
		}
	}
}

// AddNote records a finding about path, which may be empty, for doctor.
func (l *Log) AddNote(path string, finding report.Finding) { l.AddCountNote(path, finding, 0) }

// AddCountNote is AddNote for a finding that has a count.
func (l *Log) AddCountNote(path string, finding report.Finding, count int) {
	l.Notes = append(l.Notes, report.Note{Path: redact.NewPath(path), Finding: finding, Count: count})
}
