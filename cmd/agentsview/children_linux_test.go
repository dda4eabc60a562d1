package main

import (
	"fmt"
	"os"
	"strings"
	"syscall"
	"testing"
)

func TestSignalKillsSSHChild(t *testing.T) {
	for _, signal := range []syscall.Signal{syscall.SIGINT, syscall.SIGHUP, syscall.SIGKILL} {
		u := newUser(t)
		u.writeScript("ssh", "echo $$ > ~/pids; exec sleep 60")
		u.prependScriptsToPath()
		command := u.newCommand(binary, "list", "--remote=stalled", "--timeout=1m")
		u.AssertNoError(command.Start())
		pids := u.waitForPIDs()
		u.AssertNoError(command.Process.Signal(signal))
		_ = command.Wait()
		u.waitUntilExited(pids)
	}
}

// The mock runs in its own session, so it is checked by PID. Its child stands for a ProxyCommand.
func TestTimeoutKillsSSHAndItsChildren(t *testing.T) {
	u := newUser(t)
	u.writeScript("ssh", "sleep 60 & echo $$ $! > ~/pids; wait")
	u.prependScriptsToPath()
	u.AssertEqual(u.queryList("problems.#.[source,kind]", "--remote=stalled", "--timeout=2s"), `[["stalled","timeout"]]`)
	u.waitUntilExited(u.waitForPIDs())
}

// waitForPIDs returns the PIDs that a mock writes to ~/pids.
func (u testUser) waitForPIDs() []string {
	u.t.Helper()
	return strings.Fields(u.waitUntilContains(func() string {
		data, _ := os.ReadFile(u.Path("pids"))
		return string(data)
	}, "\n"))
}

func (u testUser) waitUntilExited(pids []string) {
	u.t.Helper()
	for _, pid := range pids {
		u.waitUntilContains(func() string {
			commandLine, _ := os.ReadFile("/proc/" + pid + "/cmdline") // empty for a zombie too
			return fmt.Sprintf("process %s has cmdline %q", pid, commandLine)
		}, `cmdline ""`)
	}
}
