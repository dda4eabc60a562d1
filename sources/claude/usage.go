package claude

import (
	"cmp"
	"context"
	"io/fs"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"agentsview/report/harness"
	"agentsview/report/redact"
	"agentsview/sources/inspect"
	"agentsview/sources/internal/disk"
	"agentsview/sources/internal/jsondoc"
	"agentsview/sources/internal/jsonl"
)

// maxCommandTagOffset limits the search for the <command-name> tag, to avoid scanning large tool results.
const maxCommandTagOffset = 1 << 10

// shellJobLayout is the Record.Layout of a shell job, which has no transcript.
const shellJobLayout = "shell-job"

// subagentLayout is the Record.Layout of a subagent's own transcript, in which every record is a sidechain.
const subagentLayout = "subagent"

// transcriptSections are partial if the transcript cannot be read completely.
var transcriptSections = []harness.SectionKey{
	harness.Runtime, harness.Skills, harness.Subagents, harness.Tools, harness.Hooks, harness.Integrations, harness.Agents,
	harness.Commands, harness.References, harness.Permissions, harness.MCP, harness.Files, harness.Todos,
}

// A usageScanner counts what a session loaded and used, over its entire transcript.
type usageScanner struct {
	*inspect.Inspection
	counter        *inspect.Counter
	hasListing     bool // a listing of skills or agents was visited; it includes the built-in ones
	requests       requestParser
	pendingEdits   map[string]bool // calls that change a file and have no result yet
	permissionMode string
}

func newUsageScanner(in *inspect.Inspection, counter *inspect.Counter) *usageScanner {
	return &usageScanner{Inspection: in, counter: counter, pendingEdits: map[string]bool{}}
}

// ScanTranscript implements inspect.Inspector.
func (agent) ScanTranscript(ctx context.Context, in *inspect.Inspection, counter *inspect.Counter) {
	s := newUsageScanner(in, counter)
	if in.Observation.Record.Layout != shellJobLayout {
		s.readTranscripts(ctx)
	}
	readTasks(in)
	if s.permissionMode != "" {
		mode := in.Section(harness.Permissions).Fact(harness.FactMode)
		mode.Value = redact.NewName(s.permissionMode)
		mode.Derived = true // the mode is recorded with a delay
	}
	if !s.hasListing {
		markBuiltInsUnlisted(in)
	}
}

// readTranscripts reads the transcript that the session was moved from, if any, and then its own.
func (s *usageScanner) readTranscripts(ctx context.Context) {
	record := s.Observation.Record
	current := newRecordConversation(s.Machine, record, s.Home(), s.Directory)
	if record.Layout == subagentLayout {
		s.FailTranscript(current.projectsDirectory(), jsonl.ScanRecords(ctx, record.File, s.visit), transcriptSections...)
		return
	}
	previousErr := s.readTranscript(ctx, current.previous())
	err := s.readTranscript(ctx, current)
	s.FailUnlessMissing(current.projectsDirectory(), previousErr, transcriptSections...)
	notWrittenSinceMove := previousErr == nil && disk.IsNotExist(err)
	if !notWrittenSinceMove {
		s.FailTranscript(current.projectsDirectory(), err, transcriptSections...)
	}
}

func (s *usageScanner) readTranscript(ctx context.Context, c conversation) error {
	path, err := c.findTranscript()
	if err != nil {
		return err
	}
	if s.Requested[harness.Runtime] {
		s.FailUnlessMissing(c.projectsDirectory(), s.countSubagentRequests(ctx, path), harness.Runtime)
	}
	return jsonl.ScanRecords(ctx, path, s.visit)
}

// countSubagentRequests counts the requests of the subagents and the compactions of a transcript.
func (s *usageScanner) countSubagentRequests(ctx context.Context, transcriptPath string) error {
	return filepath.WalkDir(getSubagentDirectory(transcriptPath), func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		if !strings.HasSuffix(path, transcriptExtension) && entry.Name() != modelCallsFile {
			return nil
		}
		return jsonl.ScanRecordBytes(ctx, path, s.countRequest)
	})
}

// countRequest skips a request that a fork has copied, because the usage command assigns it to the original session.
func (s *usageScanner) countRequest(line []byte) (isValid bool) {
	request, isValid := s.requests.parseRequest(line)
	if !request.IsCopy {
		s.counter.AddRequest(request)
	}
	return isValid
}

func (s *usageScanner) visit(line string) {
	switch parseRecordType(line) {
	case "assistant":
		s.visitReply(line)
	case "user":
		s.visitUser(line)
	case "attachment":
		s.visitAttachment(line)
	case "system":
		s.visitSystem(line)
	case "permission-mode":
		s.permissionMode = gjson.Get(line, "permissionMode").Str
	case "pr-link":
		number := gjson.Get(line, "prNumber").Int()
		link := s.Section(harness.Integrations).NamedFact(harness.FactPullRequest, strconv.FormatInt(number, 10))
		link.Number = float64(number)
		link.Status = harness.ItemLinked
	}
}

func (s *usageScanner) visitSystem(line string) {
	switch gjson.Get(line, "subtype").Str {
	case "local_command":
		s.countCommand(gjson.Get(line, "content").Str)
	case "stop_hook_summary":
		s.Section(harness.Hooks).Item("Stop").Uses++
	}
}

