//go:build unix

package main

import (
	"os"
	"os/exec"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"agentsview/report"
	"agentsview/report/redact"
	st "agentsview/sources/sourcetest"
)

const tmuxInitLine = "run-shell 'agentsview init tmux | tmux source-file -'\n"

// startTmuxWithBindings starts a server and loads the tmux snippet.
func (u testUser) startTmuxWithBindings() tmuxServer {
	server := u.startTmux("work", 140, 30, "sleep", "600")
	server.runTmux("source-file", u.Write("snippet", u.mustRun(binary, "init", "tmux")+"\n"))
	return server
}

// addBinaryToPath lets a configuration line run agentsview by name.
func (u testUser) addBinaryToPath() testUser {
	u.writeScript("agentsview", "exec "+binary+` "$@"`)
	u.prependScriptsToPath()
	return u
}

func (s tmuxServer) waitForClientPane(expected string) {
	s.t.Helper()
	s.waitUntilContains(func() string { return s.runTmux("list-clients", "-F", "#{client_name}#{pane_id}.") }, expected+".")
}

func (s tmuxServer) attachToSession(name, session string) (terminal tmuxServer, client string) {
	terminal = s.startTmux(name, 140, 30, "env", "-u", "TMUX", "tmux", "-u", "-S", s.socket, "attach", "-t", session)
	terminal.waitForScreen("[" + session + "]")
	return terminal, terminal.runTmux("display-message", "-p", "#{pane_tty}")
}

// newJumpCommand returns a jump command with the environment of a key binding.
func (s tmuxServer) newJumpCommand(args ...string) *exec.Cmd {
	return s.newCommand("env", append([]string{"TMUX=" + s.socket + ",1,0", binary, "jump"}, args...)...)
}

func (s tmuxServer) countWindows() string {
	return s.runTmux("display-message", "-p", "#{session_windows}")
}

func TestJumpSwitchesRequestingClient(t *testing.T) {
	u := newUser(t)
	server := u.startTmuxWithBindings()
	first, second := server.addAwaitingSession("first", time.Hour), server.addAwaitingSession("second", time.Minute)
	server.runTmux("new-session", "-d", "-s", "left", "sh", ";", "new-session", "-d", "-s", "right", "sleep", "600")
	left, leftName := server.attachToSession("left", "left")
	_, rightName := server.attachToSession("right", "right")
	rightPane := server.runTmux("display-message", "-p", "-t", "right:", "#{pane_id}")

	server.runTmux("send-keys", "-t", "left:", binary+" jump", "Enter")
	server.waitForClientPane(leftName + first)
	left.runTmux("send-keys", "C-b", "a")
	server.waitForClientPane(leftName + second)
	server.waitForClientPane(rightName + rightPane)

	runToCompletion(server.newJumpCommand("--client", rightName, "n:first"))
	server.waitForClientPane(rightName + first)
	if r := runToCompletion(server.newJumpCommand("--client", "nobody")); r.status != 1 || !strings.Contains(r.stderr, "no client") {
		t.Errorf("with an unknown client: %+v", r)
	}
}

func TestJumpListsTabsInSharedPane(t *testing.T) {
	u := newUser(t)
	server := u.startTmuxWithBindings()
	shared, pid := server.openPane("sh", "-c", "sleep 600 & echo $! > ~/second; wait")
	second, _ := strconv.Atoi(strings.TrimSpace(u.waitUntilContains(func() string { return runToCompletion(u.newCommand("cat", "second")).stdout }, "\n")))
	u.AddClaude(st.Claude{Title: "front", Status: "waiting", PID: pid})
	u.AddClaude(st.Claude{Title: "back", Status: "waiting", PID: second})
	other := server.addAwaitingSession("other", time.Hour*24*365)
	terminal := server.attachTerminal()
	for _, expected := range []string{other, shared, other, shared} {
		terminal.runTmux("send-keys", "C-b", "a")
		server.waitForClientPane(expected)
	}
	terminal.waitForScreen("2 tabs wait here", "front", "back")
}

