package copilot

import (
	"cmp"
	"context"
	"time"

	"github.com/tidwall/gjson"

	"agentsview/report"
	"agentsview/report/redact"
	"agentsview/sources"
	"agentsview/sources/internal/disk"
	"agentsview/sources/internal/jsondoc"
	"agentsview/sources/internal/jsonl"
	"agentsview/sources/internal/transcript"
)

// usageScanBytes limits the backward search for the model and the context size.
const usageScanBytes = 1 << 20

// A sessionKey identifies a session or a subagent. Its eventsPath distinguishes one ID in two homes.
type sessionKey struct {
	eventsPath string
	id         report.ID
}

func newSessionKey(session *report.Observation) sessionKey {
	return sessionKey{session.Record.File, session.ID}
}

// A listedSession holds what ListSessions read and LoadDetails needs.
type listedSession struct {
	title  string
	actor  *actor // nil unless the state was computed from the events of a live process
	run    *run   // set if shells is not empty
	shells []shell
}

func (r *reader) LoadDetails(ctx context.Context, sessions []report.Observation, fields sources.Fields) sources.DetailsResult {
	return sources.CollectDetails(ctx, sessions, func(session *report.Observation) report.Details {
		return r.loadSessionDetails(session, fields)
	})
}

func (r *reader) loadSessionDetails(session *report.Observation, fields sources.Fields) report.Details {
	var details report.Details
	listed := r.listed[newSessionKey(session)]
	if fields.Has(sources.FieldUsage) && session.Parent == "" {
		// ListSessions has already reported any error in this file.
		path := session.Record.File
		details, _ = r.machine.Cache.Load(path, "usage", func() (report.Details, error) { return readUsage(path) })
	}
	if fields.Has(sources.FieldTitle) {
		details.Title = redact.NewText(listed.title)
	}
	if fields.Has(sources.FieldActivity) && listed.actor != nil {
		details.Activity = listed.actor.buildActivity(r.machine.Now, session.Directory.OnDisk())
		for _, s := range listed.shells {
			if !listed.run.isForegroundShell(s) {
				details.Activity.Shells = append(details.Activity.Shells, s.summarizeCommand(r.machine.Processes))
			}
		}
	}
	return details
}

func (a *actor) buildActivity(now time.Time, directory string) report.Activity {
	status := a.computeStatus(now)
	activity := report.Activity{Reply: redact.NewReply(a.reply)}
	switch {
	case status.Reason == report.ForPermission:
		activity.Permission = a.describeRequest(a.permissionRequests[0], directory)
	case status.Reason == report.ForQuestion:
		call := a.listQuestions()[0]
		arguments := call.data.Get("arguments")
		activity.PlanReady = call.getString("toolName") == planTool
		activity.Question = redact.NewQuestion(cmp.Or(arguments.Get("message").Str, arguments.Get("question").Str))
		activity.Choices = jsondoc.ListTexts(arguments.Get("requestedSchema.properties.@values.0.enum")) // of the first form field
	case status.State == report.Working && len(a.pendingCalls) > 0:
		activity.Running = describeCall(a.pendingCalls[len(a.pendingCalls)-1], directory)
	case status.State == report.Failed:
		activity.Failure = report.ClassifyFailure(a.endEvent.getString("errorType"), int(a.endEvent.data.Get("statusCode").Int()))
	}
	return activity
}

// describeRequest prefers the pending call that e refers to, because only the call has the tool name.
func (a *actor) describeRequest(e event, directory string) report.ToolUse {
	request := e.data.Get("permissionRequest")
	callID := request.Get("toolCallId").Str
	for _, call := range a.pendingCalls {
		if call.getString("toolCallId") == callID {
			return describeCall(call, directory)
		}
	}
	return report.NewToolUse(request.Get("kind").Str, request.Get("fullCommandText").Str)
}

func describeCall(call event, directory string) report.ToolUse {
	tool := call.getString("toolName")
	var files []string
	switch tool {
	case "create", "edit":
		files = jsondoc.ListStrings(call.data.Get("arguments.path"))
	case "apply_patch":
		files = report.ListPatchedFiles(cmp.Or(call.getString("arguments"), call.getString("arguments.input")))
	default:
		command := getShellCommand(call)
		if command == "" {
			return report.NewToolUse(tool, "")
		}
		return report.NewShellUse(tool, command, call.getString("arguments.description"))
	}
	for i, file := range files {
		files[i] = disk.ResolvePath(directory, file)
	}
	return report.NewFileUse(tool, files...)
}

// getShellCommand returns "" unless call runs a shell tool.
func getShellCommand(call event) string {
	switch call.getString("toolName") {
	case "bash", "powershell":
		return call.getString("arguments.command")
	}
	return ""
}

func readUsage(path string) (report.Details, error) {
	var builder transcript.DetailsBuilder
	canSkip := func(head string) bool {
		switch eventKind(gjson.Get(head, "type").Str) {
		case "", usageRecorded, compactionCompleted:
			return false
		case assistantMessage, modelChanged, sessionStarted, sessionResumed:
			return !builder.NeedsModel()
		default:
			return true
		}
	}
	err := jsonl.ScanTail(path, usageScanBytes, canSkip, func(line string) bool {
		e := parseEvent(line)
		if e.agentID != "" {
			return true
		}
		switch e.kind {
		case assistantMessage:
			builder.AddModel(e.getString("model"))
		case modelChanged:
			builder.AddModel(e.getString("newModel"))
		case sessionStarted, sessionResumed:
			builder.AddModel(e.getString("selectedModel"))
		case compactionCompleted:
			builder.AddContextTokens(e.data.Get("postCompactionTokens").Int())
		case usageRecorded:
			builder.AddContextTokens(e.data.Get("usage.inputTokens").Int())
			builder.AddContextWindow(e.data.Get("usage.maxPromptTokens").Int())
		default:
		}
		return builder.NeedsModel() || builder.Details().ContextWindow == 0
	})
	details := builder.Details()
	details.SetContextWindow(details.ContextWindow)
	return details, err
}
