package codex

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"agentsview/report"
	"agentsview/sources/internal/jsondoc"
	"agentsview/sources/internal/jsonl"
)

// maxStateBytes limits the backward scans that determine a state. One tool output can be megabytes long.
const maxStateBytes = 2 * jsonl.MaxLineBytes

// A phase is the progress of a turn.
type phase uint8

const (
	phaseNone phase = iota
	phaseOpen
	phaseCompleted
	phaseAborted
)

// A turn is the last turn of a rollout.
type turn struct {
	phase        phase
	latest       record    // the newest record that determines phase; other records may follow it
	updated      time.Time // the timestamp of latest
	isRolledBack bool
	pendingCall  *toolCall // a call without output in the last step of an open turn

	knownStartTime time.Time // set if scanToTurnStart encountered the start of the turn
}

// readLastTurn scans backward to the end of the last turn or, if it is open, to the start of its last step.
func readLastTurn(rollout string) (turn, error) {
	var scanner turnScanner
	err := jsonl.ScanBackward(rollout, maxStateBytes, scanner.visit)
	err = cmp.Or(err, scanner.err)
	if err != nil {
		return turn{}, err
	}
	if scanner.phase == phaseNone && scanner.hasTurnRecords {
		return turn{}, report.Unsupported // the rollout has activity, but no known record type
	}
	return scanner.turn, nil
}

// A turnScanner visits rollout records, newest first.
type turnScanner struct {
	turn
	outputIDs      []string // the IDs of the calls that have an output
	hasTurnRecords bool     // a record other than kindBlank and kindThreadMetadata was visited
	err            error
}

func (s *turnScanner) visit(line string) (shouldContinue bool) {
	r := record(line)
	kind := r.kind()
	if kind != kindBlank && kind != kindThreadMetadata {
		s.hasTurnRecords = true
	}
	if s.phase == phaseNone {
		s.err = s.updatePhase(r, kind)
	}
	if s.err != nil || s.phase == phaseCompleted || s.phase == phaseAborted {
		return false
	}
	switch kind {
	case kindCallOutput:
		s.outputIDs = append(s.outputIDs, r.callID())
	case kindCall:
		s.visitCall(r)
	case kindTurnStarted, kindPrompt, kindStepEnded, kindTurnCompleted, kindTurnAborted:
		return s.phase == phaseNone // otherwise the last step has been read
	default:
	}
	return true
}

// updatePhase returns an error for an unparsable record that may have changed the phase.
func (s *turnScanner) updatePhase(r record, kind recordKind) error {
	switch kind {
	case kindTurnStarted, kindPrompt, kindReasoning, kindCall:
		s.phase = phaseOpen
	case kindTurnCompleted:
		s.phase = phaseCompleted
	case kindTurnAborted:
		s.phase = phaseAborted
	case kindRolledBack:
		s.isRolledBack = true
		return nil
	case kindCorrupt:
		return report.Malformed
	case kindUnknownEndEvent:
		return report.Unsupported
	default:
		return nil
	}
	s.latest = r
	s.updated = r.timestamp()
	if s.updated.IsZero() {
		return report.Malformed
	}
	return nil
}

// visitCall selects the earliest call without an output. A question takes precedence.
func (s *turnScanner) visitCall(r record) {
	hasOutput := slices.Contains(s.outputIDs, r.callID())
	hasQuestion := s.pendingCall != nil && s.pendingCall.isQuestion()
	if hasOutput || hasQuestion {
		return
	}
	call := parseCall(r)
	if s.pendingCall != nil {
		call.otherCalls = append(call.otherCalls, s.pendingCall.listCalls()...)
	}
	s.pendingCall = call
}

// classifyFailure returns the kind of error that ended a completed turn, or "".
func (t *turn) classifyFailure() report.Failure {
	failure := t.latest.get("payload.error")
	if failure.Type == gjson.Null {
		return ""
	}
	info := failure.Get("codex_error_info") // a string, or an object with one key
	return report.ClassifyFailure(info.String(), int(info.Get("*.http_status_code").Int()))
}

// findStartTime returns the start of an open turn, which does not depend on
// t.latest. It returns the zero time if the rollout does not record it.
func (t *turn) findStartTime(rollout string) (time.Time, error) {
	startTime := cmp.Or(t.latest.turnStartTime(), t.knownStartTime)
	if !startTime.IsZero() {
		return startTime, nil
	}
	err := jsonl.BackwardScan{Budget: maxStateBytes, CanSkip: isStepRecord}.Run(rollout, func(line string) bool {
		r := record(line)
		startTime = parseTurnStart(r, r.kind())
		return startTime.IsZero()
	})
	if !startTime.IsZero() {
		return startTime, nil
	}
	return startTime, err
}

