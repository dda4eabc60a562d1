package gemini

import (
	"cmp"
	"context"
	"path/filepath"
	"slices"
	"strings"

	"agentsview/report"
	"agentsview/report/redact"
	"agentsview/sources"
	"agentsview/sources/internal/disk"
)

var _ sources.HistoryReader = (*reader)(nil)

func (r *reader) ListEndedSessions(ctx context.Context, query sources.HistoryQuery) sources.Result {
	result := sources.Result{Installed: true}
	var files []transcriptFile
	for _, home := range r.homes {
		files = append(files, listTranscripts(ctx, home, result.Fail)...)
	}
	matches := make([]sessionMatch, len(files))
	err := sources.RunParallel(ctx, len(files), func(index int) { matches[index] = r.matchEndedSession(files[index], query) })
	indexByID := map[string]int{}
	for i, match := range matches {
		if match.chat == nil {
			continue
		}
		previous, isDuplicate := indexByID[match.id]
		if !isDuplicate || disk.ModTime(files[i].path).After(disk.ModTime(files[previous].path)) {
			indexByID[match.id] = i
		}
	}
	for i, match := range matches {
		isSelected := match.chat != nil && indexByID[match.id] == i
		if isSelected && ctx.Err() == nil {
			result.Sessions = append(result.Sessions, r.readEndedSession(files[i], match, &result.Log))
		}
	}
	err = cmp.Or(err, ctx.Err())
	if err != nil {
		result.Fail("", err)
	}
	return result
}

// matchEndedSession returns the zero value unless query selects file and no process can be running it.
func (r *reader) matchEndedSession(file transcriptFile, query sources.HistoryQuery) sessionMatch {
	mayMatchID := strings.HasPrefix(strings.ToLower(file.getShortID()), shortenID(query.IDPrefix))
	if file.parentID != "" || !mayMatchID {
		return sessionMatch{}
	}
	modTime := disk.ModTime(file.path)
	mayBeLive := slices.ContainsFunc(r.unmatchedProcesses, func(process *sessionProcess) bool {
		return process.directory == file.directory && modTime.After(process.startTime)
	})
	if mayBeLive || !query.TimeRange.IncludesTime(modTime) {
		return sessionMatch{}
	}
	match := file.readIdentity() // the file name has only a prefix of the ID
	if r.isLiveByShortID[file.getShortID()] || !query.IncludesID(report.NewID(match.id)) {
		return sessionMatch{}
	}
	return match
}

func (r *reader) readEndedSession(file transcriptFile, match sessionMatch, log *sources.Log) report.Observation {
	s := report.Observation{
		ID: report.NewID(match.id), Directory: redact.NewPath(file.directory), Created: match.chat.created,
		Record: report.Record{Home: file.home, File: file.path},
	}
	if match.chat.id == "" {
		s.Open = []string{} // a short ID cannot be resumed
	}
	lastTurn, err := readTurnWith(file.path, turnScanner{ignoresResume: true})
	if err != nil {
		log.Warn(file.path, err)
		s.MarkUnreadable()
		s.Updated = disk.ModTime(file.path)
		return s
	}
	input := stateInput{process: &sessionProcess{}, turn: lastTurn}
	input.setState(&s, r.machine.Now)
	if lastTurn.isOpen() || lastTurn.phase == rewound {
		sources.MarkInterrupted(&s)
		s.Since, s.Tentative = s.Updated, false
		input.turn.phase = cancelled // no call is still running
	}
	r.stateInputs[newSessionKey(&s)] = input
	return s
}

// ListSubagentRecords implements sources.SubagentArchive.
func (agent) ListSubagentRecords(_ context.Context, _ *sources.Machine, root *report.Observation) []report.Record {
	if root.Record.File == "" {
		return nil
	}
	return sources.ListTranscriptRecords(root.Record, filepath.Join(filepath.Dir(root.Record.File), string(root.ID)))
}
