package qwen

import (
	"slices"

	"agentsview/report"
	"agentsview/sources"
	"agentsview/sources/internal/disk"
	"agentsview/sources/internal/proc"
)

// statusFileSince is the oldest release that is known to write a .status file for a background command.
const statusFileSince = "0.21.10"

// A shellJob is the content of the .status file of a background command.
type shellJob struct {
	Status  string `json:"status"`
	PID     int    `json:"pid"`
	Command string `json:"command"`
}

// resolveShellStatus returns the Shell state if a background command is running, and turnStatus otherwise.
func (s *session) resolveShellStatus(turnStatus status) status {
	shell := status{State: report.Shell, Since: turnStatus.Since}
	for _, job := range s.listShellJobs() {
		shell.shellCommands = append(shell.shellCommands, job.Command)
	}
	if len(shell.shellCommands) == 0 && sources.CompareVersions(s.record.Version, statusFileSince) < 0 {
		shell.shellCommands = s.inferShellCommands()
		shell.isInferred = true
	}
	if len(shell.shellCommands) == 0 {
		return turnStatus
	}
	return shell
}

// inferShellCommands returns the commands of the host's detached children, if the session has started a background command.
func (s *session) inferShellCommands() []string {
	if !disk.Exists(s.getShellDirectory()) {
		return nil
	}
	children, err := s.machine.Processes.Children(s.host.PID)
	if err != nil {
		s.markUnreadable("", err)
	}
	var commands []string
	for _, child := range children {
		if child.IsSessionLeader {
			commands = append(commands, child.Name)
		}
	}
	return commands
}

// listShellJobs returns the background commands that are still children of the host.
func (s *session) listShellJobs() []shellJob {
	var jobs []shellJob
	s.decodeFiles(s.getShellDirectory(), ".status", func(path string, job shellJob) {
		if job.Status == "" {
			s.markUnreadable(path, report.Malformed)
		}
		if job.Status != statusRunning || job.PID <= 0 {
			return
		}
		children, err := s.machine.Processes.Children(s.host.PID)
		if err != nil {
			s.markUnreadable(path, err)
		}
		if slices.ContainsFunc(children, func(child proc.Process) bool { return s.isJobProcess(job, child) }) {
			jobs = append(jobs, job)
		}
	})
	return jobs
}

// isJobProcess compares PIDs in the namespace of the host, which recorded job.
func (s *session) isJobProcess(job shellJob, child proc.Process) bool {
	return s.machine.Processes.GetOwnPID(child.PID).PID == job.PID
}
