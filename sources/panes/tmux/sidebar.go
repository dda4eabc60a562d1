package tmux

import (
	"cmp"
	"context"
	"errors"
	"path/filepath"
	"strconv"

	"agentsview/report"
	"agentsview/sources"
	"agentsview/sources/internal/disk"
)

// The errors of Sidebar.Toggle.
var (
	ErrNotInTmux    = errors.New("the sidebar needs tmux and the snippet of `agentsview init tmux`")
	ErrNarrowWindow = errors.New("the window is too narrow for the sidebar")
)

// A Sidebar controls the pane that runs watch beside the user's panes, on the server in $TMUX. While that
// pane exists, tmux hooks call Sync, so the layout is restored even if its process is killed.
type Sidebar struct {
	Machine   *sources.Machine
	Placement report.SidebarPlacement
}

// Sync moves the sidebar to the current window of its session and gives it its side and width.
// If the sidebar has ended, Sync restores the layout and removes the hooks.
func (b Sidebar) Sync(ctx context.Context) error {
	return b.update(ctx, func(*sidebarState) (commandList, error) { return nil, nil })
}

// Toggle closes the sidebar if it is in the window of paneID, and otherwise opens it there or moves it there.
func (b Sidebar) Toggle(ctx context.Context, paneID string) error {
	return b.update(ctx, func(s *sidebarState) (commandList, error) {
		home, target := s.findWindowOfPane(s.paneID), s.findWindowOfPane(paneID)
		switch {
		case target == nil:
			return nil, report.Unavailable
		case target.hasPane(s.paneID):
			return s.planClose(home), nil
		case s.computeWidth(target) == 0:
			return nil, ErrNarrowWindow
		case home == nil:
			return s.planOpen(target), nil
		}
		commands := s.planMove(home, target)
		commands.add("select-pane", "-t", s.paneID)
		return commands, nil
	})
}

// Follow moves the sidebar to the window of pane, which may be in another session, unless a client still displays it.
func (b Sidebar) Follow(ctx context.Context, pane report.Pane) error {
	if pane.Server != getCurrentSocket(b.Machine) {
		return nil
	}
	return b.update(ctx, func(s *sidebarState) (commandList, error) {
		home, target := s.findWindowOfPane(s.paneID), s.findWindowOfPane(pane.ID.String())
		if home == nil || target == nil || home.isDisplayed || target.hasPane(s.paneID) || !s.canJoin(target) {
			return nil, nil
		}
		return s.planMove(home, target), nil
	})
}

// Adopt makes paneID the sidebar if there is none and it has the sidebar's position. A session
// saver restores a pane's position and command, but no options. Adopt then does what Sync does.
func (b Sidebar) Adopt(ctx context.Context, paneID string) (isAdopted bool, err error) {
	err = b.update(ctx, func(s *sidebarState) (commands commandList, err error) {
		w := s.findWindowOfPane(paneID)
		isAdopted = w != nil && s.findWindowOfPane(s.paneID) == nil && s.hasSidebarGeometry(w, paneID)
		if isAdopted {
			commands.addForgetSidebar()
			commands.add("set-option", "-g", sidebarOption, paneID)
		}
		return commands, nil
	})
	return isAdopted, err
}

// Release makes paneID an ordinary pane again, if it is the sidebar and a shell remains in it after ownPID exits.
func (b Sidebar) Release(ctx context.Context, paneID string, ownPID int) error {
	return b.update(ctx, func(s *sidebarState) (commands commandList, err error) {
		rootPID, err := runTmux(ctx, b.Machine, getCurrentSocket(b.Machine), "display-message", "-p", "-t", paneID, "#{pane_pid}")
		if err == nil && s.paneID == paneID && rootPID != strconv.Itoa(ownPID) {
			commands.addForgetSidebar()
		}
		return commands, err
	})
}

// update runs the commands of planFirstStep, and then those of planNextStep until none remain.
func (b Sidebar) update(ctx context.Context, planFirstStep func(*sidebarState) (commandList, error)) error {
	socket := getCurrentSocket(b.Machine)
	if socket == "" || b.Machine.Getenv("AGENTSVIEW") == "" {
		return ErrNotInTmux
	}
	// A key, a hook and the sidebar itself can all get here at once.
	unlock, err := disk.LockDirectory(ctx, filepath.Dir(socket))
	if err != nil {
		return err
	}
	defer unlock()

	const maxSteps = 5 // leave a closing window, follow, dock, and verify
	for step := range maxSteps {
		state, err := readSidebarState(ctx, b.Machine, socket, b.Placement)
		if err != nil {
			return err
		}
		var commands commandList
		if step == 0 {
			commands, err = planFirstStep(state)
		}
		if err == nil && len(commands) == 0 {
			commands = state.planNextStep()
		}
		err = cmp.Or(err, commands.run(ctx, b.Machine, socket))
		if err != nil || len(commands) == 0 {
			return err
		}
	}
	return nil
}
