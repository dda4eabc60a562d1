package codex

import (
	"context"
	"errors"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"agentsview/report"
	"agentsview/report/harness"
	"agentsview/sources"
	"agentsview/sources/inspect"
	"agentsview/sources/internal/catalog"
	"agentsview/sources/internal/disk"
	"agentsview/sources/internal/jsondoc"
)

const (
	systemDirectory = "/etc/codex"
	defaultRole     = "default"
	// unknownOrigin is the origin of systemDirectory, which belongs to neither the user nor a project.
	unknownOrigin harness.Origin = 0
)

var _ inspect.Inspector = agent{}

func (agent) Sections() []harness.SectionKey {
	return []harness.SectionKey{
		harness.Subagents, harness.Tools, harness.Plugins, harness.Hooks, harness.Agents,
		harness.References, harness.Permissions, harness.MCP, harness.Files,
	}
}

func (agent) CatalogRoots() []catalog.Root {
	return []catalog.Root{
		newSkillRoot(catalog.EachProject, ".codex/skills", harness.FromProject),
		newSkillRoot(catalog.EachProject, ".agents/skills", harness.FromProject),
		newSkillRoot(catalog.AgentHome, "skills/.system", harness.BuiltIn),
		newSkillRoot(catalog.AgentHome, "skills", harness.FromUser),
		newSkillRoot(catalog.UserHome, ".agents/skills", harness.FromUser),
		newSkillRoot(catalog.Fixed, systemDirectory+"/skills", unknownOrigin),
	}
}

func newSkillRoot(base catalog.Base, directory string, origin harness.Origin) catalog.Root {
	root := catalog.NewSkillRoot(base, directory, origin)
	root.Rule = catalog.Rule{SkillDepth: catalog.UnlimitedDepth, IncludesNestedSkills: true}
	return root
}

// A configFile declares only the TOML keys that the harness needs, because other keys contain secrets.
type configFile struct {
	Name          string   // set in an agent definition
	FallbackNames []string `toml:"project_doc_fallback_filenames"`
	Projects      map[string]struct {
		TrustLevel string `toml:"trust_level"`
	}
	Servers map[string]toggle `toml:"mcp_servers"`
	Plugins map[string]toggle // by NAME@MARKETPLACE
	Skills  struct {
		Config []struct {
			Path string
			toggle
		}
	}
	// These tables mix named entries with settings of any type.
	Agents, Hooks map[string]any
}

// A toggle is enabled by default.
type toggle struct{ Enabled *bool }

func (s toggle) isDisabled() bool { return s.Enabled != nil && !*s.Enabled }

func (c configFile) isTrusted(directory string) bool {
	return c.Projects[directory].TrustLevel == "trusted"
}

func (agent) ReadConfig(ctx context.Context, in *inspect.Inspection) {
	for _, role := range []string{defaultRole, "explorer", "worker"} {
		addAgent(in, role, harness.BuiltIn)
	}
	readLayer(ctx, in, systemDirectory, unknownOrigin)
	user := readLayer(ctx, in, in.Home(), harness.FromUser)
	addInstructions(in, in.Home(), harness.FromUser)
	projects := in.ListProjectDirectories()
	trusted := slices.ContainsFunc(projects, user.isTrusted)
	fallbackNames := user.FallbackNames
	for _, directory := range slices.Backward(projects) {
		if trusted {
			project := readLayer(ctx, in, filepath.Join(directory, ".codex"), harness.FromProject)
			if project.FallbackNames != nil {
				fallbackNames = project.FallbackNames
			}
		}
	}
	for _, directory := range slices.Backward(projects) {
		addInstructions(in, directory, harness.FromProject, fallbackNames...)
	}
	in.Section(harness.Commands).MarkUnavailable(harness.OnlyBuiltInCommands)
	in.Section(harness.LSP).MarkUnavailable(harness.NoLanguageServers)
	in.Section(harness.Todos).MarkUnavailable(harness.PlanNotRecorded)
	in.Section(harness.Integrations).MarkUnavailable(harness.AppsStoredInAccount)
}

func readConfigFile(in *inspect.Inspection, path string, sections ...harness.SectionKey) configFile {
	if !in.IsRequested(sections...) {
		return configFile{}
	}
	data, err := disk.ReadFile(path, jsondoc.MaxRecordBytes)
	if err != nil {
		in.FailUnlessMissing(path, err, sections...)
		return configFile{}
	}
	config, err := parseConfig(data)
	if err != nil {
		in.Fail(path, err, sections...)
	}
	return config
}

