package zellij

import "golang.org/x/sys/unix"

// getPeerPID returns the PID of the socket's peer, or 0.
func getPeerPID(descriptor int) int {
	peer, err := unix.GetsockoptUcred(descriptor, unix.SOL_SOCKET, unix.SO_PEERCRED)
	if err != nil {
		return 0
	}
	return int(peer.Pid)
}
