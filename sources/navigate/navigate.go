// Package navigate focuses the pane of a session, or opens a new pane for it.
package navigate

import (
	"context"
	"errors"
	"strings"

	"agentsview/report"
	"agentsview/report/redact"
	"agentsview/sources"
	"agentsview/sources/deadline"
	"agentsview/sources/panes"
	"agentsview/sources/panes/tmux"
)

// ErrNoPane is returned for a session whose pane is not known.
var ErrNoPane = errors.New("the session has no pane")

// A Navigator acts on the enabled pane managers.
type Navigator struct {
	Managers   []panes.Manager
	NewMachine func() *sources.Machine
	PID        int // of this process
}

// FocusPane shows pane to client. If no terminal is attached, it returns the command that attaches one.
func (n Navigator) FocusPane(ctx context.Context, pane report.Pane, client string) (attachCommand []string, err error) {
	manager := panes.FindManager(n.Managers, pane)
	if manager == nil {
		return nil, ErrNoPane
	}
	return manager.Focus(ctx, n.NewMachine(), pane, client)
}

// SelectFocused returns the candidates that have the focus of client.
func (n Navigator) SelectFocused(ctx context.Context, candidates []report.Pane, client string) []report.Pane {
	return panes.SelectFocused(ctx, n.NewMachine(), n.Managers, candidates, client)
}

// A Launcher opens sessions on one server. The zero value opens none.
type Launcher struct {
	opener  panes.Opener
	machine *sources.Machine
	server  string
	opened  map[string]report.Pane // by label
}

// NewLauncher uses the server of this process's pane. Without a pane, as in a popup, a key binding or a desktop bar, it uses tmux.
func (n Navigator) NewLauncher(ctx context.Context) Launcher {
	machine := n.NewMachine()
	currentPane, err := deadline.RunJob(ctx, func(ctx context.Context) (report.Pane, error) {
		self := []report.Observation{{PID: n.PID}}
		panes.Locate(ctx, machine, n.Managers, self)
		return self[0].Pane, nil
	})
	if !currentPane.IsKnown() {
		currentPane = tmux.FindCurrentServer(machine)
	}
	opener, canOpen := panes.FindManager(n.Managers, currentPane).(panes.Opener)
	if err != nil || !canOpen {
		return Launcher{}
	}
	opened, err := opener.ListOpened(ctx, machine, currentPane.Server)
	if err != nil {
		return Launcher{} // no server is running, or opening could duplicate a pane
	}
	return Launcher{opener: opener, machine: machine, server: currentPane.Server, opened: opened}
}

// FindPane returns the pane of s, or else the one that Open created for it, where the agent may not have started yet.
func (l Launcher) FindPane(s *report.Session) report.Pane {
	if s.Pane.IsKnown() {
		return s.Pane
	}
	return l.opened[buildLabel(s)]
}

// CanOpen reports whether s has an open command and is not open in any terminal.
func (l Launcher) CanOpen(s *report.Session) bool {
	isOpen := s.InTerminal || l.FindPane(s).IsKnown()
	_, hasCommand := s.BuildOpenCommand()
	return l.opener != nil && hasCommand && !isOpen
}

// Open runs command in a new pane, labelled with the identity of s.
func (l Launcher) Open(ctx context.Context, s *report.Session, command []redact.Argument, client string) (report.Pane, error) {
	args := make([]string, len(command))
	for i, argument := range command {
		args[i] = argument.ForExec()
	}
	return l.opener.Open(ctx, l.machine, l.server, client, panes.Launch{Label: buildLabel(s), Program: s.Open[0], Args: args})
}

// buildLabel uses only the characters of an ID, and no colon, which ends a modifier in a tmux format.
func buildLabel(s *report.Session) string {
	text := string(report.NewID(s.Harness.String())) + "/" + string(s.ID)
	if !s.Host.IsEmpty() {
		text += "@" + strings.Map(replaceLabelRune, s.Host.ComparisonKey())
	}
	return strings.ReplaceAll(text, ":", "+")
}

func replaceLabelRune(r rune) rune {
	if redact.IsAlphanumeric(r) || strings.ContainsRune("_-.:@", r) {
		return r
	}
	return '_'
}
