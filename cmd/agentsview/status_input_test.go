//go:build unix

package main

import (
	"os"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	st "agentsview/sources/sourcetest"
)

func TestStatusLineInputIsStoredForOtherCommands(t *testing.T) {
	s := newUser(t).newMarkedServer()
	s.Env = append(s.Env, "TMUX="+s.socket+",0,0")
	idle, _ := s.addSession("idle", "idle")
	active, _ := s.addSession("active", "busy")
	resetSeconds := time.Now().Add(time.Hour).Unix()
	sendInput := func(session st.Claude, limitPercent float64) {
		command := s.newMarkCommand("--stdin", "--json")
		command.Stdin = strings.NewReader(st.Fields{
			"session_id": session.ID, "transcript_path": session.TranscriptPath, "context_window": st.Fields{"used_percentage": 73},
			"rate_limits": st.Fields{"five_hour": st.Fields{"used_percentage": limitPercent, "resets_at": resetSeconds}, "seven_day": nil},
		}.String())
		s.AssertEqual(runToCompletion(command).stderr, "")
	}
	sendInput(idle, 35.1)
	sendInput(active, 88)
	sendInput(idle, 35.1) // a repeated value is not a newer observation
	usage := s.runBinary("usage", "--json").stdout
	s.AssertEqual(gjson.Get(usage, "limits.#.used_percent").Raw, "[88]")
	s.AssertEqual(gjson.Get(usage, "limits.0.harness").Str, "claude")
	if strings.Contains(s.runTmux("show", "-gv", "@agentsview-metrics"), idle.ID) {
		t.Error("the option contains a session ID")
	}
}

func TestInvalidStatusLineInputStillPrintsLine(t *testing.T) {
	u := newUser(t)
	u.AddClaude(st.Claude{Status: "waiting"})
	for input, expected := range map[string]string{
		"": "not a JSON object", "[]": "not a JSON object", `{"rate_limits":`: "not a JSON object", `{"rate_limits":3}`: "not a JSON object",
		`{"cwd":"` + strings.Repeat("x", 2<<20): "exceeds",
	} {
		command := u.newCommand(binary, "status", "--stdin", "--timeout=20s")
		command.Stdin = strings.NewReader(input)
		result := runToCompletion(command)
		if !strings.Contains(result.stdout, "?1") || !strings.Contains(result.stdout, "stdin") || !strings.Contains(result.stderr, expected) {
			t.Errorf("input %.20q: got %+v, expected a line and the message %q", input, result, expected)
		}
	}
}

func TestStatusLineInputNeedNotBeClosed(t *testing.T) {
	u := newUser(t)
	reader, writer, err := os.Pipe()
	u.AssertNoError(err)
	defer reader.Close()
	defer writer.Close()
	runWithPipe := func(timeout string) commandResult {
		command := u.newCommand(binary, "status", "--stdin", "--timeout", timeout)
		command.Stdin = reader
		return runToCompletion(command)
	}
	result := runWithPipe("100ms")
	if !strings.Contains(result.stderr, "--timeout") {
		t.Errorf("got %+v, expected a timeout message", result)
	}
	_, err = writer.WriteString("{}")
	u.AssertNoError(err)
	u.AssertEqual(runWithPipe("20s").stderr, "")
}
