package gemini

import (
	"context"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"agentsview/report/harness"
	"agentsview/sources/inspect"
	"agentsview/sources/internal/catalog"
	"agentsview/sources/internal/disk"
	"agentsview/sources/internal/jsonl"
)

func (agent) Sections() []harness.SectionKey {
	return []harness.SectionKey{harness.Tools, harness.Plugins, harness.Hooks, harness.References, harness.Permissions, harness.MCP, harness.Files}
}

// CatalogRoots returns the user's roots. ReadConfig adds those of a project only if it is trusted.
func (agent) CatalogRoots() []catalog.Root {
	return append(listRoots(catalog.AgentHome, "", harness.FromUser), catalog.NewSkillRoot(catalog.UserHome, ".agents/skills", harness.FromUser))
}

// listRoots returns the catalog roots of a home, a project's .gemini directory or an extension.
func listRoots(base catalog.Base, directory string, origin harness.Origin) []catalog.Root {
	agents := catalog.Root{
		Base: base, Directory: filepath.Join(directory, "agents"), Origin: origin,
		Rule: catalog.NewMarkdownRule(1), Name: catalog.ByFrontMatter,
		Sections: []harness.SectionKey{harness.Subagents, harness.Agents},
	}
	commands := catalog.Root{
		Base: base, Directory: filepath.Join(directory, "commands"), Origin: origin,
		Rule: catalog.Rule{FileDepth: catalog.UnlimitedDepth, Extensions: []string{".toml"}}, Name: catalog.ByPath(":"),
		Sections: []harness.SectionKey{harness.Commands},
	}
	return []catalog.Root{catalog.NewSkillRoot(base, filepath.Join(directory, "skills"), origin), agents, commands}
}

// A settingsFile holds the only keys that are decoded from settings, or from an extension's manifest.
type settingsFile struct {
	Servers inspect.Servers   `json:"mcpServers"`
	Hooks   inspect.HookTable `json:"hooks"`
	Context struct {
		FileNames nameList `json:"fileName"`
	} `json:"context"`
	ExtensionFileNames nameList `json:"contextFileName"`
}

// defaultInstructionName is read in addition to any configured names.
const defaultInstructionName = "GEMINI.md"

// A nameList is one file name or an array of them.
type nameList []string

func (names *nameList) UnmarshalJSON(data []byte) error {
	for _, name := range gjson.ParseBytes(data).Array() {
		if filepath.IsLocal(name.Str) {
			*names = append(*names, name.Str)
		}
	}
	return nil
}

func (agent) ReadConfig(_ context.Context, in *inspect.Inspection) {
	systemNames := readSettings(in, getSystemSettingsPath()).Context.FileNames
	userNames := readSettings(in, disk.JoinPath(in.Home(), "settings.json")).Context.FileNames
	readExtensions(in)
	var projectNames nameList
	isProjectTrusted := len(in.ListProjectDirectories()) > 0 && isTrusted(in)
	if isProjectTrusted {
		projectNames = readProject(in).Context.FileNames
	}
	names := selectInstructionNames(systemNames, projectNames, userNames)
	addInstructions(in, in.Home(), names, harness.FromUser)
	addProjectMemory(in, names)
	if isProjectTrusted {
		for _, directory := range slices.Backward(in.ListProjectDirectories()) {
			addInstructions(in, directory, names, harness.FromProject)
		}
	}
	for _, key := range []harness.SectionKey{harness.Skills, harness.Subagents, harness.Agents, harness.Commands} {
		in.Section(key).MarkPartial(harness.BuiltInsNeedUse)
	}
}

// selectInstructionNames returns the first of layers that is not empty, and the default name.
func selectInstructionNames(layers ...nameList) nameList {
	for _, names := range layers {
		if len(names) > 0 {
			return append(slices.Clip(names), defaultInstructionName)
		}
	}
	return nameList{defaultInstructionName}
}

func addInstructions(in *inspect.Inspection, directory string, names nameList, origin harness.Origin) {
	for _, name := range names {
		in.AddReference(disk.JoinPath(directory, name), origin)
	}
}

// addProjectMemory adds the user's private notes for the project, which are beside its chats directory.
func addProjectMemory(in *inspect.Inspection, legacyNames nameList) {
	hasTranscript := in.Observation != nil && in.Observation.Record.File != ""
	if !hasTranscript {
		return
	}
	directory := filepath.Join(filepath.Dir(filepath.Dir(in.Observation.Record.File)), "memory")
	hasIndex := in.AddReference(filepath.Join(directory, "MEMORY.md"), harness.FromUser)
	if !hasIndex {
		addInstructions(in, directory, legacyNames, harness.FromUser)
	}
}

func getSystemSettingsPath() string {
	switch runtime.GOOS {
	case "darwin":
		return "/Library/Application Support/GeminiCli/settings.json"
	case "windows":
		return `C:\ProgramData\gemini-cli\settings.json`
	}
	return "/etc/gemini-cli/settings.json"
}

func readSettings(in *inspect.Inspection, path string) settingsFile {
	settings := inspect.DecodeConfig[settingsFile](in, path, harness.MCP, harness.Hooks, harness.References)
	in.AddServers(harness.MCP, "", settings.Servers)
	in.AddHooks(settings.Hooks)
	return settings
}

func readProject(in *inspect.Inspection) settingsFile {
	configDirectory := filepath.Join(in.Directory, homeDirectory)
	in.Roots = append(in.Roots, listRoots(catalog.Fixed, configDirectory, harness.FromProject)...)
	in.Roots = append(in.Roots, catalog.NewSkillRoot(catalog.Fixed, filepath.Join(in.Directory, ".agents", "skills"), harness.FromProject))
	return readSettings(in, filepath.Join(configDirectory, "settings.json"))
}

