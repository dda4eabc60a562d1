//go:build live && linux

package main

import (
	"fmt"
	"testing"
	"time"

	"github.com/tidwall/gjson"
)

// TestLiveHistory checks what remains of headless runs after they exit: the last state, the limit and the usage.
func TestLiveHistory(t *testing.T) {
	interrupted := prepareLiveTest(t)
	for _, test := range []struct {
		agent          liveAgent
		promptHeadless func(s *liveFixture, state string)
	}{
		{newLiveClaude(), promptClaudeHeadless},
		{newLiveCodex(), promptCodexHeadless},
	} {
		t.Run(test.agent.name, func(t *testing.T) {
			program, err := test.agent.npm.fetchProgram(interrupted, test.agent.pinned)
			if err != nil {
				t.Fatal(err)
			}
			if *downloadOnly {
				return
			}
			s := newLiveFixture(interrupted, t, test.agent, program)
			s.AssertNoError(test.agent.start(s))

			test.promptHeadless(s, "headless")
			s.assertWaitMatchesHeadlessExit()

			test.promptHeadless(s, "limited")
			s.waitUntilEqual(s.readResetTime, s.model.resetTime.UTC().String())

			replyCount := s.model.turnReplyCount.Load()
			expected := fmt.Sprintf("[%d,%d,%d,[]]", replyCount, 10*replyCount, replyCount)
			output := s.mustRun(binary, "usage", "--json")
			s.AssertEqual(gjson.Get(output, "[total.requests,total.input,total.output,problems]").Raw, expected)
		})
	}
}

func (s *liveFixture) assertWaitMatchesHeadlessExit() {
	s.AssertNoError(s.waitUntil("the model request", func() bool { return s.model.hasRequestFor("headless") }))
	s.waitForField("headless", "state", "working")
	id := gjson.Parse(s.queryList("sessions.0.id")).Str
	wait := s.newCommand(binary, "wait", "id:"+id, "s:done", "--within", conditionTimeout.String())
	s.AssertNoError(wait.Start())
	close(s.model.headlessRelease)
	s.AssertNoError(wait.Wait())

	readEnded := func() string { return s.queryList("sessions.#.[state,alive,summary]", "--ended") }
	s.waitUntilEqual(readEnded, fmt.Sprintf(`[["done",false,%q]]`, replyText))
}

func (s *liveFixture) readResetTime() string {
	resets := gjson.Parse(s.queryList("sessions.0.resets", "--ended", "s:limited"))
	return resets.Time().In(time.UTC).String()
}
