// Package process finds the OpenCode processes that no registration names: V1 hosts,
// standalone V2 servers, V2 terminal clients, and services in other PID namespaces.
package process

import (
	"cmp"
	"errors"
	"path/filepath"
	"slices"
	"strings"

	"agentsview/report"
	"agentsview/report/redact"
	"agentsview/sources/internal/git"
	"agentsview/sources/internal/proc"
)

// A Host is an agent process, other than a registered service, that may run turns.
type Host struct {
	proc.Process
	args []string // empty if they cannot be read
}

// hasAnyArg ignores the value of an argument of the form --option=value.
func (h Host) hasAnyArg(names ...string) bool {
	return slices.ContainsFunc(h.args, func(arg string) bool {
		name, _, _ := strings.Cut(arg, "=")
		return slices.Contains(names, name)
	})
}

func isServiceCommand(args []string) bool { return slices.Contains(args, "--service") }

// isStartingService matches `opencode service start` and `restart`, which run until the service responds.
func (h Host) isStartingService() bool {
	index := slices.Index(h.args, "service")
	if index < 0 || index+1 == len(h.args) {
		return false
	}
	return h.args[index+1] == "start" || h.args[index+1] == "restart"
}

// CanRunIn reports whether h is a server, which accepts any directory, or a TUI in the project of directory.
func (h Host) CanRunIn(table *proc.Table, directory redact.Path) bool {
	if len(h.args) == 0 || h.hasAnyArg("serve", "web", "acp", "--port", "--hostname", "--mdns") {
		return true
	}
	cwd, err := table.Cwd(h.PID)
	if err != nil {
		return !errors.Is(err, proc.ErrExited)
	}
	project := redact.NewPath(cmp.Or(git.FindRepository(cwd).Root, cwd))
	if directory.IsUnder(project) {
		return true
	}
	target, err := filepath.EvalSymlinks(directory.OnDisk())
	return err == nil && redact.NewPath(target).IsUnder(project)
}

// Via returns the interface through which the sessions of h run, or "" if it is unknown.
func (h Host) Via() report.Via {
	for i := 1; i < len(h.args); i++ {
		switch h.args[i] {
		case "acp":
			return report.ViaEditor
		case "serve", "run":
			return report.ViaSDK
		case "web":
			return ""
		case "--prompt", "--agent":
			i++ // the value could be mistaken for a subcommand
		}
	}
	if len(h.args) > 0 && h.Terminal != 0 {
		return report.ViaTerminal
	}
	return ""
}

// ContainsPath reports whether one of files has this path.
func ContainsPath(files []proc.OpenFile, path string) bool {
	return slices.ContainsFunc(files, func(file proc.OpenFile) bool { return file.Path == path })
}
