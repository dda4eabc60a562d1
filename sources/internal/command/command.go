// Package command runs pane manager clients, ssh and notifyCommand. It is never used to run an agent.
package command

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"agentsview/report"
	"agentsview/sources"
	"agentsview/sources/internal/proc"
)

const (
	// MaxOutputBytes limits the size of a response from a pane manager or a remote host.
	MaxOutputBytes = 32 << 20
	// pipeCloseTimeout limits reading after the command exits, because a daemon
	// that it started may keep the pipe open indefinitely.
	pipeCloseTimeout = 100 * time.Millisecond
)

// A Command is a program with its arguments and environment variables.
type Command struct {
	Program string
	Args    []string
	Env     []string // appended to the environment passed to Run
	Input   string   // the standard input
}

// An ExitError is the non-zero exit code of a command.
type ExitError int

func (ExitError) Error() string { return report.Unavailable.Error() }
func (ExitError) Unwrap() error { return report.Unavailable }

// Run returns the standard output of c, which it looks up on the PATH in environment.
// Canceling ctx kills the command and its children.
func Run(ctx context.Context, environment []string, c Command) ([]byte, error) {
	program, err := findProgram(c.Program, sources.Environment{Variables: environment})
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	output := limitedBuffer{onOverflow: func() { cancel(report.TooLarge) }}
	child := exec.CommandContext(ctx, program, c.Args...)
	child.Env = append([]string{}, environment...) // non-nil, because nil inherits this process's environment
	child.Env = append(child.Env, c.Env...)
	if c.Input != "" {
		child.Stdin = strings.NewReader(c.Input)
	}
	child.Stdout = &output
	child.WaitDelay = pipeCloseTimeout
	proc.KillChildrenOnCancel(child)

	err = child.Run()
	exit, hasExited := errors.AsType[*exec.ExitError](err)
	switch {
	case err == nil, errors.Is(err, exec.ErrWaitDelay):
		return output.data.Bytes(), nil
	case ctx.Err() != nil:
		return nil, context.Cause(ctx)
	case hasExited:
		return nil, ExitError(exit.ExitCode())
	}
	return nil, report.Unavailable // the program exists but failed to start
}

// findProgram skips relative PATH entries, so that a project directory cannot supply the program.
func findProgram(program string, environment sources.Environment) (string, error) {
	if filepath.IsAbs(program) {
		return program, nil
	}
	path := cmp.Or(environment.Getenv("PATH"), environment.Getenv("Path")) // Windows uses "Path"
	for _, directory := range filepath.SplitList(path) {
		if !filepath.IsAbs(directory) {
			continue
		}
		found, err := exec.LookPath(filepath.Join(directory, program))
		if err == nil {
			return found, nil
		}
	}
	return "", report.NotInstalled
}

type limitedBuffer struct {
	data       bytes.Buffer
	onOverflow func()
}

func (b *limitedBuffer) Write(p []byte) (int, error) {
	if b.data.Len()+len(p) > MaxOutputBytes {
		b.onOverflow()
		return 0, report.TooLarge
	}
	return b.data.Write(p)
}
