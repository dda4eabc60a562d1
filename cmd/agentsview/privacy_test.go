//go:build unix

package main

import (
	"crypto/sha256"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	st "agentsview/sources/sourcetest"
)

// runAllCommands runs every reporting command on every session, checks the exit statuses and returns all output.
func (u testUser) runAllCommands(flags ...string) string {
	u.t.Helper()
	flags = append([]string{"--timeout=10s"}, flags...)
	var output strings.Builder
	// otherStatus is accepted besides 0, for a command whose result depends on the sessions.
	runCommand := func(args string, otherStatus ...int) {
		u.t.Helper()
		r := u.runBinary(append(strings.Fields(args), flags...)...)
		if r.status != 0 && !slices.Contains(otherStatus, r.status) {
			u.t.Errorf("%s: unexpected exit status: %+v", args, r)
		}
		output.WriteString(r.stdout + r.stderr)
	}
	for _, args := range []string{"list", "list --json", "list --all --group state", "doctor", "doctor --json", "status --mark --names"} {
		runCommand(args)
	}
	historyCommands := []string{"list --ended", "list --all", "list s:limited", "usage", "harness --unused", "harness --unused --cwd app"}
	for _, grouping := range []string{"day", "model", "project", "harness", "session"} {
		historyCommands = append(historyCommands, "usage --all --by "+grouping)
	}
	for _, args := range historyCommands {
		runCommand(args)
		runCommand(args + " --json")
	}
	runCommand("jump", exitFailure)
	runCommand("show a", exitFailure)
	runCommand("wait s:done,failed,idle --within 1ms", exitTimeout)
	for _, format := range []string{"tmux", "prompt", "ansi", "plain", "waybar", "json"} {
		runCommand("status --names --format " + format)
	}
	ids := gjson.Parse(u.queryList("sessions.#.id")).Array()
	if len(ids) == 0 {
		u.t.Error("list returned no sessions")
	}
	for _, id := range ids {
		for _, args := range []string{"show", "show --json", "harness --preset all --provenance --limit 0", "harness --preset all --json"} {
			runCommand(args + " " + id.Str)
		}
	}
	return output.String() + u.readFirstWatchFrame(flags)
}

// readFirstWatchFrame runs watch until it has printed one list, then ends it by closing the pipe.
func (u testUser) readFirstWatchFrame(flags []string) string {
	u.t.Helper()
	var stderr strings.Builder
	command := u.newCommand(binary, append([]string{"watch", "--interval=50ms"}, flags...)...)
	command.Stderr = &stderr
	stdout, err := command.StdoutPipe()
	u.AssertNoError(err)
	u.AssertNoError(command.Start())
	frame := make([]byte, 64<<10) // watch prints each list in one write
	length, readErr := stdout.Read(frame)
	u.AssertNoError(stdout.Close())
	err = command.Wait()
	endedByClose := err == nil || err.Error() == "signal: broken pipe"
	if readErr != nil || !endedByClose {
		u.t.Errorf("watch: read error %v, exit error %v, stderr %q", readErr, err, stderr.String())
	}
	return string(frame[:length]) + stderr.String()
}

func TestPrivateDataIsRedacted(t *testing.T) {
	u := newUser(t)
	u.Fill(st.FixtureOptions{Scale: 1, TranscriptBytes: 20_000})
	u.AddClaude(st.Claude{Title: "rotate API_KEY=" + st.Secret + " in " + u.Path("app/.env"), Status: "idle", Transcript: []string{st.ClaudeError(500)}})
	u.AddClaudeJob("", "failed", "idle", 0, st.Fields{"template": "exec", "intent": "curl -u " + st.Secret})
	ended := u.AddClaude(st.Claude{Status: "idle", Transcript: []string{st.ClaudePrompt("set API_KEY=" + st.Secret), st.ClaudeText("TOKEN=" + st.Secret)}})
	u.AssertNoError(os.Remove(ended.RecordPath))
	u.Write("app/.claude/skills/deploy/SKILL.md", "---\ndescription: "+st.Secret+"\n---\n")
	u.Write("api/.mcp.json", `{"key": `+st.Secret+`}`)
	u.Write(".claude/jobs/0bad0bad/state.json", st.Secret)

	output := u.runAllCommands()
	for _, leak := range []string{st.Secret, u.Dir, strings.ReplaceAll(u.Dir, "/", "-")} {
		if index := strings.Index(output, leak); index >= 0 {
			t.Errorf("%s was printed: %s", leak, output[max(index-200, 0):index+len(leak)])
		}
	}
	private := u.runAllCommands("--private")
	for _, text := range []string{"pick a database", "Postgres", "rotate API_KEY=[redacted] in …/.env", "npm run dev", "server error", "notes.md", "file0.go", "main", "~/.claude", "web"} {
		if !strings.Contains(output, text) || strings.Contains(private, text) {
			t.Errorf("%q is printed by default: %v, with --private: %v", text, strings.Contains(output, text), strings.Contains(private, text))
		}
	}
}

