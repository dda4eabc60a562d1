package codex

import (
	"testing"

	"agentsview/report"
	"agentsview/report/redact"
)

func TestPatchToolUseIncludesFile(t *testing.T) {
	inScript := func(script string) report.ToolUse { return parseScript(script)[0].toToolUse() }
	plain := toolCall{tool: patchTool, input: "*** Begin Patch\n*** Add File: a/b.go\n+x\n*** Delete File: c\n"}
	for toToolUse, expected := range map[report.ToolUse]string{
		plain.toToolUse(): "b.go, …",
		inScript(`tools.apply_patch("*** Begin Patch\n*** Update File: /srv/d.go\n+x")`):    "d.go",
		inScript("const p = `*** Begin Patch\n*** Add File: e.go\n`; tools.apply_patch(p)"): "e.go",
		inScript(`tools.apply_patch("*** Begin Patch\n*** Add File: " + name + "\n")`):      "",
	} {
		actual := toToolUse.RedactTarget(redact.Privacy{})
		if actual != expected {
			t.Errorf("%s target is %q, expected %q", toToolUse.Tool, actual, expected)
		}
	}
}

func TestCommandInEveryStringLiteral(t *testing.T) {
	for arguments, expected := range map[string]string{
		`{"cmd": "echo \"a\"\n"}`:  "echo \"a\"\n",
		`{cmd: 'echo "a" \'b\''}`:  `echo "a" 'b'`,
		"{'cmd':\n`git push\nls`}": "git push\nls",
		`{cmd: command}`:           "",
		`{cmd: 'unterminated`:      "",
	} {
		actual := parseScript("tools.exec_command(" + arguments + ")")[0].parseCommand()
		if actual != expected {
			t.Errorf("command of %s is %q, expected %q", arguments, actual, expected)
		}
	}
}

func TestJustificationIsParsed(t *testing.T) {
	for _, call := range []toolCall{
		{arguments: `{"cmd": "touch a", "justification": "May I create a file?"}`},
		{arguments: `{"cmd": "touch a", "justification": "May I create a file?"}))`, inScript: true},
		{arguments: `{cmd: "grep justification a", justification: 'May I create a file?'})`, inScript: true},
	} {
		if actual := call.parseJustification(); actual != "May I create a file?" {
			t.Errorf("%s: got %q", call.arguments, actual)
		}
	}
}
