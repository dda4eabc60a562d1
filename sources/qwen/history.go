package qwen

import (
	"context"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"agentsview/report"
	"agentsview/sources"
	"agentsview/sources/internal/disk"
)

var _ sources.HistoryReader = (*reader)(nil)

// An unlistedProcess has no record, like `qwen -p`, so it may own any transcript of its directory that changed after its start.
type unlistedProcess struct {
	directory string
	startTime time.Time
}

func (r *reader) ListEndedSessions(ctx context.Context, query sources.HistoryQuery) sources.Result {
	isListed := map[report.ID]bool{}
	for key := range r.listed {
		isListed[key.id] = true
	}
	r.result = sources.Result{Installed: true}
	for _, home := range r.homes {
		for _, path := range listChatFiles(ctx, r.machine, home, r.result.Fail) {
			if ctx.Err() != nil {
				r.result.Fail("", ctx.Err())
				return r.result
			}
			stem, isTranscript := strings.CutSuffix(filepath.Base(path), transcriptSuffix)
			id := report.NewID(stem)
			isCandidate := isTranscript && !strings.Contains(stem, ".") && !isListed[id] && query.IncludesID(id)
			if isCandidate && query.TimeRange.IncludesTime(disk.ModTime(path)) {
				r.addEndedSession(home, path)
			}
		}
	}
	return r.result
}

func (r *reader) addEndedSession(home, path string) {
	s := session{reader: r, home: home, record: readTranscriptRecord(path), endedPath: path}
	modTime := disk.ModTime(path)
	mayBeLive := slices.ContainsFunc(r.unlistedProcesses, func(process unlistedProcess) bool {
		return process.directory == s.record.Cwd && modTime.After(process.startTime)
	})
	if mayBeLive {
		return
	}
	observation := s.newObservation()
	observation.Alive = false
	lastTurn, err := s.loadTurn(path, time.Time{})
	if err == nil && lastTurn.isFileEmpty {
		err = report.Malformed
	}
	if err != nil {
		s.markUnreadable(path, err)
	}
	finalStatus := s.resolveFinalStatus(lastTurn)
	observation.Updated = sources.MaxTime(lastTurn.updated, finalStatus.Since)
	if s.isUnreadable {
		finalStatus = newUnreadableStatus()
		observation.Updated = modTime
	}
	r.addObservation(observation, listedSession{status: finalStatus, titlePath: s.getChatPath(titleSuffix)})
	if finalStatus.State == report.Working {
		added := &r.result.Sessions[len(r.result.Sessions)-1]
		sources.MarkInterrupted(added)
		added.Since = added.Updated
	}
}

// resolveFinalStatus returns Working if the transcript ends in a turn.
func (s *session) resolveFinalStatus(t turn) status {
	if t.phase == phaseToolCalls {
		return s.newWorkingStatus(t, "")
	}
	return s.resolveRootStatus(t)
}

// readTranscriptRecord builds a record from the first line, whose fields may precede a truncated prompt.
func readTranscriptRecord(path string) record {
	head, _ := disk.ReadHead(path, maxTitleBytes) // loadTurn reports an unreadable transcript
	line, _, _ := strings.Cut(string(head), "\n")
	return record{
		SessionID: strings.TrimSuffix(filepath.Base(path), transcriptSuffix),
		Cwd:       strings.Clone(gjson.Get(line, "cwd").Str),
		Version:   strings.Clone(gjson.Get(line, "version").Str),
		StartedAt: max(parseTimestamp(line).UnixMilli(), 0),
	}
}

// ListSubagentRecords implements sources.SubagentArchive.
func (agent) ListSubagentRecords(_ context.Context, _ *sources.Machine, root *report.Observation) []report.Record {
	if root.Record.File == "" {
		return nil
	}
	projectDirectory := filepath.Dir(filepath.Dir(root.Record.File))
	return sources.ListTranscriptRecords(root.Record, filepath.Join(projectDirectory, subagentsDirectory, string(root.ID)))
}
