package zellij

import (
	"cmp"
	"encoding/json"
	"slices"
	"strconv"
	"strings"
	"time"

	"agentsview/report"
	"agentsview/report/redact"
	"agentsview/sources/internal/jsondoc"
)

// terminalPrefix precedes a pane ID in Zellij's client. Files and environment variables use the number alone.
const terminalPrefix = "terminal_"

// A pane is an entry of `zellij action list-panes --json`. The server's metadata file has the same keys.
type pane struct {
	ID         int    `json:"id"` // terminals and plugins are numbered separately
	IsPlugin   bool   `json:"is_plugin"`
	IsFocused  bool   `json:"is_focused"` // within its layer and tab
	IsFloating bool   `json:"is_floating"`
	Title      string `json:"title"`
	Command    string `json:"terminal_command"` // empty for a shell
	Exited     bool   `json:"exited"`
	ExitStatus *int   `json:"exit_status"`
	Tab        int    `json:"tab_position"`

	isInActiveTab bool // set only from the metadata file
}

// A pluginFile is the zellij.json of the opencode-zellij plugin.
type pluginFile struct {
	Panes map[string]json.RawMessage `json:"panes"` // trackedPane values, decoded separately to isolate a corrupt one
}

// A trackedPane is a pane that the plugin opened. The plugin does not save on exit, so a pane
// that is neither closed nor exited may no longer exist.
type trackedPane struct {
	PaneID   string   `json:"paneId"` // empty if Zellij did not report it to the plugin
	Name     string   `json:"name"`
	Command  []string `json:"command"`
	Cwd      string   `json:"cwd"`
	Closed   bool     `json:"closed"`
	Exited   bool     `json:"exited"`
	ExitCode *int     `json:"exitCode"`
	Events   []event  `json:"events"`
}

// maxEvents is the number of recent events that the plugin saves per pane.
const maxEvents = 50

type event struct {
	Type      string `json:"type"`
	Timestamp int64  `json:"timestamp"` // Unix milliseconds
	Data      struct {
		PaneID string `json:"paneId"` // a restart assigns a new pane to the same entry
	} `json:"data"`
}

func (t *trackedPane) ownsEvent(e event) bool {
	return e.Data.PaneID == "" || trimIDPrefix(e.Data.PaneID) == trimIDPrefix(t.PaneID)
}

func trimIDPrefix(id string) string { return strings.TrimPrefix(id, terminalPrefix) }

// startTime returns the time of the pane's first event. It is zero if that event may have been dropped,
// because the oldest remaining timestamp changes with each new event.
func (t *trackedPane) startTime() time.Time {
	first := slices.IndexFunc(t.Events, t.ownsEvent)
	mayBeDropped := first == 0 && len(t.Events) >= maxEvents
	if first < 0 || mayBeDropped {
		return time.Time{}
	}
	return jsondoc.FromUnixMilli(t.Events[first].Timestamp)
}

// exitTime returns when the plugin recorded the command's exit, or the zero time.
func (t *trackedPane) exitTime() time.Time {
	for _, e := range slices.Backward(t.Events) {
		if e.Type == "pane_exited" && t.ownsEvent(e) {
			return jsondoc.FromUnixMilli(e.Timestamp)
		}
	}
	return time.Time{}
}

func (t *trackedPane) lastEventTime() time.Time {
	if len(t.Events) == 0 {
		return time.Time{}
	}
	return jsondoc.FromUnixMilli(t.Events[len(t.Events)-1].Timestamp)
}

// toObservation reports a pane as running only if a live server has it. isRow is false if
// the pane closed before its command exited.
func (t *trackedPane) toObservation(ref string, live func() livePanes) (s report.Observation, isRow bool) {
	s.Session = report.Session{
		ID:        report.NewID(ref),
		Harness:   redact.NewName(name),
		Title:     cmp.Or(redact.NewText(t.Name), redact.SummarizeArgv(t.Command)),
		Directory: redact.NewPath(t.Cwd),
		Created:   t.startTime(),
	}
	if t.Exited {
		t.setExitState(&s, t.ExitCode)
		return s, true
	}
	if t.Closed {
		return s, false
	}

	all := live()
	matches := t.findMatches(all.panes)
	if len(matches) == 0 && all.isComplete {
		return s, false
	}
	s.Alive = true
	s.Inferred = t.PaneID == ""
	if len(matches) == 1 {
		s.Pane = matches[0].server.newPane(matches[0].ID)
	}
	isRunning := slices.ContainsFunc(matches, func(p livePane) bool { return !p.Exited })
	switch {
	case isRunning:
		s.State = report.Shell
		s.Since = t.startTime()
		s.Activity.Shells = []redact.Text{redact.SummarizeArgv(t.Command)}
	case all.isComplete:
		t.setExitState(&s, matches[0].ExitStatus)
	default:
		s.MarkUnreadable() // it may be running on a server that was not listed
	}
	return s, true
}

// findMatches returns the live panes with the command and the ID of t. Every session numbers its panes from 0,
// so several may match. Without an ID, the command alone is compared.
func (t *trackedPane) findMatches(live []livePane) []livePane {
	command := strings.Join(t.Command, " ")
	var matches []livePane
	for _, p := range live {
		hasMatchingID := t.PaneID == "" || trimIDPrefix(t.PaneID) == strconv.Itoa(p.ID)
		if hasMatchingID && p.Command == command {
			matches = append(matches, p)
		}
	}
	return matches
}

// setExitState sets the final state. status is nil if a signal ended the command.
func (t *trackedPane) setExitState(s *report.Observation, status *int) {
	s.Since = t.exitTime()
	switch {
	case status == nil:
		s.SetState(report.Done, report.Stopped)
	case *status == 0:
		s.State = report.Done
	default:
		s.SetState(report.Failed, report.Errored)
		s.Activity.Failure = report.NewExitFailure(*status)
	}
}
