//go:build !linux

package proc

import "time"

func (n native) BootTime() time.Time {
	first, _ := n.Lookup(1) // on error, the zero time is also a lower bound
	return first.Started
}

func (native) Namespace() string { return "" }

func (native) MachineID() string { return "" }
