package sourcetest

import (
	"fmt"
	"strconv"
	"strings"
	"time"
)

// formatGeminiTime returns the time one minute ago, so that a pending call is old enough to imply a permission
// request.
func formatGeminiTime() string { return time.Now().Add(-time.Minute).UTC().Format(time.RFC3339Nano) }

// GeminiMessage returns a transcript line of the given kind. As in a real line, the ID, the time and the type come first.
func GeminiMessage(kind string, fields Fields) string {
	body := Fields{"id": "m", "timestamp": formatGeminiTime(), "content": ""}.With(fields)
	head := Fields{"id": body["id"], "timestamp": body["timestamp"], "type": kind}.String()
	delete(body, "id")
	delete(body, "timestamp")
	return strings.TrimSuffix(head, "}") + "," + body.String()[1:]
}

// GeminiPrompt returns the transcript line of a user prompt.
func GeminiPrompt(text string) string {
	return GeminiMessage("user", Fields{"content": []Fields{{"text": text}}})
}

// GeminiReply returns the transcript line of a model message with optional tool calls.
func GeminiReply(text string, calls ...Fields) string {
	fields := Fields{"content": text, "model": "gemini-flash", "thoughts": []Fields{{"subject": Secret}}, "tokens": Fields{"input": 100, "total": 110}}
	if len(calls) > 0 {
		fields["toolCalls"] = calls
	}
	return GeminiMessage("gemini", fields)
}

// GeminiCall returns a tool call for GeminiReply.
func GeminiCall(tool, status string, args Fields) Fields {
	return Fields{"id": tool, "name": tool, "status": status, "args": args, "description": Secret, "resultDisplay": Secret}
}

// writeGeminiChat writes a transcript of the project "web".
func (h *Home) writeGeminiChat(title string, lines ...string) (id, path string) {
	short := fmt.Sprintf("%08x", h.nextSerial())
	id = short + "-0000-4000-8000-000000000000"
	header := Fields{"sessionId": id, "startTime": formatGeminiTime(), "kind": "main"}.String()
	lines = append([]string{header, GeminiPrompt(title)}, lines...)
	return id, h.Write(".gemini/tmp/web/chats/session-2026-01-01T00-00-"+short+".jsonl", strings.Join(lines, "\n")+"\n")
}

// FillGemini adds options.Scale sessions in each of the states awaiting, working and done.
func (h *Home) FillGemini(options FixtureOptions) {
	h.t.Helper()
	h.Write(".gemini/settings.json", Fields{"mcpServers": Fields{"docs": Fields{"env": Fields{"KEY": Secret}}}}.String())
	h.Write(".gemini/projects.json", Fields{"projects": Fields{h.MakeDirectory("web"): "web"}}.String())
	h.Write(".gemini/tmp/web/logs.json", "["+Fields{"message": Secret, "timestamp": formatGeminiTime()}.String()+"]")
	step := GeminiReply("", GeminiCall("read_file", "success", Fields{"file_path": Secret, "text": generateSourceCode(3000)})) + "\n"
	work := strings.Repeat(step, options.TranscriptBytes/len(step))
	add := func(title, lastLine string) {
		id, _ := h.writeGeminiChat(title, work+GeminiPrompt(Secret), lastLine)
		h.Spawn(SpawnOptions{Name: "gemini", Args: []string{"--resume", id}, Directory: "web"})
	}
	for round := range options.Scale {
		suffix := " " + strconv.Itoa(round)
		add("publish the site"+suffix, GeminiReply("", GeminiCall("run_shell_command", "scheduled", Fields{"command": "KEY=" + Secret + " rsync " + Secret})))
		add("resize images"+suffix, GeminiReply("", GeminiCall("read_file", "success", Fields{"file_path": Secret})))
		add("check links"+suffix, GeminiReply("All links work."))
	}
}
