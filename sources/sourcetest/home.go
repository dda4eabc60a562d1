// Package sourcetest builds temporary home directories for tests and the benchmark, with real files,
// processes, databases and loopback servers in each agent's format.
package sourcetest

import (
	"bufio"
	"context"
	"encoding/json"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"time"

	"agentsview/sources/internal/disk"
	"agentsview/sources/internal/proc"
)

// Secret is the canary value in every fixture field that must never be printed.
const Secret = "CANARY7f3a"

// T is the subset of testing.TB that the benchmark also implements.
type T interface {
	Helper()
	Fatal(args ...any)
	Skip(args ...any)
	Cleanup(func())
}

// Fields are a JSON object.
type Fields map[string]any

// With returns a copy of f, overridden by others. A nil value deletes its key.
func (f Fields) With(others Fields) Fields {
	merged := maps.Clone(f)
	for key, value := range others {
		merged[key] = value
		if value == nil {
			delete(merged, key)
		}
	}
	return merged
}

func (f Fields) String() string {
	var out strings.Builder
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(f)
	if err != nil {
		panic(err)
	}
	return strings.TrimSuffix(out.String(), "\n")
}

func quoteJSON(text string) string {
	return strings.TrimSuffix(strings.TrimPrefix(Fields{"": text}.String(), `{"":`), "}")
}

// A Home is a temporary home directory and its environment variables.
type Home struct {
	Dir string
	Env []string
	// Processes, if set, replaces the system's process table. Now, if set, is a fixed current time.
	Processes proc.System
	Now       time.Time
	// Timeout is one minute by default, so that tests do not depend on load. Tests of timeouts shorten it.
	Timeout    time.Duration
	ExtraHomes map[string][]string // by agent name, as in the settings

	t          T
	root       string
	serial     int
	tmuxSocket string // if set, Spawn starts processes in panes of this server
}

// New creates an empty home under /tmp, because the length of a socket path is limited.
func New(t T) *Home {
	t.Helper()
	h := &Home{t: t, Timeout: time.Minute}
	root, err := os.MkdirTemp("/tmp", "av")
	h.AssertNoError(err)
	t.Cleanup(func() { _ = os.RemoveAll(root) })
	h.root, err = filepath.EvalSymlinks(root)
	h.AssertNoError(err)
	h.Dir = filepath.Join(h.root, "home")
	h.Env = []string{"HOME=" + h.MakeDirectory(""), "PATH=" + os.Getenv("PATH"), "LANG=C.UTF-8", "TMUX_TMPDIR=" + h.root}
	return h
}

// AssertNoError fails the test if err is not nil.
func (h *Home) AssertNoError(err error) {
	h.t.Helper()
	if err != nil {
		h.t.Fatal(err)
	}
}

// Path resolves name relative to the home. A name that starts with ../ is also removed at cleanup.
func (h *Home) Path(name string) string { return disk.ResolvePath(h.Dir, name) }

// MakeDirectory creates a directory and its parents, and returns its path.
func (h *Home) MakeDirectory(name string) string {
	h.t.Helper()
	h.AssertNoError(os.MkdirAll(h.Path(name), 0o755))
	return h.Path(name)
}

// Write creates a file and its parent directories, and returns its path.
func (h *Home) Write(name, text string) string {
	h.t.Helper()
	h.AssertNoError(writeFile(h.Path(name), []byte(text)))
	return h.Path(name)
}

// Symlink creates a symbolic link to target, and returns its path.
func (h *Home) Symlink(name, target string) string {
	h.t.Helper()
	h.MakeDirectory(filepath.Dir(h.Path(name)))
	h.AssertNoError(os.Symlink(target, h.Path(name)))
	return h.Path(name)
}

// SetAge sets the modification time of a file to age before now.
func (h *Home) SetAge(name string, age time.Duration) {
	h.t.Helper()
	h.AssertNoError(os.Chtimes(h.Path(name), time.Now().Add(-age), time.Now().Add(-age)))
}

