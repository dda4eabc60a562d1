// Package zellij reports the panes that the opencode-zellij plugin tracks, and finds and focuses Zellij panes. It was tested
// against Zellij 0.43.1. The support for 0.44 and later, and for the plugin's file (0.3.0), follows their documentation.
//
// The plugin records no session ID, so each of its panes is a separate row.
package zellij

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"

	"agentsview/report"
	"agentsview/sources"
	"agentsview/sources/deadline"
	"agentsview/sources/internal/disk"
	"agentsview/sources/internal/jsondoc"
	"agentsview/sources/internal/proc"
	"agentsview/sources/panes"
)

const name = "zellij"

// NewSource reads the panes that the plugin tracks.
func NewSource() sources.Source {
	return sources.Source{Name: name, ProbePaths: listPluginFiles, NewReader: func(m *sources.Machine) sources.Reader {
		return sources.ListFunc(func(ctx context.Context, _ sources.Query) sources.Result { return listSessions(ctx, m) })
	}}
}

func listSessions(ctx context.Context, m *sources.Machine) sources.Result {
	var result sources.Result
	// Zellij is queried only if the plugin lists a running pane.
	live := sync.OnceValue(func() livePanes { return listLivePanes(ctx, m, &result) })
	for _, path := range listPluginFiles(m) {
		addTrackedPanes(&result, path, live)
	}
	return result
}

// listPluginFiles omits XDG_CONFIG_HOME, which the plugin ignores.
func listPluginFiles(m *sources.Machine) []string {
	const file = "zellij.json"
	return disk.DeduplicatePaths(disk.JoinPath(m.Getenv("OPENCODE_CONFIG_DIR"), file), m.JoinHome(".config/opencode/"+file))
}

func addTrackedPanes(result *sources.Result, path string, live func() livePanes) {
	file, err := disk.RetryPartialWrite(path, func() (pluginFile, error) { return readPluginFile(path) })
	if disk.IsNotExist(err) {
		result.AddNote(path, report.NotFound)
		return
	}
	if err != nil {
		result.Fail(path, err)
		return
	}
	rowCount, endedCount := 0, 0
	for _, ref := range slices.Sorted(maps.Keys(file.Panes)) {
		var tracked trackedPane
		err := jsondoc.Decode(file.Panes[ref], &tracked)
		if err != nil || len(tracked.Command) == 0 {
			result.FailRecord(path, report.Malformed, report.Gap{ID: report.NewID(ref)})
			continue
		}
		s, isRow := tracked.toObservation(ref, live)
		if !isRow {
			endedCount++
			continue
		}
		s.Updated = cmp.Or(tracked.lastEventTime(), disk.ModTime(path))
		result.Sessions = append(result.Sessions, s)
		rowCount++
	}
	result.AddCountNote(path, report.Panes, rowCount)
	result.AddCountNote(path, report.SkippedEnded, endedCount)
}

func readPluginFile(path string) (pluginFile, error) {
	var file pluginFile
	err := jsondoc.DecodeFile(path, &file)
	if err == nil && file.Panes == nil {
		return file, report.Malformed
	}
	return file, err
}

// livePanes are the terminals of every running server.
type livePanes struct {
	panes      []livePane
	isComplete bool // every server was found and listed
}

type livePane struct {
	pane
	server server
}

// listLivePanes finds servers by process, because a killed server leaves its files. It queries them
// concurrently, so that a stalled server does not delay the others.
func listLivePanes(ctx context.Context, m *sources.Machine, result *sources.Result) livePanes {
	live := livePanes{isComplete: true}
	processes, err := m.Processes.FilterByName(func(p proc.Process) bool { return p.HasName(name) })
	if err != nil {
		result.Warn("", err)
		live.isComplete = false
	}
	jobs := make([]deadline.Job[[]livePane], len(processes))
	for i, p := range processes {
		jobs[i] = func(ctx context.Context) ([]livePane, error) { return listServerPanes(ctx, m, p) }
	}
	for _, outcome := range deadline.RunJobs(ctx, jobs...) {
		live.panes = append(live.panes, outcome.Value...)
		if outcome.Err != nil {
			result.Warn("", outcome.Err)
			live.isComplete = false
		}
	}
	return live
}

func listServerPanes(ctx context.Context, m *sources.Machine, p proc.Process) ([]livePane, error) {
	s, err := findServer(m.Processes, p)
	if s == "" {
		return nil, err
	}
	s = s.resolveRename(ctx, p)
	terminals, err := s.listTerminals(ctx, m)
	if err != nil && panes.IsServerExiting(ctx, m, p) {
		return nil, nil
	}
	live := make([]livePane, len(terminals))
	for i, terminal := range terminals {
		live[i] = livePane{pane: terminal, server: s}
	}
	return live, err
}
