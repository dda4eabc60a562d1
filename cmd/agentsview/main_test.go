//go:build unix

package main

import (
	"bytes"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"
	"github.com/tidwall/gjson"

	st "agentsview/sources/sourcetest"
)

var (
	update = flag.Bool("update", false, "rewrite the expected output in testdata")
	// binary is the path of the built executable, which every test runs in a scratch home.
	binary string
	// raceOptions is the value of GORACE for binary.
	raceOptions string
)

func TestMain(m *testing.M) {
	runtime.KeepAlive(main) // links the whole program, so that any change to it invalidates cached results
	os.Exit(buildAndRunTests(m))
}

func buildAndRunTests(m *testing.M) int {
	directory, err := os.MkdirTemp("", "agentsview")
	if err != nil {
		panic(err)
	}
	defer os.RemoveAll(directory)
	binary = filepath.Join(directory, programName)
	build := exec.Command("go", "build", "-race="+strconv.FormatBool(isRaceEnabled()), "-o", binary, ".")
	build.Env, build.Stderr = os.Environ(), os.Stderr
	if !isRaceEnabled() { // the race detector needs cgo
		build.Env = append(build.Env, "CGO_ENABLED=0")
	}
	if err := build.Run(); err != nil {
		panic(err)
	}
	// Reports go to files, because tmux and the shells discard stderr. By default, each exit sleeps for 1 s.
	raceOptions = "atexit_sleep_ms=0 log_path=" + filepath.Join(directory, "race")
	exitCode := m.Run()
	reportPaths, _ := filepath.Glob(filepath.Join(directory, "race.*"))
	for _, path := range reportPaths {
		text, _ := os.ReadFile(path)
		fmt.Fprintf(os.Stderr, "data race in the agentsview binary:\n%s", text)
		exitCode = 1
	}
	return exitCode
}

func isRaceEnabled() bool {
	info, ok := debug.ReadBuildInfo()
	return ok && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
}

func TestScripts(t *testing.T) {
	testscript.Run(t, testscript.Params{
		Dir: "testdata", UpdateScripts: *update, RequireExplicitExec: true,
		Setup: func(env *testscript.Env) error {
			env.Setenv("HOME", env.WorkDir)
			env.Setenv("GORACE", raceOptions)
			env.Setenv("PATH", filepath.Dir(binary)+":"+env.Getenv("PATH"))
			return nil
		},
	})
}

// A testUser runs programs in a scratch home with a clean environment.
type testUser struct {
	*st.Home
	t *testing.T
}

func newUser(t *testing.T) testUser {
	home := st.New(t)
	home.Env = append(home.Env, "GORACE="+raceOptions)
	return testUser{home, t}
}

// requirePrograms skips the test if a program is missing, or fails it if AGENTSVIEW_TEST_ALL is set.
func requirePrograms(t *testing.T, programs ...string) {
	t.Helper()
	for _, program := range programs {
		if _, err := exec.LookPath(program); err != nil && os.Getenv("AGENTSVIEW_TEST_ALL") != "" {
			t.Fatal(program + " is not installed")
		} else if err != nil {
			t.Skip(program + " is not installed")
		}
	}
}

func (u testUser) newCommand(program string, args ...string) *exec.Cmd {
	command := exec.CommandContext(u.t.Context(), program, args...)
	command.Env, command.Dir, command.WaitDelay = u.Env, u.Dir, time.Second
	return command
}

type commandResult struct {
	stdout, stderr string
	status         int
}

func runToCompletion(command *exec.Cmd) commandResult {
	var stdout, stderr bytes.Buffer
	command.Stdout, command.Stderr = &stdout, &stderr
	if err := command.Run(); command.ProcessState == nil {
		return commandResult{"", err.Error(), -1}
	}
	return commandResult{stdout.String(), stderr.String(), command.ProcessState.ExitCode()}
}

func (u testUser) runBinary(args ...string) commandResult {
	return runToCompletion(u.newCommand(binary, args...))
}

// mustRun fails the test unless program exits with status 0, and returns stdout without the final newline.
func (u testUser) mustRun(program string, args ...string) string {
	u.t.Helper()
	r := runToCompletion(u.newCommand(program, args...))
	if r.status != 0 {
		u.t.Fatalf("%s %q: %+v", program, args, r)
	}
	return strings.TrimSuffix(r.stdout, "\n")
}

// runStatus uses a long timeout, so that the result does not depend on machine load.
func (u testUser) runStatus(args ...string) string {
	u.t.Helper()
	return u.mustRun(binary, append([]string{"status", "--timeout=10s"}, args...)...)
}

// queryList returns the raw JSON at a gjson path in the output of list --json.
func (u testUser) queryList(path string, args ...string) string {
	u.t.Helper()
	return gjson.Get(u.mustRun(binary, append([]string{"list", "--json", "--timeout=10s"}, args...)...), path).Raw
}

// waitUntilContains polls readText until the result contains all parts, and returns that result.
func (u testUser) waitUntilContains(readText func() string, parts ...string) string {
	u.t.Helper()
	for deadline := time.Now().Add(20 * time.Second); ; time.Sleep(25 * time.Millisecond) {
		actual, missing := readText(), ""
		for _, part := range parts {
			if !strings.Contains(actual, part) {
				missing = part
			}
		}
		if missing == "" {
			return actual
		}
		if time.Now().After(deadline) {
			u.t.Fatalf("timed out waiting for %q in:\n%s", missing, actual)
		}
	}
}

// updateRecord atomically merges fields into the record of c.
func (u testUser) updateRecord(c st.Claude, fields st.Fields) {
	u.t.Helper()
	data, err := os.ReadFile(c.RecordPath)
	u.AssertNoError(err)
	record, _ := gjson.ParseBytes(data).Value().(map[string]any)
	u.AssertNoError(os.Rename(u.Write("../record", st.Fields(record).With(fields).String()), c.RecordPath))
}

func (u testUser) writeScript(name, text string) {
	u.t.Helper()
	u.AssertNoError(os.Chmod(u.Write("../bin/"+name, "#!/bin/sh\n"+text+"\n"), 0o755))
}

// prependScriptsToPath puts the directory of writeScript first in PATH.
func (u testUser) prependScriptsToPath() {
	u.Env = append(u.Env, "PATH="+u.Path("../bin")+":"+os.Getenv("PATH"))
}
