//go:build linux

package main

import (
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"
	"time"

	st "agentsview/sources/sourcetest"
)

const (
	historyDays     = 60
	historyProjects = 40
	claudePercent   = 70
	// Every request has these counts, so that the expected total follows from the number of requests.
	inputTokens, cachedTokens, outputTokens = 120, 9000, 400
)

// A historyWriter generates ended sessions of Claude Code and Codex, with the record sizes of real transcripts.
type historyWriter struct {
	home         *st.Home
	random       *rand.Rand
	byteCount    int
	requestCount int
}

// writeHistory fills home with about size bytes of transcripts, and returns the number of requests in them.
func writeHistory(home *st.Home, size int) int {
	w := historyWriter{home: home, random: rand.New(rand.NewPCG(1, 2))}
	for w.byteCount < size {
		age := time.Hour + time.Duration(w.random.Int64N(int64(historyDays*24*time.Hour)))
		directory := fmt.Sprintf("/src/project-%d", w.random.IntN(historyProjects))
		stepCount := 1 + int(w.random.ExpFloat64()*25)
		if w.random.IntN(100) < claudePercent {
			w.writeClaudeSession(directory, age, stepCount)
		} else {
			w.writeCodexSession(directory, age, stepCount)
		}
	}
	return w.requestCount
}

// generateText returns a JSON string of source code, whose length has a long tail around meanLength.
func (w *historyWriter) generateText(meanLength int) string {
	const line = "\tif err != nil { return fmt.Errorf(\"open %q: %w\", path, err) }\n"
	length := int(w.random.ExpFloat64() * float64(meanLength))
	return strconv.Quote(strings.Repeat(line, 1+length/len(line)))
}

func (w *historyWriter) writeTranscript(name string, age time.Duration, lines []string) {
	text := strings.Join(lines, "\n") + "\n"
	w.home.Write(name, text)
	w.home.SetAge(name, age)
	w.byteCount += len(text)
}

func formatTimestamp(age time.Duration) string {
	return time.Now().Add(-age).UTC().Format("2006-01-02T15:04:05.000Z")
}

// The records are templates and not maps, because the order of keys affects the time that any reader takes.
const (
	claudeRecord = `{"parentUuid":%q,"isSidechain":false,%s,"uuid":%q,"timestamp":%q,"userType":"external",` +
		`"entrypoint":"cli","cwd":%q,"sessionId":%q,"version":"2.1.358","gitBranch":"main"}`
	claudePrompt = `"type":"user","message":{"role":"user","content":%s}`
	claudeResult = `"type":"user","message":{"role":"user","content":[{"tool_use_id":"toolu_%024d","type":"tool_result",` +
		`"content":%s,"is_error":false}]},"toolUseResult":{"stdout":%[2]s,"stderr":"","interrupted":false}`
	claudeReply = `"message":{"id":"msg_%024d","type":"message","role":"assistant","model":"claude-sonnet-4-5","content":[%s],` +
		`"stop_reason":"tool_use","stop_sequence":null,"usage":{"input_tokens":%d,"cache_creation_input_tokens":0,` +
		`"cache_read_input_tokens":%d,"output_tokens":%d,"server_tool_use":{"web_search_requests":0,"web_fetch_requests":0},` +
		`"service_tier":"standard","cache_creation":{"ephemeral_1h_input_tokens":0,"ephemeral_5m_input_tokens":0},` +
		`"inference_geo":"","iterations":[],"speed":"standard"}},"requestId":"req_%024[1]d","type":"assistant"`
	claudeText = `{"type":"text","text":%s}`
	claudeCall = `{"type":"tool_use","id":"toolu_%024d","name":"Bash","input":{"command":%s}}`

	codexRecord = `{"timestamp":%q,"ordinal":%d,"type":%q,"payload":{%s}}`
	codexHeader = `"session_id":%q,"id":%[1]q,"timestamp":%q,"cwd":%q,"originator":"codex-tui","cli_version":"0.177.4",` +
		`"source":"cli","base_instructions":{"text":%s}`
	codexTokens = `{"input_tokens":%d,"cached_input_tokens":%d,"cache_write_input_tokens":0,"output_tokens":%d,` +
		`"reasoning_output_tokens":0,"total_tokens":%d}`
	codexCounter = `"type":"token_count","info":{"total_token_usage":%s,"last_token_usage":%s,"model_context_window":258400},` +
		`"rate_limits":{"limit_id":"codex","primary":{"used_percent":36.0,"window_minutes":300,"resets_at":%d},"secondary":null}`
)

