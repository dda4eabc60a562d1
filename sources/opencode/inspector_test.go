package opencode

import (
	"net/http"
	"strings"
	"testing"

	"agentsview/report"
	"agentsview/report/harness"
	st "agentsview/sources/sourcetest"
)

// newCatalogHome has one case for each rule that differs between V1 and V2.
func newCatalogHome(t *testing.T) *st.Home {
	h := st.New(t)
	h.InitRepository("outer/app", "main")
	for path, front := range map[string]string{
		".config/opencode/skills/dir/SKILL.md": "name: named", ".config/opencode/skills/dir/inner/SKILL.md": "name: inner",
		".config/opencode/skill/flat.md": "", ".claude/skills/.dot/hid/SKILL.md": "name: hid", "outer/.agents/skills/above/SKILL.md": "name: above",
		"outer/app/.opencode/agents/team/a.md": "name: alpha", "outer/app/.opencode/agent/b.md": "mode: subagent",
		"outer/app/.opencode/agents/explore.md": "disable: true", "outer/app/.opencode/commands/ops/roll.md": "description: Use when: x",
	} {
		h.Write(path, "---\n"+front+"\n---\n"+st.Secret)
	}
	h.Write("outer/app/opencode.jsonc", `{"plugin": ["@scope/p@1.2", "https://u:`+st.Secret+`@example.com/q.tgz?`+st.Secret+`"], "references": {"notes": {}}, // c
		"mcp": {"docs": {"environment": {"K": "`+st.Secret+`"}}, "off": {"enabled": false}}}`)
	return h
}

var toolCalls = []st.Fields{
	st.ToolPart("skill", "completed", st.Fields{"name": "notes", "id": "notes"}, nil), st.ToolPart("skill", "error", nil, nil),
	st.ToolPart("task", "completed", st.Fields{"subagent_type": "b", "prompt": st.Secret}, nil), st.ToolPart("docs_find", "completed", nil, nil),
	st.ToolPart("edit", "completed", nil, st.Fields{"files": []st.Fields{{"file": "a.go", "additions": 2, "deletions": 1}}}),
	st.ToolPart("write", "error", st.Fields{"path": "refused.go"}, nil),
	st.ToolPart("write", "completed", st.Fields{"filePath": "new.txt", "content": "a\nb\n"}, st.Fields{"exists": false}),
}

func assertSections(h *st.Home, expected map[harness.SectionKey]string) {
	actual := h.Inspect(Agent(), &h.ReadSnapshot(Agent()).Sessions[0], "outer/app")
	for key, items := range expected {
		h.AssertEqual(st.FormatItems(actual, key), items)
	}
}

func TestV1Harness(t *testing.T) {
	h := newCatalogHome(t)
	db := h.NewOpenCodeDB("opencode.db")
	db.MustExec("INSERT INTO todo VALUES (?,?,'pending',0)", db.AddV1(session{Directory: "outer/app", Messages: messages(st.V1Reply("stop", toolCalls...))}), st.Secret)
	assertSections(h, map[harness.SectionKey]string{
		harness.Skills: "customize-opencode hid inner named notes*1 unknown_skill*1", harness.Subagents: "alpha b*1 general",
		harness.Commands: "customize-opencode hid init inner named ops/roll review", harness.MCP: "docs*1(configured) off(disabled)",
		harness.Tools: "docs_find*1 edit*1 skill*2 task*1 write*2", harness.Files: "a.go+2-1 new.txt+2-0", harness.Todos: "pending*1", harness.References: "notes",
		harness.Hooks: "@scope/p(hook_source) q.tgz(hook_source) !partial",
	})
}

