package report

import "slices"

// Via is the way in which a session was started. It is empty if that is not known.
type Via string

// The ways of running an agent.
const (
	ViaTerminal   Via = "terminal"
	ViaBackground Via = "background"
	ViaEditor     Via = "editor"
	ViaDesktop    Via = "desktop"
	ViaSDK        Via = "sdk"
)

// ViaWords lists every Via.
func ViaWords() []string {
	return []string{string(ViaTerminal), string(ViaBackground), string(ViaEditor), string(ViaDesktop), string(ViaSDK)}
}

// ParseVia returns an empty Via if word is not in ViaWords.
func ParseVia(word string) Via {
	if !slices.Contains(ViaWords(), word) {
		return ""
	}
	return Via(word)
}
