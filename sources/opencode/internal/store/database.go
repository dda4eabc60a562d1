// Package store finds the SQLite databases of OpenCode and loads their session rows.
// V1 and V2 share one database, with a session table each.
package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"runtime"
	"slices"
	"time"

	"agentsview/report"
	"agentsview/sources"
	"agentsview/sources/internal/disk"
	"agentsview/sources/internal/sqlite"
	"agentsview/sources/opencode/internal/variant"
)

const (
	// commitDelay is the longest time between a write to the WAL and the visibility of its commit.
	commitDelay = 3 * time.Second
	// QueryCacheTTL is how long query results are reused while the database is unchanged.
	QueryCacheTTL = 30 * time.Second
)

// A Database is a database file and the home that contains it.
type Database struct {
	sqlite.File
	Home   string // empty if the file is outside every home
	Schema Schema // set by the reader; empty if the file was not read or has no known session table
}

// FindDatabases returns the databases of every release channel in homes, and records failures in result.
func FindDatabases(v *variant.Variant, machine *sources.Machine, homes []string, result *sources.Result) []Database {
	channelPaths, _ := variant.ListChannelFiles(homes, v.Name, ".db", result)
	paths := append(v.ListDatabaseOverrides(machine, homes), channelPaths...)
	var databases []Database
	for _, path := range disk.DeduplicatePaths(paths...) {
		file, err := sqlite.FindDatabase(machine.Processes, path)
		if disk.IsNotExist(err) {
			err = cmp.Or(disk.CheckExists(path), err) // a symlink to an unmounted disk is a failure
		}
		isSameFile := func(other Database) bool { return other.Path == file.Path }
		switch {
		case disk.IsNotExist(err):
			result.AddNote(path, report.NotFound)
		case err != nil:
			result.Fail(path, err)
		case !slices.ContainsFunc(databases, isSameFile):
			databases = append(databases, Database{File: file, Home: findParentHome(path, homes)})
		}
	}
	return databases
}

func findParentHome(path string, homes []string) string {
	for _, home := range homes {
		if filepath.Clean(home) == filepath.Dir(path) {
			return home
		}
	}
	return ""
}

// ReadWithCache calls read, possibly more than once. If machine has a cache and the file is unchanged,
// the query results stored under cacheName are replayed, so that watch and wait do not reopen it.
// States are not cached, because they also depend on the clock and the processes.
func (d *Database) ReadWithCache(ctx context.Context, machine *sources.Machine, cacheName string, read func(*sqlite.DB) error) error {
	// Windows may not update the modification time while a writer has the file open.
	isStable := time.Since(d.Modified) > commitDelay && runtime.GOOS != "windows"
	if machine.Cache == nil || !isStable {
		return d.Read(ctx, read)
	}
	key := fmt.Sprint(cacheName, d.Modified.UnixNano(), machine.Now.Truncate(QueryCacheTTL).Unix())
	cache, _ := machine.Cache.Load(d.Path, key, func() (*sqlite.QueryCache, error) { return &sqlite.QueryCache{}, nil })
	return d.ReadCached(ctx, cache, read)
}

// A Schema maps the name of each existing session table to its CREATE statement.
type Schema map[string]string

// ReadSchema returns report.Unsupported for an OpenCode database without a known session table.
func ReadSchema(db *sqlite.DB) (Schema, error) {
	const query = "SELECT name,sql FROM sqlite_master WHERE name IN ('session','session_v2','project')"
	schema := Schema{}
	var table, definition string
	err := db.ForEachRow(query, nil, []any{&table, &definition}, func() bool {
		schema[table] = definition
		return true
	})
	_, hasProjects := schema["project"]
	delete(schema, "project")
	if err == nil && hasProjects && len(schema) == 0 {
		return nil, report.Unsupported
	}
	return schema, err
}

// QueryValue returns the single column of the first row, or the zero value if there is no row.
func QueryValue[T any](db *sqlite.DB, query string, args ...any) (T, error) {
	var value T
	err := db.ForEachRow(query, args, []any{&value}, func() bool { return false })
	return value, err
}

// IgnoreRecordError returns nil if err concerns one record, and err if it affects the database, as a lock or a timeout does.
func IgnoreRecordError(err error) error {
	if errors.Is(err, report.Malformed) || errors.Is(err, report.Unsupported) || errors.Is(err, report.TooLarge) {
		return nil
	}
	return err
}
