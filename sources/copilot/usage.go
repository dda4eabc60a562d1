package copilot

import (
	"bytes"
	"cmp"
	"context"
	"path/filepath"
	"strings"
	"time"

	"agentsview/report"
	"agentsview/report/redact"
	"agentsview/report/usage"
	"agentsview/sources"
	"agentsview/sources/internal/disk"
	"agentsview/sources/internal/jsonl"
)

var _ sources.UsageScanner = agent{}

// ScanUsage reads the event logs of all sessions. They include the requests of subagents.
func (agent) ScanUsage(ctx context.Context, scan *sources.UsageScan) {
	var paths []string
	for _, home := range scan.Homes {
		directory := filepath.Join(home, sessionsDirectory)
		ids, err := disk.ListNames(directory)
		scan.Fail(directory, err)
		for _, id := range ids {
			if isDirectoryName(id) {
				paths = append(paths, filepath.Join(directory, id, eventsFile))
			}
		}
	}
	scan.ScanFiles(ctx, paths, func(path string) ([]usage.Record, error) { return readRequests(ctx, path) })
}

// A requestLog collects the requests of one event log.
type requestLog struct {
	origin    *usage.Origin
	startTime time.Time // a fork's copies keep their timestamps, which precede this
	hasReply  bool
	records   []usage.Record
}

func readRequests(ctx context.Context, path string) ([]usage.Record, error) {
	log := requestLog{origin: &usage.Origin{Session: report.NewID(filepath.Base(filepath.Dir(path)))}}
	err := jsonl.ScanRecordBytes(ctx, path, log.addLine)
	if log.hasReply && len(log.records) == 0 {
		err = cmp.Or[error](err, report.Unsupported) // tokens were used, but the log does not itemize them
	}
	return log.records, err
}

func (l *requestLog) addLine(line []byte) (isValid bool) {
	l.hasReply = l.hasReply || bytes.Contains(line, []byte(`"`+assistantMessage+`"`))
	if !bytes.Contains(line, []byte(`"session.`)) {
		return true
	}
	e := parseEvent(string(line))
	if e.kind == sessionStarted && e.agentID == "" {
		l.startTime = e.timestamp
		l.origin.Directory = redact.NewPath(strings.Clone(e.getString("context.cwd")))
	}
	record, isRequest := e.parseRequest()
	if isRequest {
		record.Origin = l.origin
		record.IsCopy = record.Time.Before(l.startTime)
		l.records = append(l.records, record)
	}
	return e.kind != corruptLine
}

// parseRequest returns the request that e records, without its Origin.
func (e event) parseRequest() (record usage.Record, isRequest bool) {
	field := "usage"
	if e.kind == compactionCompleted {
		field = "compactionTokensUsed"
	} else if e.kind != usageRecorded {
		return record, false
	}
	counts := e.data.Get(field)
	cacheRead := counts.Get("cacheReadTokens").Int()
	cacheWrite := counts.Get("cacheWriteTokens").Int()
	return usage.Record{
		Key:   usage.NewKey(e.id),
		Time:  e.timestamp,
		Model: usage.NewModel("", counts.Get("model").Str),
		Tokens: usage.Tokens{
			Input:      max(counts.Get("inputTokens").Int()-cacheRead-cacheWrite, 0), // inputTokens includes the cache
			Output:     counts.Get("outputTokens").Int(),
			CacheRead:  cacheRead,
			CacheWrite: cacheWrite,
		},
	}, counts.IsObject()
}
