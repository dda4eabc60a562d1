package process

import (
	"errors"
	"os"
	"path/filepath"
	"slices"

	"agentsview/report/redact"
	"agentsview/sources"
	"agentsview/sources/internal/proc"
	"agentsview/sources/internal/sqlite"
	"agentsview/sources/opencode/internal/store"
	"agentsview/sources/opencode/internal/variant"
)

// A Finder queries the process table for one snapshot. It scans lazily, because most snapshots need no scan.
type Finder struct {
	Variant     *variant.Variant
	Machine     *sources.Machine
	Databases   []store.Database
	ServicePIDs []int // must be final before the first scan

	hasScanned bool
	hosts      []Host
	scanErr    error
	filesByPID map[int][]proc.OpenFile
}

// ListHosts may return some hosts together with an error.
func (f *Finder) ListHosts() ([]Host, error) {
	if f.hasScanned {
		return f.hosts, f.scanErr
	}
	processes, err := f.Machine.Processes.FilterByName(f.Variant.MatchProcess)
	f.hasScanned = true
	f.scanErr = err
	for _, p := range processes {
		if slices.Contains(f.ServicePIDs, p.PID) {
			continue
		}
		args, err := f.Machine.Processes.Args(p.PID)
		if !errors.Is(err, proc.ErrExited) {
			f.hosts = append(f.hosts, Host{p, args})
		}
	}
	return f.hosts, f.scanErr
}

// ScanErr returns the error of ListHosts, or nil if it has not been called.
func (f *Finder) ScanErr() error { return f.scanErr }

// ListV1Hosts is ListHosts without the V2 processes and the attached clients.
func (f *Finder) ListV1Hosts() ([]Host, error) {
	hosts, err := f.ListHosts()
	isExcluded := func(host Host) bool { return host.hasAnyArg("--service", "--stdio", "--standalone", "attach") }
	return slices.DeleteFunc(slices.Clone(hosts), isExcluded), err
}

// ListOpenFiles returns all files that pid has open. It caches a successful result.
func (f *Finder) ListOpenFiles(pid int) ([]proc.OpenFile, error) {
	files, isCached := f.filesByPID[pid]
	if isCached {
		return files, nil
	}
	files, err := f.Machine.Processes.OpenFiles(pid, "/")
	if err != nil {
		return nil, err
	}
	if f.filesByPID == nil {
		f.filesByPID = map[int][]proc.OpenFile{}
	}
	f.filesByPID[pid] = files
	return files, nil
}

// ListRenamedHolders returns the processes that have file open under a name that MatchProcess
// rejects, as a renamed executable does. It is slow, because it lists the files of every process.
func (f *Finder) ListRenamedHolders(file sqlite.File) []Host {
	if !file.IsLocked {
		return nil
	}
	isOtherProgram := func(p proc.Process) bool { return !f.Variant.MatchProcess(p) && p.PID != os.Getpid() }
	processes, _ := f.Machine.Processes.FilterByName(isOtherProgram) // ListHosts returns the same error
	var holders []Host
	for _, p := range processes {
		if f.hasFileOpen(p.PID, file.Path) {
			args, _ := f.Machine.Processes.Args(p.PID) // a Host may have no arguments
			holders = append(holders, Host{p, args})
		}
	}
	return holders
}

// HasInvisibleHolder reports whether file is locked but no visible process
// has it open. The holder may be in a container or belong to another user.
func (f *Finder) HasInvisibleHolder(file sqlite.File) bool {
	if !file.IsLocked || len(f.ServicePIDs) > 0 {
		return false
	}
	_, found := f.findHolder(file)
	return !found
}

// HasHolderInOtherNamespace is HasInvisibleHolder, but false on a system without PID namespaces.
func (f *Finder) HasHolderInOtherNamespace(path string) bool {
	return f.hasPIDNamespaces() && slices.ContainsFunc(f.Databases, func(database store.Database) bool {
		return database.Path == path && f.HasInvisibleHolder(database.File)
	})
}

