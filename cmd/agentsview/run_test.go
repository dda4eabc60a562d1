//go:build unix

package main

import (
	"bytes"
	"errors"
	"os"
	"strconv"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	st "agentsview/sources/sourcetest"
)

// runInProcess calls run directly, with only the environment of u.
func (u testUser) runInProcess(workingDirectory func() (string, error), args ...string) commandResult {
	var stdout, stderr bytes.Buffer
	status := run(args, &process{
		In: &bytes.Buffer{}, Out: &stdout, Err: &stderr,
		Variables: u.Env, Home: u.Dir,
		now:                 time.Now,
		getWorkingDirectory: workingDirectory,
	})
	return commandResult{stdout.String(), stderr.String(), status}
}

func TestHelpAndVersionDoNotCallExit(t *testing.T) {
	u := newUser(t)
	for _, args := range [][]string{{"--help"}, {"show", "--help"}, {"--version"}} {
		r := u.runInProcess(nil, args...)
		if r.status != 0 || r.stdout == "" || r.stderr != "" {
			t.Errorf("%q returned %+v", args, r)
		}
	}
}

func TestDefaultTimeoutDependsOnFormat(t *testing.T) {
	u := newUser(t)
	for outputFormat, timeout := range map[string]time.Duration{"prompt": promptTimeout, "tmux": statusBarTimeout, "waybar": statusBarTimeout} {
		synctest.Test(t, func(t *testing.T) {
			unblock := make(chan struct{})
			defer close(unblock)
			blockingGetwd := func() (string, error) {
				<-unblock
				return "", errors.New("too late")
			}
			startTime := time.Now()
			r := u.runInProcess(blockingGetwd, "status", "--project", "--format", outputFormat)
			if time.Since(startTime) != timeout/2 || r.status != exitFailure {
				t.Errorf("%s returned %+v after %v", outputFormat, r, time.Since(startTime))
			}
		})
	}
}

func TestStartupDoesNotReadUserDirs(t *testing.T) {
	u := newUser(t)
	u.AddClaude(st.Claude{Status: "busy"})
	u.AssertNoError(syscall.Mkfifo(u.MakeDirectory(".config")+"/user-dirs.dirs", 0o644))
	u.AssertEqual(u.runStatus(), "◐1")
}

func TestFlagValueIsNotParsedAsCommand(t *testing.T) {
	u := newUser(t)
	u.AddClaude(st.Claude{Status: "busy", Directory: "harness"})
	u.waitUntilContains(func() string { return u.mustRun(binary, "--cwd", "harness") }, "1 working")
	u.AssertEqual(u.mustRun(binary, "--cwd", "harness", "--timeout", "10s", "status"), "◐1")
}

func TestWaitNextIgnoresInitialState(t *testing.T) {
	u := newUser(t)
	c := u.AddClaude(st.Claude{Title: "t", Status: "waiting", Fields: st.Fields{"waitingFor": "permission prompt"}})
	u.AssertEqual(strconv.Itoa(u.runBinary("wait", "--next", "s:awaiting", "--within=300ms").status), "124")

	results := make(chan commandResult)
	go func() { results <- u.runBinary("wait", "--next", "s:awaiting", "--within=60s") }()
	for {
		select {
		case r := <-results:
			u.AssertEqual(strconv.Itoa(r.status), "0")
			return
		case <-time.After(100 * time.Millisecond):
			u.updateRecord(c, st.Fields{"statusUpdatedAt": time.Now().UnixMilli()}) // a new permission request
		}
	}
}

func TestWaitFailsOnlyIfIDIsKnownAbsent(t *testing.T) {
	u := newUser(t)
	u.Write(".claude/jobs/0badf00d/state.json", "")
	u.AssertEqual(strconv.Itoa(u.runBinary("wait", "id:deadbeef", "--read-timeout=10s", "--within=60s").status), "1")
	u.AssertEqual(strconv.Itoa(u.runBinary("wait", "id:0badf00d", "s:done", "--within=1s").status), "124")
}

func TestWatchExitsWhenStdoutIsClosed(t *testing.T) {
	u := newUser(t)
	reader, writer, err := os.Pipe()
	u.AssertNoError(err)
	defer writer.Close()
	command := u.newCommand(binary, "watch", "--json", "--interval=50ms")
	command.Stdout = writer
	u.AssertNoError(command.Start())
	u.AssertNoError(reader.Close())
	u.AssertNoError(command.Wait())
}

func TestViaFilterAndHideSetting(t *testing.T) {
	u := newUser(t)
	u.AddClaude(st.Claude{Title: "mine", Status: "busy"})
	u.AddClaude(st.Claude{Title: "helper", Status: "busy", Fields: st.Fields{"entrypoint": "sdk-ts"}})
	u.AddClaude(st.Claude{Title: "scratch pad", Status: "busy"})
	u.AssertEqual(u.queryList("sessions.#.title", "via:sdk,editor"), `["helper"]`)
	u.Write(".config/agentsview/cli.json", `{"hide": ["via:sdk", "h:claude n:scratch"]}`)
	u.AssertEqual(u.queryList("sessions.#.title"), `["mine"]`)
	u.AssertEqual(u.runStatus(), "◐1")
	u.AssertEqual(u.queryList("sessions.#(hidden==true)#|#", "--all"), "2")
}
