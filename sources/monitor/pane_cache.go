package monitor

import (
	"slices"
	"time"

	"agentsview/report"
	"agentsview/report/merge"
	"agentsview/sources/panes"
)

// paneCacheTTL is how long pane locations are reused while no session changes.
const paneCacheTTL = 5 * time.Second

// A paneCache saves Follow a call to each pane manager on every read, which would dominate its cost.
type paneCache struct {
	entries    []paneCacheEntry
	terminals  map[report.Key]report.TerminalState
	searchTime time.Time // zero if the entries must not be reused
	changeTime time.Time // when the sessions last differed from the entries
	hasUnseen  bool
	// ignoresTTL leaves the refresh to the next full read, whose process scan the search shares.
	ignoresTTL bool
}

type paneCacheEntry struct {
	signature familySignature
	location  panes.Location
}

// A familySignature changes whenever the state of a family may have changed.
type familySignature struct {
	key               report.Key
	pid               int
	state             report.State
	sinceNanoseconds  int64
	liveSubagentCount int
}

func newFamilySignature(family *merge.Family) familySignature {
	root := family.Root
	signature := familySignature{key: root.Key(), pid: root.PID, state: root.State, sinceNanoseconds: root.Since.UnixNano()}
	for _, subagent := range family.Subagents {
		if subagent.State.IsLive() {
			signature.liveSubagentCount++
		}
	}
	return signature
}

// restoreLocations applies the cached locations to families if they are still valid, and reports whether it did.
func (c *paneCache) restoreLocations(families []*merge.Family, now time.Time) bool {
	isUnchanged := slices.EqualFunc(c.entries, families, func(entry paneCacheEntry, family *merge.Family) bool {
		return entry.signature == newFamilySignature(family)
	})
	if !isUnchanged {
		c.changeTime = now
	}
	// A turn can be marked unseen shortly after a change, and an unseen pane can be viewed at any time.
	isStable := now.Sub(c.changeTime) >= paneCacheTTL && !c.hasUnseen
	isFresh := !c.searchTime.IsZero() && (c.ignoresTTL || now.Sub(c.searchTime).Abs() < paneCacheTTL)
	if !isStable || !isFresh || slices.ContainsFunc(families, c.needsCurrentTitle) {
		return false
	}
	for i, entry := range c.entries {
		entry.location.ApplyTo(&families[i].Root.Session)
	}
	return true
}

// needsCurrentTitle reports whether the state of family can change with its terminal title alone.
// Once the records and the title agree that a turn has ended, the next turn changes the records too.
func (c *paneCache) needsCurrentTitle(family *merge.Family) bool {
	root := family.Root
	if slices.ContainsFunc(family.Subagents, (*report.Observation).IsAmbiguous) {
		return true
	}
	if !root.IsAmbiguous() {
		return false
	}
	terminal := c.terminals[root.Key()]
	showsTurn := terminal.Blocked || root.Ambiguity.ParseTitle(terminal.Title) != report.NoSignal
	return root.State != report.Done || showsTurn
}

// storeLocations records the result of a pane search.
func (c *paneCache) storeLocations(families []*merge.Family, now time.Time, isReusable bool) {
	c.entries = c.entries[:0]
	for _, family := range families {
		root := family.Root
		location := panes.Location{Pane: root.Pane, InTerminal: root.InTerminal, NoPaneReason: root.NoPaneReason}
		c.entries = append(c.entries, paneCacheEntry{newFamilySignature(family), location})
	}
	c.searchTime = time.Time{}
	if isReusable {
		c.searchTime = now
	}
}
