package claude

import (
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"agentsview/report"
	"agentsview/report/harness"
	"agentsview/report/redact"
	"agentsview/sources/inspect"
	"agentsview/sources/internal/catalog"
	"agentsview/sources/internal/disk"
	"agentsview/sources/internal/jsondoc"
)

// installedPlugins is plugins/installed_plugins.json. Each key is NAME@MARKETPLACE.
type installedPlugins struct {
	Plugins jsondoc.Members[[]pluginInstall] `json:"plugins"`
}

type pluginInstall struct {
	Directory string            `json:"installPath"`
	Project   string            `json:"projectPath"`       // empty if installed for every directory
	Entry     *marketplaceEntry `json:"entryDeclarations"` // absent in older releases
}

// A marketplaceEntry is a marketplace's declaration of a plugin. It distinguishes plugins that share a directory.
type marketplaceEntry struct {
	Source string `json:"relativeSource"` // empty if the plugin is outside the marketplace
	pluginManifest
}

// A pluginSwitch is true only for the JSON value true. A value of another type is not an error.
type pluginSwitch bool

func (s *pluginSwitch) UnmarshalJSON(data []byte) error {
	*s = string(data) == "true"
	return nil
}

// readPlugins adds the plugins that are installed for in.Directory, and the contents of the enabled ones.
func readPlugins(in *inspect.Inspection, settings []settingsFile) {
	enabled := map[string]pluginSwitch{}
	for _, file := range settings {
		maps.Copy(enabled, file.EnabledPlugins)
	}
	path := disk.JoinPath(in.Home(), "plugins/installed_plugins.json")
	installed := inspect.DecodeConfig[installedPlugins](in, path, pluginSections...)
	isInScope := func(install pluginInstall) bool {
		return install.Project == "" || redact.NewPath(in.Directory).IsUnder(redact.NewPath(install.Project))
	}
	for _, plugin := range installed.Plugins {
		index := slices.IndexFunc(plugin.Value, isInScope)
		if index < 0 {
			continue
		}
		install := plugin.Value[index]
		pluginName, marketplace, _ := strings.Cut(plugin.Name, "@")
		item := in.Section(harness.Plugins).Item(pluginName)
		if !enabled[plugin.Name] {
			item.Status = harness.ItemDisabled
			continue
		}
		item.Status = harness.ItemEnabled
		if install.Directory == "" {
			in.Fail(path, report.Malformed, pluginSections...)
			continue
		}
		if install.Entry == nil {
			install.Entry = readMarketplaceEntry(in, pluginName, marketplace)
		}
		readPlugin(in, pluginName, install)
	}
}

// readMarketplaceEntry decodes only the entry of plugin, so that other malformed entries have no effect.
func readMarketplaceEntry(in *inspect.Inspection, plugin, marketplace string) *marketplaceEntry {
	var entry marketplaceEntry
	path := filepath.Join(in.Home(), "plugins", "marketplaces", marketplace, ".claude-plugin", "marketplace.json")
	for listed := range in.ReadConfig(path, pluginSections...).Get("plugins").Values() {
		if listed.Get("name").Str == plugin {
			err := jsondoc.Decode([]byte(listed.Raw), &entry)
			in.FailUnlessMissing(path, err, pluginSections...)
			entry.Source = listed.Get("source").Str
			break
		}
	}
	return &entry
}

// A pluginManifest is .claude-plugin/plugin.json. A marketplace's entry has the same keys.
type pluginManifest struct {
	Skills          manifestPart[jsondoc.Ignored]                  `json:"skills"`
	Commands        manifestPart[jsondoc.Members[jsondoc.Ignored]] `json:"commands"`
	Agents          manifestPart[jsondoc.Ignored]                  `json:"agents"`
	Hooks           manifestPart[inspect.HookTable]                `json:"hooks"`
	MCPServers      manifestPart[inspect.Servers]                  `json:"mcpServers"`
	LanguageServers manifestPart[inspect.Servers]                  `json:"lspServers"`
}

// A manifestPart is a path, an inline object, or an array of either.
type manifestPart[T any] struct {
	paths  []string
	inline []T
}

func (p *manifestPart[T]) UnmarshalJSON(data []byte) error {
	values := []gjson.Result{gjson.ParseBytes(data)}
	if values[0].IsArray() {
		values = values[0].Array()
	}
	for _, value := range values {
		if value.Type == gjson.String {
			p.paths = append(p.paths, value.Str)
			continue
		}
		var object T
		err := jsondoc.Decode([]byte(value.Raw), &object)
		p.inline = append(p.inline, object)
		if err != nil {
			return err
		}
	}
	return nil
}

func (p *manifestPart[T]) isSet() bool { return len(p.paths)+len(p.inline) > 0 }

// An enabledPlugin adds the contents of one plugin to an Inspection.
type enabledPlugin struct {
	*inspect.Inspection
	name, directory string
}

