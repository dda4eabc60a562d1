package sourcetest

import (
	"slices"
	"strconv"
	"time"

	"agentsview/sources/internal/proc"
)

// A Qwen describes a live Qwen Code session.
type Qwen struct {
	Title      string
	Transcript []string // empty before the first prompt
	Telemetry  []string
}

// AddQwen starts a process and registers the session. It returns the session's id.
func (h *Home) AddQwen(q Qwen) string {
	h.t.Helper()
	id := "0e0e0e0e-0000-4000-8000-" + strconv.Itoa(100_000_000_000+h.nextSerial())
	directory := h.MakeDirectory("app")
	host, err := proc.Native(h.Dir).Lookup(h.Spawn(SpawnOptions{Directory: "app"}).PID)
	h.AssertNoError(err)
	// The transcript lines were generated before the process started, and startedAt must precede them.
	started := time.Now().Add(-time.Hour)
	h.Write(".qwen/sessions/"+strconv.Itoa(host.PID)+".json", Fields{
		"schemaVersion": 1, "pid": host.PID, "procStart": "boot:" + host.StartStamp(), "sessionId": id,
		"cwd": directory, "projectRoot": directory, "startedAt": started.UnixMilli(), "qwenVersion": "0.35.1",
		"kind": "tui", "ipcPath": h.Path(Secret + ".sock"), "ipcToken": Secret,
	}.String())
	chat := ".qwen/projects/" + encodeProjectPath(directory) + "/chats/" + id
	h.Write(chat+".title.json", Fields{"displayName": q.Title, "source": "manual"}.String())
	if len(q.Transcript) > 0 {
		h.Append(chat+".jsonl", q.Transcript...)
	}
	if len(q.Telemetry) > 0 {
		h.Append(chat+".telemetry.json", q.Telemetry...)
	}
	return id
}

// formatQwenLine puts the type and the time before the body, as Qwen Code does.
func formatQwenLine(kind string, body Fields) string {
	now := time.Now().UTC().Format("2006-01-02T15:04:05.000Z")
	return `{"timestamp":` + quoteJSON(now) + `,"type":` + quoteJSON(kind) + "," + body.String()[1:]
}

// QwenPrompt returns the transcript line of a user prompt with an approval mode.
func QwenPrompt(mode string) string {
	return formatQwenLine("user", Fields{
		"executionContext": Fields{"modelId": "qwen3-coder", "approvalMode": mode},
		"message":          Fields{"parts": []Fields{{"text": Secret}}},
	})
}

func formatQwenStep(part Fields) string {
	return formatQwenLine("assistant", Fields{
		"model":         "qwen3-coder",
		"message":       Fields{"parts": []Fields{{"text": Secret, "thought": true}, part}},
		"usageMetadata": Fields{"promptTokenCount": 1200, "totalTokenCount": 1250},
	})
}

// QwenText returns the transcript line of a text reply.
func QwenText(text string) string { return formatQwenStep(Fields{"text": text}) }

// QwenCall returns the transcript line of a tool call.
func QwenCall(id, tool string, args Fields) string {
	return formatQwenStep(Fields{"functionCall": Fields{"id": id, "name": tool, "args": args}})
}

// QwenResult returns the transcript line of a tool result.
func QwenResult(id, status, output string) string {
	return formatQwenLine("tool_result", Fields{"toolCallResult": Fields{"callId": id, "status": status, "resultDisplay": Secret + output}})
}

func formatQwenEvent(event Fields) string {
	return formatQwenLine("system", Fields{"subtype": "ui_telemetry", "systemPayload": Fields{"uiEvent": event}})
}

// QwenRequest returns the telemetry line for the end of a request, or for its start if outcome is empty.
func QwenRequest(outcome string) string {
	event := Fields{"event.name": "request_lifecycle", "promptId": "id########0", "phase": "started"}
	if outcome != "" {
		event = event.With(Fields{"phase": "ended", "outcome": outcome, "endedAt": time.Now().UnixMilli()})
	}
	return formatQwenEvent(event)
}

// QwenError returns the telemetry lines of a request that failed with an HTTP status.
func QwenError(status int) []string {
	failure := Fields{"event.name": "qwen-code.api_error", "prompt_id": "id########0", "status_code": status, "error_message": Secret}
	return []string{formatQwenEvent(failure), QwenRequest("error")}
}

// fillQwen adds options.Scale sessions in each of the states awaiting, working and done.
func (h *Home) fillQwen(options FixtureOptions) {
	h.Write(".qwen/settings.json", Fields{"mcpServers": Fields{"docs": Fields{"env": Fields{"KEY": Secret}}}}.String())
	const stepBytes = 4000
	var work []string
	for step := range options.TranscriptBytes / stepBytes {
		id := strconv.Itoa(step)
		work = append(work, QwenCall(id, "read_file", Fields{"file_path": Secret}), QwenResult(id, "success", generateSourceCode(stepBytes)))
	}
	withEnding := func(last string) []string {
		return append(slices.Clip(work), QwenPrompt("yolo"), last)
	}
	for round := range options.Scale {
		suffix := " " + strconv.Itoa(round)
		question := Fields{"questions": []Fields{{"question": "Which region?"}}}
		h.AddQwen(Qwen{Title: "pick a region" + suffix, Transcript: withEnding(QwenCall("last", "ask_user_question", question))})
		h.AddQwen(Qwen{Title: "run the linter" + suffix, Transcript: withEnding(QwenCall("last", "run_shell_command", Fields{"command": "make lint KEY=" + Secret}))})
		h.AddQwen(Qwen{Title: "sort the changelog" + suffix, Transcript: withEnding(QwenText("Sorted.")), Telemetry: []string{QwenRequest("success")}})
	}
}
