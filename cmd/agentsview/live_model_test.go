//go:build live && linux

package main

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"path"
	"regexp"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	st "agentsview/sources/sourcetest"
)

const (
	questionText = "Which one?"
	replyText    = "Finished."
	longCommand  = "sleep 1800"
)

// A mockModel answers the prompt for a state with the response that puts the agent in that state.
type mockModel struct {
	url              string
	calls            map[string]*toolCall // keyed by the resulting state
	requestedStates  sync.Map             // the set of states that an agent has requested
	toolResultStates sync.Map             // the set of states whose tool call has returned a result
	requestCount     atomic.Int64
	turnReplyCount   atomic.Int64  // the replies to a prompt, which excludes titles and probes
	headlessRelease  chan struct{} // closed to let the turn of the headless run finish
	resetTime        time.Time     // of the usage limit
}

type toolCall struct {
	name  string
	input st.Fields
}

func formatPrompt(state string) string { return "reach:" + state }

// newQuestionInput returns the input of a question tool, with the agent-specific fields in extra.
func newQuestionInput(extra st.Fields) st.Fields {
	options := []st.Fields{{"label": "A", "description": "a"}, {"label": "B", "description": "b"}}
	common := st.Fields{"question": questionText, "header": "Choice", "options": options}
	return st.Fields{"questions": []st.Fields{common.With(extra)}}
}

func serveModel(t *testing.T, calls map[string]*toolCall) *mockModel {
	m := &mockModel{calls: calls, headlessRelease: make(chan struct{}), resetTime: time.Now().Add(2 * time.Hour).Truncate(time.Minute)}
	server := httptest.NewServer(m)
	m.url = server.URL
	t.Cleanup(func() {
		server.CloseClientConnections()
		server.Close()
	})
	return m
}

func (m *mockModel) hasRequestFor(state string) bool {
	_, ok := m.requestedStates.Load(state)
	return ok
}

func (m *mockModel) hasToolResultFor(state string) bool {
	_, ok := m.toolResultStates.Load(state)
	return ok
}

func (m *mockModel) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	serve := map[string]func(http.ResponseWriter, gjson.Result, string, *toolCall){
		"messages":    serveMessages,
		"completions": serveCompletions,
		"responses":   serveResponses,
	}[path.Base(r.URL.Path)]
	if serve == nil || r.Method != http.MethodPost {
		http.NotFound(w, r)
		return
	}
	body, _ := io.ReadAll(r.Body)
	request := gjson.ParseBytes(body)
	history := request.Get("[messages,input]").Raw
	state := ""
	match := regexp.MustCompile(formatPrompt(`(\w+)`)).FindStringSubmatch(history)
	if match != nil && !isTitleRequest(request) {
		state = match[1]
	}
	m.requestedStates.Store(state, true)
	call := m.calls[state]
	hasResult := regexp.MustCompile(`"tool_result"|"role":"tool"|_call_output"`).MatchString(history)
	if hasResult {
		m.toolResultStates.Store(state, true)
		call = nil
	}
	if state == "headless" {
		select {
		case <-m.headlessRelease:
		case <-r.Context().Done():
		}
	}
	switch state {
	case "failed":
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(http.StatusBadRequest)
		fmt.Fprint(w, st.Fields{"type": "error", "error": st.Fields{"type": "invalid_request_error", "message": st.Secret}})
	case "limited":
		rejectAtLimit(w, m.resetTime)
	case "working":
		<-r.Context().Done()
	default:
		if state != "" {
			m.turnReplyCount.Add(1)
		}
		w.Header().Set("Content-Type", "text/event-stream")
		serve(w, request, "call_"+strconv.FormatInt(m.requestCount.Add(1), 10), call)
	}
}

// rejectAtLimit answers with the headers and the error of both Anthropic and OpenAI; each agent ignores the other's.
func rejectAtLimit(w http.ResponseWriter, resetTime time.Time) {
	reset := strconv.FormatInt(resetTime.Unix(), 10)
	for name, value := range map[string]string{
		"Content-Type":                       "application/json",
		"Retry-After":                        strconv.Itoa(int(time.Until(resetTime).Seconds())),
		"Anthropic-Ratelimit-Unified-Status": "rejected",
		"Anthropic-Ratelimit-Unified-Representative-Claim": "five_hour",
		"Anthropic-Ratelimit-Unified-Reset":                reset,
		"X-Codex-Primary-Used-Percent":                     "100",
		"X-Codex-Primary-Window-Minutes":                   "300",
		"X-Codex-Primary-Reset-At":                         reset,
	} {
		w.Header().Set(name, value)
	}
	w.WriteHeader(http.StatusTooManyRequests)
	failure := st.Fields{"type": "usage_limit_reached", "message": st.Secret, "plan_type": "plus", "resets_at": resetTime.Unix()}
	fmt.Fprint(w, st.Fields{"type": "error", "error": failure})
}

