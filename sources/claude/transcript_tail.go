package claude

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"agentsview/report"
	"agentsview/report/redact"
	"agentsview/sources/internal/jsonl"
	"agentsview/sources/internal/transcript"
)

// maxTailBytes limits the scan for details once the last reply has been found.
const maxTailBytes = 1 << 20

// A tailReader collects details from transcript lines that are visited newest first. No state depends on it.
type tailReader struct {
	isSubagent  bool
	needsShells bool
	shellsSince time.Time // the process start time; older shells ended with a previous process

	builder               transcript.DetailsBuilder // the reply and the model
	question, branch      redact.Text
	choices, shells       []redact.Text
	pendingCall           report.ToolUse
	contextTokens         int64
	contextWindow         int64
	cost                  float64
	prNumber              int
	prURL                 string
	isWaitingForSubagents bool
	isReplyTurnClosed     bool

	bytesRead         int // excludes most of a screenshot's bytes
	hasReply          bool
	hasContextSize    bool            // contextTokens is final, and may be 0 after a compaction
	hasTurnEnd        bool            // a record that closes a turn was visited
	lastMessageID     string          // of the newest reply
	isLastStepRead    bool            // an earlier reply whose call has a result was visited, so no older call is pending
	hasBranchField    bool            // branch is final, and is empty outside a branch
	hasModelResponse  bool            // a reply or an API error was visited
	hasMetadata       bool            // the block that repeats the title and the pull request was visited
	completedCalls    map[string]bool // tool calls that have a result
	endedTasks        map[string]bool
	runningShellCalls map[string]bool // tool calls whose shell has not ended
}

// clone returns a copy that can continue the scan without modifying r.
func (r *tailReader) clone() *tailReader {
	clone := *r
	clone.completedCalls = cloneSet(r.completedCalls)
	clone.endedTasks = cloneSet(r.endedTasks)
	clone.runningShellCalls = cloneSet(r.runningShellCalls)
	return &clone
}

func (r *tailReader) scanFile(path string) error {
	err := jsonl.BackwardScan{GetBudget: r.byteLimit, CanSkip: r.canSkip}.Run(path, r.visit)
	exceededLimit := errors.Is(err, report.TooLarge) && !errors.Is(err, jsonl.ErrLongLine)
	if exceededLimit && r.hasReply {
		err = nil // the details need only the tail
	}
	return err
}

func cloneSet(set map[string]bool) map[string]bool {
	copied := map[string]bool{}
	maps.Copy(copied, set)
	return copied
}

// byteLimit is large enough to skip screenshots, unless only the metadata is
// missing, which is repeated as the transcript grows.
func (r *tailReader) byteLimit() int64 {
	if r.needsOnlyMetadata() {
		return maxTailBytes
	}
	return maxOutcomeBytes
}

func (r *tailReader) needsOnlyMetadata() bool {
	return !r.builder.NeedsReply() && !r.builder.NeedsModel() && !r.needsShells
}

// canSkip reports whether the line that starts with head cannot change the details.
func (r *tailReader) canSkip(head string) bool {
	if r.hasReply && r.bytesRead >= maxTailBytes {
		return false // visit ends the scan
	}
	needsCalls := r.needsShells || !r.isLastStepRead && !r.hasTurnEnd
	needsMessages := needsCalls || !r.needsOnlyMetadata() || !r.hasBranchField
	isSkipped := false
	switch parseRecordType(head) {
	case "", "system", "last-prompt", "queue-operation", "cost-state", "pr-link":
	case "assistant":
		isSkipped = !needsMessages
	case "user":
		isSkipped = !needsMessages || !needsCalls && isToolResult(head)
	default: // a type that visit ignores
		isSkipped = true
	}
	if isSkipped {
		r.bytesRead += len(head)
	}
	return isSkipped
}

func (r *tailReader) visit(line string) (more bool) {
	switch parseRecordType(line) {
	case "assistant":
		r.visitReply(line)
	case "user":
		r.visitUser(line)
	case "system":
		r.visitSystem(line)
	case "last-prompt":
		r.hasMetadata = true
	case "queue-operation":
		r.addEndedTask(gjson.Get(line, "content").Str)
	case "cost-state":
		r.cost = cmp.Or(r.cost, gjson.Get(line, "totalCostUSD").Float())
	case "pr-link":
		if r.prNumber == 0 {
			r.prNumber = int(gjson.Get(line, "prNumber").Int())
			r.prURL = gjson.Get(line, "prUrl").Str
		}
	}
	r.bytesRead += len(line)
	isComplete := r.needsOnlyMetadata() && r.hasMetadata
	hasReadEnough := r.hasReply && r.bytesRead >= maxTailBytes
	return !isComplete && !hasReadEnough
}

func (r *tailReader) visitReply(line string) {
	if isSidechain(line) != r.isSubagent {
		return
	}
	r.hasReply = true
	message := gjson.Get(line, "message")
	model := message.Get("model").Str
	r.hasModelResponse = r.hasModelResponse || model != syntheticModel || isAPIError(line)
	if model == syntheticModel || isAPIError(line) {
		return
	}
	if r.builder.NeedsModel() {
		r.builder.AddModel(model)
		r.contextWindow = findContextWindow(line)
		r.addContextTokens(countInputTokens(message.Get("usage")))
	}
	r.addBranch(line)
	messageID := message.Get("id").Str
	r.lastMessageID = cmp.Or(r.lastMessageID, messageID)
	for _, block := range slices.Backward(message.Get("content").Array()) {
		r.visitBlock(block)
		// The model is called again only when all the calls of a reply have a result.
		if messageID != r.lastMessageID && r.completedCalls[block.Get("id").Str] {
			r.isLastStepRead = true
		}
	}
	if r.needsShells && parseTimestamp(line).Before(r.shellsSince) {
		r.needsShells = false
	}
}

