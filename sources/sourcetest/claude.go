package sourcetest

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"time"
)

// These are the formats of Claude Code 2.1.358.

// A Claude describes a live Claude Code session.
type Claude struct {
	Title, Status      string
	Profile, Directory string // .claude and app by default
	PID                int    // a new process by default
	Fields             Fields // overrides fields of the session record
	Transcript         []string

	// Set by AddClaude.
	ID, RecordPath, TranscriptPath string
}

// AddClaude writes a session's record and transcript.
func (h *Home) AddClaude(c Claude) Claude {
	h.t.Helper()
	if c.PID == 0 {
		c.PID = h.Spawn(SpawnOptions{}).PID
	}
	process, _ := h.Machine(0).Processes.Lookup(c.PID)
	now, directory, profile := time.Now().UnixMilli(), h.MakeDirectory(cmp.Or(c.Directory, "app")), cmp.Or(c.Profile, ".claude")
	c.ID = fmt.Sprintf("%08x-7d04-4b6e-9a31-0c5e8d2b7f10", 0xc1a00000+h.nextSerial())
	record := Fields{
		"pid": c.PID, "sessionId": c.ID, "cwd": directory, "startedAt": now - 60_000, "procStart": process.StartStamp(), "version": "2.1.358",
		"kind": "interactive", "entrypoint": "cli", "name": c.Title, "nameSource": "auto", "status": c.Status,
		"updatedAt": now, "statusUpdatedAt": now, "promptedAt": now, "peerProtocol": 1,
		"pidDomain":           h.claudePIDDomain(),
		"messagingSocketPath": "/run/user/1000/cc-socks/" + Secret + ".sock",
	}
	c.RecordPath = h.Write(profile+"/sessions/"+strconv.Itoa(c.PID)+".json", record.With(c.Fields).String())
	h.Write(profile+"/sessions/"+strconv.Itoa(c.PID)+"."+strings.Repeat("0f", 32)+".key", Secret)
	c.TranscriptPath = h.Path(profile + "/projects/" + encodeProjectPath(directory) + "/" + c.ID + ".jsonl")
	if c.Transcript != nil {
		h.Append(c.TranscriptPath, c.Transcript...)
	}
	return c
}

// claudePIDDomain returns the pidDomain value of a session in the same PID namespace as the test.
func (h *Home) claudePIDDomain() string {
	system := h.Machine(0).Processes
	if system.Namespace() == "" {
		return ""
	}
	return "linux:" + system.MachineID() + ":" + system.Namespace()
}

// AddClaudeJob writes a background job that was last updated age ago, and returns its ID.
func (h *Home) AddClaudeJob(title, state, tempo string, age time.Duration, fields Fields) string {
	h.t.Helper()
	id, timestamp := fmt.Sprintf("%08x", 0xb0b00000+h.nextSerial()), time.Now().Add(-age).UTC().Format(time.RFC3339Nano)
	job := Fields{
		"state": state, "tempo": tempo, "name": title, "template": "bg", "intent": "use " + Secret, "detail": Secret, "output": Fields{"result": Secret},
		"sessionId": id + "-7d04-4b6e-9a31-0c5e8d2b7f10", "cwd": h.MakeDirectory("app"), "createdAt": timestamp, "updatedAt": timestamp, "cliVersion": "2.1.358",
	}
	h.SetAge(h.Write(".claude/jobs/"+id+"/state.json", job.With(fields).String()), age)
	return id
}

func formatClaudeSuffix(kind string) string {
	return `"uuid":"74b719de-895e-4c2e-9bce-e8c7b1d268b5","timestamp":"` + time.Now().UTC().Format(time.RFC3339Nano) + `",` + kind +
		`"userType":"external","entrypoint":"cli","version":"2.1.358","gitBranch":"main"}`
}

const claudePrefix = `{"parentUuid":"6dd7916f-768c-4f0c-9147-bf2a190d9d86","isSidechain":false,`