func parseConfig(data []byte) (configFile, error) {
	data, err := disk.DecodeText(data)
	if err != nil {
		return configFile{}, report.Malformed
	}
	var config configFile
	err = toml.Unmarshal(data, &config)
	if syntax, hasPosition := errors.AsType[*toml.DecodeError](err); hasPosition {
		line, _ := syntax.Position()
		return configFile{}, report.SyntaxError{Line: line}
	}
	if err != nil {
		return configFile{}, report.Malformed
	}
	return config, nil
}

// readLayer reads one configuration directory, which overrides the previous layers.
func readLayer(ctx context.Context, in *inspect.Inspection, directory string, origin harness.Origin) configFile {
	config := readConfigFile(in, disk.JoinPath(directory, "config.toml"),
		harness.Skills, harness.Subagents, harness.Agents, harness.Plugins, harness.Hooks, harness.MCP, harness.References)
	for _, server := range sortKeys(config.Servers) {
		item := in.Section(harness.MCP).Item(server)
		item.Status = harness.ItemConfigured
		if config.Servers[server].isDisabled() {
			item.Status = harness.ItemDisabled
		}
	}
	for _, role := range sortKeys(config.Agents) {
		if _, isTable := config.Agents[role].(map[string]any); isTable {
			addAgent(in, role, origin)
		}
	}
	for _, event := range sortKeys(config.Hooks) {
		if _, isList := config.Hooks[event].([]any); isList {
			in.Section(harness.Hooks).Item(event).Status = harness.ItemConfigured
		}
	}
	for _, skill := range config.Skills.Config {
		if skill.isDisabled() {
			in.Disabled = append(in.Disabled, filepath.Clean(in.Machine.ExpandTilde(skill.Path)))
		}
	}
	for _, plugin := range sortKeys(config.Plugins) {
		readPlugin(in, plugin, config.Plugins[plugin])
	}
	in.ReadHooksFile(disk.JoinPath(directory, "hooks.json"))
	rule := catalog.Rule{FileDepth: catalog.UnlimitedDepth, Extensions: []string{".toml"}}
	for _, entry := range in.Walk(ctx, disk.JoinPath(directory, "agents"), rule, harness.Subagents, harness.Agents) {
		file := readConfigFile(in, entry.Path, harness.Subagents, harness.Agents)
		addAgent(in, file.Name, origin)
	}
	return config
}

func sortKeys[V any](table map[string]V) []string { return slices.Sorted(maps.Keys(table)) }

func addAgent(in *inspect.Inspection, role string, origin harness.Origin) {
	in.Section(harness.Subagents).Item(role).Origin |= origin
	in.Section(harness.Agents).Item(role).Origin |= origin
}

func readPlugin(in *inspect.Inspection, id string, state toggle) {
	plugin, marketplace, _ := strings.Cut(id, "@")
	item := in.Section(harness.Plugins).Item(plugin)
	if state.isDisabled() {
		item.Status = harness.ItemDisabled
		return
	}
	item.Status = harness.ItemEnabled
	directory := findLatestVersion(in, filepath.Join(in.Home(), "plugins", "cache", marketplace, plugin))

	skills := newSkillRoot(catalog.Fixed, filepath.Join(directory, "skills"), harness.FromPlugin)
	skills.Prefix = plugin + ":"
	in.Roots = append(in.Roots, skills)

	in.ReadHooksFile(filepath.Join(directory, "hooks", "hooks.json"))
	in.AddServers(harness.MCP, "", in.ReadServersFile(filepath.Join(directory, ".mcp.json")))
}

// findLatestVersion returns the directory of the latest cached version of a plugin.
func findLatestVersion(in *inspect.Inspection, cache string) string {
	versions, err := disk.ListNames(cache)
	in.FailUnlessMissing(cache, err, harness.Skills, harness.Hooks, harness.MCP)
	newest := ""
	for _, version := range versions {
		newest = sources.MaxVersion(newest, version)
	}
	return filepath.Join(cache, newest)
}

// addInstructions reports the first instruction file in directory as a reference, since Codex has no closer equivalent.
func addInstructions(in *inspect.Inspection, directory string, origin harness.Origin, fallbackNames ...string) {
	for _, fileName := range append([]string{"AGENTS.override.md", "AGENTS.md"}, fallbackNames...) {
		exists := in.AddReference(disk.JoinPath(directory, fileName), origin)
		if exists {
			return
		}
	}
}
