package report

import (
	"time"

	"agentsview/report/redact"
)

// Activity holds the values from which the summary of a session is built.
type Activity struct {
	Question      redact.Text
	Choices       []redact.Text
	Permission    ToolUse
	Running       ToolUse
	Shells        []redact.Text // each built by redact.SummarizeCommand
	Resets        time.Time     // when the limit that rejected the last request resets, if the agent records it
	Failure       Failure
	WakeTime      time.Time
	PlanReady     bool
	Reply         redact.Reply
	RemoteSummary redact.Text // a complete summary from a remote host
}

// IsEmpty reports whether every field is unset.
func (a *Activity) IsEmpty() bool {
	hasRequest := !a.Question.IsEmpty() || len(a.Choices) > 0 || a.Permission != ToolUse{} || a.PlanReady
	hasWork := a.Running != ToolUse{} || len(a.Shells) > 0 || !a.WakeTime.IsZero()
	hasResult := a.Failure != "" || !a.Resets.IsZero() || !a.Reply.IsEmpty() || !a.RemoteSummary.IsEmpty()
	return !hasRequest && !hasWork && !hasResult
}
