package codex

import (
	"bytes"
	"cmp"
	"context"
	"strconv"

	"github.com/tidwall/gjson"

	"agentsview/report"
	"agentsview/report/redact"
	"agentsview/report/usage"
	"agentsview/sources"
	"agentsview/sources/internal/jsondoc"
	"agentsview/sources/internal/jsonl"
)

const (
	firstVersionWithUsageRecords = "0.177.0"
	// typePrefixBytes covers the type of a record and of its payload, in the key order that Codex writes.
	typePrefixBytes = 160
)

var _ sources.UsageScanner = agent{}

func (agent) ScanUsage(ctx context.Context, scan *sources.UsageScan) {
	for _, homePath := range scan.Homes {
		paths := listRollouts(ctx, homePath, scan.Fail, rolloutDirectory, archiveDirectory)
		scan.ScanFiles(ctx, paths, func(path string) ([]usage.Record, error) {
			parser, err := newRequestParser(path)
			if err != nil {
				return nil, err
			}
			parser.homePath = homePath
			err = parser.parseFile(ctx, path)
			scan.AddLimits(parser.listLimits()...)
			return parser.requests, err
		})
	}
}

// A requestParser collects the requests and the limit windows of one rollout, oldest first.
type requestParser struct {
	header   header
	threadID string
	homePath string
	origin   *usage.Origin

	model         string // of the current turn
	usesCounter   bool   // requests are recorded only as token_count events
	isCopiedTurn  bool
	previousTotal int64

	requests    []usage.Record
	limitEvents map[string][]byte // the last token_count event of each limit family
}

func newRequestParser(rollout string) (*requestParser, error) {
	threadID := parseRolloutID(rollout)
	if threadID == "" {
		return nil, report.Unsupported // compressed, or an unknown naming scheme
	}
	h, err := readHeader(rollout)
	if err != nil {
		return nil, err
	}
	owner := thread{id: threadID, header: h}
	return &requestParser{
		header:      h,
		threadID:    threadID,
		origin:      &usage.Origin{Session: report.NewID(owner.getRootID()), Directory: redact.NewPath(h.Cwd)},
		usesCounter: h.Version == "" || h.isCreatedBefore(firstVersionWithUsageRecords),
		limitEvents: map[string][]byte{},
	}, nil
}

func (p *requestParser) parseFile(ctx context.Context, rollout string) error {
	return jsonl.ScanRecordBytes(ctx, rollout, p.visitLine)
}

// visitLine skips most lines by their type, without parsing or copying them.
func (p *requestParser) visitLine(line []byte) (isValid bool) {
	switch string(peekType(line)) {
	case "token_count":
		p.retainLimits(line)
		if !p.usesCounter {
			return true
		}
	case "", "token_usage_record", "turn_context", "task_started":
	default:
		// After an interrupted write, a usage record can follow on the same line.
		const tailBytes = 32
		if !bytes.Contains(line[max(len(line)-tailBytes, 0):], []byte(`_tokens":`)) {
			return true
		}
	}
	return jsondoc.VisitTree(line, func(fields jsondoc.Tree) bool { return p.visitRecord(line, fields) })
}

// peekType returns the type of a record, or of its payload for an event.
// It returns nil unless the keys are in the order that Codex writes.
func peekType(line []byte) []byte {
	// The patterns start with a rare byte, for speed.
	head := line[:min(len(line), typePrefixBytes)]
	envelope, payload, _ := bytes.Cut(head, []byte(`yload":{`))
	_, value, _ := bytes.Cut(envelope, []byte(`ype":"`))
	if bytes.HasPrefix(value, []byte(`event_msg"`)) {
		var isTypeFirst bool
		value, isTypeFirst = bytes.CutPrefix(payload, []byte(`"type":"`))
		if !isTypeFirst {
			return nil
		}
	}
	name, _, isComplete := bytes.Cut(value, []byte(`"`))
	if !isComplete {
		return nil
	}
	return name
}

func (p *requestParser) visitRecord(line []byte, fields jsondoc.Tree) (isValid bool) {
	payload := fields.Get("payload")
	recordType := string(fields.GetStringBytes("type"))
	if recordType == "event_msg" {
		recordType = string(payload.GetStringBytes("type"))
	}
	switch recordType {
	case "task_started":
		p.isCopiedTurn = p.header.isCopiedTurn(record(line), p.threadID)
	case "turn_context":
		p.model = string(payload.GetStringBytes("model"))
	case "token_usage_record":
		p.usesCounter = false
		key := usage.NewKey(string(payload.GetStringBytes("response_id")))
		model := cmp.Or(string(payload.GetStringBytes("model")), p.model)
		return p.addRequest(fields, key, model, payload.Get("usage"))
	case "token_count":
		p.retainLimits(line)
		return !p.usesCounter || p.visitCounter(fields, payload.Get("info"))
	case "":
		return fields.Exists("type")
	}
	return true
}

// retainLimits copies a token_count event that has windows. Only the last one of each family is parsed.
// Such an event contains no free text, so a search for a key cannot match inside a value.
func (p *requestParser) retainLimits(event []byte) {
	if p.isCopiedTurn || !bytes.Contains(event, []byte(`d_percent"`)) {
		return
	}
	_, value, _ := bytes.Cut(event, []byte(`mit_id":`))
	family := gjson.ParseBytes(value[:min(len(value), typePrefixBytes)]).Str
	p.limitEvents[family] = append(p.limitEvents[family][:0], event...)
}

// visitCounter counts the request of a token_count event, for a release that writes no usage records.
func (p *requestParser) visitCounter(fields, info jsondoc.Tree) (isValid bool) {
	total := info.GetInt64("total_token_usage", "total_tokens")
	isRepeat := total == 0 || total == p.previousTotal // after a rejection or a compaction
	p.previousTotal = cmp.Or(total, p.previousTotal)
	if isRepeat || p.isCopiedTurn {
		return true
	}
	// The key merges the copies of an event in another rollout of the same thread.
	key := usage.NewKey(p.threadID, string(fields.GetStringBytes("timestamp")), strconv.FormatInt(total, 10))
	return p.addRequest(fields, key, p.model, info.Get("last_token_usage"))
}

func (p *requestParser) addRequest(fields jsondoc.Tree, key usage.Key, model string, counts jsondoc.Tree) (isValid bool) {
	request := usage.Record{
		Key:    key,
		Time:   jsondoc.GetTime(fields, "timestamp"),
		Model:  usage.NewModel("", model),
		Origin: p.origin,
		IsCopy: p.isCopiedTurn,
	}
	request.Output = counts.GetInt64("output_tokens")
	request.CacheRead = counts.GetInt64("cached_input_tokens")
	request.CacheWrite = counts.GetInt64("cache_write_input_tokens")
	input := counts.GetInt64("input_tokens") // includes both cache counts
	request.Input = max(input-request.CacheRead-request.CacheWrite, 0)
	if counts.GetObject() == nil || input < 0 || !request.IsValid() {
		return false
	}
	p.requests = append(p.requests, request)
	return true
}

func (p *requestParser) listLimits() []report.Limit {
	var limits []report.Limit
	for _, event := range p.limitEvents {
		limits = append(limits, parseLimits(record(event), p.homePath)...)
	}
	return limits
}

// isCopiedTurn reports whether r belongs to a turn that a fork copied from its parent. Both IDs sort by time.
func (h *header) isCopiedTurn(r record, threadID string) bool {
	turnID := r.get("payload.turn_id").Str
	return h.ForkedFromID != "" && turnID != "" && turnID < threadID
}
