package merge

import (
	"time"

	"agentsview/report"
)

// titleLag is how long a terminal title may still show a turn that has ended.
const titleLag = 2 * time.Second

// CanTitleContradict reports whether the records of session could have missed a running turn.
func CanTitleContradict(session *report.Observation, now time.Time) bool {
	if !session.Alive || session.FromPaneManager || !session.Host.IsEmpty() {
		return false
	}
	isAtRest := session.State != report.Unknown && !isInTurn(session.State)
	return session.IsUnrecorded || isAtRest && now.Sub(session.Since).Abs() >= titleLag
}

// GetTitleState returns the state that signal shows, if it contradicts the state of the session.
func (f *Family) GetTitleState(signal report.TitleSignal) (state report.State, contradicts bool) {
	switch signal {
	case report.SignalAwaiting:
		return report.Awaiting, true
	case report.SignalWorking:
		return report.Working, f.Root.State != report.Shell // an agent may show a spinner for a background shell
	default:
		return report.Unknown, false
	}
}

// OverrideState gives the root a state that only its terminal shows. It must be called after PropagateState.
func (f *Family) OverrideState(state report.State) {
	f.isOverridden = true
	f.Root.SetState(state, "")
	f.Root.Unseen = false
	f.Root.Inferred = true
	f.Root.Tentative = true // the records may follow within moments
}