// parseTurnStart returns the start of the record's turn, or the zero time if r does not contain it.
func parseTurnStart(r record, kind recordKind) time.Time {
	switch kind {
	case kindTurnStarted:
		return cmp.Or(r.turnStartTime(), r.timestamp())
	case kindTurnContext, kindUsage:
		return r.turnStartTime()
	default:
		return time.Time{}
	}
}

// A record is one line of a rollout: {"timestamp", "type", "payload"}. It can be
// megabytes long, so its fields are parsed on demand.
type record string

// A recordKind is the meaning of a record for a turn. Several record types can have the same kind.
type recordKind uint8

const (
	kindCorrupt         recordKind = iota
	kindUnrecognized               // an unknown type, or one that is irrelevant to the turn
	kindUnknownEndEvent            // an unknown event that has a completed_at field
	kindBlank
	kindThreadMetadata // the header or a setting, which can precede the first turn

	kindTurnStarted
	kindTurnContext // the turn's model and policies
	kindPrompt
	kindReasoning
	kindReply
	kindPlan
	kindCall
	kindCallOutput
	kindUsage     // the token usage of one model response
	kindStepEnded // follows a response and the outputs of its calls
	kindTurnCompleted
	kindTurnAborted
	kindRolledBack // the user reverted the last turns
)

// isResponseItem is a jsonl.SkipFunc for the calls, their outputs and the model's messages, which are most of a rollout.
func isResponseItem(head string) bool { return record(head).get("type").Str == "response_item" }

// isStepRecord is a jsonl.SkipFunc for a search for the start of a turn, its context or a usage record.
func isStepRecord(head string) bool {
	switch record(head).get("type").Str {
	case "response_item":
		return true
	case "event_msg":
		event := record(head).get("payload.type").Str
		return event != "" && event != "task_started"
	}
	return false
}

func (r record) get(path string) gjson.Result { return gjson.Get(string(r), path) }

func (r record) timestamp() time.Time { return jsondoc.ParseTime(r.get("timestamp")) }

func (r record) callID() string { return r.get("payload.call_id").Str }

// message returns the text of a prompt or a reply. A thread created before 0.148 may store
// these as events instead of items, and continues to do so when a later release resumes it.
func (r record) message() string {
	event := r.get("payload.message")
	if event.Exists() {
		return event.Str
	}
	return r.get("payload.item.content.#(text).text").Str
}

// turnStartTime returns the timestamp in the record's turn ID, or the zero time if it has none.
func (r record) turnStartTime() time.Time {
	id := r.get("payload.turn_id")
	if !id.Exists() {
		id = r.get("payload.internal_chat_message_metadata_passthrough.turn_id")
	}
	return parseUUIDTime(id.Str)
}

func (r record) kind() recordKind {
	text := strings.TrimSpace(string(r))
	if text == "" {
		return kindBlank
	}
	if !strings.HasSuffix(text, "}") {
		return kindCorrupt
	}
	switch r.get("type").Str {
	case "event_msg":
		return r.eventKind()
	case "response_item":
		return r.responseKind()
	case "turn_context":
		return kindTurnContext
	case "token_usage_record":
		return kindUsage
	case "session_meta":
		return kindThreadMetadata
	case "":
		return kindCorrupt
	}
	return kindUnrecognized
}

func (r record) eventKind() recordKind {
	event := r.get("payload.type").Str
	switch event {
	case "task_started":
		return kindTurnStarted
	case "task_complete":
		return kindTurnCompleted
	case "turn_aborted":
		return kindTurnAborted
	case "token_count":
		return kindStepEnded
	case "thread_rolled_back":
		return kindRolledBack
	case "user_message":
		return kindPrompt
	case "agent_message":
		return kindReply
	case "item_completed":
		return r.itemKind()
	case "":
		return kindCorrupt
	}
	switch {
	case strings.HasPrefix(event, "thread_"):
		return kindThreadMetadata
	case r.get("payload.completed_at").Exists():
		return kindUnknownEndEvent
	}
	return kindUnrecognized
}

func (r record) itemKind() recordKind {
	switch r.get("payload.item.type").Str {
	case "UserMessage":
		return kindPrompt
	case "AgentMessage":
		return kindReply
	case "Plan":
		return kindPlan
	}
	return kindUnrecognized
}

func (r record) responseKind() recordKind {
	switch r.get("payload.type").Str {
	case "function_call", "custom_tool_call":
		return kindCall
	case "function_call_output", "custom_tool_call_output":
		return kindCallOutput
	case "reasoning":
		return kindReasoning
	}
	return kindUnrecognized
}
