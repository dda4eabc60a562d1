package claude

import (
	"context"
	"path/filepath"
	"runtime"
	"slices"

	"agentsview/report/harness"
	"agentsview/sources"
	"agentsview/sources/inspect"
	"agentsview/sources/internal/catalog"
	"agentsview/sources/internal/disk"
	"agentsview/sources/internal/jsondoc"
)

// Sections implements inspect.Inspector.
func (agent) Sections() []harness.SectionKey {
	return []harness.SectionKey{
		harness.Tools, harness.Plugins, harness.Hooks, harness.Integrations, harness.References,
		harness.Permissions, harness.MCP, harness.LSP, harness.Files, harness.Todos,
	}
}

// CatalogRoots implements inspect.Inspector. The roots are in order of precedence:
// a user's skill shadows a project's, but a project's agent shadows a user's.
func (agent) CatalogRoots() []catalog.Root {
	hasFrontMatter := func(e catalog.Entry) bool { return e.FrontMatter != nil }
	rules := skillRules{rule: catalog.Rule{SkillDepth: 1}, naming: catalog.ByFile, isSkill: hasFrontMatter}
	userSkills, userSkillCommands := newSkillRoots(catalog.AgentHome, "skills", harness.FromUser, rules)
	projectSkills, projectSkillCommands := newSkillRoots(catalog.EachProject, ".claude/skills", harness.FromProject, rules)
	return []catalog.Root{
		userSkills, projectSkills, userSkillCommands, projectSkillCommands,
		newCommandRoot(catalog.AgentHome, "commands", harness.FromUser),
		newCommandRoot(catalog.EachProject, ".claude/commands", harness.FromProject),
		newAgentRoot(catalog.EachProject, ".claude/agents", harness.FromProject),
		newAgentRoot(catalog.AgentHome, "agents", harness.FromUser),
	}
}

// skillRules configure how a skills directory is read.
type skillRules struct {
	rule    catalog.Rule
	naming  catalog.Naming
	isSkill func(catalog.Entry) bool // false for an entry that is only a command
}

// newSkillRoots returns two roots for directory: one for skills, and one for entries that are only commands.
func newSkillRoots(base catalog.Base, directory string, origin harness.Origin, rules skillRules) (skills, commands catalog.Root) {
	newNameFilter := func(isSkill bool) catalog.Naming {
		return func(e catalog.Entry) string {
			if rules.isSkill(e) != isSkill {
				return ""
			}
			return rules.naming(e)
		}
	}
	skills = catalog.Root{
		Base: base, Directory: directory, Origin: origin, Shadowable: true,
		Rule:     rules.rule,
		Name:     newNameFilter(true),
		Sections: []harness.SectionKey{harness.Skills},
	}
	commands = newCommandRoot(base, directory, origin)
	commands.Rule = rules.rule
	commands.Name = newNameFilter(false)
	return skills, commands
}

func newCommandRoot(base catalog.Base, directory string, origin harness.Origin) catalog.Root {
	return catalog.Root{
		Base: base, Directory: directory, Origin: origin, Shadowable: true,
		Rule:     catalog.NewMarkdownRule(catalog.UnlimitedDepth),
		Name:     catalog.ByPath(":"),
		Sections: []harness.SectionKey{harness.Commands},
		// The transcript lists commands as skills, and only this catalog distinguishes them.
		Affects: []harness.SectionKey{harness.Skills},
	}
}

func newAgentRoot(base catalog.Base, directory string, origin harness.Origin) catalog.Root {
	return catalog.Root{
		Base: base, Directory: directory, Origin: origin, Shadowable: true,
		Rule:     catalog.NewMarkdownRule(catalog.UnlimitedDepth),
		Name:     catalog.ByFrontMatter,
		Sections: []harness.SectionKey{harness.Subagents, harness.Agents},
	}
}

// A settingsFile is the part of settings.json that is decoded.
type settingsFile struct {
	Hooks          inspect.HookTable       `json:"hooks"`
	StatusLine     *jsondoc.Ignored        `json:"statusLine"`
	EnabledPlugins map[string]pluginSwitch `json:"enabledPlugins"`
	Env            struct {
		TaskList string `json:"CLAUDE_CODE_TASK_LIST_ID"`
	} `json:"env"`
	serverSwitches
}

type serverSwitches struct {
	Disabled       []string `json:"disabledMcpServers"`
	DisabledShared []string `json:"disabledMcpjsonServers"`
}

// A stateFile is .claude.json.
type stateFile struct {
	Servers  inspect.Servers `json:"mcpServers"`
	Projects map[string]struct {
		Servers inspect.Servers `json:"mcpServers"`
		serverSwitches
	} `json:"projects"`
}

// ReadConfig implements inspect.Inspector.
func (agent) ReadConfig(ctx context.Context, in *inspect.Inspection) {
	settings := readSettings(in)
	for _, file := range settings {
		in.AddHooks(file.Hooks)
		if file.StatusLine != nil {
			in.Section(harness.Integrations).Fact(harness.FactStatusLine).Status = harness.ItemConfigured
		}
	}
	readPlugins(in, settings)
	readServers(in, settings)
	readInstructions(ctx, in)
	in.MarkPartial(harness.BuiltInsNeedUse, harness.Commands)
	if in.Observation == nil {
		markBuiltInsUnlisted(in)
	}
}