func (w *historyWriter) writeClaudeSession(directory string, age time.Duration, stepCount int) {
	sessionID := w.home.NewCodexID() // any UUID
	var lines []string
	uuid := ""
	addRecord := func(fields string) {
		parentUUID := uuid
		uuid = w.home.NewCodexID()
		lines = append(lines, fmt.Sprintf(claudeRecord, parentUUID, fields, uuid, formatTimestamp(age), directory, sessionID))
	}
	addRecord(fmt.Sprintf(claudePrompt, w.generateText(200)))
	for range stepCount {
		w.requestCount++
		text := fmt.Sprintf(claudeText, w.generateText(300))
		call := fmt.Sprintf(claudeCall, w.requestCount, w.generateText(300))
		// Each content block is a record that repeats the usage.
		for _, block := range []string{text, call} {
			addRecord(fmt.Sprintf(claudeReply, w.requestCount, block, inputTokens, cachedTokens, outputTokens))
		}
		addRecord(fmt.Sprintf(claudeResult, w.requestCount, w.generateText(4500)))
	}
	w.writeTranscript(".claude/projects/"+strings.ReplaceAll(directory, "/", "-")+"/"+sessionID+".jsonl", age, lines)
}

// formatCodexTokens returns the total of requestCount requests.
func formatCodexTokens(requestCount int) string {
	input := requestCount * (inputTokens + cachedTokens)
	output := requestCount * outputTokens
	return fmt.Sprintf(codexTokens, input, requestCount*cachedTokens, output, input+output)
}

func (w *historyWriter) writeCodexSession(directory string, age time.Duration, stepCount int) {
	const model = "gpt-5.5"
	threadID := w.home.NewCodexID()
	var lines []string
	addRecord := func(recordType, payload string) {
		lines = append(lines, fmt.Sprintf(codexRecord, formatTimestamp(age), len(lines), recordType, payload))
	}
	addRecord("session_meta", fmt.Sprintf(codexHeader, threadID, formatTimestamp(age), directory, w.generateText(18000)))
	addRecord("event_msg", fmt.Sprintf(`"type":"task_started","turn_id":%q`, threadID))
	addRecord("turn_context", fmt.Sprintf(`"turn_id":%q,"cwd":%q,"model":%q`, threadID, directory, model))
	for step := range stepCount {
		w.requestCount++
		output := w.generateText(4500)
		last, total := formatCodexTokens(1), formatCodexTokens(step+1)
		addRecord("response_item", fmt.Sprintf(`"type":"custom_tool_call","call_id":"%d","name":"exec","input":%s`, step, w.generateText(1500)))
		addRecord("token_usage_record", fmt.Sprintf(`"thread_id":%q,"response_id":"resp_%d","model":%q,"usage":%s,"thread_token_usage":%s`,
			threadID, w.requestCount, model, last, total))
		addRecord("event_msg", fmt.Sprintf(`"type":"item_completed","item":{"type":"CommandExecution","aggregated_output":%s}`, output))
		addRecord("response_item", fmt.Sprintf(`"type":"custom_tool_call_output","call_id":"%d","output":%s`, step, output))
		addRecord("event_msg", fmt.Sprintf(codexCounter, total, last, time.Now().Add(time.Hour-age).Unix()))
	}
	addRecord("event_msg", fmt.Sprintf(`"type":"task_complete","turn_id":%q,"last_agent_message":%s`, threadID, w.generateText(500)))
	name := time.Now().Add(-age).Format("2006/01/02/rollout-2006-01-02T15-04-05-")
	w.writeTranscript(".codex/sessions/"+name+threadID+".jsonl", age, lines)
}
