package main

import (
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"time"

	"agentsview/sources/sourcetest"
)

const (
	// screenTimeout limits waitForText.
	screenTimeout = 30 * time.Second
	pollInterval  = 200 * time.Millisecond
)

// A recorder runs an inner tmux inside an outer one, so that the inner status line can be captured.
type recorder struct{ *sourcetest.Home }

func (s recorder) runInner(args ...string) string { return s.runTmux("inner", args) }
func (s recorder) runOuter(args ...string) string { return s.runTmux("outer", args) }

func (s recorder) runTmux(server string, args []string) string {
	return s.run("tmux", append([]string{"-u", "-f", os.DevNull, "-L", server}, args...)...)
}

func (s recorder) run(program string, args ...string) string {
	command := exec.Command(program, args...)
	command.Dir = s.Dir
	command.Env = append([]string{"SHELL=/bin/sh"}, s.Env...)
	output, err := command.Output()
	if err != nil {
		s.AssertNoError(fmt.Errorf("%s: %w", command, err))
	}
	return string(output)
}

// waitForText polls the terminal until it shows text.
func (s recorder) waitForText(text string) {
	deadline := time.Now().Add(screenTimeout)
	for {
		screen := s.runOuter("capture-pane", "-p")
		if strings.Contains(screen, text) {
			return
		}
		if time.Now().After(deadline) {
			s.AssertNoError(fmt.Errorf("%q never showed in:\n%s", text, screen))
		}
		time.Sleep(pollInterval)
	}
}

// captureScreen returns the terminal's lines with their colours.
func captureScreen(home *sourcetest.Home, theme string) string {
	s := recorder{home}
	s.install()
	s.runInner("new-session", "-d", "-s", "work", "-n", "shell", "bash --rcfile bashrc")
	defer s.runInner("kill-server")
	s.runInner("set", "-g", "status-right", "%H:%M")
	s.runInner("source-file", theme, s.Path("tmux.conf"))
	finishing := s.addClaudeSessions()
	s.addOtherSessions()

	s.runOuter("new-session", "-d", "-x", strconv.Itoa(columns), "-y", strconv.Itoa(rows), "env -u TMUX tmux -u -L inner attach")
	defer s.runOuter("kill-server")
	s.runOuter("set", "-g", "status", "off")
	s.waitForText("parser ◐")
	s.finishTurn(finishing)
	s.waitForText("parser ●")

	s.runOuter("send-keys", "C-b", "S")
	s.waitForText("port the parser")
	s.runInner("last-pane")
	s.runInner("send-keys", "C-l", "agentsview", "Enter")
	s.waitForText("Needs input")
	time.Sleep(time.Second) // for the next prompt
	return s.runOuter("capture-pane", "-p", "-e", "-N")
}

func (s recorder) install() {
	program := s.Path("bin/agentsview")
	s.AssertNoError(exec.Command("go", "build", "-o", program, "./cmd/agentsview").Run())
	s.Write("tmux.conf", s.run(program, "init", "tmux"))
	s.Write("bashrc", "PS1='$ '\nPATH=~/bin:$PATH\n"+s.run(program, "init", "bash"))
	s.Write(".config/agentsview/cli.json", `{"notify": []}`) // a notice would cover the status line
	for _, repository := range []string{"api", "app", "web"} {
		s.InitRepository(repository, "main")
	}
}

// addInWindow adds session in a new window, with a state that began age ago.
func (s recorder) addInWindow(window string, age time.Duration, session sourcetest.Claude) sourcetest.Claude {
	pid, err := strconv.Atoi(strings.TrimSpace(s.runInner("new-window", "-d", "-n", window, "-P", "-F", "#{pane_pid}", "exec cat")))
	s.AssertNoError(err)
	startTime := time.Now().Add(-age).UnixMilli()
	session.PID = pid
	session.Fields = sourcetest.Fields{"startedAt": startTime, "promptedAt": startTime, "statusUpdatedAt": startTime}.With(session.Fields)
	return s.AddClaude(session)
}

// addClaudeSessions returns the session that will finish while its pane is not visible.
func (s recorder) addClaudeSessions() sourcetest.Claude {
	runs := func(command string) []string {
		return []string{sourcetest.ClaudePrompt("Go on"), sourcetest.ClaudeCall("call", "Bash", sourcetest.Fields{"command": command})}
	}
	s.addInWindow("deploy", 4*time.Minute, sourcetest.Claude{
		Title: "deploy staging", Directory: "api", Status: "waiting", Transcript: runs("git push"),
		Fields: sourcetest.Fields{"waitingFor": "permission prompt"},
	})
	s.addInWindow("login", 12*time.Minute, sourcetest.Claude{Title: "fix login tests", Directory: "api", Status: "busy", Transcript: runs("go test")})
	return s.addInWindow("parser", time.Minute, sourcetest.Claude{Title: "port the parser", Directory: "web", Status: "busy"})
}

func (s recorder) finishTurn(session sourcetest.Claude) {
	s.Append(session.TranscriptPath, sourcetest.ClaudePrompt("Go on"), sourcetest.ClaudeText("Ported, and all tests pass."))
	record, err := os.ReadFile(session.RecordPath)
	s.AssertNoError(err)
	// The last of two duplicate keys wins.
	update := fmt.Sprintf(`,"status":"idle","statusUpdatedAt":%d}`, time.Now().UnixMilli())
	s.Write(session.RecordPath, strings.TrimSuffix(string(record), "}")+update)
}

func (s recorder) addOtherSessions() {
	database := s.NewOpenCodeDB("opencode.db")
	service := s.StartOpenCodeService("web")
	sessionID := database.AddV2(sourcetest.OpenCodeSession{Title: "pick a database", Directory: "web", Claimed: true})
	service.RunTurns(sessionID)
	service.AddQuestion(s.Path("web"), sessionID, "Postgres or SQLite?")
	s.AddCodex(sourcetest.CodexThread{Title: "mobile layout", Rollout: sourcetest.CodexTurn("never", sourcetest.CodexExec("call", "npm run build"))})
}
