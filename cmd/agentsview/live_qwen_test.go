//go:build live && linux

package main

import st "agentsview/sources/sourcetest"

func newLiveQwen() liveAgent {
	return liveAgent{
		name:   "qwen",
		npm:    npmPackage{spec: "@qwen-code/qwen-code@{release}", program: "cli-entry.js"},
		oldest: "0.19.11",
		pinned: "0.35.1",
		calls: map[string]*toolCall{
			"awaiting": {"ask_user_question", newQuestionInput(st.Fields{"multiSelect": false})},
			"shell":    {"run_shell_command", st.Fields{"command": longCommand, "is_background": true}},
		},
		start:  configureQwen,
		prompt: promptQwen,
	}
}

func configureQwen(s *liveFixture) error {
	s.Write(".qwen/settings.json", st.Fields{
		"security": st.Fields{"auth": st.Fields{"selectedType": "openai"}, "folderTrust": st.Fields{"enabled": false}},
		"privacy":  st.Fields{"usageStatisticsEnabled": false},
		"general":  st.Fields{"enableAutoUpdate": false},
	}.String())
	return nil
}

func promptQwen(s *liveFixture, state string) error {
	variables := []string{"OPENAI_API_KEY=" + st.Secret, "OPENAI_MODEL=scripted", "OPENAI_BASE_URL=" + s.model.url + "/v1"}
	s.launchAgent(state, variables, "--yolo", "--prompt-interactive", formatPrompt(state))
	return nil
}
