package marks

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"os"
	"os/exec"
	"strings"
	"time"

	"agentsview/report"
	"agentsview/sources"
	"agentsview/sources/internal/command"
	"agentsview/sources/panes/tmux"
)

// SupervisorArgument is the only argument of the process that calls SuperviseNotifyCommand.
const SupervisorArgument = "--supervise-notify-command"

const (
	notifyCommandTimeout = 10 * time.Second
	storeOutcomeTimeout  = 2 * time.Second
)

// A notifyJob is the standard input of a supervisor process.
type notifyJob struct {
	Command []string
	Input   string
	Socket  string // of the tmux server that stores the outcome
}

// startSupervisor passes job to a detached copy of this program, which enforces the timeout after status has exited.
// The copy does not inherit stdout, because tmux waits until that is closed.
func startSupervisor(machine *sources.Machine, job notifyJob) error {
	executable, err := os.Executable()
	if err != nil {
		return err
	}
	supervisor := exec.CommandContext(context.Background(), executable, SupervisorArgument)
	supervisor.Env = machine.Variables
	supervisor.SysProcAttr = newDetachedAttributes()
	input, err := supervisor.StdinPipe()
	if err != nil {
		return err
	}
	err = supervisor.Start()
	if err != nil {
		return err
	}
	return errors.Join(json.NewEncoder(input).Encode(job), input.Close(), supervisor.Process.Release())
}

// SuperviseNotifyCommand runs the job in input, and stores its outcome in tmux for doctor.
func SuperviseNotifyCommand(input io.Reader, environment sources.Environment) error {
	var job notifyJob
	err := json.NewDecoder(input).Decode(&job)
	if err != nil || len(job.Command) == 0 {
		return report.Malformed
	}
	failure := job.run(environment, notifyCommandTimeout)
	ctx, cancel := context.WithTimeout(context.Background(), storeOutcomeTimeout)
	defer cancel()
	return tmux.StoreNotifyOutcome(ctx, &sources.Machine{Environment: environment}, job.Socket, failure)
}

// run returns the zero value if the command succeeded.
func (j notifyJob) run(environment sources.Environment, timeout time.Duration) report.SetupProblem {
	ctx, cancel := context.WithTimeout(context.Background(), timeout)
	defer cancel()
	program := j.Command[0]
	relativePath, isInHome := strings.CutPrefix(program, "~/")
	if isInHome {
		program = environment.JoinHome(relativePath)
	}
	_, err := command.Run(ctx, environment.Variables, command.Command{Program: program, Args: j.Command[1:], Input: j.Input})
	exitCode, hasExited := errors.AsType[command.ExitError](err)
	switch {
	case err == nil:
		return report.SetupProblem{}
	case ctx.Err() != nil:
		return report.SetupProblem{Kind: report.NotifyTimedOut, Value: int(timeout.Seconds())}
	case hasExited:
		return report.SetupProblem{Kind: report.NotifyFailed, Value: int(exitCode)}
	}
	return report.SetupProblem{Kind: report.NotifyNotStarted}
}