// isTrusted applies the innermost rule that covers in.Directory.
func isTrusted(in *inspect.Inspection) bool {
	affectedSections := []harness.SectionKey{harness.Skills, harness.Subagents, harness.Agents, harness.Commands, harness.Hooks, harness.MCP, harness.References}
	rules := inspect.DecodeConfig[map[string]string](in, disk.JoinPath(in.Home(), "trustedFolders.json"), affectedSections...)
	trustByDirectory := map[string]bool{}
	for directory, level := range rules {
		if level == "TRUST_PARENT" {
			trustByDirectory[filepath.Dir(directory)] = true
		}
	}
	for directory, level := range rules {
		trustByDirectory[filepath.Clean(directory)] = strings.HasPrefix(level, "TRUST_")
	}
	for _, directory := range disk.ListAncestors(in.Directory, "") {
		trusted, hasRule := trustByDirectory[directory]
		if hasRule {
			return trusted
		}
	}
	return false
}

func readExtensions(in *inspect.Inspection) {
	extensionsDirectory := disk.JoinPath(in.Home(), "extensions")
	names, err := disk.ListNames(extensionsDirectory)
	in.FailUnlessMissing(extensionsDirectory, err, harness.Plugins, harness.Skills, harness.Subagents, harness.Agents, harness.Commands, harness.Hooks, harness.MCP)
	for _, extension := range names {
		directory := filepath.Join(extensionsDirectory, extension)
		manifest := filepath.Join(directory, "gemini-extension.json")
		if !disk.Exists(manifest) {
			continue
		}
		in.Section(harness.Plugins).Item(extension).Status = harness.ItemConfigured
		names := readSettings(in, manifest).ExtensionFileNames
		if len(names) == 0 {
			names = nameList{defaultInstructionName}
		}
		addInstructions(in, directory, names, harness.FromPlugin)
		in.ReadHooksFile(filepath.Join(directory, "hooks", "hooks.json"))
		in.Roots = append(in.Roots, listRoots(catalog.Fixed, directory, harness.FromPlugin)...)
	}
}

// A usageScanner counts each message and call once, although a message is appended again whenever its calls change.
type usageScanner struct {
	*inspect.Inspection
	counter   *inspect.Counter
	isCounted map[string]bool // by call ID
	isWritten map[string]bool // by call ID
}

func (agent) ScanTranscript(ctx context.Context, in *inspect.Inspection, counter *inspect.Counter) {
	affectedSections := []harness.SectionKey{harness.Runtime, harness.Skills, harness.Subagents, harness.Tools, harness.Commands, harness.MCP, harness.Files}
	path := in.Observation.Record.File
	if path == "" {
		in.MarkPartial(harness.NoTranscript, affectedSections...)
		return
	}
	u := usageScanner{Inspection: in, counter: counter, isCounted: map[string]bool{}, isWritten: map[string]bool{}}
	err := jsonl.ScanRecords(ctx, path, u.visitLine)
	in.FailTranscript(path, err, affectedSections...)
	if in.IsRequested(harness.Runtime) {
		countRequests(ctx, in, counter)
	}
}

// countRequests counts the requests of the session and of its subagents.
func countRequests(ctx context.Context, in *inspect.Inspection, counter *inspect.Counter) {
	paths := []string{in.Observation.Record.File}
	directory := filepath.Join(filepath.Dir(paths[0]), string(in.Observation.ID))
	names, err := disk.ListNames(directory)
	in.FailUnlessMissing(directory, err, harness.Runtime)
	for _, name := range names {
		if strings.HasSuffix(name, transcriptSuffix) {
			paths = append(paths, filepath.Join(directory, name))
		}
	}
	for _, path := range paths {
		requests, err := readRequests(ctx, transcriptFile{path: path})
		in.FailUnlessMissing(path, err, harness.Runtime)
		for _, request := range requests {
			counter.AddRequest(request)
		}
	}
}

func (u *usageScanner) visitLine(line string) {
	r := record(line)
	switch r.kind() {
	case userPrompt:
		firstWord, _, _ := strings.Cut(r.getText("displayContent"), " ")
		command, isCommand := strings.CutPrefix(firstWord, "/")
		if isCommand && !strings.Contains(command, "/") {
			u.counter.AddCommandUse(command)
		}
	case reply, toolCalls, unrecordedCalls:
		for _, c := range r.listCalls() {
			id := strings.Clone(c.Get("id").Str)
			if !u.isCounted[id] {
				u.isCounted[id] = true
				u.countCall(c)
			}
			if c.status() == "success" && c.getWrittenPath() != "" && !u.isWritten[id] {
				u.isWritten[id] = true
				u.countWrite(c)
			}
		}
	default:
	}
}

func (u *usageScanner) countCall(c toolCall) {
	u.counter.AddToolCall(c.name())
	switch {
	case c.name() == skillTool:
		u.counter.AddSkillUse(c.Get("args.name").Str)
	case c.name() == subagentTool:
		u.counter.AddSubagentUse(c.Get("args.agent_name").Str)
	case strings.HasPrefix(c.name(), mcpPrefix):
		_, rest, _ := strings.Cut(c.Get("displayName").Str, " (")
		server, hasServer := strings.CutSuffix(rest, " MCP Server)")
		if hasServer {
			u.counter.AddMCPCall(server)
		}
	}
}

func (u *usageScanner) countWrite(c toolCall) {
	file := u.counter.AddFileEdit(disk.ResolvePath(u.Directory, c.getWrittenPath()))
	_, hunks, _ := strings.Cut(c.Get("resultDisplay.fileDiff").Str, "\n@@")
	for line := range strings.Lines(hunks) {
		file.CountChange(line)
	}
}
