package claude

import (
	"encoding/json"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"agentsview/report"
	"agentsview/report/harness"
	"agentsview/sources/inspect"
	st "agentsview/sources/sourcetest"
)

const skillWithDescription = "---\nname: front\ndescription: Does it\n---\n"

func TestCatalogs(t *testing.T) {
	h := st.New(t)
	h.InitRepository("app", "main")
	for path, text := range map[string]string{
		".claude/skills/lint/SKILL.md": "---\nname: ignored\n---\n", "app/.claude/skills/lint/SKILL.md": skillWithDescription, "app/sub/.claude/skills/near/SKILL.md": skillWithDescription,
		".claude/skills/group/deep/SKILL.md": skillWithDescription, "lib/shared/SKILL.md": skillWithDescription, "kit/skills/fmt/SKILL.md": skillWithDescription, "off/skills/no/SKILL.md": skillWithDescription,
		"app/.claude/agents/team/file.md": "---\nname: tester\n---\n", ".claude/agents/nameless.md": "", "kit/agents/team/auditor.md": "",
		"app/.claude/commands/ops/rollback.md": "", "kit/.lsp.json": `{"go": {}}`, "kit/hooks/hooks.json": `{"hooks": {"SessionStart": [{}]}}`,
		".claude/settings.json": `{"enabledPlugins": {"kit@m": true, "off@m": true}}`, "app/CLAUDE.md": st.Secret,
		"app/.claude/settings.local.json": `{"enabledPlugins": {"off@m": false}, "disabledMcpjsonServers": ["db"]}`,
		".claude.json":                    `{"mcpServers": {"docs": {}}}`, "app/.mcp.json": `{"mcpServers": {"db": {}}}`,
		".claude/plugins/installed_plugins.json": st.Fields{"plugins": st.Fields{
			"kit@m": []st.Fields{{"installPath": h.Path("kit")}}, "off@m": []st.Fields{{"installPath": h.Path("off")}},
		}}.String(),
	} {
		h.Write(path, text)
	}
	h.Symlink(".claude/skills/linked", h.Path("lib/shared"))
	h.Symlink("app/.claude/commands/ops/loop", "..")
	h.Symlink(".claude/skills/self", "self")
	got := h.Inspect(Agent(), nil, "app/sub")
	for key, expected := range map[harness.SectionKey]string{
		harness.Skills: "kit:fmt linked lint near !partial", harness.Agents: "kit:team:auditor tester !partial", harness.Commands: "ops:rollback !partial",
		harness.Plugins: "kit(enabled) off(disabled)", harness.MCP: "db(disabled) docs(configured)", harness.LSP: "go(configured)",
		harness.Hooks: "SessionStart(configured)", harness.References: "CLAUDE.md", harness.Tools: "!unavailable",
	} {
		h.AssertEqual(st.FormatItems(got, key), expected)
	}
	if len(got.Problems) > 0 || got.Sections[harness.Skills].Item("lint").Origin != harness.FromUser {
		t.Errorf("problems %v, or the project's skill shadowed the user's", got.Problems)
	}

	h.Write("app/.mcp.json", "{")
	got = h.Inspect(Agent(), nil, "app")
	h.AssertEqual(st.FormatItems(got, harness.MCP)+" "+st.FormatItems(got, harness.LSP), "docs(configured) !partial go(configured)")
}

func TestUsageCounts(t *testing.T) {
	h := st.New(t)
	h.Write(".claude/commands/hi.md", "")
	edit := st.Fields{"filePath": "/src/a.go", "structuredPatch": []st.Fields{{"lines": []string{"-a", "+b", "+c"}}}}
	c := h.AddClaude(st.Claude{Status: "idle", Transcript: []string{
		st.ClaudeAttachment("skill_listing", st.Fields{"names": []string{"hi", "init", "typed"}}),
		st.ClaudeAttachment("agent_listing_delta", st.Fields{"addedTypes": []string{"Plan"}}),
		st.ClaudePrompt("<command-message>typed</command-message><command-name>/typed</command-name>"),
		st.ClaudePrompt("<command-name>/hi</command-name>"), st.ClaudePrompt("what is <command-name>" + st.Secret + "</command-name>"),
		st.ClaudeCall("1", "Skill", st.Fields{"skill": "lint"}), st.ClaudeCall("2", "Agent", st.Fields{"subagent_type": "reviewer"}),
		st.ClaudeCall("3", "Edit", nil), st.ClaudeResult("3", "", edit),
		st.ClaudeCall("4", "Edit", st.Fields{"file_path": "/src/refused.go"}), st.ClaudeResult("4", "denied", nil),
		st.ClaudeCall("6", "Write", nil), st.ClaudeResult("6", "made", st.Fields{"type": "create", "filePath": "/src/b.go", "content": "a\\n\nb"}),
		st.ClaudeCall("5", "mcp__docs__find", nil), `{"type":"call-started","content":[{"type":"tool_use","name":"Edit"}]}`,
	}})
	h.Write(".claude/tasks/"+c.ID+"/1.json", `{"subject":"`+st.Secret+`","status":"pending"}`)
	got := h.Inspect(Agent(), &h.ReadSnapshot(Agent()).Sessions[0], "app")
	for key, expected := range map[harness.SectionKey]string{
		harness.Skills: "init lint*1 typed*1", harness.Subagents: "Plan reviewer*1", harness.Commands: "hi*1 !partial", harness.MCP: "docs*1",
		harness.Tools: "Agent*1 Edit*2 Skill*1 Write*1 mcp__docs__find*1", harness.Files: "a.go+2-1 b.go+2-0", harness.Todos: "pending*1",
		harness.Runtime: "branch=main model=claude-opus-5-6 tokens=129252 version=2.1.358 workspace=app",
	} {
		h.AssertEqual(st.FormatItems(got, key), expected)
	}
}

