package sourcetest

import (
	"fmt"
	"os"
	"strconv"
	"strings"
	"time"
)

// These are the formats of Copilot CLI 1.0.102.

// A Copilot describes a live Copilot CLI session.
type Copilot struct {
	Title  string
	Events []string // follow session.start; "NOW" is replaced with the current time

	// Set by AddCopilot.
	ID, File string
	Process  *Process
}

// AddCopilot writes a session and starts a process that has its .hold file open.
func (h *Home) AddCopilot(c Copilot) Copilot {
	h.t.Helper()
	c.ID = fmt.Sprintf("%08x-027a-4a51-9ac1-f1d28db11247", h.nextSerial())
	directory := ".copilot/session-state/" + c.ID
	now := time.Now().UTC().Format(time.RFC3339Nano)
	h.Write(directory+"/workspace.yaml", "cwd: "+h.MakeDirectory("app")+"\nname: "+c.Title+"\ncreated_at: "+now+"\n")
	start := CopilotEvent("session.start", Fields{"copilotVersion": "1.0.102", "selectedModel": "gpt-6"})
	lines := strings.Join(append([]string{start}, c.Events...), "\n")
	c.File = h.Write(directory+"/events.jsonl", strings.ReplaceAll(lines, `"NOW"`, quoteJSON(now))+"\n")

	// The file name contains the PID, so the file is renamed after the process starts.
	unnamed := h.Path(directory + "/inuse")
	c.Process = h.Spawn(SpawnOptions{Name: "copilot", Directory: "app", InheritedFiles: []*os.File{h.openForAppend(unnamed)}})
	h.AssertNoError(os.Rename(unnamed, unnamed+"."+strconv.Itoa(c.Process.PID)+".hold"))
	return c
}

// CopilotEvent returns an event line of the root session.
func CopilotEvent(kind string, data Fields) string {
	return `{"type":"` + kind + `","data":` + Fields{}.With(data).String() + `,"timestamp":"NOW"}`
}

// CopilotSubagent joins events and sets their agentId to id.
func CopilotSubagent(id string, events ...string) string {
	return strings.ReplaceAll(strings.Join(events, "\n"), `,"timestamp":`, `,"agentId":"`+id+`","timestamp":`)
}

// CopilotPrompt returns the events that start a turn.
func CopilotPrompt() string {
	return CopilotEvent("user.message", Fields{"content": Secret, "delivery": "idle"}) + "\n" + CopilotEvent("assistant.turn_start", nil)
}

// CopilotCall returns the event that starts a tool call.
func CopilotCall(id, tool string, arguments Fields) string {
	return CopilotEvent("tool.execution_start", Fields{"toolCallId": id, "toolName": tool, "arguments": arguments})
}

// CopilotRequest returns the permission request event for the tool call id.
func CopilotRequest(id string) string {
	return CopilotEvent("permission.requested", Fields{"requestId": id, "permissionRequest": Fields{"toolCallId": id, "intention": Secret}})
}

// CopilotReply returns the events that end a turn with a text reply.
func CopilotReply(text string) string {
	return CopilotEvent("assistant.message", Fields{"content": text, "model": "gpt-6"}) + "\n" + CopilotEvent("assistant.turn_end", nil)
}

// GenerateCopilotTurns returns about size bytes of completed turns.
func GenerateCopilotTurns(size int) string {
	result := CopilotEvent("tool.execution_complete", Fields{"toolCallId": "old", "result": Fields{"content": Secret + generateSourceCode(4000)}})
	call := CopilotCall("old", "bash", Fields{"command": "go test ./" + Secret})
	turn := strings.Join([]string{CopilotPrompt(), call, result, CopilotReply("The step is done."), ""}, "\n")
	return strings.TrimSuffix(strings.Repeat(turn, 1+size/len(turn)), "\n")
}

// fillCopilot adds options.Scale sessions in each of the states awaiting, working and done.
func (h *Home) fillCopilot(options FixtureOptions) {
	h.Write(".copilot/config.json", Fields{"token": Secret}.String())
	h.Write(".copilot/mcp-config.json", Fields{"mcpServers": Fields{"docs": Fields{"env": Fields{"KEY": Secret}}}}.String())
	h.Write(".copilot/hooks/lint.json", Fields{"hooks": Fields{"postToolUse": []Fields{{"bash": Secret}}}}.String())
	work := GenerateCopilotTurns(options.TranscriptBytes)
	openList := Fields{}
	add := func(title string, isBusy bool, lastEvents ...string) {
		session := h.AddCopilot(Copilot{Title: title, Events: append([]string{work, CopilotPrompt()}, lastEvents...)})
		openList[session.ID] = Fields{"working": isBusy}
	}
	for round := range options.Scale {
		suffix := " " + strconv.Itoa(round)
		add("publish the package"+suffix, true, CopilotCall("last", "bash", Fields{"command": "npm publish --otp " + Secret}), CopilotRequest("last"))
		add("trace the leak"+suffix, true, CopilotCall("last", "view", Fields{"path": Secret}))
		add("sort the changelog"+suffix, false, CopilotReply("Sorted."))
	}
	h.Write(".copilot/open-sessions-state.json", openList.String())
}
