package claude

import (
	"encoding/json/jsontext"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"agentsview/report"
	"agentsview/sources"
	"agentsview/sources/internal/disk"
	"agentsview/sources/internal/jsondoc"
)

// This file declares the fields that are used from Claude Code's JSON files, and the releases that write them.

// A sessionRecord is sessions/<pid>.json: one interactive session or background worker. The
// file is rewritten in place, and remains after its process is killed.
type sessionRecord struct {
	ProcStart  startStamp `json:"procStart"`
	PIDDomain  string     `json:"pidDomain"` // such as linux:<machine id>:pid:[<namespace>]
	Kind       string     `json:"kind"`
	Version    string     `json:"version"`
	Entrypoint string     `json:"entrypoint"` // such as cli or claude-vscode

	SessionID   string `json:"sessionId"`
	JobID       string `json:"jobId"`
	ParkedJobID string `json:"parkedJobId"` // the job that this terminal's conversation was moved into
	Spare       bool   `json:"spare"`       // an idle worker reserved for the next job

	Status     sessionStatus `json:"status"`
	WaitingFor string        `json:"waitingFor"`
	Cwd        string        `json:"cwd"`
	Name       string        `json:"name"`
	NameSource string        `json:"nameSource"` // "derived" for a placeholder
	Agent      string        `json:"agent"`
	Tmux       string        `json:"tmux"` // such as main:@1.%3

	StartedAt       timestamp `json:"startedAt"`
	SessionSince    timestamp `json:"sessionSince"` // when /clear or /resume changed the conversation
	PromptedAt      timestamp `json:"promptedAt"`
	StatusUpdatedAt timestamp `json:"statusUpdatedAt"`
}

type sessionStatus string

const (
	statusBusy    sessionStatus = "busy"
	statusWaiting sessionStatus = "waiting"
	statusIdle    sessionStatus = "idle"
	statusShell   sessionStatus = "shell"
)

// A jobFile is the part of jobs/<id>/state.json that determines the state.
type jobFile struct {
	State    jobState `json:"state"`
	Tempo    tempo    `json:"tempo"`
	Needs    string   `json:"needs"`    // the pending request; may contain a complete command
	Template string   `json:"template"` // bg, exec, or the name of an agent
	Name     string   `json:"name"`
	Intent   string   `json:"intent"` // the first prompt, or a shell job's command
	Cwd      string   `json:"cwd"`
	Version  string   `json:"cliVersion"`

	SessionID       string `json:"sessionId"`
	ResumeSessionID string `json:"resumeSessionId"` // the current conversation, after a /clear
	MovedFrom       string `json:"movedFromSessionId"`
	Transcript      string `json:"linkScanPath"`

	SelfWake presenceFlag `json:"selfWake"`
	Routine  presenceFlag `json:"routine"`
	InFlight struct {
		Kinds []string `json:"kinds"`
	} `json:"inFlight"`

	CreatedAt  timestamp `json:"createdAt"`
	UpdatedAt  timestamp `json:"updatedAt"` // a rename also updates it
	FinishedAt timestamp `json:"lastTerminalAt"`
}

type jobState string

const (
	jobWorking jobState = "working"
	jobBlocked jobState = "blocked"
	jobDone    jobState = "done"
	jobFailed  jobState = "failed"
	jobStopped jobState = "stopped"
	jobCrashed jobState = "crashed" // until the supervisor restarts the job
	jobRunning jobState = "running" // after the restart
)

// A tempo is the current activity of a job, whose jobState may still describe the previous turn.
type tempo string

const (
	tempoActive  tempo = "active"
	tempoBlocked tempo = "blocked"
)

// jobDetails is the part of state.json that only LoadDetails needs. It is decoded separately,
// so that a format change in these fields does not affect the state.
type jobDetails struct {
	Detail         string         `json:"detail"` // may contain a prompt or command output
	WorktreeBranch string         `json:"worktreeBranch"`
	Block          jsontext.Value `json:"block"` // the input of a pending AskUserQuestion call
	NeedsAsk       struct {
		Text string `json:"text"`
	} `json:"needsAsk"`
	InFlight struct {
		Wake struct {
			At timestamp `json:"at"`
		} `json:"wake"`
	} `json:"inFlight"`
	Background []struct {
		Kind  string `json:"kind"`
		Label string `json:"label"` // the command, for a shell
	} `json:"fan"`
	Children []struct {
		Kind string         `json:"kind"`
		ID   jsontext.Value `json:"id"` // the number as a string, for a pull request
		Href string         `json:"href"`
	} `json:"children"`
}

// A timelineEntry is a line of jobs/<id>/timeline.jsonl.
type timelineEntry struct {
	At    timestamp `json:"at"`
	State jobState  `json:"state"`
}

