package codex

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"maps"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/tidwall/gjson"

	"agentsview/report"
	"agentsview/report/redact"
	"agentsview/sources"
	"agentsview/sources/internal/disk"
	"agentsview/sources/internal/jsondoc"
	"agentsview/sources/internal/jsonl"
	"agentsview/sources/internal/transcript"
)

// maxDetailsBytes limits the backward scan for the last reply, the model and the context size.
const maxDetailsBytes = 256 << 10

func (r *reader) LoadDetails(ctx context.Context, sessions []report.Observation, fields sources.Fields) sources.DetailsResult {
	result := sources.DetailsResult{Details: make([]report.Details, len(sessions))}
	threads := make([]*thread, len(sessions))
	for i := range sessions {
		threads[i] = r.threads[threadKey{sessions[i].Record.Home, sessions[i].ID}]
	}
	nameLog := &result.Log
	if !fields.Has(sources.FieldTitle) {
		nameLog = &sources.Log{} // a matcher reads the names after this call has returned
	}
	getName := r.selectNameLoader(threads, nameLog)
	for i, t := range threads {
		if t == nil {
			continue
		}
		details := &result.Details[i]
		if ctx.Err() == nil && !t.isUnreadable() && fields.Has(sources.FieldActivity|sources.FieldUsage) {
			*details = t.loadRolloutDetails()
			t.fillActivity(&details.Activity, sessions[i].Reason)
		}
		if fields.Has(sources.FieldTitle) {
			name := getName(t)
			details.Title = redact.NewText(cmp.Or(name, t.header.Nickname, t.loadPreview(ctx, name)))
		}
		if fields.Has(sources.FieldTitle | sources.FieldTitleMatcher) {
			details.TitleMatcher = t.newTitleMatcher(getName)
		}
	}
	if ctx.Err() != nil {
		result.Warn("", ctx.Err())
	}
	return result
}

// fillActivity takes finalReason from the monitor, which may have resolved t.status.ambiguity.
func (t *thread) fillActivity(activity *report.Activity, finalReason report.Reason) {
	call := t.turn.pendingCall
	isInCall := call != nil && (t.status.State == report.Working || t.status.State == report.Awaiting)
	backgroundCommands := t.commands
	switch {
	case t.status.State == report.Failed:
		t.fillFailure(activity)
	case !isInCall:
	case call.isQuestion():
		activity.Question, activity.Choices = transcript.ParseQuestion(gjson.Parse(call.arguments))
	case finalReason == report.ForPermission:
		activity.Permission = call.findRequester().toToolUse()
	default:
		activity.Running = call.toToolUse()
		if index := slices.IndexFunc(t.commands, call.mayHaveStarted); index >= 0 {
			backgroundCommands = slices.Concat(t.commands[:index], t.commands[index+1:])
		}
	}
	for _, command := range backgroundCommands {
		activity.Shells = append(activity.Shells, summarizeCommand(t.home.machine.Processes, command))
	}
}

// loadRolloutDetails returns the last reply or plan, the model and the context size.
// It ignores errors, because ListSessions has already read the same file.
func (t *thread) loadRolloutDetails() report.Details {
	if t.turn.phase == phaseNone {
		return report.Details{}
	}
	acceptsPlan := t.status.State == report.Done && t.turn.phase == phaseCompleted
	details, _ := t.loadForTurn("details "+strconv.FormatBool(acceptsPlan), func() (report.Details, error) {
		scanner := detailsScanner{acceptsPlan: acceptsPlan}
		err := jsonl.BackwardScan{Budget: maxDetailsBytes, CanSkip: isResponseItem}.Run(t.rollout, scanner.visit)
		if errors.Is(err, report.TooLarge) {
			err = nil // values beyond maxDetailsBytes are omitted
		}
		details := scanner.Details()
		details.ContextPercent = computeContextPercent(details.ContextTokens, details.ContextWindow)
		details.Activity.PlanReady = scanner.isPlanReady
		return details, err
	})
	return details
}

// A detailsScanner visits rollout records, newest first.
type detailsScanner struct {
	transcript.DetailsBuilder
	acceptsPlan bool
	isPlanReady bool
}

