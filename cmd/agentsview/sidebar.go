package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"agentsview/report"
	"agentsview/sources/panes/tmux"
)

type sidebarCommand struct {
	Pane   string `help:"A pane of the window to use; a key binding passes #{pane_id}. The default is the current pane." placeholder:"ID"`
	Client string `help:"The tmux client that is shown an error, as in #{client_name}." placeholder:"NAME"`
	Sync   bool   `hidden:"" help:"Only correct the position of the sidebar. Its tmux hooks pass this."`
}

func (*sidebarCommand) Help() string {
	return `The sidebar runs watch, and follows you to each window of the session. The settings sidebar.side and sidebar.width position it. The snippet of init tmux binds prefix S to this command.

Examples:

	agentsview sidebar`
}

func (c *sidebarCommand) Run(p *process) error {
	a, err := newApp(p, &commonFlags{}, appOptions{timeout: defaultTimeout})
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(context.Background(), a.request.Timeout)
	defer cancel()
	if c.Sync {
		return a.newSidebar().Sync(ctx)
	}
	err = a.newSidebar().Toggle(ctx, cmp.Or(c.Pane, p.Getenv("TMUX_PANE")))
	if err == nil {
		return nil
	}
	hasOwnMessage := errors.Is(err, tmux.ErrNotInTmux) || errors.Is(err, tmux.ErrNarrowWindow)
	if !hasOwnMessage {
		err = fmt.Errorf("cannot toggle the sidebar (%s)", string(report.KindOf(err)))
	}
	a.showTmuxMessage(c.Client, formatError(err, a.privacy))
	return err
}

func (a *app) newSidebar() tmux.Sidebar {
	return tmux.Sidebar{Machine: a.monitor.NewMachine(), Placement: a.settings.Sidebar}
}

// dockSidebar positions the pane of this process if it is the sidebar, and returns the function to call at exit.
// It ignores errors, because watch works in any position.
func (a *app) dockSidebar() (release func()) {
	paneID := a.Getenv("TMUX_PANE")
	if paneID == "" {
		return func() {}
	}
	ctx, cancel := context.WithTimeout(context.Background(), a.request.Timeout)
	defer cancel()
	isAdopted, _ := a.newSidebar().Adopt(ctx, paneID)
	return func() {
		ctx, cancel := context.WithTimeout(context.Background(), a.request.Timeout)
		defer cancel()
		if isAdopted {
			_ = a.newSidebar().Release(ctx, paneID, a.pid)
		}
	}
}
