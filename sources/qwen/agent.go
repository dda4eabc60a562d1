// Package qwen reads the process registry of Qwen Code, and the tail of each live session's
// transcript and telemetry.
//
// A registry record maps a session to its host process. The record also contains a token
// and the path of a socket that accepts messages. Neither is decoded.
//
// Qwen Code records neither permission requests nor retries, so both are inferred. `qwen -p`
// writes no record, so the monitor reports its process. A home that is set only in a .env file is not found.
package qwen

import (
	"context"
	"errors"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"agentsview/report"
	"agentsview/sources"
	"agentsview/sources/internal/disk"
	"agentsview/sources/internal/jsondoc"
	"agentsview/sources/internal/proc"
)

const agentName = "qwen"

type agent struct{}

// Agent returns the Qwen Code agent.
func Agent() sources.Agent { return agent{} }

func (agent) Info() sources.AgentInfo {
	return sources.AgentInfo{
		Name:         agentName,
		Label:        "Qwen Code",
		Homes:        sources.Homes{Default: ".qwen", Variable: "QWEN_HOME", MarkerNames: []string{registryDirectory, projectsDirectory}},
		WatchedPaths: []string{registryDirectory},
		MatchProcess: isQwenProcess,
		UtilityCommands: []string{
			"agents", "attach", "auth", "autofix-pr", "backup", "batch", "board", "channel", "daemon", "extensions",
			"hooks", "mcp", "memory", "review", "sandbox", "serve", "sessions", "update", "worker",
		},
		ParseTitle:         parseTerminalTitle,
		TitleShowsRequests: true,
		RecordsCommands:    true,
		OpenCommands:       []sources.OpenCommand{{agentName, "--resume", sources.IDPlaceholder}},
	}
}

func (agent) NewReader(machine *sources.Machine, homes []string) sources.Reader {
	return &reader{machine: machine, homes: homes, listed: map[sessionKey]listedSession{}}
}

// isQwenProcess matches the command, its Nix wrapper and the entry scripts inside the qwen-code package.
func isQwenProcess(table *proc.Table, process proc.Process) bool {
	if !process.MayBeNode() && !process.HasName(agentName) {
		return false
	}
	program, err := table.ReadProgram(process.PID)
	if err != nil {
		return false
	}
	switch program.Name() {
	case agentName, ".qwen-wrapped":
		return true
	case "cli-entry.js", "cli.js":
		return strings.Contains(program.Path, "qwen-code")
	}
	return false
}

type reader struct {
	machine *sources.Machine
	homes   []string
	result  sources.Result
	listed  map[sessionKey]listedSession

	timeRange         report.TimeRange
	unlistedProcesses []unlistedProcess
}

func (r *reader) ListSessions(ctx context.Context, query sources.Query) sources.Result {
	r.timeRange = query.TimeRange
	r.result = sources.Result{Installed: true}
	for _, home := range r.homes {
		r.readRegistry(ctx, home)
	}
	r.readRuntimeRecords(ctx)
	return r.result
}

func (r *reader) Close() error { return nil }

// A sessionKey includes the PID because two processes can resume the same session.
type sessionKey struct {
	home string
	id   report.ID
	pid  int
}

func newSessionKey(observation *report.Observation) sessionKey {
	return sessionKey{home: observation.Record.Home, id: observation.ID, pid: observation.PID}
}

const (
	registryDirectory = "sessions"
	maxSchemaVersion  = 1
	terminalKind      = "tui"
)

// A record is the content of sessions/PID.json. It must not declare the token or the socket path.
type record struct {
	Schema      int    `json:"schemaVersion"`
	PID         int    `json:"pid"`
	ProcStart   string `json:"procStart"` // BOOT:TICKS; Linux only
	Namespace   uint64 `json:"pidNs"`     // Linux only
	SessionID   string `json:"sessionId"`
	Cwd         string `json:"cwd"`
	ProjectRoot string `json:"projectRoot"`
	StartedAt   int64  `json:"startedAt"`
	Version     string `json:"qwenVersion"`
	Kind        string `json:"kind"`
}

func (r *record) startTime() time.Time { return jsondoc.FromUnixMilli(r.StartedAt) }

