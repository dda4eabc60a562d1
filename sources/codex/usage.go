package codex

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
	"agentsview/sources/internal/jsondoc"
	"agentsview/sources/internal/jsonl"
)

const (
	// maxSkillTagOffset limits the search for the tag of a user-invoked skill, so that long messages are not scanned.
	maxSkillTagOffset = 512
	// builtInServer is the MCP server through which the terminal client provides its own tools.
	builtInServer = "codex_tui"
)

func listRolloutSections() []harness.SectionKey {
	return []harness.SectionKey{harness.Runtime, harness.Skills, harness.Subagents, harness.Tools, harness.MCP, harness.Files}
}

// A usageScanner counts the tools, skills and subagents that an entire rollout used.
type usageScanner struct {
	*inspect.Inspection
	counter   *inspect.Counter
	childIDs  []string // the thread IDs of the subagents
	legacy    legacyUses
	hasItems  bool // tool calls are recorded as items, so the rollout is not in the legacy format
	approvals string
	sandbox   string
}

func (a agent) ScanTranscript(ctx context.Context, in *inspect.Inspection, counter *inspect.Counter) {
	s := usageScanner{Inspection: in, counter: counter}
	rollout := findRolloutToScan(in)
	err := jsonl.ScanRecords(ctx, rollout, s.visit)
	in.FailTranscript(rollout, err, append(listRolloutSections(), harness.Permissions)...)
	if err == nil && in.IsRequested(harness.Runtime) {
		s.countRequests(ctx, rollout)
		for _, subagent := range a.ListSubagentRecords(ctx, in.Machine, in.Observation) {
			s.countRequests(ctx, subagent.File)
		}
	}
	s.countLegacyUses()
	for _, child := range s.childIDs {
		if ctx.Err() != nil {
			s.Fail("", ctx.Err(), harness.Subagents)
			break
		}
		s.countSubagent(child)
	}
	if s.approvals != "" {
		in.Section(harness.Permissions).Fact(harness.FactApprovals).Value = redact.NewName(s.approvals)
	}
	if s.sandbox != "" {
		in.Section(harness.Permissions).Fact(harness.FactSandbox).Value = redact.NewName(s.sandbox)
	}
}

// findRolloutToScan repeats the search for an unreadable thread, for which ListSessions may have skipped later rollouts.
func findRolloutToScan(in *inspect.Inspection) string {
	if !in.Observation.IsUnreadable() {
		return in.Observation.Record.File
	}
	// On error, reading the returned path reports it.
	newest, _ := findRollout(in.Home(), string(in.Observation.ID), in.Machine.Now, in.Machine.Now)
	return cmp.Or(newest, in.Observation.Record.File)
}

// countSubagent reads the subagent's own rollout, because only its header contains the role.
func (s *usageScanner) countSubagent(threadID string) {
	path, err := findRollout(s.Home(), threadID, s.Machine.Now, s.Machine.Now)
	if err == nil && path == "" {
		s.MarkPartial(harness.SomeUsesUnnamed, harness.Subagents)
		return
	}
	var childHeader header
	if err == nil {
		childHeader, err = readHeader(path)
	}
	if err != nil {
		s.Fail(path, err, harness.Subagents)
		return
	}
	s.counter.AddSubagentUse(cmp.Or(childHeader.Role, defaultRole))
}

func (s *usageScanner) countRequests(ctx context.Context, rollout string) {
	if rollout == "" {
		return
	}
	parser, err := newRequestParser(rollout)
	if err != nil {
		s.Fail(rollout, err, harness.Runtime)
		return
	}
	err = parser.parseFile(ctx, rollout)
	if err != nil {
		s.Fail(rollout, err, harness.Runtime)
	}
	for _, request := range parser.requests {
		s.counter.AddRequest(request)
	}
}

func (s *usageScanner) visit(line string) {
	switch gjson.Get(line, "type").Str {
	case "event_msg":
		s.visitEvent(line)
	case "response_item":
		s.visitResponse(line)
	case "turn_context":
		s.approvals = gjson.Get(line, "payload.approval_policy").Str
		s.sandbox = gjson.Get(line, "payload.sandbox_policy.type").Str
	case "world_state":
		state := gjson.Get(line, "payload.state")
		s.addConnectedServers(state.Get("tools"))
		s.addOfferedSkills(state.Get("host_skills.body").Str)
		s.addOfferedSkills(state.Get("skills.body").Str)
	case "session_meta":
		s.hasItems = gjson.Get(line, "payload.history_mode").Str == "paginated"
		isFork := gjson.Get(line, "payload.history_base").Type != gjson.Null
		if isFork {
			s.MarkPartial(harness.OnlySinceFork, listRolloutSections()...)
		}
	}
}

func (s *usageScanner) visitEvent(line string) {
	switch gjson.Get(line, "payload.type").Str {
	case "item_completed":
		s.visitItem(line)
	case "patch_apply_end", "mcp_tool_call_end":
		s.visitLegacyEvent(gjson.Get(line, "payload"))
	}
}

