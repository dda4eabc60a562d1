package monitor

import (
	"context"
	"io/fs"
	"maps"
	"slices"
	"time"

	"agentsview/report/track"
	"agentsview/sources"
	"agentsview/sources/deadline"
	"agentsview/sources/internal/notify"
	"agentsview/sources/internal/proc"
)

const (
	// settlingPeriod is how long after a change an agent is still read at each interval. It covers
	// the states that follow from a short silence, and a change between a read and its fingerprint.
	settlingPeriod = 10 * time.Second
	// fingerprintTimeout limits calls that block on an unresponsive mount. After it, every source is read.
	fingerprintTimeout = 500 * time.Millisecond
	fingerprintJobName = "fingerprints"
)

// A recorder decides for each snapshot of Follow which agents and remotes are read, and which are replayed.
type recorder struct {
	watcher    *notify.Watcher
	shared     *sharedState
	agents     map[string]sources.AgentInfo // by name
	recordings map[string]*recording        // by job name
	// lastPIDs holds the last assigned PID at the two previous intervals, oldest first.
	// A new process is examined twice, because it may not have called exec the first time.
	lastPIDs [2]int
	throttle pathThrottle

	// The sources of the current snapshot.
	recorded map[*activeSource]*recording
	replayed map[string]*replayReader // by job name
}

func newRecorder(watcher *notify.Watcher, shared *sharedState, agents []sources.Agent) *recorder {
	r := &recorder{watcher: watcher, shared: shared, agents: map[string]sources.AgentInfo{}, recordings: map[string]*recording{}}
	for _, agent := range agents {
		info := agent.Info()
		r.agents[info.Name] = info
	}
	return r
}

// runPipeline takes a snapshot that replays each valid recording, and replaces the others.
func (r *recorder) runPipeline(ctx context.Context, p *pipeline) {
	r.recorded = map[*activeSource]*recording{}
	r.replayed = map[string]*replayReader{}
	p.recorder = r
	p.run(ctx)
	r.storeRecordings(ctx, p)
}

// attach makes source replay its recording, or else make a new one. A pane manager is always read.
func (r *recorder) attach(source *activeSource) {
	if source.info.Name == "" && !source.Remote {
		return
	}
	last := r.recordings[source.getJobName()]
	if last != nil && !last.isExpired {
		reader := &replayReader{recording: last}
		r.replayed[source.getJobName()] = reader
		source.NewReader = func(*sources.Machine) sources.Reader { return reader }
		source.isAbsent = func() bool { return last.isAbsent }
		return
	}
	next := &recording{}
	r.recorded[source] = next
	newReader := source.NewReader
	source.NewReader = func(machine *sources.Machine) sources.Reader { return recordingReader{newReader(machine), next} }
}

// storeRecordings keeps the results that p has read, and watches their files.
func (r *recorder) storeRecordings(ctx context.Context, p *pipeline) {
	newReads := map[string]recording{}
	lastRecordings := maps.Clone(r.recordings)
	for source, next := range r.recorded {
		name := source.getJobName()
		delete(r.recordings, name)
		if source.hasFailed {
			continue // an abandoned call may still write to next
		}
		next.isAbsent = !slices.Contains(p.activeSources, source)
		r.recordings[name] = next
		if !source.Remote {
			newReads[name] = *next
		}
	}
	if len(newReads) == 0 {
		return
	}
	fingerprints := map[string]fingerprint{}
	for name, stored := range r.recordings {
		fingerprints[name] = stored.fingerprint
	}
	throttledPaths := r.throttle.listThrottledPaths()
	unwatchedPaths, err := runFingerprintJob(ctx, r.shared, func(context.Context) ([]string, error) {
		finder := newHomeFinder(p.machine)
		for name, read := range newReads {
			info := r.agents[name]
			homes := finder.listCandidates(info.Homes, p.request.Homes[name], &sources.Result{})
			fingerprints[name] = newFingerprint(p.machine, info, homes, &read)
		}
		files := collectExistingFiles(fingerprints)
		for _, path := range throttledPaths {
			delete(files, path)
		}
		return r.watcher.SetPaths(files), nil
	})
	if err != nil {
		clear(r.recordings)
		return
	}
	for name, stored := range r.recordings {
		stored.fingerprint = fingerprints[name]
		stored.isWatched = !slices.ContainsFunc(unwatchedPaths, stored.fingerprint.coversPath)
		stored.changeTime = p.machine.Now
		last := lastRecordings[name]
		if last != nil && last.fingerprint.equals(stored.fingerprint) {
			stored.changeTime = last.changeTime
		}
	}
}

