package gemini

import (
	"cmp"
	"errors"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"agentsview/report"
	"agentsview/sources/internal/disk"
	"agentsview/sources/internal/proc"
)

const (
	// Gemini relaunches itself unless one of these variables is set.
	noRelaunchVariable = "GEMINI_CLI_NO_RELAUNCH"
	sandboxVariable    = "SANDBOX"
	seatbeltSandbox    = "sandbox-exec"
)

var (
	subcommands    = []string{"mcp", "extensions", "extension", "skills", "skill", "hooks", "hook", "gemma"}
	utilityOptions = []string{"--version", "-v", "--help", "-h", "--list-sessions", "--delete-session", "--list-extensions", "-l"}
)

// A sessionProcess runs a session. Its launchers only restart Gemini with a larger heap or in a sandbox.
type sessionProcess struct {
	proc.Process
	projectKey
	args      []string // after the script
	variables processVariables
	parent    *sessionProcess // nil unless the parent also runs Gemini
	startTime time.Time       // comparable with recorded times, even after the clock stepped forward
	// laterStartTime is the start time if the clock stepped backward, or zero if it cannot have.
	laterStartTime time.Time
}

// processVariables holds environment variables. All are empty if the environment is unreadable.
type processVariables struct{ geminiHome, userHome, noRelaunch, sandbox string }

// readGeminiArgs reports whether p runs Gemini, and returns the arguments after the script.
func readGeminiArgs(table *proc.Table, p proc.Process) (args []string, isGemini bool, err error) {
	if !p.MayBeNode() && !strings.Contains(p.Name, agentName) {
		return nil, false, nil
	}
	program, err := table.ReadProgram(p.PID)
	return program.Args, isGeminiProgram(program), err
}

