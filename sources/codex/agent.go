// Package codex reads the lock files of Codex, the tails of its rollouts and the process table.
// It was verified against releases 0.144.0 to 0.177.4. It never connects to the daemon, which
// would then send our client name with the user's later model requests.
//
// A session is a thread. Its host is the process that has loaded it: the daemon, a terminal
// client or `codex exec`. The host holds the thread's lock and appends to its rollout, which is
// the transcript. Before 0.147 there are no locks, and the host only keeps the rollout open.
//
// Codex does not record approval requests, so they are inferred. `codex exec --ephemeral` takes
// no lock, so the monitor reports it as a process without a session. Inside a container, a thread that was loaded outside of it after
// the container started appears to have ended.
package codex

import (
	"context"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"agentsview/report"
	"agentsview/sources"
	"agentsview/sources/internal/proc"
)

const agentName = "codex"

type agent struct{}

// Agent returns the Codex agent.
func Agent() sources.Agent { return agent{} }

func (agent) Info() sources.AgentInfo {
	return sources.AgentInfo{
		Name:         agentName,
		Label:        "Codex",
		Homes:        sources.Homes{Default: ".codex", Variable: "CODEX_HOME", MarkerNames: []string{lockDirectory, rolloutDirectory}},
		WatchedPaths: []string{lockDirectory, indexFile},
		MatchProcess: isCodexProcess,
		UtilityCommands: []string{
			"agents", "app-server", "archive", "completion", "debug", "delete", "doctor", "exec-server", "features", "help", "login", "logout",
			"mcp", "mcp-server", "migrate-nfs-db", "migrate-rollouts", "plugin", "queue", "remote-control", "sandbox", "unarchive", "update",
			"--sandbox-policy-cwd", // the sandbox wrapper of a shell command
		},
		ParseTitle:         parseAlert,
		TitleShowsRequests: true,
		OpenCommands:       []sources.OpenCommand{{agentName, "resume", sources.IDPlaceholder}},
	}
}

func (agent) NewReader(machine *sources.Machine, homes []string) sources.Reader {
	return &reader{
		machine:        machine,
		homes:          homes,
		getHosts:       sync.OnceValues(func() ([]host, error) { return listHosts(machine.Processes) }),
		getInitProcess: sync.OnceValues(func() (proc.Process, error) { return machine.Processes.Lookup(1) }),
		threads:        map[threadKey]*thread{},
	}
}

type reader struct {
	machine        *sources.Machine
	homes          []string
	getHosts       func() ([]host, error)
	getInitProcess func() (proc.Process, error)
	timeRange      report.TimeRange
	listedHomes    []*home
	result         sources.Result
	threads        map[threadKey]*thread // the listed threads
	getHistoryName func(*thread) string  // set by selectNameLoader
}

type threadKey struct {
	home string // report.Record.Home
	id   report.ID
}

// A home is one Codex home directory.
type home struct {
	*reader
	configuredPath string // as passed to NewReader
	directory      string // with symbolic links resolved, like the paths of a process's open files
}

func (r *reader) ListSessions(ctx context.Context, query sources.Query) sources.Result {
	r.timeRange = query.TimeRange
	r.result = sources.Result{Installed: true}
	var threads []*thread
	for _, path := range r.homes {
		directory, err := filepath.EvalSymlinks(path)
		if err != nil {
			r.result.Fail(path, err)
			continue
		}
		h := &home{reader: r, configuredPath: path, directory: directory}
		// The first prompt of a thread only creates its rollout.
		r.result.WatchedPaths = append(r.result.WatchedPaths, filepath.Join(directory, rolloutDirectory, r.machine.Now.Format("2006/01/02")))
		r.listedHomes = append(r.listedHomes, h)
		threads = append(threads, h.listThreads(ctx)...)
	}
	r.addAuxiliaryPIDs(threads)
	return r.result
}

func (r *reader) Close() error { return nil }

func (h *home) listThreads(ctx context.Context) []*thread {
	threads := h.findLoadedThreads()
	for _, t := range threads {
		t.readStatus(ctx)
	}
	threads = append(threads, h.findUnloadedRoots(threads)...)
	for _, t := range threads {
		observation := t.newObservation()
		limits, err := t.loadLimits()
		if err != nil {
			h.result.Warn(t.rollout, err)
		}
		h.result.Limits = append(h.result.Limits, limits...)
		h.result.RecordVersion(t.header.Version)
		h.result.Sessions = append(h.result.Sessions, observation)
		h.threads[threadKey{h.configuredPath, observation.ID}] = t
	}
	return threads
}

// A host is a process that may have threads loaded, in any home.
type host struct {
	proc.Process
	locks              map[string]string // open paths by thread ID, like rollouts
	rollouts           map[string]string
	descriptors        map[string]int // of the open rollouts, by path
	hasUnreadableFiles bool           // its open files cannot be listed
}

// mayBeHost matches more names than isCodexProcess, because only an open file proves that a process is a host.
func mayBeHost(p proc.Process) bool { return p.HasName(agentName) && !isScriptRunner(p) }

// isScriptRunner reports whether p is the subprocess in which a host runs the model's JavaScript.
func isScriptRunner(p proc.Process) bool { return p.HasName("codex-code-mode") }

// listHosts lists the open files of every Codex process, since any of them may be a release without locks.
func listHosts(processes *proc.Table) ([]host, error) {
	candidates, err := processes.FilterByName(mayBeHost)
	if err != nil {
		return nil, err
	}
	hosts := make([]host, len(candidates))
	// Each process has dozens of descriptors, and each costs a system call.
	err = sources.RunParallel(context.Background(), len(candidates), func(index int) { hosts[index] = readHost(processes, candidates[index]) })
	if err != nil {
		return nil, err
	}
	return slices.DeleteFunc(hosts, func(p host) bool { return p.hasUnreadableFiles && processes.HasExited(p.PID) }), nil
}

func readHost(processes *proc.Table, process proc.Process) host {
	files, err := processes.OpenFiles(process.PID, "/")
	p := host{Process: process, locks: map[string]string{}, rollouts: map[string]string{}, descriptors: map[string]int{}}
	p.hasUnreadableFiles = err != nil
	for _, file := range files {
		p.addFile(file)
	}
	return p
}

func (p *host) addFile(file proc.OpenFile) {
	// Linux appends this suffix to an unlinked file. The thread has still been prompted.
	path := strings.TrimSuffix(file.Path, " (deleted)")
	id := parseRolloutID(path)
	if id != "" {
		p.rollouts[id] = max(p.rollouts[id], path) // after a revert, the later name is in use
		p.descriptors[path] = file.FD
		return
	}
	id = parseLockID(filepath.Base(path))
	if id != "" && filepath.Base(filepath.Dir(path)) == lockDirectory {
		p.locks[id] = path
	}
}
