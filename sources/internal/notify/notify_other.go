//go:build !linux && !darwin

package notify

// estimateCost rejects every path. Windows may report no change while a writer has the file open.
func estimateCost(string) (cost int, sendsEvents bool) { return 0, false }
