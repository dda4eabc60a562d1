// Package sources defines the interfaces that an agent implements. Each agent has
// a subpackage, and package monitor reads them all.
package sources

import (
	"strings"
	"time"

	"agentsview/report"
	"agentsview/report/harness"
	"agentsview/sources/internal/proc"
)

// An Agent is one coding agent. It may also implement inspect.Inspector.
type Agent interface {
	Info() AgentInfo
	// NewReader returns a Reader for one snapshot, without doing any I/O. The active
	// home is first in homes. It is called only if a home or one of Homes.ExtraPaths exists.
	NewReader(machine *Machine, homes []string) Reader
}

// AgentInfo is the static description of an Agent.
type AgentInfo struct {
	Name  string // used in JSON, filters and settings
	Label string // the product name
	Homes Homes
	// WatchedPaths lists the files and directories, relative to a home, whose change can add a session or change a state.
	// Record.File and the paths that are read through Cache.Load are watched without being listed.
	WatchedPaths []string
	// MatchProcess reports whether a process runs the agent. It must be exact: "pi" does not match pip.
	// It is called for every process with only Name and PID set, so it must test the name first.
	MatchProcess func(*proc.Table, proc.Process) bool
	// UtilityCommands lists the arguments that select a command without a session, such as "login" or "mcp".
	// The monitor reports every other process that has no session and is not in Result.AuxiliaryPIDs.
	UtilityCommands []string
	// ParseTitle returns what a terminal title shows about the agent's state. It may be nil.
	// The monitor uses it to check a session whose records show no running turn.
	ParseTitle func(title string) report.TitleSignal
	// TitleShowsRequests is true if ParseTitle can return report.SignalAwaiting. Only then is the title
	// worth a pane query in every command; otherwise it can only mark a state as inferred.
	TitleShowsRequests bool
	// MayNeedPanes, if set, cheaply predicts that a session changed after from will need the pane manager.
	// The query then overlaps with the reading of the sources. A wrong answer costs only time.
	MayNeedPanes func(machine *Machine, from time.Time) bool
	// RecordsCommands is true if a transcript records which slash command was run.
	RecordsCommands bool
	// OpenCommands lists every command that opens a session, the default first.
	// A remote session is offered only a command from this list.
	OpenCommands []OpenCommand
}

// Homes describes the directories in which an agent stores its files.
type Homes struct {
	Default         string // relative to $HOME, such as ".claude"
	Variable        string // the environment variable that selects another home
	VariableSubpath string // appended to the value of Variable, if that names a parent of the home
	// MarkerNames identifies sibling homes: ~/DEFAULT-* is a home if it contains one of these names.
	MarkerNames []string
	// ExtraPaths returns paths whose existence shows that the agent is in use without a home. It may be nil.
	ExtraPaths func(*Machine) []string
}

// An OpenCommand is an argument list in which IDPlaceholder stands for a session ID.
type OpenCommand []string

// IDPlaceholder is an entire argument of an OpenCommand, or the suffix of one.
const IDPlaceholder = "{id}"

// Expand returns the command with IDPlaceholder replaced by id.
func (c OpenCommand) Expand(id report.ID) []string {
	args := make([]string, len(c))
	for i, arg := range c {
		args[i] = strings.Replace(arg, IDPlaceholder, string(id), 1)
	}
	return args
}

// A Source reports sessions without being their agent: a pane manager, a remote host or the demo.
type Source struct {
	Name      string
	Remote    bool // Name is a host, and the sessions and gaps belong to it
	NewReader func(*Machine) Reader
	// ProbePaths, if set, returns paths of which at least one exists whenever the source has sessions.
	ProbePaths func(*Machine) []string

	// ListUsage, if set, returns the requests and limits of each agent, by name. It does no I/O.
	ListUsage func() map[string]*UsageResult
	// FillSummary, if set, replaces the sections of a session's harness summary, except for the runtime. It does no I/O.
	FillSummary func(*harness.Summary)
}

// DemoSource is the name of the Source whose directories do not exist.
const DemoSource = "demo"
