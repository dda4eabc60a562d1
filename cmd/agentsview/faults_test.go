//go:build unix

package main

import (
	"database/sql"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	st "agentsview/sources/sourcetest"
)

func TestConcurrentRunsTimeOutOnStalledService(t *testing.T) {
	u := newUser(t)
	u.StartOpenCodeService("app").Stall()
	u.AddClaude(st.Claude{Status: "busy"})
	u.AddClaude(st.Claude{Status: "waiting"})
	var runs sync.WaitGroup
	for range 50 {
		runs.Go(func() {
			if r := u.runBinary("status", "--timeout=2s"); r != (commandResult{stdout: "?1 ◐1 ⚠opencode\n"}) {
				t.Errorf("got %+v", r)
			}
		})
	}
	runs.Wait()
	u.AssertEqual(u.mustRun(binary, "status", "h:opencode")[:len("⚠opencode")], "⚠opencode") // with the default timeout
	u.waitUntilContains(func() string { return u.mustRun(binary, "doctor", "--timeout=300ms") }, "service.json: timeout", "raise --timeout")
}

func TestReadsDoNotBlockWriterWithoutBusyTimeout(t *testing.T) {
	for _, reopens := range []bool{false, true} {
		u := newUser(t)
		db := u.NewOpenCodeDB("opencode.db")
		db.AddV2(st.OpenCodeSession{Outcome: "succeeded"})
		u.AssertNoError(db.Close())
		writer, err := sql.Open("sqlite", db.Path)
		u.AssertNoError(err)
		if reopens {
			writer.SetMaxIdleConns(0)
		}
		var stop atomic.Bool
		var writing sync.WaitGroup
		writing.Go(func() {
			for !stop.Load() {
				if _, err := writer.Exec("UPDATE session_v2 SET time_updated=time_updated+1"); err != nil {
					t.Errorf("reopens=%v: write failed: %v", reopens, err)
					return
				}
			}
		})
		const readCount = 150
		successCount := 0
		for range readCount {
			switch line := u.runStatus(); {
			case line == "✓1":
				successCount++
			case !strings.HasSuffix(line, "⚠opencode"):
				t.Errorf("got %q, expected the session or a warning", line)
			}
		}
		t.Logf("reopens=%v: %d of %d reads succeeded", reopens, successCount, readCount)
		if successCount < readCount/10 { // a read may fail while the writer reopens the database
			t.Errorf("reopens=%v: too few reads succeeded to compete with the writer", reopens)
		}
		stop.Store(true)
		writing.Wait()
		u.AssertNoError(writer.Close())
	}
}

func TestNonRegularFilesDoNotBlock(t *testing.T) {
	paths := []string{
		st.RegistrationPath, ".local/share/opencode/opencode.db", ".config/opencode/cli.json", ".config/opencode/zellij.json", ".config/herdr/herdr.sock",
		".claude/jobs/0123abcd/state.json", ".claude/jobs/pins.json", ".claude/settings.json", ".claude/skills/a/SKILL.md", ".claude/agents",
		".codex/thread-writer-locks", ".codex/config.toml", "app/.git/HEAD",
	}
	for kind, createFile := range map[string]func(u testUser, path string){
		"FIFO":          func(u testUser, path string) { u.AssertNoError(syscall.Mkfifo(path, 0o644)) },
		"dangling link": func(u testUser, path string) { u.Symlink(path, "nowhere") },
		"link loop":     func(u testUser, path string) { u.Symlink(path, filepath.Base(path)) },
		"device":        func(u testUser, path string) { u.Symlink(path, "/dev/zero") },
		"directory":     func(u testUser, path string) { u.MakeDirectory(path) },
	} {
		t.Run(kind, func(t *testing.T) {
			u := newUser(t)
			c := u.AddClaude(st.Claude{Title: "t", Status: "busy"})
			for _, path := range append(paths, c.TranscriptPath) {
				u.MakeDirectory(filepath.Dir(path))
				createFile(u, u.Path(path))
			}
			if output := u.runAllCommands(); strings.Contains(output, "timeout") || strings.Contains(output, `"kind":"internal"`) {
				t.Error(output)
			}
			u.AssertEqual(u.queryList("sessions.#.state"), `["working"]`)
		})
	}
}

