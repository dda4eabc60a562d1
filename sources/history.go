package sources

import (
	"cmp"
	"context"
	"os"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"agentsview/report"
	"agentsview/report/usage"
	"agentsview/sources/deadline"
	"agentsview/sources/internal/disk"
)

// A HistoryReader is a Reader that can also list the sessions whose process has exited.
type HistoryReader interface {
	// ListEndedSessions is called at most once, after ListSessions and before LoadDetails, which must
	// accept its sessions too. It returns the root sessions that query selects and that ListSessions did not return.
	// Each has Alive false and the state in which its transcript ends; see MarkInterrupted.
	ListEndedSessions(ctx context.Context, query HistoryQuery) Result
}

// A HistoryQuery selects ended sessions by the time of their last activity, and optionally by ID.
type HistoryQuery struct {
	TimeRange report.TimeRange
	// MatchesID is nil to select every ID. Call it before opening a file, wherever the file name contains the ID.
	MatchesID func(report.ID) bool
	// IDPrefix, in lower case, begins every selected ID. It serves a file name that contains only part of the ID.
	IDPrefix string
}

// IncludesID reports whether the query selects id.
func (q HistoryQuery) IncludesID(id report.ID) bool { return q.MatchesID == nil || q.MatchesID(id) }

// A KilledSession is a session whose process exited without cleaning up.
type KilledSession struct {
	ID        report.ID
	PaneID    string    // the tmux pane, such as "%3", if the agent records it
	StartTime time.Time // of the process; set with PaneID
}

// MarkInterrupted sets the state of an ended session whose transcript stops in the middle of a turn.
func MarkInterrupted(session *report.Observation) {
	session.SetState(report.Done, report.Stopped)
	session.Inferred = true
	session.WasInterrupted = true
}

// A SubagentArchive is an Agent that can find the transcripts of all the subagents that a session has run.
type SubagentArchive interface {
	// ListSubagentRecords returns a Record that can be inspected for each subagent of root.
	// It omits those that it cannot read, which the caller detects by the number of subagent calls.
	ListSubagentRecords(ctx context.Context, machine *Machine, root *report.Observation) []report.Record
}

// A UsageScanner is an Agent that records the tokens of its requests.
type UsageScanner interface {
	// ScanUsage adds to scan every request in scan.Homes that may be at or after scan.From.
	ScanUsage(ctx context.Context, scan *UsageScan)
}

// A UsageScan collects the requests of one agent. Its methods are safe for concurrent use.
type UsageScan struct {
	Machine  *Machine
	Homes    []string
	From     time.Time // zero for the entire history
	Progress *Progress

	mutex    sync.Mutex
	isClosed bool
	result   UsageResult
}

// A UsageResult is what a UsageScan collected. It is partial if Log has problems.
type UsageResult struct {
	Requests usage.Set
	Limits   []report.Limit
	Log
}

// Progress counts the bytes of history of all agents.
type Progress struct{ TotalBytes, ScannedBytes atomic.Int64 }

// AddRecords adds requests, which may repeat those of other calls.
func (s *UsageScan) AddRecords(records ...usage.Record) {
	s.update(func(result *UsageResult) {
		for _, record := range records {
			result.Requests.Add(record)
		}
	})
}

// AddLimits adds observations of limit windows. The monitor sets their Harness.
func (s *UsageScan) AddLimits(limits ...report.Limit) {
	s.update(func(result *UsageResult) {
		result.Limits = report.MergeLimits(append(result.Limits, limits...), s.Machine.Now)
	})
}

// Fail records that path could not be read completely. It ignores nil, and a file that does not exist.
func (s *UsageScan) Fail(path string, err error) {
	if err == nil || disk.IsNotExist(err) {
		return
	}
	if report.KindOf(err) == report.Timeout {
		path = "" // one problem stands for all remaining files
	}
	s.update(func(result *UsageResult) { result.Warn(path, err) })
}

func (s *UsageScan) update(modify func(*UsageResult)) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if !s.isClosed {
		modify(&s.result)
	}
}

// Close returns the result. A scanner that has outlived its deadline can no longer modify it.
func (s *UsageScan) Close() *UsageResult {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.isClosed = true
	return &s.result
}

// ScanFiles calls parse on every core, for each path that was modified at or after s.From.
// It adds the records that parse returns, even together with an error.
func (s *UsageScan) ScanFiles(ctx context.Context, paths []string, parse func(path string) ([]usage.Record, error)) {
	sizes := make([]int64, len(paths))
	err := RunParallel(ctx, len(paths), func(index int) {
		info, err := os.Stat(paths[index])
		s.Fail(paths[index], err)
		if err == nil && !info.ModTime().Before(s.From) {
			sizes[index] = max(info.Size(), 1) // a file that is not regular has no size, and must be reported
			s.Progress.TotalBytes.Add(sizes[index])
		}
	})
	s.Fail("", err)
	err = RunParallel(ctx, len(paths), func(index int) {
		if sizes[index] == 0 {
			return
		}
		records, err := parse(paths[index])
		s.AddRecords(records...)
		s.Fail(paths[index], err)
		s.Progress.ScannedBytes.Add(sizes[index])
	})
	s.Fail("", err)
}

// RunParallel calls work for each index below count, on every core. It returns the error of ctx
// if that ended before all calls were made, and report.Internal if a call panicked.
func RunParallel(ctx context.Context, count int, work func(index int)) error {
	var nextIndex atomic.Int64
	errs := make([]error, min(runtime.GOMAXPROCS(0), count))
	runWorker := func() error {
		for index := int(nextIndex.Add(1) - 1); index < count; index = int(nextIndex.Add(1) - 1) {
			if ctx.Err() != nil {
				return ctx.Err()
			}
			work(index)
		}
		return nil
	}
	var workers sync.WaitGroup
	for i := range errs {
		workers.Go(func() { errs[i] = deadline.RecoverPanic(runWorker) })
	}
	workers.Wait()
	return cmp.Or(errs...)
}
