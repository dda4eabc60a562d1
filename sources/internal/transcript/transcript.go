// Package transcript holds the transcript logic that several agents share.
package transcript

import (
	"cmp"

	"github.com/tidwall/gjson"

	"agentsview/report"
	"agentsview/report/redact"
	"agentsview/sources/internal/jsondoc"
)

// A DetailsBuilder accumulates report.Details from transcript records that are visited
// newest first. The first non-zero value of each field wins. The zero value collects a reply.
type DetailsBuilder struct {
	details       report.Details
	isReplyClosed bool
}

// AddModel sets the model, unless a newer record has set it.
func (b *DetailsBuilder) AddModel(model string) {
	if b.NeedsModel() && model != "" {
		b.details.Model = redact.NewName(model)
	}
}

// AddContextTokens sets the context size, unless a newer record has set it.
func (b *DetailsBuilder) AddContextTokens(tokens int64) {
	b.details.ContextTokens = cmp.Or(b.details.ContextTokens, tokens)
}

// AddContextWindow sets the context window, unless a newer record has set it.
func (b *DetailsBuilder) AddContextWindow(tokens int64) {
	b.details.ContextWindow = cmp.Or(b.details.ContextWindow, tokens)
}

// AddReply sets the reply, unless a newer record has set it or CloseReply was called.
func (b *DetailsBuilder) AddReply(markdown string) {
	if b.NeedsReply() && markdown != "" {
		b.details.Activity.Reply = redact.NewReply(markdown)
	}
}

// CloseReply ignores all further replies. Call it at the start of the turn,
// because an older reply belongs to a previous turn.
func (b *DetailsBuilder) CloseReply() { b.isReplyClosed = true }

// NeedsReply reports whether AddReply would have an effect.
func (b *DetailsBuilder) NeedsReply() bool {
	return !b.isReplyClosed && b.details.Activity.Reply.IsEmpty()
}

// NeedsModel reports whether AddModel would have an effect.
func (b *DetailsBuilder) NeedsModel() bool { return b.details.Model.IsEmpty() }

// NeedsContextTokens reports whether AddContextTokens would have an effect.
func (b *DetailsBuilder) NeedsContextTokens() bool { return b.details.ContextTokens == 0 }

// IsComplete reports whether the reply, the model and the context size are all final.
func (b *DetailsBuilder) IsComplete() bool {
	return !b.NeedsReply() && !b.NeedsModel() && !b.NeedsContextTokens()
}

// Details returns the accumulated values.
func (b *DetailsBuilder) Details() report.Details { return b.details }

// ParseQuestion returns the text and the option labels of the first question in the input
// of a question tool: {"questions": [{"question": TEXT, "options": [{"label": TEXT}]}]}.
func ParseQuestion(input gjson.Result) (question redact.Text, choices []redact.Text) {
	first := input.Get("questions.0")
	return redact.NewQuestion(first.Get("question").Str), jsondoc.ListTexts(first.Get("options.#.label"))
}
