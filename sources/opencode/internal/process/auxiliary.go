package process

import (
	"path/filepath"
	"slices"
	"strings"

	"agentsview/sources/internal/disk"
	"agentsview/sources/internal/proc"
	"agentsview/sources/opencode/internal/store"
)

// ListAuxiliaryPIDs returns the processes whose sessions were read, and the clients of other processes.
// It must be called after the databases have been read.
func (f *Finder) ListAuxiliaryPIDs() []int {
	pids := slices.Clone(f.ServicePIDs)
	hosts, _ := f.ListHosts() // the monitor reports this error
	for _, host := range hosts {
		if f.isAuxiliary(host) {
			pids = append(pids, host.PID)
		}
	}
	return pids
}

func (f *Finder) isAuxiliary(host Host) bool {
	if host.hasAnyArg("attach", "--server") {
		return true
	}
	files, err := f.ListOpenFiles(host.PID)
	switch {
	case err != nil:
		return f.hasSameHome(host) && f.hasSupportedDatabase(func(store.Database) bool { return true })
	case f.hasSupportedDatabase(func(database store.Database) bool { return ContainsPath(files, database.Path) }):
		return true
	case slices.ContainsFunc(files, isDatabaseFile):
		return false
	}
	return f.isLocalClient(host)
}

// isLocalClient reports whether host, which has no database open, uses a server whose sessions were read.
func (f *Finder) isLocalClient(host Host) bool {
	paths, ok := f.Variant.ReadProcessPaths(f.Machine, host.PID)
	if !ok || paths.IsInMemory {
		return false
	}
	if len(f.ServicePIDs) > 0 {
		return true
	}
	hasDaemon := f.Variant.DaemonFile != "" && disk.Exists(filepath.Join(paths.StateDirectory, f.Variant.DaemonFile))
	return f.hasSupportedDatabase(func(database store.Database) bool {
		isSelected := disk.IsSameFile(database.Home, paths.DataDirectory)
		if paths.DatabaseOverride != "" {
			isSelected = disk.IsSameFile(database.Path, paths.DatabaseOverride)
		}
		// A V2 client keeps running while its service restarts.
		hasServer := database.Schema[store.V2Table] != "" || (hasDaemon && database.MayBeInUse)
		return isSelected && hasServer
	})
}

// hasSupportedDatabase reports whether a database with a known session table matches.
func (f *Finder) hasSupportedDatabase(matches func(store.Database) bool) bool {
	return slices.ContainsFunc(f.Databases, func(database store.Database) bool { return len(database.Schema) > 0 && matches(database) })
}

func isDatabaseFile(file proc.OpenFile) bool {
	path := strings.TrimSuffix(file.Path, " (deleted)")
	return strings.HasSuffix(path, ".db") || strings.HasSuffix(path, "-wal")
}
