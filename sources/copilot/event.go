package copilot

import (
	"context"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"agentsview/sources/internal/disk"
	"agentsview/sources/internal/jsondoc"
	"agentsview/sources/internal/jsonl"
)

// maxEventBytes limits the backward scan for a state. A session that needs more is unreadable.
const maxEventBytes = 64 << 20

// tailBytes is how much of a long turn is read first, because its last steps often determine the state.
const tailBytes = 512 << 10

// An eventKind is the type of an event. Copilot writes many other types, which are ignored.
type eventKind string

const (
	sessionStarted      eventKind = "session.start"
	sessionResumed      eventKind = "session.resume"
	sessionShutDown     eventKind = "session.shutdown"
	sessionFailed       eventKind = "session.error"
	taskCompleted       eventKind = "session.task_complete" // ends an autopilot turn
	modelChanged        eventKind = "session.model_change"
	usageRecorded       eventKind = "session.usage_record"
	compactionStarted   eventKind = "session.compaction_start"
	compactionCompleted eventKind = "session.compaction_complete"
	userMessage         eventKind = "user.message"
	systemMessage       eventKind = "system.message"
	stepStarted         eventKind = "assistant.turn_start" // Copilot's "turn" is one call of the model
	stepEnded           eventKind = "assistant.turn_end"
	assistantMessage    eventKind = "assistant.message"
	aborted             eventKind = "abort"
	toolStarted         eventKind = "tool.execution_start"
	toolCompleted       eventKind = "tool.execution_complete"
	permissionRequested eventKind = "permission.requested"
	permissionCompleted eventKind = "permission.completed"
	subagentStarted     eventKind = "subagent.started"
	subagentCompleted   eventKind = "subagent.completed"
	subagentFailed      eventKind = "subagent.failed"
	skillInvoked        eventKind = "skill.invoked"
	skillInvokedAgain   eventKind = "skill.invoked_ref"
	hookStarted         eventKind = "hook.start"

	// corruptLine is the kind of a line that cannot be parsed.
	corruptLine eventKind = ""
)

// An event is one line of a session's log.
type event struct {
	id        string
	kind      eventKind
	agentID   string // empty unless the event belongs to a subagent
	timestamp time.Time
	data      gjson.Result
	distance  int // in bytes from the end of the file; set by readLastEvents
}

// trimLine removes a byte-order mark and surrounding whitespace.
func trimLine(line string) string { return strings.TrimSpace(strings.TrimPrefix(line, "\ufeff")) }

func parseEvent(line string) event {
	var e event
	if !strings.HasPrefix(line, "{") || !strings.HasSuffix(line, "}") {
		return e
	}
	gjson.Parse(line).ForEach(func(key, value gjson.Result) bool {
		switch key.Str {
		case "id":
			e.id = value.Str
		case "type":
			e.kind = eventKind(value.Str)
		case "agentId":
			e.agentID = value.Str
		case "timestamp":
			e.timestamp = jsondoc.ParseTime(value)
		case "data":
			e.data = value
		}
		return true
	})
	if e.timestamp.IsZero() {
		return event{}
	}
	return e
}

func (e event) getString(path string) string { return e.data.Get(path).Str }

// isRunStart reports whether a process started or resumed the session, which ends all earlier activity.
func (e event) isRunStart() bool {
	isStart := e.kind == sessionStarted || e.kind == sessionResumed
	return isStart && e.agentID == ""
}

// isTurnStart reports whether e is a user prompt to an idle root session.
func (e event) isTurnStart() bool {
	return e.kind == userMessage && e.agentID == "" && e.getString("delivery") == "idle"
}

func (e event) isTurnOrRunStart() bool { return e.isTurnStart() || e.isRunStart() }

// isTailStart is isTurnOrRunStart, but also accepts the start of a root step that is tailBytes from the end.
func (e event) isTailStart() bool {
	isRootStep := e.kind == stepStarted && e.agentID == ""
	return e.isTurnOrRunStart() || isRootStep && e.distance > tailBytes
}

// dropToolResult returns e without a reference to its line if that is a tool result, which is most of a long turn.
func (e event) dropToolResult() event {
	if e.kind == toolCompleted {
		e.kind = toolCompleted // the parsed value is a substring of the line
		e.id = ""
		e.agentID = strings.Clone(e.agentID)
		e.data = gjson.Parse(`{"toolCallId":` + strconv.Quote(e.getString("toolCallId")) + `}`)
	}
	return e
}

// readVersion returns the release that created the session, or "" if the first event has none.
func readVersion(path string) string {
	const headerBytes = 1 << 10
	head, _ := disk.ReadHead(path, headerBytes) // readLastEvents reports any error in this file
	return strings.Clone(gjson.GetBytes(head, "data.copilotVersion").Str)
}

// readLastEvents returns the events starting at the last one for which isFirst is true, or else all events.
func readLastEvents(ctx context.Context, path string, isFirst func(event) bool) ([]event, error) {
	scanner := eventScanner{isFirst: isFirst, completedCalls: map[string]bool{}}
	scan := jsonl.BackwardScan{Budget: maxEventBytes, CanSkip: scanner.canSkip}
	err := scan.Run(path, func(line string) bool { return scanner.visit(line) && ctx.Err() == nil })
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	slices.Reverse(scanner.events)
	return scanner.events, err
}

// An eventScanner collects events, newest first.
type eventScanner struct {
	isFirst        func(event) bool
	events         []event
	distance       int
	isLastStepRead bool            // a step of the root has started after the current line
	completedCalls map[string]bool // the calls whose result was skipped
}

// canSkip omits both events of a call that completed before the last step, because they cancel each other.
func (s *eventScanner) canSkip(head string) bool {
	if !s.isLastStepRead {
		return false
	}
	kind := eventKind(gjson.Get(head, "type").Str)
	if kind != toolStarted && kind != toolCompleted {
		return false
	}
	id := gjson.Get(head, "data.toolCallId").Str
	if kind == toolCompleted && id != "" {
		s.completedCalls[strings.Clone(id)] = true
	}
	if !s.completedCalls[id] {
		return false
	}
	s.distance += len(head) + 1
	return true
}

func (s *eventScanner) visit(line string) (shouldContinue bool) {
	if s.canSkip(line) {
		return true // the head was too short to decide
	}
	s.distance += len(line) + 1
	line = trimLine(line)
	if line == "" {
		return true
	}
	e := parseEvent(line)
	e.distance = s.distance
	s.isLastStepRead = s.isLastStepRead || e.kind == stepStarted && e.agentID == ""
	isRepeatedCorruption := e.kind == corruptLine && len(s.events) > 0 && s.events[len(s.events)-1].kind == corruptLine
	if !isRepeatedCorruption {
		s.events = append(s.events, e.dropToolResult())
	}
	return !s.isFirst(e)
}