// isTitleRequest distinguishes title generation from a turn: Codex sets text.format, and the others send no tools.
func isTitleRequest(request gjson.Result) bool {
	if request.Get("input").Exists() {
		return request.Get("text.format").IsObject()
	}
	return !request.Get("tools.0").Exists()
}

func sendEvents(w http.ResponseWriter, events []st.Fields) {
	for _, event := range events {
		fmt.Fprintf(w, "event: %s\ndata: %s\n\n", event["type"], event)
	}
}

// serveMessages implements Anthropic's Messages API, for Claude Code.
func serveMessages(w http.ResponseWriter, request gjson.Result, id string, call *toolCall) {
	block := st.TextPart("")
	delta := st.Fields{"type": "text_delta", "text": replyText}
	stop := "end_turn"
	if call != nil {
		block = st.Fields{"type": "tool_use", "id": id, "name": call.name, "input": st.Fields{}}
		delta = st.Fields{"type": "input_json_delta", "partial_json": call.input.String()}
		stop = "tool_use"
	}
	message := st.Fields{
		"id": "msg_" + id, "type": "message", "role": "assistant", "model": "scripted", "content": []st.Fields{},
		"usage": st.Fields{"input_tokens": 10, "output_tokens": 1},
	}
	if !request.Get("stream").Bool() {
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprint(w, message.With(st.Fields{"content": []st.Fields{st.TextPart(replyText)}, "stop_reason": "end_turn"}))
		return
	}
	sendEvents(w, []st.Fields{
		{"type": "message_start", "message": message},
		{"type": "content_block_start", "index": 0, "content_block": block},
		{"type": "content_block_delta", "index": 0, "delta": delta},
		{"type": "content_block_stop", "index": 0},
		{"type": "message_delta", "delta": st.Fields{"stop_reason": stop}, "usage": st.Fields{"output_tokens": 1}},
		{"type": "message_stop"},
	})
}

// serveCompletions implements OpenAI's Chat Completions API, for OpenCode.
func serveCompletions(w http.ResponseWriter, _ gjson.Result, id string, call *toolCall) {
	delta := st.Fields{"role": "assistant", "content": replyText}
	finish := "stop"
	if call != nil {
		function := st.Fields{"name": call.name, "arguments": call.input.String()}
		delta = st.Fields{"role": "assistant", "tool_calls": []st.Fields{{"index": 0, "id": id, "type": "function", "function": function}}}
		finish = "tool_calls"
	}
	for _, choice := range []st.Fields{{"index": 0, "delta": delta}, {"index": 0, "delta": st.Fields{}, "finish_reason": finish}} {
		fmt.Fprintf(w, "data: %s\n\n", st.Fields{"id": id, "object": "chat.completion.chunk", "choices": []st.Fields{choice}})
	}
	fmt.Fprint(w, "data: [DONE]\n\n")
}

// serveResponses implements OpenAI's Responses API, for Codex.
func serveResponses(w http.ResponseWriter, _ gjson.Result, id string, call *toolCall) {
	var item st.Fields
	switch {
	case call == nil:
		content := []st.Fields{{"type": "output_text", "text": replyText}}
		item = st.Fields{"type": "message", "id": "msg_" + id, "role": "assistant", "phase": "final_answer", "content": content}
	case call.name == "exec_command": // Codex's default model runs commands from a script
		script := fmt.Sprintf("text(await tools.%s(%s))", call.name, call.input)
		item = st.Fields{"type": "custom_tool_call", "id": "fc_" + id, "call_id": id, "name": "exec", "input": script}
	default:
		item = st.Fields{"type": "function_call", "id": "fc_" + id, "call_id": id, "name": call.name, "arguments": call.input.String()}
	}
	response := st.Fields{"id": "resp_" + id}
	usage := st.Fields{"input_tokens": 10, "output_tokens": 1, "total_tokens": 11}
	sendEvents(w, []st.Fields{
		{"type": "response.created", "response": response},
		{"type": "response.output_item.done", "output_index": 0, "item": item},
		{"type": "response.completed", "response": response.With(st.Fields{"usage": usage})},
	})
}
