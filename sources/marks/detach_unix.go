//go:build unix

package marks

import "syscall"

// newDetachedAttributes starts a new session, so that a signal to the status job's process group does not reach the child.
func newDetachedAttributes() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setsid: true} }
