package sidebar

import "os"

// listRedrawSignals returns nil on Windows, where a resize is detected at the next update.
func listRedrawSignals() []os.Signal { return nil }

// stopJob does nothing, as Windows has no job control.
func stopJob() {}
