package qwen

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"agentsview/report"
	"agentsview/report/redact"
	"agentsview/sources/internal/disk"
	"agentsview/sources/internal/jsondoc"
	"agentsview/sources/internal/proc"
)

// sessionVariable holds the session ID in the shells that a session starts.
const sessionVariable = "QWEN_CODE_SESSION_ID"

// A session is a registry record whose process may be alive, or the transcript of an ended session.
type session struct {
	*reader
	home             string
	record           record
	host             proc.Process
	runtimeDirectory string // contains the transcripts; equal to home unless configured otherwise
	subagents        []subagent
	isUnreadable     bool
	endedPath        string // the transcript of a session without a process; empty otherwise
}

// markUnreadable records an error that could change the state of the session.
func (s *session) markUnreadable(path string, err error) {
	s.result.Warn(path, err)
	s.isUnreadable = true
}

// checkOptionalFile is markUnreadable for a file or directory that may not exist yet. err may be nil.
func (s *session) checkOptionalFile(path string, err error) {
	if err != nil && !disk.IsNotExist(err) {
		s.markUnreadable(path, err)
	}
}

// maxStartupDuration is the time allowed between the start of a process and the write of its record.
const maxStartupDuration = 10 * time.Second

// getStartTime returns the start of the host. Older lines were written by a previous process.
func (s *session) getStartTime() time.Time {
	if s.getClockStep() > 0 {
		return s.record.startTime().Add(-maxStartupDuration)
	}
	return s.host.Started
}

// getClockStep returns a lower bound on how far the clock was set forward since the record was written.
// Such a step moves the start times of processes, but no recorded time.
func (s *session) getClockStep() time.Duration {
	return max(s.host.Started.Sub(s.record.startTime()), 0)
}

// readState lists the session and its running subagents.
func (s *session) readState() {
	lastTurn := s.readRootTurn()
	s.readSubagents()
	rootStatus := s.resolveRootStatus(lastTurn)
	if !rootStatus.State.IsLive() {
		rootStatus = s.resolveShellStatus(rootStatus)
	}
	rootStatus.isInferred = rootStatus.isInferred || s.record.mayPrecede(s.host)
	for _, child := range s.subagents {
		s.addSubagent(child)
	}
	s.addRoot(rootStatus, lastTurn.updated)
}

func (s *session) readRootTurn() turn {
	lastTurn, err := s.loadTurn(s.getChatPath(transcriptSuffix), s.getStartTime())
	if disk.IsNotExist(err) {
		isRecording := s.resolveRuntimeDirectory()
		if !isRecording {
			s.markUnreadable(s.getChatPath(transcriptSuffix), report.Unsupported)
		}
		lastTurn, err = s.loadTurn(s.getChatPath(transcriptSuffix), s.getStartTime())
	}
	s.checkOptionalFile(s.getChatPath(transcriptSuffix), err)
	// The prompt is written before its request, so a request without one means that lines were removed.
	if !s.isUnreadable && lastTurn.phase == phaseNone && s.loadLastRequest(s.getStartTime()).exists {
		lastTurn, err = s.loadTurn(s.getChatPath(transcriptSuffix), s.getStartTime()) // the prompt may have just been written
		if err != nil || lastTurn.phase == phaseNone {
			s.markUnreadable(s.getChatPath(transcriptSuffix), report.Unreadable)
		}
	}
	return lastTurn
}

// wasStartedToResume reports whether the arguments of the host select an existing session.
func (s *session) wasStartedToResume() bool {
	program, _ := s.machine.Processes.ReadProgram(s.host.PID) // without arguments there is no evidence
	return slices.ContainsFunc(program.Args, func(arg string) bool {
		option, _, _ := strings.Cut(arg, "=")
		return slices.Contains([]string{"--resume", "-r", "--continue", "-c"}, option)
	})
}

// addRoot ignores rootStatus and updated if the session is unreadable.
func (s *session) addRoot(rootStatus status, updated time.Time) {
	observation := s.newObservation()
	observation.IsCaller = s.record.SessionID == s.machine.Getenv(sessionVariable)
	if s.isUnreadable {
		rootStatus = newUnreadableStatus()
	} else {
		observation.Updated = cmp.Or(updated, observation.Updated)
	}
	s.addObservation(observation, listedSession{status: rootStatus, titlePath: s.getChatPath(titleSuffix)})
}

