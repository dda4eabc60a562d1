package v2

import (
	"testing"

	"github.com/tidwall/gjson"

	"agentsview/report"
	"agentsview/report/redact"
	"agentsview/sources/internal/jsondoc"
	"agentsview/sources/opencode/internal/service"
)

func TestSummarizePermissionShowsResources(t *testing.T) {
	for expected, permission := range map[string]service.Permission{
		"a.go":         {Action: "edit", Resources: []string{"src/a.go"}},
		"rm, git push": {Action: "shell", Resources: []string{"rm -r x", "git push -f"}},
	} {
		actual := summarizePermission(&permission).RedactTarget(redact.Privacy{})
		if actual != expected {
			t.Errorf("target of %s = %q, expected %q", permission.Action, actual, expected)
		}
	}
}

func FuzzDetails(f *testing.F) {
	f.Add(`{"id":"per_2d7d555fe001","fields":[{"hidden":true}],"action":"shell"}`)
	f.Add(`{"content":[{"type":"tool","name":"edit","state":{"status":"running","input":{"path":"a.go"}}},{"type":"text","text":"Fixed."}]}`)
	f.Fuzz(func(_ *testing.T, text string) {
		var form service.Form
		var permission service.Permission
		// Partially decoded values are used too.
		_ = jsondoc.Decode([]byte(text), &form)
		_ = jsondoc.Decode([]byte(text), &permission)
		summarizeForm(&form)
		summarizePermission(&permission)
		scanner := messageScanner{session: &report.Observation{State: report.Working}}
		scanner.visitMessage("assistant", gjson.Parse(text))
	})
}
