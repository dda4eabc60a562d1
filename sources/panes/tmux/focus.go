package tmux

import (
	"cmp"
	"context"
	"errors"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"agentsview/report"
	"agentsview/report/redact"
	"agentsview/sources"
)

// ErrNoClient is returned if no attached client has the requested name.
var ErrNoClient = errors.New("tmux has no client of that name")

// A clientFocus is a client with its current session and pane.
type clientFocus struct {
	name    string // empty if no client is attached
	session string
	pane    string
}

// findCallingClient returns the client named client or, if that is empty, the one that most likely started this process.
func findCallingClient(ctx context.Context, m *sources.Machine, server, client string) (clientFocus, error) {
	const fields = "#{session_id} #{pane_id} #{client_name}"
	// For a target, tmux reports the most recently used client of its session.
	args := []string{"display-message", "-p"}
	if server == getCurrentSocket(m) {
		args = append(args, "-t", getCurrentTarget(m))
	} else {
		client = "" // the name belongs to another server
	}
	output, err := runTmux(ctx, m, server, append(args, fields, ";", "list-clients", "-F", fields)...)
	if err != nil {
		return clientFocus{}, err
	}
	lines := strings.Split(output, "\n")
	defaultClient := parseClientFocus(lines[0])
	for _, line := range lines[1:] {
		attached := parseClientFocus(line)
		if attached.name == cmp.Or(client, defaultClient.name) {
			return attached, nil
		}
	}
	if client != "" {
		return clientFocus{}, ErrNoClient
	}
	return defaultClient, nil
}

func parseClientFocus(line string) clientFocus {
	session, rest, _ := strings.Cut(line, " ")
	pane, client, _ := strings.Cut(rest, " ")
	return clientFocus{name: client, session: session, pane: pane}
}

// getCurrentTarget returns $TMUX_PANE. In a popup or a key binding, which has no pane, it returns the session in $TMUX.
func getCurrentTarget(m *sources.Machine) string {
	_, session, _ := strings.CutLast(m.Getenv("TMUX"), ",")
	return cmp.Or(m.Getenv("TMUX_PANE"), "$"+session+":")
}

// FindFocusedPane implements panes.Manager.
func (Manager) FindFocusedPane(ctx context.Context, m *sources.Machine, server, client string) redact.Name {
	caller, _ := findCallingClient(ctx, m, server, client) // Focus reports the error
	return redact.NewName(caller.pane)
}

// Focus implements panes.Manager.
func (Manager) Focus(ctx context.Context, m *sources.Machine, pane report.Pane, client string) ([]string, error) {
	id := pane.ID.String()
	caller, err := findCallingClient(ctx, m, pane.Server, client)
	if err != nil {
		return nil, err
	}
	if caller.name != "" {
		_, err = runTmux(ctx, m, pane.Server, "switch-client", "-c", caller.name, "-t", id)
		isOtherServer := getCurrentSocket(m) != "" && getCurrentSocket(m) != pane.Server
		if err == nil && isOtherServer {
			revealTerminal(ctx, m, caller.name, client)
		}
		return nil, err
	}
	_, err = runTmux(ctx, m, pane.Server, "select-window", "-t", id, ";", "select-pane", "-t", id)
	if err != nil {
		return nil, err
	}
	directory, label := filepath.Split(pane.Server)
	if filepath.Base(directory) == getSocketDirectoryName() {
		return []string{name, "-L", label, "attach", "-t", id}, nil
	}
	return []string{name, "-S", pane.Server, "attach", "-t", id}, nil
}

// revealTerminal focuses the pane of the current server that runs another server's client on tty, or else
// tells client where to look. It ignores errors, because the other server's client has already been switched.
func revealTerminal(ctx context.Context, m *sources.Machine, tty, client string) {
	socket := getCurrentSocket(m)
	listing, _ := runTmux(ctx, m, socket, "list-panes", "-a", "-F", "#{pane_id} #{pane_tty}")
	for line := range strings.SplitSeq(listing, "\n") {
		paneID, paneTTY, _ := strings.Cut(line, " ")
		if paneTTY == tty {
			_, _ = Manager{}.Focus(ctx, m, newPane(socket, paneID, ""), client)
			return
		}
	}
	message := "agentsview: it is on another tmux server, and now shown in the terminal attached to that one, " + tty
	_ = DisplayMessage(ctx, m, client, strings.ReplaceAll(message, "#", "##"))
}

// DisplayMessage displays a message on the status line of the current server. escaped must be escaped for tmux.
func DisplayMessage(ctx context.Context, m *sources.Machine, client, escaped string) error {
	const milliseconds = "8000"
	message := escapeMessage(escaped)
	caller, err := findCallingClient(ctx, m, getCurrentSocket(m), client)
	if err != nil {
		return err
	}
	_, err = runTmux(ctx, m, getCurrentSocket(m), "display-message", "-c", caller.name, "-d", milliseconds, message)
	if err != nil {
		// In tmux 3.2, -c accepts no client name.
		_, err = runTmux(ctx, m, getCurrentSocket(m), "display-message", "-d", milliseconds, message)
	}
	return err
}

// reachedOption stores when jump focused a pane for its unseen turn, since the visit clears the unseen flag.
const reachedOption = "@agentsview-reached"

// RecordJumpTime stores now in the reachedOption of pane. It ignores the panes of other managers.
func RecordJumpTime(ctx context.Context, m *sources.Machine, pane report.Pane, now time.Time) error {
	if pane.Manager.String() != name {
		return nil
	}
	_, err := runTmux(ctx, m, pane.Server, "set-option", "-p", "-t", pane.ID.String(), reachedOption, strconv.FormatInt(now.Unix(), 10))
	return err
}

// ReadJumpTime returns the time that RecordJumpTime recorded for a pane, or the zero time.
func ReadJumpTime(ctx context.Context, m *sources.Machine, pane report.Pane) time.Time {
	if pane.Manager.String() != name {
		return time.Time{}
	}
	value, _ := runTmux(ctx, m, pane.Server, "display-message", "-p", "-t", pane.ID.String(), "#{"+reachedOption+"}") // an error fails ParseInt
	seconds, err := strconv.ParseInt(value, 10, 64)
	if err != nil {
		return time.Time{}
	}
	return time.Unix(seconds, 0)
}
