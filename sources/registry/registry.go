// Package registry lists every agent and pane manager. No other package imports them.
package registry

import (
	"agentsview/sources"
	"agentsview/sources/claude"
	"agentsview/sources/codex"
	"agentsview/sources/copilot"
	"agentsview/sources/gemini"
	"agentsview/sources/opencode"
	"agentsview/sources/panes"
	"agentsview/sources/panes/herdr"
	"agentsview/sources/panes/tmux"
	"agentsview/sources/panes/zellij"
	"agentsview/sources/qwen"
)

// Agents returns every agent, in the order in which they are shown.
func Agents() []sources.Agent {
	return []sources.Agent{
		opencode.Agent(),
		claude.Agent(),
		codex.Agent(),
		gemini.Agent(),
		opencode.Kilo(),
		qwen.Agent(),
		copilot.Agent(),
	}
}

// Sources returns the pane managers that report sessions.
func Sources(agents []sources.Agent) []sources.Source {
	var agentNames []string
	for _, agent := range agents {
		agentNames = append(agentNames, agent.Info().Name)
	}
	return []sources.Source{herdr.NewSource(agentNames), zellij.NewSource()}
}

// Managers returns every pane manager.
func Managers() []panes.Manager {
	return []panes.Manager{tmux.Manager{}, zellij.Manager{}, herdr.Manager{}}
}
