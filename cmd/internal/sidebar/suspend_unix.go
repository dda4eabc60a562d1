//go:build unix

package sidebar

import (
	"os"
	"syscall"
	"time"
)

// listRedrawSignals returns the signals for a resize and for resuming after a stop.
func listRedrawSignals() []os.Signal { return []os.Signal{syscall.SIGWINCH, syscall.SIGCONT} }

// stopJob stops the process group as Ctrl-Z would, and returns after fg. Without a job-control shell, as in a popup, the
// kernel ignores the signal.
func stopJob() {
	const timeToStop = 100 * time.Millisecond // the signal may be delivered to another thread, asynchronously
	_ = syscall.Kill(0, syscall.SIGTSTP)      // on failure the sidebar continues
	time.Sleep(timeToStop)
}
