package report

// A Channel is a delivery method for notices.
type Channel string

// The channels.
const (
	ByMessage Channel = "message"
	ByBell    Channel = "bell"
	ByDesktop Channel = "desktop"
)
