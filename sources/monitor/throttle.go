package monitor

import (
	"maps"
	"path/filepath"
	"time"
)

// maxStreamingGap is the longest time between two reads without a change for which a path counts as streaming.
const maxStreamingGap = time.Second

// A pathThrottle finds the paths whose events keep causing reads without a change, as a streaming transcript does.
// They are not watched for one settlingPeriod, during which their agent is read at each interval anyway.
type pathThrottle struct {
	eventPaths []string // since the last read
	entries    map[string]throttleEntry
}

type throttleEntry struct {
	readTime    time.Time // of the last read without a change
	isStreaming bool
}

// recordRead must be called after each read.
func (t *pathThrottle) recordRead(hasChanges bool, now time.Time) {
	maps.DeleteFunc(t.entries, func(_ string, entry throttleEntry) bool { return now.Sub(entry.readTime) >= settlingPeriod })
	if t.entries == nil {
		t.entries = map[string]throttleEntry{}
	}
	for _, path := range t.eventPaths {
		if !hasChanges {
			t.entries[path] = throttleEntry{now, now.Sub(t.entries[path].readTime) < maxStreamingGap}
		}
	}
	t.eventPaths = nil
}

// listThrottledPaths returns each streaming path and its directory, whose watch would report it too.
func (t *pathThrottle) listThrottledPaths() []string {
	var paths []string
	for path, entry := range t.entries {
		if entry.isStreaming {
			paths = append(paths, path, filepath.Dir(path))
		}
	}
	return paths
}