func TestFIFOAsWALDoesNotBlock(t *testing.T) {
	u := newUser(t)
	db := u.NewOpenCodeDB("opencode.db")
	db.AddV2(st.OpenCodeSession{})
	u.AssertNoError(db.Close())
	u.AssertNoError(syscall.Mkfifo(db.Path+"-wal", 0o644))
	u.AssertNoError(syscall.Mkfifo(db.Path+"-shm", 0o644))
	u.AssertEqual(u.queryList("problems.#.kind"), `["unreadable"]`)
}

func TestReadOnlyHomeWithUnreadableFile(t *testing.T) {
	u := newUser(t)
	u.AddClaudeJob("good", "done", "idle", 0, nil)
	locked := u.Path(".claude/jobs/" + u.AddClaudeJob("locked", "done", "idle", 0, nil) + "/state.json")
	db := u.NewOpenCodeDB("opencode.db")
	db.AddV2(st.OpenCodeSession{Outcome: "failed"})
	u.AssertNoError(db.Close())
	u.mustRun("cp", binary, u.Path("../agentsview"))
	u.mustRun("chmod", "-R", "a=rX", u.Path(".."))
	t.Cleanup(func() { _ = exec.Command("chmod", "-R", "u+w", u.Path("..")).Run() })
	u.AssertNoError(os.Chmod(locked, 0))
	command := u.newCommand(u.Path("../agentsview"), "status", "--timeout=10s")
	if os.Getuid() == 0 { // root bypasses file permissions
		const unprivilegedID = 65534
		command.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: unprivilegedID, Gid: unprivilegedID}}
	}
	u.AssertEqual(runToCompletion(command).stdout, "✗1 ✓1 ⚠claude\n")
}

func TestUnsetHomeIsReported(t *testing.T) {
	u := newUser(t)
	u.AddClaude(st.Claude{Status: "busy"})
	u.Env = []string{"CLAUDE_CONFIG_DIR=" + u.Path(".claude")}
	u.AssertEqual(u.queryList("[sessions.#,problems]"), `[1,[{"source":"settings","kind":"no-home"}]]`)
}

func TestBrokenPipePrintsNoError(t *testing.T) {
	u := newUser(t)
	reader, writer, err := os.Pipe()
	u.AssertNoError(err)
	u.AssertNoError(reader.Close())
	defer writer.Close()
	for _, name := range []string{"list", "watch"} {
		var stderr strings.Builder
		command := u.newCommand(binary, name, "--demo")
		command.Stdout, command.Stderr = writer, &stderr
		u.AssertEqual(fmt.Sprint(command.Run())+stderr.String(), "signal: broken pipe")
	}
}

func TestFutureTimestampsAreIncluded(t *testing.T) {
	u, futureMillis := newUser(t), time.Now().Add(time.Hour).UnixMilli()
	u.AddClaude(st.Claude{Title: "t", Status: "waiting", Fields: st.Fields{"startedAt": futureMillis, "statusUpdatedAt": futureMillis}})
	u.AddClaudeJob("job", "done", "idle", -time.Hour, nil)
	db, service := u.NewOpenCodeDB("opencode.db"), u.StartOpenCodeService("app")
	service.RunTurns(db.AddV2(st.OpenCodeSession{Claimed: true, Age: -time.Hour}))
	u.SetAge(st.RegistrationPath, -time.Hour)
	u.AssertEqual(u.runStatus("--names"), "?1 ◐1 ✓1 · t 0m")
}

func TestLargeTranscriptUsesBoundedMemory(t *testing.T) {
	if isRaceEnabled() {
		t.Skip("the race detector's shadow memory exceeds the limit")
	}
	u := newUser(t)
	c := u.AddClaude(st.Claude{Title: "t", Status: "idle"})
	line := st.ClaudeCall("1", "Write", st.Fields{"content": strings.Repeat("0123456789", 1<<20)})
	for range 20 {
		u.Append(c.TranscriptPath, line)
	}
	// ulimit -d limits writable memory, which loading the transcript would exceed.
	output := u.mustRun("sh", "-c", `ulimit -d 131072; exec "$0" harness t --preset all --json --timeout 60s`, binary)
	u.AssertEqual(gjson.Get(output, "[used.tool_calls,problems]").Raw, "[20,[]]")
}
