package panes

import (
	"context"
	"errors"
	"maps"
	"slices"

	"agentsview/report"
	"agentsview/report/redact"
	"agentsview/sources"
	"agentsview/sources/deadline"
	"agentsview/sources/internal/proc"
)

// SourceName is the source of a problem that belongs to no manager, such as an unreadable process table.
const SourceName = "panes"

// LocateResult holds the locations of the requested sessions.
type LocateResult struct {
	Locations map[report.Key]Location
	Terminals map[report.Key]report.TerminalState // empty if the pane may display another session
	Problems  []report.Problem                    // if not empty, a session without a pane may still have one
}

// A Location is where a session is open.
type Location struct {
	Pane         report.Pane
	InTerminal   bool
	NoPaneReason report.NoPaneReason
}

// ApplyTo copies the location to s.
func (p Location) ApplyTo(s *report.Session) {
	s.Pane = p.Pane
	s.InTerminal = p.InTerminal
	s.NoPaneReason = p.NoPaneReason
}

func newPaneLocation(pane report.Pane) Location { return Location{Pane: pane, InTerminal: true} }

// Locate assigns each local session its pane, if that is certain, and returns the state of its terminal.
func Locate(ctx context.Context, m *sources.Machine, managers []Manager, sessions []report.Observation) LocateResult {
	l := locator{
		machine: m, managers: managers, sessions: sessions,
		isInPane: map[int]bool{}, viewers: map[string][]int{}, occupiedByPID: map[int]bool{}, clients: map[report.Key][]report.Client{},
	}
	found := LocateResult{Locations: map[report.Key]Location{}, Terminals: map[report.Key]report.TerminalState{}}
	var unlocated []*report.Observation
	for i := range sessions {
		s := &sessions[i]
		if s.Pane.IsKnown() {
			s.InTerminal = true
			found.Locations[s.Key()] = newPaneLocation(s.Pane)
		} else if s.Host.IsEmpty() {
			unlocated = append(unlocated, s)
			l.recordCandidates(s)
		}
	}
	l.paneByPID = l.queryServers(ctx)
	for _, s := range unlocated {
		location := l.locateSession(s)
		location.ApplyTo(&s.Session)
		found.Locations[s.Key()] = location
	}
	for _, s := range unlocated {
		if s.Pane.IsKnown() {
			found.Terminals[s.Key()] = l.readTerminalState(s)
		}
	}
	found.Problems = l.problems
	return found
}

// A locator finds the relevant servers in the process table, then queries each once.
type locator struct {
	machine  *sources.Machine
	managers []Manager
	sessions []report.Observation

	servers       []server
	isInPane      map[int]bool     // by PID, for each process that was examined
	viewers       map[string][]int // PIDs of the processes that have a terminal, by program name
	clients       map[report.Key][]report.Client
	paneByPID     map[int]PaneInfo // set by queryServers
	occupiedByPID map[int]bool
	problems      []report.Problem
}

type server struct {
	manager       Manager
	process       proc.Process
	paneProcesses []PaneProcess
}

// recordCandidates records the process of s or, if that is in no pane, the processes that may display s.
func (l *locator) recordCandidates(s *report.Observation) {
	owner, found := l.lookupProcess(s.PID)
	isInPane := found && l.recordIfInPane(owner)
	if isInPane {
		return
	}
	if s.Viewers.Program != "" {
		l.recordViewers(s.Viewers.Program)
	}
	if s.Viewers.ListClients != nil {
		l.recordClients(s)
	}
}

func (l *locator) recordClients(s *report.Observation) {
	clients, err := s.Viewers.ListClients()
	if err != nil {
		l.addProblem(SourceName, err)
	}
	for _, client := range clients {
		p, found := l.lookupProcess(client.PID)
		if found {
			l.recordIfInPane(p)
			l.clients[s.Key()] = append(l.clients[s.Key()], client)
		}
	}
}

func (l *locator) recordViewers(program string) {
	_, isCached := l.viewers[program]
	if isCached {
		return
	}
	processes, err := l.machine.Processes.FilterByName(func(p proc.Process) bool { return p.HasName(program) })
	if err != nil {
		l.addProblem(SourceName, err)
	}
	var pids []int
	for _, p := range processes {
		if p.Terminal == 0 || l.hasOtherHome(p) {
			continue
		}
		l.recordIfInPane(p)
		pids = append(pids, p.PID)
	}
	l.viewers[program] = pids
}

// hasOtherHome reports whether p has a different $HOME, as in a container, and so displays sessions that are not read.
func (l *locator) hasOtherHome(p proc.Process) bool {
	values, err := l.machine.Processes.Getenv(p.PID, "HOME")
	home := values[0]
	return err == nil && home != "" && !redact.NewPath(home).Equal(redact.NewPath(l.machine.Home))
}

// lookupProcess records a problem for any error other than proc.ErrExited.
func (l *locator) lookupProcess(pid int) (p proc.Process, found bool) {
	if pid == 0 {
		return proc.Process{}, false
	}
	p, err := l.machine.Processes.Lookup(pid)
	if err != nil && !errors.Is(err, proc.ErrExited) {
		l.addProblem(SourceName, err)
	}
	return p, err == nil
}

// queryServers queries all servers concurrently, and returns the panes by PID.
func (l *locator) queryServers(ctx context.Context) map[int]PaneInfo {
	jobs := make([]deadline.Job[map[int]PaneInfo], len(l.servers))
	for i, s := range l.servers {
		jobs[i] = func(ctx context.Context) (map[int]PaneInfo, error) {
			paneByPID, err := s.manager.LocateProcesses(ctx, l.machine, s.process, s.paneProcesses)
			if err != nil && IsServerExiting(ctx, l.machine, s.process) {
				return nil, nil
			}
			return paneByPID, err
		}
	}
	paneByPID := map[int]PaneInfo{}
	for i, outcome := range deadline.RunJobs(ctx, jobs...) {
		maps.Copy(paneByPID, outcome.Value)
		if outcome.Err != nil {
			l.addProblem(l.servers[i].manager.Name(), outcome.Err)
		}
	}
	return paneByPID
}

func (l *locator) addProblem(source string, err error) {
	problem := report.NewProblem("", err)
	problem.Source = redact.NewName(source)
	if !slices.Contains(l.problems, problem) {
		l.problems = append(l.problems, problem)
	}
}
