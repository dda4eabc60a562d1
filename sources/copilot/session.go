package copilot

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"strings"
	"time"

	"agentsview/report"
	"agentsview/report/redact"
	"agentsview/sources"
	"agentsview/sources/internal/disk"
	"agentsview/sources/internal/jsondoc"
)

// newSession returns a root session with the fields that do not depend on its state.
func (h *homeReader) newSession(id string) (report.Observation, *listedSession) {
	workspace := h.readWorkspace(id)
	created, _ := time.Parse(time.RFC3339, workspace["created_at"]) // zero on error
	path := h.joinSessionPath(id, eventsFile)
	session := report.Observation{
		ID:        report.NewID(id),
		Directory: redact.NewPath(workspace["cwd"]),
		Created:   created,
		Updated:   created,
		IsCaller:  id == h.machine.Getenv(sessionVariable),
		Record:    report.Record{Home: h.path, File: path, Version: readVersion(path)},
	}
	return session, &listedSession{title: workspace["name"]}
}

func (r *reader) addSession(session *report.Observation, listed *listedSession) {
	r.listed[newSessionKey(session)] = listed
	r.result.RecordVersion(session.Record.Version)
	r.result.Sessions = append(r.result.Sessions, *session)
}

// addLiveSession adds a claimed session and its subagents. A read error affects only this session.
func (h *homeReader) addLiveSession(ctx context.Context, c claim) {
	session, listed := h.newSession(c.id)
	session.Alive = true
	session.PID = c.owner.PID
	session.Via = h.detectVia(c.owner)
	var err error
	if c.evidence != byForegroundLog {
		err = h.readHeldSession(ctx, &session, listed, c)
	} else {
		err = h.readResumedSession(ctx, &session, c)
	}
	if err != nil {
		h.result.Warn(session.Record.File, err)
		session.MarkUnreadable()
	}
	h.addSession(&session, listed)
}

// readResumedSession sets the state of a session that has had no prompt since it was resumed.
// Its events belong to an earlier process, and may end with a request that is no longer displayed.
func (h *homeReader) readResumedSession(ctx context.Context, session *report.Observation, c claim) error {
	events, err := h.machine.Cache.Load(session.Record.File, "last event", func() ([]event, error) {
		return readLastEvents(ctx, session.Record.File, func(e event) bool { return e.kind != corruptLine })
	})
	if err != nil && !disk.IsNotExist(err) {
		return err
	}
	if len(events) > 0 {
		last := events[0]
		if last.timestamp.After(c.foregroundTime) && last.kind != sessionShutDown {
			return report.Unsupported // the log is being written without a recognized lock
		}
	}
	session.SetState(report.Idle, report.New)
	session.Since = c.foregroundTime
	session.Updated = c.foregroundTime
	return nil
}

func (h *homeReader) readHeldSession(ctx context.Context, session *report.Observation, listed *listedSession, c claim) error {
	entry := h.openList[c.id]
	shells := h.listShells(c.owner)
	r, err := h.loadRun(ctx, session.Record.File, entry, shells)
	isUnprompted := disk.IsNotExist(err) && !entry.isBusy()
	if err != nil && !isUnprompted {
		return err
	}
	h.setState(session, listed, &r.root)
	session.Since = cmp.Or(session.Since, r.first.timestamp, session.Created)
	session.Updated = sources.MaxTime(session.Updated, r.last.timestamp)

	shells = filterSessionShells(shells, append(slices.Clip(r.shellIDs), c.id), entry)
	if len(shells) > 0 && !r.isActive(h.machine.Now) {
		session.SetState(report.Shell, "")
		session.Inferred = !slices.ContainsFunc(shells, shell.hasSessionID)
	}
	// Copilot creates eventsFile, and the default title, at the first prompt.
	mayHaveLostPrompt := session.State == report.Idle && (r.first.kind == sessionStarted || isUnprompted && listed.title != "")
	if c.evidence == byLockPID || mayHaveLostPrompt || len(shells) == 0 && r.contradicts(entry, h.machine.Now) {
		session.Inferred = true
	}
	listed.run = r
	listed.shells = shells
	for _, subagent := range r.subagents {
		h.addSubagent(session, subagent)
	}
	return nil
}

