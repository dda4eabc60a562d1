package claude

import (
	"testing"

	"github.com/tidwall/gjson"

	"agentsview/report"
	"agentsview/report/redact"
)

func TestFileWriteTarget(t *testing.T) {
	pending := func(call string) report.ToolUse {
		var reader tailReader
		reader.visitToolCall(gjson.Parse(call))
		return reader.pendingCall
	}
	for use, expected := range map[report.ToolUse]string{
		pending(`{"name":"Write","input":{"file_path":"/srv/notes.md","content":"x"}}`): "notes.md",
		pending(`{"name":"NotebookEdit","input":{"notebook_path":"/srv/a.ipynb"}}`):     "a.ipynb",
		parsePermissionRequest("approve Edit: /srv/main.go"):                            "main.go",
		parsePermissionRequest("approve Edit: /srv/priv…"):                              "",
	} {
		got := use.RedactTarget(redact.Privacy{})
		if got != expected {
			t.Errorf("%s has target %q, expected %q", use.Tool, got, expected)
		}
	}
}
