// Command agentsview reports which coding agents are awaiting input, working,
// running a background shell or done.
package main

import (
	"errors"
	"os"
	"runtime/debug"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/adrg/xdg"

	"agentsview/cmd/internal/console"
	"agentsview/cmd/internal/xdgguard"
	"agentsview/report/redact"
	"agentsview/sources"
	"agentsview/sources/marks"
)

// gcPercent delays the first collection until the heap is 8 MB, which status does not reach in the desktop benchmark.
const gcPercent = 200

// historyGCPercent limits the peak memory of --all, which holds every session.
const historyGCPercent = 25

func main() {
	debug.SetGCPercent(gcPercent)
	xdgguard.Restore()
	home, _ := os.UserHomeDir() // an empty home is reported as a NoHome problem
	os.Exit(run(os.Args[1:], &process{
		In: os.Stdin, Out: os.Stdout, Err: os.Stderr,
		Variables: os.Environ(), Home: home,
		argv0:               os.Args[0],
		pid:                 os.Getpid(),
		configDirectories:   xdg.ConfigDirs,
		now:                 time.Now,
		getWorkingDirectory: os.Getwd,
	}))
}

const (
	exitFailure = 1
	exitUsage   = 2
	exitTimeout = 124
)

// A process holds the operating system state that commands use, so that tests can replace it.
type process struct {
	console.Console
	sources.Environment
	argv0               string
	pid                 int
	configDirectories   []string // XDG_CONFIG_DIRS
	now                 func() time.Time
	getWorkingDirectory func() (string, error)
}

// run executes the command in args and returns its exit status.
func run(args []string, p *process) int {
	if slices.Equal(args, []string{marks.SupervisorArgument}) {
		err := marks.SuperviseNotifyCommand(p.In, p.Environment)
		if err != nil {
			return exitFailure
		}
		return 0
	}
	name, args := splitCommand(args)
	err := parseAndRun(name, args, p)
	status, isSilent := errors.AsType[exitStatus](err)
	switch {
	case err == nil:
		return 0
	case isSilent:
		return int(status)
	}
	_, isUsageError := errors.AsType[usageError](err)
	message := formatError(err, loadErrorPrivacy(args, p))
	switch {
	case !isUsageError:
		p.PrintError(message)
		return exitFailure
	case name == statusName:
		_ = p.Print(formatStatusUsageError(args, message)) // status bars discard stderr, and an empty line would mean "no sessions"
	default:
		p.PrintError(message + "\nSee `agentsview " + strings.TrimSpace(name+" --help") + "`.")
	}
	return exitUsage
}

// A usageError reports invalid arguments.
type usageError struct{ error }

// An exitStatus is an error that sets the exit status and prints no message.
type exitStatus int

func (s exitStatus) Error() string { return "exit status " + strconv.Itoa(int(s)) }

// formatError applies the path policy to the message of err, which may quote arguments.
func formatError(err error, privacy redact.Privacy) string {
	privacy.HideText = false // the message contains no session text
	return programName + ": " + redact.NewText(err.Error()).Redact(privacy)
}

// loadErrorPrivacy determines the path policy without the parser, because args may be invalid.
func loadErrorPrivacy(args []string, p *process) redact.Privacy {
	hidden := redact.Privacy{Paths: redact.PathsHidden}
	line := strings.ReplaceAll(strings.Join(args, " "), "=", " ")
	if slices.Contains(strings.Fields(line), "--private") || strings.Contains(line, "--paths hidden") {
		return hidden
	}
	a, err := newApp(p, &commonFlags{}, appOptions{timeout: promptTimeout})
	if err != nil {
		return hidden
	}
	return a.privacy
}
