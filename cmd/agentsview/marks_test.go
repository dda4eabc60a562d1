//go:build unix

package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	st "agentsview/sources/sourcetest"
)

// A markedServer has the snippet's hooks but no status job, so the test controls when status --mark runs.
type markedServer struct{ tmuxServer }

func (u testUser) newMarkedServer() markedServer {
	server := u.startTmux("work", 140, 30, "sleep", "600")
	snippet := u.Write("snippet.tmux", u.mustRun(binary, "init", "tmux")+"\n")
	server.runTmux("source-file", snippet, ";", "set", "-g", "@agentsview-insert", "off", ";", "set", "-g", "status-right", "")
	return markedServer{server}
}

func (s markedServer) newMarkCommand(args ...string) *exec.Cmd {
	command := s.newCommand(binary, append([]string{"status", "--mark", "--timeout=20s"}, args...)...)
	command.Env = append(command.Environ(), "TMUX="+s.socket+",0,0")
	return command
}

func (s markedServer) runMark(args ...string) string {
	return strings.TrimSpace(runToCompletion(s.newMarkCommand(args...)).stdout)
}

// readMarks returns "PANE_MARK/WINDOW_MARK", without styles.
func (s markedServer) readMarks(pane string) string {
	marks := s.runTmux("display-message", "-p", "-t", pane, "#{@agentsview-pane}/#{@agentsview-window}")
	return regexp.MustCompile(`#\[[^]]+\]`).ReplaceAllString(marks, "")
}

func (s markedServer) addSession(title, status string) (st.Claude, string) {
	pane, pid := s.openPane("sleep", "600")
	return s.AddClaude(st.Claude{Title: title, Status: status, PID: pid, Transcript: []string{st.ClaudeText("Done")}}), pane
}

func (s markedServer) setStatus(c st.Claude, status string) {
	s.updateRecord(c, st.Fields{"status": status, "statusUpdatedAt": time.Now().UnixMilli()})
}

// attachRecordedTerminal attaches a client, and returns its terminal and a function that reads all bytes sent to it.
func (s markedServer) attachRecordedTerminal(name string) (tmuxServer, func() string) {
	terminal := s.startTmux(name, 140, 30, "env", "-u", "TMUX", "tmux", "-u", "-S", s.socket, "attach")
	terminal.waitForScreen("[0]")
	record := s.Write(name+".out", "")
	terminal.runTmux("pipe-pane", "cat >> '"+record+"'")
	return terminal, func() string {
		readOutput, err := os.ReadFile(record)
		s.AssertNoError(err)
		return string(readOutput)
	}
}

func TestMarksAreUpdatedAndCleared(t *testing.T) {
	s := newUser(t).newMarkedServer()
	_, working := s.addSession("one", "busy")
	awaitingSession, waiting := s.addSession("two", "waiting")
	s.runTmux("join-pane", "-d", "-s", waiting, "-t", working, ";", "new-session", "-d", "-t", "0")
	s.AssertEqual(s.runStatus()+s.readMarks(working), "?1 ◐1/")
	s.AssertEqual(s.runMark("s:working"), "◐1")
	s.AssertEqual(s.readMarks(working)+" "+s.readMarks(waiting), "◐/? ?/?")
	s.AssertNoError(os.Remove(awaitingSession.RecordPath))
	s.runMark()
	s.AssertEqual(s.readMarks(working)+" "+s.readMarks(waiting), "◐/◐ /◐")
	s.runMark("--ascii")
	s.AssertEqual(s.readMarks(working), "*/*")
}

func TestMarkTmuxCallCount(t *testing.T) {
	u := newUser(t)
	s := u.newMarkedServer()
	s.addSession("one", "busy")
	client, _ := exec.LookPath("tmux")
	u.writeScript("tmux", "printf x >> ~/calls; exec "+client+` "$@"`)
	u.prependScriptsToPath()
	for _, expected := range []string{"xx", "x", "x"} {
		u.Write("calls", "")
		s.runMark()
		u.AssertEqual(u.mustRun("cat", "calls"), expected)
	}
}

func TestTurnIsUnseenUntilPaneIsVisible(t *testing.T) {
	s := newUser(t).newMarkedServer()
	early, _ := s.addSession("early", "busy")
	c, pane := s.addSession("late", "busy")
	s.attachTerminal()
	s.setStatus(early, "idle")
	s.AssertEqual(s.runMark(), "◐1 ✓1")
	s.setStatus(c, "idle")
	s.AssertEqual(s.runMark()+" "+s.readMarks(pane), "●1 ✓1 ●/●")
	s.AssertEqual(s.runStatus()+s.queryList("sessions.#(unseen==true)#.title"), `✓2["late"]`)
	s.runTmux("select-window", "-t", pane, ";", "select-window", "-t", "%0")
	s.AssertEqual(s.queryList("sessions.#(unseen==true)#.title"), `[]`)
	s.AssertEqual(s.runMark()+" "+s.readMarks(pane), "✓2 ✓/✓")

	s.runTmux("select-window", "-t", pane)
	s.setStatus(c, "busy")
	s.runMark()
	s.setStatus(c, "idle")
	s.AssertEqual(s.runMark(), "✓2")
}

