package gemini

import (
	"bytes"
	"cmp"
	"context"
	"strings"

	"agentsview/report"
	"agentsview/report/redact"
	"agentsview/report/usage"
	"agentsview/sources"
	"agentsview/sources/internal/jsondoc"
	"agentsview/sources/internal/jsonl"
)

var _ sources.UsageScanner = agent{}

func (agent) ScanUsage(ctx context.Context, scan *sources.UsageScan) {
	var paths []string
	fileByPath := map[string]transcriptFile{}
	for _, home := range scan.Homes {
		for _, file := range listTranscripts(ctx, home, scan.Fail) {
			paths = append(paths, file.path)
			fileByPath[file.path] = file
		}
	}
	scan.ScanFiles(ctx, paths, func(path string) ([]usage.Record, error) { return readRequests(ctx, fileByPath[path]) })
}

func readRequests(ctx context.Context, file transcriptFile) ([]usage.Record, error) {
	match := file.readIdentity()
	origin := &usage.Origin{Session: report.NewID(cmp.Or(file.parentID, match.id)), Directory: redact.NewPath(file.directory)}
	var requests []usage.Record
	err := jsonl.ScanRecordBytes(ctx, file.path, func(line []byte) bool {
		if !bytes.Contains(line, []byte(`"tokens"`)) {
			return true
		}
		request := record(line).parseRequest()
		if request.Sum() == 0 {
			return jsondoc.IsValid(line)
		}
		if request.Time.IsZero() || !jsondoc.IsValid(line) {
			return false
		}
		request.Origin = origin
		request.IsCopy = request.Time.Before(match.chat.created) // --session-file copies messages with their timestamps
		requests = append(requests, request)
		return true
	})
	return requests, err
}

// parseRequest returns the request that produced a message, without Origin. Other records have no tokens.
func (r record) parseRequest() usage.Record {
	tokens := r.get("tokens")
	getCount := func(name string) int64 { return max(tokens.Get(name).Int(), 0) }
	return usage.Record{
		Key:   usage.NewKey(r.get("id").Str),
		Time:  r.time(),
		Model: usage.NewModel("", strings.Clone(r.get("model").Str)),
		Tokens: usage.Tokens{
			Input:     max(getCount("input")-getCount("cached"), 0),
			Output:    getCount("output") + getCount("thoughts"),
			CacheRead: getCount("cached"),
		},
	}
}
