//go:build live && linux

package main

import st "agentsview/sources/sourcetest"

func newLiveCopilot() liveAgent {
	// Older releases take question, and newer ones take a form.
	form := st.Fields{"properties": st.Fields{"choice": st.Fields{"type": "string", "title": "Choice", "enum": []string{"A", "B"}}}}
	question := st.Fields{"question": questionText, "message": questionText, "requestedSchema": form}
	return liveAgent{
		name:   "copilot",
		npm:    npmPackage{spec: "@github/copilot-linux-{arch}@{release}", program: "copilot"},
		oldest: "1.0.78",
		pinned: "1.0.102",
		calls: map[string]*toolCall{
			"awaiting": {"ask_user", question},
			"shell":    {"bash", st.Fields{"command": longCommand, "description": "Sleep", "mode": "async"}},
		},
		start:  startCopilot,
		prompt: promptCopilot,
	}
}

func startCopilot(s *liveFixture) error {
	s.Write(".copilot/config.json", st.Fields{"trustedFolders": []string{s.Dir}}.String())
	s.Write(".copilot/settings.json", st.Fields{"banner": "never", "showTipsOnStartup": false}.String())
	return nil
}

func promptCopilot(s *liveFixture, state string) error {
	variables := []string{
		"COPILOT_OFFLINE=true", "COPILOT_AUTO_UPDATE=false", "COPILOT_MODEL=scripted",
		"COPILOT_PROVIDER_BASE_URL=" + s.model.url + "/v1", "COPILOT_PROVIDER_API_KEY=" + st.Secret,
	}
	s.launchAgent(state, variables, "--allow-all-tools", "-i", formatPrompt(state))
	return nil
}
