package sources

import (
	"io/fs"
	"os"
	"strings"
	"sync"
	"time"

	"agentsview/sources/internal/proc"
)

// A Cache stores values computed from files, so that watch and wait read only the files that have changed.
type Cache struct {
	ProcessNames proc.NameCache

	mutex sync.Mutex
	// An entry that is not used for one generation is evicted.
	current, previous map[cacheKey]cacheEntry
	// paths holds the paths that Load was called with in this generation.
	paths map[string]bool
}

type cacheKey struct{ path, variant string }

type cacheEntry struct {
	file  fs.FileInfo
	value any // of the type that Load was called with for this variant
}

// StartGeneration must be called before each snapshot that reads every source.
func (c *Cache) StartGeneration() {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	c.previous = c.current
	c.current = map[cacheKey]cacheEntry{}
	c.paths = map[string]bool{}
}

// ListPathsUnder returns the existing paths below one of directories that were loaded in this generation.
func (c *Cache) ListPathsUnder(directories []string) []string {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	var paths []string
	for _, directory := range directories {
		prefix := directory + string(os.PathSeparator)
		for path := range c.paths {
			if strings.HasPrefix(path, prefix) {
				paths = append(paths, path)
			}
		}
	}
	return paths
}

func (c *Cache) get(key cacheKey) (entry cacheEntry, found bool) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	c.paths[key.path] = true
	entry, found = c.current[key]
	if !found {
		entry, found = c.previous[key]
	}
	return entry, found
}

func (c *Cache) put(key cacheKey, entry cacheEntry) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	c.current[key] = entry
}

// Load returns the previous result of read if path is unchanged, and otherwise calls read. The variant must encode every
// other input of read. The result must not be modified. Errors are not cached. A nil Cache always calls read.
func (c *Cache) Load[T any](path, variant string, read func() (T, error)) (T, error) {
	if c == nil {
		return read()
	}
	file, err := os.Stat(path)
	if err != nil {
		return read()
	}
	key := cacheKey{path, variant}
	entry, found := c.get(key)
	cached, hasType := entry.value.(T)
	if found && hasType && IsFileUnchanged(entry.file, file) {
		c.put(key, entry)
		return cached, nil
	}
	isCacheable := hasDistinctModTime(file)
	value, err := read()
	if err == nil && isCacheable {
		c.put(key, cacheEntry{file, value})
	}
	return value, err
}

// IsFileUnchanged reports whether two results of stat describe the same version of one file.
func IsFileUnchanged(before, now fs.FileInfo) bool {
	sameContent := before.Size() == now.Size() && before.ModTime().Equal(now.ModTime())
	return sameContent && before.Mode() == now.Mode() && os.SameFile(before, now)
}

// hasDistinctModTime reports whether a further write would change the modification time of file.
func hasDistinctModTime(file fs.FileInfo) bool {
	tick := 20 * time.Millisecond
	if file.ModTime().Nanosecond() == 0 {
		tick = 2 * time.Second // the file system keeps whole seconds
	}
	return time.Since(file.ModTime()).Abs() > tick
}
