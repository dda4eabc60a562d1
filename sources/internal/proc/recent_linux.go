package proc

import (
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// readLastPID avoids /proc/loadavg, which has the same number but is emulated in some containers.
func (native) readLastPID() int {
	text, _ := readSmallFile(unix.AT_FDCWD, "/proc/sys/kernel/ns_last_pid") // some kernels are built without it
	pid, err := strconv.Atoi(strings.TrimSpace(text))
	if err != nil || !isProcInCurrentNamespace() {
		return 0
	}
	return pid
}
