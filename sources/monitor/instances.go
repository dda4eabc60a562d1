package monitor

import (
	"os/user"
	"slices"
	"strconv"
	"time"

	"agentsview/report"
	"agentsview/report/redact"
	"agentsview/sources"
	"agentsview/sources/internal/disk"
	"agentsview/sources/internal/proc"
)

// startupGracePeriod is how long a new agent process may run without a session record.
const startupGracePeriod = 5 * time.Second

// An agentProcess is a running process of an agent, under the same $HOME as this program.
type agentProcess struct {
	proc.Process
	home string // the agent home that its environment names, if any
}

// listAgentProcesses returns the agent's processes. It needs no knowledge of the agent's formats.
// A process with another $HOME belongs to another account or sandbox, and is omitted.
func listAgentProcesses(info sources.AgentInfo, machine *sources.Machine) ([]agentProcess, error) {
	if info.MatchProcess == nil {
		return nil, nil
	}
	table := machine.Processes
	matches, err := table.FilterByName(func(process proc.Process) bool { return info.MatchProcess(table, process) })
	var processes []agentProcess
	for _, process := range matches {
		values, _ := table.Getenv(process.PID, "HOME", "PATH", info.Homes.Variable) // unreadable is treated as hidden
		userHome, searchPath, agentHome := values[0], values[1], values[2]
		isEnvironmentHidden := userHome == "" && searchPath == ""
		if !isEnvironmentHidden && !isSameUserHome(userHome, machine.Home) {
			continue
		}
		if agentHome != "" && info.Homes.Variable != "" {
			directory, _ := table.Cwd(process.PID) // needed only for a relative path
			agentHome = disk.JoinPath(disk.ResolvePath(directory, machine.ExpandTilde(agentHome)), info.Homes.VariableSubpath)
		}
		processes = append(processes, agentProcess{Process: process, home: agentHome})
	}
	return processes, err
}

// appendProcessHomes returns homes followed by the homes that the processes name.
func appendProcessHomes(homes []string, processes []agentProcess) []string {
	homes = slices.Clip(homes)
	for _, process := range processes {
		if process.home != "" {
			homes = append(homes, process.home)
		}
	}
	return homes
}

// isSameUserHome compares the $HOME of a process with ours. If it is unset, agents use the account's home directory.
func isSameUserHome(processHome, ownHome string) bool {
	if processHome == "" {
		account, err := user.Current()
		return err == nil && account.HomeDir == ownHome
	}
	if processHome == ownHome {
		return true
	}
	return disk.IsSameFile(processHome, ownHome)
}

// An instance is one run of an agent: a process with the launchers above it and the workers directly below it.
type instance []agentProcess

// groupInstances groups processes by their topmost agent ancestor, which is first in each instance.
func groupInstances(processes []agentProcess) []instance {
	var instances []instance
	for _, top := range processes {
		hasAgentParent := slices.ContainsFunc(processes, func(other agentProcess) bool { return other.PID == top.Parent })
		if hasAgentParent {
			continue
		}
		members := instance{top}
		for i := 0; i < len(members); i++ {
			for _, process := range processes {
				if process.Parent == members[i].PID {
					members = append(members, process)
				}
			}
		}
		instances = append(instances, members)
	}
	return instances
}

// findUnmatchedInstances returns the instances for which result has no session, gap or auxiliary process.
func findUnmatchedInstances(info sources.AgentInfo, processes []agentProcess, table *proc.Table, result *sources.Result) []instance {
	if len(processes) == 0 {
		return nil
	}
	isMatched := map[int]bool{}
	for _, pid := range result.AuxiliaryPIDs {
		isMatched[pid] = true
	}
	for i := range result.Sessions {
		isMatched[result.Sessions[i].PID] = true
	}
	for _, gap := range result.Gaps {
		isMatched[gap.PID] = true
	}
	return slices.DeleteFunc(groupInstances(processes), func(members instance) bool {
		hasMatch := slices.ContainsFunc(members, func(member agentProcess) bool { return isMatched[member.PID] })
		return hasMatch || isUtilityCommand(info, table, members[0].PID) || table.HasExited(members[0].PID)
	})
}

// isUtilityCommand reports whether the arguments of the process select a command that starts no session.
func isUtilityCommand(info sources.AgentInfo, table *proc.Table, pid int) bool {
	program, _ := table.ReadProgram(pid) // without arguments, the process is assumed to run a session
	for _, arg := range program.Args {
		switch arg {
		case "-p", "--prompt", "--print", "-i", "--prompt-interactive", "--":
			return false // what follows is a prompt, which may be any word
		case "--version", "-v", "-V", "--help", "-h":
			return true
		}
		if slices.Contains(info.UtilityCommands, arg) {
			return true
		}
	}
	return false
}

// addUnmatchedInstances adds an unknown session, a gap and a problem to result for each instance that it
// does not explain. This keeps a start-up dialog or an unknown format from being reported as "no sessions".
func addUnmatchedInstances(info sources.AgentInfo, processes []agentProcess, machine *sources.Machine, result *sources.Result) {
	// A gap without a PID already has a problem, and the unmatched process may be the one behind it.
	hasUnattributedGap := slices.ContainsFunc(result.Gaps, func(gap report.Gap) bool { return gap.PID == 0 })
	sessionCount := 0
	for _, members := range findUnmatchedInstances(info, processes, machine.Processes, result) {
		top := members[0]
		directory, _ := machine.Processes.Cwd(top.PID) // optional: it only helps to identify the process
		unmatched := report.UnmatchedProcess{PID: top.PID, Directory: redact.NewPath(directory)}
		result.UnmatchedProcesses = append(result.UnmatchedProcesses, unmatched)
		isStarting := machine.Now.Sub(top.Started) < startupGracePeriod
		if isStarting || hasUnattributedGap {
			continue
		}
		result.Sessions = append(result.Sessions, newUnrecordedSession(top, unmatched.Directory))
		result.Gaps = append(result.Gaps, report.Gap{PID: top.PID})
		sessionCount++
	}
	if sessionCount > 0 {
		result.Installed = true
		result.Problems = append(result.Problems, report.Problem{Kind: report.Unsupported, ProcessCount: sessionCount})
	}
}

func newUnrecordedSession(process agentProcess, directory redact.Path) report.Observation {
	startTime := process.Started.Truncate(time.Minute) // Started differs slightly between reads
	session := report.Observation{
		ID:           report.NewID("pid-" + strconv.Itoa(process.PID)),
		Directory:    directory,
		Created:      startTime,
		Updated:      startTime,
		Alive:        true,
		PID:          process.PID,
		IsUnrecorded: true,
	}
	if process.Terminal != 0 {
		session.Via = report.ViaTerminal
	}
	session.MarkUnreadable()
	return session
}
