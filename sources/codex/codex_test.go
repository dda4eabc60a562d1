package codex

import (
	"strings"
	"testing"
	"time"

	"agentsview/report/harness"
	"agentsview/sources"
	"agentsview/sources/inspect"
	st "agentsview/sources/sourcetest"
)

var (
	call     = st.CodexExec("1", "go test ./"+st.Secret)
	complete = st.CodexEvent("task_complete", st.Fields{"last_agent_message": "Fixed."})
)

func newOnRequestTurn(more ...string) []string { return st.CodexTurn("on-request", more...) }

func TestStates(t *testing.T) {
	function := func(name, arguments string) string {
		return st.CodexResponse("function_call", st.Fields{"call_id": "2", "name": name, "arguments": arguments})
	}
	sleepCall := st.CodexExec("1", "sleep 600") // macOS hides the environment of sleep, so the call must name it
	progress := st.CodexItem("AgentMessage", st.Fields{"content": []st.Fields{{"text": "Looking."}}})
	failed := st.CodexEvent("task_complete", st.Fields{"error": st.Fields{"message": st.Secret, "codex_error_info": "usage_limit_exceeded"}})
	for name, c := range map[string]struct {
		thread   st.CodexThread
		expected string
	}{
		"never prompted":  {st.CodexThread{}, "idle/new"},
		"forked":          {st.CodexThread{Rollout: []string{st.CodexEvent("thread_settings_applied", nil)}}, "idle/new"},
		"streaming":       {st.CodexThread{Rollout: append(newOnRequestTurn(complete), st.CodexEvent("task_started", nil))}, "working"},
		"stopped later":   {st.CodexThread{Rollout: append(newOnRequestTurn(complete), newOnRequestTurn(st.CodexEvent("turn_aborted", nil))...)}, "done/stopped"},
		"no reply":        {st.CodexThread{Rollout: append(newOnRequestTurn(complete), newOnRequestTurn(st.CodexEvent("task_complete", nil))...)}, "done"},
		"Markdown":        {st.CodexThread{Rollout: newOnRequestTurn(st.CodexEvent("task_complete", st.Fields{"last_agent_message": "Done. **Push?**"}))}, "done/asked Push?"},
		"between steps":   {st.CodexThread{Rollout: newOnRequestTurn(progress, call, st.CodexStepEnd("1", ""))}, "working Looking."},
		"a tool running":  {st.CodexThread{Rollout: newOnRequestTurn(progress, sleepCall), Command: "sleep 600"}, "working Running sleep"},
		"an approval":     {st.CodexThread{Rollout: newOnRequestTurn(call)}, "~awaiting/permission Permission: shell go test"},
		"policy never":    {st.CodexThread{Rollout: st.CodexTurn("never", st.CodexExec("0", "ls"), st.CodexStepEnd("0", ""), call)}, "working Running go test"},
		"exec":            {st.CodexThread{Rollout: newOnRequestTurn(call), Source: "exec"}, "working Running go test"},
		"waits for child": {st.CodexThread{Rollout: newOnRequestTurn(function("wait_agent", "{}"))}, "working Running wait_agent"},
		"a question":      {st.CodexThread{Rollout: newOnRequestTurn(function("request_user_input", `{"questions":[{"question":"Which?"}]}`))}, "awaiting/question Which?"},
		"a terminal":      {st.CodexThread{Rollout: newOnRequestTurn(sleepCall, st.CodexStepEnd("1", ""), complete), Command: "sleep 600"}, "shell 1 running: sleep"},
		"a late item":     {st.CodexThread{Rollout: newOnRequestTurn(complete, st.CodexItem("CommandExecution", nil))}, "done Fixed."},
		"interrupted":     {st.CodexThread{Rollout: newOnRequestTurn(call, st.CodexEvent("turn_aborted", nil))}, "done/stopped"},
		"failed":          {st.CodexThread{Rollout: newOnRequestTurn(failed)}, "failed/error rate limit"},
		"resumed":         {st.CodexThread{Rollout: newOnRequestTurn(strings.Replace(call, "NOW", "2020-01-01T00:00:00Z", 1))}, "idle/new"},
		"a new format":    {st.CodexThread{Rollout: []string{`{"kind":"a"}`, `{"kind":"b"}`}}, "unknown/unread; ! codex malformed"},
	} {
		t.Run(name, func(t *testing.T) {
			h := st.New(t)
			c.thread.Title = "t"
			h.AddCodex(c.thread)
			isMacOS := h.Machine(0).Processes.Namespace() == "" // real or simulated
			if isMacOS && strings.HasPrefix(c.expected, "shell") {
				c.expected = "~" + c.expected // the environment of sleep is hidden
			}
			h.AssertEqual(st.FormatRows(h.ReadSnapshotAfter(3*time.Second, Agent())), "t: "+c.expected)
		})
	}
}

func TestRecentCallIsNotAwaiting(t *testing.T) {
	h := st.New(t)
	h.AddCodex(st.CodexThread{Title: "t", Rollout: newOnRequestTurn(call)})
	h.AssertEqual(st.FormatRows(h.ReadSnapshotAfter(-time.Second, Agent())), "t: working Running go test")
}

