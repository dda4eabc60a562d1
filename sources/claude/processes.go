package claude

import (
	"cmp"
	"errors"
	"path/filepath"
	"slices"
	"strings"

	"agentsview/report"
	"agentsview/sources/internal/disk"
	"agentsview/sources/internal/proc"
)

// isClaudeProcess matches every installation method. No session depends on it, because a record names its own process.
func isClaudeProcess(table *proc.Table, process proc.Process) bool {
	switch {
	case process.Name == "claude", process.Name == "claude.exe", strings.HasPrefix(process.Name, ".claude-wrapped"), strings.HasPrefix(process.Name, ".claude-unwrapp"):
		return !isSearchTool(table, process)
	case process.MayBeNode():
		program, _ := table.ReadProgram(process.PID) // unreadable arguments match no script
		return program.Name() == name || strings.HasSuffix(filepath.ToSlash(program.Path), "/@anthropic-ai/claude-code/cli.js")
	}
	// The native installer names the executable after its version, as in claude/versions/2.1.358.
	hasVersionName := strings.Contains(process.Name, ".") && strings.Trim(process.Name, "0123456789.") == ""
	if !hasVersionName {
		return false
	}
	executable, err := table.Executable(process.PID)
	return err == nil && strings.Contains(filepath.ToSlash(executable), "/claude/versions/") && !isSearchTool(table, process)
}

// isSearchTool reports whether the process runs one of the programs that the executable embeds and selects by argv[0].
func isSearchTool(table *proc.Table, process proc.Process) bool {
	program, _ := table.ReadProgram(process.PID) // without arguments, the process is assumed to be Claude Code
	return slices.Contains([]string{"rg", "ugrep", "bfs"}, program.Name())
}

func listClaudeProcesses(table *proc.Table) ([]proc.Process, error) {
	return table.FilterByName(func(process proc.Process) bool { return isClaudeProcess(table, process) })
}

// mayOwnProcess reports whether process may use this profile. An unreadable environment implies the default profile.
func (p *profile) mayOwnProcess(process proc.Process) bool {
	values, err := p.machine.Processes.Getenv(process.PID, "CLAUDE_CONFIG_DIR", "HOME")
	if err != nil {
		return !hasEnded(err) && p.home == p.machine.JoinHome(".claude")
	}
	configDirectory := values[0]
	home := cmp.Or(values[1], p.machine.Home)
	return filepath.Clean(cmp.Or(configDirectory, disk.JoinPath(home, ".claude"))) == p.home
}

func (p *profile) addAuxiliaryPID(pid int) {
	p.result.AuxiliaryPIDs = append(p.result.AuxiliaryPIDs, pid)
}

// addSupervisorPID also accounts for the terminal hosts and spare workers, which are descendants of the supervisor.
func (p *profile) addSupervisorPID() {
	pid, _ := p.findSupervisorPID() // isHosted reports the error if a state depends on it
	if pid != 0 {
		p.addAuxiliaryPID(pid)
	}
}

// findSandboxedProcess returns the process of a record that was written in a nested PID namespace.
// The start stamp is required, because two machines can have the same namespace and PID.
func (p *profile) findSandboxedProcess(r *sessionRecord, recordedPID int) (process proc.Process, found bool) {
	namespace := parsePIDDomain(r.PIDDomain).namespace
	if namespace == "" || namespace == p.loadNamespace() || r.ProcStart == "" {
		return proc.Process{}, false
	}
	identity := proc.Identity{PID: recordedPID, Namespace: namespace, StartStamp: string(r.ProcStart)}
	process, err := p.machine.Processes.FindProcess(identity, nil)
	return process, err == nil
}

// checkProcess returns nil if the process is running, and proc.ErrExited if it has exited or pid
// has been reused. Any other error means that its status is unknown.
func (p *profile) checkProcess(pid int, start startStamp) error {
	process, err := p.machine.Processes.Lookup(pid)
	return checkStart(process, err, start)
}

// checkStart is checkProcess for the result of an earlier Lookup.
func checkStart(process proc.Process, lookupErr error, start startStamp) error {
	if lookupErr == nil && !process.MatchesStartStamp(string(start)) {
		return proc.ErrExited
	}
	return lookupErr
}

// checkOwner is checkProcess for a record that a container or another machine sharing the profile may have
// written. localErr is the result of checkProcess for the record's PID on this machine.
func (p *profile) checkOwner(r *sessionRecord, localErr error) error {
	if r.PIDDomain == "" {
		return localErr
	}
	domain := parsePIDDomain(r.PIDDomain)
	inOtherNamespace := domain.namespace != "" && domain.namespace != p.loadNamespace()
	// A sandbox can share this PID namespace and have a different machine ID, so a matching start time takes precedence.
	hasMatchingStart := localErr == nil && r.ProcStart != ""
	switch {
	case hasMatchingStart && !inOtherNamespace:
		return nil
	case p.isOtherMachine(domain):
		return report.OutsideNamespace
	case !inOtherNamespace:
		return localErr
	case p.isFromPreviousBoot(r, domain):
		return proc.ErrExited
	}
	return report.OutsideNamespace
}

func (p *profile) isOtherMachine(domain pidDomain) bool {
	if domain.system != "linux" {
		isLocalLinux := p.loadNamespace() != ""
		return isLocalLinux
	}
	localID := p.machine.Processes.MachineID()
	return domain.machineID != "" && localID != "" && domain.machineID != localID
}

// isFromPreviousBoot reports whether r was written on this machine by a process that started before the last boot.
func (p *profile) isFromPreviousBoot(r *sessionRecord, domain pidDomain) bool {
	isThisMachine := domain.machineID != "" && domain.machineID == p.machine.Processes.MachineID()
	return isThisMachine && !r.StartedAt.IsZero() && r.StartedAt.Before(p.machine.Processes.BootTime())
}

func (p *profile) loadNamespace() string {
	if p.cachedNamespace == nil {
		p.cachedNamespace = new(p.machine.Processes.Namespace())
	}
	return *p.cachedNamespace
}

func hasEnded(err error) bool { return errors.Is(err, proc.ErrExited) }

// listClients returns the terminals that display a job: the attached ones, then the one that it was moved from.
// Releases before 2.1.220 do not record the latter, so a moved conversation can be listed twice.
func (p *profile) listClients(jobID string) ([]report.Client, error) {
	if p.attachments == nil {
		p.attachments, p.attachmentsErr = p.findAttachments()
	}
	clients := slices.Clone(p.attachments[jobID])
	for i := range p.registry.parked {
		terminal := &p.registry.parked[i]
		if terminal.ParkedJobID == jobID {
			clients = append(clients, report.Client{PID: terminal.localPID})
		}
	}
	return clients, p.attachmentsErr
}

// findAttachments returns the running `claude attach` commands by job ID. The result may be incomplete on error.
func (p *profile) findAttachments() (map[string][]report.Client, error) {
	processes, err := listClaudeProcesses(p.machine.Processes)
	byJob := map[string][]report.Client{}
	for _, process := range processes {
		if process.Terminal == 0 {
			continue
		}
		args, _ := p.machine.Processes.Args(process.PID) // unreadable arguments match no job
		isAttach := len(args) > 2 && args[1] == "attach"
		if isAttach && p.mayOwnProcess(process) {
			jobID := args[2]
			byJob[jobID] = append(byJob[jobID], report.Client{PID: process.PID})
		}
	}
	return byJob, err
}
