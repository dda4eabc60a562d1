package claude

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"agentsview/report"
	"agentsview/report/redact"
	"agentsview/sources"
	"agentsview/sources/internal/disk"
	"agentsview/sources/internal/jsonl"
)

// ListEndedSessions implements sources.HistoryReader.
func (r *reader) ListEndedSessions(ctx context.Context, query sources.HistoryQuery) sources.Result {
	var result sources.Result
	isListed := map[string]bool{}
	for _, listed := range r.listed {
		isListed[listed.input.conversation.id] = true
		isListed[listed.input.conversation.movedFrom] = true
	}
	var candidates []conversation
	for _, home := range r.homes {
		p := &profile{home: home, result: &result}
		for _, path := range p.listTranscripts(ctx) {
			id := strings.TrimSuffix(filepath.Base(path), transcriptExtension)
			if !isListed[id] && !strings.HasPrefix(id, "agent-") && query.IncludesID(report.NewID(id)) {
				candidates = append(candidates, conversation{home: home, id: id, knownPath: path, machine: r.machine})
			}
		}
	}
	ended := make([]*endedSession, len(candidates))
	err := sources.RunParallel(ctx, len(candidates), func(index int) { ended[index] = readCandidate(candidates[index], query.TimeRange) })
	if err != nil {
		result.Fail("", err)
	}
	for i, session := range ended {
		if session == nil || isListed[candidates[i].id] {
			continue
		}
		result.AddProblems(session.log.Problems)
		if session.isSelected {
			isListed[candidates[i].id] = true
			result.Sessions = append(result.Sessions, session.observation)
			r.listed[newSessionKey(&session.observation)] = session.listedSession
		}
	}
	return result
}

// An endedSession has a profile of its own, so that it can be read concurrently with others.
type endedSession struct {
	listedSession
	observation report.Observation
	isSelected  bool
}

// readCandidate returns nil if the transcript of c is not selected and has no problem.
func readCandidate(c conversation, timeRange report.TimeRange) *endedSession {
	p := &profile{home: c.home, machine: c.machine, result: &sources.Result{}, log: &sources.Log{}}
	c.scanner = &p.scanner
	input := &sessionInput{conversation: c}
	observation, isSelected := p.readEndedSession(input, timeRange)
	if !isSelected && len(p.log.Problems) == 0 {
		return nil
	}
	return &endedSession{listedSession{p, input}, observation, isSelected}
}

// ListSubagentRecords implements sources.SubagentArchive. The caller detects a missing transcript by the number of subagent calls.
func (agent) ListSubagentRecords(_ context.Context, machine *sources.Machine, root *report.Observation) []report.Record {
	current := newRecordConversation(machine, root.Record, root.Record.Home, root.Directory.OnDisk())
	transcriptPath, err := current.findTranscript()
	if err != nil {
		return nil
	}
	directory := getSubagentDirectory(transcriptPath)
	record := root.Record
	record.Layout = subagentLayout
	return sources.ListTranscriptRecords(record, directory)
}

func getSubagentDirectory(transcriptPath string) string {
	return filepath.Join(strings.TrimSuffix(transcriptPath, transcriptExtension), "subagents")
}

func (p *profile) listTranscripts(ctx context.Context) []string {
	root := p.joinPath("projects")
	projects, _ := p.listNames(root) // records the error
	paths := make([][]string, len(projects))
	errs := make([]error, len(projects))
	err := sources.RunParallel(ctx, len(projects), func(index int) {
		directory := filepath.Join(root, projects[index])
		var names []string
		names, errs[index] = disk.ListNames(directory)
		for _, fileName := range names {
			if strings.HasSuffix(fileName, transcriptExtension) {
				paths[index] = append(paths[index], filepath.Join(directory, fileName))
			}
		}
	})
	for _, err := range append(errs, err) {
		if err != nil && !disk.IsNotExist(err) {
			p.result.Fail(root, err)
		}
	}
	return slices.Concat(paths...)
}

func (p *profile) readEndedSession(input *sessionInput, timeRange report.TimeRange) (_ report.Observation, isSelected bool) {
	c := &input.conversation
	info, err := os.Stat(c.knownPath)
	if err != nil {
		p.warnTranscriptError(err)
		return report.Observation{}, false
	}
	if info.Size() == 0 || !timeRange.IncludesTime(info.ModTime()) {
		return report.Observation{}, false
	}
	last, err := scanOutcome(p.machine, c.knownPath, p.machine.Now, targetOutcome)
	firstPrompt := readFirstPrompt(c.knownPath)
	c.cwd = gjson.Get(firstPrompt, "cwd").Str
	input.firstPrompt = redact.NewText(getBlockText(getFirstBlock(firstPrompt)))

	observation := input.newObservation()
	observation.ID = report.NewID(c.id)
	observation.Alias = ""
	observation.Via = parseEntrypoint(gjson.Get(firstPrompt, "entrypoint").Str)
	observation.Created = parseTimestamp(firstPrompt)
	observation.Updated = cmp.Or(last.endTime, last.recordTime, info.ModTime())
	observation.Since = observation.Updated
	switch {
	case err != nil, last.hasNoMessage:
		observation.MarkUnreadable()
		p.log.Warn(c.projectsDirectory(), cmp.Or[error](err, report.Malformed))
	case !last.isRecorded: // only local commands
		return report.Observation{}, false
	case last.isTurnComplete():
		p.setOutcome(&observation, &last)
	default:
		sources.MarkInterrupted(&observation)
	}
	return observation, timeRange.IncludesTime(observation.Updated)
}

// readFirstPrompt returns the record of the first typed prompt, or else the first user record, or else "".
func readFirstPrompt(path string) string {
	var prompt string
	// The scan for the outcome reports an unreadable transcript.
	_ = jsonl.ScanHead(context.Background(), path, func(line string) bool {
		if parseRecordType(line) != "user" || isTruncated(line) {
			return true
		}
		isTyped := classifyInput(line) == typedPrompt
		if isTyped || prompt == "" {
			prompt = line
		}
		return !isTyped
	})
	return prompt
}