func TestUsageCoversEntireTranscript(t *testing.T) {
	h, work := st.New(t), st.GenerateClaudeSteps(20_000_000)
	h.AddClaude(st.Claude{Status: "idle", Transcript: work})
	_, _, calls := h.Inspect(Agent(), &h.ReadSnapshot(Agent()).Sessions[0], "app").CountTotals()
	h.AssertEqual(strconv.Itoa(calls), strconv.Itoa(strings.Count(strings.Join(work, ""), `"type":"tool_use"`)))
}

func newSeedLines() []string {
	call := st.ClaudeCall("1", "Write", st.Fields{"content": `"content":[{"type":"tool_use"`})
	var spaced strings.Builder
	encoder := json.NewEncoder(&spaced)
	encoder.SetIndent("", " ")
	_ = encoder.Encode(json.RawMessage(call))
	return append(st.GenerateClaudeSteps(1), call, strings.ReplaceAll(spaced.String(), "\n", ""), st.ClaudeText(`tool_use"`), st.ClaudeError(500),
		strings.Replace(call, `"id":"1"}`, `"id":"1"},{"id":"2","type":"tool_use","name":"Read"}`, 1),
		st.ClaudePrompt(`"role":"assistant"`), st.ClaudeAttachment("skill_listing", st.Fields{"names": []string{"a"}}),
		`{"data":{"x":1,"message":{"type":"message","role":"assistant"}},"type":"progress"}`, `{"type":"system","subtype":"turn_duration"}`)
}

func TestFastPathsMatchFullParse(t *testing.T) {
	for _, line := range newSeedLines() {
		var calls []string
		for call := range iterateToolCalls(line) {
			calls = append(calls, call.Get("name").Str)
		}
		var expected []string
		for _, name := range gjson.Get(line, `message.content.#(type=="tool_use")#.name`).Array() {
			expected = append(expected, name.Str)
		}
		if parseRecordType(line) != gjson.Get(line, "type").Str || !slices.Equal(calls, expected) {
			t.Errorf("%.300s was parsed as %s with %q", line, parseRecordType(line), calls)
		}
	}
}

func FuzzTranscript(f *testing.F) {
	for _, line := range newSeedLines() {
		f.Add(line)
	}
	f.Fuzz(func(t *testing.T, line string) {
		var end outcomeReader
		_ = end.visit(line)
		new(tailReader).clone().visit(line)
		all := &harness.Summary{Requested: [harness.SectionCount]bool{harness.Runtime: true, harness.Files: true}}
		inspection := &inspect.Inspection{Summary: all}
		counts := newUsageScanner(inspection, inspect.NewCounter(inspection))
		counts.pendingEdits["toolu_0"] = true
		counts.visit(line)
		if end.failure != "" && report.ParseFailure(string(end.failure)) != end.failure {
			t.Fatalf("%q is not a valid Failure", end.failure)
		}
	})
}

func TestUnreadableConfigMakesSectionPartial(t *testing.T) {
	h := st.New(t)
	h.InitRepository("app", "main")
	h.Write(".claude/settings.json", `{"enabledPlugins": {"kit@m": true, "other@m": ["1.0"]}}`)
	h.Write(".claude/plugins/installed_plugins.json", st.Fields{"plugins": st.Fields{"kit@m": []st.Fields{{"installPath": h.Path("kit")}}}}.String())
	h.Write("kit/.claude-plugin/plugin.json", `{"hooks": "./more.json", "lspServers": [{"go": {}}, "./c.json"]}`)
	h.Write("kit/c.json", `{"c": {}}`)
	h.Write("kit/.mcp.json", `{"db": {}}`)
	h.Write("app/.mcp.json", `{"mcpServers": ["wrong shape"]}`)
	h.Symlink("app/CLAUDE.md", "nowhere")
	got := h.Inspect(Agent(), nil, "app")
	for key, expected := range map[harness.SectionKey]string{
		harness.Plugins: "kit(enabled)", harness.LSP: "c(configured) go(configured)", harness.Hooks: "!partial",
		harness.MCP: "plugin:kit:db(configured) !partial", harness.References: "!partial",
	} {
		h.AssertEqual(st.FormatItems(got, key), expected)
	}
}

