package zellij

import "golang.org/x/sys/unix"

// getPeerPID returns the PID of the socket's peer, or 0.
func getPeerPID(descriptor int) int {
	pid, _ := unix.GetsockoptInt(descriptor, unix.SOL_LOCAL, unix.LOCAL_PEERPID) // 0 on an error
	return pid
}
