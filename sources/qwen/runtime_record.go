package qwen

import (
	"context"
	"path/filepath"
	"slices"
	"strings"

	"agentsview/report"
	"agentsview/sources/internal/disk"
	"agentsview/sources/internal/jsondoc"
	"agentsview/sources/internal/proc"
)

// This file finds the sessions of releases before 0.23, which have no registry.

// A runtimeRecord is the content of chats/ID.runtime.json. It outlives its process and has no start ticks.
type runtimeRecord struct {
	Schema       int     `json:"schema_version"`
	PID          int     `json:"pid"`
	SessionID    string  `json:"session_id"`
	Directory    string  `json:"work_dir"`
	StartSeconds float64 `json:"started_at"`
	Version      string  `json:"qwen_version"`
}

func readRuntimeRecord(path string) (record, error) {
	var file runtimeRecord
	err := jsondoc.DecodeFile(path, &file)
	if err != nil {
		return record{}, err
	}
	if file.Schema > maxSchemaVersion {
		return record{}, report.Unsupported
	}
	entry := record{
		PID: file.PID, SessionID: file.SessionID, Cwd: file.Directory,
		StartedAt: int64(file.StartSeconds * 1000), Version: file.Version, Kind: terminalKind,
	}
	return entry, entry.validate()
}

// readRuntimeRecords lists a session for each process that the registry omits. A process
// without a readable record needs no problem here, because the monitor reports it.
func (r *reader) readRuntimeRecords(ctx context.Context) {
	table := r.machine.Processes
	processes, err := table.FilterByName(func(process proc.Process) bool { return isQwenProcess(table, process) })
	if err != nil {
		r.result.Fail("", err)
	}
	for _, process := range processes {
		if ctx.Err() != nil {
			r.result.Fail("", ctx.Err())
			return
		}
		// A command that a session runs is a session leader, and a relaunched Qwen Code is not.
		isLauncher := slices.ContainsFunc(processes, func(child proc.Process) bool {
			return child.Parent == process.PID && !child.IsSessionLeader
		})
		if !isLauncher && !r.isListed(process.PID) {
			r.readUnregisteredSession(process)
		}
	}
}

func (r *reader) isListed(pid int) bool {
	hasSession := slices.ContainsFunc(r.result.Sessions, func(session report.Observation) bool { return session.PID == pid })
	return hasSession || slices.Contains(r.result.Gaps, report.Gap{PID: pid})
}

func (r *reader) readUnregisteredSession(host proc.Process) {
	directory, err := r.machine.Processes.Cwd(host.PID)
	if err != nil {
		return
	}
	for _, home := range r.homes {
		s := session{reader: r, home: home, record: record{Cwd: directory}, host: host, runtimeDirectory: home}
		s.resolveRuntimeDirectory()
		entry, isFound := s.findRuntimeRecord()
		if isFound {
			s.record = entry
			r.result.RecordVersion(entry.Version)
			s.readState()
			return
		}
	}
	r.unlistedProcesses = append(r.unlistedProcesses, unlistedProcess{directory: directory, startTime: host.Started})
}

// findRuntimeRecord returns the newest record with the PID of the host, since earlier processes may have had that PID.
func (s *session) findRuntimeRecord() (newest record, isFound bool) {
	directory := filepath.Join(s.getProjectDirectory(), chatsDirectory)
	names, _ := disk.ListNames(directory)
	pid := s.machine.Processes.GetOwnPID(s.host.PID).PID
	for _, name := range names {
		if !strings.HasSuffix(name, runtimeSuffix) {
			continue
		}
		path := filepath.Join(directory, name)
		entry, err := s.machine.Cache.Load(path, "runtime record", func() (record, error) { return readRuntimeRecord(path) })
		if err == nil && entry.PID == pid && entry.StartedAt > newest.StartedAt {
			newest = entry
		}
	}
	return newest, newest.PID != 0
}
