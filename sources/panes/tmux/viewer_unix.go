//go:build unix

package tmux

import (
	"time"

	"golang.org/x/sys/unix"
)

// readInputTime returns the access time of a terminal device, which input updates.
func readInputTime(device string) (time.Time, error) {
	var status unix.Stat_t
	err := unix.Stat(device, &status)
	return time.Unix(status.Atim.Unix()), err
}
