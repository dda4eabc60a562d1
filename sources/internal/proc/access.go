package proc

import "time"

// An AccessTimeSystem is a System that records when a process was first inspected.
type AccessTimeSystem interface {
	ReadFirstAccessTime(pid int) time.Time
}

// GetFirstAccessTime returns a wall-clock time at which the process was running, or zero. Unlike
// Process.Started, a later clock step does not move it. It is usually the start time of
// a program that inspects itself at start-up, as Node does, but may be any later time.
func (t *Table) GetFirstAccessTime(pid int) time.Time {
	system, hasAccessTimes := t.System.(AccessTimeSystem)
	if !hasAccessTimes {
		return time.Time{}
	}
	return system.ReadFirstAccessTime(pid)
}
