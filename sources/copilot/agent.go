// Package copilot reads GitHub Copilot CLI's event logs and the process table. It was
// tested against releases 1.0.79 and 1.0.102. It never opens config.json, which can contain a token.
//
// A session is live while a process, its owner, has a hold file open in the session directory.
// Hold files survive a crash, so the search starts from the processes and never lists old sessions.
// Release 1.0.79 has no hold files; its sessions are found by their lock files and the log of the process.
// One process can own several sessions, because a session keeps running after /new or /fork.
// On a system that does not report open files, such as Windows, no session can be listed.
//
// Copilot does not record retries or an MCP server's form, which appear as Working,
// or its start-up dialogs, which appear as Idle.
package copilot

import (
	"context"
	"os"
	"path/filepath"

	"agentsview/report"
	"agentsview/sources"
	"agentsview/sources/inspect"
	"agentsview/sources/internal/disk"
	"agentsview/sources/internal/jsondoc"
	"agentsview/sources/internal/proc"
)

const (
	agentName = "copilot"

	sessionsDirectory = "session-state"
	logsDirectory     = "logs"
	openListFile      = "open-sessions-state.json"
	eventsFile        = "events.jsonl"

	sessionVariable = "COPILOT_AGENT_SESSION_ID"
)

type agent struct{}

var _ inspect.Inspector = agent{}

// Agent returns Copilot CLI.
func Agent() sources.Agent { return agent{} }

func (agent) Info() sources.AgentInfo {
	return sources.AgentInfo{
		Name:         agentName,
		Label:        "Copilot CLI",
		Homes:        sources.Homes{Default: ".copilot", Variable: "COPILOT_HOME", MarkerNames: []string{sessionsDirectory}},
		WatchedPaths: []string{openListFile, sessionsDirectory},
		MatchProcess: isCopilotProcess,
		UtilityCommands: []string{
			"app", "completion", "config", "help", "init", "instruction", "login", "lsp", "mcp",
			"memories", "plugin", "plugins", "sandbox", "sessions", "skill", "update", "version",
		},
		OpenCommands: []sources.OpenCommand{{agentName, "--resume=" + sources.IDPlaceholder}},
	}
}

func (agent) NewReader(machine *sources.Machine, homes []string) sources.Reader {
	return &reader{machine: machine, homes: homes, listed: map[sessionKey]*listedSession{}}
}

type reader struct {
	machine *sources.Machine
	homes   []string
	query   sources.Query
	result  sources.Result
	listed  map[sessionKey]*listedSession

	homeReaders []*homeReader // set by ListSessions
}

// A homeReader lists the sessions of one home.
type homeReader struct {
	*reader
	path string
	// roots are path and those of its subdirectories that are symbolic links. They contain every file of an owner.
	roots []string

	openList   map[string]openEntry // by session ID; nil without openListFile
	sessionIDs []string             // the cache of listSessionIDs
	claims     []claim              // one for each live session

	hasUnknownOwner     bool // a process could not be inspected, and may own any session
	hasUnmatchedProcess bool // a process uses the home and has no claim, as during start-up
}

// An openEntry describes an interactive session in openListFile. It survives a crash.
type openEntry struct {
	Working *bool `json:"working"` // also true while waiting for the user, a subagent or a shell
}

func (e openEntry) isBusy() bool { return e.Working != nil && *e.Working }
func (e openEntry) isIdle() bool { return e.Working != nil && !*e.Working }

func (r *reader) ListSessions(ctx context.Context, query sources.Query) sources.Result {
	r.query = query
	r.result.Installed = true
	processes := r.machine.Processes
	owners, err := processes.FilterByName(func(p proc.Process) bool { return isCopilotProcess(processes, p) })
	for _, owner := range owners {
		if isServer(processes, owner) {
			r.result.AuxiliaryPIDs = append(r.result.AuxiliaryPIDs, owner.PID)
		}
	}
	for _, path := range r.homes {
		h := &homeReader{reader: r, path: path, roots: listRoots(path)}
		h.recordOwnerError(err)
		h.addSessions(ctx, owners)
		h.addKilledSessions()
		r.homeReaders = append(r.homeReaders, h)
	}
	return r.result
}

func listRoots(home string) []string {
	roots := []string{home}
	for _, name := range []string{sessionsDirectory, logsDirectory} {
		path := filepath.Join(home, name)
		info, err := os.Lstat(path)
		if err == nil && info.Mode()&os.ModeSymlink != 0 {
			roots = append(roots, path)
		}
	}
	return roots
}

// recordOwnerError records that a process could not be inspected, unless err is nil.
func (h *homeReader) recordOwnerError(err error) {
	if err != nil {
		h.hasUnknownOwner = true
		h.result.Fail(h.path, err)
	}
}

func (*reader) Close() error { return nil }

func (h *homeReader) addSessions(ctx context.Context, owners []proc.Process) {
	directory := filepath.Join(h.path, sessionsDirectory)
	err := disk.CheckExists(directory)
	if disk.IsNotExist(err) {
		h.result.AddNote(directory, report.NotFound)
		return
	}
	if err != nil {
		h.result.Fail(directory, err)
		return
	}
	h.readOpenList()
	for _, owner := range owners {
		h.recordOwnerError(h.addClaims(owner))
	}
	for _, id := range h.findOrphanedIDs() {
		mayBeOwned := h.searchOwner(id)
		if !h.isClaimed(id) {
			h.addCrashedSession(ctx, id, mayBeOwned || h.hasUnmatchedProcess)
		}
	}
	for _, c := range h.claims {
		h.addLiveSession(ctx, c)
	}
	h.result.AddCountNote(directory, report.LiveSessions, len(h.claims))
}

func (h *homeReader) readOpenList() {
	path := filepath.Join(h.path, openListFile)
	list, err := disk.RetryPartialWrite(path, func() (map[string]openEntry, error) {
		var entries map[string]openEntry
		err := jsondoc.DecodeFile(path, &entries)
		return entries, err
	})
	h.openList = list
	if err != nil && !disk.IsNotExist(err) {
		h.result.Fail(path, err) // this file is the only record of crashed sessions
	}
}

func (h *homeReader) joinSessionPath(id, fileName string) string {
	return filepath.Join(h.path, sessionsDirectory, id, fileName)
}