func TestStaleLockIsNotListed(t *testing.T) {
	h := st.New(t)
	h.AddCodex(st.CodexThread{Title: "live", Rollout: newOnRequestTurn()})
	dead := h.NewCodexID()
	h.AddCodex(st.CodexThread{ID: dead, Title: "killed", Rollout: newOnRequestTurn()}).Kill()
	h.AssertEqual(st.FormatRows(h.ReadSnapshot(Agent())), "live: working")
	h.Env = append(h.Env, "CODEX_THREAD_ID="+dead) // simulates the sandbox, where the lock holder is invisible
	h.AssertEqual(st.FormatRows(h.ReadSnapshot(Agent())), "killed: unknown/unread; live: working; ! codex unsupported")
}

func TestSubagentStatePropagatesToRoot(t *testing.T) {
	for _, unloaded := range []bool{false, true} {
		h := st.New(t)
		root := h.NewCodexID()
		h.AddCodex(st.CodexThread{ID: root, Title: "root", Rollout: newOnRequestTurn(st.CodexEvent("task_complete", nil)), Unloaded: unloaded},
			st.CodexThread{Parent: root, Rollout: newOnRequestTurn()}, st.CodexThread{Parent: root, Rollout: newOnRequestTurn(complete)})
		h.AssertEqual(st.FormatRows(h.ReadSnapshot(Agent())), "root: working/subagent")
	}
}

func TestHarness(t *testing.T) {
	h := st.New(t)
	root, child := h.NewCodexID(), h.NewCodexID()
	h.Write(".codex/config.toml", "\ufeff[mcp_servers.my-docs]\r\nenv = { K = '"+st.Secret+"' }\r\n[mcp_servers.off]\nenabled = false\n[agents]\nmax_threads = 4\n"+
		"[agents.planner]\n[[hooks.Stop]]\n[plugins.\"kit@m\"]\n[[skills.config]]\npath = '~/.codex/skills/off/SKILL.md'\nenabled = false\n")
	h.Write("app/.codex/config.toml", "[mcp_servers.untrusted]\n")
	h.Write(".codex/agents/file.toml", "name = 'reviewer'\n")
	for path, skill := range map[string]string{
		".codex/skills/off": "off", ".codex/skills/.system/x": "imagegen", ".agents/skills/a/b": "mine", "app/.agents/skills/dir": "deploy",
		".codex/plugins/cache/m/kit/1.10.0/skills/lint": "lint", ".codex/plugins/cache/m/kit/1.9.0/skills/old": "old",
	} {
		h.Write(path+"/SKILL.md", "---\nname: "+skill+"\n---\n")
	}
	h.AddCodex(st.CodexThread{ID: child, Parent: root, Role: "reviewer", Rollout: newOnRequestTurn(complete)}, st.CodexThread{ID: root, Rollout: newOnRequestTurn(
		st.CodexResponse("message", st.Fields{"content": []st.Fields{{"text": "<skill>\n<name>mine</name>"}}}),
		st.CodexItem("CommandExecution", st.Fields{"parsed_cmd": []st.Fields{{"type": "read", "path": ".agents/skills/dir/SKILL.md"}}}),
		st.CodexItem("McpToolCall", st.Fields{"server": "my-docs", "tool": "find"}),
		st.CodexItem("FileChange", st.Fields{"status": "completed", "changes": st.Fields{"/src/a.go": st.Fields{"type": "add", "content": "a\nb\n"}}}),
		st.CodexItem("FileChange", st.Fields{"status": "completed", "changes": st.Fields{"/src/a.go": st.Fields{"type": "update", "unified_diff": "@@\n a\n-b\n+c\n"}}}),
		st.CodexItem("SubAgentActivity", st.Fields{"kind": "started", "agent_thread_id": child}), complete)})
	actual := h.Inspect(Agent(), &h.ReadSnapshot(Agent()).Sessions[0], "app")
	for key, expected := range map[harness.SectionKey]string{
		harness.Skills: "deploy*1 imagegen kit:lint mine*1", harness.Subagents: "default explorer planner reviewer*1 worker", harness.Files: "a.go+3-1",
		harness.Tools: "apply_patch*2 my-docs.find*1 shell*1", harness.MCP: "my-docs*1(configured) off(disabled)", harness.Hooks: "Stop(configured)",
		harness.Plugins: "kit(enabled)", harness.Todos: "!unavailable", harness.Permissions: "approvals=on-request permission_requests questions sandbox=read-only",
	} {
		h.AssertEqual(st.FormatItems(actual, key), expected)
	}
	h.Write(".codex/config.toml", "a = 1\nb = ")
	if actual = h.Inspect(Agent(), nil, "app"); st.FormatItems(actual, harness.MCP) != "!partial" || actual.Problems[0].Line != 2 {
		t.Errorf("problems for a corrupt config.toml: %+v", actual.Problems)
	}
}

func FuzzUsageScanner(f *testing.F) {
	for _, line := range append(st.GenerateCodexTurns(1), "[agents.a]\n[[hooks.Stop]]", st.CodexItem("FileChange", st.Fields{"status": "completed"})) {
		f.Add(line)
	}
	f.Fuzz(func(_ *testing.T, line string) {
		in := &inspect.Inspection{Summary: &harness.Summary{Requested: [harness.SectionCount]bool{harness.Files: true}}, Machine: &sources.Machine{}}
		(&usageScanner{Inspection: in, counter: inspect.NewCounter(in)}).visit(line)
		_, _ = parseConfig([]byte(line))
	})
}
