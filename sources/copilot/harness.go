package copilot

import (
	"cmp"
	"context"
	"path/filepath"
	"strings"

	"agentsview/report/harness"
	"agentsview/sources/inspect"
	"agentsview/sources/internal/catalog"
	"agentsview/sources/internal/disk"
	"agentsview/sources/internal/jsondoc"
	"agentsview/sources/internal/jsonl"
	"agentsview/sources/internal/sqlite"
)

func (agent) Sections() []harness.SectionKey {
	return []harness.SectionKey{harness.Tools, harness.Hooks, harness.References, harness.Permissions, harness.MCP, harness.Files, harness.Todos}
}

func (agent) CatalogRoots() []catalog.Root {
	return []catalog.Root{
		catalog.NewSkillRoot(catalog.EachProject, ".github/skills", harness.FromProject),
		catalog.NewSkillRoot(catalog.EachProject, ".agents/skills", harness.FromProject),
		catalog.NewSkillRoot(catalog.EachProject, ".claude/skills", harness.FromProject),
		catalog.NewSkillRoot(catalog.AgentHome, "skills", harness.FromUser),
		catalog.NewSkillRoot(catalog.UserHome, ".agents/skills", harness.FromUser),
		newAgentRoot(catalog.EachProject, ".github/agents", harness.FromProject),
		newAgentRoot(catalog.EachProject, ".claude/agents", harness.FromProject),
		newAgentRoot(catalog.AgentHome, "agents", harness.FromUser),
		{
			Base: catalog.EachProject, Directory: ".claude/commands", Origin: harness.FromProject,
			Rule:     catalog.NewMarkdownRule(1),
			Name:     catalog.ByFile,
			Sections: []harness.SectionKey{harness.Commands},
		},
	}
}

func newAgentRoot(base catalog.Base, directory string, origin harness.Origin) catalog.Root {
	byFile := func(e catalog.Entry) string { return strings.TrimSuffix(catalog.ByFile(e), ".agent") }
	return catalog.Root{
		Base: base, Directory: directory, Origin: origin,
		Rule:     catalog.NewMarkdownRule(1),
		Name:     catalog.ByFrontMatterOr(byFile),
		Sections: []harness.SectionKey{harness.Subagents, harness.Agents},
	}
}

func (agent) ReadConfig(ctx context.Context, in *inspect.Inspection) {
	for _, role := range []string{"explore", "task", "general-purpose", "code-review", "research", "security-review"} {
		in.Section(harness.Subagents).Item(role).Origin |= harness.BuiltIn
		in.Section(harness.Agents).Item(role).Origin |= harness.BuiltIn
	}
	in.AddServers(harness.MCP, "", in.ReadServersFile(disk.JoinPath(in.Home(), "mcp-config.json")))
	readHooks(ctx, in, disk.JoinPath(in.Home(), "hooks"))
	in.ReadHooksFile(disk.JoinPath(in.Home(), "settings.json"))
	addInstructions(ctx, in)
	for _, project := range in.ListProjectDirectories() {
		github := filepath.Join(project, ".github")
		in.AddServers(harness.MCP, "", in.ReadServersFile(filepath.Join(project, ".mcp.json")))
		in.AddServers(harness.MCP, "", in.ReadServersFile(filepath.Join(github, "mcp.json")))
		readHooks(ctx, in, filepath.Join(github, "hooks"))
		in.ReadHooksFile(filepath.Join(github, "copilot", "settings.json"))
	}
}

func addInstructions(ctx context.Context, in *inspect.Inspection) {
	const modularSuffix = ".instructions.md"
	in.AddReference(disk.JoinPath(in.Home(), "copilot-instructions.md"), harness.FromUser)
	addInstructionTree(ctx, in, disk.JoinPath(in.Home(), "instructions"), modularSuffix, harness.FromUser)
	for _, project := range in.ListProjectDirectories() {
		for _, name := range []string{"AGENTS.md", "CLAUDE.md", ".claude/CLAUDE.md", "GEMINI.md", ".github/copilot-instructions.md"} {
			in.AddReference(filepath.Join(project, name), harness.FromProject)
		}
		addInstructionTree(ctx, in, filepath.Join(project, ".github", "instructions"), modularSuffix, harness.FromProject)
		addInstructionTree(ctx, in, filepath.Join(project, ".claude", "rules"), ".md", harness.FromProject)
	}
}