func (s *detailsScanner) visit(line string) (shouldContinue bool) {
	r := record(line)
	switch r.kind() {
	case kindTurnCompleted:
		s.AddReply(r.get("payload.last_agent_message").Str)
	case kindReply:
		s.AddReply(r.message())
	case kindPlan:
		if s.acceptsPlan && s.NeedsReply() {
			s.isPlanReady = true
			s.CloseReply()
		}
	case kindRolledBack:
		s.CloseReply()
	case kindTurnStarted:
		s.CloseReply()
		s.AddContextWindow(r.get("payload.model_context_window").Int())
	case kindStepEnded:
		// Codex also prefers total_tokens. After a compaction, no other field has the new size.
		info := r.get("payload.info")
		s.AddContextTokens(info.Get("last_token_usage.total_tokens").Int())
		s.AddContextTokens(info.Get("last_token_usage.input_tokens").Int())
		s.AddContextWindow(info.Get("model_context_window").Int())
	case kindTurnContext, kindUsage:
		if s.NeedsModel() {
			s.AddModel(r.get("payload.model").Str)
		}
	default:
	}
	return !s.IsComplete()
}

const (
	indexFile     = "session_index.jsonl"
	maxIndexBytes = 32 << 20
	// linesPerTimeCheck is the interval at which updated_at is parsed, so that most lines need no parsing.
	linesPerTimeCheck = 64
)

// selectNameLoader shares one loader among the batches of a history, so that the index is read once.
func (r *reader) selectNameLoader(batch []*thread, log *sources.Log) func(*thread) string {
	hasEndedThread := slices.ContainsFunc(batch, func(t *thread) bool { return t != nil && t.hasEnded })
	if !hasEndedThread {
		return newNameLoader(batch, log)
	}
	if r.getHistoryName == nil {
		r.getHistoryName = newNameLoader(slices.Collect(maps.Values(r.threads)), log)
	}
	return r.getHistoryName
}

// newNameLoader returns a function for the name of one of threads, or "". Its first call
// reads the names of all of them. threads may contain nil.
func newNameLoader(threads []*thread, log *sources.Log) func(*thread) string {
	getNames := sync.OnceValue(func() map[*home]map[string]string {
		threadsByHome := map[*home][]*thread{}
		for _, t := range threads {
			if t != nil {
				threadsByHome[t.home] = append(threadsByHome[t.home], t)
			}
		}
		namesByHome := map[*home]map[string]string{}
		for h, homeThreads := range threadsByHome {
			namesByHome[h] = h.readNames(homeThreads, log)
		}
		return namesByHome
	})
	return func(t *thread) string { return getNames()[t.home][t.id] }
}

// readNames returns the latest name of each thread by ID. The index has one line for every rename.
func (h *home) readNames(threads []*thread, log *sources.Log) map[string]string {
	created := map[string]time.Time{}
	for _, t := range threads {
		created[t.id] = parseUUIDTime(t.id)
	}
	path := filepath.Join(h.directory, indexFile)
	ids := strings.Join(slices.Sorted(maps.Keys(created)), " ")
	names, err := h.machine.Cache.Load(path, ids, func() (map[string]string, error) { return scanNames(path, created) })
	if err != nil && !disk.IsNotExist(err) {
		log.AddNote(path, report.TitlesUnreadable)
	}
	return names
}

// scanNames reads the index backward until every thread is either named or newer than the line.
// unnamed holds creation times by thread ID. Each thread whose name is found is deleted from it.
func scanNames(path string, unnamed map[string]time.Time) (map[string]string, error) {
	names := map[string]string{}
	lineCount := 0
	err := jsonl.ScanBackwardBytes(path, maxIndexBytes, func(line []byte) bool {
		id := parseIndexID(line)
		_, isRequested := unnamed[string(id)]
		if isRequested {
			names[string(id)] = gjson.GetBytes(line, "thread_name").Str
			delete(unnamed, string(id))
		}
		lineCount++
		if lineCount%linesPerTimeCheck != 0 {
			return len(unnamed) > 0
		}
		renamedAt := jsondoc.ParseTime(gjson.GetBytes(line, "updated_at"))
		for _, created := range unnamed {
			if renamedAt.IsZero() || !renamedAt.Before(created) {
				return true
			}
		}
		return false
	})
	return names, err
}

// parseIndexID parses line as JSON only if "id" is not its first key.
func parseIndexID(line []byte) []byte {
	rest, beginsWithID := bytes.CutPrefix(line, []byte(`{"id":"`))
	if beginsWithID && bytes.IndexByte(rest, '"') == idLength {
		return rest[:idLength]
	}
	return []byte(gjson.GetBytes(line, "id").Str)
}
