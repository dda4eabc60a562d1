package claude

import (
	"iter"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"agentsview/sources/internal/jsondoc"
)

// These functions inspect a transcript line without parsing its body, which may be megabytes. A quote
// inside a JSON string is escaped, so a quoted key never matches inside a string.

func getLinePrefix(line string) string {
	const headBytes = 400
	return line[:min(len(line), headBytes)]
}

// parseRecordType returns the "type" of a line. In attachments and messages that key
// can follow the body, so they are recognized by their prefix.
func parseRecordType(line string) string {
	start := getLinePrefix(line)
	beforeType, _, hasType := strings.Cut(start, `"type":"`)
	// Only a type at nesting depth 2 identifies the record.
	isChildType := hasType && strings.Count(beforeType, "{") == 2
	isInAttachment := strings.HasSuffix(beforeType, `,"attachment":{`)
	isInMessage := strings.Contains(beforeType, `,"message":{`)
	beforeRole, _, isFromUser := strings.Cut(beforeType, `,"message":{"role":"user"`)
	switch {
	case isFromUser && strings.Count(beforeRole, "{") == 1:
		return "user"
	case isChildType && isInAttachment:
		return "attachment"
	case isChildType && isInMessage && strings.Contains(start, `"role":"assistant"`):
		return "assistant"
	}
	return gjson.Get(line, "type").Str
}

// isTruncated reports whether a non-empty line is missing its opening or closing brace.
func isTruncated(line string) bool {
	line = strings.TrimSpace(strings.TrimPrefix(line, "\ufeff"))
	isObject := strings.HasPrefix(line, "{") && strings.HasSuffix(line, "}")
	return line != "" && !isObject
}

func isAPIError(line string) bool {
	const key = "isApiErrorMessage"
	return strings.Contains(line, key) && gjson.Get(line, key).Bool()
}

// getFirstBlock returns the content of a user message if it is a string, and otherwise its first block.
func getFirstBlock(line string) gjson.Result {
	content := gjson.Get(line, "message.content")
	if content.IsArray() {
		return content.Get("0")
	}
	return content
}

// resultPrefix precedes the call ID in the usual form of a tool result.
const resultPrefix = `"message":{"role":"user","content":[{"tool_use_id":`

// isToolResult reports whether a user record starts like a tool result. It is false for another key order.
func isToolResult(head string) bool { return strings.Contains(getLinePrefix(head), resultPrefix) }

// listResultIDs returns the calls whose results a user record holds, or nil if its first block is no result.
func listResultIDs(line string) []string {
	if isToolResult(line) {
		_, rest, _ := strings.Cut(line, resultPrefix)
		if !strings.Contains(rest, `_use_id"`) {
			return []string{strings.Clone(gjson.Parse(rest).Str)}
		}
	}
	first := getFirstBlock(line)
	if !first.IsObject() || !first.Get("tool_use_id").Exists() {
		return nil
	}
	return jsondoc.ListStrings(gjson.Get(line, "message.content.#.tool_use_id"))
}

func getBlockText(block gjson.Result) string {
	if block.IsObject() {
		return block.Get("text").Str
	}
	return block.Str
}

// syntheticModel is the model named in the errors and notices that Claude Code writes as replies.
const syntheticModel = "<synthetic>"

func parseTimestamp(line string) time.Time { return jsondoc.ParseTime(gjson.Get(line, "timestamp")) }

// An inputKind classifies a record of type "user".
type inputKind uint8

const (
	typedPrompt inputKind = iota
	interruption
	localInput     // a command that does not call the model, a reminder, or a compaction summary
	automaticInput // a tool's result, an expanded command, or a message from a task or a teammate
)

func classifyInput(line string) inputKind {
	first := getFirstBlock(line)
	if first.IsObject() && first.Get("type").Str == "tool_result" {
		return automaticInput
	}
	text := getBlockText(first)
	switch {
	case strings.HasPrefix(text, "[Request interrupted by user"):
		return interruption
	case strings.HasPrefix(text, "<command-name>"), strings.HasPrefix(text, "<local-command-"), strings.HasPrefix(text, "<bash-"):
		return localInput
	case gjson.Get(line, "isMeta").Bool(), gjson.Get(line, "isCompactSummary").Bool():
		return localInput
	case strings.HasPrefix(text, "<"):
		return automaticInput
	}
	return typedPrompt
}

// isBlockedPrompt matches the system record that replaces a prompt which a hook blocked.
func isBlockedPrompt(line string) bool {
	return strings.HasPrefix(gjson.Get(line, "content").Str, "UserPromptSubmit operation blocked")
}

// hasPendingSubagents reports whether a turn_duration record counts running subagents or workflows.
func hasPendingSubagents(line string) bool {
	return gjson.Get(line, "pendingBackgroundAgentCount").Int() > 0 || gjson.Get(line, "pendingWorkflowCount").Int() > 0
}

func isSidechain(line string) bool {
	if strings.Contains(getLinePrefix(line), `"isSidechain":false`) {
		return false
	}
	return gjson.Get(line, "isSidechain").Bool()
}

func isFileWriteTool(tool string) bool {
	return tool == "Write" || tool == "Edit" || tool == "MultiEdit" || tool == "NotebookEdit"
}

// iterateToolCalls yields the tool_use blocks of a reply.
func iterateToolCalls(line string) iter.Seq[gjson.Result] {
	return func(yield func(gjson.Result) bool) {
		const marker, singleCallPrefix = `tool_use"`, `"content":[{"type":"tool_use"`
		first := strings.Index(line, marker)
		if first < 0 {
			return
		}
		// Fast path for a record with one block. Outside blocks, marker occurs only as the stop_reason.
		end := first + len(marker)
		next := strings.Index(line[end:], marker)
		isOnlyCall := next < 0 || strings.HasSuffix(line[:end+next], `"stop_reason":"`)
		if isOnlyCall && strings.HasSuffix(line[:end], singleCallPrefix) {
			yield(gjson.Parse(line[end-len(`{"type":"tool_use"`):]))
			return
		}
		for _, block := range gjson.Get(line, "message.content").Array() {
			isCall := block.Get("type").Str == "tool_use"
			if isCall && !yield(block) {
				return
			}
		}
	}
}
