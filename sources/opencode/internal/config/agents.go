package config

import (
	"cmp"
	"strings"

	"agentsview/report/harness"
	"agentsview/report/redact"
)

// The modes of an agent. An agent in any mode but primaryMode can run as a subagent.
const (
	primaryMode  = "primary"
	subagentMode = "subagent"
	allModes     = "all"
)

// An agentDefinition is an agent as merged from the config files read so far.
type agentDefinition struct {
	name     string
	mode     string
	hidden   bool
	disabled bool
	origin   harness.Origin
}

func newBuiltInAgents(primaryAgents []string) []*agentDefinition {
	var agents []*agentDefinition
	add := func(mode string, hidden bool, names ...string) {
		for _, name := range names {
			agents = append(agents, &agentDefinition{name: name, mode: mode, hidden: hidden, origin: harness.BuiltIn})
		}
	}
	add(primaryMode, false, primaryAgents...)
	add(subagentMode, false, "general", "explore")
	add(primaryMode, true, "compaction", "summary", "title")
	return agents
}

// ensureAgent returns the agent with this name, and adds it if it does not exist.
func (l *loader) ensureAgent(name string) *agentDefinition {
	for _, agent := range l.agents {
		if agent.name == name {
			return agent
		}
	}
	agent := &agentDefinition{name: name, mode: primaryMode}
	if l.isV1 {
		agent.mode = allModes
	}
	if len(l.agents) >= harness.MaxItems {
		l.MarkPartial(harness.TooManyItems, harness.Subagents, harness.Agents)
		return agent
	}
	l.agents = append(l.agents, agent)
	return agent
}

// configureAgent applies settings from front matter or JSON, which use the same keys. forcedMode may be empty.
func (l *loader) configureAgent(agent *agentDefinition, forcedMode string, setting func(key string) string) {
	agent.mode = cmp.Or(forcedMode, setting("mode"), agent.mode)
	agent.hidden = parseBoolOr(setting("hidden"), agent.hidden)
	agent.disabled = parseBoolOr(setting("disable"), agent.disabled)
	if !l.isV1 {
		agent.disabled = parseBoolOr(setting("disabled"), agent.disabled)
	}
}

func parseBoolOr(setting string, current bool) bool {
	if setting == "" {
		return current
	}
	return strings.EqualFold(setting, "true")
}

func (l *loader) listAgents() {
	for _, agent := range l.agents {
		if agent.disabled {
			continue
		}
		l.Section(harness.Agents).Item(agent.name).Detail = redact.NewName(agent.mode)
		isVisibleToModel := l.isV1 || !agent.hidden
		if agent.mode != primaryMode && isVisibleToModel {
			l.Section(harness.Subagents).Item(agent.name).Origin = agent.origin
		}
	}
}
