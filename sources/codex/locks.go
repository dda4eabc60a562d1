package codex

import (
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"agentsview/report"
	"agentsview/sources/internal/disk"
	"agentsview/sources/internal/proc"
)

const (
	lockDirectory = "thread-writer-locks"
	// threadVariable holds the thread ID in every command that a thread runs.
	threadVariable = "CODEX_THREAD_ID"
)

// findLoadedThreads returns the threads that are, or may be, loaded by a host.
func (h *home) findLoadedThreads() []*thread {
	directory := filepath.Join(h.directory, lockDirectory)
	names, err := h.result.ListNames(directory)
	hasLockDirectory := err == nil
	if !hasLockDirectory && !h.mayRunWithoutLocks(directory, err) {
		return nil
	}
	threads, expiredCount := h.listLockedThreads(directory, names)
	threads = h.findHosts(threads)
	h.addKilledThreads(threads)
	candidateCount := len(threads) + expiredCount
	threads = slices.DeleteFunc(threads, func(t *thread) bool { return t.lockState == lockNotHeld })
	if !hasLockDirectory {
		h.checkHostVisibility()
		directory = filepath.Join(h.directory, rolloutDirectory)
	}
	h.result.AddCountNote(directory, report.LiveSessions, len(threads))
	if len(threads) < candidateCount {
		h.result.AddCountNote(directory, report.SkippedEnded, candidateCount-len(threads))
	}
	return threads
}

// listLockedThreads returns a thread for each lock file in names. It only counts the expired locks, which
// precede both the boot and the time range and belong to no visible process. Crashes leave hundreds of them.
func (h *home) listLockedThreads(directory string, names []string) (threads []*thread, expiredCount int) {
	modTimes := disk.ListModTimes(directory, names)
	bootTime := h.machine.Processes.BootTime()
	callerID := h.machine.Getenv(threadVariable)
	hosts, err := h.getHosts()
	for i, file := range names {
		id := parseLockID(file)
		if id == "" {
			continue
		}
		modTime := modTimes[i]
		isOld := !modTime.IsZero() && modTime.Before(bootTime) && !h.timeRange.IncludesTime(modTime)
		hasOpenFile := func(p host) bool { return p.locks[id] != "" || p.rollouts[id] != "" }
		mayBeLoaded := err != nil || id == callerID || slices.ContainsFunc(hosts, hasOpenFile)
		if isOld && !mayBeLoaded {
			expiredCount++
			continue
		}
		threads = append(threads, &thread{home: h, id: id, lockModTime: modTime})
	}
	return threads, expiredCount
}

// parseLockID returns the thread ID in the name of a lock file, or "" for any other file.
func parseLockID(file string) string {
	id, isLock := strings.CutSuffix(file, ".lock")
	if !isLock || strings.HasPrefix(id, ".") {
		return ""
	}
	return id
}

// mayRunWithoutLocks reports whether err, from listing the lock directory, is explained by a release before 0.147.
func (h *home) mayRunWithoutLocks(directory string, err error) bool {
	switch {
	case !disk.IsNotExist(err):
		return false
	case !disk.IsNotExist(disk.CheckExists(directory)):
		h.result.Fail(directory, report.Unreadable)
		return false
	case disk.IsNotExist(disk.CheckExists(filepath.Join(h.directory, rolloutDirectory))):
		h.result.AddNote(directory, report.NotFound)
		return false
	}
	return true
}

// checkHostVisibility records a gap if a host may be invisible. Without locks, no file reveals a missed thread.
func (h *home) checkHostVisibility() {
	hosts, err := h.getHosts()
	inSandbox := len(hosts) == 0 && h.machine.Getenv(threadVariable) != ""
	if inSandbox || hasUnreadableHost(hosts) {
		err = report.Unsupported
	}
	if err != nil {
		h.result.Fail(filepath.Join(h.directory, rolloutDirectory), err)
	}
}

func hasUnreadableHost(hosts []host) bool {
	return slices.ContainsFunc(hosts, func(p host) bool { return p.hasUnreadableFiles })
}

func (h *home) containsPath(path string) bool {
	return strings.HasPrefix(path, h.directory+string(filepath.Separator))
}

// findHosts sets the lock state, the host and the commands of each thread.
// It returns threads together with those that are loaded without a lock.
func (h *home) findHosts(threads []*thread) []*thread {
	hosts, err := h.getHosts()
	if err != nil {
		for _, t := range threads {
			t.lockState = lockUnknown
			h.result.Warn("", err)
		}
		return threads
	}
	unclaimed := map[string]*thread{}
	for _, t := range threads {
		unclaimed[t.id] = t
	}
	for _, p := range hosts {
		p.claimLocks(unclaimed)
	}
	for _, p := range hosts {
		threads = h.claimRollouts(p, threads)
	}
	// The thread that started this process is loaded. If its host is invisible, this is the sandbox, which hides all hosts.
	caller := unclaimed[h.machine.Getenv(threadVariable)]
	inSandbox := caller != nil && caller.lockState == lockNotHeld && !hasUnreadableHost(hosts)
	for _, t := range threads {
		if t.lockState == lockNotHeld {
			t.lockState, err = h.resolveLockState(t, hosts, inSandbox)
			if err != nil {
				h.result.Warn(filepath.Join(h.directory, lockDirectory), err)
			}
		}
	}
	h.attributeCommands(hosts, threads)
	return threads
}