// programPattern matches npm's link, the bundle, Nix wrappers and the release binaries.
var programPattern = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^\.*gemini(-cli)?(-v?\d[\d.]*)?(-(linux|darwin)-(x64|arm64))?(\.m?js)?(-wrapped_*)*$`)
})

func isGeminiProgram(program proc.Program) bool {
	name := program.Name()
	if name == "index.js" { // an unbundled build
		path := filepath.ToSlash(program.Path)
		return strings.HasSuffix(path, "/gemini-cli/dist/index.js") || strings.HasSuffix(path, "/gemini-cli/packages/cli/dist/index.js")
	}
	return name == agentName || strings.Contains(name, agentName) && programPattern().MatchString(name)
}

func isGeminiProcess(table *proc.Table, p proc.Process) bool {
	_, isGemini, _ := readGeminiArgs(table, p) // listGeminiProcesses reports the error
	return isGemini
}

// listGeminiProcesses returns every process that runs Gemini, linked to its parent.
func (r *reader) listGeminiProcesses() []*sessionProcess {
	table := r.machine.Processes
	candidates, err := table.FilterByName(func(p proc.Process) bool {
		_, isGemini, err := readGeminiArgs(table, p)
		return isGemini || err != nil
	})
	if err != nil {
		r.result.Fail("", err)
	}
	var processes []*sessionProcess
	processByPID := map[int]*sessionProcess{}
	for _, p := range candidates {
		args, isGemini, err := readGeminiArgs(table, p)
		if err != nil && !errors.Is(err, proc.ErrExited) {
			r.result.FailRecord("", err, report.Gap{PID: p.PID})
		}
		if !isGemini {
			continue
		}
		values, _ := table.Getenv(p.PID, homeVariable, "HOME", noRelaunchVariable, sandboxVariable) // on error, defaults are assumed
		variables := processVariables{geminiHome: values[0], userHome: values[1], noRelaunch: values[2], sandbox: values[3]}
		processByPID[p.PID] = &sessionProcess{Process: p, args: args, variables: variables}
		processes = append(processes, processByPID[p.PID])
	}
	for _, process := range processes {
		process.parent = processByPID[process.Parent]
	}
	return processes
}

// listSessionProcesses returns the processes that run a session, newest first.
func (r *reader) listSessionProcesses() []*sessionProcess {
	running := r.listGeminiProcesses()
	isLauncher := map[int]bool{}
	for _, process := range running {
		if !process.isFork() {
			isLauncher[process.Parent] = true
		}
	}
	var processes []*sessionProcess
	for _, process := range running {
		switch {
		case isLauncher[process.PID], process.isFork():
		case process.isAuxiliary():
			r.result.AuxiliaryPIDs = append(r.result.AuxiliaryPIDs, process.PID)
		case r.resolveProject(process):
			process.setStartTimes(r.machine.Processes.GetFirstAccessTime(process.PID))
			processes = append(processes, process)
		}
	}
	slices.SortFunc(processes, func(a, b *sessionProcess) int { return cmp.Or(b.startTime.Compare(a.startTime), b.PID-a.PID) })
	return processes
}

// isFork reports whether p is the child of a session process between fork and exec, when it still has Gemini's arguments.
func (p *sessionProcess) isFork() bool {
	if p.parent == nil || p.variables.sandbox != p.parent.variables.sandbox {
		return false
	}
	isParentRelaunched := p.parent.parent != nil
	return isParentRelaunched || p.parent.variables.noRelaunch != "" || p.parent.variables.sandbox != ""
}

// getLauncherPID returns the PID of the outermost launcher, which pane managers report, or else that of p.
func (p *sessionProcess) getLauncherPID() int {
	if p.parent == nil {
		return p.PID
	}
	return p.parent.getLauncherPID()
}

// setStartTimes corrects Started, which a clock step moves, with firstAccessTime, which may be zero.
func (p *sessionProcess) setStartTimes(firstAccessTime time.Time) {
	p.startTime = p.Started.Add(-startTolerance)
	if firstAccessTime.IsZero() {
		return
	}
	accessTime := firstAccessTime.Add(-startTolerance)
	switch {
	case accessTime.Before(p.startTime):
		p.startTime = accessTime
	case accessTime.Sub(p.startTime) > concurrentStartWindow:
		p.laterStartTime = accessTime
	}
}

// resolveProject sets process.projectKey. It returns false if the process has exited or has a different $HOME.
func (r *reader) resolveProject(process *sessionProcess) bool {
	directory, err := r.machine.Processes.Cwd(process.PID)
	if errors.Is(err, proc.ErrExited) {
		return false
	}
	if err != nil {
		r.result.FailRecord("", err, report.Gap{PID: process.PID})
	}
	process.directory = directory
	process.home = r.findHome(process)
	process.runtimeDirectory = process.findRuntimeDirectory()
	return process.home != "" || isSameDirectory(process.variables.userHome, r.machine.Home)
}

// findHome returns the one of r.homes that process uses, or "".
func (r *reader) findHome(process *sessionProcess) string {
	homeParent := cmp.Or(process.variables.geminiHome, process.variables.userHome)
	if homeParent == "" {
		return r.homes[0]
	}
	processHome := filepath.Join(disk.ResolvePath(process.directory, homeParent), homeDirectory)
	for _, home := range r.homes {
		if isSameDirectory(home, processHome) {
			return home
		}
	}
	return ""
}

// findRuntimeDirectory returns the directory of projects.json and tmp. Later releases move them in the macOS sandbox.
func (p *sessionProcess) findRuntimeDirectory() string {
	if p.home == "" || p.variables.sandbox != seatbeltSandbox {
		return p.home
	}
	return cmp.Or(findSandboxDirectory(p.home), p.home)
}

// findSandboxDirectory returns the runtime directory that the macOS sandbox uses for home, or "" if there is none.
func findSandboxDirectory(home string) string {
	directory := filepath.Join(filepath.Dir(home), ".cache", homeDirectory)
	if !disk.Exists(filepath.Join(directory, projectsFileName)) {
		return ""
	}
	return directory
}

func isSameDirectory(path, otherPath string) bool {
	return path == otherPath || disk.IsSameFile(path, otherPath)
}

// findOption returns the value of the first option that has one of names.
func (p *sessionProcess) findOption(names ...string) (value string, isPresent bool) {
	for i, arg := range p.args {
		option, value, hasValue := strings.Cut(arg, "=")
		if !slices.Contains(names, option) {
			continue
		}
		if !hasValue && i+1 < len(p.args) {
			value = p.args[i+1]
		}
		return value, true
	}
	return "", false
}

func (p *sessionProcess) hasOption(names ...string) bool {
	_, isPresent := p.findOption(names...)
	return isPresent
}

func (p *sessionProcess) isAuxiliary() bool {
	isSubcommand := len(p.args) > 0 && slices.Contains(subcommands, p.args[0])
	return isSubcommand || p.hasOption(utilityOptions...)
}

func (p *sessionProcess) isHeadless() bool { return p.hasOption("-p", "--prompt") }

func (p *sessionProcess) isApprovalDisabled() bool {
	mode, _ := p.findOption("--approval-mode")
	return mode == "yolo" || p.hasOption("--yolo", "-y") || p.isHeadless()
}

func (p *sessionProcess) detectVia() report.Via {
	switch {
	case p.hasOption("--acp", "--experimental-acp"):
		return report.ViaEditor
	case p.isHeadless():
		return report.ViaSDK
	case p.Terminal != 0:
		return report.ViaTerminal
	}
	return ""
}

// hasTerminalTitle reports whether the process sets the pane title. Otherwise the title may be left from an earlier process.
func (p *sessionProcess) hasTerminalTitle() bool { return p.detectVia() == report.ViaTerminal }

// A shellSet holds the shell commands that a sessionProcess is running.
type shellSet struct {
	foreground        []proc.Process
	backgroundScripts []string // each is the model's command inside Gemini's wrapper script
}

// findShells distinguishes shells from MCP servers, which are also children, by Gemini's wrapper script.
func (r *reader) findShells(process *sessionProcess) (shellSet, error) {
	const wrapperMarker = "_bgpids_file="
	var found shellSet
	table := r.machine.Processes
	children, err := table.ListChildren(process.PID)
	if err != nil {
		return shellSet{}, err
	}
	var logs []proc.OpenFile
	for _, child := range children {
		args, err := table.Args(child.PID)
		if err != nil && !errors.Is(err, proc.ErrExited) {
			return shellSet{}, err
		}
		if len(args) == 0 || !strings.Contains(args[len(args)-1], wrapperMarker) {
			continue
		}
		if logs == nil {
			logs, err = r.listBackgroundLogs(process)
			if err != nil {
				return shellSet{}, err
			}
		}
		logName := "background-" + strconv.Itoa(child.PID) + ".log"
		hasLog := slices.ContainsFunc(logs, func(log proc.OpenFile) bool { return filepath.Base(log.Path) == logName })
		if hasLog {
			found.backgroundScripts = append(found.backgroundScripts, args[len(args)-1])
		} else {
			found.foreground = append(found.foreground, child.Process)
		}
	}
	return found, nil
}

// listBackgroundLogs returns the open log files of process. Each running background shell has one.
func (r *reader) listBackgroundLogs(process *sessionProcess) ([]proc.OpenFile, error) {
	if process.home == "" {
		return nil, nil
	}
	logs, err := r.machine.Processes.ListHeldFiles(process.PID, filepath.Join(process.runtimeDirectory, "tmp", "background-processes"))
	if errors.Is(err, proc.ErrExited) {
		return nil, nil
	}
	return logs, err
}
