package report

import (
	"agentsview/report/redact"
)

// A Pane identifies a pane of a pane manager. Manager is empty if no pane is known.
type Pane struct {
	Manager   redact.Name
	ID        redact.Name
	Server    string // the address of the manager's server; never printed
	Window    string // the manager's window ID; never printed
	Workspace redact.Text
	Tab       redact.Text
}

// IsKnown reports whether p identifies a pane.
func (p Pane) IsKnown() bool { return !p.Manager.IsEmpty() }

// Equal reports whether p and other identify the same known pane.
func (p Pane) Equal(other Pane) bool {
	return p.IsKnown() && p.Manager == other.Manager && p.ID == other.ID && p.Server == other.Server
}

// A NoPaneReason explains why no pane was found for a session.
type NoPaneReason uint8

// The reasons. The zero value means that the session has a pane, or that no search was made.
const (
	InNoTerminal      NoPaneReason = iota + 1
	OutsidePanes                   // its terminal is not a pane of a supported manager
	TerminalAmbiguous              // several terminals could be showing it
	SearchFailed                   // querying a pane manager or a process failed
)

// Viewers describes how to find the client terminals of a session that runs in a daemon.
type Viewers struct {
	Program      string                  // the name of the processes whose titles are compared
	TitleMatcher func(title string) bool // nil if terminal titles do not identify the session
	// ListClients returns the clients that the agent's records name, best first. It is nil if the agent records none.
	ListClients func() ([]Client, error)
	// FindLastProcess, if set, returns the PID of a Program process whose latest turn was in the session, or 0.
	FindLastProcess func() int
}

// MatchesTitle reports whether a terminal's title is known to be the session's.
func (v Viewers) MatchesTitle(title string) bool {
	return v.TitleMatcher != nil && v.TitleMatcher(title)
}

// A Client is a process that has a session open.
type Client struct {
	PID     int
	HasTabs bool // the session is one of several tabs there
}

// A SidebarPlacement is the position of the sidebar in its window.
type SidebarPlacement struct {
	Side  Side
	Width int // in columns
}

// A Side is an edge of a window.
type Side string

// The sides.
const (
	LeftSide  Side = "left"
	RightSide Side = "right"
)
