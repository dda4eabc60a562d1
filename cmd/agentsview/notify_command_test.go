//go:build unix

package main

import (
	"strconv"
	"strings"
	"sync"
	"testing"
)

func TestNotifyCommandRunsOnceAndDoctorReportsFailure(t *testing.T) {
	s := newUser(t).newMarkedServer()
	s.Write(".config/agentsview/cli.json", `{"notifyCommand": ["/bin/sh", "-c", "cat >> ~/notices; exit 3"]}`)
	session, _ := s.addSession("it's $(done)", "busy")
	s.runMark()
	s.setStatus(session, "waiting")
	var jobs sync.WaitGroup
	for range 4 {
		jobs.Go(func() { s.runMark() })
	}
	jobs.Wait()
	s.waitUntilContains(func() string { return s.mustRun(binary, "doctor", "--json") }, "notifyCommand last exited with status 3")
	s.AssertEqual(strconv.Itoa(strings.Count(s.mustRun("cat", "notices"), `"title":"it's $(done)"`)), "1")
}

func TestNotifyCommandRejectsString(t *testing.T) {
	u := newUser(t)
	u.Write(".config/agentsview/cli.json", `{"notifyCommand": "play done"}`)
	u.waitUntilContains(func() string { return u.mustRun(binary, "doctor") }, "notifyCommand", "notify-send")
}
