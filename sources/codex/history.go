package codex

import (
	"cmp"
	"context"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"agentsview/report"
	"agentsview/sources"
	"agentsview/sources/internal/disk"
)

const (
	archiveDirectory = "archived_sessions"
	// dateDepth is the number of directories in YYYY/MM/DD.
	dateDepth = 3
)

var _ sources.HistoryReader = (*reader)(nil)

// listRollouts returns the rollouts below the named directories of a home. It cannot
// skip a directory by its date, because a resumed thread appends to its original file.
func listRollouts(ctx context.Context, homePath string, fail func(path string, err error), directoryNames ...string) []string {
	var paths []string
	var walk func(directory string, depth int)
	walk = func(directory string, depth int) {
		if ctx.Err() != nil {
			return
		}
		names, err := disk.ListNames(directory)
		if err != nil && !disk.IsNotExist(err) {
			fail(directory, err)
		}
		for _, name := range names {
			isDatePart := depth < dateDepth && strings.Trim(name, "0123456789") == ""
			if strings.HasPrefix(name, "rollout-") {
				paths = append(paths, disk.JoinPath(directory, name))
			} else if isDatePart {
				walk(disk.JoinPath(directory, name), depth+1)
			}
		}
	}
	for _, name := range directoryNames {
		walk(filepath.Join(homePath, name), 0)
	}
	if ctx.Err() != nil {
		fail("", ctx.Err())
	}
	return paths
}

func (r *reader) ListEndedSessions(ctx context.Context, query sources.HistoryQuery) sources.Result {
	result := sources.Result{Installed: true}
	for _, h := range r.listedHomes {
		threads := h.findEndedThreads(ctx, query, &result)
		threads = h.dropUnidentifiedThreads(threads, &result)
		errs := make([]error, len(threads))
		err := sources.RunParallel(ctx, len(threads), func(index int) { errs[index] = threads[index].readEndedStatus() })
		if err != nil {
			result.Fail("", err)
		}
		for i, t := range threads {
			hasStatus := t.status != status{}
			if t.isSubagent() || !hasStatus {
				continue
			}
			if errs[i] != nil {
				result.Warn(t.rollout, errs[i])
			}
			observation := t.newObservation()
			observation.Alive = false
			observation.Archived = strings.HasPrefix(t.rollout, filepath.Join(h.directory, archiveDirectory))
			if errs[i] != nil {
				observation.Updated = disk.ModTime(t.rollout)
			} else if t.turn.phase == phaseOpen {
				sources.MarkInterrupted(&observation)
			}
			result.Sessions = append(result.Sessions, observation)
			r.threads[threadKey{h.configuredPath, observation.ID}] = t
		}
	}
	return result
}

// findEndedThreads selects threads by the names and the times of their rollouts, without opening them.
func (h *home) findEndedThreads(ctx context.Context, query sources.HistoryQuery, result *sources.Result) []*thread {
	fail := func(path string, err error) { result.Fail(path, err) }
	rolloutsByID := map[string]string{}
	for _, path := range listRollouts(ctx, h.directory, fail, rolloutDirectory, archiveDirectory) {
		id := parseFileID(path)
		if id != "" && query.IncludesID(report.NewID(id)) && !h.isListed(id) {
			rolloutsByID[id] = selectCurrentRollout(rolloutsByID[id], path)
		}
	}
	ids := slices.Sorted(maps.Keys(rolloutsByID))
	relativePaths := make([]string, len(ids))
	for i, id := range ids {
		relativePaths[i] = strings.TrimLeft(strings.TrimPrefix(rolloutsByID[id], h.directory), string(filepath.Separator))
	}
	var threads []*thread
	for i, modTime := range disk.ListModTimes(h.directory, relativePaths) {
		rollout := rolloutsByID[ids[i]]
		isSelected := query.TimeRange.IncludesTime(modTime)
		if modTime.IsZero() {
			_, err := os.Stat(rollout)
			isSelected = !disk.IsNotExist(err) // reading the rollout reports any other error
		}
		if isSelected {
			threads = append(threads, &thread{home: h, id: ids[i], rollout: rollout, hasEnded: true})
		}
	}
	return threads
}

// selectCurrentRollout returns the later of two rollouts of a thread, which a revert has started.
// It prefers a rollout to its compressed copy. path may be empty.
func selectCurrentRollout(path, otherPath string) string {
	earlier, later := min(path, otherPath), max(path, otherPath)
	isCopy := earlier != "" && strings.HasPrefix(later, earlier)
	if isCopy {
		return earlier
	}
	return later
}

// dropUnidentifiedThreads replaces each compressed thread that the index does not name with a gap.
// Without its header, it cannot be distinguished from a subagent.
func (h *home) dropUnidentifiedThreads(threads []*thread, result *sources.Result) []*thread {
	if !slices.ContainsFunc(threads, (*thread).isCompressed) {
		return threads
	}
	namesByID := h.readNames(threads, &result.Log)
	return slices.DeleteFunc(threads, func(t *thread) bool {
		isUnidentified := t.isCompressed() && namesByID[t.id] == ""
		if isUnidentified {
			result.FailRecord(t.rollout, report.Unsupported, report.Gap{ID: report.NewID(t.id)})
		}
		return isUnidentified
	})
}

func (t *thread) isCompressed() bool { return !strings.HasSuffix(t.rollout, rolloutSuffix) }

// readEndedStatus is readStatus for a thread without a host. It sets no state for a thread without a turn.
func (t *thread) readEndedStatus() error {
	err := t.readRollout()
	if err == nil && t.turn.phase == phaseNone {
		return nil
	}
	switch {
	case err != nil:
	case t.turn.phase == phaseOpen:
		t.status = status{State: report.Done, Reason: report.Stopped, Since: t.turn.updated}
	default:
		t.status, err = t.resolveStatus(t.home.machine.Now)
	}
	if err != nil {
		t.status = status{State: report.Unknown, Reason: report.StateUnreadable}
	}
	return err
}

// addKilledThreads records the threads whose lock file has outlived its host.
func (h *home) addKilledThreads(threads []*thread) {
	for _, t := range threads {
		if t.lockState == lockNotHeld && h.timeRange.IncludesTime(t.lockModTime) {
			h.result.Killed = append(h.result.Killed, sources.KilledSession{ID: report.NewID(t.id)})
		}
	}
}

// ListSubagentRecords implements sources.SubagentArchive. It searches the days on which root was active.
func (agent) ListSubagentRecords(ctx context.Context, machine *sources.Machine, root *report.Observation) []report.Record {
	created := parseUUIDTime(string(root.ID))
	if machine.Now.Sub(created).Abs() > maxSearchAge {
		return nil
	}
	lastActivity := root.Updated
	if root.Alive || lastActivity.After(machine.Now) {
		lastActivity = machine.Now
	}
	var directories []string
	for date := range listSearchDays(created, lastActivity) {
		directories = append(directories, filepath.Join(rolloutDirectory, date))
	}
	var records []report.Record
	for _, path := range listRollouts(ctx, root.Record.Home, func(string, error) {}, directories...) {
		isCreatedLater := parseRolloutID(path) > string(root.ID) // IDs sort by time
		if !isCreatedLater || ctx.Err() != nil {
			continue
		}
		child, err := readHeader(path)
		if err == nil && child.ParentID != "" && cmp.Or(child.RootID, child.ParentID) == string(root.ID) {
			records = append(records, report.Record{Home: root.Record.Home, File: path, Version: child.Version})
		}
	}
	return records
}
