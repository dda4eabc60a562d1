package main

import (
	"errors"
	"os"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	st "agentsview/sources/sourcetest"
)

func TestSignalEndsCommandWithBlockedOutput(t *testing.T) {
	for _, commandLine := range []string{"watch", "watch --json", "wait s:working"} {
		for _, signal := range []syscall.Signal{syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP} {
			t.Run(commandLine+" "+signal.String(), func(t *testing.T) {
				t.Parallel()
				u := newUser(t)
				u.AddClaude(st.Claude{Status: "busy"})
				u.Write(".config/opencode/zellij.json", "{}") // malformed, so watch --json writes a warning
				terminal := u.openStoppedTerminal()
				command := u.newCommand(binary, strings.Fields(commandLine)...)
				command.Env = append(command.Environ(), "TERM=xterm")
				command.Stdin, command.Stdout, command.Stderr = terminal, terminal, terminal
				u.AssertNoError(command.Start())
				t.Cleanup(func() {
					_ = command.Process.Kill()
					_ = command.Wait()
				})
				u.waitUntilContains(func() string { return describeOutput(terminal) }, "is blocked")
				u.AssertNoError(command.Process.Signal(signal))
				u.waitUntilExited([]string{strconv.Itoa(command.Process.Pid)})

				modes, err := unix.IoctlGetTermios(int(terminal.Fd()), unix.TCGETS)
				u.AssertNoError(err)
				if modes.Lflag&unix.ICANON == 0 {
					t.Error("the terminal is still in raw mode")
				}
			})
		}
	}
}

// openStoppedTerminal returns a pseudoterminal whose output is suspended, as after Ctrl-S.
func (u testUser) openStoppedTerminal() *os.File {
	controller, err := os.OpenFile("/dev/ptmx", os.O_RDWR|syscall.O_NOCTTY, 0)
	u.AssertNoError(err)
	u.t.Cleanup(func() { _ = controller.Close() })
	u.AssertNoError(unix.IoctlSetPointerInt(int(controller.Fd()), unix.TIOCSPTLCK, 0))
	number, err := unix.IoctlGetUint32(int(controller.Fd()), unix.TIOCGPTN)
	u.AssertNoError(err)
	terminal, err := os.OpenFile("/dev/pts/"+strconv.Itoa(int(number)), os.O_RDWR|syscall.O_NOCTTY, 0)
	u.AssertNoError(err)
	u.t.Cleanup(func() { _ = terminal.Close() })
	u.AssertNoError(unix.IoctlSetInt(int(terminal.Fd()), unix.TCXONC, unix.TCOOFF))
	return terminal
}

// describeOutput detects a blocked writer, which holds the terminal's write lock: an empty non-blocking write then fails.
func describeOutput(terminal *os.File) string {
	descriptor, err := unix.Open(terminal.Name(), unix.O_WRONLY|unix.O_NOCTTY|unix.O_NONBLOCK|unix.O_CLOEXEC, 0)
	if err != nil {
		return err.Error()
	}
	defer unix.Close(descriptor)
	_, err = unix.Write(descriptor, nil)
	if errors.Is(err, unix.EAGAIN) {
		return "a writer is blocked"
	}
	return "no writer is waiting"
}
