package console

import "os"

// isHungUp is not supported on Windows, where a closed pipe is detected at the next write.
func isHungUp(*os.File) bool { return false }
