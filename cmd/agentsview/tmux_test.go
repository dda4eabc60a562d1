//go:build unix

package main

import (
	"os"
	"os/exec"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	st "agentsview/sources/sourcetest"
)

// metacharacterTitles must be displayed literally everywhere. If one is executed, it creates ~/ran.
var metacharacterTitles = []string{
	"#S #H #{pane_id} #(touch ran) #[bg=red]x",
	"a##[bold]b ### #### #,#} #{open #[open C#",
	"$(touch ran) `touch ran` ${HOME} $((1+1)) $?",
	`100% %H %% %F{red}%n%f %(?.a.b) hi! !! !$`,
	`\u \w \$ \[x\] \e[31m \n it's "q" C:\new\`,
	"-n <b>x</b> &amp; {{ .Shell }} [a](red) a; b;",
	"修复 テスト 한글 🚀 cafe\u0301",
}

// A tmuxServer has a private socket and is killed when the test ends.
type tmuxServer struct {
	testUser
	socket string
}

// startTmux starts a server whose first pane runs command.
func (u testUser) startTmux(name string, width, height int, command ...string) tmuxServer {
	u.t.Helper()
	requirePrograms(u.t, "tmux")
	s := tmuxServer{u, u.Path("../" + name + ".sock")}
	s.runTmux(append([]string{"-f", os.DevNull, "new-session", "-d", "-x", strconv.Itoa(width), "-y", strconv.Itoa(height)}, command...)...)
	u.t.Cleanup(func() { _ = exec.Command("tmux", "-S", s.socket, "kill-server").Run() })
	return s
}

func (s tmuxServer) runTmux(args ...string) string {
	s.t.Helper()
	return s.mustRun("tmux", append([]string{"-u", "-S", s.socket}, args...)...)
}

func (s tmuxServer) captureScreen() string { return s.runTmux("capture-pane", "-p") }
func (s tmuxServer) readActivePane() string {
	return s.runTmux("display-message", "-p", "#{pane_id}") + "."
}

// readOptions returns the global options, except those in which status --mark stores state.
func (s tmuxServer) readOptions() string {
	return regexp.MustCompile(`(?m)^@agentsview-(memory|round|visits) .*\n`).ReplaceAllString(s.runTmux("show", "-g"), "")
}

func (s tmuxServer) waitForScreen(parts ...string) string {
	s.t.Helper()
	return s.waitUntilContains(s.captureScreen, parts...)
}

func (s tmuxServer) sendLine(line string) {
	s.runTmux("send-keys", "-l", line+" ", ";", "send-keys", "Enter")
}

// attachTerminal returns a second server whose pane is a client of s, so that the status line can be captured.
func (s tmuxServer) attachTerminal() tmuxServer {
	terminal := s.startTmux("terminal", 140, 30, "env", "-u", "TMUX", "tmux", "-u", "-S", s.socket, "attach")
	terminal.waitForScreen("[0]")
	return terminal
}

// openPane runs command in a new window, and returns the pane ID and PID.
func (s tmuxServer) openPane(command ...string) (string, int) {
	id, pid, _ := strings.Cut(s.runTmux(append([]string{"new-window", "-d", "-P", "-F", "#{pane_id} #{pane_pid}"}, command...)...), " ")
	number, _ := strconv.Atoi(pid)
	return id, number
}

// addAwaitingSession adds a session that has awaited input for waitTime in a new pane, and returns the pane ID.
func (s tmuxServer) addAwaitingSession(title string, waitTime time.Duration) string {
	id, pid := s.openPane("sleep", "600")
	s.AddClaude(st.Claude{Title: title, Status: "waiting", PID: pid, Fields: st.Fields{"statusUpdatedAt": time.Now().Add(-waitTime).UnixMilli()}})
	return id
}

// installAtQuotedPath links the binary at a path that needs quoting, and returns that path and the snippet's path.
func (u testUser) installAtQuotedPath(host string) (program, snippet string) {
	u.t.Helper()
	program = u.Symlink(`../it's a "#S" 5% $(x) \dir)/av`, binary)
	u.Write(".config/agentsview/cli.json", `{"status": {"names": true}}`)
	return program, u.Write("snippet."+host, u.mustRun(program, "init", host)+"\n")
}

func (u testUser) assertNoInjection() {
	u.t.Helper()
	if _, err := os.Stat(u.Path("ran")); err == nil {
		u.t.Error("a title was executed as a command")
	}
}

func TestTmuxDisplaysTitlesLiterally(t *testing.T) {
	u := newUser(t)
	_, snippet := u.installAtQuotedPath("tmux")
	c := u.AddClaude(st.Claude{Status: "waiting"})
	server := u.startTmux("work", 140, 30, "sleep", "600")
	server.runTmux("set", "-g", "status-right", "mine 5%% ##1", ";", "source-file", snippet)
	once := server.runTmux("show", "-g")
	server.runTmux("source-file", snippet)
	u.AssertEqual(server.runTmux("show", "-g"), once)
	terminal := server.attachTerminal()
	for _, title := range metacharacterTitles {
		u.updateRecord(c, st.Fields{"name": title})
		server.runTmux("refresh-client", "-S")
		terminal.waitForScreen("?1 · " + title + " 0m mine 5% #1")
	}
	u.assertNoInjection()
}