// addInstructionTree adds the Markdown files under directory whose names end with suffix.
func addInstructionTree(ctx context.Context, in *inspect.Inspection, directory, suffix string, origin harness.Origin) {
	for _, entry := range in.Walk(ctx, directory, catalog.NewMarkdownRule(catalog.UnlimitedDepth), harness.References) {
		if strings.HasSuffix(entry.Path, suffix) {
			in.AddReference(entry.Path, origin)
		}
	}
}

func readHooks(ctx context.Context, in *inspect.Inspection, directory string) {
	rule := catalog.Rule{FileDepth: 1, Extensions: []string{".json"}}
	for _, entry := range in.Walk(ctx, directory, rule, harness.Hooks) {
		in.ReadHooksFile(entry.Path)
	}
}

// ScanTranscript counts the uses of the subagent Record.ID, or of the root if that is empty. The tokens are those of the entire log.
func (agent) ScanTranscript(ctx context.Context, in *inspect.Inspection, counter *inspect.Counter) {
	path := in.Observation.Record.File
	err := jsonl.ScanRecords(ctx, path, func(line string) { countEvent(in, counter, parseEvent(line)) })
	in.FailTranscript(path, err,
		harness.Runtime, harness.Skills, harness.Subagents, harness.Tools, harness.Hooks, harness.MCP, harness.Files)
	if in.IsRequested(harness.Runtime) {
		requests, _ := readRequests(ctx, path) // FailTranscript has reported any read error
		for _, request := range requests {
			counter.AddRequest(request)
		}
	}
	if in.IsRequested(harness.Todos) {
		database := filepath.Join(filepath.Dir(path), "session.db")
		err = countTodos(ctx, in, database)
		in.FailUnlessMissing(database, err, harness.Todos)
	}
}

func countEvent(in *inspect.Inspection, counter *inspect.Counter, e event) {
	agentID := in.Observation.Record.ID
	if e.kind == subagentStarted && agentID == "" {
		counter.AddSubagentUse(e.getString("agentName"))
	}
	if e.agentID != agentID {
		return
	}
	switch e.kind {
	case systemMessage:
		addAvailableSkills(in, e.getString("content"))
	case skillInvoked, skillInvokedAgain:
		counter.AddSkillUse(e.getString("name"))
	case toolStarted:
		counter.AddToolCall(e.getString("toolName"))
		countObserved(in.Section(harness.MCP), e.getString("mcpServerName"))
	case toolCompleted:
		for _, file := range jsondoc.ListStrings(e.data.Get("fileEdits.#.path")) {
			counter.AddFileEdit(file)
		}
	case hookStarted:
		countObserved(in.Section(harness.Hooks), e.getString("hookType"))
	default:
	}
}

// countObserved counts one use of an item that may be absent from the configuration.
func countObserved(section *harness.Section, itemName string) {
	item := section.Item(itemName)
	item.Status = cmp.Or(item.Status, harness.ItemObserved)
	item.Uses++
}

// addAvailableSkills adds the skills that the system prompt names, which include the built-in ones.
func addAvailableSkills(in *inspect.Inspection, prompt string) {
	_, available, _ := strings.Cut(prompt, "<available_skills>")
	available, _, _ = strings.Cut(available, "</available_skills>")
	for _, entry := range strings.Split(available, "<skill>")[1:] {
		_, entry, _ = strings.Cut(entry, "<name>")
		skill, _, isClosed := strings.Cut(entry, "</name>")
		if isClosed {
			in.Section(harness.Skills).Item(skill)
		}
	}
}

func countTodos(ctx context.Context, in *inspect.Inspection, path string) error {
	file, err := sqlite.FindDatabase(in.Machine.Processes, path)
	if err != nil {
		return err
	}
	return file.Read(ctx, func(db *sqlite.DB) error {
		var status string
		var statuses []string
		err := db.ForEachRow("SELECT coalesce(status, '') FROM todos", nil, []any{&status}, func() bool {
			if status == "done" {
				status = string(harness.FactCompleted)
			}
			statuses = append(statuses, status)
			return true
		})
		in.CountTodos(statuses)
		return err
	})
}
