package proc

import (
	"os"
	"time"
)

// ReadFirstAccessTime implements AccessTimeSystem. The kernel stamps /proc/PID when it
// is first looked up, and again if it has evicted the entry from its cache since.
func (native) ReadFirstAccessTime(pid int) time.Time {
	info, err := os.Stat(joinProcPath(pid, ""))
	if err != nil {
		return time.Time{}
	}
	return info.ModTime()
}