func TestConcurrentRunsNotifyEachClientOnce(t *testing.T) {
	s := newUser(t).newMarkedServer()
	s.Write(".config/agentsview/cli.json", `{"notify": ["message", "Bell", "desktop"]}`)
	c := s.AddClaude(st.Claude{Title: "no pane", Status: "busy", Transcript: []string{st.ClaudeText("Done")}})
	left, sentLeft := s.attachRecordedTerminal("left")
	right, sentRight := s.attachRecordedTerminal("right")
	s.runMark()
	s.setStatus(c, "waiting")
	var jobs sync.WaitGroup
	for range 4 {
		jobs.Go(func() { s.runMark() })
	}
	jobs.Wait()
	if !strings.HasPrefix(s.runTmux("display-message", "-p", "#{version}"), "3.2") { // tmux 3.2 displays the message only on the last client
		left.waitForScreen("? no pane needs input")
	}
	right.waitForScreen("? no pane needs input")
	s.setStatus(c, "idle")
	s.runMark("--private")
	for _, readOutput := range []func() string{sentLeft, sentRight} {
		all := s.waitUntilContains(readOutput, "\x1b]9;agentsview: ● claude finished\x1b\\\a")
		if count := strings.Count(all, "\x1b]9;agentsview: ? no pane needs input"); count != 1 {
			t.Errorf("a terminal was notified %d times, expected once", count)
		}
	}
}

func TestNotificationDisplaysTitlesLiterally(t *testing.T) {
	s := newUser(t).newMarkedServer()
	terminal := s.attachTerminal()
	s.runMark()
	for _, title := range metacharacterTitles {
		for _, part := range []string{string([]rune(title)[:12]), string([]rune(title)[10:])} {
			s.AddClaude(st.Claude{Title: part, Status: "waiting"})
			s.runMark()
			terminal.waitForScreen("? " + strings.TrimSpace(part) + " needs input")
		}
	}
	s.assertNoInjection()
}

func TestUnreadableSessionRetainsCountAndMark(t *testing.T) {
	s := newUser(t).newMarkedServer()
	c, pane := s.addSession("one", "waiting")
	s.runMark()
	s.AssertNoError(os.WriteFile(c.RecordPath, []byte(`{"pid":`), 0o600))
	s.AssertEqual(s.runMark()+" "+s.readMarks(pane), "?1 ⚠claude ?/?")
}

func TestSnippetInsertsWindowMarkOnce(t *testing.T) {
	u := newUser(t)
	_, snippet := u.installAtQuotedPath("tmux")
	server := u.startTmux("work", 140, 30, "sleep", "600")
	server.runTmux("set", "-g", "window-status-current-format", "<#{window_name}>", ";", "set-hook", "-g", "session-window-changed", "set -g @mine ran")
	server.runTmux("source-file", snippet, ";", "source-file", snippet)
	pane := server.addAwaitingSession("t", 0)
	server.runTmux("rename-window", "-t", pane, "auth")
	terminal := server.attachTerminal()
	terminal.waitForScreen("1:auth ?  ")
	server.runTmux("select-window", "-t", pane)
	terminal.waitForScreen("<auth> ?  ")
	u.AssertEqual(server.runTmux("show", "-gv", "@mine"), "ran")
}

func TestMarksOverCommandLimitAreSetByNextRun(t *testing.T) {
	s := newUser(t).newMarkedServer()
	const agents = 120
	for range agents {
		s.addAwaitingSession("t", 0)
	}
	s.AssertEqual(s.runMark()+" "+s.runMark(), "?120 ?120")
	const marks = "\n?#[push-default]#[fg=colour16,bg=colour220,bold]?#[default]#[pop-default]"
	s.AssertEqual(s.runTmux("list-panes", "-a", "-F", "#{@agentsview-pane}#{@agentsview-window}"), strings.Repeat(marks, agents))
}

func TestBaselineAboveArgumentLimitRetainsCountsAndMarks(t *testing.T) {
	s := newUser(t).newMarkedServer()
	awaiting, pane := s.addSession("awaiting", "waiting")
	agents := make([]st.Fields, 600)
	for i := range agents {
		agents[i] = s.NewHerdrAgent("p"+strconv.Itoa(i), "pi", "working", nil)
	}
	s.AddHerdr(".config/herdr/herdr.sock", &st.Herdr{Agents: agents})
	s.AssertEqual(s.runMark()+" "+s.readMarks(pane), "?1 ◐600 ?/?")

	for _, directory := range []string{filepath.Dir(awaiting.RecordPath), s.Path(".config/herdr")} {
		s.AssertNoError(os.Rename(directory, directory+".moved"))
		s.AssertNoError(os.Symlink(directory, directory)) // a loop, which is unreadable
	}
	counts, _, _ := strings.Cut(s.runMark(), " ⚠")
	s.AssertEqual(counts+" "+s.readMarks(pane), "?1 ◐600 ?/?")
}

func TestTurnThatLeavesShellIsUnseen(t *testing.T) {
	s := newUser(t).newMarkedServer()
	session, _ := s.addSession("server", "busy")
	s.runMark()
	for _, status := range []string{"shell", "idle"} {
		s.setStatus(session, status)
		s.runMark()
		s.AssertEqual(s.queryList("sessions.#(unseen==true)#.title"), `["server"]`)
	}
}

func TestWindowMarkHasStateColor(t *testing.T) {
	s := newUser(t).newMarkedServer()
	s.Write(".config/agentsview/cli.json", `{"status": {"colors": {"working": "#ff8800"}}}`)
	_, pane := s.addSession("one", "busy")
	s.runMark()
	mark := s.runTmux("display-message", "-p", "-t", pane, "#{@agentsview-window}")
	s.AssertEqual(mark, "#[push-default]#[fg=#ff8800]◐#[default]#[pop-default]")
}
