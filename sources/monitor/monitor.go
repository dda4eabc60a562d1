// Package monitor reads every source under one deadline, merges the results into a
// snapshot, and records what could not be read. It is read-only. Start at pipeline.run.
package monitor

import (
	"context"
	"slices"
	"time"

	"agentsview/report"
	"agentsview/sources"
	"agentsview/sources/internal/proc"
	"agentsview/sources/panes"
)

// A Monitor holds the sources and the system interfaces to read them with. It has no mutable state.
type Monitor struct {
	Agents   []sources.Agent
	Sources  []sources.Source
	Managers []panes.Manager

	Environment sources.Environment
	Now         func() time.Time
	Processes   proc.System // nil selects the native system
	PID         int         // of this process
}

// A Request describes the snapshot to take.
type Request struct {
	Fields      sources.Fields
	Since       time.Duration // how long a finished session is listed
	All         bool          // includes older and hidden sessions
	Ended       bool          // includes the sessions whose process has exited; All implies it
	LocatePanes bool
	Timeout     time.Duration // for one snapshot
	Scope       Scope

	// OmitsReplyBodies retains only the summary of each reply, which saves memory in a long list.
	OmitsReplyBodies bool

	// HistoryTimeout, if set, replaces Timeout while history is searched.
	HistoryTimeout time.Duration

	// MatchesEndedID, if set, includes the ended sessions that it selects, at any age, while no listed session matches.
	MatchesEndedID func(report.ID) bool
	// TracksExits includes, once, each session that was live when the tmux marks last ran and has exited since.
	TracksExits bool

	// Metrics, if set, holds the numbers that the calling agent has passed to this process.
	Metrics *sources.Metrics
	// ReadsMetrics queries the pane manager for the stored metrics. LocatePanes implies it, at no extra cost.
	ReadsMetrics bool

	// Hide, if set, selects the sessions to mark as hidden.
	Hide func(*report.Session) bool
	// Diagnostics also reads the sources that are not installed, to report the paths that were checked.
	Diagnostics bool

	Homes    map[string][]string // additional homes, by agent name
	Disabled map[string]bool     // by source name
	Remotes  []sources.Source
	// Settings is the result of loading the settings. Each snapshot reports it as one more source.
	Settings report.SourceReport
}

// A Scope restricts a snapshot by directory. The zero value includes every session.
type Scope struct {
	Directory string // absolute; includes only the sessions at or under it
	Project   bool   // extends Directory to its repository and all worktrees
	Others    bool   // excludes the session that runs this program
}

// Snapshot reads every source once.
func (m *Monitor) Snapshot(ctx context.Context, request Request) report.Snapshot {
	p := m.newPipeline(request, &sharedState{})
	p.run(ctx)
	return p.snapshot
}

// An UnscopedResult is a snapshot with and without the scope of its request.
type UnscopedResult struct {
	Scoped, Unscoped report.Snapshot
	// Machine holds the pane listings that the snapshot fetched.
	Machine *sources.Machine
}

// SnapshotUnscoped is Snapshot for a caller that also needs the sessions outside request.Scope.
func (m *Monitor) SnapshotUnscoped(ctx context.Context, request Request) UnscopedResult {
	p := m.newPipeline(request, &sharedState{})
	p.retainsOutOfScope = true
	p.run(ctx)
	result := UnscopedResult{Unscoped: p.snapshot, Machine: p.machine}
	p.retainFamilies(p.isInScope)
	p.publishSessions()
	result.Scoped = p.snapshot
	return result
}

// NewMachine returns a Machine with the current time and an empty process cache.
func (m *Monitor) NewMachine() *sources.Machine {
	system := m.Processes
	if system == nil {
		system = proc.Native(m.Environment.Home)
	}
	return &sources.Machine{Environment: m.Environment, Now: m.Now(), Processes: proc.NewTable(system)}
}

// ListEnabledManagers returns the pane managers that request does not disable.
func (m *Monitor) ListEnabledManagers(request Request) []panes.Manager {
	isDisabled := func(manager panes.Manager) bool { return request.Disabled[manager.Name()] }
	return slices.DeleteFunc(slices.Clone(m.Managers), isDisabled)
}
