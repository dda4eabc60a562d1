package monitor

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"

	"agentsview/report"
	"agentsview/report/redact"
	"agentsview/sources"
)

// An agentReader wraps the Reader of an agent with the steps that all agents share.
type agentReader struct {
	agent         sources.Agent
	info          sources.AgentInfo
	machine       *sources.Machine
	finder        *homeFinder
	extraHomes    []string
	listProcesses func() ([]agentProcess, error)

	homes agentHomes
	inner sources.Reader // nil if the agent has no home
}

func newAgentSource(agent sources.Agent, finder *homeFinder, extraHomesByAgent map[string][]string) *activeSource {
	info := agent.Info()
	extraHomes := extraHomesByAgent[info.Name]
	listProcesses := sync.OnceValues(func() ([]agentProcess, error) { return listAgentProcesses(info, finder.machine) })
	newReader := func(machine *sources.Machine) sources.Reader {
		return &agentReader{agent: agent, info: info, machine: machine, finder: finder, extraHomes: extraHomes, listProcesses: listProcesses}
	}
	isAbsent := func() bool {
		if !finder.isAbsent(info.Homes, extraHomes) {
			return false
		}
		processes, _ := listProcesses() // without a home or a process table, nothing suggests that the agent is installed
		return len(processes) == 0
	}
	return &activeSource{
		Name:      info.Name,
		NewReader: newReader,
		info:      info,
		isAbsent:  isAbsent,
	}
}

func (r *agentReader) ListSessions(ctx context.Context, query sources.Query) sources.Result {
	var discovery sources.Result
	processes, err := r.listProcesses()
	// A system without a process table is reported by the sources that cannot work without one.
	if err != nil && !errors.Is(err, report.Unsupported) {
		discovery.Fail("", err)
	}
	homes := r.finder.findHomes(r.info.Homes, appendProcessHomes(r.extraHomes, processes), &discovery)
	var result sources.Result
	if len(homes.readable) > 0 || r.finder.hasExtraPath(r.info.Homes) {
		r.inner = r.agent.NewReader(r.machine, homes.readable)
		result = r.inner.ListSessions(ctx, query)
	}
	markSuspended(result.Sessions, r.machine.Processes)
	result.Notes = append(discovery.Notes, result.Notes...)
	result.Problems = append(discovery.Problems, result.Problems...)
	result.Gaps = append(discovery.Gaps, result.Gaps...)
	addUnmatchedInstances(r.info, processes, r.machine, &result)

	r.homes = homes
	r.addAgentFields(&result)
	return result
}

func (r *agentReader) ListEndedSessions(ctx context.Context, query sources.HistoryQuery) sources.Result {
	history, hasHistory := r.inner.(sources.HistoryReader)
	if !hasHistory {
		return sources.Result{}
	}
	result := history.ListEndedSessions(ctx, query)
	r.addAgentFields(&result)
	return result
}

// addAgentFields sets the fields of the sessions and gaps that follow from AgentInfo and the homes.
func (r *agentReader) addAgentFields(result *sources.Result) {
	agentName := redact.NewName(r.info.Name)
	for i := range result.Sessions {
		session := &result.Sessions[i]
		session.Harness = cmp.Or(session.Harness, agentName)
		if slices.Contains(r.homes.readable, session.Record.Home) {
			session.Home = redact.NewPath(session.Record.Home)
			session.OpenIn = getHomeVariable(r.info.Homes, session.Record.Home, r.machine)
		}
		if session.Open == nil && !session.IsUnrecorded && len(r.info.OpenCommands) > 0 {
			session.Open = r.info.OpenCommands[0].Expand(session.ID)
		}
	}
	for i := range result.Gaps {
		gap := &result.Gaps[i]
		gap.Home = r.homes.findContaining(gap.Home)
	}
}

func (r *agentReader) LoadDetails(ctx context.Context, sessions []report.Observation, fields sources.Fields) sources.DetailsResult {
	if r.inner == nil {
		return sources.DetailsResult{}
	}
	return r.inner.LoadDetails(ctx, sessions, fields)
}

func (r *agentReader) Close() error {
	if r.inner == nil {
		return nil
	}
	return r.inner.Close()
}
