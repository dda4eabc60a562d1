//go:build linux && !simulatemacos

package claude

import (
	"os"
	"strconv"
	"testing"
	"time"

	"agentsview/sources"
	"agentsview/sources/internal/proc"
	"agentsview/sources/sourcetest"
)

func TestOnlyRecentRecordWithoutProcessPredictsKilledSession(t *testing.T) {
	const impossiblePID = 1 << 23
	h := sourcetest.New(t)
	predict := func(from time.Time) string {
		machine := &sources.Machine{Home: h.Dir, Processes: proc.NewTable(proc.Native(h.Dir))}
		return strconv.FormatBool(mayHaveKilledSession(machine, from))
	}
	h.Write(".claude/sessions/"+strconv.Itoa(os.Getpid())+".json", "{}")
	h.AssertEqual(predict(time.Time{}), "false")
	h.Write(".claude/sessions/"+strconv.Itoa(impossiblePID)+".json", "{}")
	h.AssertEqual(predict(time.Time{}), "true")
	h.AssertEqual(predict(time.Now().Add(time.Hour)), "false")
}
