package herdr

import "encoding/json"

// A method is an API method that agentsview calls. The socket also accepts methods that send input to panes.
type method string

const (
	methodListAgents     method = "agent.list"
	methodListWorkspaces method = "workspace.list"
	methodListTabs       method = "tab.list"
	methodProcessInfo    method = "pane.process_info"
	methodFocusPane      method = "pane.focus" // only jump calls it
)

type request struct {
	ID     string `json:"id"`
	Method method `json:"method"`
	Params params `json:"params"`
}

type params struct {
	PaneID string `json:"pane_id,omitempty"`
}

// A reply has either a result or an error.
type reply struct {
	Result *result `json:"result"`
	Error  *struct {
		Code string `json:"code"`
	} `json:"error"`
}

// A result has one field set, depending on the method.
type result struct {
	Agents     []json.RawMessage `json:"agents"` // agentRecord values, decoded separately to isolate a corrupt one
	Workspaces []workspaceRecord `json:"workspaces"`
	Tabs       []tabRecord       `json:"tabs"`
	Processes  paneProcesses     `json:"process_info"`
}

type workspaceRecord struct {
	ID    string `json:"workspace_id"`
	Label string `json:"label"`
}

type tabRecord struct {
	ID    string `json:"tab_id"`
	Label string `json:"label"`
}

type agentRecord struct {
	TerminalID  string `json:"terminal_id"` // unlike PaneID, it survives a move to another workspace
	PaneID      string `json:"pane_id"`
	TabID       string `json:"tab_id"`
	WorkspaceID string `json:"workspace_id"`
	Focused     bool   `json:"focused"`

	Agent          string `json:"agent"`
	Status         string `json:"agent_status"`
	ReportedByHook bool   `json:"screen_detection_skipped"` // otherwise herdr reads the status from the screen
	Session        struct {
		Agent string `json:"agent"`
		Kind  string `json:"kind"` // "id", or "path" for a session's file
		Value string `json:"value"`
	} `json:"agent_session"`

	StateSequence      int64  `json:"state_change_seq"`
	CompletionSequence *int64 `json:"completion_seq"` // from 0.9.2; set while the agent is idle after a turn

	Name          string `json:"name"`  // set by the user
	Title         string `json:"title"` // set by a hook
	TerminalTitle string `json:"terminal_title"`
	PlainTitle    string `json:"terminal_title_stripped"` // without the spinner
	Cwd           string `json:"cwd"`
	ForegroundCwd string `json:"foreground_cwd"`
}

// sessionID returns the agent's session ID, which herdr has only if its integration for that agent is installed.
func (r *agentRecord) sessionID() string {
	if r.Session.Kind != "id" || r.Session.Agent != r.Agent {
		return ""
	}
	return r.Session.Value
}

type paneProcesses struct {
	ShellPID   int `json:"shell_pid"`
	Foreground []struct {
		PID  int      `json:"pid"`
		Name string   `json:"name"`
		Argv []string `json:"argv"`
	} `json:"foreground_processes"`
}
