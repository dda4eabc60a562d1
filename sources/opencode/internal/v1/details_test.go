package v1

import (
	"testing"

	"agentsview/report/redact"
	"agentsview/sources/opencode/internal/variant"
)

func TestSummarizeCallShowsFileName(t *testing.T) {
	call := part{Tool: "write"}
	call.State.Input = []byte(`{"filePath":"/srv/b.go"}`)
	current := turn{variant: variant.OpenCode()}
	actual := current.summarizeCall(&call).RedactTarget(redact.Privacy{})
	if actual != "b.go" {
		t.Errorf("target = %q, expected b.go", actual)
	}
}
