//go:build live && linux

package main

import (
	"strings"
	"time"

	st "agentsview/sources/sourcetest"
)

const claudeKey = "made-up-key-0000000000000000"

func newLiveClaude() liveAgent {
	return liveAgent{
		name:   "claude",
		npm:    npmPackage{spec: "@anthropic-ai/claude-code-linux-{arch}@{release}", program: "claude"},
		oldest: "2.1.205",
		pinned: "2.1.358",
		calls: map[string]*toolCall{
			"awaiting": {"AskUserQuestion", newQuestionInput(st.Fields{"multiSelect": false})},
			"shell":    {"Bash", st.Fields{"command": longCommand, "run_in_background": true}},
		},
		start:      configureClaude,
		prompt:     promptClaude,
		extraCheck: dismissClaudeQuestion,
	}
}

func configureClaude(s *liveFixture) error {
	projects := st.Fields{}
	for _, state := range s.agent.listStates() {
		projects[s.MakeDirectory(state)] = st.Fields{"hasTrustDialogAccepted": true}
	}
	s.Write(".claude.json", st.Fields{
		"hasCompletedOnboarding": true, "hasSeenAutoDefaultNudge": true, "hasResetAutoModeOptInForDefaultOffer": true,
		"customApiKeyResponses": st.Fields{"approved": []string{claudeKey[len(claudeKey)-20:]}},
		"projects":              projects,
	}.String())
	s.Write(".claude/settings.json", `{"permissions": {"allow": ["Bash(sleep:*)"], "defaultMode": "default"}}`)
	return nil
}

func promptClaude(s *liveFixture, state string) error {
	s.launchAgent(state, listClaudeVariables(s, "ANTHROPIC_API_KEY="+claudeKey), formatPrompt(state))
	return nil
}

// promptClaudeHeadless logs in as a subscriber, because only a subscription has limit windows.
func promptClaudeHeadless(s *liveFixture, state string) {
	s.launchAgent(state, listClaudeVariables(s, "CLAUDE_CODE_OAUTH_TOKEN=made-up-token"), "-p", formatPrompt(state))
}

func listClaudeVariables(s *liveFixture, credential string) []string {
	return []string{
		credential, "ANTHROPIC_BASE_URL=" + s.model.url, "DISABLE_AUTOUPDATER=1",
		"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1", "CLAUDE_CODE_DISABLE_OFFICIAL_MARKETPLACE_AUTOINSTALL=1",
	}
}

func dismissClaudeQuestion(s *liveFixture) {
	s.waitForField("awaiting", "pane.id", s.panes["awaiting"])

	// The dialog appears before it accepts input, so a key may be lost. Two quick presses of Escape would open a menu.
	const retryInterval = 10 * time.Second
	var lastPressTime time.Time
	s.AssertNoError(s.waitUntil("the question to be dismissed", func() bool {
		isOpen := strings.Contains(s.captureScreen("awaiting"), "to navigate")
		if isOpen && time.Since(lastPressTime) > retryInterval {
			s.tmux.runTmux("send-keys", "-t", s.panes["awaiting"], "Escape")
			lastPressTime = time.Now()
		}
		return !isOpen && !lastPressTime.IsZero()
	}))
	s.waitForField("awaiting", "[state,reason]", `["done","stopped"]`)
}
