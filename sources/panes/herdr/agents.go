package herdr

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"sync"

	"agentsview/report"
	"agentsview/report/redact"
	"agentsview/sources/deadline"
	"agentsview/sources/internal/jsondoc"
)

// maxConcurrency limits the concurrent requests to servers, or about the panes of one server.
const maxConcurrency = 32

// An agent is a record from agent.list, with the processes of its pane.
type agent struct {
	agentRecord
	decodeErr error // the fields that could be decoded are still set

	processes    paneProcesses
	processesErr error
}

func (s server) listAgents(ctx context.Context) ([]agent, error) {
	response, err := s.call(ctx, methodListAgents, params{})
	if err != nil {
		return nil, err
	}
	if response.Agents == nil {
		return nil, report.Malformed
	}
	agents := make([]agent, len(response.Agents))
	for i, data := range response.Agents {
		a := &agents[i]
		a.decodeErr = jsondoc.Decode(data, &a.agentRecord)
		if a.TerminalID == "" || a.Status == "" {
			a.decodeErr = report.Malformed
		}
	}
	return agents, nil
}

// listAgentsWithProcesses omits an agent whose pane closes between requests. Each request costs a
// connection, so it loads processes only where needsProcesses is true.
func (s server) listAgentsWithProcesses(ctx context.Context, needsProcesses func(*agent) bool) ([]agent, error) {
	agents, err := s.listAgents(ctx)
	if err != nil {
		return nil, err
	}
	errs := runConcurrently(len(agents), func(i int) error {
		a := &agents[i]
		if a.PaneID == "" || !needsProcesses(a) {
			return nil
		}
		response, err := s.call(ctx, methodProcessInfo, params{PaneID: a.PaneID})
		a.processes = response.Processes
		return err
	})
	if errors.Is(errors.Join(errs...), errNotRunning) {
		return nil, errNotRunning
	}
	for i, err := range errs {
		agents[i].processesErr = err
	}
	return slices.DeleteFunc(agents, func(a agent) bool { return errors.Is(a.processesErr, errPaneClosed) }), nil
}

// newPane returns the pane of a, without labels.
func (s server) newPane(a *agent) report.Pane {
	if a.PaneID == "" {
		return report.Pane{}
	}
	return report.Pane{Manager: redact.NewName(name), ID: redact.NewName(a.PaneID), Server: string(s)}
}

// labels maps the IDs of one server's workspaces and tabs to their labels.
type labels struct{ workspaces, tabs map[string]redact.Text }

// loadLabels returns the labels that it could load, even with an error.
func (s server) loadLabels(ctx context.Context) (labels, error) {
	methods := []method{methodListWorkspaces, methodListTabs}
	results := make([]result, len(methods))
	errs := runConcurrently(len(methods), func(i int) (err error) {
		results[i], err = s.call(ctx, methods[i], params{})
		return err
	})
	loaded := labels{workspaces: map[string]redact.Text{}, tabs: map[string]redact.Text{}}
	for _, workspace := range results[0].Workspaces {
		loaded.workspaces[workspace.ID] = redact.NewText(workspace.Label)
	}
	for _, tab := range results[1].Tabs {
		loaded.tabs[tab.ID] = redact.NewText(tab.Label)
	}
	return loaded, errors.Join(errs...)
}

// runConcurrently runs count jobs and returns the error of each. It cannot block, because every connection has a deadline.
func runConcurrently(count int, job func(i int) error) []error {
	errs := make([]error, count)
	semaphore := make(chan struct{}, maxConcurrency)
	var running sync.WaitGroup
	for i := range count {
		semaphore <- struct{}{}
		running.Go(func() {
			errs[i] = deadline.RecoverPanic(func() error { return job(i) })
			<-semaphore
		})
	}
	running.Wait()
	return errs
}

// toObservation uses the terminal ID as Alias, and also as ID if the session ID is unknown.
func (a *agent) toObservation(pane report.Pane) report.Observation {
	harness := cmp.Or(a.Agent, name)
	terminal := report.NewID(a.TerminalID)
	s := report.Observation{FromPaneManager: true, TerminalTitle: a.TerminalTitle,
		ID:        cmp.Or(report.NewID(a.sessionID()), terminal),
		Alias:     terminal,
		Harness:   redact.NewName(harness),
		Title:     redact.NewText(cmp.Or(a.Name, a.Title, a.PlainTitle, harness)),
		Directory: redact.NewPath(cmp.Or(a.ForegroundCwd, a.Cwd)),
		Inferred:  !a.ReportedByHook,
		Alive:     true,
		Unseen:    a.Status == "done", // herdr changes it to "idle" when the pane is viewed
		Pane:      pane}
	state, isKnown := stateByStatus[a.Status]
	s.SetState(state, "")
	if !isKnown {
		s.SetState(report.Unknown, report.ParseReason(a.Status))
	}
	isViewedCompletion := state == report.Idle && a.CompletionSequence != nil
	if isViewedCompletion {
		s.SetState(report.Done, "")
	}
	s.StateSequence = a.StateSequence
	for _, process := range a.processes.Foreground {
		s.ForegroundPIDs = append(s.ForegroundPIDs, process.PID)
		// The list has a launcher script first, then the program that it starts.
		if s.PID == 0 || strings.Contains(process.Name, harness) {
			s.PID = process.PID
		}
		attached := parseAttachedSession(process.Argv)
		if attached != "" {
			// A plugin opens such a pane for each subagent. With Parent set, an unmatched row counts only while it is live.
			s.ID = report.NewID(attached)
			s.Parent = terminal
		}
	}
	return s
}

var stateByStatus = map[string]report.State{
	"blocked": report.Awaiting, "working": report.Working, "done": report.Done, "idle": report.Idle, "unknown": report.Unknown,
}

// parseAttachedSession returns the ID in `opencode attach URL --session ID`, or "".
func parseAttachedSession(argv []string) string {
	if !slices.Contains(argv, "attach") {
		return ""
	}
	for i, arg := range argv {
		id, isJoined := strings.CutPrefix(arg, "--session=")
		if isJoined {
			return id
		}
		isFlag := arg == "--session" || arg == "-s"
		if isFlag && i+1 < len(argv) {
			return argv[i+1]
		}
	}
	return ""
}
