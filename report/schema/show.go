package schema

// A SessionDetails is the output of show.
type SessionDetails struct {
	Session
	Description string  `json:"description,omitempty"`
	Command     string  `json:"command,omitempty"`
	Changes     Changes `json:"changes,omitzero"`
	Todos       Todos   `json:"todos,omitzero"`
}

// Changes counts the changed files. The line counts are nil if they are not recorded.
type Changes struct {
	Files   int  `json:"files"`
	Added   *int `json:"added,omitempty"`
	Removed *int `json:"removed,omitempty"`
}

// Todos counts the todos of a session.
type Todos struct {
	Done  int `json:"done"`
	Total int `json:"total"`
}