func TestV2HarnessQueriesOnlyLoadedDirectory(t *testing.T) {
	h := newCatalogHome(t)
	h.NewOpenCodeDB("opencode.db").AddV2(session{Directory: "outer/app", Messages: messages(st.V2Reply(toolCalls[0]), st.Fields{"type": "skill", "skill": "dir"})})
	service, directory := h.StartOpenCodeService("outer"), h.Path("outer/app")
	service.Lists["/api/skill"+directory] = []st.Fields{{"id": "served", "content": st.Secret}}
	service.Lists["/api/mcp"+directory] = []st.Fields{{"name": "docs", "status": st.Fields{"status": "failed", "error": st.Secret}}}
	assertSections(h, map[harness.SectionKey]string{
		harness.Skills: "above browser dir*1 flat notes*1 opencode report", harness.Subagents: "b general", harness.LSP: "!unavailable",
		harness.Commands: "goal init ops/roll review", harness.MCP: "docs(configured) off(disabled)",
	})
	h.AssertEqual(strings.Join(service.UnexpectedRequests(), " "), "")

	service.Lock()
	service.Loaded = append(service.Loaded, directory)
	service.Unlock()
	assertSections(h, map[harness.SectionKey]string{harness.Skills: "dir*1 notes*1 served", harness.MCP: "docs(failed)"})
}

func TestMalformedInlineConfigMakesSectionsPartial(t *testing.T) {
	h := newCatalogHome(t)
	h.Env = append(h.Env, "OPENCODE_CONFIG_CONTENT={")
	h.AssertEqual(st.FormatItems(h.Inspect(Agent(), nil, "outer/app"), harness.References), "notes !partial")
}

func TestFailedCatalogRouteMakesSectionPartial(t *testing.T) {
	h := newCatalogHome(t)
	service := h.StartOpenCodeService("outer/app")
	service.Lock()
	service.Override = func(w http.ResponseWriter, r *http.Request) bool {
		fails := r.URL.Path == "/api/mcp"
		if fails {
			w.WriteHeader(http.StatusInternalServerError)
		}
		return fails
	}
	service.Unlock()
	actual := h.Inspect(Agent(), nil, "outer/app")
	h.AssertEqual(st.FormatItems(actual, harness.MCP), "docs(configured) off(disabled) !partial")
	h.AssertEqual(st.FormatItems(actual, harness.References), "notes")
}

func TestV2CountsLinesOfCreatedFile(t *testing.T) {
	write := func(path, result string) st.Fields {
		state := st.Fields{"status": "completed", "input": st.Fields{"path": path, "content": "a\nb\n"}, "content": []st.Fields{st.TextPart(result)}}
		return st.Fields{"type": "tool", "name": "write", "state": state}
	}
	h := newCatalogHome(t)
	reply := st.V2Reply(write("new.txt", "Created file successfully: new.txt"), write("old.txt", "Wrote file successfully: old.txt"))
	h.NewOpenCodeDB("opencode.db").AddV2(session{Directory: "outer/app", Messages: messages(reply)})
	assertSections(h, map[harness.SectionKey]string{harness.Files: "new.txt+2-0 old.txt"})
}

func TestV1OmitsUnparsableSkills(t *testing.T) {
	h := st.New(t)
	h.InitRepository("outer/app", "main")
	for skill, parts := range map[string][2]string{
		"marked": {"\ufeff", "plain"}, "colon": {"", "Use when: x"}, "quoted": {"\ufeff", `"Use when: x"`},
		"both": {"\ufeff", "Use when: x"}, "late": {"\n", "plain"},
	} {
		h.Write(".claude/skills/"+skill+"/SKILL.md", parts[0]+"---\nname: "+skill+"\ndescription: "+parts[1]+"\n---\n")
	}
	h.NewOpenCodeDB("opencode.db").AddV1(session{Directory: "outer/app", Messages: messages(st.V1Reply("stop"))})
	assertSections(h, map[harness.SectionKey]string{harness.Skills: "colon customize-opencode marked quoted"})
}

func FuzzV2Message(f *testing.F) {
	f.Add(st.V2Reply(toolCalls...).String())
	f.Fuzz(func(t *testing.T, text string) {
		h := st.New(t)
		db := h.NewOpenCodeDB("opencode.db")
		id := db.AddV2(session{Outcome: "succeeded", Messages: messages(st.V2Reply())})
		db.MustExec("UPDATE session_message SET data=?", text)
		h.Inspect(Agent(), &report.Session{ID: report.NewID(id)}, "app")
	})
}