func collectExistingFiles(fingerprints map[string]fingerprint) map[string]fs.FileInfo {
	files := map[string]fs.FileInfo{}
	for _, f := range fingerprints {
		for path, file := range f.files {
			if file != nil {
				files[path] = file
			}
		}
	}
	return files
}

func runFingerprintJob[T any](ctx context.Context, shared *sharedState, job deadline.Job[T]) (T, error) {
	ctx, cancel := context.WithTimeout(ctx, fingerprintTimeout)
	defer cancel()
	return deadline.RunJob(ctx, shared.makeExclusive(fingerprintJobName, job))
}

// isConfirmed reports whether the current snapshot is complete, and each of its changes comes from a source that was read.
func (r *recorder) isConfirmed(changes []track.Change) bool {
	hasReplayedAgent := false
	for name, reader := range r.replayed {
		if reader.isIncomplete {
			return false
		}
		_, isAgent := r.agents[name]
		hasReplayedAgent = hasReplayedAgent || isAgent
	}
	return !slices.ContainsFunc(changes, func(change track.Change) bool {
		if !change.Session.Host.IsEmpty() {
			return false
		}
		name := change.Session.Source.String()
		_, isAgent := r.agents[name]
		// A pane manager's row may stand for a session that its agent has since recorded.
		return r.replayed[name] != nil || !isAgent && hasReplayedAgent
	})
}

// expireReplayed makes the next snapshot read the sources that the current one has replayed, except for complete remotes.
func (r *recorder) expireReplayed() {
	for name, reader := range r.replayed {
		_, isAgent := r.agents[name]
		if isAgent || reader.isIncomplete {
			reader.isExpired = true
		}
	}
}

func (r *recorder) expireAll() {
	for _, stored := range r.recordings {
		stored.isExpired = true
	}
}

func (r *recorder) hasExpiredRecording() bool {
	for _, stored := range r.recordings {
		if stored.isExpired {
			return true
		}
	}
	return false
}

// markPathChanged handles a file event.
func (r *recorder) markPathChanged(path string, now time.Time) {
	if !slices.Contains(r.throttle.eventPaths, path) {
		r.throttle.eventPaths = append(r.throttle.eventPaths, path)
	}
	for _, stored := range r.recordings {
		if stored.fingerprint.coversPath(path) {
			stored.markChanged(now)
		}
	}
}

func (r *recording) markChanged(now time.Time) {
	r.isExpired = true
	r.changeTime = now
}

// expireChanged runs at each interval, and finds the changes that send no event or whose event was lost.
func (r *recorder) expireChanged(ctx context.Context, machine *sources.Machine) {
	earlierPID, laterPID := r.lastPIDs[0], machine.Processes.ReadLastPID()
	r.lastPIDs = [2]int{r.lastPIDs[1], laterPID}
	candidates := map[string]recording{}
	for name, stored := range r.recordings {
		_, isAgent := r.agents[name]
		isSettled := machine.Now.Sub(stored.changeTime) >= settlingPeriod
		isReusable := isAgent && isSettled && stored.isWatched && stored.isConclusive()
		stored.isExpired = stored.isExpired || !isReusable
		if !stored.isExpired {
			candidates[name] = *stored
		}
	}
	if len(candidates) == 0 {
		return
	}
	changedNames, err := runFingerprintJob(ctx, r.shared, func(ctx context.Context) (names []string, err error) {
		for name, stored := range candidates {
			recent, err := machine.Processes.FilterRecent(earlierPID, laterPID, newProcessMatcher(machine.Processes, r.agents[name]))
			if err != nil || stored.hasChanged(ctx, machine.Processes, recent) {
				names = append(names, name)
			}
		}
		return names, nil
	})
	if err != nil {
		changedNames = slices.Collect(maps.Keys(candidates))
	}
	for _, name := range changedNames {
		r.recordings[name].markChanged(machine.Now)
	}
}

// hasChanged reports whether the agent has a new process among recent, or any other input of r differs.
func (r *recording) hasChanged(ctx context.Context, table *proc.Table, recent []proc.Process) bool {
	isNew := func(process proc.Process) bool { return !slices.Contains(r.fingerprint.pids, process.PID) }
	if slices.ContainsFunc(recent, isNew) || !r.fingerprint.equals(r.fingerprint.measure(table)) {
		return true
	}
	return slices.ContainsFunc(r.result.ChangeProbes, func(hasChanged sources.ChangeProbe) bool { return hasChanged(ctx) })
}
