//go:build live && linux

package main

import (
	"fmt"
	"os"
	"path/filepath"

	st "agentsview/sources/sourcetest"
)

// codexSettings turns off the sandbox, which needs user namespaces, and allows a question outside Plan mode.
const codexSettings = `model_provider = "scripted"
approval_policy = "on-request"
sandbox_mode = "danger-full-access"
check_for_update_on_startup = false
analytics.enabled = false
features.default_mode_request_user_input = true

[model_providers.scripted]
name = "scripted"
base_url = "%s/v1"
wire_api = "responses"
`

func newLiveCodex() liveAgent {
	return liveAgent{
		name:   "codex",
		npm:    npmPackage{spec: "@openai/codex@{release}-linux-{arch}", program: "vendor/*/bin/codex"},
		oldest: "0.144.0",
		pinned: "0.177.4",
		calls: map[string]*toolCall{
			"awaiting": {"request_user_input", newQuestionInput(st.Fields{"id": "choice"})},
			"shell":    {"exec_command", st.Fields{"cmd": longCommand, "yield_time_ms": 250}},
		},
		start:  configureCodex,
		prompt: promptCodex,
	}
}

func configureCodex(s *liveFixture) error {
	settings := fmt.Sprintf(codexSettings, s.model.url)
	for _, state := range s.agent.listStates() {
		settings += fmt.Sprintf("\n[projects.%q]\ntrust_level = \"trusted\"\n", s.MakeDirectory(state))
	}
	s.Write(".codex/config.toml", settings)
	s.Write(".codex/app-server-daemon/settings.json", `{"updater": {"autoUpdateEnabled": false}}`)
	s.t.Cleanup(func() { removeCodexSockets(s) })
	return nil
}

// promptCodex runs codex without flags, which starts a daemon in the releases that have one.
func promptCodex(s *liveFixture, state string) error {
	s.launchAgent(state, nil, formatPrompt(state))
	return nil
}

func promptCodexHeadless(s *liveFixture, state string) {
	s.launchAgent(state, nil, "exec", "--skip-git-repo-check", formatPrompt(state))
}

// removeCodexSockets deletes the daemon's sockets, which are outside the home and reachable through symlinks in it.
func removeCodexSockets(s *liveFixture) {
	links, _ := filepath.Glob(s.Path(".codex/app-server-*/*.sock"))
	for _, link := range links {
		socket, err := filepath.EvalSymlinks(link)
		if err == nil {
			_ = os.Remove(socket)
			_ = os.Remove(socket + ".lock")
		}
	}
}
