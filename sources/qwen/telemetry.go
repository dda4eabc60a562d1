package qwen

import (
	"cmp"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"agentsview/report"
	"agentsview/sources/internal/disk"
	"agentsview/sources/internal/jsondoc"
	"agentsview/sources/internal/jsonl"
)

const (
	// maxTelemetryBytes limits the backward scan for an event.
	maxTelemetryBytes = 16 << 20
	// rootPromptMarker occurs in the ID of a user prompt, but not in that of a subagent or a side request.
	rootPromptMarker = "########"

	outcomeSuccess   = "success"
	outcomeError     = "error"
	outcomeCancelled = "cancelled"
)

// A request is the most recent model request of a session.
type request struct {
	exists bool
	// hasLifecycle is false for the releases that record neither the start nor the cancellation of a request.
	hasLifecycle bool
	outcome      string // empty while the request is in progress
	endTime      time.Time

	// These fields describe the error of the request or, while it is in progress, of the previous attempt.
	hasError   bool
	statusCode int
	failure    report.Failure
}

func (r request) isAborted() bool { return r.outcome == outcomeError || r.outcome == outcomeCancelled }

// getEventsPath returns the telemetry file if it exists. Releases up to 0.30 write the events to the transcript.
func (s *session) getEventsPath() string {
	path := s.getChatPath(telemetrySuffix)
	if disk.IsNotExist(disk.CheckExists(path)) {
		return s.getChatPath(transcriptSuffix)
	}
	return path
}

// scanEvents visits the telemetry events that are not older than from, newest first.
// In a transcript, it stops at the input of the last request.
func scanEvents(path string, from time.Time, visit func(event gjson.Result) (shouldContinue bool)) error {
	var parseErr error
	err := jsonl.ScanBackward(path, maxTelemetryBytes, func(line string) bool {
		if strings.TrimSpace(line) == "" {
			return true
		}
		kind := gjson.Get(line, "type").Str
		if kind == userLine || kind == resultLine {
			return false
		}
		timestamp := parseTimestamp(line)
		if timestamp.IsZero() || !jsondoc.IsValid(line) {
			parseErr = report.Malformed
			return false
		}
		return !timestamp.Before(from) && visit(gjson.Get(line, "systemPayload.uiEvent"))
	})
	return cmp.Or(parseErr, err)
}

func (s *session) loadLastRequest(from time.Time) request {
	path := s.getEventsPath()
	variant := "request since " + from.Format(time.RFC3339Nano)
	last, err := s.machine.Cache.Load(path, variant, func() (request, error) { return readLastRequest(path, from) })
	s.checkOptionalFile(path, err)
	return last
}

func readLastRequest(path string, from time.Time) (request, error) {
	var last request
	err := scanEvents(path, from, func(event gjson.Result) bool {
		prompt := cmp.Or(event.Get("promptId").Str, event.Get("prompt_id").Str)
		if !strings.Contains(prompt, rootPromptMarker) {
			return true
		}
		return last.addEvent(event)
	})
	return last, err
}

// addEvent must be called newest first. A lifecycle event overrides the outcome that the other events imply.
func (r *request) addEvent(event gjson.Result) (shouldContinue bool) {
	switch event.Get(`event\.name`).Str {
	case "request_lifecycle":
		if !r.hasLifecycle {
			r.exists = true
			r.hasLifecycle = true
			r.outcome = event.Get("outcome").Str
			r.endTime = jsondoc.ParseTime(event.Get("endedAt"))
		}
		return r.outcome == "" || r.outcome == outcomeError
	case responseEvent:
		r.setDefaultOutcome(outcomeSuccess, event)
	case "qwen-code.api_error":
		r.setDefaultOutcome(outcomeError, event)
		if !r.hasError {
			r.hasError = true
			r.statusCode = int(event.Get("status_code").Int())
			r.failure = report.ClassifyFailure(event.Get("failure_reason").Str, r.statusCode)
		}
		return !r.hasLifecycle
	}
	return true
}

func (r *request) setDefaultOutcome(outcome string, event gjson.Result) {
	if r.exists {
		return
	}
	r.exists = true
	r.outcome = outcome
	r.endTime = jsondoc.ParseTime(event.Get(`event\.timestamp`))
}

// areCallsClassified reports whether the permission classifier has a result for every pending call.
func (s *session) areCallsClassified(t turn) bool {
	unclassifiedIDs := map[string]bool{}
	for _, c := range t.pendingCalls {
		unclassifiedIDs[c.id] = true
	}
	path := s.getEventsPath()
	err := scanEvents(path, t.updated, func(event gjson.Result) bool {
		if event.Get("permission_classifier").Exists() {
			delete(unclassifiedIDs, event.Get("call_id").Str)
		}
		return len(unclassifiedIDs) > 0
	})
	s.checkOptionalFile(path, err)
	return len(unclassifiedIDs) == 0
}
