package config

import (
	"cmp"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"agentsview/report/harness"
	"agentsview/sources/internal/disk"
	"agentsview/sources/internal/jsondoc"
)

// ListAffectedSections returns the sections that depend on the config files.
func ListAffectedSections() []harness.SectionKey {
	return []harness.SectionKey{
		harness.Skills, harness.Subagents, harness.Agents, harness.Commands, harness.Hooks,
		harness.References, harness.MCP, harness.LSP, harness.Integrations,
	}
}

func (l *loader) readConfigFilesIn(directory string) {
	for _, configName := range l.variant.ConfigNames {
		l.readConfigFile(filepath.Join(directory, configName+".json"))
		l.readConfigFile(filepath.Join(directory, configName+".jsonc"))
	}
}

func (l *loader) readConfigFile(file string) {
	l.applyConfig(l.ReadConfig(file, ListAffectedSections()...))
}

func (l *loader) readInlineConfig() {
	config, err := jsondoc.ParseConfig([]byte(l.getenv("CONFIG_CONTENT")))
	if err != nil {
		l.Fail("", err, ListAffectedSections()...)
	}
	l.applyConfig(config)
}

// applyConfig reads only names and flags, because other values may be secrets. It uses
// no struct, because most keys have different names and structures in V1 and V2.
func (l *loader) applyConfig(config gjson.Result) {
	for key, value := range config.All() {
		switch key.Str {
		case "agent", "agents":
			l.applyAgentConfigs(value, "")
		case "mode":
			l.applyAgentConfigs(value, primaryMode)
		case "command", "commands":
			l.listKeys(harness.Commands, value)
		case "reference", "references":
			l.listKeys(harness.References, value)
		case "skills":
			l.readSkillLocations(value)
		case "plugin", "plugins":
			l.listPlugins(harness.Hooks, value, harness.ItemHookSource)
		case "mcp":
			l.listConfiguredServers(harness.MCP, selectMCPServers(value))
		case "lsp":
			l.listConfiguredServers(harness.LSP, value)
			if value.Type != gjson.False {
				l.MarkPartial(harness.RunningNotRecorded, harness.LSP)
			}
		}
	}
}

func (l *loader) applyAgentConfigs(table gjson.Result, forcedMode string) {
	if !table.IsObject() {
		return
	}
	for agentName, settings := range table.All() {
		l.configureAgent(l.ensureAgent(agentName.Str), forcedMode, func(key string) string { return settings.Get(key).String() })
	}
}

// readSkillLocations accepts the V2 array of directories and the V1 object with paths and urls.
func (l *loader) readSkillLocations(locations gjson.Result) {
	for _, location := range slices.Concat(jsondoc.ListStrings(locations), jsondoc.ListStrings(locations.Get("paths"))) {
		if strings.Contains(location, "://") {
			l.MarkPartial(harness.SomeDownloaded, harness.Skills)
			continue
		}
		directory := disk.ResolvePath(l.Directory, l.Machine.ExpandTilde(location))
		l.ReadRoot(l.ctx, l.newSkillRoot(directory, l.ClassifyOrigin(directory)))
	}
	if len(locations.Get("urls").Array()) > 0 {
		l.MarkPartial(harness.SomeDownloaded, harness.Skills)
	}
}

func (l *loader) listKeys(key harness.SectionKey, object gjson.Result) {
	for _, member := range jsondoc.ListKeys(object) {
		l.Section(key).Item(member)
	}
}

// selectMCPServers distinguishes the V2 "servers" table from a V1 server named "servers".
func selectMCPServers(mcp gjson.Result) gjson.Result {
	servers := mcp.Get("servers")
	if servers.IsObject() && !servers.Get("type").Exists() {
		return servers
	}
	return mcp
}

func (l *loader) listConfiguredServers(key harness.SectionKey, servers gjson.Result) {
	for serverName, server := range servers.All() {
		if !server.IsObject() {
			continue
		}
		item := l.Section(key).Item(serverName.Str)
		item.Status = harness.ItemConfigured
		if server.Get("enabled").Type == gjson.False || server.Get("disabled").Bool() {
			item.Status = harness.ItemDisabled
		}
	}
}

func (l *loader) readTerminalPlugins(v1Directories []string) {
	if !l.Requested[harness.Plugins] {
		return
	}
	if l.isV1 {
		l.readV1TerminalPlugins(v1Directories)
		return
	}
	file, config, overlay, err := readCLIConfig(l.Machine)
	if err != nil {
		l.Fail(file, err, harness.Plugins)
	}
	if overlay.Get("plugins").Exists() {
		config = overlay
	}
	l.listPlugins(harness.Plugins, config.Get("plugins"), harness.ItemEnabled)
}

func (l *loader) readV1TerminalPlugins(directories []string) {
	files := []string{l.getenv("TUI_CONFIG")}
	for _, directory := range directories {
		files = append(files, disk.JoinPath(directory, "tui.json"), disk.JoinPath(directory, "tui.jsonc"))
	}
	for _, file := range disk.DeduplicatePaths(files...) {
		l.listPlugins(harness.Plugins, l.ReadConfig(file, harness.Plugins).Get("plugin"), harness.ItemEnabled)
	}
}

// listPlugins accepts elements of the forms "spec", ["spec", options] and {"package": "spec"}.
func (l *loader) listPlugins(key harness.SectionKey, plugins gjson.Result, status harness.ItemStatus) {
	for _, plugin := range plugins.Array() {
		spec := cmp.Or(plugin.Str, plugin.Get("0").Str, plugin.Get("package").Str)
		addPluginItem(l.Section(key), spec).Status = status
	}
}

// addPluginItem adds a package without its version, a path, or the last segment of a URL, which may contain a token.
func addPluginItem(section *harness.Section, spec string) *harness.Item {
	scoped, isScoped := strings.CutPrefix(spec, "@")
	unversioned, _, _ := strings.Cut(scoped, "@")
	if isScoped {
		return section.Item("@" + unversioned)
	}
	if !strings.ContainsAny(unversioned, `/\:`) {
		return section.Item(unversioned)
	}
	location, _, _ := strings.Cut(strings.TrimPrefix(spec, "file://"), "?")
	if !strings.Contains(location, "://") {
		return section.File(location)
	}
	// If the URL has no path, the last segment is the host, possibly preceded by credentials.
	lastSegment := path.Base(location)
	_, afterCredentials, _ := strings.Cut(lastSegment, "@")
	return section.Item(cmp.Or(afterCredentials, lastSegment))
}
