package claude

import (
	"strconv"
	"strings"
	"time"

	"agentsview/sources"
	"agentsview/sources/internal/disk"
)

// mayHaveKilledSession reports whether the default home has a record, changed after from, that names no listed process.
func mayHaveKilledSession(machine *sources.Machine, from time.Time) bool {
	directory := machine.JoinHome(".claude/sessions")
	names, _ := disk.ListNames(directory) // the reader reports the error
	for _, fileName := range names {
		pid, err := strconv.Atoi(strings.TrimSuffix(fileName, ".json"))
		if err == nil && !machine.Processes.MayExist(pid) && disk.ModTime(disk.JoinPath(directory, fileName)).After(from) {
			return true
		}
	}
	return false
}
