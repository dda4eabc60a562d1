package copilot

import (
	"path/filepath"
	"slices"
	"strings"

	"agentsview/report"
	"agentsview/report/redact"
	"agentsview/sources/internal/proc"
)

// isCopilotProcess matches the native executable, the npm launcher, and Node running the JavaScript package.
func isCopilotProcess(processes *proc.Table, p proc.Process) bool {
	if !p.MayBeNode() {
		return isExecutableName(p.Name)
	}
	// The native executable embeds Node, which renames the process.
	executable, _ := processes.Executable(p.PID)              // on error, only the arguments are checked
	executable = strings.TrimSuffix(executable, " (deleted)") // the suffix appears after an upgrade
	if isExecutableName(filepath.Base(executable)) {
		return true
	}
	program, _ := processes.ReadProgram(p.PID) // on error the path is empty
	return isExecutableName(program.Name()) || isEntryScript(program.Path)
}

// isExecutableName also accepts a Nix wrapper, and a platform or version suffix as in copilot-linux-x64.
func isExecutableName(name string) bool {
	suffix, hasPrefix := strings.CutPrefix(strings.TrimLeft(name, "."), agentName)
	if !hasPrefix {
		return false
	}
	suffix = strings.TrimLeft(strings.TrimSuffix(suffix, ".exe"), "-_")
	isVersion := strings.Trim(suffix, "v.0123456789") == ""
	variants := []string{"wrap", "linux", "darwin", "win32"}
	return isVersion || slices.ContainsFunc(variants, func(variant string) bool { return strings.HasPrefix(suffix, variant) })
}

// isEntryScript reports whether path is an entry point of the package, as npm, Nix or Copilot's own updater installs it.
func isEntryScript(path string) bool {
	if !slices.Contains([]string{"index.js", "app.js", "npm-loader.js"}, filepath.Base(path)) {
		return false
	}
	directory := filepath.Dir(path)
	packageName := filepath.Base(directory)
	isNPMPackage := filepath.Base(filepath.Dir(directory)) == "@github" && isExecutableName(packageName)
	isUpdate := strings.Contains(filepath.ToSlash(directory), "copilot/pkg/")
	return isNPMPackage || isUpdate || packageName == "github-copilot-cli" || packageName == "copilot-cli"
}

// isServer reports whether p creates sessions for a client program, and so may have none.
func isServer(processes *proc.Table, p proc.Process) bool {
	args, _ := processes.Args(p.PID) // on error, the monitor reports p if it has no session
	return slices.ContainsFunc(args, func(arg string) bool { return arg == "--acp" || arg == "--headless" || arg == "--server" })
}

func (h *homeReader) detectVia(owner proc.Process) report.Via {
	args, _ := h.machine.Processes.Args(owner.PID) // on error, only the terminal is checked
	for _, arg := range args {
		flag, _, _ := strings.Cut(arg, "=")
		switch flag {
		case "--acp":
			return report.ViaEditor
		case "-p", "--prompt", "--headless", "--server":
			return report.ViaSDK
		}
	}
	if owner.Terminal != 0 {
		return report.ViaTerminal
	}
	return report.ViaSDK // without a terminal, another program drives it, as through a pipe
}

// A shell is a command that Copilot started for a session or a subagent.
type shell struct {
	proc.Process
	sessionID string // empty if the environment is unreadable, as with sudo or on macOS
}

// listShells returns the shells of owner. MCP servers are also children that have
// sessionVariable, but only a shell is a session leader.
func (h *homeReader) listShells(owner proc.Process) []shell {
	children, err := h.machine.Processes.ListChildren(owner.PID, sessionVariable)
	if err != nil {
		h.result.Fail(h.path, err)
	}
	var shells []shell
	for _, child := range children {
		isLiveShell := child.IsSessionLeader && (child.EnvironErr == nil || !h.machine.Processes.HasExited(child.PID))
		if isLiveShell {
			shells = append(shells, shell{Process: child.Process, sessionID: child.Values[0]})
		}
	}
	return shells
}

// filterSessionShells returns the shells whose sessionID is in ids. While entry is busy,
// it also includes those without a sessionID, so a detached shell of that kind is missed.
func filterSessionShells(shells []shell, ids []string, entry openEntry) []shell {
	return slices.DeleteFunc(slices.Clone(shells), func(s shell) bool {
		isInferredMatch := !s.hasSessionID() && entry.isBusy()
		return !isInferredMatch && !slices.Contains(ids, s.sessionID)
	})
}

func (s shell) hasSessionID() bool { return s.sessionID != "" }

// summarizeCommand falls back to the process name if the arguments are unreadable.
func (s shell) summarizeCommand(processes *proc.Table) redact.Text {
	args, err := processes.Args(s.PID)
	if err != nil {
		args = []string{s.Name}
	}
	return redact.SummarizeArgv(args)
}