func TestOpenStartsSessionOnceInItsDirectory(t *testing.T) {
	u := newUser(t)
	// The agent is only in the PATH of the login shell.
	u.AssertNoError(os.Chmod(u.Write("own/claude", "#!/bin/sh\necho \"$* in $PWD\"; read -r line; echo \"heard $line\"; exec sleep 600\n"), 0o755))
	u.Write(".profile", "PATH=$HOME/own:$PATH\n")
	u.Env = append(u.Env, "SHELL=/bin/sh")
	directory := u.MakeDirectory(`it's "#S" #(touch ran) $(touch ran);`)
	job := u.AddClaudeJob("job", "blocked", "blocked", 0, st.Fields{"cwd": directory})
	server := u.startTmuxWithBindings()
	terminal := server.attachTerminal()
	var presses sync.WaitGroup
	for range 4 {
		presses.Go(func() { runToCompletion(server.newJumpCommand("--open")) })
	}
	presses.Wait()
	terminal.waitForScreen("attach "+job, directory)
	terminal.sendLine("me")
	terminal.waitForScreen("heard me")
	u.AssertEqual(server.countWindows(), "2")

	opened := server.runTmux("display-message", "-p", "#{pane_id}")
	other := server.addAwaitingSession("other", 0)
	for _, expected := range []string{other, opened, other} {
		terminal.runTmux("send-keys", "C-b", "a")
		server.waitForClientPane(expected)
	}
	u.AssertEqual(server.countWindows(), "3")
	u.assertNoInjection()
}

func TestFailedOpenDisplaysError(t *testing.T) {
	u := newUser(t)
	u.writeScript("claude", "echo no such job; exit 7")
	u.prependScriptsToPath()
	u.AddClaudeJob("job", "blocked", "blocked", 0, st.Fields{"cwd": u.MakeDirectory("api")})
	server := u.startTmuxWithBindings()
	terminal := server.attachTerminal()
	terminal.runTmux("send-keys", "C-b", "a")
	terminal.waitForScreen("no such job", "claude failed with status 7")
	terminal.runTmux("send-keys", "Enter")
	u.waitUntilContains(server.countWindows, "1")
}

func TestLaunchPassesDirectoryAndHomeVariable(t *testing.T) {
	u := newUser(t)
	u.writeScript("claude", `echo "$* $PWD $CLAUDE_CONFIG_DIR"`)
	u.writeScript("ssh", `echo "$3"; exec sh -c "$4"`)
	u.prependScriptsToPath()
	directory := u.MakeDirectory(`a 'b' $(touch ran);`)
	for host, first := range map[string]string{"": "", "box": "box\n"} {
		command := buildLaunchArgs(&report.Session{
			Host: redact.NewHost(host), Directory: redact.NewPath(directory), Open: []string{"claude", "attach", "1"},
			OpenIn: report.HomeVariable{Name: "CLAUDE_CONFIG_DIR", Value: redact.NewPath(directory)},
		})
		var args []string
		for _, argument := range command {
			args = append(args, argument.ForExec())
		}
		u.AssertEqual(u.mustRun(args[0], args[1:]...), first+"attach 1 "+directory+" "+directory)
	}
	u.assertNoInjection()
}

func TestInitTmuxPreservesUserBindings(t *testing.T) {
	requirePrograms(t, "tmux")
	u := newUser(t).addBinaryToPath()
	config := u.Write("tmux.conf", "bind A display-message mine\nbind -n MouseDown1Status display-message mine\n"+tmuxInitLine)
	server := tmuxServer{u, u.Path("../work.sock")}
	t.Cleanup(func() { _ = exec.Command("tmux", "-S", server.socket, "kill-server").Run() })
	server.runTmux("-f", config, "new-session", "-d", "sleep", "600")
	countBindings := func() string {
		keys := server.runTmux("list-keys")
		return strconv.Itoa(strings.Count(keys, "jump --open")) + " ours, " + strconv.Itoa(strings.Count(keys, "message mine")) + " mine"
	}
	u.AssertEqual(countBindings(), "1 ours, 2 mine")

	server.runTmux("bind", "-N", "Go to the next agent that awaits input", "a", "run-shell", `"$AGENTSVIEW" jump`)
	server.runTmux("source-file", config)
	u.AssertEqual(countBindings(), "1 ours, 2 mine")

	server.runTmux("bind", "a", "display-message", "mine")
	server.runTmux("source-file", config)
	u.AssertEqual(countBindings(), "0 ours, 3 mine")
}

