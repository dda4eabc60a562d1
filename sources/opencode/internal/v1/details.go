package v1

import (
	"bytes"
	"cmp"
	"slices"

	"github.com/tidwall/gjson"

	"agentsview/report"
	"agentsview/report/redact"
	"agentsview/sources/internal/jsondoc"
	"agentsview/sources/internal/sqlite"
	"agentsview/sources/internal/transcript"
	"agentsview/sources/opencode/internal/store"
	"agentsview/sources/opencode/internal/toolcall"
	"agentsview/sources/opencode/internal/usage"
)

// maxDetailSteps limits the backward search for a reply and a token count.
const maxDetailSteps = 8

// LoadDetails returns the activity and the usage for the final state in o. After an error they may be incomplete.
func (s *Session) LoadDetails(db *sqlite.DB, o *report.Observation) (report.Details, error) {
	scanner := stepScanner{lastStepID: s.turn.step.id}
	err := forEachMessage(db, s.id, maxTimestamp, scanner.visitMessage)
	for _, stepID := range scanner.turnStepIDs {
		if err == nil && scanner.NeedsReply() {
			err = scanner.addLastText(db, stepID)
		}
	}
	details := scanner.Details()
	details.Agent = redact.NewName(scanner.agent)

	t := &s.turn
	activity := &details.Activity
	switch {
	case o.Reason == report.Errored && t.step.Error != nil:
		activity.Failure = report.ClassifyFailure(t.step.Error.Name, scanner.httpStatus)
	case o.Reason == report.ForQuestion && t.hasPlan:
		activity.PlanReady = true
	case o.Reason == report.ForQuestion:
		call := cmp.Or(t.findCall(questionTool, statusRunning), &part{})
		activity.Question, activity.Choices = transcript.ParseQuestion(gjson.ParseBytes(call.State.Input))
	case o.Reason == report.ForPermission:
		activity.Permission = t.summarizeCall(t.blockedCall)
	case o.State == report.Working:
		activity.Running = t.summarizeCall(t.findPart((*part).isInProgress))
	}
	for _, command := range s.shellCommands {
		activity.Shells = append(activity.Shells, redact.SummarizeCommand(command))
	}
	return details, err
}

func (t *turn) summarizeCall(call *part) report.ToolUse {
	switch {
	case call == nil:
		return report.ToolUse{}
	case call.Tool == t.variant.ShellTool:
		input := gjson.ParseBytes(call.State.Input)
		return report.NewShellUse(call.Tool, input.Get("command").Str, input.Get("description").Str)
	}
	return toolcall.Summarize(call.Tool, gjson.ParseBytes(call.State.Input))
}

// A stepScanner accumulates details from messages that are visited newest first.
type stepScanner struct {
	transcript.DetailsBuilder
	agent       string
	lastStepID  string
	httpStatus  int      // of the error of that step
	turnStepIDs []string // of the newest turn, newest first

	stepCount              int
	isBeforeTurn           bool
	isBeforeCompaction     bool // token counts describe a context that was discarded
	nextPromptIsCompaction bool // that prompt does not start a turn
}

func (s *stepScanner) visitMessage(m *message) (shouldContinue bool) {
	isCompactionPrompt := s.nextPromptIsCompaction
	s.nextPromptIsCompaction = false
	if m.isPrompt() {
		s.isBeforeTurn = s.isBeforeTurn || !isCompactionPrompt
		return !s.isBeforeTurn || s.NeedsContextTokens()
	}
	// These fields are not part of step, so that a change in their format cannot affect the state.
	fields, _ := jsondoc.Parse(m.data) // empty for a corrupt message
	if m.id == s.lastStepID {
		s.httpStatus = int(fields.Get("error.data.statusCode").Int())
	}
	isCompaction := fields.Get("summary").Type == gjson.True
	if isCompaction {
		succeeded := fields.Get("finish").Str != "" && fields.Get("error.name").Str == ""
		s.isBeforeCompaction = s.isBeforeCompaction || succeeded
		s.nextPromptIsCompaction = succeeded
		return true
	}
	if s.stepCount == 0 {
		s.agent = fields.Get("agent").Str
		s.AddModel(store.JoinModel(fields.Get("providerID").Str, fields.Get("modelID").Str))
	}
	if !s.isBeforeCompaction {
		s.AddContextTokens(usage.SumContextTokens(fields.Get("tokens")))
	}
	if !s.isBeforeTurn {
		s.turnStepIDs = append(s.turnStepIDs, m.id)
	}
	s.stepCount++
	return s.stepCount < maxDetailSteps
}

// addLastText sets the reply to the last text that the model wrote in a step.
func (s *stepScanner) addLastText(db *sqlite.DB, stepID string) error {
	var texts []string
	err := forEachPart(db, stepID, func(data []byte) error {
		if !bytes.Contains(data, []byte(`"text"`)) {
			return nil // most of a step is tool output, which is slow to decode
		}
		var p part
		err := decodeRecord(data, &p)
		if p.Type == "text" && !p.Synthetic {
			texts = append(texts, p.Text)
		}
		return err
	})
	for _, text := range slices.Backward(texts) {
		s.AddReply(text)
	}
	return err
}