// A roster is daemon/roster.json: the jobs that the supervisor is running, or was running when it exited.
// The authentication tokens in that file are deliberately not decoded.
type roster struct {
	Workers map[string]rosterEntry `json:"workers"` // by job ID; nil if the file does not exist
	readErr *fileError
}

type rosterEntry struct {
	PID       int        `json:"pid"` // of the process that hosts the job's terminal
	ProcStart startStamp `json:"procStart"`
	WorkerPID int        `json:"replPid"` // the PID in the name of the worker's session record
}

// A supervisorLock is daemon.lock.
type supervisorLock struct {
	PID       int        `json:"pid"`
	ProcStart startStamp `json:"procStart"`
}

// A cachedPullRequest is a value in gh-pr-status-cache.json, whose keys are URLs.
type cachedPullRequest struct {
	State  string `json:"state"`
	Review string `json:"review"`
	Checks struct {
		Passed  int `json:"passed"`
		Failed  int `json:"failed"`
		Pending int `json:"pending"`
	} `json:"checks"`
}

// A subagentMeta is subagents/agent-<id>.meta.json.
type subagentMeta struct {
	AgentType string `json:"agentType"`
	Finished  bool   `json:"finished"`
}

// A teamFile is teams/<name>/config.json.
type teamFile struct {
	LeadSessionID string       `json:"leadSessionId"`
	Members       []teamMember `json:"members"` // includes the lead
}

type teamMember struct {
	AgentType string `json:"agentType"`
	Backend   string `json:"backendType"` // in-process, or the name of a pane manager
	IsActive  *bool  `json:"isActive"`    // absent before the first turn
}

// A timestamp is Unix milliseconds in some files and RFC 3339 in others.
type timestamp struct{ time.Time }

func (t *timestamp) UnmarshalJSON(data []byte) error {
	t.Time = jsondoc.ParseTime(gjson.ParseBytes(data))
	return nil
}

// A startStamp is the argument of proc.Process.MatchesStartStamp. It is a JSON string or number.
type startStamp string

func (s *startStamp) UnmarshalJSON(data []byte) error {
	*s = startStamp(gjson.ParseBytes(data).String())
	return nil
}

// A presenceFlag is true for every value except null and false.
type presenceFlag bool

func (f *presenceFlag) UnmarshalJSON(data []byte) error {
	*f = string(data) != "null" && string(data) != "false"
	return nil
}

// decodeRewrittenFile decodes a file that Claude Code rewrites in place, and retries after a partial write.
func decodeRewrittenFile[T any](path string) (T, error) {
	return disk.RetryPartialWrite(path, func() (T, error) {
		var value T
		err := jsondoc.DecodeFile(path, &value)
		return value, err
	})
}

// A pidDomain identifies the PID namespace of a session record. A missing component is empty.
type pidDomain struct{ system, machineID, namespace string }

func parsePIDDomain(text string) pidDomain {
	system, rest, _ := strings.Cut(text, ":")
	if system != "linux" {
		return pidDomain{system: system}
	}
	machine, namespace, _ := strings.Cut(rest, ":")
	return pidDomain{system, machine, namespace}
}

// The version in a record determines whether the absence of a field is significant.
const (
	oldestRelease       = "2.1.205"
	firstWithSDKStatus  = "2.1.286"
	firstWithMovedFrom  = "2.1.347"
	firstWithPromptedAt = "2.1.354"
)

// isVersionBefore returns false if version is empty.
func isVersionBefore(version, release string) bool {
	return version != "" && sources.CompareVersions(version, release) < 0
}

// isKnownUnprompted is true only if a prompt would have set PromptedAt. Editors, the desktop app and the SDK never set it.
func (r *sessionRecord) isKnownUnprompted() bool {
	recordsPrompts := r.Entrypoint == "cli" && r.Version != "" && !isVersionBefore(r.Version, firstWithPromptedAt)
	return recordsPrompts && !r.wasPrompted()
}

// mayOmitStatus reports whether the record may have no status for the lifetime of its process.
func (r *sessionRecord) mayOmitStatus() bool {
	isEmbedded := slices.Contains([]report.Via{report.ViaEditor, report.ViaDesktop, report.ViaSDK}, r.via())
	return isEmbedded && isVersionBefore(r.Version, firstWithSDKStatus)
}

// wasMoved reports whether the job continues a terminal's conversation. Before
// firstWithMovedFrom, such a job needs a first prompt although it has an Intent.
func (j *job) wasMoved() bool {
	recordsOrigin := j.Version != "" && !isVersionBefore(j.Version, firstWithMovedFrom)
	if j.MovedFrom != "" || recordsOrigin {
		return j.MovedFrom != ""
	}
	return j.needsFirstPrompt() && j.Intent != ""
}
