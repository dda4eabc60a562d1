package claude

import (
	"cmp"
	"time"

	"github.com/tidwall/gjson"

	"agentsview/report"
	"agentsview/sources"
	"agentsview/sources/internal/disk"
	"agentsview/sources/internal/jsonl"
)

// maxOutcomeBytes limits the backward scan for the last reply. One pasted image can be megabytes.
const maxOutcomeBytes = 2 * jsonl.MaxLineBytes

// An outcome describes how the last turn ended. The session record shows only that it ended.
type outcome struct {
	isRecorded    bool
	isInterrupted bool // by Esc, or by a hook that blocked the prompt
	hasNoReply    bool // the prompt is the last record of the turn
	hasNoMessage  bool // the transcript exists, but is empty or in an unknown format
	failure       report.Failure
	rejection     report.Limit // the limit that rejected the last request
	recordTime    time.Time    // the time of the record that determined the outcome
	endTime       time.Time    // zero unless a record closes the turn

	// These fields show whether the turn is complete, for sessions whose status does not.
	isFinal             bool // a record that ends a turn was visited
	hasNewerInput       bool
	hasPendingSubagents bool
}

// isTurnComplete reports whether the transcript alone shows that no turn is running.
func (o *outcome) isTurnComplete() bool { return o.isFinal && !o.hasNewerInput }

// An outcomeReader builds an outcome from lines that are visited newest first.
type outcomeReader struct {
	outcome
	target       scanTarget
	promptCutoff time.Time // a later prompt belongs to a turn that the status does not reflect yet
}

// A scanTarget selects the record at which an outcomeReader stops.
type scanTarget string

const (
	targetOutcome      scanTarget = "outcome"
	targetTurnEnd      scanTarget = "turn end"
	targetSubagentStep scanTarget = "subagent step"
)

func (o *outcomeReader) hasReachedTarget() bool {
	switch o.target {
	case targetTurnEnd:
		return o.isRecorded || !o.endTime.IsZero()
	case targetSubagentStep:
		return o.isRecorded || o.hasNewerInput
	}
	return o.isRecorded
}

// readOutcome scans back to the last reply, interruption or prompt. It returns an error if a
// later line is unreadable, because that line could change the outcome.
func readOutcome(c conversation, promptCutoff time.Time) (outcome, error) {
	last, err := scanConversation(c, promptCutoff, targetOutcome)
	if err == nil && !last.isRecorded && c.movedFrom != "" {
		return scanConversation(c.previous(), promptCutoff, targetOutcome)
	}
	return last, err
}

func scanConversation(c conversation, promptCutoff time.Time, target scanTarget) (outcome, error) {
	var last outcome
	path, err := c.findTranscript()
	if err == nil {
		last, err = scanOutcome(c.machine, path, promptCutoff, target)
	}
	if disk.IsNotExist(err) {
		return outcome{}, nil
	}
	return last, err
}

func scanOutcome(m *sources.Machine, path string, promptCutoff time.Time, target scanTarget) (outcome, error) {
	return loadCachedScan(m, path, string(target)+formatCacheVariant(promptCutoff), func() (outcome, error) {
		reader := outcomeReader{target: target, promptCutoff: promptCutoff}
		reader.hasNoMessage = true
		var lineErr error
		err := jsonl.ScanBackward(path, maxOutcomeBytes, func(line string) bool {
			lineErr = reader.visit(line)
			return !reader.hasReachedTarget() && lineErr == nil
		})
		return reader.outcome, cmp.Or(err, lineErr)
	})
}

func (o *outcomeReader) visit(line string) error {
	kind := parseRecordType(line)
	canAffectOutcome := kind == "assistant" || kind == "user" || kind == "system" || kind == ""
	if canAffectOutcome && kind != "" {
		o.hasNoMessage = false
	}
	switch {
	case !canAffectOutcome:
	case isTruncated(line):
		return report.Malformed
	case isSidechain(line) != (o.target == targetSubagentStep):
	case kind == "system":
		o.visitSystem(line)
	case kind == "user":
		o.visitUser(line)
	case kind == "assistant":
		o.visitReply(line)
	}
	return nil
}

func (o *outcomeReader) visitSystem(line string) {
	switch {
	case gjson.Get(line, "subtype").Str == "turn_duration":
		o.hasPendingSubagents = o.hasPendingSubagents || hasPendingSubagents(line)
		o.isFinal = true
		o.setEndTime(line)
	case isBlockedPrompt(line):
		o.isInterrupted = true
		o.setFinalRecord(line)
	}
}

func (o *outcomeReader) visitUser(line string) {
	input := classifyInput(line)
	switch input {
	case localInput:
		return
	case interruption:
		o.isInterrupted = true
		o.setFinalRecord(line)
		return
	}
	o.hasNewerInput = o.hasNewerInput || !o.isFinal
	if input == typedPrompt && !parseTimestamp(line).After(o.promptCutoff) {
		o.hasNoReply = true
		o.setRecord(line)
	}
}

func (o *outcomeReader) visitReply(line string) {
	if isAPIError(line) {
		o.failure = parseFailure(line)
		o.rejection = parseRejection(line)
		o.setFinalRecord(line)
		return
	}
	message := gjson.Get(line, "message")
	if message.Get("model").Str == syntheticModel {
		return
	}
	// Hooks can run long after a reply, so its timestamp is not used as endTime.
	o.setRecord(line)
	o.isFinal = o.isFinal || message.Get("stop_reason").Str == "end_turn"
}

func (o *outcome) setRecord(line string) {
	o.isRecorded = true
	o.recordTime = parseTimestamp(line)
}

func (o *outcome) setFinalRecord(line string) {
	o.setRecord(line)
	o.isFinal = true
	o.setEndTime(line)
}

func (o *outcome) setEndTime(line string) {
	if o.endTime.IsZero() {
		o.endTime = parseTimestamp(line)
	}
}

func parseFailure(line string) report.Failure {
	errorType := gjson.Get(line, "error").Str + " " + gjson.Get(line, "apiErrorType").Str
	return report.ClassifyFailure(errorType, int(gjson.Get(line, "apiErrorStatus").Int()))
}
