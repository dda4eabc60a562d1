package v1

import (
	"strings"

	"agentsview/report"
	"agentsview/sources/internal/jsonl"
)

// MapLastSessions returns the PID of each terminal host, by the ID of the last session for which it ran a turn.
// A host that cannot be read is omitted, which only leaves its session without a pane.
func (c *Classifier) MapLastSessions() map[string]int {
	pidBySession := map[string]int{}
	candidates, _ := c.listCandidates() // reported through ScanErr
	for i := range candidates {
		host := &candidates[i]
		if host.Via() != report.ViaTerminal || host.lastEntry.runID == "" {
			continue
		}
		sessionID := c.findLastSession(host)
		if sessionID != "" {
			pidBySession[sessionID] = host.PID
		}
	}
	return pidBySession
}

func (c *Classifier) findLastSession(host *candidate) (sessionID string) {
	cutoff := host.estimateStart(c.Machine.Now).Add(-stepLogLead).UTC().Format(logTimeLayout)
	_ = jsonl.ScanBackward(host.logPath, MaxLogBytes, func(line string) bool {
		timestamp, isEntry := strings.CutPrefix(line, "timestamp=")
		if isEntry && getLogField(line, "run") == host.lastEntry.runID && isTurnLine(line) {
			sessionID = getLogField(line, "session.id")
		}
		return sessionID == "" && (!isEntry || timestamp >= cutoff)
	})
	return sessionID
}
