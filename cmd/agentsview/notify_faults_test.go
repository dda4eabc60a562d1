//go:build unix

package main

import "testing"

func TestMissingNotifyCommandIsReportedByDoctor(t *testing.T) {
	s := newUser(t).newMarkedServer()
	s.Write(".config/agentsview/cli.json", `{"notifyCommand": ["~/missing"]}`)
	session, _ := s.addSession("one", "busy")
	s.runMark()
	s.setStatus(session, "waiting")
	s.AssertEqual(s.runMark(), "?1")
	s.waitUntilContains(func() string { return s.mustRun(binary, "doctor", "--json") }, "notify_not_started")
}

func TestBlockedNotifyCommandDoesNotBlockStatus(t *testing.T) {
	s := newUser(t).newMarkedServer()
	s.Write(".config/agentsview/cli.json", `{"notifyCommand": ["/bin/sh", "-c", "until [ -e ~/released ]; do sleep 0.1; done; exit 4"]}`)
	session, _ := s.addSession("one", "busy")
	s.runMark()
	s.setStatus(session, "waiting")
	s.AssertEqual(s.runMark(), "?1")
	s.Write("released", "") // the command can exit with 4 only if status returned while it was running
	s.waitUntilContains(func() string { return s.mustRun(binary, "doctor", "--json") }, "exited with status 4")
}