// readPlugin adds the contents of a plugin. The skills in a manifest extend the default directory, while
// its commands and agents replace theirs. A marketplace entry extends all three, except that a plugin at
// the marketplace root has only the skills that its entry lists.
func readPlugin(in *inspect.Inspection, name string, install pluginInstall) {
	p := enabledPlugin{Inspection: in, name: name, directory: install.Directory}
	manifest := inspect.DecodeConfig[pluginManifest](in, p.joinPath(".claude-plugin/plugin.json"), pluginSections...)
	isMarketplaceRoot := install.Entry.Source == "." || install.Entry.Source == "./"
	sharesDirectory := isMarketplaceRoot && install.Entry.Skills.isSet()
	if !sharesDirectory {
		p.addSkills("skills")
	}
	if !manifest.Commands.isSet() {
		p.addCommands("commands")
	}
	if !manifest.Agents.isSet() {
		p.addAgents("agents")
	}
	in.ReadHooksFile(p.joinPath("hooks/hooks.json"))
	p.readLanguageServers(p.joinPath(".lsp.json"))
	p.readServers(p.joinPath(".mcp.json"))
	p.readManifest(manifest)
	p.readManifest(install.Entry.pluginManifest)
}

func (p *enabledPlugin) joinPath(relative string) string { return filepath.Join(p.directory, relative) }

func (p *enabledPlugin) readManifest(declared pluginManifest) {
	for _, directory := range declared.Skills.paths {
		p.addSkills(directory)
	}
	for _, path := range declared.Commands.paths {
		p.addCommands(path)
	}
	for _, command := range slices.Concat(declared.Commands.inline...) {
		p.Section(harness.Commands).Item(p.name + ":" + command.Name).Origin = harness.FromPlugin
	}
	for _, path := range declared.Agents.paths {
		p.addAgents(path)
	}
	p.AddHooks(slices.Concat(declared.Hooks.inline...))
	p.readDeclaredFiles(harness.Hooks, declared.Hooks.paths, p.ReadHooksFile)

	p.AddServers(harness.LSP, "", slices.Concat(declared.LanguageServers.inline...))
	p.readDeclaredFiles(harness.LSP, declared.LanguageServers.paths, p.readLanguageServers)

	p.addServers(slices.Concat(declared.MCPServers.inline...))
	p.readDeclaredFiles(harness.MCP, declared.MCPServers.paths, p.readServers)
}

func (p *enabledPlugin) addRoots(roots ...catalog.Root) {
	for _, root := range roots {
		root.Prefix = p.name + ":"
		root.Within = p.directory
		p.Roots = append(p.Roots, root)
	}
}

// addSkills accepts a directory of skills, or the directory of one skill, which is named by its front matter.
func (p *enabledPlugin) addSkills(relative string) {
	directory := p.joinPath(relative)
	name := func(e catalog.Entry) string {
		if filepath.Dir(e.Path) == directory {
			return catalog.ByFrontMatterOr(catalog.ByFile)(e)
		}
		return catalog.ByFile(e)
	}
	hasDescription := func(e catalog.Entry) bool {
		return e.FrontMatter["description"] != "" || e.FrontMatter["when_to_use"] != ""
	}
	rules := skillRules{rule: catalog.Rule{SkillDepth: 1, AllowsRootSkill: true}, naming: name, isSkill: hasDescription}
	p.addRoots(newSkillRoots(catalog.Fixed, directory, harness.FromPlugin, rules))
}

func (p *enabledPlugin) addCommands(relative string) {
	p.addRoots(newCommandRoot(catalog.Fixed, p.joinPath(relative), harness.FromPlugin))
}

func (p *enabledPlugin) addAgents(relative string) {
	root := newAgentRoot(catalog.Fixed, p.joinPath(relative), harness.FromPlugin)
	root.Name = pluginAgentName
	p.addRoots(root)
}

// pluginAgentName prefixes the name with the agent's subdirectories, which are omitted outside plugins.
func pluginAgentName(e catalog.Entry) string {
	input := slices.Clone(e.Names)
	input[len(input)-1] = catalog.ByFrontMatterOr(catalog.ByFile)(e)
	return strings.Join(input, ":")
}

// readDeclaredFiles reads JSON files inside the plugin. Any other file, such as a server bundle, marks section as partial.
func (p *enabledPlugin) readDeclaredFiles(section harness.SectionKey, files []string, read func(path string)) {
	for _, file := range files {
		isOwnJSON := filepath.IsLocal(file) && filepath.Ext(file) == ".json"
		if isOwnJSON && disk.Exists(p.joinPath(file)) {
			read(p.joinPath(file))
		} else {
			p.MarkPartial(harness.SomeDefinedExternally, section)
		}
	}
}

func (p *enabledPlugin) readLanguageServers(file string) {
	p.AddServers(harness.LSP, "", inspect.DecodeConfig[inspect.Servers](p.Inspection, file, harness.LSP))
}

// readServers reads a plugin's .mcp.json. Unlike a project's, it may list the servers at the top level.
func (p *enabledPlugin) readServers(file string) {
	servers := inspect.DecodeConfig[inspect.Servers](p.Inspection, file, harness.MCP)
	isNested := slices.ContainsFunc(servers, func(m jsondoc.Member[jsondoc.Ignored]) bool { return m.Name == "mcpServers" })
	if isNested {
		servers = p.ReadServersFile(file)
	}
	p.addServers(servers)
}

func (p *enabledPlugin) addServers(servers inspect.Servers) {
	p.AddServers(harness.MCP, "plugin:"+p.name+":", servers)
}
