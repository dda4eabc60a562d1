package qwen

import (
	"cmp"
	"context"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"agentsview/report"
	"agentsview/report/redact"
	"agentsview/sources"
	"agentsview/sources/internal/disk"
	"agentsview/sources/internal/jsondoc"
	"agentsview/sources/internal/jsonl"
	"agentsview/sources/internal/transcript"
)

// maxDetailsBytes limits the backward scan for the last reply, the model and the context size.
const maxDetailsBytes = 1 << 20

// maxTitleBytes limits the scan for a title at each end of a transcript.
const maxTitleBytes = 64 << 10

// A listedSession is what ListSessions retains of a session or subagent for LoadDetails.
type listedSession struct {
	status    status
	titlePath string // empty for a subagent, whose title is part of the listing
}

func (r *reader) LoadDetails(ctx context.Context, sessions []report.Observation, fields sources.Fields) sources.DetailsResult {
	result := sources.DetailsResult{Details: make([]report.Details, len(sessions))}
	for i := range sessions {
		if ctx.Err() != nil {
			result.Warn("", ctx.Err())
			break
		}
		observation := &sessions[i]
		listed := r.listed[newSessionKey(observation)]
		details := &result.Details[i]
		isRoot := listed.titlePath != ""
		hasState := listed.status.State != report.Unknown
		if isRoot && hasState && fields.Has(sources.FieldActivity|sources.FieldUsage) {
			*details = r.loadTranscriptDetails(observation)
		}
		if fields.Has(sources.FieldActivity) {
			listed.status.fillActivity(&details.Activity, observation.Reason)
		}
		if isRoot && fields.Has(sources.FieldTitle) {
			details.Title = readTitle(listed.titlePath, observation.Record.File, &result.Log)
		}
	}
	return result
}

// fillActivity takes finalReason from the monitor, which may have resolved s.ambiguity.
func (s *status) fillActivity(activity *report.Activity, finalReason report.Reason) {
	activity.Failure = s.failure
	for _, command := range s.shellCommands {
		activity.Shells = append(activity.Shells, redact.SummarizeCommand(command))
	}
	switch {
	case s.call == nil:
	case s.Reason == report.ForQuestion:
		activity.Question, activity.Choices = transcript.ParseQuestion(s.call.args)
		activity.PlanReady = s.call.tool == planTool
	case finalReason == report.ForPermission:
		activity.Permission = s.call.toToolUse()
	default:
		activity.Running = s.call.toToolUse()
	}
}

func readTitle(path, transcriptPath string, log *sources.Log) redact.Text {
	var file struct {
		DisplayName string `json:"displayName"`
	}
	err := jsondoc.DecodeFile(path, &file)
	if disk.IsNotExist(err) {
		return redact.NewText(cmp.Or(readCustomTitle(transcriptPath), readFirstPrompt(transcriptPath)))
	}
	if err != nil {
		log.AddNote(path, report.TitlesUnreadable)
	}
	return redact.NewText(file.DisplayName)
}

// readCustomTitle returns the title that a release without title files appends to the transcript, or "".
func readCustomTitle(path string) string {
	title := ""
	canSkip := func(head string) bool { return jsondoc.HasOtherType(head, systemLine) }
	_ = jsonl.ScanTail(path, maxTitleBytes, canSkip, func(line string) bool { // ListSessions reports an unreadable transcript
		title = gjson.Get(line, "systemPayload.customTitle").Str
		return title == ""
	})
	return title
}

func readFirstPrompt(path string) string {
	head, _ := disk.ReadHead(path, maxTitleBytes) // ListSessions reports an unreadable transcript
	for line := range strings.Lines(string(head)) {
		if gjson.Get(line, "type").Str == userLine {
			return gjson.Get(line, "message.parts.0.text").Str
		}
	}
	return ""
}

// loadTranscriptDetails ignores errors, because ListSessions has already read the same file.
func (r *reader) loadTranscriptDetails(observation *report.Observation) report.Details {
	path := observation.Record.File
	needsReply := observation.State != report.Idle
	details, _ := r.machine.Cache.Load(path, "details "+strconv.FormatBool(needsReply), func() (report.Details, error) {
		return readTranscriptDetails(path, needsReply)
	})
	return details
}

func readTranscriptDetails(path string, needsReply bool) (report.Details, error) {
	var builder transcript.DetailsBuilder
	if !needsReply {
		builder.CloseReply()
	}
	canSkip := func(head string) bool { return jsondoc.HasOtherType(head, userLine, assistantLine, systemLine) }
	err := jsonl.ScanTail(path, maxDetailsBytes, canSkip, func(line string) bool {
		switch gjson.Get(line, "type").Str {
		case userLine:
			builder.CloseReply()
			builder.AddModel(gjson.Get(line, "executionContext.modelId").Str)
		case assistantLine:
			builder.AddModel(gjson.Get(line, "model").Str)
			builder.AddContextTokens(gjson.Get(line, "usageMetadata.promptTokenCount").Int())
			builder.AddContextWindow(gjson.Get(line, "contextWindowSize").Int())
			if builder.NeedsReply() {
				builder.AddReply(parseReply(line))
			}
		case systemLine:
			if gjson.Get(line, "subtype").Str == "chat_compression" {
				builder.AddContextTokens(gjson.Get(line, "systemPayload.info.newTokenCount").Int())
			}
		}
		return !builder.IsComplete()
	})
	details := builder.Details()
	details.SetContextWindow(details.ContextWindow)
	return details, err
}

// parseReply returns the text of an assistant line, without the reasoning parts.
func parseReply(line string) string {
	var text strings.Builder
	for _, part := range gjson.Get(line, "message.parts").Array() {
		if !part.Get("thought").Bool() {
			text.WriteString(part.Get("text").Str)
		}
	}
	return text.String()
}
