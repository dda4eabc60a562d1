//go:build !linux && !darwin

package zellij

// getPeerPID returns 0, because this system does not report the peer of a socket.
func getPeerPID(int) int { return 0 }