func (r *tailReader) addContextTokens(tokens int64) {
	if !r.hasContextSize {
		r.contextTokens = tokens
	}
	r.hasContextSize = true
}

// countInputTokens returns the context size of a reply. After an advisor call, usage is
// a sum of several requests, of which only the last counts.
func countInputTokens(usage gjson.Result) int64 {
	for _, iteration := range usage.Get("iterations").Array() {
		if iteration.Get("type").Str == "message" {
			usage = iteration
		}
	}
	cached := usage.Get("cache_creation_input_tokens").Int() + usage.Get("cache_read_input_tokens").Int()
	return cached + usage.Get("input_tokens").Int()
}

func (r *tailReader) visitBlock(block gjson.Result) {
	kind := block.Get("type").Str
	switch {
	case kind == "tool_use":
		r.visitToolCall(block)
	case kind == "text" && r.builder.NeedsReply():
		// The system prompt of a background job requires this prefix on the last line.
		r.builder.AddReply(strings.TrimPrefix(block.Get("text").Str, "result: "))
	}
}

func (r *tailReader) visitToolCall(call gjson.Result) {
	id := call.Get("id").Str
	tool := call.Get("name").Str
	input := call.Get("input")
	var command, description string
	switch tool {
	case "Bash", "PowerShell", "Monitor":
		command = input.Get("command").Str
		description = input.Get("description").Str
	case "TaskStop", "KillShell":
		r.endedTasks[cmp.Or(input.Get("task_id").Str, input.Get("shell_id").Str)] = true
	}
	if r.runningShellCalls[id] && command != "" {
		r.shells = slices.Insert(r.shells, 0, redact.SummarizeCommand(command))
	}
	if r.completedCalls[id] || r.hasTurnEnd || r.isLastStepRead {
		return
	}
	// Permission for parallel calls is requested in order, and the earliest call is visited last.
	r.pendingCall = report.NewShellUse(tool, command, description)
	if isFileWriteTool(tool) {
		r.pendingCall = report.NewFileUse(tool, cmp.Or(input.Get("file_path").Str, input.Get("notebook_path").Str))
	}
	if tool == "AskUserQuestion" {
		r.question, r.choices = transcript.ParseQuestion(input)
	}
}

func (r *tailReader) visitUser(line string) {
	callIDs := listResultIDs(line)
	if len(callIDs) > 0 {
		r.visitResults(line, callIDs)
		return
	}
	if gjson.Get(line, "isMeta").Bool() {
		return
	}
	if r.builder.NeedsReply() && isTurnStart(line) && isSidechain(line) == r.isSubagent {
		r.builder.CloseReply()
	}
	r.hasTurnEnd = true
	r.addEndedTask(getBlockText(getFirstBlock(line)))
	r.addBranch(line)
}

// isTurnStart reports whether a user record, other than a tool result, is sent to the model.
func isTurnStart(line string) bool {
	kind := classifyInput(line)
	return kind == typedPrompt || kind == automaticInput
}

func (r *tailReader) visitResults(line string, callIDs []string) {
	for _, id := range callIDs {
		r.completedCalls[id] = true
	}
	if !r.needsShells {
		return
	}
	result := gjson.Get(line, "toolUseResult")
	task := cmp.Or(result.Get("backgroundTaskId").Str, result.Get("taskId").Str)
	if task != "" && !r.endedTasks[task] {
		r.runningShellCalls[callIDs[0]] = true
	}
}

func (r *tailReader) visitSystem(line string) {
	switch gjson.Get(line, "subtype").Str {
	case "turn_duration":
		isNewest := !r.hasTurnEnd && !r.hasReply
		if isNewest {
			r.isWaitingForSubagents = hasPendingSubagents(line)
		}
		r.hasTurnEnd = true
		if r.hasModelResponse {
			r.builder.CloseReply()
		} else {
			r.isReplyTurnClosed = true
		}
	case "compact_boundary":
		r.addContextTokens(gjson.Get(line, "compactMetadata.postTokens").Int())
	default:
		if r.builder.NeedsReply() && isBlockedPrompt(line) {
			r.builder.CloseReply()
		}
	}
}

func (r *tailReader) addBranch(line string) {
	if r.hasBranchField {
		return
	}
	branch := gjson.Get(line, "gitBranch").Str
	r.hasBranchField = branch != ""
	if branch != "HEAD" {
		r.branch = redact.NewText(branch)
	}
}

// addEndedTask parses the notification that a background task sends when it ends.
func (r *tailReader) addEndedTask(notice string) {
	_, rest, hasTaskID := strings.Cut(notice, "<task-id>")
	if hasTaskID && strings.Contains(rest, "<status>") {
		task, _, _ := strings.Cut(rest, "<")
		r.endedTasks[task] = true
	}
}
