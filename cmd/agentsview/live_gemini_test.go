//go:build live && linux

package main

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"

	"github.com/tidwall/gjson"

	st "agentsview/sources/sourcetest"
)

const geminiSettings = `{
	"security": {"auth": {"selectedType": "gemini-api-key"}},
	"privacy": {"usageStatisticsEnabled": false},
	"general": {"enableAutoUpdate": false, "enableAutoUpdateNotification": false}
}`

func newLiveGemini() liveAgent {
	return liveAgent{
		name: "gemini",
		npm: npmPackage{
			spec:         "@google/gemini-cli@{release}",
			program:      "bundle/gemini.js",
			dependencies: []string{"@lydell/node-pty@1.1.0", "@lydell/node-pty-linux-{arch}@1.1.0"},
		},
		oldest:        "0.51.0",
		pinned:        "0.72.0",
		completeSince: "0.72.0",
		calls: map[string]*toolCall{
			"awaiting": {"ask_user", newQuestionInput(st.Fields{"type": "choice"})},
			"shell":    {"run_shell_command", st.Fields{"command": longCommand, "is_background": true}},
		},
		start:  configureGemini,
		prompt: promptGemini,
	}
}

func configureGemini(s *liveFixture) error {
	server := httptest.NewServer(http.HandlerFunc(s.model.serveGenerateContent))
	s.t.Cleanup(func() {
		server.CloseClientConnections()
		server.Close()
	})
	s.address = server.URL
	s.Write(".gemini/settings.json", geminiSettings)
	s.Write(".gemini/trustedFolders.json", st.Fields{s.Dir: "TRUST_FOLDER"}.String())
	return nil
}

func promptGemini(s *liveFixture, state string) error {
	variables := []string{"GEMINI_API_KEY=" + st.Secret, "GOOGLE_GEMINI_BASE_URL=" + s.address}
	args := []string{"--model", "gemini-2.5-flash", "--prompt-interactive", formatPrompt(state)}
	if state == "shell" {
		args = append(args, "--yolo")
	}
	s.launchAgent(state, variables, args...)
	return nil
}

// serveGenerateContent implements the Gemini API. Only a turn uses the streaming method.
func (m *mockModel) serveGenerateContent(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	history := gjson.GetBytes(body, "contents").Raw
	match := regexp.MustCompile(formatPrompt(`(\w+)`)).FindStringSubmatch(history)
	w.Header().Set("Content-Type", "application/json")
	if match == nil || !strings.HasSuffix(r.URL.Path, ":streamGenerateContent") {
		fmt.Fprint(w, newGeminiResponse(st.Fields{"text": `{"reasoning": "none", "next_speaker": "user"}`}))
		return
	}
	state := match[1]
	m.requestedStates.Store(state, true)
	part := st.Fields{"text": replyText}
	call := m.calls[state]
	switch {
	case state == "failed":
		w.WriteHeader(http.StatusBadRequest)
		fmt.Fprint(w, st.Fields{"error": st.Fields{"code": http.StatusBadRequest, "status": "INVALID_ARGUMENT", "message": st.Secret}})
		return
	case state == "working":
		<-r.Context().Done()
		return
	case strings.Contains(history, `"functionResponse"`):
		m.toolResultStates.Store(state, true)
	case call != nil:
		part = st.Fields{"functionCall": st.Fields{"name": call.name, "args": call.input}}
	}
	w.Header().Set("Content-Type", "text/event-stream")
	fmt.Fprintf(w, "data: %s\n\n", newGeminiResponse(part))
}

func newGeminiResponse(part st.Fields) st.Fields {
	candidate := st.Fields{"index": 0, "finishReason": "STOP", "content": st.Fields{"role": "model", "parts": []st.Fields{part}}}
	usage := st.Fields{"promptTokenCount": 10, "candidatesTokenCount": 1, "totalTokenCount": 11}
	return st.Fields{"candidates": []st.Fields{candidate}, "usageMetadata": usage}
}
