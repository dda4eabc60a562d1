package copilot

import (
	"strconv"
	"strings"
	"time"

	"agentsview/sources/internal/jsonl"
)

const (
	// maxLogBytes limits a backward search of a process log.
	maxLogBytes      = 16 << 20
	foregroundMarker = " [INFO] Registering foreground session: "
	workspaceMarker  = " [INFO] Workspace initialized: "
)

// A processLog is the file process-MILLISECONDS-PID.log. The zero value is a log without lines.
type processLog struct {
	path string
}

func isProcessLogName(name string, pid int) bool {
	return strings.HasSuffix(name, "-"+strconv.Itoa(pid)+".log")
}

// getCreationTime returns the time in the file name, or the zero time if there is none.
func (l processLog) getCreationTime() time.Time {
	_, rest, _ := strings.CutLast(l.path, "process-")
	digits, _, _ := strings.Cut(rest, "-")
	milliseconds, err := strconv.ParseInt(digits, 10, 64)
	if err != nil {
		return time.Time{}
	}
	return time.UnixMilli(milliseconds)
}

// findForegroundSession returns the session that the process displays. The id is empty if the log names none.
func (l processLog) findForegroundSession() (id string, since time.Time, err error) {
	if l.path == "" {
		return "", since, nil
	}
	err = jsonl.ScanBackward(l.path, maxLogBytes, func(line string) bool {
		id, since = parseLogLine(line, foregroundMarker)
		return id == ""
	})
	return id, since, err
}

// namesSession reports whether the process has logged that it opened the session id. It returns false on a read error.
func (l processLog) namesSession(id string) bool {
	isNamed := false
	_ = jsonl.ScanBackward(l.path, maxLogBytes, func(line string) bool {
		foregroundID, _ := parseLogLine(line, foregroundMarker)
		workspaceID, _ := parseLogLine(line, workspaceMarker)
		isNamed = foregroundID == id || workspaceID == id
		return !isNamed
	})
	return isNamed
}

// parseLogLine returns the session ID that follows marker and the time of line, or else zero values.
func parseLogLine(line, marker string) (string, time.Time) {
	prefix, rest, isFound := strings.Cut(line, marker)
	if !isFound {
		return "", time.Time{}
	}
	timestamp, err := time.Parse(time.RFC3339, prefix) // fails if marker is quoted in another message
	id, _, _ := strings.Cut(strings.TrimSpace(rest), " ")
	if err != nil || !isDirectoryName(id) {
		return "", time.Time{}
	}
	return id, timestamp
}
