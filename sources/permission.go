package sources

import (
	"time"

	"agentsview/report"
)

// ToolStartDelay is the time within which a tool call that needs no permission shows evidence of running.
const ToolStartDelay = 2 * time.Second

// A PendingCall is a tool call without a result, of an agent that does not record permission requests.
type PendingCall struct {
	TurnStart time.Time // the Since of the Working state
	IssuedAt  time.Time // the Since of the Awaiting state
	// Delay is how long after IssuedAt the call may still be starting, usually ToolStartDelay.
	Delay time.Duration
	// MayBeRunning is true if the call could be running without leaving any evidence.
	MayBeRunning bool
	// ParseTitle interprets the pane title. It is nil if the agent's title shows no state.
	ParseTitle func(title string) report.TitleSignal
}

// InferPermission returns Awaiting if call has shown no evidence of running for call.Delay, and
// Working otherwise. The caller must mark the status as inferred. The ambiguity lets the
// monitor correct it from the pane title, and is nil if call.ParseTitle is nil.
func InferPermission(call PendingCall, now time.Time) (report.Status, *report.Ambiguity) {
	working := report.Status{State: report.Working, Since: call.TurnStart}
	awaiting := report.Status{State: report.Awaiting, Reason: report.ForPermission, Since: call.IssuedAt}
	var ambiguity *report.Ambiguity
	if call.ParseTitle != nil {
		ambiguity = &report.Ambiguity{ParseTitle: call.ParseTitle, IfAwaiting: awaiting, IfWorking: working}
	}
	mayBeStarting := now.Sub(call.IssuedAt) < call.Delay
	if call.MayBeRunning || mayBeStarting {
		return working, ambiguity
	}
	return awaiting, ambiguity
}
