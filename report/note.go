package report

import (
	"agentsview/report/redact"
)

// A Note records, for doctor, what a source found at a path.
type Note struct {
	Path    redact.Path // may be empty
	Finding Finding
	Count   int // for the findings that count something
}

// A Finding is the subject of a Note.
type Finding uint8

// The findings. They are independent of the agent.
const (
	NotFound           Finding = iota
	WasRead                    // a file that was read completely
	NoSessions                 // it exists and contains no session
	NotInUse                   // older than the time range
	ProcessEnded               // a registration whose process is gone
	NoListener                 // a registration or a socket with no server behind it
	Responding                 // a service, a server or a remote machine
	DisabledBySettings         // by the settings
	DemoData                   // of --demo
	TitlesUnreadable           // unreadable; only titles are lost
	AutoUnreadable             // unreadable or invalid, so Auto is unknown

	// These have a Count.

	LiveSessions
	RecentSessions // subagents included
	Jobs
	Panes
	SkippedEnded    // no process holds them
	SkippedOld      // older than the time range
	SkippedInternal // spare, moved or internal to the agent
)