func markBuiltInsUnlisted(in *inspect.Inspection) {
	in.MarkPartial(harness.BuiltInsNeedPrompt, harness.Skills, harness.Subagents, harness.Agents)
}

// pluginSections are the sections to which a plugin can add items.
var pluginSections = []harness.SectionKey{
	harness.Plugins, harness.Skills, harness.Subagents, harness.Agents, harness.Commands, harness.Hooks, harness.MCP, harness.LSP,
}

// listSettingsPaths returns the settings files of home and directories in order of increasing precedence.
func listSettingsPaths(home string, directories ...string) []string {
	paths := []string{disk.JoinPath(home, "settings.json")}
	for _, directory := range disk.DeduplicatePaths(directories...) {
		paths = append(paths, filepath.Join(directory, ".claude", "settings.json"))
		paths = append(paths, filepath.Join(directory, ".claude", "settings.local.json"))
	}
	paths = append(paths, getManagedDirectory()+"/managed-settings.json")
	return disk.DeduplicatePaths(paths...)
}

func readSettings(in *inspect.Inspection) []settingsFile {
	sections := append(slices.Clone(pluginSections), harness.Integrations, harness.Todos)
	var files []settingsFile
	for _, path := range listSettingsPaths(in.Home(), in.Workspace(), in.Directory) {
		files = append(files, inspect.DecodeConfig[settingsFile](in, path, sections...))
	}
	return files
}

// getManagedDirectory returns the directory of the settings and instructions that an administrator installs.
func getManagedDirectory() string {
	if runtime.GOOS == "darwin" {
		return "/Library/Application Support/ClaudeCode"
	}
	return "/etc/claude-code"
}

func readServers(in *inspect.Inspection, settings []settingsFile) {
	state := inspect.DecodeConfig[stateFile](in, findStateFile(in.Machine, in.Home()), harness.MCP)
	in.AddServers(harness.MCP, "", state.Servers)
	var disabled []string
	for _, directory := range in.ListProjectDirectories() {
		local := state.Projects[directory]
		in.AddServers(harness.MCP, "", local.Servers)
		in.AddServers(harness.MCP, "", in.ReadServersFile(filepath.Join(directory, ".mcp.json")))
		disabled = slices.Concat(disabled, local.Disabled, local.DisabledShared)
	}
	for _, file := range settings {
		disabled = slices.Concat(disabled, file.Disabled, file.DisabledShared)
	}
	servers := in.Section(harness.MCP)
	for _, server := range disabled {
		if servers.Has(server) {
			servers.Item(server).Status = harness.ItemDisabled
		}
	}
}

// findStateFile returns the path of .claude.json. The default profile normally stores it in $HOME.
func findStateFile(machine *sources.Machine, home string) string {
	inside := disk.JoinPath(home, ".claude.json")
	isDefaultProfile := home == machine.JoinHome(".claude")
	if isDefaultProfile && disk.IsNotExist(disk.CheckExists(inside)) {
		return machine.JoinHome(".claude.json")
	}
	return inside
}

// readInstructions adds instruction files and rules to the References section.
// Unlike skills, instruction files are also loaded from the directories above the repository.
func readInstructions(ctx context.Context, in *inspect.Inspection) {
	const unknownOrigin harness.Origin = 0 // neither the user nor a project
	in.AddReference(getManagedDirectory()+"/CLAUDE.md", unknownOrigin)
	in.AddReference(disk.JoinPath(in.Home(), "CLAUDE.md"), harness.FromUser)
	addRules(ctx, in, in.Home(), harness.FromUser)
	for _, directory := range in.ListProjectDirectories() {
		addRules(ctx, in, filepath.Join(directory, ".claude"), harness.FromProject)
	}
	hasOwnFormat := addProjectInstructions(in, "CLAUDE.md", ".claude/CLAUDE.md", "CLAUDE.local.md")
	if !hasOwnFormat {
		addProjectInstructions(in, "AGENTS.md", ".claude/AGENTS.md")
	}
}

// addProjectInstructions adds fileNames in the working directory and its ancestors, and reports whether any exists.
func addProjectInstructions(in *inspect.Inspection, fileNames ...string) bool {
	found := false
	for _, directory := range disk.ListAncestors(in.Directory, "") {
		for _, fileName := range fileNames {
			path := filepath.Join(directory, fileName)
			isInProfile := filepath.Dir(path) == in.Machine.JoinHome(".claude")
			if !isInProfile {
				exists := in.AddReference(path, harness.FromProject)
				found = found || exists
			}
		}
	}
	return found
}

func addRules(ctx context.Context, in *inspect.Inspection, directory string, origin harness.Origin) {
	for _, rule := range in.Walk(ctx, disk.JoinPath(directory, "rules"), catalog.NewMarkdownRule(catalog.UnlimitedDepth), harness.References) {
		in.AddReference(rule.Path, origin)
	}
}