func TestMissingTranscriptIsPartialExceptForShellJob(t *testing.T) {
	for template, expected := range map[string]string{"exec": "", "bg": "!partial"} {
		h := st.New(t)
		h.AddClaudeJob("job", "done", "idle", time.Minute, st.Fields{"template": template})
		h.AssertNoError(os.RemoveAll(h.Path(".claude/projects")))
		h.AssertEqual(st.FormatItems(h.Inspect(Agent(), &h.ReadSnapshot(Agent()).Sessions[0], "app"), harness.Tools), expected)
	}
}

// The expected names are those that Claude Code lists for the same files.
func TestPluginDeclarations(t *testing.T) {
	for _, c := range []struct {
		manifest                 string
		entry                    st.Fields
		skills, commands, agents string
	}{
		{"{}", nil, "kit:a kit:inside", "bare kit:cmd kit:undescribed", "kit:usual"},
		{`{"skills": ["./extra", "./one", "./skills/a"], "commands": "./more", "agents": ["./more/other.md"]}`, nil,
			"kit:a kit:b kit:front kit:inside", "bare kit:other kit:undescribed", "kit:other"},
		{`{"commands": {"named": {"source": "./more/other.md"}}}`, nil, "kit:a kit:inside", "bare kit:named kit:undescribed", "kit:usual"},
		{"{}", st.Fields{"relativeSource": "./", "skills": []string{"./skills/a"}, "commands": []string{"./more/other.md"}},
			"kit:front", "bare kit:cmd kit:other", "kit:usual"},
	} {
		h := st.New(t)
		h.InitRepository("app", "main")
		for _, skill := range []string{"kit/skills/a", "kit/extra/b", "kit/one", "lib/outside"} {
			h.Write(skill+"/SKILL.md", skillWithDescription)
		}
		for _, file := range []string{"kit/commands/cmd.md", "kit/agents/usual.md", "kit/more/other.md", ".claude/skills/bare/SKILL.md"} {
			h.Write(file, "Text")
		}
		h.Write("kit/skills/undescribed/SKILL.md", "---\nname: undescribed\n---\n")
		h.Symlink("kit/skills/outside", h.Path("lib/outside"))
		h.Symlink("kit/skills/inside", "../extra/b")
		h.Write("kit/.claude-plugin/plugin.json", c.manifest)
		h.Write(".claude/settings.json", `{"enabledPlugins": {"kit@m": true}}`)
		install := st.Fields{"installPath": h.Path("kit"), "entryDeclarations": c.entry}
		h.Write(".claude/plugins/installed_plugins.json", st.Fields{"plugins": st.Fields{"kit@m": []st.Fields{install}}}.String())
		got := h.Inspect(Agent(), nil, "app")
		h.AssertEqual(st.FormatItems(got, harness.Skills), c.skills+" !partial")
		h.AssertEqual(st.FormatItems(got, harness.Commands), c.commands+" !partial")
		h.AssertEqual(st.FormatItems(got, harness.Agents), c.agents+" !partial")
	}
}

func TestSharedTaskList(t *testing.T) {
	h := st.New(t)
	h.AddClaude(st.Claude{Status: "idle", Transcript: []string{st.ClaudeCall("1", "TaskCreate", nil)}})
	h.Write(".claude/tasks/release-1-2/1.json", `{"status":"pending"}`)
	todos := func() string {
		return st.FormatItems(h.Inspect(Agent(), &h.ReadSnapshot(Agent()).Sessions[0], "app"), harness.Todos)
	}
	h.AssertEqual(todos(), "!partial")
	h.Write(".claude/settings.json", `{"env": {"CLAUDE_CODE_TASK_LIST_ID": "release/1.2"}}`)
	h.AssertEqual(todos(), "pending*1")
}

func TestMalformedLineMakesUsagePartial(t *testing.T) {
	h := st.New(t)
	h.AddClaude(st.Claude{Status: "idle", Transcript: []string{`{"type":"assist`, st.ClaudeCall("1", "Read", nil), st.ClaudeText("Done")}})
	h.AssertEqual(st.FormatItems(h.Inspect(Agent(), &h.ReadSnapshot(Agent()).Sessions[0], "app"), harness.Tools), "Read*1 !partial")
}

func TestInstallWithoutEntryUsesMarketplace(t *testing.T) {
	h := st.New(t)
	h.InitRepository("app", "main")
	h.Write("kit/skills/mine/SKILL.md", skillWithDescription)
	h.Write("kit/skills/theirs/SKILL.md", skillWithDescription)
	h.Write(".claude/settings.json", `{"enabledPlugins": {"kit@m": true}}`)
	h.Write(".claude/plugins/installed_plugins.json", st.Fields{"plugins": st.Fields{"kit@m": []st.Fields{{"installPath": h.Path("kit")}}}}.String())
	h.Write(".claude/plugins/marketplaces/m/.claude-plugin/marketplace.json",
		`{"plugins": [{"name": "other", "hooks": 1}, {"name": "kit", "source": "./", "skills": ["./skills/mine"]}]}`)
	h.AssertEqual(st.FormatItems(h.Inspect(Agent(), nil, "app"), harness.Skills), "kit:front !partial")
}
