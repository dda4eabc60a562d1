// Package variant describes how OpenCode and its forks differ, and where each stores its files.
package variant

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"agentsview/report"
	"agentsview/sources"
	"agentsview/sources/internal/disk"
)

// A Variant is OpenCode, or a fork that stores sessions in the format of OpenCode V1.
type Variant struct {
	Name           string // of the agent, its executable, its directories and its database
	Label          string
	VariablePrefix string
	Alias          string // a second name of the executable
	SupportsV2     bool   // it may have the V2 tables, service and terminal client
	// UtilityCommands lists the subcommands that run no turn.
	UtilityCommands []string
	// DaemonFile is the file in the state directory that registers a V1 daemon. It is empty if the variant has none.
	DaemonFile string
	// HasSessionInTitle is true if the terminal title includes the session title.
	HasSessionInTitle bool

	ConfigNames    []string // config file names without the extension, lowest precedence first
	DotDirectories []string // project config directories, lowest precedence first
	PrimaryAgents  []string // the built-in agents that the user can select
	BuiltInSkills  []string

	// RecordsApproval is true if a tool call gets an "approval" key once a rule or the user allows it.
	RecordsApproval bool

	// These tools affect the state. A name is empty if the variant has no such tool.

	SuggestionTool string // suggests a next step after the work, and runs until the user responds
	PlanTool       string // ends the turn, after which the user is asked whether to execute the plan
	ShellTool      string // starts a command that outlives the turn

	// HasSubagentCostInMessage is true if the cost of a message includes that of its subagents.
	HasSubagentCostInMessage bool
}

// OpenCodeName is the name of the OpenCode executable. Forks also use it for some files.
const OpenCodeName = "opencode"

// V2Alias is the second executable name of V2. Both versions install an executable named opencode.
const V2Alias = "opencode2"

// OpenCode returns the variant for both OpenCode versions and every release channel.
func OpenCode() *Variant {
	return &Variant{
		Name:              OpenCodeName,
		Label:             "OpenCode",
		VariablePrefix:    "OPENCODE_",
		Alias:             V2Alias,
		UtilityCommands:   append(listCommonUtilityCommands(), "update", "api", "service", "reload", "pair"),
		SupportsV2:        true,
		HasSessionInTitle: true,
		ConfigNames:       []string{OpenCodeName},
		DotDirectories:    []string{".opencode"},
		PrimaryAgents:     []string{"build", "plan"},
		BuiltInSkills:     []string{"customize-opencode"},
	}
}

// Kilo returns the variant for the Kilo CLI.
func Kilo() *Variant {
	return &Variant{
		Name:                     "kilo",
		HasSubagentCostInMessage: true,
		Label:                    "Kilo",
		VariablePrefix:           "KILO_",
		Alias:                    "kilocode",
		UtilityCommands:          append(listCommonUtilityCommands(), "console", "cloud", "roll-call", "profile", "config", "help"),
		DaemonFile:               "daemon.json",
		ConfigNames:              []string{OpenCodeName, "kilo"},
		DotDirectories:           []string{".kilocode", ".kilo"},
		PrimaryAgents:            []string{"code", "plan", "debug", "orchestrator", "ask"},
		BuiltInSkills:            []string{"kilo-config"},
		RecordsApproval:          true,
		SuggestionTool:           "suggest",
		PlanTool:                 "plan_exit",
		ShellTool:                "background_process",
	}
}

func listCommonUtilityCommands() []string {
	return []string{
		"agent", "auth", "completion", "db", "debug", "export", "import", "mcp", "models",
		"plug", "plugin", "providers", "session", "stats", "uninstall", "upgrade",
	}
}

// Getenv returns a prefixed variable: for suffix "DB", OPENCODE_DB or KILO_DB.
func (v *Variant) Getenv(machine *sources.Machine, suffix string) string {
	return machine.Getenv(v.VariablePrefix + suffix)
}

// ListStateDirectories returns the candidate XDG state directories, including those that running processes name.
func (v *Variant) ListStateDirectories(machine *sources.Machine) []string {
	directories := machine.ListXDGDirectories("XDG_STATE_HOME", ".local/state", v.Name)
	for _, paths := range v.listProcessPaths(machine) {
		directories = append(directories, paths.StateDirectory)
	}
	return disk.DeduplicatePaths(directories...)
}

// ListConfigDirectories returns the candidate global config directories, the active one first.
func (v *Variant) ListConfigDirectories(machine *sources.Machine) []string {
	override := []string{v.Getenv(machine, "CONFIG_DIR")}
	defaults := machine.ListXDGDirectories("XDG_CONFIG_HOME", ".config", v.Name)
	return disk.DeduplicatePaths(slices.Concat(override, defaults)...)
}

// ListExtraPaths implements sources.Homes.ExtraPaths.
func (v *Variant) ListExtraPaths(machine *sources.Machine) []string {
	paths := slices.Concat(v.ListStateDirectories(machine), v.ListConfigDirectories(machine))
	return disk.DeduplicatePaths(append(paths, v.ListDatabaseOverrides(machine, nil)...)...)
}

// ListDatabaseOverrides returns the files that OPENCODE_DB or KILO_DB names, in machine and in the running processes.
func (v *Variant) ListDatabaseOverrides(machine *sources.Machine, homes []string) []string {
	overrides := []string{resolveDatabasePath(v.Getenv(machine, "DB"), cmp.Or(homes...))}
	for _, paths := range v.listProcessPaths(machine) {
		overrides = append(overrides, paths.DatabaseOverride)
	}
	return disk.DeduplicatePaths(overrides...)
}

// ListTUIPaths returns the candidate paths of a state file of the V2 terminal client.
func (v *Variant) ListTUIPaths(machine *sources.Machine, fileName string) []string {
	const defaultChannel = "latest"
	channel := cmp.Or(v.Getenv(machine, "TUI_CHANNEL"), defaultChannel)
	var paths []string
	for _, dir := range v.ListStateDirectories(machine) {
		paths = append(paths, filepath.Join(dir, channel, "tui", fileName), filepath.Join(dir, defaultChannel, "tui", fileName))
	}
	return disk.DeduplicatePaths(paths...)
}

// ListChannelFiles returns the files named stem+extension or stem-CHANNEL+extension in directories.
// If a directory cannot be listed, it records a gap in result and isComplete is false.
func ListChannelFiles(directories []string, stem, extension string, result *sources.Result) (paths []string, isComplete bool) {
	isComplete = true
	for _, dir := range directories {
		names, err := result.ListNames(dir)
		previousCount := len(paths)
		for _, name := range slices.Backward(names) { // the name without a channel sorts last
			hasChannel := strings.HasPrefix(name, stem+"-") && strings.HasSuffix(name, extension)
			if err == nil && (hasChannel || name == stem+extension) {
				paths = append(paths, filepath.Join(dir, name))
			}
		}
		switch {
		case disk.IsNotExist(err):
			result.AddNote(dir, report.NotFound)
		case err != nil:
			isComplete = false
		case len(paths) == previousCount:
			result.AddNote(dir, report.NoSessions)
		}
	}
	return paths, isComplete
}
