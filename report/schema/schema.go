// Package schema defines the JSON form of a snapshot. Package format encodes it and
// package remote decodes it. The types are separate from report so that no field is exported by accident.
package schema

// Version changes only if a field is ever renamed or removed.
const Version = 1

// Gone is the state in the event for a session that is no longer listed.
const Gone = "gone"

// A Snapshot is the output of list.
type Snapshot struct {
	Status
	Sessions []Session `json:"sessions,omitzero"`
}

// A Status is the output of status.
type Status struct {
	Schema    int       `json:"schema"`
	Counts    Counts    `json:"counts"`
	Unseen    *int      `json:"unseen,omitempty"` // nil if it is not known
	Excluded  int       `json:"excluded,omitempty"`
	Harnesses []Program `json:"harnesses"`
	Limits    []Limit   `json:"limits"`
	Problems  []Problem `json:"problems"`
	Gaps      []Gap     `json:"gaps"` // nil in a reply from a release that predates gaps
}

// Counts holds the number of sessions in each state.
type Counts struct {
	Awaiting int `json:"awaiting"`
	Working  int `json:"working"`
	Shell    int `json:"shell"`
	Done     int `json:"done"`
	Failed   int `json:"failed"`
	Idle     int `json:"idle"`
	Unknown  int `json:"unknown"`
}

// A Program is an installed agent.
type Program struct {
	Name    string `json:"name"`
	Version string `json:"version,omitempty"`
	Auto    string `json:"auto,omitempty"`
}

// A Problem is a file or service that exists but could not be read.
type Problem struct {
	Source string `json:"source"`
	Kind   string `json:"kind"`
	Key    string `json:"key,omitempty"`
}

// A Gap identifies sessions that may be missing from the list.
type Gap struct {
	Host   string `json:"host,omitempty"`
	Source string `json:"source,omitempty"`
	ID     string `json:"id,omitempty"`
	PID    int    `json:"pid,omitempty"`
}

// A Session is one row, or one event. Its times are RFC 3339.
type Session struct {
	ID            string      `json:"id"`
	Harness       string      `json:"harness"`
	Host          string      `json:"host,omitempty"`
	Title         string      `json:"title,omitempty"`
	State         string      `json:"state"`
	Previous      string      `json:"previous,omitempty"`
	Reason        string      `json:"reason,omitempty"`
	Exact         bool        `json:"exact"`
	Tentative     bool        `json:"tentative,omitempty"`
	Summary       string      `json:"summary,omitempty"`
	Choices       []string    `json:"choices,omitempty"`
	Reply         string      `json:"reply,omitempty"`
	Directory     string      `json:"folder,omitempty"`
	Branch        string      `json:"branch,omitempty"`
	Agent         string      `json:"agent,omitempty"`
	Model         string      `json:"model,omitempty"`
	Created       string      `json:"created,omitempty"`
	Since         string      `json:"since,omitempty"`
	Wake          string      `json:"wake,omitempty"`
	Pinned        bool        `json:"pinned"`
	Hidden        bool        `json:"hidden"`
	Alive         bool        `json:"alive"`
	PID           int         `json:"pid,omitempty"`
	Pane          Pane        `json:"pane,omitzero"`
	PR            PullRequest `json:"pr,omitzero"`
	Shells        []string    `json:"shells,omitempty"`
	Subagents     []Subagent  `json:"subagents,omitempty"`
	ContextTokens int64       `json:"context_tokens,omitempty"`
	CostUSD       float64     `json:"cost_usd,omitempty"`
	Open          string      `json:"open,omitempty"`
	Home          string      `json:"home,omitempty"` // set only if Open contains it
	Via           string      `json:"via,omitempty"`
	ContextWindow int64       `json:"context_window,omitempty"`
	Unseen        bool        `json:"unseen,omitempty"`
	Repo          string      `json:"repo,omitempty"`
	Alias         string      `json:"alias,omitempty"`
	Source        string      `json:"source,omitempty"` // set only if it differs from Harness

	ContextPercent *int   `json:"context_percent,omitempty"` // nil if the window is not known
	Resets         string `json:"resets,omitempty"`
	Ended          bool   `json:"ended,omitempty"`
}

// A Pane is the terminal pane that displays a session.
type Pane struct {
	Manager   string `json:"manager"`
	ID        string `json:"id"`
	Workspace string `json:"workspace,omitempty"`
	Tab       string `json:"tab,omitempty"`
}

// A PullRequest is a pull request that a session opened.
type PullRequest struct {
	Number      int    `json:"number"`
	State       string `json:"state,omitempty"`
	Checks      string `json:"checks,omitempty"`
	NeedsReview bool   `json:"needs_review,omitempty"`
}

// A Subagent is a child session.
type Subagent struct {
	Agent string `json:"agent,omitempty"`
	Title string `json:"title,omitempty"`
	State string `json:"state"`
}
