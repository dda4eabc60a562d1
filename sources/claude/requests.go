package claude

import (
	"bytes"
	"cmp"
	"context"
	"io/fs"
	"path/filepath"
	"strings"

	"agentsview/report"
	"agentsview/report/redact"
	"agentsview/report/usage"
	"agentsview/sources"
	"agentsview/sources/internal/disk"
	"agentsview/sources/internal/jsondoc"
	"agentsview/sources/internal/jsonl"
)

const (
	// modelCallsFile records the requests that are no part of the conversation, such as compaction.
	modelCallsFile = "calls.jsonl.record"
	// headBytes covers the fields before a message's content, in the key order that Claude Code writes.
	headBytes = 384
)

// ScanUsage implements sources.UsageScanner.
func (agent) ScanUsage(ctx context.Context, scan *sources.UsageScan) {
	for _, home := range scan.Homes {
		scan.AddLimits(readCachedLimits(scan.Machine, home)...)
		paths := listUsageFiles(ctx, scan, filepath.Join(home, "projects"))
		scan.ScanFiles(ctx, paths, func(path string) ([]usage.Record, error) {
			var parser requestParser
			records, err := parser.parseFile(ctx, path)
			scan.AddLimits(assignHome(parser.limits, home)...)
			return records, err
		})
	}
}

// listUsageFiles returns the transcripts below root. It lists the directories of each depth on every core.
func listUsageFiles(ctx context.Context, scan *sources.UsageScan, root string) []string {
	const maxDepth = 8 // ends a cycle of symbolic links
	var paths []string
	directories := []string{root}
	for range maxDepth {
		listings := make([][]fs.DirEntry, len(directories))
		err := sources.RunParallel(ctx, len(directories), func(index int) {
			var err error
			listings[index], err = disk.ListEntries(directories[index])
			scan.Fail(directories[index], err)
		})
		scan.Fail(root, err)
		var subdirectories []string
		for i, entries := range listings {
			for _, entry := range entries {
				path := filepath.Join(directories[i], entry.Name())
				switch {
				case strings.HasSuffix(path, transcriptExtension), entry.Name() == modelCallsFile:
					paths = append(paths, path)
				case !entry.Type().IsRegular():
					subdirectories = append(subdirectories, path)
				}
			}
		}
		directories = subdirectories
	}
	if len(directories) > 0 {
		scan.Fail(directories[0], report.TooLarge)
	}
	return paths
}

func (p *requestParser) parseFile(ctx context.Context, path string) ([]usage.Record, error) {
	var records []usage.Record
	hasModelCalls := filepath.Base(path) == modelCallsFile
	err := jsonl.ScanRecordBytes(ctx, path, func(line []byte) bool {
		if !hasModelCalls && (!mayHaveUsage(line) || p.lastReply.isRepeatedBy(line)) {
			return true
		}
		record, isValid := p.parseRequest(line)
		if record.Tokens == (usage.Tokens{}) {
			return isValid
		}
		if record.IsValid() {
			records = append(records, record)
		}
		return record.IsValid()
	})
	return records, err
}

// mayHaveUsage rejects a user record or an attachment by its two ends, because they are most of a transcript's bytes.
func mayHaveUsage(line []byte) bool {
	const tailBytes = 1024
	envelope, message, _ := bytes.Cut(line[:min(len(line), headBytes)], []byte(`message":{`))
	isUserRecord := bytes.HasPrefix(message, []byte(`"role":"user"`))
	if isUserRecord || bytes.Contains(envelope, []byte(`attachment":{`)) {
		// After an interrupted write, a reply can follow on the same line. The pattern starts with a rare byte, for speed.
		return bytes.Contains(line[max(len(line)-tailBytes, 0):], []byte(`questId":`))
	}
	return bytes.HasPrefix(message, []byte(`"id":`)) || bytes.Contains(line, []byte(`usage"`))
}

// A requestParser parses the lines of one file, in order. It retains no part of a line.
type requestParser struct {
	origin    *usage.Origin
	lastReply replyFields
	limits    []report.Limit // one for each rejected request
	sentModel string         // of the latest model call, whose response does not repeat it
}

// replyFields holds the JSON of the fields that identify a reply and its tokens. Each content block
// of a reply is a line that repeats them, and searching a line is several times as fast as parsing it.
type replyFields struct{ messageID, requestID, usage []byte }

func (r *replyFields) set(messageID, requestID, counts jsondoc.Tree) {
	r.messageID = jsondoc.AppendTree(r.messageID[:0], messageID)
	r.requestID = jsondoc.AppendTree(r.requestID[:0], requestID)
	r.usage = jsondoc.AppendTree(r.usage[:0], counts)
}

func (r *replyFields) isRepeatedBy(line []byte) bool {
	if len(r.messageID) == 0 || len(r.usage) == 0 {
		return false
	}
	if !bytes.Contains(line[:min(len(line), headBytes)], r.messageID) {
		return false
	}
	_, afterUsage, hasUsage := bytes.Cut(line, r.usage)
	return hasUsage && bytes.Contains(afterUsage, r.requestID)
}

// parseRequest returns a record without tokens if line is not the response to a request.
func (p *requestParser) parseRequest(line []byte) (record usage.Record, isValid bool) {
	isValid = jsondoc.VisitTree(line, func(fields jsondoc.Tree) bool {
		switch string(fields.GetStringBytes("type")) {
		case "assistant":
			message := fields.Get("message")
			model := string(message.GetStringBytes("model"))
			if model == syntheticModel {
				p.limits = append(p.limits, parseRejectedLimits(string(line))...)
				return true
			}
			record.Key = usage.NewKey(string(message.GetStringBytes("id")), string(fields.GetStringBytes("requestId")))
			record.Model = usage.NewModel("", model)
			setTokens(&record, message.Get("usage"))
			p.lastReply.set(message.Get("id"), fields.Get("requestId"), message.Get("usage"))
		case "attachment":
			p.sentModel = cmp.Or(string(fields.GetStringBytes("attachment", "sent", "model")), p.sentModel)
			record.Key = usage.NewKey(string(fields.GetStringBytes("uuid")))
			record.Model = usage.NewModel("", p.sentModel)
			setTokens(&record, fields.Get("attachment", "came", "usage"))
		default:
			return true
		}
		record.Time = jsondoc.GetTime(fields, "timestamp")
		p.setOrigin(&record, fields)
		return true
	})
	return record, isValid
}

func (p *requestParser) setOrigin(record *usage.Record, fields jsondoc.Tree) {
	sessionID := fields.GetStringBytes("sessionId")
	payerID := fields.GetStringBytes("requestSessionId")
	if len(payerID) == 0 {
		payerID = sessionID
	}
	record.IsCopy = !bytes.Equal(payerID, sessionID)
	if p.origin == nil || string(p.origin.Session) != string(payerID) {
		directory := redact.NewPath(string(fields.GetStringBytes("cwd")))
		p.origin = &usage.Origin{Session: report.NewID(string(payerID)), Directory: directory}
	}
	record.Origin = p.origin
}

func setTokens(record *usage.Record, counts jsondoc.Tree) {
	record.Input = counts.GetInt64("input_tokens")
	record.Output = counts.GetInt64("output_tokens")
	record.CacheRead = counts.GetInt64("cache_read_input_tokens")
	record.CacheWrite = counts.GetInt64("cache_creation_input_tokens")
	record.CacheWrite1h = counts.GetInt64("cache_creation", "ephemeral_1h_input_tokens")
}
