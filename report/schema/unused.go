package schema

// Unused is the output of harness --unused.
type Unused struct {
	Schema       int           `json:"schema"`
	From         string        `json:"from,omitempty"`
	SessionCount int           `json:"sessions"`
	Partial      bool          `json:"partial"`
	Gaps         []EvidenceGap `json:"gaps"`
	Problems     []Problem     `json:"problems"`
	Unused       []UnusedItem  `json:"unused"`
	Unconfirmed  []UnusedItem  `json:"unconfirmed"` // no use was found, but a gap could hide one
}

// An EvidenceGap is something that could not be established for one agent.
type EvidenceGap struct {
	Harness string `json:"harness"`
	Kind    string `json:"kind"`
}

// An UnusedItem is a skill, subagent, command or MCP server.
type UnusedItem struct {
	Section           string   `json:"section"`
	Name              string   `json:"name"`
	Origin            string   `json:"origin,omitempty"`
	Harnesses         []string `json:"harnesses"`
	DescriptionTokens int      `json:"description_tokens,omitempty"`
}