// MayBeHeldByService reports whether a service in another PID namespace may
// have database open. Its registered PID looks unused, but its file lock is visible.
func (f *Finder) MayBeHeldByService(database store.Database) bool {
	if !database.IsLocked || !f.hasPIDNamespaces() {
		return false
	}
	holder, found := f.findHolder(database.File)
	if !found {
		return true
	}
	args, err := f.Machine.Processes.Args(holder.PID)
	return err == nil && isServiceCommand(args) // a containerized service has another PID on the host
}

func (f *Finder) hasPIDNamespaces() bool { return f.Machine.Processes.Namespace() != "" }

// findHolder returns a visible process that has file open, other than an instance of agentsview.
func (f *Finder) findHolder(file sqlite.File) (holder proc.Process, found bool) {
	self, _ := f.Machine.Processes.Lookup(os.Getpid()) // if this fails, the scan omits this process too
	isOtherProgram := func(p proc.Process) bool { return !f.Variant.MatchProcess(p) && p.Name != self.Name }
	// Agent processes are checked first, because listing the files of every process is slow.
	for _, matches := range []func(proc.Process) bool{f.Variant.MatchProcess, isOtherProgram} {
		candidates, _ := f.Machine.Processes.FilterByName(matches) // after an error, the holder counts as invisible
		for _, candidate := range candidates {
			if f.hasFileOpen(candidate.PID, file.Path) {
				return candidate, true
			}
		}
	}
	return proc.Process{}, false
}

// hasFileOpen returns false if the open files cannot be listed.
func (f *Finder) hasFileOpen(pid int, path string) bool {
	files, _ := f.Machine.Processes.OpenFiles(pid, filepath.Dir(path))
	return ContainsPath(files, path)
}

// hasSameHome compares $HOME, and returns true if the environment of a live host cannot be read.
func (f *Finder) hasSameHome(host Host) bool {
	values, err := f.Machine.Processes.Getenv(host.PID, "HOME")
	if err != nil {
		return !errors.Is(err, proc.ErrExited)
	}
	return values[0] == f.Machine.Getenv("HOME")
}

// IsServiceStarting reports whether a service with the same $HOME is starting and has not yet registered.
func (f *Finder) IsServiceStarting() bool {
	if len(f.ServicePIDs) > 0 {
		return false
	}
	hosts, _ := f.ListHosts() // reported through ScanErr
	return slices.ContainsFunc(hosts, func(host Host) bool {
		isService := isServiceCommand(host.args) || host.isStartingService()
		return isService && f.hasSameHome(host)
	})
}

// ListUnregisteredServers returns the unregistered V2 servers that may use the database at databasePath.
// The private server of a --standalone client is represented by that client.
func (f *Finder) ListUnregisteredServers(databasePath string) ([]Host, error) {
	hosts, err := f.ListHosts()
	var servers []Host
	for _, host := range hosts {
		mayBeServer := len(host.args) == 0 || host.hasAnyArg("serve", "acp", "--standalone")
		if !mayBeServer {
			continue
		}
		mayUseDatabase := f.hasSameHome(host) || f.hasFileOpen(host.PID, databasePath)
		parentIndex := slices.IndexFunc(hosts, func(other Host) bool { return other.PID == host.Parent })
		if parentIndex >= 0 && host.hasAnyArg("--stdio") {
			host = hosts[parentIndex]
		}
		isDuplicate := slices.ContainsFunc(servers, func(other Host) bool { return other.PID == host.PID })
		if mayUseDatabase && !isDuplicate {
			servers = append(servers, host)
		}
	}
	return servers, err
}

// FindSoleServer returns the only one of servers that can run a turn in directory, unless it may be a shared service.
func (f *Finder) FindSoleServer(servers []Host, directory redact.Path) (server Host, found bool) {
	servers = slices.DeleteFunc(slices.Clone(servers), func(host Host) bool { return !host.CanRunIn(f.Machine.Processes, directory) })
	if len(servers) != 1 {
		return Host{}, false
	}
	mayBeShared := len(servers[0].args) == 0 || isServiceCommand(servers[0].args)
	return servers[0], !mayBeShared
}
