//go:build live && linux

package main

import (
	"strconv"
	"strings"

	st "agentsview/sources/sourcetest"
)

func newLiveKilo() liveAgent {
	return liveAgent{
		name:   "kilo",
		npm:    npmPackage{spec: "@kilocode/cli-linux-{arch}@{release}", program: "bin/kilo"},
		oldest: "7.7.2",
		pinned: "7.7.9",
		calls: map[string]*toolCall{
			"awaiting": {"question", newQuestionInput(nil)},
			"shell":    {"background_process", st.Fields{"action": "start", "command": longCommand, "description": "scripted command"}},
		},
		start:  startKilo,
		prompt: promptOpenCodeV1, // Kilo has the HTTP API of OpenCode V1
	}
}

func startKilo(s *liveFixture) error {
	provider := newProviderConfig(s, "options").With(st.Fields{"npm": "@ai-sdk/openai-compatible"})
	s.Write(".config/kilo/kilo.json", st.Fields{
		"model": "scripted/m", "enabled_providers": []string{"scripted"}, "provider": st.Fields{"scripted": provider},
		"snapshot": false, "permission": st.Fields{"bash": "allow"},
	}.String())
	// These files make Kilo treat its plugin library as installed, so it does not run npm.
	s.MakeDirectory(".config/kilo/node_modules")
	s.Write(".config/kilo/package-lock.json", `{"packages": {"": {"dependencies": {"@kilocode/plugin": "*"}}}}`)
	offline := []string{"KILO_DISABLE_MODELS_FETCH=1", "KILO_DISABLE_AUTOUPDATE=1", "KILO_DISABLE_LSP_DOWNLOAD=1", "KILO_TELEMETRY_LEVEL=off"}
	s.launchAgent("server", offline, "serve", "--port", strconv.Itoa(s.choosePort()))
	return s.waitUntil("the server", func() bool { return strings.Contains(s.captureScreen("server"), "listening on") })
}
