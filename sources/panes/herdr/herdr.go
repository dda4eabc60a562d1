// Package herdr reads the agents of every herdr server through its socket, and finds and focuses their panes. It follows
// the documented protocol of 0.8.2 and has not been run against herdr itself.
//
// herdr reports no timestamps, failures or background shells. It detects most states from the screen; those are marked as inferred.
package herdr

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"path/filepath"
	"slices"

	"agentsview/report"
	"agentsview/report/redact"
	"agentsview/sources"
	"agentsview/sources/internal/disk"
)

const (
	name       = "herdr"
	socketName = "herdr.sock"
)

// NewSource reads the agents of every server. nativeAgents names the agents that have
// their own source, whose sessions must be matched with herdr's rows.
func NewSource(nativeAgents []string) sources.Source {
	return sources.Source{Name: name, ProbePaths: listProbePaths, NewReader: func(m *sources.Machine) sources.Reader {
		return &reader{machine: m, nativeAgents: nativeAgents, agentByPane: map[report.Pane]*agent{}}
	}}
}

type reader struct {
	machine      *sources.Machine
	nativeAgents []string
	agentByPane  map[report.Pane]*agent // the keys have no labels
}

// ListSessions implements sources.Reader. A server that fails is a gap for its own rows only.
func (r *reader) ListSessions(ctx context.Context, _ sources.Query) sources.Result {
	// The PID is needed even if there is a session ID, which may be stale.
	needsPID := func(a *agent) bool { return slices.Contains(r.nativeAgents, a.Agent) }
	var listed sources.Result
	sockets := findSockets(r.machine, &listed)
	agents := make([][]agent, len(sockets))
	errs := runConcurrently(len(sockets), func(i int) (err error) {
		agents[i], err = server(sockets[i]).listAgentsWithProcesses(ctx, needsPID)
		return err
	})
	for i, socket := range sockets {
		switch {
		case errors.Is(errs[i], errNotRunning):
			listed.AddNote(socket, report.NoListener)
		case errs[i] != nil:
			listed.FailRecord(socket, errs[i], server(socket).gap())
		default:
			r.addAgents(&listed, server(socket), agents[i])
		}
	}
	return listed
}

// LoadDetails implements sources.Reader. The only details are the workspace and tab labels.
func (r *reader) LoadDetails(ctx context.Context, sessions []report.Observation, fields sources.Fields) sources.DetailsResult {
	if !fields.Has(sources.FieldTitle) {
		return sources.DetailsResult{}
	}
	indexesBySocket := map[string][]int{}
	for i := range sessions {
		pane := sessions[i].Pane
		if r.agentByPane[pane] != nil {
			indexesBySocket[pane.Server] = append(indexesBySocket[pane.Server], i)
		}
	}
	sockets := slices.Sorted(maps.Keys(indexesBySocket))
	loaded := sources.DetailsResult{Details: make([]report.Details, len(sessions))}
	errs := runConcurrently(len(sockets), func(i int) error {
		serverLabels, err := server(sockets[i]).loadLabels(ctx)
		for _, index := range indexesBySocket[sockets[i]] {
			a := r.agentByPane[sessions[index].Pane]
			loaded.Details[index] = report.Details{Workspace: serverLabels.workspaces[a.WorkspaceID], Tab: serverLabels.tabs[a.TabID]}
		}
		return err
	})
	for i, err := range errs {
		if err != nil && !errors.Is(err, errNotRunning) {
			loaded.Warn(sockets[i], err)
		}
	}
	return loaded
}

// Close implements sources.Reader.
func (*reader) Close() error { return nil }

func listProbePaths(m *sources.Machine) []string {
	return disk.DeduplicatePaths(append(m.ListXDGDirectories("XDG_CONFIG_HOME", ".config", name), m.Getenv("HERDR_SOCKET_PATH"))...)
}

// gap covers only the rows of s, because each row has its socket as Home.
func (s server) gap() report.Gap { return report.Gap{Home: redact.NewPath(string(s))} }

// findSockets returns the socket paths of the default server and of each named session.
// An unreadable directory is a gap for every server, because its sockets are unknown.
func findSockets(m *sources.Machine, listed *sources.Result) []string {
	sockets := []string{m.Getenv("HERDR_SOCKET_PATH")}
	for _, directory := range m.ListXDGDirectories("XDG_CONFIG_HOME", ".config", name) {
		err := disk.CheckExists(directory)
		if disk.IsNotExist(err) {
			listed.AddNote(directory, report.NotFound)
			continue
		}
		if err != nil {
			listed.FailRecord(directory, err, report.Gap{})
			continue
		}
		sockets = append(sockets, filepath.Join(directory, socketName))
		sessionsDirectory := filepath.Join(directory, "sessions")
		sessions, err := disk.ListNames(sessionsDirectory)
		if err != nil && !disk.IsNotExist(err) {
			listed.FailRecord(sessionsDirectory, err, report.Gap{})
		}
		for _, session := range sessions {
			sockets = append(sockets, filepath.Join(sessionsDirectory, session, socketName))
		}
	}
	return disk.DeduplicatePaths(sockets...)
}

func (r *reader) addAgents(listed *sources.Result, s server, agents []agent) {
	socket := string(s)
	listed.AddCountNote(socket, report.Panes, len(agents))
	for i := range agents {
		a := &agents[i]
		row := a.toObservation(s.newPane(a))
		if row.Pane.IsKnown() {
			r.agentByPane[row.Pane] = a
		}
		row.Home = redact.NewPath(socket)
		if row.Alias == "" {
			listed.FailRecord(socket, report.Malformed, s.gap())
			continue
		}
		// Without its processes, a row could duplicate a session from the agent's own source, with a different state.
		err := cmp.Or(a.decodeErr, a.processesErr)
		if err != nil {
			// The session ID may be in the unreadable part, so the gap uses the terminal ID.
			listed.FailRecord(socket, err, report.Gap{ID: row.Alias})
			row.MarkUnreadable()
		}
		listed.Sessions = append(listed.Sessions, row)
	}
}
