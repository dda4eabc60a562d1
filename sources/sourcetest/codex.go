package sourcetest

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"time"
)

// These are the formats of Codex 0.177.4.

// A CodexThread is a session or a subagent.
type CodexThread struct {
	ID, Title, Parent, Role, Source string
	Rollout                         []string // the lines after the header; if nil, no file is written
	Command                         string   // a shell command to run as a child of the host
	Unloaded                        bool
}

// NewCodexID returns a new thread id.
func (h *Home) NewCodexID() string { return formatCodexID(time.Now(), h.nextSerial()) }

func formatCodexID(timestamp time.Time, serial int) string {
	ms := timestamp.UnixMilli()
	return fmt.Sprintf("%08x-%04x-7%03x-809c-51ece575c909", ms>>16, ms&0xffff, serial%0x1000)
}

func formatRolloutPath(timestamp time.Time, id string) string {
	return ".codex/sessions/" + timestamp.Format("2006/01/02/rollout-2006-01-02T15-04-05-") + id + ".jsonl"
}

// AddCodex starts a host process with threads loaded. The timestamp "NOW" is replaced with the current time.
func (h *Home) AddCodex(threads ...CodexThread) *Process {
	h.t.Helper()
	launch, files := SpawnOptions{Name: "codex"}, make([]string, len(threads))
	for i := range threads {
		t := &threads[i]
		t.ID = cmp.Or(t.ID, h.NewCodexID())
		if t.Rollout != nil {
			files[i] = h.Path(formatRolloutPath(time.Now(), t.ID))
		}
		if t.Unloaded {
			continue
		}
		launch.InheritedFiles = append(launch.InheritedFiles, h.openForAppend(h.Path(".codex/thread-writer-locks/"+t.ID+".lock")))
		if files[i] != "" {
			launch.InheritedFiles = append(launch.InheritedFiles, h.openForAppend(files[i]))
		}
		if t.Command != "" {
			launch.Children = append(launch.Children, "CODEX_THREAD_ID="+t.ID+" "+t.Command)
		}
	}
	h.Write(".codex/thread-writer-locks/.coordination.lock", "")
	host := h.Spawn(launch)
	now := time.Now().UTC().Format(time.RFC3339Nano)
	for i, t := range threads {
		if t.Title != "" {
			h.Append(".codex/session_index.jsonl", Fields{"id": t.ID, "thread_name": t.Title, "updated_at": now}.String())
		}
		sessionFields := `"session_id":"` + t.ID + `",`
		if t.Parent != "" {
			sessionFields = `"session_id":"` + t.Parent + `","parent_thread_id":"` + t.Parent + `","agent_role":` + quoteJSON(t.Role) + ","
		}
		header := formatCodexLine("session_meta", `{`+sessionFields+`"id":"`+t.ID+`","cwd":`+quoteJSON(h.MakeDirectory("app"))+`,"cli_version":"0.177.4","source":"`+
			cmp.Or(t.Source, "vscode")+`","base_instructions":{"text":`+quoteJSON(generateSourceCode(18_000))+`}}`)
		if files[i] != "" {
			h.Append(files[i], strings.ReplaceAll(header+"\n"+strings.Join(t.Rollout, "\n"), `"timestamp":"NOW"`, `"timestamp":"`+now+`"`))
		}
	}
	return host
}

func formatCodexLine(kind, payload string) string {
	return `{"timestamp":"NOW","ordinal":1,"type":"` + kind + `","payload":` + payload + "}"
}

func formatTypedObject(kind string, fields Fields) string {
	return strings.Replace(`{"type":"`+kind+`",`+fields.With(nil).String()[1:], ",}", "}", 1)
}

// CodexEvent returns an event_msg line, such as task_started or task_complete.
func CodexEvent(kind string, fields Fields) string {
	return formatCodexLine("event_msg", formatTypedObject(kind, Fields{}.With(fields)))
}

// CodexResponse returns a response_item line: a tool call, a tool output or a message.
func CodexResponse(kind string, fields Fields) string {
	return formatCodexLine("response_item", formatTypedObject(kind, fields))
}

// CodexItem returns an item_completed line.
func CodexItem(kind string, fields Fields) string {
	return formatCodexLine("event_msg", `{"type":"item_completed","item":`+formatTypedObject(kind, fields)+"}")
}

// CodexTurn returns the lines that start a turn with an approval policy, followed by more.
func CodexTurn(policy string, more ...string) []string {
	return append([]string{
		CodexEvent("task_started", nil),
		formatCodexLine("turn_context", Fields{"approval_policy": policy, "model": "gpt-6.3-astra", "sandbox_policy": Fields{"type": "read-only"}}.String()),
		CodexItem("UserMessage", Fields{"content": []Fields{{"text": Secret}}}),
	}, more...)
}

// spreadCodexTurn gives the records of a turn the turn ID and the advancing timestamps of a real rollout. The last keeps "NOW".
func (h *Home) spreadCodexTurn(turn []string) []string {
	const recordInterval = 500 * time.Millisecond
	records := strings.Split(strings.Join(turn, "\n"), "\n")
	timestamp := time.Now().Add(-recordInterval * time.Duration(len(records)))
	turnID := formatCodexID(timestamp, h.nextSerial())
	for i := range records {
		records[i] = addCodexTurnID(records[i], turnID)
		if i < len(records)-1 {
			records[i] = strings.Replace(records[i], `"NOW"`, quoteJSON(timestamp.UTC().Format(time.RFC3339Nano)), 1)
		}
		timestamp = timestamp.Add(recordInterval)
	}
	return records
}

// addCodexTurnID adds turnID to a record that starts a turn, holds its context or is a call. It returns other records unchanged.
func addCodexTurnID(record, turnID string) string {
	field := `"turn_id":"` + turnID + `"`
	return strings.NewReplacer(
		`"type":"task_started"`, `"type":"task_started",`+field,
		`"type":"turn_context","payload":{`, `"type":"turn_context","payload":{`+field+",",
		`"name":"exec"`, `"name":"exec","internal_chat_message_metadata_passthrough":{`+field+"}",
	).Replace(record)
}

// CodexExec returns the line of a shell call in code mode.
func CodexExec(id, command string) string {
	return CodexResponse("custom_tool_call", Fields{"call_id": id, "name": "exec", "input": "text(await tools.exec_command(" + Fields{"cmd": command}.String() + "))"})
}

// CodexStepEnd returns the output line of the call id, and the token_count line that ends the step.
func CodexStepEnd(id, output string) string {
	usage := Fields{"last_token_usage": Fields{"input_tokens": 100}, "total_token_usage": Fields{"total_tokens": 550}}
	return CodexResponse("custom_tool_call_output", Fields{"call_id": id, "output": output}) + "\n" + CodexEvent("token_count", Fields{"info": usage})
}

// GenerateCodexTurns returns about size bytes of completed turns.
func GenerateCodexTurns(size int) []string {
	var lines []string
	for step := 0; size > 0; step++ {
		id, output := "call_"+strconv.Itoa(step), generateSourceCode(200+step%7*1500)
		turn := CodexTurn("on-request", CodexExec(id, "go test ./"+Secret), CodexItem("CommandExecution", Fields{"output": output}),
			CodexStepEnd(id, output), CodexEvent("task_complete", Fields{"last_agent_message": "Step " + strconv.Itoa(step) + " is done."}))
		lines, size = append(lines, turn...), size-len(strings.Join(turn, ""))
	}
	return lines
}
