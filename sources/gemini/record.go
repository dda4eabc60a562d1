package gemini

import (
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"agentsview/report"
	"agentsview/sources/internal/jsondoc"
)

// A recordKind classifies a transcript line by its effect on the turn.
type recordKind uint8

const (
	irrelevant recordKind = iota
	unreadable            // corrupt, or of an unknown type
	header
	resumeMarker
	rewind
	userPrompt
	toolResults
	toolCalls       // the entire message is appended again whenever one of its calls changes
	unrecordedCalls // a message without text or calls: up to 0.61, calls are recorded only when they end
	reply
	apiError
	cancelNotice
	otherNotice
)

// Tool names.
const (
	shellTool    = "run_shell_command"
	questionTool = "ask_user"
	planTool     = "exit_plan_mode"
	subagentTool = "invoke_agent"
	skillTool    = "activate_skill"
	mcpPrefix    = "mcp_"
)

const setPrefix = `{"$set":`

// A record is one line of a transcript.
type record string

func (r record) get(path string) gjson.Result { return gjson.Get(string(r), path) }

func (r record) time() time.Time { return jsondoc.ParseTime(r.get("timestamp")) }

func isResumeMarker(line string) bool {
	return strings.HasPrefix(line, setPrefix) && gjson.Get(line, "$set.sessionId").Exists()
}

// isMessage reports whether head starts a message in the usual key order. Such a line is no $set line.
func isMessage(head string) bool { return strings.HasPrefix(head, `{"id":`) }

// isToolResults reports whether head starts a record of the kind toolResults in the usual key order.
func isToolResults(head string) bool {
	_, content, _ := strings.Cut(head, `,"content":`)
	return strings.HasPrefix(content, `[{"functionResponse":`) && record(head).get("type").Str == "user"
}

// parseUpdateTime returns the timestamp of the $set line that follows each message, and zero for other lines.
func parseUpdateTime(line string) time.Time {
	if !strings.HasPrefix(line, setPrefix) {
		return time.Time{}
	}
	return jsondoc.ParseTime(gjson.Get(line, "$set.lastUpdated"))
}

// kind ignores $patch lines, because applying them would erase the evidence of an interruption.
func (r record) kind() recordKind {
	line := strings.TrimSpace(string(r))
	switch {
	case line == "":
		return irrelevant
	case !strings.HasSuffix(line, "}"):
		return unreadable
	case isResumeMarker(line):
		return resumeMarker
	case strings.HasPrefix(line, setPrefix), strings.HasPrefix(line, `{"$patch":`):
		return irrelevant
	case strings.HasPrefix(line, `{"$rewindTo":`):
		return rewind
	}
	switch r.get("type").Str {
	case "user":
		return r.classifyUserMessage()
	case "gemini":
		return r.classifyModelMessage()
	case "error":
		return apiError
	case "info", "warning":
		if r.get("content").Str == "Request cancelled." {
			return cancelNotice
		}
		return otherNotice
	}
	if r.get("startTime").Exists() {
		return header
	}
	return unreadable
}

func (r record) classifyUserMessage() recordKind {
	first := r.get("content.0")
	if first.Get("functionResponse").Exists() {
		return toolResults
	}
	text := first.Get("text").Str
	if strings.HasPrefix(text, "<session_context>") || strings.HasPrefix(text, "I ran the following shell command") {
		return irrelevant
	}
	return userPrompt
}

func (r record) classifyModelMessage() recordKind {
	switch {
	case r.get("toolCalls.0").Exists():
		return toolCalls
	case !r.get("model").Exists():
		return irrelevant // a synthetic message that the CLI inserted
	case strings.TrimSpace(r.getText("content")) == "":
		return unrecordedCalls
	}
	return reply
}

// getText returns the text of field, which is a string or a list of parts.
func (r record) getText(field string) string {
	content := r.get(field)
	if content.IsArray() {
		return content.Get("#(text).text").Str
	}
	return content.Str
}

// classifyFailure parses the API response that an error record quotes.
func (r record) classifyFailure() report.Failure {
	text := r.getText("content")
	response := gjson.Get(text[max(strings.Index(text, "{"), 0):], "error")
	return report.ClassifyFailure(response.Get("status").Str, int(response.Get("code").Int()))
}

// A toolCall is one element of a message's toolCalls.
type toolCall struct{ gjson.Result }

func (r record) listCalls() []toolCall {
	var calls []toolCall
	for _, value := range r.get("toolCalls").Array() {
		calls = append(calls, toolCall{value})
	}
	return calls
}

func (c toolCall) name() string   { return c.Get("name").Str }
func (c toolCall) status() string { return c.Get("status").Str }

func (c toolCall) getWrittenPath() string {
	if c.name() != "write_file" && c.name() != "replace" {
		return ""
	}
	return c.Get("args.file_path").Str
}

func (c toolCall) isQuestion() bool { return c.name() == questionTool || c.name() == planTool }

// mayRunInProcess reports whether the tool can run for a long time without a child process.
func (c toolCall) mayRunInProcess() bool {
	return strings.HasPrefix(c.name(), mcpPrefix) || c.name() == "web_fetch" || c.name() == "google_web_search"
}

func (c toolCall) describeUse() report.ToolUse {
	switch {
	case c.getWrittenPath() != "":
		return report.NewFileUse(c.name(), c.getWrittenPath())
	case c.name() == shellTool:
		return report.NewShellUse(c.name(), c.Get("args.command").Str, c.Get("args.description").Str)
	}
	return report.NewToolUse(c.name(), "")
}
