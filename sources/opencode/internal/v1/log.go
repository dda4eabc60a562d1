package v1

import (
	"cmp"
	"os"
	"strings"
	"time"

	"agentsview/report"
	"agentsview/sources/internal/jsonl"
)

// All V1 processes append to one log, in lines such as
//
//	timestamp=2027-01-02T17:12:07.532Z level=INFO run=2d82364f message=loop session.id=ses_d289ce0c8 step=0
//
// The run ID is random, and constant for the lifetime of a process.

const (
	// MaxLogBytes limits one backward scan of the log.
	MaxLogBytes = 16 << 20
	// logPathSuffix also matches the log of Kilo, which has the same file name.
	logPathSuffix = "/opencode.log"
	// stepLogLead is how long before the message of a step its line may be logged.
	stepLogLead = 30 * time.Second
	// requestLogLead is how long before a call is stored as running its permission request may be logged.
	requestLogLead = time.Second
	// logTimeLayout is a prefix of a timestamp, and sorts lexicographically.
	logTimeLayout = "2006-01-02T15:04:05"
)

// A logEntry holds the fields of a log line that affect a state. The zero value means no entry.
type logEntry struct {
	runID         string
	timestamp     time.Time
	isStepStart   bool
	isStreamError bool // a model request failed; each retry is logged with another line
}

func parseLogEntry(line string) logEntry {
	firstField, _, _ := strings.Cut(line, " ")
	timestamp, _ := time.Parse(time.RFC3339, strings.TrimPrefix(firstField, "timestamp=")) // zero if malformed
	return logEntry{
		runID:         getLogField(line, "run"),
		timestamp:     timestamp,
		isStepStart:   getLogField(line, "message") == "loop",
		isStreamError: strings.Contains(line, ` message="stream error" `),
	}
}

// readEntryBefore returns the last entry before offset that has a run ID.
func readEntryBefore(logPath string, offset int64) (logEntry, error) {
	info, err := os.Stat(logPath)
	if err != nil {
		return logEntry{}, err
	}
	if offset > info.Size() {
		return logEntry{}, report.Unavailable // the log was truncated, so its last line is from another run
	}
	var entry logEntry
	err = jsonl.ScanBackwardFrom(logPath, offset, MaxLogBytes, func(line string) bool {
		entry = parseLogEntry(line)
		return entry.runID == ""
	})
	return entry, err
}

// readSessionEntries returns the last entry of each session in openTurns, which maps a
// session ID to the start of its open step. It may return some entries together with an error.
func readSessionEntries(logPath string, openTurns map[string]time.Time) (map[string]logEntry, error) {
	cutoffs := make(map[string]string, len(openTurns))
	oldestCutoff := ""
	for sessionID, startTime := range openTurns {
		cutoff := startTime.Add(-stepLogLead).UTC().Format(logTimeLayout)
		cutoffs[sessionID] = cutoff
		oldestCutoff = min(cmp.Or(oldestCutoff, cutoff), cutoff)
	}

	entries := map[string]logEntry{}
	err := jsonl.ScanBackward(logPath, MaxLogBytes, func(line string) bool {
		timestamp, isEntry := strings.CutPrefix(line, "timestamp=")
		if !isEntry {
			return true
		}
		sessionID := getLogField(line, "session.id")
		cutoff, isRequested := cutoffs[sessionID]
		if isRequested && isTurnLine(line) {
			delete(cutoffs, sessionID)
			entry := parseLogEntry(line)
			if timestamp >= cutoff && entry.runID != "" {
				entries[sessionID] = entry
			}
		}
		return len(cutoffs) > 0 && timestamp >= oldestCutoff
	})
	return entries, err
}

// isTurnLine excludes a cancellation, which any process that displays
// the session can log, and the request for a title, which runs beside the turn.
func isTurnLine(line string) bool {
	return getLogField(line, "message") != "cancel" && getLogField(line, "small") != "true"
}

// readRequestedPermissions returns the names of the permissions that a confirmed owner has requested
// since callStart. The line of a request has no session ID, and the response is not logged.
func (o owner) readRequestedPermissions(callStart time.Time) ([]string, error) {
	cutoff := callStart.Add(-requestLogLead).UTC().Format(logTimeLayout)
	var permissions []string
	err := jsonl.ScanBackward(o.logPath, MaxLogBytes, func(line string) bool {
		// Processes write in batches, so timestamps are ordered only within one run.
		timestamp, isEntry := strings.CutPrefix(line, "timestamp=")
		if !isEntry || getLogField(line, "run") != o.entry.runID {
			return true
		}
		if timestamp < cutoff {
			return false
		}
		isRequest := getLogField(line, "message") == "asking" && !strings.HasPrefix(getLogField(line, "id"), "que_")
		if isRequest {
			permissions = append(permissions, getLogField(line, "permission"))
		}
		return true
	})
	return permissions, err
}

func getLogField(line, key string) string {
	_, rest, _ := strings.Cut(line, " "+key+"=")
	value, _, _ := strings.Cut(rest, " ")
	return value
}
