package codex

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"agentsview/sources/internal/catalog"
)

const spawnTool = "spawn_agent"

// legacyUses holds the uses derived from the model's calls, for a legacy rollout, which has no items.
// Every rollout contains such calls, so they are counted only if the scan finds no item.
type legacyUses struct {
	commandCount int
	skills       []string
	roles        []string
}

func (s *usageScanner) countLegacyUses() {
	if s.hasItems {
		return
	}
	for range s.legacy.commandCount {
		s.counter.AddToolCall("shell")
	}
	for _, skill := range s.legacy.skills {
		s.counter.AddSkillUse(skill)
	}
	for _, role := range s.legacy.roles {
		s.counter.AddSubagentUse(role)
	}
}

// visitLegacyEvent reads the end event of a patch or an MCP call. Direct calls and scripts both write these.
func (s *usageScanner) visitLegacyEvent(event gjson.Result) {
	switch {
	case s.hasItems:
	case event.Get("type").Str == "patch_apply_end":
		s.countPatch(event.Get("success").Bool(), event.Get("changes"))
	default:
		s.countServerCall(event.Get("invocation.server").Str, event.Get("invocation.tool").Str)
	}
}

// visitLegacyMessage reads the skill list of a rollout that does not have it in world_state.
func (s *usageScanner) visitLegacyMessage(line string) {
	if s.hasItems || gjson.Get(line, "payload.role").Str != "developer" {
		return
	}
	for part := range gjson.Get(line, "payload.content").Values() {
		s.addOfferedSkills(part.Get("text").Str)
	}
}

// visitLegacyScript counts each call expression in a script once, regardless of how often it ran.
func (s *usageScanner) visitLegacyScript(line string) {
	if s.hasItems || gjson.Get(line, "payload.name").Str != "exec" {
		return
	}
	script := gjson.Get(line, "payload.input").Str
	for _, tool := range []string{shellTool, spawnTool} {
		calls := strings.Split(script, "tools."+tool+"(")
		for _, arguments := range calls[1:] {
			s.recordLegacyCall(tool, arguments)
		}
	}
}

func (s *usageScanner) recordLegacyCall(tool, arguments string) {
	switch tool {
	case shellTool:
		s.legacy.commandCount++
		if strings.Contains(arguments, catalog.SkillFile) {
			s.recordSkillReads(parseStringArgument(arguments, "cmd"), parseStringArgument(arguments, "workdir"))
		}
	case spawnTool:
		role := cmp.Or(parseStringArgument(arguments, "agent_type"), defaultRole)
		s.legacy.roles = append(s.legacy.roles, strings.Clone(role))
	}
}

func (s *usageScanner) recordSkillReads(commandLine, cwd string) {
	fileViewers := []string{"cat", "sed", "head", "tail", "nl", "less", "more", "bat"}
	endsCommand := func(r rune) bool { return strings.ContainsRune(";&|\n", r) }
	for command := range strings.FieldsFuncSeq(commandLine, endsCommand) {
		command, _, _ = strings.Cut(command, ">") // the redirection target is written, not read
		words := strings.Fields(command)
		if len(words) == 0 || !slices.Contains(fileViewers, filepath.Base(words[0])) {
			continue
		}
		for _, word := range words[1:] {
			path := strings.Trim(word, `"'`)
			if filepath.Base(path) == catalog.SkillFile {
				s.legacy.skills = append(s.legacy.skills, strings.Clone(s.resolveSkillName(path, cwd)))
			}
		}
	}
}

// parseStringArgument returns the value of key if it is a JSON or JavaScript string literal.
func parseStringArgument(arguments, key string) string {
	value := findArgument(arguments, key)
	if strings.HasPrefix(value, "'") || strings.HasPrefix(value, "`") {
		text, _, _ := strings.Cut(value[1:], value[:1])
		return text
	}
	return gjson.Parse(value).Str
}
