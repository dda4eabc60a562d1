package qwen

import (
	"bytes"
	"context"
	"path/filepath"
	"strings"

	"github.com/tidwall/gjson"

	"agentsview/report"
	"agentsview/report/redact"
	"agentsview/report/usage"
	"agentsview/sources"
	"agentsview/sources/internal/disk"
	"agentsview/sources/internal/jsondoc"
	"agentsview/sources/internal/jsonl"
)

const responseEvent = "qwen-code.api_response"

var _ sources.UsageScanner = agent{}

// ScanUsage also reads transcripts, which hold the events of releases up to 0.30, even after a later one resumes them.
func (agent) ScanUsage(ctx context.Context, scan *sources.UsageScan) {
	var paths []string
	for _, home := range scan.Homes {
		for _, path := range listChatFiles(ctx, scan.Machine, home, scan.Fail) {
			if strings.HasSuffix(path, telemetrySuffix) || strings.HasSuffix(path, transcriptSuffix) {
				paths = append(paths, path)
			}
		}
	}
	scan.ScanFiles(ctx, paths, func(path string) ([]usage.Record, error) { return readRequests(ctx, path) })
}

// listChatFiles returns the paths in the chats directory of every project. It passes read errors to fail.
func listChatFiles(ctx context.Context, machine *sources.Machine, home string, fail func(path string, err error)) []string {
	listNames := func(directory string) []string {
		names, err := disk.ListNames(directory)
		if err != nil && !disk.IsNotExist(err) {
			fail(directory, err)
		}
		return names
	}
	var paths []string
	for _, root := range listRuntimeDirectories(ctx, machine, home) {
		for _, project := range listNames(filepath.Join(root, projectsDirectory)) {
			if ctx.Err() != nil {
				fail("", ctx.Err())
				return paths
			}
			directory := filepath.Join(root, projectsDirectory, project, chatsDirectory)
			for _, name := range listNames(directory) {
				paths = append(paths, filepath.Join(directory, name))
			}
		}
	}
	return paths
}

// readRequests returns the requests in a telemetry file or a transcript.
func readRequests(ctx context.Context, path string) ([]usage.Record, error) {
	var requests []usage.Record
	var origin *usage.Origin
	err := jsonl.ScanRecordBytes(ctx, path, func(data []byte) bool {
		if !bytes.Contains(data, []byte(responseEvent)) {
			return true
		}
		line := string(data)
		if !jsondoc.IsValid(line) {
			return false
		}
		record := parseRequest(line)
		if record.Sum() == 0 {
			return true
		}
		if record.Time.IsZero() {
			return false
		}
		if origin == nil {
			id, _, _ := strings.Cut(filepath.Base(path), ".")
			origin = &usage.Origin{Session: report.NewID(id), Directory: redact.NewPath(strings.Clone(gjson.Get(line, "cwd").Str))}
		}
		record.Origin = origin
		requests = append(requests, record)
		return true
	})
	return requests, err
}

// parseRequest returns the request of a response event, without Origin. Other lines have no tokens.
func parseRequest(line string) usage.Record {
	event := gjson.Get(line, "systemPayload.uiEvent")
	if event.Get(`event\.name`).Str != responseEvent {
		return usage.Record{}
	}
	getCount := func(name string) int64 { return max(event.Get(name+"_token_count").Int(), 0) }
	input, cached := getCount("input"), getCount("cached_content")
	return usage.Record{
		Key:    usage.NewKey(gjson.Get(line, "uuid").Str),
		Time:   parseTimestamp(line),
		Model:  usage.NewModel("", strings.Clone(event.Get("model").Str)),
		IsCopy: gjson.Get(line, "forkedFrom").Exists(),
		Tokens: usage.Tokens{
			Input:     max(input-cached, 0),
			Output:    max(getCount("total")-input, getCount("output")), // only the total includes reasoning in every protocol
			CacheRead: cached,
		},
	}
}
