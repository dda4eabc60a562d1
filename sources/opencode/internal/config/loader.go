// Package config reads the settings of OpenCode: the catalogs of the harness
// summary, from disk and from the V2 service, and the preferences of the terminal client.
package config

import (
	"cmp"
	"context"
	"path/filepath"
	"slices"
	"strings"

	"agentsview/report/harness"
	"agentsview/report/redact"
	"agentsview/sources/inspect"
	"agentsview/sources/internal/catalog"
	"agentsview/sources/internal/disk"
	"agentsview/sources/opencode/internal/service"
	"agentsview/sources/opencode/internal/variant"
)

// A loader fills the catalog sections for one directory.
type loader struct {
	*inspect.Inspection
	ctx     context.Context
	variant *variant.Variant
	isV1    bool
	agents  []*agentDefinition
}

// LoadCatalogs reads the catalogs from disk, and replaces those that client provides. client may be nil.
func LoadCatalogs(ctx context.Context, in *inspect.Inspection, v *variant.Variant, isV1 bool, client *service.Client) {
	l := loader{Inspection: in, ctx: ctx, variant: v, isV1: isV1}
	routes := l.listRequestedRoutes()
	wasSent := false
	if client != nil && len(routes) > 0 {
		var err error
		wasSent, err = l.requestCatalogs(client, routes)
		if err != nil {
			l.failRoutes(client, routes, err)
		}
	}
	l.readDiskCatalogs()
	if wasSent {
		l.receiveCatalogs(client, routes)
	}
	l.listAgents()
}

func (l *loader) getenv(variable string) string { return l.variant.Getenv(l.Machine, variable) }

func (l *loader) isFlagSet(variable string) bool {
	value := strings.ToLower(l.getenv(variable))
	return value == "1" || value == "true"
}

// readDiskCatalogs reads in the merge order of OpenCode, lowest precedence first.
func (l *loader) readDiskCatalogs() {
	ancestors := l.listAncestors()
	projects := ancestors
	if l.isFlagSet("DISABLE_PROJECT_CONFIG") {
		projects = nil
	}
	global := cmp.Or(l.Machine.ListXDGDirectories("XDG_CONFIG_HOME", ".config", l.variant.Name)...) // empty without a home directory
	dotDirectories := l.listDotDirectories(projects)

	l.listBuiltIns()
	l.readConfigFile(disk.JoinPath(global, "config.json"))
	l.readConfigDirectory(global, harness.FromUser)
	l.readConfigFile(l.getenv("CONFIG"))
	for _, directory := range slices.Backward(projects) {
		l.readConfigFilesIn(directory)
	}
	extra := []string{l.getenv("CONFIG_DIR")}
	for _, directory := range disk.DeduplicatePaths(slices.Concat(dotDirectories, extra)...) {
		l.readConfigDirectory(directory, l.ClassifyOrigin(directory))
	}
	l.readInlineConfig()
	l.readConfigFilesIn("/etc/" + l.variant.Name)
	l.readExternalSkills(ancestors)
	l.readTerminalPlugins(slices.Concat([]string{global}, projects, dotDirectories))

	l.MarkPartial(harness.OnlyHookSources, harness.Hooks)
	if l.isV1 {
		for _, skill := range l.Section(harness.Skills).Items {
			l.Section(harness.Commands).Item(skill.Name.String())
		}
		return
	}
	l.Section(harness.LSP).MarkUnavailable(harness.NotRecordedByAgent)
	l.Section(harness.LSP).Agent = redact.NewName(l.variant.Label + " V2")
}

// listAncestors returns l.Directory and its ancestors. V1 stops at the checkout root, and V2 does not.
func (l *loader) listAncestors() []string {
	if l.isV1 {
		return disk.ListAncestors(l.Directory, l.CheckoutRoot())
	}
	return disk.ListAncestors(l.Directory, "")
}

// listDotDirectories returns each .opencode, lowest precedence first. V2 prefers the innermost, and V1 the outermost.
func (l *loader) listDotDirectories(projects []string) []string {
	var directories []string
	for _, project := range projects {
		for _, dotDirectory := range l.variant.DotDirectories {
			directories = append(directories, filepath.Join(project, dotDirectory))
		}
	}
	if l.isV1 {
		for _, dotDirectory := range l.variant.DotDirectories {
			directories = append(directories, l.Machine.JoinHome(dotDirectory))
		}
		return directories
	}
	slices.Reverse(directories)
	return directories
}

func (l *loader) listBuiltIns() {
	skills := []string{"opencode", "report", "browser"}
	commands := []string{"init", "review", "goal"}
	if l.isV1 {
		skills = l.variant.BuiltInSkills
		commands = []string{"init", "review"}
	}
	for _, skill := range skills {
		l.Section(harness.Skills).Item(skill).Origin = harness.BuiltIn
	}
	for _, command := range commands {
		l.Section(harness.Commands).Item(command)
	}
	l.agents = newBuiltInAgents(l.variant.PrimaryAgents)
}

