package main

import (
	"context"
	"errors"
	"fmt"

	"agentsview/format"
	"agentsview/report"
	"agentsview/report/query"
	"agentsview/sources"
	"agentsview/sources/navigate"
	"agentsview/sources/panes/tmux"
)

type jumpCommand struct {
	Target []string `arg:"" optional:"" name:"session-or-filter" help:"A single word selects a session, as in show. Other arguments are a filter, as in list."`
	Open   bool     `help:"Open a session that has no pane in a new tmux window or Zellij pane."`
	Client string   `help:"The tmux client to switch; a key binding passes #{client_name}." placeholder:"NAME"`
	commonFlags
}

func (*jumpCommand) Help() string {
	return `Supports tmux, Zellij and herdr. Repeated jumps cycle through the sessions awaiting input, longest waiting first, and then the unseen finished sessions. With a filter, they cycle through all matches. For a session without a pane, jump prints the command that opens it and exits with status 1, unless --open can run that command.

Examples:

	agentsview jump --open
	agentsview jump login
	agentsview jump h:codex s:awaiting`
}

func (c *jumpCommand) Run(p *process) error {
	var reference query.Reference
	filter := c.Target
	if len(c.Target) == 1 && !query.IsFieldTerm(c.Target[0]) {
		reference, filter = query.Reference(c.Target[0]), nil
	}
	a, err := newApp(p, &c.commonFlags, appOptions{fields: sources.RowFields, timeout: defaultTimeout, findsEnded: reference != "", locatePanes: true, filterTerms: filter})
	if err != nil {
		return err
	}
	target, notice, err := c.selectTarget(a, reference)
	if err != nil {
		_, isSilent := errors.AsType[exitStatus](err)
		if !isSilent {
			a.showTmuxMessage(c.Client, formatError(err, a.privacy))
		}
		return err
	}
	command, err := a.focusSession(&target, c.Open, c.Client)
	switch {
	case err != nil:
		a.showTmuxMessage(c.Client, programName+": "+formatJumpError(err, command))
	case command != "":
		a.showTmuxMessage(c.Client, programName+": "+format.RenderAttachHint(command))
	case notice != "":
		a.showTmuxMessage(c.Client, programName+": "+notice)
		a.PrintError(programName + ": " + notice)
	}
	switch {
	case c.JSON:
		return errors.Join(a.Print(a.newJSONFormatter().EncodeSession(&target, a.now())), err)
	case command != "":
		return errors.Join(a.Print(command+"\n"), err)
	}
	return err
}

// selectTarget returns the session to focus, and a notice that lists the sessions it cannot focus.
func (c *jumpCommand) selectTarget(a *app, reference query.Reference) (target report.Session, notice string, err error) {
	if reference != "" {
		found, err := a.findSession(reference)
		if err != nil {
			return target, "", err
		}
		return found.Sessions[0], "", nil
	}
	snapshot := a.readSnapshot()
	return jumpCycle{app: a, shouldOpen: c.Open, client: c.Client}.selectNext(&snapshot)
}

// focusSession focuses the pane of s. If shouldOpen is set and s has no pane, it opens one and sets s.Pane.
// It returns the command that the user must run to see the session, if any.
func (a *app) focusSession(s *report.Session, shouldOpen bool, client string) (command string, err error) {
	// Zellij before 0.44.1 can only focus the next pane, so reaching s takes several calls.
	ctx, cancel := context.WithTimeout(context.Background(), 2*a.request.Timeout)
	defer cancel()
	if !s.Pane.IsKnown() {
		launcher := a.newLauncher(ctx, shouldOpen)
		s.Pane = launcher.FindPane(s)
		if shouldOpen && launcher.CanOpen(s) {
			s.Pane, err = launcher.Open(ctx, s, buildLaunchArgs(s), client)
			if err != nil {
				return format.RenderOpenCommand(s, a.privacy), fmt.Errorf("cannot open a pane (%s)", string(report.KindOf(err)))
			}
			if !s.Pane.IsKnown() {
				return "", nil // Zellij focuses the new pane but does not report its ID
			}
		}
	}
	attach, err := a.newNavigator().FocusPane(ctx, s.Pane, client)
	switch {
	case errors.Is(err, navigate.ErrNoPane):
		return format.RenderOpenCommand(s, a.privacy), err
	case errors.Is(err, tmux.ErrNoClient):
		return "", err
	case err != nil:
		return "", fmt.Errorf("cannot focus the %s pane (%s)", s.Pane.Manager, string(report.KindOf(err)))
	}
	_ = a.newSidebar().Follow(ctx, s.Pane) // the jump has succeeded without it
	return format.RenderCommand(attach, a.privacy), nil
}

// newLauncher returns a Launcher that opens nothing for --demo, whose sessions do not exist.
func (a *app) newLauncher(ctx context.Context, shouldOpen bool) navigate.Launcher {
	needsLauncher := shouldOpen || a.Getenv("TMUX") != ""
	if a.flags.Demo || !needsLauncher {
		return navigate.Launcher{}
	}
	return a.newNavigator().NewLauncher(ctx)
}

func formatJumpError(err error, command string) string {
	if command == "" {
		return err.Error()
	}
	return err.Error() + "; to open it, run: " + command
}

// showTmuxMessage displays message if a tmux key binding started this process, because its output may be discarded.
func (a *app) showTmuxMessage(client, message string) {
	if a.Getenv("TMUX") == "" || !a.ReadsFromSocket() {
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), a.request.Timeout)
	defer cancel()
	_ = tmux.DisplayMessage(ctx, a.monitor.NewMachine(), client, format.EscapeTmux(message)) // the caller also prints the message
}