func (s *usageScanner) visitReply(line string) {
	if s.Version == "" {
		s.Version = gjson.Get(line, "version").Str
	}
	if s.Requested[harness.Runtime] {
		s.countRequest([]byte(line))
	}
	if isSidechain(line) && s.Observation.Record.Layout != subagentLayout {
		return
	}
	for call := range iterateToolCalls(line) {
		s.visitCall(call)
	}
}

// visitCall reads only these arguments: skill names, agent names and todo statuses.
func (s *usageScanner) visitCall(call gjson.Result) {
	tool := call.Get("name").Str
	s.counter.AddToolCall(tool)
	switch tool {
	case "Skill":
		s.counter.AddSkillUse(strings.TrimPrefix(call.Get("input.skill").Str, "/"))
	case "Agent", "Task":
		s.counter.AddSubagentUse(cmp.Or(call.Get("input.subagent_type").Str, "general-purpose"))
	case "Write", "Edit", "MultiEdit", "NotebookEdit":
		s.addPendingEdit(call)
	case "TodoWrite":
		s.CountTodos(jsondoc.ListStrings(call.Get("input.todos.#.status")))
	default:
		server := parseServerName(tool)
		if server != "" {
			s.counter.AddMCPCall(server)
		}
	}
}

func (s *usageScanner) addPendingEdit(call gjson.Result) {
	switch {
	case !s.Requested[harness.Files]:
	case len(s.pendingEdits) >= harness.MaxItems:
		s.MarkPartial(harness.TooManyItems, harness.Files)
	default:
		id := strings.Clone(call.Get("id").Str) // does not retain the line, which contains the file's content
		s.pendingEdits[id] = true
	}
}

// parseServerName returns SERVER from mcp__SERVER__TOOL, and "" for other tools.
func parseServerName(tool string) string {
	rest, isMCP := strings.CutPrefix(tool, "mcp__")
	if !isMCP {
		return ""
	}
	server, _, _ := strings.Cut(rest, "__")
	return server
}

func (s *usageScanner) visitUser(line string) {
	start := line[:min(len(line), maxCommandTagOffset)]
	if strings.Contains(start, "<command-name>") && !isSidechain(line) {
		content := gjson.Get(line, "message.content")
		s.countCommand(cmp.Or(content.Str, content.Get("0.text").Str))
	}
	if len(s.pendingEdits) == 0 {
		return
	}
	call := gjson.Get(line, "message.content.0.tool_use_id").Str
	if s.pendingEdits[call] {
		delete(s.pendingEdits, call)
		s.countEdit(jsondoc.GetLast(line, "toolUseResult"))
	}
}

// countEdit uses the result rather than the call, which may have been denied.
func (s *usageScanner) countEdit(result gjson.Result) {
	path := result.Get("filePath").Str
	if path == "" {
		path = result.Get("notebook_path").Str
	}
	file := s.counter.AddFileEdit(path)
	if result.Get("type").Str == "create" {
		file.Added += jsondoc.CountLines(result, "content")
		return
	}
	for hunk := range result.Get("structuredPatch").Values() {
		for line := range hunk.Get("lines").Values() {
			file.CountChange(line.Str)
		}
	}
}

// countCommand counts a slash command. A skill that is invoked this way produces no tool call.
func (s *usageScanner) countCommand(text string) {
	if !strings.HasPrefix(text, "<command-") {
		return // a prompt that only quotes the tag
	}
	_, rest, _ := strings.Cut(text, "<command-name>")
	command, _, closed := strings.Cut(strings.TrimPrefix(rest, "/"), "</command-name>")
	if !closed || strings.ContainsAny(command, " \n") {
		return
	}
	if s.Section(harness.Skills).Has(command) {
		s.counter.AddSkillUse(command)
		return
	}
	s.counter.AddCommandUse(command)
}

func (s *usageScanner) visitAttachment(line string) {
	getStrings := func(key string) []string { return jsondoc.ListStrings(gjson.Get(line, "attachment."+key)) }
	switch gjson.Get(line, "attachment.type").Str {
	case "skill_listing":
		s.addSkills(getStrings("names"))
	case "agent_listing_delta":
		s.addAgents(getStrings("addedTypes"), getStrings("builtInTypes"), getStrings("removedTypes"))
	case "deferred_tools_delta":
		servers := s.Section(harness.MCP)
		for _, tool := range getStrings("addedNames") {
			servers.Item(servers.CanonicalizeName(parseServerName(tool))).Status = harness.ItemConnected
		}
		for _, server := range getStrings("failedMcpServers.#.name") {
			servers.Item(server).Status = harness.ItemFailed
		}
	case "instructions":
		for _, path := range getStrings("files.#.path") {
			s.Section(harness.References).File(path).Uses = 1
		}
	case "hook_success":
		s.Section(harness.Hooks).Item(gjson.Get(line, "attachment.hookEvent").Str).Uses++
	}
}

func (s *usageScanner) addSkills(skillsAndCommands []string) {
	s.hasListing = true
	for _, listed := range skillsAndCommands {
		if !s.Section(harness.Commands).Has(listed) {
			s.Section(harness.Skills).Item(listed)
		}
	}
}

func (s *usageScanner) addAgents(added, builtIn, removed []string) {
	s.hasListing = true
	for _, section := range []*harness.Section{s.Section(harness.Subagents), s.Section(harness.Agents)} {
		for _, agent := range added {
			section.Item(agent)
		}
		for _, agent := range builtIn {
			item := section.Item(agent)
			item.Origin = cmp.Or(item.Origin, harness.BuiltIn)
		}
		for _, agent := range removed {
			section.Remove(agent)
		}
	}
}
