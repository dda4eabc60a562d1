//go:build unix && !linux

package proc

import "syscall"

// setParentDeathSignal does nothing, because this system has no Pdeathsig. An orphaned child keeps running.
func setParentDeathSignal(*syscall.SysProcAttr) {}
