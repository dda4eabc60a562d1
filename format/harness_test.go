package format

import (
	"strings"
	"testing"

	"agentsview/report/harness"
	"agentsview/report/redact"
)

func TestFactJSONHasKeyAndValue(t *testing.T) {
	h := &harness.Summary{Session: "one"}
	runtime := &h.Sections[harness.Runtime]
	runtime.NamedFact(harness.FactVersion, "Codex").Value = redact.NewName("1.2")
	runtime.Fact(harness.FactWorkspace).Path = redact.NewPath("/src/app")
	runtime.Fact(harness.FactBranch).Text = redact.NewText("topic")
	runtime.Fact(harness.FactTokens).Number = 123456789
	runtime.Fact(harness.FactCost).Number = 0.42
	h.Sections[harness.Permissions].Fact(harness.FactPermissionRequests).Number = 1
	h.Sections[harness.Permissions].Fact(harness.FactQuestions)
	h.CountTodos([]string{"pending", "pending", "model"})
	allSections := HarnessOptions{Preset: AllSections}

	actual := JSON{}.EncodeHarness(h, allSections)
	for _, expected := range []string{
		`{"name":"Codex 1.2","key":"version","value":"1.2",`,
		`{"name":"Workspace app","key":"workspace","value":"app",`,
		`{"name":"Branch topic","key":"branch","value":"topic",`,
		`{"name":"123,456,789 tokens used in total","key":"tokens","value":123456789,`,
		`{"name":"$0.4200 spent","key":"cost_usd","value":0.42,`,
		`{"name":"1 permission request","key":"permission_requests","value":1,`,
		`{"name":"0 questions","key":"questions","value":0,`,
		`{"name":"2 pending","key":"pending","value":2,`,
		`{"name":"1 other","key":"other","value":1,`,
	} {
		if !strings.Contains(actual, expected) {
			t.Errorf("%s is not in %s", expected, actual)
		}
	}

	private := JSON{Privacy: redact.Privacy{HideText: true, Paths: redact.PathsHidden}}.EncodeHarness(h, allSections)
	if strings.Contains(private, "app") || strings.Contains(private, "topic") {
		t.Errorf("unredacted value in %s", private)
	}
}

func TestEveryPartialReasonHasText(t *testing.T) {
	for reason := harness.FileUnreadable; reason < harness.PartialReasonCount; reason++ {
		text := describePartialReason(&harness.Section{Reason: reason, Agent: redact.NewName("Codex")})
		if text == "" || strings.Contains(text, "{") {
			t.Errorf("reason %d has the invalid text %q", reason, text)
		}
	}
}