func readRecord(path string) (record, error) {
	var r record
	err := jsondoc.DecodeFile(path, &r)
	if err != nil {
		return r, err
	}
	if r.Schema > maxSchemaVersion {
		return r, report.Unsupported
	}
	return r, r.validate()
}

func (r *record) validate() error {
	// SessionID becomes part of several paths.
	hasSafeID := r.SessionID != "" && string(report.NewID(r.SessionID)) == r.SessionID
	if !hasSafeID || r.PID <= 0 || r.Cwd == "" || r.startTime().IsZero() {
		return report.Malformed
	}
	return nil
}

// parseRecordName accepts PID.json, and PID-SUFFIX.json for a process that hosts several sessions.
func parseRecordName(file string) (pid int, isRecord bool) {
	stem, isJSON := strings.CutSuffix(file, ".json")
	digits, _, _ := strings.Cut(stem, "-")
	pid, err := strconv.Atoi(digits)
	return pid, isJSON && err == nil && pid > 0
}

func (r *reader) readRegistry(ctx context.Context, home string) {
	directory := filepath.Join(home, registryDirectory)
	files, err := r.result.ListNames(directory)
	if disk.IsNotExist(err) {
		r.result.AddNote(directory, report.NotFound)
	}
	if err != nil {
		return
	}
	liveCount := 0
	endedCount := 0
	for _, file := range files {
		if ctx.Err() != nil {
			r.result.Fail(directory, ctx.Err())
			return
		}
		pid, isRecord := parseRecordName(file)
		if !isRecord {
			continue
		}
		path := filepath.Join(directory, file)
		err := r.readEntry(home, path, pid)
		switch {
		case err == nil:
			liveCount++
		case errors.Is(err, proc.ErrExited), disk.IsNotExist(err):
			endedCount++
		default:
			r.result.FailRecord(path, err, report.Gap{PID: pid})
		}
	}
	r.result.AddCountNote(directory, report.LiveSessions, liveCount)
	if endedCount > 0 {
		r.result.AddCountNote(directory, report.SkippedEnded, endedCount)
	}
}

// readEntry lists the session of the record at path. It returns proc.ErrExited for a stale record.
func (r *reader) readEntry(home, path string, pid int) error {
	entry, err := disk.RetryPartialWrite(path, func() (record, error) { return readRecord(path) })
	if err != nil {
		_, lookupErr := r.machine.Processes.Lookup(pid)
		if errors.Is(lookupErr, proc.ErrExited) {
			return lookupErr
		}
		return err
	}
	r.result.RecordVersion(entry.Version)
	host, err := entry.findHost(r.machine.Processes)
	s := session{reader: r, home: home, record: entry, host: host, runtimeDirectory: home}
	switch {
	case errors.Is(err, proc.ErrExited):
		if r.timeRange.IncludesTime(disk.ModTime(path)) {
			r.result.Killed = append(r.result.Killed, sources.KilledSession{ID: report.NewID(entry.SessionID)})
		}
		return err
	case err != nil:
		s.markUnreadable(path, err)
		s.addRoot(status{}, time.Time{})
	default:
		s.readState()
	}
	return nil
}

// findHost returns proc.ErrExited if the process has exited or its PID has been reused.
func (r *record) findHost(table *proc.Table) (proc.Process, error) {
	identity := proc.Identity{PID: r.PID}
	_, identity.StartStamp, _ = strings.Cut(r.ProcStart, ":")
	if r.Namespace != 0 {
		identity.Namespace = "pid:[" + strconv.FormatUint(r.Namespace, 10) + "]"
	}
	isCandidate := func(process proc.Process) bool { return isQwenProcess(table, process) }
	host, err := table.FindProcess(identity, isCandidate)
	if errors.Is(err, report.OutsideNamespace) && r.startTime().Before(table.BootTime()) {
		return proc.Process{}, proc.ErrExited
	}
	if err == nil && r.mayPrecede(host) && !isCandidate(host) {
		return proc.Process{}, proc.ErrExited
	}
	return host, err
}

// mayPrecede reports whether an earlier process with the PID of host may have written the record.
// Without start ticks, PID reuse cannot be distinguished from a clock step.
func (r *record) mayPrecede(host proc.Process) bool {
	return r.ProcStart == "" && !host.StartedBefore(r.startTime())
}