// InitRepository creates a .git/HEAD that refers to branch, and returns the path of the checkout.
func (h *Home) InitRepository(name, branch string) string {
	h.Write(filepath.Join(name, ".git/HEAD"), "ref: refs/heads/"+branch+"\n")
	return h.Path(name)
}

func (h *Home) nextSerial() int {
	h.serial++
	return h.serial
}

// A Process is an idle child process.
type Process struct {
	PID     int
	command *exec.Cmd
}

// A SpawnOptions specifies how a Process appears in the process table.
type SpawnOptions struct {
	Name           string
	Args           []string
	Directory      string
	InheritedFiles []*os.File // inherited by the process, and closed by Spawn
	ReadPath       string     // a path that the process opens for reading
	Children       []string   // shell commands to run in the background
	Title          string     // the title of its tmux pane
}

// Spawn starts a process that exits with the test, even if the test binary is killed.
func (h *Home) Spawn(launch SpawnOptions) *Process {
	h.t.Helper()
	shell := "/bin/sh"
	if launch.Name != "" {
		shell = h.copyShell(launch.Name)
	}
	script := ""
	if launch.ReadPath != "" {
		script = "exec 9<'" + launch.ReadPath + "'; "
	}
	for _, child := range launch.Children {
		script += child + " & children=\"$children $!\"; "
	}
	if h.tmuxSocket != "" {
		return h.spawnInPane(launch, shell, script)
	}
	command := exec.CommandContext(context.Background(), shell, append([]string{"-c", script + "echo; read -r line; kill $children 2>/dev/null", "sh"}, launch.Args...)...)
	command.Env = h.Env
	command.Dir = h.MakeDirectory(launch.Directory)
	command.ExtraFiles = launch.InheritedFiles
	proc.KillChildrenOnCancel(command) // also detaches it from the controlling terminal
	input, err := command.StdinPipe()
	h.AssertNoError(err)
	output, err := command.StdoutPipe()
	h.AssertNoError(err)
	h.AssertNoError(command.Start())
	_, err = bufio.NewReader(output).ReadByte()
	h.AssertNoError(err)
	for _, file := range launch.InheritedFiles {
		_ = file.Close()
	}
	if len(launch.Children) > 0 {
		time.Sleep(100 * time.Millisecond) // lets the children call exec
	}
	h.t.Cleanup(func() {
		_ = input.Close()
		_ = command.Wait()
	})
	return &Process{command.Process.Pid, command}
}

// copyShell returns a copy of the shell with the given name. macOS would name the process of a symbolic link
// after its target.
func (h *Home) copyShell(name string) string {
	h.t.Helper()
	original := "/bin/sh"
	if runtime.GOOS == "darwin" {
		original = "/bin/bash" // on macOS, sh executes another shell, which changes the process name
	}
	shell := h.Path("../names/" + name)
	if !disk.Exists(shell) {
		h.MakeDirectory(filepath.Dir(shell))
		// If this process wrote the file, another test's child could inherit the descriptor and cause ETXTBSY.
		h.AssertNoError(exec.CommandContext(context.Background(), "cp", original, shell).Run())
	}
	return shell
}

// Kill sends SIGKILL and waits for the process to exit.
func (p *Process) Kill() {
	_ = p.command.Process.Kill()
	_ = p.command.Wait()
}

func (h *Home) openForAppend(path string) *os.File {
	h.t.Helper()
	h.MakeDirectory(filepath.Dir(path))
	file, err := os.OpenFile(path, os.O_RDWR|os.O_APPEND|os.O_CREATE, 0o644)
	h.AssertNoError(err)
	return file
}

// Append adds lines to a file.
func (h *Home) Append(name string, lines ...string) {
	h.t.Helper()
	file := h.openForAppend(h.Path(name))
	_, err := file.WriteString(strings.Join(lines, "\n") + "\n")
	h.AssertNoError(err)
	h.AssertNoError(file.Close())
}