func TestStatusDetectsTmuxJob(t *testing.T) {
	u := newUser(t)
	u.AddClaude(st.Claude{Status: "waiting"})
	u.AddClaude(st.Claude{Status: "busy"})
	server := u.startTmux("work", 140, 30, "sleep", "600")
	server.runTmux("set", "-g", "status-right", "#("+binary+" status)", ";", "set", "-g", "status-interval", "1")
	terminal := server.attachTerminal()
	terminal.waitForScreen("?1 ◐1")
	u.waitUntilContains(func() string { return terminal.runTmux("capture-pane", "-p", "-e") }, "48;5;220m?1")
}

func TestJumpCyclesLongestWaitingFirst(t *testing.T) {
	u := newUser(t)
	_, snippet := u.installAtQuotedPath("tmux")
	server := u.startTmux("work", 140, 30, "sleep", "600")
	recent, longest := server.addAwaitingSession("recent", time.Minute), server.addAwaitingSession("longest", time.Hour)
	u.AssertEqual(u.queryList("sessions.#.pane.id", "longest"), `["`+longest+`"]`)
	if attach := u.mustRun(binary, "jump", "recent"); !strings.HasSuffix(attach, "attach -t '"+recent+"'") {
		t.Errorf("with no terminal attached it printed %q", attach)
	}
	server.runTmux("source-file", snippet, ";", "new-session", "-d", "-s", "other", "sleep", "600", ";", "join-pane", "-d", "-s", longest, "-t", "other:")
	settings := server.readOptions()
	terminal := u.startTmux("terminal", 140, 30, "env", "-u", "TMUX", "tmux", "-u", "-S", server.socket, "attach", "-t", "0")
	terminal.waitForScreen("[0]")
	for _, expected := range []string{longest, recent, longest} {
		terminal.runTmux("send-keys", "C-b", "a")
		u.waitUntilContains(func() string { return server.runTmux("list-clients", "-F", "#{pane_id}") + "." }, expected+".")
	}
	u.AssertEqual(server.readOptions(), settings)
}

func TestJumpBindingDisplaysOpenCommand(t *testing.T) {
	u := newUser(t)
	_, snippet := u.installAtQuotedPath("tmux")
	job := u.AddClaudeJob("t", "blocked", "blocked", 0, nil)
	server := u.startTmux("work", 140, 30, "sleep", "600")
	server.runTmux("source-file", snippet, ";", "bind", "a", "run-shell", "-b", `"$AGENTSVIEW" jump >/dev/null 2>&1; true`)
	terminal := server.attachTerminal()
	terminal.runTmux("send-keys", "C-b", "a")
	terminal.waitForScreen("claude attach " + job)
}

func TestListCallsTmuxOnceAndStatusNever(t *testing.T) {
	u := newUser(t)
	server := u.startTmux("work", 80, 24, "sleep", "600")
	for range 100 {
		server.addAwaitingSession("t", 0)
	}
	clientCommand, _ := exec.LookPath("tmux")
	u.writeScript("tmux", "echo >> ~/calls; exec "+clientCommand+` "$@"`)
	u.prependScriptsToPath()
	u.Write("calls", "")
	u.AssertEqual(u.runStatus()+u.mustRun("cat", "calls"), "?100")
	u.AssertEqual(u.queryList("sessions.#.pane.id|#")+strings.TrimSpace(u.mustRun("sh", "-c", "wc -l < calls")), "1001")
}

func TestDaemonSessionIsLocatedByUniqueTitle(t *testing.T) {
	u := newUser(t)
	u.Spawn(st.SpawnOptions{Name: "opencode"}) // creates ../names/opencode
	server := u.startTmux("work", 80, 24, "sleep", "600")
	clientCommand := func(title string) string {
		id, _ := server.openPane(u.Path("../names/opencode"), "-c", `printf '\033]2;%s\a' "$0"; read -r line`, title)
		u.waitUntilContains(func() string { return server.runTmux("display-message", "-p", "-t", id, "#{pane_title}") }, title)
		return id
	}
	clientCommand("OpenCode")
	clientCommand("OC | twin")
	shown := clientCommand("OC | a title that is long enough to be cut…")
	db := u.NewOpenCodeDB("opencode.db")
	for _, title := range []string{"a title that is long enough to be cut short", "twin", "twin", "not shown"} {
		db.AddV2(st.OpenCodeSession{Title: title})
	}
	u.AssertEqual(u.queryList("sessions.#(pane)#.[title,pane.id]"), `[["a title that is long enough to be cut short","`+shown+`"]]`)
}

