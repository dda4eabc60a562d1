package codex

import (
	"slices"
	"testing"

	st "agentsview/sources/sourcetest"
)

func TestSkipFuncsKeepTheRecordsThatScansUse(t *testing.T) {
	responseKinds := []recordKind{kindCall, kindCallOutput, kindReasoning, kindUnrecognized}
	turnStartKinds := []recordKind{kindTurnStarted, kindTurnContext, kindUsage}
	transcripts := st.ReadCapturedTranscripts(t)
	transcripts["other key order"] = []string{`{"payload":{"item":{"type":"response_item"},"type":"task_started"},"type":"event_msg"}`}
	for path, lines := range transcripts {
		for _, line := range lines {
			kind := record(line).kind()
			for headBytes := range min(len(line), 200) + 1 {
				head := line[:headBytes]
				if isResponseItem(head) && !slices.Contains(responseKinds, kind) || isStepRecord(head) && slices.Contains(turnStartKinds, kind) {
					t.Fatalf("%s: skipped a record of kind %d by the head %s", path, kind, head)
				}
			}
		}
	}
}

func TestMatcherReadsNoNameForTitleOfOtherProject(t *testing.T) {
	subject := thread{header: header{Cwd: st.New(t).MakeDirectory("web")}}
	matchesTitle := subject.newTitleMatcher(func(*thread) string {
		t.Error("the matcher read the name")
		return ""
	})
	for _, title := range []string{"", "bash", "web", "login | api"} {
		if matchesTitle(title) {
			t.Errorf("the title %q matches", title)
		}
	}
}