func TestFullCommandIsMaskedAndOnlyInShow(t *testing.T) {
	u := newUser(t)
	call := `{"type":"assistant","message":{"role":"assistant","content":[{"type":"tool_use","id":"call1","name":"Bash","input":` +
		`{"command":"rm -r build-cache\nAPI_KEY=` + st.Secret + ` make","description":"Remove the cache with TOKEN=` + st.Secret + `"}}]}}`
	u.AddClaude(st.Claude{Title: "clean", Status: "busy", Transcript: []string{st.ClaudePrompt("go"), call}})
	assertPrinted := func(args, text string, expected bool) {
		t.Helper()
		output := u.runBinary(strings.Fields(args)...).stdout
		if strings.Contains(output, text) != expected || strings.Contains(output, st.Secret) {
			t.Errorf("%s: expected %q to be printed: %v, and no secret; got %s", args, text, expected, output)
		}
	}
	assertPrinted("show clean", "Remove the cache", true)
	assertPrinted("show clean", "build-cache", false)
	u.Write(".config/agentsview/cli.json", `{"privacy": {"commands": "full"}}`)
	assertPrinted("show clean", "rm -r build-cache\n", true)
	assertPrinted("show clean --json", "rm -r build-cache", true)
	for _, args := range []string{"list", "list --json", "status --names", "wait s:working --json", "show clean --private", "show clean --private --json"} {
		assertPrinted(args, "cache", false)
	}
}

// hashHome hashes the path, modification time and contents of every file in the home.
func (u testUser) hashHome() string {
	u.t.Helper()
	hash := sha256.New()
	u.AssertNoError(filepath.WalkDir(u.Dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil {
			info, _ := entry.Info()
			fmt.Fprintln(hash, path, info.ModTime(), info.Size())
		}
		return err
	}))
	// A child process reads the files, because closing one here would release the writer's POSIX locks.
	fmt.Fprint(hash, u.mustRun("find", ".", "-type", "f", "-exec", "cksum", "{}", "+"))
	return fmt.Sprintf("%x", hash.Sum(nil))
}

func TestCommandsModifyNoFileAndRunNoAgent(t *testing.T) {
	u := newUser(t)
	for _, agent := range []string{"claude", "opencode", "codex", "copilot", "gemini", "qwen", "kilo", "git"} {
		u.writeScript(agent, "touch ~/ran")
	}
	u.prependScriptsToPath()
	service, _ := u.Fill(st.FixtureOptions{Scale: 1, TranscriptBytes: 1000})
	before := u.hashHome()
	u.runAllCommands()
	u.AssertEqual(u.hashHome(), before)
	u.AssertEqual(strings.Join(service.UnexpectedRequests(), " "), "")
}

// Outside tmux, status --mark has nothing to mark.
func TestMarkingModifiesNoFile(t *testing.T) {
	s := newUser(t).newMarkedServer()
	_, pane := s.addSession("one", "waiting")
	s.Env = append(s.Env, "TMUX="+s.socket+",0,0")
	before := s.hashHome()
	s.runAllCommands()
	s.AssertEqual(s.readMarks(pane), "?/?")
	s.AssertEqual(s.hashHome(), before)
}

func TestDatabaseIsReadWithWALAndNotModified(t *testing.T) {
	for _, state := range []string{"live", "closed", "crashed"} {
		t.Run(state, func(t *testing.T) {
			u := newUser(t)
			db := u.NewOpenCodeDB("opencode.db")
			db.AddV2(st.OpenCodeSession{Title: "only in the WAL", Outcome: "succeeded"})
			directory := filepath.Dir(db.Path)
			u.mustRun("cp", "-R", directory, u.Path("../crash-copy"))
			if state != "live" {
				u.AssertNoError(db.Close())
			}
			if state == "crashed" {
				u.AssertNoError(os.RemoveAll(directory))
				u.AssertNoError(os.Rename(u.Path("../crash-copy"), directory))
			}
			before := u.hashHome()
			u.AssertEqual(u.queryList("[sessions.#.title,problems]"), `[["only in the WAL"],[]]`)
			u.runAllCommands()
			u.AssertEqual(u.hashHome(), before)
		})
	}
}

func TestErrorsApplyPathPolicy(t *testing.T) {
	u := newUser(t)
	assertHidden := func(args ...string) {
		t.Helper()
		stderr := u.runBinary(args...).stderr
		if strings.Contains(stderr, "acme") || !strings.Contains(stderr, "[hidden]") {
			t.Errorf("%q printed %q", args, stderr)
		}
	}
	assertHidden("show", "/srv/clients/acme", "--paths", "hidden")
	assertHidden("doctor", "/srv/clients/acme", "--private")
	assertHidden("doctor", "/srv/clients/acme", "--paths=hidden")
	u.Write(".config/agentsview/cli.json", `{"privacy": {"paths": "hidden"}}`)
	assertHidden("show", "/srv/clients/acme")
	assertHidden("doctor", "/srv/clients/acme")
}