func TestInnermostServerOwnsPane(t *testing.T) {
	u := newUser(t)
	outer := u.startTmux("outer", 80, 24, "sleep", "600")
	outer.openPane("sleep", "600")
	inner := tmuxServer{u, u.Path("../inner.sock")}
	outer.openPane("tmux", "-f", os.DevNull, "-S", inner.socket, "new-session", "sleep", "600")
	t.Cleanup(func() { _ = exec.Command("tmux", "-S", inner.socket, "kill-server").Run() })
	u.waitUntilContains(func() string { return runToCompletion(u.newCommand("tmux", "-S", inner.socket, "list-panes")).stdout }, "%0")
	u.AssertEqual(`["`+inner.addAwaitingSession("t", 0)+`"]`, u.queryList("sessions.#.pane.id"))
}

func TestWatch(t *testing.T) {
	u := newUser(t)
	terminal := u.startTmux("work", 100, 20, "sh", "-c", `before=$(stty -g); "$0" watch --interval 50ms; [ "$before" = "$(stty -g)" ] && echo restored; sleep 600`, binary)
	terminal.waitForScreen("No sessions")
	pane := terminal.addAwaitingSession("needs me", time.Minute)
	service := u.StartOpenCodeService("web")
	service.RunShell(u.Path("web"), u.NewOpenCodeDB("opencode.db").AddV2(st.OpenCodeSession{Title: "server", Directory: "web", Outcome: "succeeded"}), "npm start")
	u.AddClaude(st.Claude{Title: "busy one", Status: "busy"})
	terminal.waitForScreen("❯ ? needs me", "3 ▸ server", "◓ busy one")
	u.waitUntilContains(func() string { return terminal.runTmux("display-message", "-p", "#{pane_title}") }, "1 awaiting input")

	service.Stall()
	terminal.waitForScreen("⚠▸ server", "⚠opencode")
	terminal.runTmux("send-keys", "g", "Down", "Down", "Space")
	terminal.waitForScreen("Needs action", "busy one\n   Working ")
	terminal.runTmux("send-keys", "Space", ";", "resize-window", "-x", "30")
	terminal.waitForScreen("needs me              1m\n", " enter go  space peek  / find")
	terminal.runTmux("send-keys", "1")
	u.waitUntilContains(terminal.readActivePane, pane+".")

	terminal.runTmux("select-window", "-t", "%0", ";", "send-keys", "-t", "%0", "q")
	if screen := terminal.waitForScreen("restored"); strings.Contains(screen, "needs me") || terminal.runTmux("display-message", "-p", "#{cursor_flag}#{wrap_flag}") != "11" {
		t.Errorf("the terminal was not restored:\n%s", screen)
	}
}

func TestWatchRestoresTheTerminalWhenKilled(t *testing.T) {
	u := newUser(t)
	terminal := u.startTmux("work", 80, 20, "sh", "-c",
		`before=$(stty -g); sh -c 'echo $$ > pid; exec "$0" watch --demo' "$0"; [ "$before" = "$(stty -g)" ] && echo restored; sleep 600`, binary)
	terminal.waitForScreen("pick a database")
	u.mustRun("sh", "-c", "kill $(cat pid)")
	terminal.waitForScreen("restored")
	u.AssertEqual(terminal.runTmux("display-message", "-p", "#{alternate_on}"), "0")
}

func TestJumpClosesPopupButNotSidebar(t *testing.T) {
	u := newUser(t)
	_, snippet := u.installAtQuotedPath("tmux")
	server := u.startTmux("work", 140, 30, "sleep", "600")
	server.runTmux("source-file", snippet)
	pane, terminal := server.addAwaitingSession("needs me", 0), server.attachTerminal()
	for _, key := range []string{"A", "S"} {
		server.runTmux("select-window", "-t", "%0")
		u.waitUntilContains(func() string { return strconv.FormatBool(strings.Contains(terminal.captureScreen(), "❯")) }, "false")
		terminal.runTmux("send-keys", "C-b", key)
		terminal.waitForScreen("❯ ? needs me")
		terminal.runTmux("send-keys", "Enter")
		u.waitUntilContains(server.readActivePane, pane+".")
	}
	u.waitUntilContains(func() string { return server.runTmux("display-message", "-p", "-t", pane, "#{window_panes}") }, "2")
}

func TestStatusLineClickJumps(t *testing.T) {
	u := newUser(t)
	_, snippet := u.installAtQuotedPath("tmux")
	server := u.startTmux("work", 140, 30, "sleep", "600")
	if server.runTmux("display-message", "-p", "#{>=:#{version},3.4}") != "1" {
		t.Skip("requires tmux 3.4")
	}
	server.runTmux("source-file", snippet, ";", "set", "-g", "mouse", "on")
	pane, terminal := server.addAwaitingSession("t", 0), server.attachTerminal()
	lines := strings.Split(terminal.waitForScreen("?1 · t"), "\n")
	coordinates := strconv.Itoa(strings.Index(lines[len(lines)-1], "?1")+1) + ";" + strconv.Itoa(len(lines))
	terminal.runTmux("send-keys", "-l", "\x1b[<0;"+coordinates+"M\x1b[<0;"+coordinates+"m")
	u.waitUntilContains(server.readActivePane, pane+".")
}
