package v2

import (
	"cmp"
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"agentsview/report"
	"agentsview/report/redact"
	"agentsview/sources/internal/sqlite"
	"agentsview/sources/internal/transcript"
	"agentsview/sources/opencode/internal/service"
	"agentsview/sources/opencode/internal/store"
	"agentsview/sources/opencode/internal/toolcall"
	"agentsview/sources/opencode/internal/usage"
)

// A MessageSource visits the last recentMessageCount messages of a session, newest first, until visit returns false.
type MessageSource func(sessionID string, visit func(kind string, message gjson.Result) bool) error

const recentMessageCount = 8

// NewDatabaseSource returns a MessageSource that reads db.
func NewDatabaseSource(db *sqlite.DB) MessageSource {
	query := "SELECT type,data FROM session_message WHERE session_id=? ORDER BY seq DESC LIMIT " + strconv.Itoa(recentMessageCount)
	return func(sessionID string, visit func(string, gjson.Result) bool) error {
		var kind, data string
		return db.ForEachRow(query, []any{sessionID}, []any{&kind, &data}, func() bool { return visit(kind, gjson.Parse(data)) })
	}
}

// NewServiceSource returns a MessageSource that queries client.
func NewServiceSource(client *service.Client) MessageSource {
	return func(sessionID string, visit func(string, gjson.Result) bool) error {
		messages, err := client.FetchRecentMessages(sessionID, recentMessageCount)
		for _, message := range messages {
			if !visit(message.Get("type").Str, message) {
				break
			}
		}
		return err
	}
}

// LoadDetails returns the activity and the usage for the final state in o. After an error they may be incomplete.
func (s *Session) LoadDetails(messages MessageSource, o *report.Observation) (report.Details, error) {
	scanner := messageScanner{session: o}
	err := messages(s.row.ID, scanner.visitMessage)
	if errors.Is(err, service.ErrNotFound) {
		err = nil // the session was deleted
	}
	details := scanner.Details()
	details.Agent = redact.NewName(scanner.agent)
	details.Reason = scanner.reason
	activity := scanner.activity
	activity.Reply = details.Activity.Reply
	switch {
	case len(s.live.Forms) > 0:
		activity.Question, activity.Choices = summarizeForm(&s.live.Forms[0])
	case len(s.live.Permissions) > 0:
		activity.Permission = summarizePermission(&s.live.Permissions[0])
		if activity.Permission.Script == activity.Running.Script { // only the call has the description
			activity.Permission.Description = activity.Running.Description
		}
	}
	activity.Shells = listBackgroundCommands(s.live.Shells, activity.Running.Command)
	details.Activity = activity
	return details, err
}

// summarizeForm uses the first visible field.
func summarizeForm(form *service.Form) (question redact.Text, choices []redact.Text) {
	var field service.FormField
	index := slices.IndexFunc(form.Fields, func(field service.FormField) bool { return !field.Hidden })
	if index >= 0 {
		field = form.Fields[index]
	}
	for _, option := range field.Options {
		choices = append(choices, redact.NewText(option.Label))
	}
	return redact.NewQuestion(cmp.Or(field.Description, field.Title, form.Title)), choices
}

func summarizePermission(p *service.Permission) report.ToolUse {
	switch {
	case toolcall.IsShell(p.Action):
		script := redact.NewScript(strings.Join(p.Resources, "\n"))
		return report.ToolUse{Tool: redact.NewName(p.Action), Command: redact.SummarizeCommands(p.Resources), Script: script}
	case toolcall.IsFileEdit(p.Action):
		return report.NewFileUse(p.Action, p.Resources...)
	}
	return report.NewToolUse(p.Action, "")
}

// listBackgroundCommands omits one occurrence of foreground, which the service also lists as a shell.
func listBackgroundCommands(shells []service.Shell, foreground redact.Text) []redact.Text {
	var commands []redact.Text
	for _, shell := range shells {
		commands = append(commands, redact.SummarizeCommand(shell.Command))
	}
	for i, command := range slices.Backward(commands) {
		if command == foreground {
			return slices.Delete(commands, i, i+1)
		}
	}
	return commands
}

// A messageScanner accumulates details from messages that are visited newest first.
type messageScanner struct {
	transcript.DetailsBuilder
	session  *report.Observation
	agent    string
	reason   report.Reason
	activity report.Activity // except the reply

	hasAssistantMessage bool
	isBeforeCompaction  bool // token counts describe a context that was discarded
}

func (m *messageScanner) visitMessage(kind string, message gjson.Result) (shouldContinue bool) {
	failure := message.Get("error")
	if m.session.Reason == report.Errored && failure.Exists() {
		m.activity.Failure = cmp.Or(m.activity.Failure, classifyFailure(failure))
	}
	if kind == "compaction" && message.Get("status").Str == "completed" {
		m.isBeforeCompaction = true
	}
	hasNewerTurn := m.hasAssistantMessage || m.session.State == report.Working
	endsPreviousTurn := kind == "idle" && hasNewerTurn
	if kind == "user" || endsPreviousTurn {
		m.CloseReply()
	}
	if kind != "assistant" {
		return true
	}
	parts := message.Get("content").Array()
	if !m.hasAssistantMessage {
		m.hasAssistantMessage = true
		m.visitNewestAssistantMessage(message, parts)
	}
	if !m.isBeforeCompaction {
		m.AddContextTokens(usage.SumContextTokens(message.Get("tokens")))
	}
	for _, part := range slices.Backward(parts) {
		if m.NeedsReply() && part.Get("type").Str == "text" {
			m.AddReply(part.Get("text").Str)
		}
	}
	return m.NeedsReply() || m.NeedsContextTokens()
}

func (m *messageScanner) visitNewestAssistantMessage(message gjson.Result, parts []gjson.Result) {
	m.agent = message.Get("agent").Str
	m.AddModel(store.ParseModel(message.Get("model").Raw))
	retry := message.Get("retry")
	isRetrying := retry.Exists() && !message.Get("time.completed").Exists()
	if isRetrying && m.session.State == report.Working {
		m.reason = report.Retrying
		m.activity.Failure = classifyFailure(retry.Get("error"))
		if m.activity.Failure == report.RateLimitFailure {
			m.activity.Resets = parseResetTime(retry)
		}
	}
	for _, part := range slices.Backward(parts) {
		if part.Get("type").Str == "tool" {
			m.visitToolCall(part.Get("name").Str, part.Get("state"))
		}
	}
}

func (m *messageScanner) visitToolCall(tool string, state gjson.Result) {
	status := state.Get("status").Str
	isInProgress := status == "running" || status == "streaming" || status == "pending"
	switch {
	case !isInProgress:
	case tool == "question" && m.session.Reason == report.ForQuestion:
		m.activity.Question, m.activity.Choices = transcript.ParseQuestion(state.Get("input"))
	case m.session.State == report.Working:
		m.activity.Running = toolcall.Summarize(tool, state.Get("input"))
	}
}

func classifyFailure(failure gjson.Result) report.Failure {
	switch failure.Get("type").Str {
	case "provider.go-limit", "provider.free-limit", "provider.chatgpt-limit":
		return report.RateLimitFailure
	}
	return report.ClassifyFailure(failure.Get("type").Str, int(failure.Get("status").Int()))
}