func (s *session) addSubagent(child subagent) {
	observation := s.newObservation()
	observation.Parent = observation.ID
	observation.ID = report.NewID(s.record.SessionID + ":" + child.ID)
	observation.Agent = redact.NewName(child.Type)
	observation.Title = redact.NewText(child.Description)
	observation.Created = child.Created
	observation.Updated = child.Updated
	s.addObservation(observation, listedSession{status: s.resolveSubagentStatus(child)})
}

// newObservation sets the fields that a session shares with its subagents.
func (s *session) newObservation() report.Observation {
	observation := report.Observation{
		ID:        report.NewID(s.record.SessionID),
		Directory: redact.NewPath(s.record.Cwd),
		Created:   s.record.startTime(),
		Alive:     true,
		PID:       s.host.PID,
		Updated:   s.record.startTime(),
		Record:    report.Record{Home: s.home, File: s.getChatPath(transcriptSuffix), Version: s.record.Version},
	}
	if s.record.Kind == terminalKind {
		observation.Via = report.ViaTerminal
	}
	return observation
}

func (r *reader) addObservation(observation report.Observation, listed listedSession) {
	observation.SetState(listed.status.State, listed.status.Reason)
	observation.Since = listed.status.Since
	observation.Inferred = listed.status.isInferred
	observation.Ambiguity = listed.status.ambiguity
	r.result.Sessions = append(r.result.Sessions, observation)
	r.listed[newSessionKey(&observation)] = listed
}

const (
	subagentSuffix = ".meta.json"
	statusRunning  = "running"
)

// A subagent is the content of agent-ID.meta.json. Its transcript is in the same directory.
type subagent struct {
	ID          string    `json:"agentId"`
	Type        string    `json:"agentType"`
	Description string    `json:"description"`
	CallID      string    `json:"toolUseId"`
	Status      string    `json:"status"`
	Mode        string    `json:"resolvedApprovalMode"`
	Created     time.Time `json:"createdAt"`
	Updated     time.Time `json:"lastUpdatedAt"`

	transcriptPath string
}

// decodeFiles calls visit for each file in directory whose name ends in suffix. An error makes the session unreadable.
func (s *session) decodeFiles[T any](directory, suffix string, visit func(path string, record T)) {
	names, err := disk.ListNames(directory)
	s.checkOptionalFile(directory, err)
	for _, name := range names {
		if !strings.HasSuffix(name, suffix) {
			continue
		}
		path := filepath.Join(directory, name)
		decoded, err := disk.RetryPartialWrite(path, func() (T, error) {
			var record T
			err := jsondoc.DecodeFile(path, &record)
			return record, err
		})
		s.checkOptionalFile(path, err)
		if err == nil {
			visit(path, decoded)
		}
	}
}

// readSubagents retains only the subagents that the current host runs, because a crash leaves the status "running".
func (s *session) readSubagents() {
	directory := filepath.Join(s.getProjectDirectory(), subagentsDirectory, s.record.SessionID)
	s.decodeFiles(directory, subagentSuffix, func(path string, child subagent) {
		if child.Status == "" || child.Updated.IsZero() {
			s.markUnreadable(path, report.Malformed)
		}
		if child.Status == statusRunning && child.Updated.After(s.getStartTime()) {
			child.transcriptPath = strings.TrimSuffix(path, subagentSuffix) + transcriptSuffix
			s.subagents = append(s.subagents, child)
		}
	})
}

func (s *session) hasRunningSubagent(c toolCall) bool {
	return slices.ContainsFunc(s.subagents, func(child subagent) bool { return child.CallID == c.id })
}

func (s *session) resolveSubagentStatus(child subagent) status {
	t, err := s.loadTurn(child.transcriptPath, s.getStartTime())
	if err != nil && !disk.IsNotExist(err) {
		s.result.Warn(child.transcriptPath, err)
		return newUnreadableStatus()
	}
	t.startTime = child.Created
	t.approvalMode = child.Mode
	if t.phase == phaseToolCalls {
		return s.resolveToolCallStatus(t)
	}
	return s.newWorkingStatus(t, "")
}
