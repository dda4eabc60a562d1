package sourcetest

import (
	"slices"
	"strconv"
)

// An extraSessionWriter adds the working sessions that DesktopOptions requests beyond the standard twelve.
type extraSessionWriter struct {
	*Home
	states          map[string]string // by title
	copilotOpenList Fields
}

const extraOutputBytes = 4000

func (w extraSessionWriter) addSessions(options DesktopOptions) {
	const longTurnCount, longTurnSteps, shortTurnSteps = 12, 5_000_000 / extraOutputBytes, 10
	if options.HasLongTurns {
		w.addTurns(longTurnCount, longTurnSteps)
	}
	w.addTurns(options.LiveSessionCount-len(w.states), shortTurnSteps)
	w.Write(".copilot/open-sessions-state.json", w.copilotOpenList.String())
}

// addTurns adds sessionCount sessions, of which a third are Claude Code's. Each turn has stepCount tool outputs.
func (w extraSessionWriter) addTurns(sessionCount, stepCount int) {
	writers := []func(title, output string, stepCount int){w.addClaude, w.addCodex, w.addQwen, w.addClaude, w.addGemini, w.addCopilot}
	for i := range sessionCount {
		title := "migrate module " + strconv.Itoa(len(w.states))
		writers[i%len(writers)](title, generateSourceCode(extraOutputBytes), stepCount)
		w.states[title] = "working"
	}
}

// addClaude writes no reply after the first, because every reply records the context size.
func (w extraSessionWriter) addClaude(title, output string, stepCount int) {
	start := []string{ClaudePrompt(Secret), ClaudeCall("step", "Read", Fields{"file_path": Secret})}
	results := slices.Repeat([]string{ClaudeResult("step", output, Fields{})}, stepCount)
	w.AddClaude(Claude{Title: title, Status: "busy", Transcript: append(start, results...)})
}

func (w extraSessionWriter) addCodex(title, output string, stepCount int) {
	step := []string{CodexExec("step", "go test"), CodexResponse("custom_tool_call_output", Fields{"call_id": "step", "output": output})}
	turn := CodexTurn("never", slices.Repeat(step, stepCount)...)
	w.AddCodex(CodexThread{Title: title, Source: "cli", Rollout: w.spreadCodexTurn(append(turn, CodexExec("last", "make")))})
}

func (w extraSessionWriter) addQwen(title, output string, stepCount int) {
	step := []string{QwenCall("step", "read_file", Fields{"file_path": Secret}), QwenResult("step", "success", output)}
	w.AddQwen(Qwen{Title: title, Transcript: append([]string{QwenPrompt("yolo")}, slices.Repeat(step, stepCount)...)})
}

func (w extraSessionWriter) addGemini(title, output string, stepCount int) {
	step := []string{
		GeminiReply("", GeminiCall("read_file", "success", Fields{"file_path": Secret})),
		GeminiMessage("user", Fields{"content": []Fields{{"functionResponse": Fields{"response": output}}}}),
	}
	id, _ := w.writeGeminiChat(title, slices.Repeat(step, stepCount)...)
	w.Spawn(SpawnOptions{Name: "gemini", Args: []string{"--resume", id}, Directory: "web"})
}

func (w extraSessionWriter) addCopilot(title, output string, stepCount int) {
	step := []string{
		CopilotEvent("assistant.message", Fields{"model": "gpt-6", "toolRequests": []Fields{{"toolCallId": "step"}}}),
		CopilotCall("step", "view", Fields{"path": Secret}),
		CopilotEvent("tool.execution_complete", Fields{"toolCallId": "step", "result": Fields{"content": output}}),
		CopilotEvent("assistant.turn_end", nil),
		CopilotEvent("assistant.turn_start", nil),
	}
	session := w.AddCopilot(Copilot{Title: title, Events: append([]string{CopilotPrompt()}, slices.Repeat(step, stepCount)...)})
	w.copilotOpenList[session.ID] = Fields{"working": true}
}