func (s *usageScanner) visitResponse(line string) {
	switch gjson.Get(line, "payload.type").Str {
	case "function_call":
		s.countFunctionCall(line)
	case "custom_tool_call":
		s.visitLegacyScript(line)
	case "message":
		s.countTypedSkill(line)
		s.visitLegacyMessage(line)
	}
}

// countFunctionCall skips commands, patches and MCP calls. They are counted by their items, which code mode also writes.
func (s *usageScanner) countFunctionCall(line string) {
	tool := gjson.Get(line, "payload.name").Str
	if !s.hasItems {
		s.recordLegacyCall(tool, gjson.Get(line, "payload.arguments").Str)
	}
	namespace := gjson.Get(line, "payload.namespace").Str
	isMCP := strings.HasPrefix(tool, "mcp__") || strings.HasPrefix(namespace, "mcp__")
	if tool != shellTool && tool != patchTool && !isMCP {
		s.counter.AddToolCall(tool)
	}
}

func (s *usageScanner) countTypedSkill(line string) {
	start := line[:min(len(line), maxSkillTagOffset)]
	if !strings.Contains(start, `<skill>\n<name>`) {
		return
	}
	rest, isSkill := strings.CutPrefix(gjson.Get(line, "payload.content.0.text").Str, "<skill>\n<name>")
	if isSkill {
		skill, _, _ := strings.Cut(rest, "<")
		s.counter.AddSkillUse(skill)
	}
}

func (s *usageScanner) visitItem(line string) {
	field := func(key string) gjson.Result { return gjson.Get(line, "payload.item."+key) }
	switch field("type").Str {
	case "CommandExecution":
		s.hasItems = true
		s.counter.AddToolCall("shell")
		if strings.Contains(line, catalog.SkillFile) {
			s.countSkillReads(field("parsed_cmd"), strings.TrimPrefix(field("cwd").Str, "file://"))
		}
	case "McpToolCall":
		s.hasItems = true
		s.countServerCall(field("server").Str, field("tool").Str)
	case "FileChange":
		s.hasItems = true
		s.countPatch(field("status").Str == "completed", field("changes"))
	case "SubAgentActivity":
		s.hasItems = true
		switch {
		case field("kind").Str != "started":
		case len(s.childIDs) >= harness.MaxItems:
			s.MarkPartial(harness.TooManyItems, harness.Subagents)
		default:
			s.childIDs = append(s.childIDs, field("agent_thread_id").Str)
		}
	}
}

func (s *usageScanner) countServerCall(server, tool string) {
	if server != builtInServer {
		s.Section(harness.MCP).Item(server).Uses++ // server is the configured name, so it must not be canonicalized
		s.counter.AddToolCall(server + "." + tool)
	}
}

func (s *usageScanner) countPatch(applied bool, changes gjson.Result) {
	s.counter.AddToolCall(patchTool)
	if !applied || !s.Requested[harness.Files] {
		return
	}
	for path, change := range changes.All() {
		file := s.counter.AddFileEdit(path.Str)
		switch change.Get("type").Str {
		case "add":
			file.Added += jsondoc.CountLines(change, "content")
		case "delete":
			file.Removed += jsondoc.CountLines(change, "content")
		default:
			for line := range jsondoc.SplitLines(change, "unified_diff") {
				file.CountChange(line)
			}
		}
	}
}

// countSkillReads counts each read of a SKILL.md as a use, because that is how the model loads a skill.
func (s *usageScanner) countSkillReads(commands gjson.Result, cwd string) {
	for _, command := range commands.Array() {
		path := command.Get("path").Str
		if command.Get("type").Str == "read" && filepath.Base(path) == catalog.SkillFile {
			s.counter.AddSkillUse(s.resolveSkillName(path, cwd))
		}
	}
}

// resolveSkillName returns the name of the skill defined by path, which may be relative to cwd.
func (s *usageScanner) resolveSkillName(path, cwd string) string {
	path = disk.ResolvePath(cmp.Or(cwd, s.Directory), s.Machine.ExpandTilde(path))
	directoryName := filepath.Base(filepath.Dir(path))
	return cmp.Or(s.LookupName(path), directoryName)
}

// addConnectedServers reads the namespaces of the tools that were offered to the model.
func (s *usageScanner) addConnectedServers(tools gjson.Result) {
	servers := s.Section(harness.MCP)
	for _, namespace := range jsondoc.ListKeys(tools) {
		server, isMCP := strings.CutPrefix(namespace, "mcp__")
		if isMCP && server != builtInServer {
			servers.Item(servers.CanonicalizeName(server)).Status = harness.ItemConnected
		}
	}
}

// addOfferedSkills parses the "- NAME: description" lines of the skill list in the model's prompt.
func (s *usageScanner) addOfferedSkills(text string) {
	_, list, _ := strings.Cut(text, "### Available skills\n")
	for line := range strings.Lines(list) {
		entry, isEntry := strings.CutPrefix(line, "- ")
		if !isEntry {
			break
		}
		skill, _, named := strings.Cut(entry, ": ")
		if named {
			s.Section(harness.Skills).Item(skill)
		}
	}
}