// readConfigDirectory reads a directory such as .opencode.
func (l *loader) readConfigDirectory(directory string, origin harness.Origin) {
	if directory == "" {
		return
	}
	l.readConfigFilesIn(directory)
	for _, skills := range joinSingularAndPlural(directory, "skill") {
		l.ReadRoot(l.ctx, l.newSkillRoot(skills, origin))
	}
	for _, agents := range joinSingularAndPlural(directory, "agent") {
		l.readAgentDirectory(agents, catalog.UnlimitedDepth, origin, "")
	}
	for _, modes := range joinSingularAndPlural(directory, "mode") {
		l.readAgentDirectory(modes, 1, origin, primaryMode)
	}
	for _, commands := range joinSingularAndPlural(directory, "command") {
		l.ReadRoot(l.ctx, l.newCommandRoot(commands))
	}
	for _, plugins := range joinSingularAndPlural(directory, "plugin") {
		scripts := catalog.Rule{FileDepth: 1, Extensions: []string{".js", ".ts"}}
		for _, entry := range l.Walk(l.ctx, plugins, scripts, harness.Hooks) {
			addPluginItem(l.Section(harness.Hooks), entry.Path).Status = harness.ItemHookSource
		}
	}
}

// joinSingularAndPlural returns both names of a subdirectory, because OpenCode reads both.
func joinSingularAndPlural(directory, singular string) []string {
	return []string{filepath.Join(directory, singular), filepath.Join(directory, singular+"s")}
}

func (l *loader) newSkillRoot(directory string, origin harness.Origin) catalog.Root {
	root := catalog.Root{
		Base: catalog.Fixed, Directory: directory, Origin: origin,
		Rule:     catalog.Rule{SkillDepth: catalog.UnlimitedDepth, FileDepth: 1, Extensions: []string{".md"}},
		Name:     catalog.ByFile,
		Sections: []harness.SectionKey{harness.Skills},
	}
	if l.isV1 {
		root.Rule = catalog.Rule{SkillDepth: catalog.UnlimitedDepth, IncludesNestedSkills: true}
		root.Name = getV1SkillName
		root.Affects = []harness.SectionKey{harness.Commands}
	}
	return root
}

// getV1SkillName returns "" if V1 cannot parse the skill. V1 repairs an unquoted colon, except after a byte-order mark.
func getV1SkillName(e catalog.Entry) string {
	isUnrepairable := e.Style.HasBareColon && e.Style.HasByteOrderMark
	if !e.Style.IsAtFileStart || isUnrepairable {
		return ""
	}
	return catalog.ByFrontMatter(e)
}

func (l *loader) newCommandRoot(directory string) catalog.Root {
	return catalog.Root{
		Base: catalog.Fixed, Directory: directory,
		Rule:     catalog.NewMarkdownRule(catalog.UnlimitedDepth),
		Name:     l.getMarkdownNaming(),
		Sections: []harness.SectionKey{harness.Commands},
	}
}

func (l *loader) getMarkdownNaming() catalog.Naming {
	if l.isV1 {
		return catalog.ByFrontMatterOr(catalog.ByPath("/"))
	}
	return catalog.ByPath("/")
}

// readAgentDirectory defines or overrides an agent for each Markdown file in directory.
func (l *loader) readAgentDirectory(directory string, depth int, origin harness.Origin, forcedMode string) {
	getName := l.getMarkdownNaming()
	for _, entry := range l.Walk(l.ctx, directory, catalog.NewMarkdownRule(depth), harness.Subagents, harness.Agents) {
		agent := l.ensureAgent(getName(entry))
		agent.origin |= origin
		l.configureAgent(agent, forcedMode, func(key string) string { return entry.FrontMatter[key] })
	}
}

// readExternalSkills reads the skills that are installed for other coding agents.
func (l *loader) readExternalSkills(ancestors []string) {
	if l.isFlagSet("DISABLE_EXTERNAL_SKILLS") {
		return
	}
	dotDirectories := []string{".agents", ".claude"}
	if l.isFlagSet("DISABLE_CLAUDE_CODE") || l.isFlagSet("DISABLE_CLAUDE_CODE_SKILLS") {
		dotDirectories = []string{".agents"}
	}
	for _, base := range disk.DeduplicatePaths(append([]string{l.Machine.Home}, ancestors...)...) {
		for _, dotDirectory := range dotDirectories {
			directory := filepath.Join(base, dotDirectory, "skills")
			root := l.newSkillRoot(directory, l.ClassifyOrigin(directory))
			root.Rule.IncludesDotNames = l.isV1
			l.ReadRoot(l.ctx, root)
		}
	}
}