func TestInitConfiguresEachShell(t *testing.T) {
	const autoloaded = `($nu.data-dir | path join vendor autoload)`
	for shell, c := range map[string]struct{ file, line string }{
		"bash": {".bashrc", `eval "$(agentsview init bash)"`},
		"zsh":  {".zshrc", `eval "$(agentsview init zsh)"`},
		"fish": {".config/fish/config.fish", `agentsview init fish | source`},
		"nu":   {".config/nushell/config.nu", `mkdir ` + autoloaded + `; agentsview init nushell | save -f ($nu.data-dir | path join vendor autoload agentsview.nu)`},
		"pwsh": {".config/powershell/Microsoft.PowerShell_profile.ps1", `agentsview init powershell | Out-String | Invoke-Expression`},
	} {
		t.Run(shell, func(t *testing.T) {
			_, err := exec.LookPath(shell)
			if err != nil && shell == "pwsh" {
				t.Skip("PowerShell is optional, also in CI")
			}
			requirePrograms(t, shell)
			u := newUser(t).addBinaryToPath()
			u.Env = append(u.Env, "XDG_CONFIG_HOME="+u.Path(".config"), "POWERSHELL_TELEMETRY_OPTOUT=1", "POWERSHELL_UPDATECHECK=Off")
			u.Write(c.file, c.line+"\n")
			u.MakeDirectory(".local/share/fish/generated_completions") // otherwise fish generates them in the background
			u.AddClaude(st.Claude{Status: "waiting"})
			u.startTmux("terminal", 120, 50, "env", shell).waitForScreen("?1 ")
		})
	}
}

func TestPopupSwitchesItsOwnClient(t *testing.T) {
	u := newUser(t)
	server := u.startTmuxWithBindings()
	server.runTmux("new-session", "-d", "-s", "both", "cat")
	home := server.runTmux("display-message", "-p", "-t", "both:", "#{pane_id}")
	pane := server.addAwaitingSession("needs me", 0)
	server.runTmux("move-window", "-d", "-s", pane, "-t", "0:9")
	left, leftName := server.attachToSession("left", "both")
	right, rightName := server.attachToSession("right", "both")
	left.runTmux("send-keys", "C-b", "A")
	left.waitForScreen("❯")
	right.sendLine("typed last")
	right.waitForScreen("typed last")
	left.runTmux("send-keys", "Enter")
	server.waitForClientPane(leftName + pane)
	server.waitForClientPane(rightName + home)
}

func TestJumpCycleVisitsEveryUnseenSession(t *testing.T) {
	u := newUser(t)
	server := u.startTmuxWithBindings()
	cyclePanes := []string{server.addAwaitingSession("asks", time.Hour)}
	terminal := server.attachTerminal()
	for _, title := range []string{"first", "second"} {
		pane, pid := server.openPane("sleep", "600")
		readMark := func() string { return server.runTmux("display-message", "-p", "-t", pane, "#{@agentsview-pane}") }
		session := u.AddClaude(st.Claude{Title: title, Status: "busy", PID: pid, Transcript: []string{st.ClaudeText("Ported")}})
		u.waitUntilContains(readMark, "◐")
		u.updateRecord(session, st.Fields{"status": "idle", "statusUpdatedAt": time.Now().UnixMilli()})
		u.waitUntilContains(readMark, "●")
		cyclePanes = append(cyclePanes, pane)
	}
	for _, expected := range append(cyclePanes, cyclePanes[0]) {
		terminal.runTmux("send-keys", "C-b", "a")
		server.waitForClientPane(expected)
	}
}
