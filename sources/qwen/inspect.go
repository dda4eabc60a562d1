package qwen

import (
	"cmp"
	"context"
	"path/filepath"
	"strings"

	"github.com/tidwall/gjson"

	"agentsview/report/harness"
	"agentsview/report/redact"
	"agentsview/sources/inspect"
	"agentsview/sources/internal/catalog"
	"agentsview/sources/internal/disk"
	"agentsview/sources/internal/jsonl"
)

var _ inspect.Inspector = agent{}

func (agent) Sections() []harness.SectionKey {
	return []harness.SectionKey{harness.Tools, harness.Hooks, harness.References, harness.Permissions, harness.MCP}
}

func (agent) CatalogRoots() []catalog.Root {
	roots := listRoots(catalog.EachProject, ".qwen/", harness.FromProject)
	roots = append(roots, listRoots(catalog.AgentHome, "", harness.FromUser)...)
	return append(roots, catalog.NewSkillRoot(catalog.UserHome, ".agents/skills", harness.FromUser))
}

func listRoots(base catalog.Base, prefix string, origin harness.Origin) []catalog.Root {
	agents := catalog.Root{
		Base: base, Directory: prefix + "agents", Origin: origin,
		Rule:     catalog.NewMarkdownRule(1),
		Name:     catalog.ByFrontMatterOr(catalog.ByFile),
		Sections: []harness.SectionKey{harness.Subagents, harness.Agents},
	}
	commands := catalog.Root{
		Base: base, Directory: prefix + "commands", Origin: origin,
		Rule:     catalog.NewMarkdownRule(catalog.UnlimitedDepth),
		Name:     catalog.ByPath(":"),
		Sections: []harness.SectionKey{harness.Commands},
	}
	return []catalog.Root{catalog.NewSkillRoot(base, prefix+"skills", origin), agents, commands}
}

// settings declares only the keys that the harness needs, because other keys contain secrets.
type settings struct {
	Servers inspect.Servers   `json:"mcpServers"`
	Hooks   inspect.HookTable `json:"hooks"`
	Context struct {
		FileNames nameList `json:"fileName"`
	} `json:"context"`
}

// A nameList is a JSON string or an array of strings.
type nameList []string

func (l *nameList) UnmarshalJSON(data []byte) error {
	for _, name := range gjson.ParseBytes(data).Array() {
		if name.Str != "" {
			*l = append(*l, name.Str)
		}
	}
	return nil
}

func (agent) ReadConfig(ctx context.Context, in *inspect.Inspection) {
	instructionNames := []string{"QWEN.md", "AGENTS.md"}
	for _, path := range listSettingsPaths(in.Home(), in.Directory) {
		layer := inspect.DecodeConfig[settings](in, path, harness.MCP, harness.Hooks, harness.References)
		if len(layer.Context.FileNames) > 0 {
			instructionNames = layer.Context.FileNames
		}
		in.AddServers(harness.MCP, "", layer.Servers)
		in.AddHooks(layer.Hooks)
	}
	in.AddServers(harness.MCP, "", in.ReadServersFile(disk.JoinPath(in.Directory, ".mcp.json")))
	addInstructionFiles(ctx, in, instructionNames)
	markExtensionSections(in)
	in.MarkPartial(harness.BuiltInsNeedUse, harness.Skills, harness.Subagents, harness.Agents, harness.Commands)
}

// addInstructionFiles adds the context files with the given names, the local context file and the rules.
func addInstructionFiles(ctx context.Context, in *inspect.Inspection, names []string) {
	for _, name := range names {
		in.AddReference(disk.JoinPath(in.Home(), name), harness.FromUser)
		for _, directory := range in.ListProjectDirectories() {
			in.AddReference(filepath.Join(directory, name), harness.FromProject)
		}
	}
	addRules(ctx, in, disk.JoinPath(in.Home(), "rules"), harness.FromUser)
	projectRoot := cmp.Or(in.Workspace(), in.Directory)
	if projectRoot != in.Machine.Home {
		in.AddReference(disk.JoinPath(projectRoot, ".qwen/QWEN.local.md"), harness.FromProject)
		addRules(ctx, in, disk.JoinPath(projectRoot, ".qwen/rules"), harness.FromProject)
	}
}

func addRules(ctx context.Context, in *inspect.Inspection, directory string, origin harness.Origin) {
	for _, rule := range in.Walk(ctx, directory, catalog.NewMarkdownRule(catalog.UnlimitedDepth), harness.References) {
		in.AddReference(rule.Path, origin)
	}
}

// markExtensionSections marks the sections that an installed extension can add to as partial. Extensions are not read.
func markExtensionSections(in *inspect.Inspection) {
	sections := []harness.SectionKey{
		harness.Skills, harness.Subagents, harness.Agents, harness.Commands, harness.MCP, harness.Hooks, harness.References,
	}
	directory := disk.JoinPath(in.Home(), "extensions")
	extensions, err := disk.ListNames(directory)
	in.FailUnlessMissing(directory, err, sections...)
	for _, extension := range extensions {
		isMetadata := strings.HasPrefix(extension, ".") || strings.HasSuffix(extension, ".json")
		if !isMetadata {
			in.MarkPartial(harness.SomeDefinedExternally, sections...)
		}
	}
}

func (agent) ScanTranscript(ctx context.Context, in *inspect.Inspection, counter *inspect.Counter) {
	path := in.Observation.Record.File
	mode := ""
	err := jsonl.ScanRecords(ctx, path, func(line string) {
		switch gjson.Get(line, "type").Str {
		case userLine:
			mode = cmp.Or(gjson.Get(line, "executionContext.approvalMode").Str, mode)
		case assistantLine:
			for _, c := range parseToolCalls(line) {
				countCall(counter, c)
			}
		case systemLine:
			countCommand(counter, line)
			counter.AddRequest(parseRequest(line))
		}
	})
	in.FailTranscript(path, err, harness.Runtime, harness.Skills, harness.Subagents, harness.Tools, harness.Commands, harness.MCP)
	telemetryPath := strings.TrimSuffix(path, transcriptSuffix) + telemetrySuffix
	requests, err := readRequests(ctx, telemetryPath)
	in.FailUnlessMissing(telemetryPath, err, harness.Runtime)
	for _, record := range requests {
		counter.AddRequest(record)
	}
	if mode != "" {
		in.Section(harness.Permissions).Fact(harness.FactMode).Value = redact.NewName(mode)
	}
}

func countCall(counter *inspect.Counter, c toolCall) {
	counter.AddToolCall(c.tool)
	qualified, isMCP := strings.CutPrefix(c.tool, "mcp__")
	switch {
	case c.tool == skillTool:
		counter.AddSkillUse(c.args.Get("skill").Str)
	case c.tool == agentTool:
		counter.AddSubagentUse(cmp.Or(c.args.Get("subagent_type").Str, "general-purpose"))
	case isMCP:
		server, _, _ := strings.Cut(qualified, "__")
		counter.AddMCPCall(server)
	}
}

// countCommand counts a slash command by name and discards its arguments.
func countCommand(counter *inspect.Counter, line string) {
	if gjson.Get(line, "subtype").Str != "slash_command" {
		return
	}
	payload := gjson.Get(line, "systemPayload")
	words := strings.Fields(payload.Get("rawCommand").Str)
	isCommandOutput := payload.Get("phase").Str == "result"
	if len(words) > 0 && !isCommandOutput {
		counter.AddCommandUse(strings.TrimPrefix(words[0], "/"))
	}
}
