package toolcall

import (
	"testing"

	"github.com/tidwall/gjson"

	"agentsview/report"
	"agentsview/report/redact"
)

func TestSummarizeShowsFileName(t *testing.T) {
	for use, expected := range map[report.ToolUse]string{
		Summarize("write", gjson.Parse(`{"path":"/srv/c.go"}`)):                                  "c.go",
		Summarize("patch", gjson.Parse(`{"patchText":"*** Begin Patch\n*** Add File: d.go\n"}`)): "d.go",
	} {
		actual := use.RedactTarget(redact.Privacy{})
		if actual != expected {
			t.Errorf("target of %s = %q, expected %q", use.Tool, actual, expected)
		}
	}
}
