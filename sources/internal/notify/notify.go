// Package notify reports changes of files and directories, for the commands that keep running.
package notify

import (
	"io/fs"
	"os"
	"slices"

	"github.com/fsnotify/fsnotify"
)

// maxWatchCost limits the kernel resources of a Watcher: inotify watches on Linux, and open descriptors on macOS.
const maxWatchCost = 2048

// A Watcher watches a changing set of paths. A directory includes its entries, but not their descendants.
// Events and Errors may be read while SetPaths runs. An error means that events were lost.
type Watcher struct {
	*fsnotify.Watcher
	watches map[string]watch // by path
}

type watch struct {
	file fs.FileInfo
	cost int
}

// NewWatcher returns an error if the system has no file events, or the user's limit of watchers is reached.
func NewWatcher() (*Watcher, error) {
	watcher, err := fsnotify.NewWatcher()
	if err != nil {
		return nil, err
	}
	return &Watcher{Watcher: watcher, watches: map[string]watch{}}, nil
}

// SetPaths watches exactly files, which maps each path to its current status. It returns the paths whose
// changes will not be reported. It can block on an unresponsive mount, and must not be called concurrently.
func (w *Watcher) SetPaths(files map[string]fs.FileInfo) (unwatched []string) {
	activePaths := w.WatchList() // omits a removed file, whose inode number a new file may have
	totalCost := 0
	for path, existing := range w.watches {
		isCurrent := os.SameFile(existing.file, files[path]) && slices.Contains(activePaths, path)
		if isCurrent {
			totalCost += existing.cost
			continue
		}
		_ = w.Remove(path) // fails if the kernel has already removed the watch
		delete(w.watches, path)
	}
	for path, file := range files {
		_, isWatched := w.watches[path]
		if isWatched {
			continue
		}
		cost, sendsEvents := estimateCost(path)
		isAffordable := totalCost+cost <= maxWatchCost
		if !sendsEvents || !isAffordable || w.Add(path) != nil {
			unwatched = append(unwatched, path)
			continue
		}
		w.watches[path] = watch{file, cost}
		totalCost += cost
	}
	return unwatched
}
