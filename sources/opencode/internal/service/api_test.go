package service

import (
	"testing"
	"time"

	"agentsview/sources/internal/jsondoc"
)

func FuzzResponses(f *testing.F) {
	f.Add(`{"id":"per_2d7d555fe001","time":{"created":1}}`)
	f.Fuzz(func(t *testing.T, text string) {
		var session apiSession
		var request Request
		// Partially decoded values are used too.
		_ = jsondoc.Decode([]byte(text), &session)
		_ = jsondoc.Decode([]byte(text), &request)
		row, err := session.convertToRow()
		if err == nil && row.ID == "" {
			t.Fatalf("%q was accepted without an ID", text)
		}
		now := time.Now()
		if request.ParseCreationTime(now.Add(-time.Hour), now).After(now.Add(time.Minute)) {
			t.Fatalf("the creation time of %q is in the future", text)
		}
	})
}
