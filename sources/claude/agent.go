// Package claude reads Claude Code's session records (sessions/), job files (jobs/), supervisor
// roster and transcript tails. It was tested against releases 2.1.205 to 2.1.361.
//
// It cannot determine whether a session on another machine or in an invisible container is still running.
// A session at the directory-trust dialog has no record. It cannot detect a question that an interactive
// session asked in prose. /rewind writes nothing, so the state of the undone turn remains until
// the next prompt. The size of the context window is not recorded.
package claude

import (
	"context"
	"strings"

	"agentsview/report"
	"agentsview/sources"
	"agentsview/sources/inspect"
)

const name = "claude"

type agent struct{}

var _ inspect.Inspector = agent{}

// Agent returns the sources.Agent for Claude Code.
func Agent() sources.Agent { return agent{} }

// Info implements sources.Agent.
func (agent) Info() sources.AgentInfo {
	return sources.AgentInfo{
		Name:         name,
		Label:        "Claude Code",
		Homes:        sources.Homes{Default: ".claude", Variable: "CLAUDE_CONFIG_DIR", MarkerNames: []string{"sessions", "jobs"}},
		WatchedPaths: []string{"sessions", "jobs", "daemon/roster.json", "teams"},
		MatchProcess: isClaudeProcess,
		UtilityCommands: []string{
			"accept-program", "agents", "attach", "auth", "auto-mode", "daemon", "doctor", "gateway", "import", "install", "kill", "logs", "mcp",
			"plugin", "plugins", "purge", "remote-control", "respawn", "rm", "setup-token", "stop", "ultrareview", "update", "upgrade",
			"--bg-pty-host", "--bg-spare", "--chrome-native-host", "--claude-in-chrome-mcp",
			"--team-name", // a teammate, which the session of its lead represents
		},
		ParseTitle:      parseTerminalTitle,
		RecordsCommands: true,
		MayNeedPanes:    mayHaveKilledSession,
		OpenCommands:    []sources.OpenCommand{{name, "--resume", sources.IDPlaceholder}, newAttachCommand()},
	}
}

// NewReader implements sources.Agent.
func (agent) NewReader(machine *sources.Machine, homes []string) sources.Reader {
	return &reader{machine: machine, homes: homes}
}

// parseTerminalTitle recognizes the spinner that precedes the title during a turn.
// The prefix is "✳" both between turns and during a request, so it is no signal.
func parseTerminalTitle(title string) report.TitleSignal {
	prefix, _, _ := strings.Cut(title, " ")
	switch prefix {
	case "◐", "◑", "⠂", "⠐":
		return report.SignalWorking
	}
	return report.NoSignal
}

// newAttachCommand returns the command that opens a background job.
func newAttachCommand() sources.OpenCommand {
	return sources.OpenCommand{name, "attach", sources.IDPlaceholder}
}

// A reader reads every profile for one snapshot.
type reader struct {
	machine *sources.Machine
	homes   []string
	listed  map[sessionKey]listedSession
}

// A sessionKey includes the PID, because two processes can resume the same conversation.
type sessionKey struct {
	home string
	id   report.ID
	pid  int
}

func newSessionKey(observation *report.Observation) sessionKey {
	return sessionKey{observation.Record.Home, observation.ID, observation.PID}
}

// A listedSession is what ListSessions retains for LoadDetails.
type listedSession struct {
	*profile
	input *sessionInput
}

// ListSessions implements sources.Reader.
func (r *reader) ListSessions(ctx context.Context, query sources.Query) sources.Result {
	var result sources.Result
	r.listed = map[sessionKey]listedSession{}
	for _, home := range r.homes {
		p := &profile{home: home, machine: r.machine, query: query, result: &result, log: &result.Log}
		p.listSessions(ctx, r.listed)
	}
	return result
}

// LoadDetails implements sources.Reader.
func (r *reader) LoadDetails(ctx context.Context, sessions []report.Observation, fields sources.Fields) sources.DetailsResult {
	if fields == sources.FieldTitleMatcher {
		return sources.DetailsResult{} // panes are found by process
	}
	result := sources.DetailsResult{Details: make([]report.Details, len(sessions))}
	// The sessions of one profile share its lazily loaded fields, so only different profiles are read concurrently.
	var profiles []*profile
	indexesByProfile := map[*profile][]int{}
	for i := range sessions {
		listed, found := r.listed[newSessionKey(&sessions[i])]
		if !found {
			continue
		}
		if indexesByProfile[listed.profile] == nil {
			listed.log = &sources.Log{}
			profiles = append(profiles, listed.profile)
		}
		indexesByProfile[listed.profile] = append(indexesByProfile[listed.profile], i)
	}
	err := sources.RunParallel(ctx, len(profiles), func(index int) {
		for _, i := range indexesByProfile[profiles[index]] {
			if ctx.Err() != nil {
				profiles[index].log.Warn("", ctx.Err())
				return
			}
			loader := detailsLoader{listedSession: r.listed[newSessionKey(&sessions[i])], observation: &sessions[i], details: &result.Details[i]}
			loader.loadFields(fields)
		}
	})
	for _, p := range profiles {
		result.AddProblems(p.log.Problems)
	}
	if err != nil {
		result.Warn("", err)
	}
	return result
}

// Close implements sources.Reader.
func (*reader) Close() error { return nil }
