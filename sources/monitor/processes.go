package monitor

import (
	"agentsview/report"
	"agentsview/sources/internal/proc"
)

// markSuspended sets Awaiting on each session whose process is stopped during a turn, as by Ctrl-Z.
func markSuspended(sessions []report.Observation, table *proc.Table) {
	isStopped := map[int]bool{}
	for i := range sessions {
		s := &sessions[i]
		// An inferred request rests on a lack of progress, which a stopped process explains.
		isInferredRequest := s.State == report.Awaiting && s.Inferred
		isInTurn := s.State == report.Working || isInferredRequest
		if !isInTurn || s.PID == 0 {
			continue
		}
		_, isCached := isStopped[s.PID]
		if !isCached {
			process, err := table.Lookup(s.PID)
			isStopped[s.PID] = err == nil && process.Stopped
		}
		if isStopped[s.PID] {
			s.SetState(report.Awaiting, report.Suspended)
			s.Inferred = false
			s.Ambiguity = nil
		}
	}
}