// claimLocks assigns p to the threads whose lock it has open, and deletes them from unclaimed.
func (p *host) claimLocks(unclaimed map[string]*thread) {
	for id, lock := range p.locks {
		t := unclaimed[id]
		if t != nil && t.isOwnLock(lock) {
			t.setHost(*p)
			delete(unclaimed, id)
		}
	}
}

// claimRollouts appends the threads for which the only evidence is a rollout that p has open.
func (h *home) claimRollouts(p host, threads []*thread) []*thread {
	for _, id := range slices.Sorted(maps.Keys(p.rollouts)) {
		// A release with locks also opens the rollouts of other threads in order to list them.
		isReadOnly := len(p.locks) > 0 && !h.containsPath(p.locks[id])
		index := slices.IndexFunc(threads, func(t *thread) bool { return t.id == id })
		isClaimed := index >= 0 && threads[index].lockState == lockHeldByHost
		if isReadOnly || isClaimed || h.isListed(id) || !h.containsRollout(p.rollouts[id]) {
			continue
		}
		if index < 0 {
			index = len(threads)
			threads = append(threads, &thread{home: h, id: id})
		}
		threads[index].setHost(p)
	}
	return threads
}

func (t *thread) setHost(p host) {
	t.lockState = lockHeldByHost
	t.host = p.Process
	t.rollout = p.rollouts[t.id]
	t.rolloutDescriptor = p.descriptors[t.rollout]
	if p.locks[t.id] != "" {
		t.lockTime = disk.ModTime(t.getLockPath())
	}
}

// isListed reports whether a previous home, which shares its rollouts with this one, has listed the thread.
func (r *reader) isListed(id string) bool {
	return slices.ContainsFunc(r.homes, func(path string) bool { return r.threads[threadKey{path, report.ID(id)}] != nil })
}

// containsRollout reports whether path is inside rolloutDirectory, which may be a symbolic link.
func (h *home) containsRollout(path string) bool {
	directory, err := filepath.EvalSymlinks(filepath.Join(h.directory, rolloutDirectory))
	return err == nil && strings.HasPrefix(path, directory+string(filepath.Separator))
}

// isOwnLock distinguishes another path to the thread's lock from the lock in a copy of the home.
func (t *thread) isOwnLock(path string) bool {
	if path == t.getLockPath() {
		return true
	}
	openedInfo, err := os.Stat(path)
	if err != nil {
		return true // path is from a container that mounts the home at a different path
	}
	ownInfo, err := os.Stat(t.getLockPath())
	return err == nil && os.SameFile(ownInfo, openedInfo)
}

func (t *thread) getLockPath() string {
	return filepath.Join(t.home.directory, lockDirectory, t.id+".lock")
}

// A lockState is what is known about the lock of a thread. The file alone is no evidence, because it survives a crash.
type lockState uint8

const (
	lockNotHeld           lockState = iota
	lockUnknown                     // an invisible process may hold it
	lockHeldByUnknownHost           // the system does not identify the holder, as on Windows
	lockHeldByHost
)

// resolveLockState classifies a lock that no visible process has open. It returns
// lockUnknown and an error if an invisible process may hold it.
func (h *home) resolveLockState(t *thread, hosts []host, inSandbox bool) (lockState, error) {
	lock, err := os.Stat(t.getLockPath())
	if disk.IsNotExist(err) {
		return lockNotHeld, nil // the thread was unloaded after the directory was listed
	}
	if err != nil {
		return lockUnknown, err
	}
	acquiredAt := lock.ModTime()
	if acquiredAt.Before(h.machine.Processes.BootTime()) {
		return lockNotHeld, nil
	}
	isOwnedByOtherUser := !proc.ListsOwnerOf(lock, h.machine.Home)
	if isOwnedByOtherUser || inSandbox || h.predatesNamespace(acquiredAt) {
		return lockUnknown, report.Unsupported
	}
	couldHaveAcquired := func(p host) bool { return p.hasUnreadableFiles && p.StartedBefore(acquiredAt) }
	if !slices.ContainsFunc(hosts, couldHaveAcquired) {
		return lockNotHeld, nil
	}
	return h.queryLock(t)
}

// predatesNamespace reports whether event precedes the start of PID 1, as in a container that is newer than the lock.
func (h *home) predatesNamespace(event time.Time) bool {
	first, err := h.getInitProcess()
	return err == nil && event.Before(first.Started)
}

// queryLock must not acquire the lock: Codex tries only once and would fail.
func (h *home) queryLock(t *thread) (lockState, error) {
	locked, err := h.machine.Processes.IsLocked(t.getLockPath(), 0)
	// On Linux, the only system with PID namespaces, IsLocked cannot detect the lock type that Codex uses.
	isLockVisible := h.machine.Processes.Namespace() == ""
	switch {
	case locked, errors.Is(err, report.Unsupported):
		return lockHeldByUnknownHost, nil
	case disk.IsNotExist(err):
		return lockNotHeld, nil
	case err != nil:
		return lockUnknown, err
	case !isLockVisible:
		return lockUnknown, report.Unsupported
	}
	return lockNotHeld, nil
}
