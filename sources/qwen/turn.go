package qwen

import (
	"cmp"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"agentsview/report"
	"agentsview/sources/internal/jsondoc"
	"agentsview/sources/internal/jsonl"
)

// maxTurnBytes limits the backward scan for the last step of a turn and for its prompt.
const maxTurnBytes = 32 << 20

// The values of the "type" field of a transcript line.
const (
	userLine      = "user"
	assistantLine = "assistant"
	resultLine    = "tool_result"
	systemLine    = "system"
)

// A phase is the progress of a turn according to the transcript, which records neither failures nor interrupted replies.
type phase uint8

const (
	phaseNone phase = iota
	phaseModelRequest
	phaseToolCalls
	phaseReplied
	phaseDeclined
)

// A turn is the last turn of a transcript.
type turn struct {
	phase        phase
	pendingCalls []toolCall // the calls without a result, oldest first
	updated      time.Time  // the timestamp of the last non-system line
	startTime    time.Time  // zero if the turn has ended or its prompt is beyond maxTurnBytes
	approvalMode string     // empty if unknown

	isFileEmpty   bool
	hasOlderLines bool // the scan ended at a line that is older than the process
}

func (s *session) loadTurn(path string, from time.Time) (turn, error) {
	return s.machine.Cache.Load(path, "turn since "+from.Format(time.RFC3339Nano), func() (turn, error) { return readTurn(path, from) })
}

// readTurn ignores the lines older than from, which a previous process wrote.
func readTurn(path string, from time.Time) (turn, error) {
	scanner := turnScanner{from: from, isFileEmpty: true}
	err := jsonl.BackwardScan{Budget: maxTurnBytes, CanSkip: scanner.canSkip}.Run(path, scanner.visit)
	scanner.isFileEmpty = scanner.isFileEmpty && err == nil
	if scanner.phase != phaseNone && errors.Is(err, report.TooLarge) {
		err = nil // only the prompt is beyond maxTurnBytes
	}
	if scanner.phase == phaseNone && len(scanner.resultIDs) > 0 {
		err = cmp.Or(err, error(report.Malformed)) // tool results without a matching call
	}
	return scanner.turn, cmp.Or(scanner.parseErr, err)
}

// A turnScanner visits transcript lines, newest first.
type turnScanner struct {
	turn
	from            time.Time
	resultIDs       []string // the call IDs of the last step's results
	hasExecutedCall bool     // at least one of those results is not "cancelled"
	isLastStepRead  bool     // the last step can span several assistant lines
	parseErr        error
}

// canSkip reports whether the line that starts with head is between the prompt and the last step.
func (t *turnScanner) canSkip(head string) bool {
	if t.phase != phaseNone && !t.isLastStepRead {
		t.isLastStepRead = gjson.Get(head, "type").Str == resultLine // a result before a call belongs to the previous step
	}
	return t.isLastStepRead && jsondoc.HasOtherType(head, userLine)
}

func (t *turnScanner) visit(line string) (shouldContinue bool) {
	if strings.TrimSpace(line) == "" {
		return true
	}
	t.isFileEmpty = false
	kind := gjson.Get(line, "type").Str
	if t.canSkip(line) || t.isLastStepRead && kind == "" {
		return true
	}
	timestamp := parseTimestamp(line)
	if timestamp.IsZero() || !jsondoc.IsValid(line) {
		t.parseErr = report.Malformed
		return false
	}
	if timestamp.Before(t.from) {
		t.hasOlderLines = true
		return false
	}
	if kind == systemLine {
		return true
	}
	t.updated = cmp.Or(t.updated, timestamp)
	switch kind {
	case userLine:
		t.startTime = timestamp
		t.approvalMode = gjson.Get(line, "executionContext.approvalMode").Str
		t.phase = cmp.Or(t.phase, phaseModelRequest)
		return false
	case resultLine:
		t.visitResult(line)
	case assistantLine:
		t.visitAssistantLine(line)
	default:
		t.parseErr = report.Unsupported
		return false
	}
	hasEnded := t.phase == phaseReplied || t.phase == phaseDeclined
	return !hasEnded
}

func parseTimestamp(line string) time.Time { return jsondoc.ParseTime(gjson.Get(line, "timestamp")) }

func (t *turnScanner) visitResult(line string) {
	result := gjson.Get(line, "toolCallResult")
	t.resultIDs = append(t.resultIDs, result.Get("callId").Str)
	t.hasExecutedCall = t.hasExecutedCall || result.Get("status").Str != "cancelled"
}

func (t *turnScanner) visitAssistantLine(line string) {
	pending := slices.DeleteFunc(parseToolCalls(line), func(c toolCall) bool { return slices.Contains(t.resultIDs, c.id) })
	t.pendingCalls = append(pending, t.pendingCalls...)
	switch {
	case len(t.pendingCalls) > 0:
		t.phase = phaseToolCalls
	case len(t.resultIDs) == 0:
		t.phase = phaseReplied
	case t.hasExecutedCall:
		t.phase = phaseModelRequest
	default:
		t.phase = phaseDeclined
	}
}

const (
	shellTool    = "run_shell_command"
	questionTool = "ask_user_question"
	planTool     = "exit_plan_mode"
	monitorTool  = "monitor"
	skillTool    = "skill"
	agentTool    = "agent"
	editTool     = "edit"
	writeTool    = "write_file"
)

type toolCall struct {
	id   string
	tool string
	args gjson.Result
}

// parseToolCalls returns the calls in an assistant line. It unwraps tool_call, through which most tools are invoked.
func parseToolCalls(line string) []toolCall {
	var calls []toolCall
	for _, part := range gjson.Get(line, "message.parts").Array() {
		function := part.Get("functionCall")
		if !function.Exists() {
			continue
		}
		c := toolCall{id: function.Get("id").Str, tool: function.Get("name").Str, args: function.Get("args")}
		if c.tool == "tool_call" {
			c.tool = c.args.Get("name").Str
			c.args = c.args.Get("arguments")
		}
		calls = append(calls, c)
	}
	return calls
}

func (c toolCall) isQuestion() bool { return c.tool == questionTool || c.tool == planTool }

// canRunUndetected reports whether the call can run for long without any evidence, as an MCP call does.
func (c toolCall) canRunUndetected() bool {
	return !slices.Contains([]string{shellTool, editTool, writeTool, skillTool, agentTool, monitorTool, "read_file"}, c.tool)
}

func (c toolCall) startsProcess() bool { return c.tool == shellTool || c.tool == monitorTool }

func (c toolCall) toToolUse() report.ToolUse {
	switch c.tool {
	case editTool, writeTool:
		return report.NewFileUse(c.tool, c.args.Get("file_path").Str)
	case shellTool:
		return report.NewShellUse(c.tool, c.args.Get("command").Str, c.args.Get("description").Str)
	}
	return report.NewToolUse(c.tool, "")
}