// loadRun reads as little as determines the state: the last steps, then the last turn. It reads the
// entire run only if a subagent of an earlier turn, or a shell of that subagent, could still determine it.
func (h *homeReader) loadRun(ctx context.Context, path string, entry openEntry, shells []shell) (*run, error) {
	now := h.machine.Now
	isIdle := func(r *run) bool { return entry.isIdle() && len(shells) == 0 && !r.isActive(now) }
	r, err := h.machine.Cache.Load(path, "tail", func() (*run, error) { return readRun(ctx, path, event.isTailStart) })
	if err != nil || isIdle(r) || r.root.computeStatus(now).State == report.Awaiting {
		return r, err
	}
	if !r.first.isTurnOrRunStart() {
		r, err = h.machine.Cache.Load(path, "turn", func() (*run, error) { return readRun(ctx, path, event.isTurnOrRunStart) })
	}
	if err != nil || r.first.isRunStart() {
		return r, err
	}
	if isIdle(r) || r.root.computeStatus(now).State.IsLive() {
		return r, nil
	}
	return h.machine.Cache.Load(path, "run", func() (*run, error) { return readRun(ctx, path, event.isRunStart) })
}

func (h *homeReader) setState(session *report.Observation, listed *listedSession, a *actor) {
	status := a.computeStatus(h.machine.Now)
	session.SetState(status.State, status.Reason)
	session.Since = status.Since
	session.PendingRequestCount = cmp.Or(len(a.permissionRequests), len(a.listQuestions()))
	listed.actor = a
}

func (h *homeReader) addSubagent(parent *report.Observation, subagent *actor) {
	session := report.Observation{
		ID:        report.NewID(subagent.id),
		Agent:     redact.NewName(subagent.role),
		Directory: parent.Directory,
		Alive:     true,
		Parent:    parent.ID,
		Record:    parent.Record,
	}
	listed := &listedSession{title: subagent.title}
	h.setState(&session, listed, subagent)
	h.addSession(&session, listed)
}

// readWorkspace returns the values of workspace.yaml. They may be missing, because no state depends on this file.
func (h *homeReader) readWorkspace(id string) map[string]string {
	path := h.joinSessionPath(id, "workspace.yaml")
	data, err := disk.ReadFile(path, jsondoc.MaxRecordBytes)
	if err != nil && !disk.IsNotExist(err) {
		h.result.Warn(path, err)
	}
	return parseFlatYAML(strings.TrimPrefix(string(data), "\ufeff"))
}

// parseFlatYAML parses a mapping without nesting. It joins the lines of a multi-line value with spaces.
func parseFlatYAML(text string) map[string]string {
	parts := map[string][]string{}
	key := ""
	for line := range strings.Lines(text) {
		value := strings.TrimSpace(line)
		if value == "" {
			continue
		}
		if !strings.HasPrefix(line, " ") {
			key, value, _ = strings.Cut(value, ":")
			value = strings.TrimSpace(value)
			isBlockScalar := strings.IndexAny(value, "|>") == 0
			if isBlockScalar || value == "" {
				continue
			}
		}
		parts[key] = append(parts[key], value)
	}
	values := make(map[string]string, len(parts))
	for key, lines := range parts {
		values[key] = unquote(strings.Join(lines, " "))
	}
	return values
}

func unquote(value string) string {
	isEnclosed := len(value) >= 2 && value[0] == value[len(value)-1]
	if !isEnclosed {
		return value
	}
	inner := value[1 : len(value)-1]
	switch value[0] {
	case '\'':
		return strings.ReplaceAll(inner, "''", "'")
	case '"':
		unquoted, err := strconv.Unquote(value)
		if err != nil {
			return inner // the value has a YAML escape that Go does not support
		}
		return unquoted
	}
	return value
}
