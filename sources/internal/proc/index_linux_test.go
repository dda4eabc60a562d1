package proc

import (
	"bufio"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"golang.org/x/sys/unix"
)

// withoutIndex hides processIndex, so a Table falls back to List.
type withoutIndex struct{ System }

func startChild(t testing.TB, command *exec.Cmd) {
	t.Helper()
	err := command.Start()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		_ = command.Process.Kill()
		_ = command.Wait()
	})
}

// A shell is a child process that prints one line for each command.
type shell struct {
	pid    int
	input  io.Writer
	output *bufio.Reader
}

func startShell(t *testing.T, program string) shell {
	t.Helper()
	command := exec.Command(program)
	input, _ := command.StdinPipe()
	output, _ := command.StdoutPipe()
	startChild(t, command)
	s := shell{command.Process.Pid, input, bufio.NewReader(output)}
	s.run(t, "echo")
	return s
}

func (s shell) run(t *testing.T, line string) {
	t.Helper()
	_, _ = io.WriteString(s.input, line+"\n")
	_, err := s.output.ReadString('\n')
	if err != nil {
		t.Fatal(err)
	}
}

func createShellSymlink(t *testing.T, name string) string {
	t.Helper()
	link := filepath.Join(t.TempDir(), name)
	err := os.Symlink("/bin/bash", link)
	if err != nil {
		t.Fatal(err)
	}
	return link
}

func collectPIDs(processes []Process, err error) []int {
	if err != nil {
		return nil
	}
	var pids []int
	for _, p := range processes {
		pids = append(pids, p.PID)
	}
	slices.Sort(pids)
	return pids
}

func TestIndexMatchesList(t *testing.T) {
	const name = "an) odd\nname"
	link := createShellSymlink(t, name)
	var expected []int
	for range 3 {
		expected = append(expected, startShell(t, link).pid)
	}
	// The subtest starts its child on a different thread.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	t.Run("from another thread", func(t *testing.T) {
		expected = append(expected, startShell(t, link).pid)
		slices.Sort(expected)
		isChild := func(p Process) bool { return p.Parent == os.Getpid() }
		for _, system := range []System{native{}, withoutIndex{native{}}} {
			table := NewTable(system)
			named, err := table.FilterByName(func(p Process) bool { return p.Name == name })
			named = slices.DeleteFunc(named, func(p Process) bool { return !isChild(p) })
			if !slices.Equal(collectPIDs(named, err), expected) {
				t.Errorf("%T: named %v, %v, expected %v", system, named, err, expected)
			}
			children := collectPIDs(table.Children(os.Getpid()))
			if !slices.Equal(children, expected) {
				t.Errorf("%T: children %v, expected %v", system, children, expected)
			}
		}
	})
}

func TestEveryNameIsReadAmongManyProcesses(t *testing.T) {
	processes := slices.Repeat([]namedProcess{{pid: os.Getpid()}}, maxNameReaders*namesPerReader+1)
	dir, err := os.Open("/proc")
	if err != nil {
		t.Fatal(err)
	}
	defer dir.Close()
	self, _ := native{}.Lookup(os.Getpid())
	err = readMissingNames(int(dir.Fd()), processes)
	if err != nil || slices.ContainsFunc(processes, func(p namedProcess) bool { return p.name != self.Name }) {
		t.Error("a name is missing", err)
	}
}

func TestNameCacheDetectsExec(t *testing.T) {
	s := startShell(t, "/bin/bash")
	var cache NameCache
	isFound := func() bool {
		table := NewTable(native{})
		table.NameCache = &cache
		return slices.Contains(collectPIDs(table.FilterByName(func(p Process) bool { return p.Name == "new-agent" })), s.pid)
	}
	for range 3 {
		if isFound() {
			t.Fatal("process matched before exec")
		}
	}
	s.run(t, "exec '"+createShellSymlink(t, "new-agent")+"' -c 'echo; read line'")
	// The kernel updates the CPU time of a running process only when it is descheduled.
	for !isSleeping(s.pid) {
		runtime.Gosched()
	}
	for range 3 {
		if !isFound() {
			t.Fatal("process not matched after exec")
		}
	}
}

func isSleeping(pid int) bool {
	stat, err := readSmallFile(unix.AT_FDCWD, joinProcPath(pid, "stat"))
	return err != nil || strings.Contains(stat, ") S ")
}

func BenchmarkFilterByName600Processes(b *testing.B) {
	for range 600 {
		startChild(b, exec.Command("sleep", "600"))
	}
	find := func(system System, cache *NameCache) func(*testing.B) {
		return func(b *testing.B) {
			for b.Loop() {
				table := NewTable(system)
				table.NameCache = cache
				_, _ = table.FilterByName(func(p Process) bool { return p.HasName("codex") })
			}
		}
	}
	b.Run("list", find(withoutIndex{native{}}, nil))
	b.Run("names", find(native{}, nil))
	b.Run("cached", find(native{}, &NameCache{}))
}