func formatClaudeReply(id, block, stop, extra string) string {
	return claudePrefix + `"message":{"id":"msg_` + id + `","type":"message","role":"assistant","model":"claude-opus-5-6","content":[` + block +
		`],"stop_reason":"` + stop + `","stop_sequence":null,"usage":{"input_tokens":1200,"cache_creation_input_tokens":300,` +
		`"cache_read_input_tokens":20000,"output_tokens":42,"output_tokens_details":{"thinking_tokens":0},` +
		`"server_tool_use":{"web_search_requests":0,"web_fetch_requests":0},"service_tier":"standard",` +
		`"cache_creation":{"ephemeral_1h_input_tokens":0,"ephemeral_5m_input_tokens":0}}},` + extra + formatClaudeSuffix(`"type":"assistant",`)
}

// ClaudePrompt returns the transcript line of a user prompt.
func ClaudePrompt(text string) string {
	return claudePrefix + `"type":"user","message":{"role":"user","content":` + quoteJSON(text) + `},` + formatClaudeSuffix("")
}

// ClaudeText returns the transcript line of a text reply.
func ClaudeText(text string) string {
	return formatClaudeReply("text", `{"type":"text","text":`+quoteJSON(text)+`}`, "end_turn", "")
}

// ClaudeError returns the transcript line of an API error with an HTTP status.
func ClaudeError(status int) string {
	return formatClaudeReply("error", `{"type":"text","text":"API Error: `+Secret+`"}`, "stop_sequence",
		`"isApiErrorMessage":true,"apiErrorStatus":`+strconv.Itoa(status)+",")
}

// ClaudeCall returns the transcript line of a tool call.
func ClaudeCall(id, tool string, input Fields) string {
	return formatClaudeReply(id, `{"type":"tool_use","name":`+quoteJSON(tool)+`,"input":`+input.String()+`,"id":"`+id+`"}`, "tool_use", "")
}

// ClaudeResult returns the transcript line of a tool result.
func ClaudeResult(id, output string, result Fields) string {
	return claudePrefix + `"type":"user","message":{"role":"user","content":[{"tool_use_id":"` + id + `","type":"tool_result","content":` +
		quoteJSON(output) + `}]},"toolUseResult":` + result.String() + "," + formatClaudeSuffix("")
}

// ClaudeAttachment returns the transcript line of an attachment of the given kind.
func ClaudeAttachment(kind string, fields Fields) string {
	return claudePrefix + `"attachment":{"type":"` + kind + `",` + fields.String()[1:] + "," + formatClaudeSuffix(`"type":"attachment",`)
}

// generateSourceCode returns about size bytes of code, with a realistic proportion of characters that JSON escapes.
func generateSourceCode(size int) string {
	const line = "\tif err := load(\"" + Secret + "\", &settings); err != nil { return fmt.Errorf(\"load: %w\", err) }\n"
	return strings.Repeat(line, size/len(line)+1)
}

// GenerateClaudeSteps returns about size bytes of completed tool calls and replies.
func GenerateClaudeSteps(size int) []string {
	var lines []string
	for step := 0; size > 0; step++ {
		id, output := "toolu_"+strconv.Itoa(step), generateSourceCode(200+step%7*1500)
		call, result := ClaudeCall(id, "Bash", Fields{"command": "go test ./" + Secret}), ClaudeResult(id, output, Fields{"stdout": output})
		if file := "/src/file" + strconv.Itoa(step%50) + ".go"; step%4 == 0 {
			call = ClaudeCall(id, "Edit", Fields{"file_path": file, "old_string": generateSourceCode(300), "new_string": generateSourceCode(600)})
			result = ClaudeResult(id, "Updated", Fields{
				"filePath": file, "originalFile": output, "structuredPatch": []Fields{{"lines": []string{" a", "-b", "+c", "+d"}}},
			})
		}
		lines, size = append(lines, call, result), size-len(call)-len(result)
		if step%5 == 4 {
			lines = append(lines, ClaudeText("Step "+strconv.Itoa(step)+" is done."), `{"type":"last-prompt","lastPrompt":"`+Secret+`"}`)
		}
	}
	return lines
}
