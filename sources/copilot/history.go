package copilot

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"agentsview/report"
	"agentsview/sources"
	"agentsview/sources/internal/disk"
	"agentsview/sources/internal/jsonl"
)

var _ sources.HistoryReader = (*reader)(nil)

// ListEndedSessions returns the prompted sessions that ListSessions did not return.
func (r *reader) ListEndedSessions(ctx context.Context, query sources.HistoryQuery) sources.Result {
	r.result = sources.Result{Installed: true}
	r.query.TimeRange = query.TimeRange
	for _, h := range r.homeReaders {
		for _, id := range h.listSessionIDs() {
			if ctx.Err() != nil {
				r.result.Fail(h.path, ctx.Err())
				return r.result
			}
			isSelected := isDirectoryName(id) && query.IncludesID(report.NewID(id))
			if isSelected && !h.isListed(id) && h.isRecent(id) {
				h.addEndedSession(ctx, id)
			}
		}
	}
	return r.result
}

func (h *homeReader) isListed(id string) bool {
	return h.listed[sessionKey{h.joinSessionPath(id, eventsFile), report.NewID(id)}] != nil
}

func (h *homeReader) addEndedSession(ctx context.Context, id string) {
	path := h.joinSessionPath(id, eventsFile)
	// A resume without a prompt does not change how the last turn ended.
	r, err := readRun(ctx, path, func(e event) bool { return e.isTailStart() && !e.isRunStart() })
	if disk.IsNotExist(err) {
		return // the session was never prompted
	}
	session, listed := h.newSession(id)
	session.Updated = cmp.Or(r.last.timestamp, disk.ModTime(path))
	if listed.title == "" {
		listed.title = readFirstPrompt(ctx, path)
	}
	mayBeOwned := h.hasUnknownOwner && len(h.listLockPIDs(id)) > 0
	switch {
	case err != nil:
		h.result.Warn(path, err)
		session.MarkUnreadable()
	case mayBeOwned:
		session.MarkUnreadable()
		session.Open = []string{} // the default command could start a second copy
	case r.root.computeStatus(h.machine.Now).State.IsLive():
		sources.MarkInterrupted(&session)
		session.Since = session.Updated
		listed.actor = &actor{reply: r.root.reply} // its calls and requests are no longer pending
	default:
		h.setState(&session, listed, &r.root)
		session.Since = cmp.Or(session.Since, session.Updated)
	}
	h.addSession(&session, listed)
}

// readFirstPrompt returns "" if the log has no prompt or is unreadable, which readRun reports.
func readFirstPrompt(ctx context.Context, path string) string {
	prompt := ""
	_ = jsonl.ScanHead(ctx, path, func(line string) bool {
		e := parseEvent(trimLine(line))
		if e.kind == userMessage && e.agentID == "" {
			prompt = e.getString("content")
		}
		return prompt == ""
	})
	return prompt
}

// addKilledSessions adds the recent interactive sessions whose lock has no owner.
func (h *homeReader) addKilledSessions() {
	if h.hasUnknownOwner || h.hasUnmatchedProcess {
		return
	}
	for _, id := range slices.Sorted(maps.Keys(h.openList)) {
		isUnowned := isDirectoryName(id) && !h.isClaimed(id)
		if isUnowned && h.isRecent(id) && len(h.listLockPIDs(id)) > 0 && disk.Exists(h.joinSessionPath(id, eventsFile)) {
			h.result.Killed = append(h.result.Killed, sources.KilledSession{ID: report.NewID(id)})
		}
	}
}

// ListSubagentRecords implements sources.SubagentArchive. The events of a subagent are in the log of its root.
func (agent) ListSubagentRecords(ctx context.Context, _ *sources.Machine, root *report.Observation) []report.Record {
	var records []report.Record
	_ = jsonl.ScanRecords(ctx, root.Record.File, func(line string) { // the inspection of root reports the error
		e := parseEvent(line)
		if e.kind == subagentStarted && e.agentID != "" {
			record := root.Record
			record.ID = strings.Clone(e.agentID)
			records = append(records, record)
		}
	})
	return records
}
