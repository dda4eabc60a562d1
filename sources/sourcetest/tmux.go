package sourcetest

import (
	"context"
	"fmt"
	"io"
	"os/exec"
	"strconv"
	"strings"
	"time"

	"agentsview/sources/internal/disk"
	"agentsview/sources/internal/proc"
)

const tmuxTimeout = 20 * time.Second

// StartTmux starts a server on a private socket and adds TMUX to h.Env. Spawn then starts each process in a pane.
func (h *Home) StartTmux() {
	h.t.Helper()
	h.tmuxSocket = h.Path("../tmux")
	ctx, stop := context.WithCancel(context.Background())
	server := exec.CommandContext(ctx, "tmux", "-D", "-S", h.tmuxSocket, "-f", "/dev/null")
	server.Env = h.Env
	server.Dir = h.Dir
	proc.KillChildrenOnCancel(server)
	h.t.Cleanup(func() {
		stop()
		_ = server.Wait()
	})
	h.AssertNoError(server.Start())
	startTime := time.Now()
	for !disk.Exists(h.tmuxSocket) && time.Since(startTime) < tmuxTimeout {
		time.Sleep(10 * time.Millisecond)
	}
	h.RunTmux("new-session", "-d", "-x", "160", "-y", "50", "cat")
	h.Env = append(h.Env, fmt.Sprintf("TMUX=%s,%d,0", h.tmuxSocket, server.Process.Pid))
}

// RunTmux runs a tmux command on the home's server, and returns its trimmed output.
func (h *Home) RunTmux(args ...string) string {
	h.t.Helper()
	ctx, stop := context.WithTimeout(context.Background(), tmuxTimeout)
	defer stop()
	command := exec.CommandContext(ctx, "tmux", append([]string{"-N", "-S", h.tmuxSocket}, args...)...)
	command.Env = h.Env
	output, err := command.CombinedOutput()
	if err != nil {
		h.t.Fatal("tmux ", args[0], ": ", err, ": ", string(output))
	}
	return strings.TrimSpace(string(output))
}

// spawnInPane is Spawn in a new window. tmux passes no descriptors, so the shell reopens each file at the same offset.
func (h *Home) spawnInPane(launch SpawnOptions, shell, script string) *Process {
	h.t.Helper()
	const firstDescriptor = 3
	for i, file := range launch.InheritedFiles {
		offset, err := file.Seek(0, io.SeekCurrent)
		h.AssertNoError(err)
		script += fmt.Sprintf("exec %[1]d<>'%[2]s'; dd bs=1 skip=%[3]d count=0 <&%[1]d; ", firstDescriptor+i, file.Name(), offset)
		h.AssertNoError(file.Close())
	}
	if launch.Title != "" {
		script += `printf '\033]2;%s\007' '` + launch.Title + "'; "
	}
	script += "tmux wait-for -S ready; read -r line"
	window := []string{"new-window", "-d", "-P", "-F", "#{pane_pid}", "-c", h.MakeDirectory(launch.Directory), shell, "-c", script, "sh"}
	pid, err := strconv.Atoi(h.RunTmux(append(window, launch.Args...)...))
	h.AssertNoError(err)
	h.RunTmux("wait-for", "ready")
	return &Process{PID: pid}
}
