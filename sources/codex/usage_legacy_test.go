package codex

import (
	"testing"

	"agentsview/report/harness"
	st "agentsview/sources/sourcetest"
)

func inspectRollout(h *st.Home, lines ...string) *harness.Summary {
	h.AddCodex(st.CodexThread{Rollout: st.CodexTurn("never", lines...)})
	return h.Inspect(Agent(), &h.ReadSnapshot(Agent()).Sessions[0], "app")
}

func TestLegacyHarness(t *testing.T) {
	h := st.New(t)
	h.Write("app/.agents/skills/dir/SKILL.md", "---\nname: deploy\n---\n")
	script := "await tools.exec_command({cmd: 'cd . && cat .agents/skills/dir/SKILL.md'}); await tools.mcp__docs__find({});" +
		`await tools.exec_command({"cmd": "cat > new/SKILL.md"}); await tools.apply_patch("")`
	added := st.Fields{"type": "add", "content": "a\nb\n"}
	actual := inspectRollout(h,
		st.CodexResponse("message", st.Fields{"role": "developer", "content": []st.Fields{{"text": "### Available skills\n- offered: Does it\n"}}}),
		st.CodexResponse("custom_tool_call", st.Fields{"name": "exec", "input": script}),
		st.CodexEvent("mcp_tool_call_end", st.Fields{"invocation": st.Fields{"server": "docs", "tool": "find"}}),
		st.CodexEvent("patch_apply_end", st.Fields{"success": true, "changes": st.Fields{"/src/a.go": added}}),
		st.CodexEvent("patch_apply_end", st.Fields{"success": false, "changes": st.Fields{"/src/refused.go": added}}),
		st.CodexResponse("function_call", st.Fields{"name": "exec_command", "arguments": `{"cmd":"make"}`}),
		st.CodexResponse("function_call", st.Fields{"name": "spawn_agent", "arguments": `{"agent_type":"worker"}`}),
	)
	for key, expected := range map[harness.SectionKey]string{
		harness.Tools: "apply_patch*2 docs.find*1 shell*3 spawn_agent*1", harness.Files: "a.go+2-0", harness.MCP: "docs*1",
		harness.Skills: "deploy*1 offered", harness.Subagents: "default explorer worker*1",
	} {
		h.AssertEqual(st.FormatItems(actual, key), expected)
	}
}

func TestACallAndItsItemCountOnce(t *testing.T) {
	h := st.New(t)
	actual := inspectRollout(h, st.CodexExec("1", "make"), st.CodexItem("CommandExecution", st.Fields{"status": "completed"}))
	h.AssertEqual(st.FormatItems(actual, harness.Tools), "shell*1")
}
