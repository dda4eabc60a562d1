package codex

import (
	"cmp"
	"errors"
	"os"
	"strings"
	"time"

	"agentsview/report"
	"agentsview/report/redact"
	"agentsview/sources/internal/disk"
	"agentsview/sources/internal/proc"
)

// headerWriteTimeout is how long the first line of a new rollout may be incomplete.
const headerWriteTimeout = 2 * time.Second

// A thread is a session or a subagent.
type thread struct {
	home     *home
	id       string
	hasEnded bool // no host has it loaded, and rollout is final

	lockState          lockState
	host               proc.Process   // set only for lockHeldByHost
	lockModTime        time.Time      // of the lock file when it was listed, whether or not it is held
	lockTime           time.Time      // when host acquired the lock; zero for a release without locks
	rolloutDescriptor  int            // the descriptor with which host appends; 0 if it has none
	commands           []proc.Process // the shell commands that the thread runs
	hasInferredCommand bool           // one of commands was attributed by attributeByCall
	unreadableChildren []proc.Process // children of host with an unreadable environment, which may be commands

	rollout string // the path; empty before the first prompt
	header  header
	turn    turn
	status  status
}

func (t *thread) getRootID() string {
	if t.header.ParentID == "" {
		return t.id
	}
	return cmp.Or(t.header.RootID, t.header.ParentID)
}

func (t *thread) isSubagent() bool { return t.getRootID() != t.id }

// readRollout sets t.rollout, t.header and t.turn, unless the thread was never prompted.
func (t *thread) readRollout() (err error) {
	machine := t.home.machine
	t.rollout, err = t.locateRollout()
	if err != nil || t.rollout == "" {
		return err
	}
	t.header, err = machine.Cache.Load(t.rollout, "header", func() (header, error) { return readHeader(t.rollout) })
	if errors.Is(err, errIncompleteHeader) && machine.Now.Sub(disk.ModTime(t.rollout)).Abs() < headerWriteTimeout {
		return nil
	}
	if err != nil {
		return err
	}
	if t.isRolloutTruncated() {
		return report.Malformed
	}
	t.turn, err = machine.Cache.Load(t.rollout, "turn", func() (turn, error) { return readLastTurn(t.rollout) })
	if err != nil {
		return err
	}
	return t.checkTurnEvents()
}

// isRolloutTruncated reports whether the host has written more bytes than the rollout contains.
func (t *thread) isRolloutTruncated() bool {
	if t.rolloutDescriptor == 0 {
		return false
	}
	offset, err := t.home.machine.Processes.Offset(t.host.PID, t.rolloutDescriptor)
	if err != nil {
		return false
	}
	info, err := os.Stat(t.rollout) // after the offset, so that a concurrent append cannot look like a truncation
	return err == nil && info.Size() < offset
}

// loadForTurn is sources.LoadCached for a value that depends on both the rollout and t.turn.
func (t *thread) loadForTurn[T any](variant string, read func() (T, error)) (T, error) {
	return t.home.machine.Cache.Load(t.rollout, variant+" "+t.turn.updated.Format(time.RFC3339Nano), read)
}

// locateRollout searches the home unless the host has a rollout open inside it. If sessions/
// is a symbolic link, the open path is outside the home.
func (t *thread) locateRollout() (string, error) {
	h := t.home
	if t.hasEnded || h.containsPath(t.rollout) {
		return t.rollout, nil
	}
	path, err := findRollout(h.directory, t.id, h.machine.Now, parseUUIDTime(t.id))
	if err != nil || t.mayHaveLaterRollout(path) {
		path, err = findRollout(h.directory, t.id, h.machine.Now, h.machine.Now)
	}
	return cmp.Or(path, t.rollout), err
}

// mayHaveLaterRollout reports whether all days since the thread's creation must be searched for
// the file that a revert starts. firstRollout is the result for the day of creation, or "".
func (t *thread) mayHaveLaterRollout(firstRollout string) bool {
	if t.lockState == lockUnknown {
		return false // the state is Unknown in any case, and ScanTranscript does its own search
	}
	// The host that created a thread keeps its rollout open from the first prompt on.
	isHostedByCreator := t.lockState == lockHeldByHost && t.host.StartedBefore(parseUUIDTime(t.id))
	wasNeverPrompted := isHostedByCreator && firstRollout == "" && t.rollout == ""
	return !wasNeverPrompted
}

// findUnloadedRoots returns the roots that were unloaded while one of their subagents may be live.
// Such a root has no state until the monitor propagates that of the subagent.
func (h *home) findUnloadedRoots(loaded []*thread) []*thread {
	isListed := map[string]bool{}
	for _, t := range loaded {
		isListed[t.id] = true
	}
	var roots []*thread
	for _, child := range loaded {
		mayBeLive := child.status.State.IsLive() || child.isUnreadable()
		if isListed[child.getRootID()] || !mayBeLive {
			continue
		}
		root := &thread{home: h, id: child.getRootID(), lockState: child.lockState, host: child.host}
		root.header = header{Cwd: child.header.Cwd, Originator: child.header.Originator}
		var err error
		root.rollout, err = root.locateRollout()
		if err != nil {
			h.result.Warn(root.rollout, err)
		}
		isListed[root.id] = true
		roots = append(roots, root)
	}
	return roots
}

func (t *thread) newObservation() report.Observation {
	created := parseUUIDTime(t.id)
	observation := report.Observation{
		ID:        report.NewID(t.id),
		State:     t.status.State,
		Reason:    t.status.Reason,
		Since:     t.status.Since,
		Inferred:  t.status.isInferred || t.lockState == lockHeldByUnknownHost,
		Directory: redact.NewPath(t.findDirectory()),
		Agent:     redact.NewName(t.header.Role),
		Via:       t.classifyClient(),
		Created:   created,
		Alive:     true,
		PID:       t.host.PID,
		Updated:   cmp.Or(t.turn.updated, created),
		IsCaller:  t.id == t.home.machine.Getenv(threadVariable),
		Record:    report.Record{Home: t.home.configuredPath, File: t.rollout, Version: t.header.Version},
		Ambiguity: t.status.ambiguity,
		Viewers:   report.Viewers{Program: agentName},
	}
	if t.isSubagent() {
		observation.Parent = report.NewID(t.getRootID())
	}
	if observation.IsUnreadable() {
		observation.MarkUnreadable()
	}
	return observation
}

// findDirectory returns "" for a thread of the daemon that has no header yet.
func (t *thread) findDirectory() string {
	if t.header.Cwd != "" || t.host.Terminal == 0 {
		return t.header.Cwd
	}
	directory, _ := t.home.machine.Processes.Cwd(t.host.PID) // the directory is optional
	return directory
}

// classifyClient relies mainly on header.Originator, because header.Source is "vscode" for
// every client of a server, including the desktop app and a terminal attached to the daemon.
func (t *thread) classifyClient() report.Via {
	client := strings.ToLower(t.header.Originator)
	source := string(t.header.Source)
	switch {
	case t.header.isNonInteractive(), source == `"mcp"`, client == "codex_exec", strings.Contains(client, "sdk"):
		return report.ViaSDK
	case source == `"cli"`, client == "codex-tui", client == "codex_cli_rs":
		return report.ViaTerminal
	case strings.Contains(client, "desktop"):
		return report.ViaDesktop
	case strings.Contains(client, "vscode"):
		return report.ViaEditor
	case t.rollout == "" && t.host.Terminal != 0:
		return report.ViaTerminal
	}
	return ""
}
