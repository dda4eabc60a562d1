// Package tmux finds, focuses, opens and marks tmux panes by running the tmux client. It was tested against 3.3a.
package tmux

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"agentsview/report"
	"agentsview/report/redact"
	"agentsview/sources"
	"agentsview/sources/internal/command"
	"agentsview/sources/internal/proc"
	"agentsview/sources/panes"
)

const name = "tmux"

// Manager implements panes.Manager.
type Manager struct{}

// Name implements panes.Manager.
func (Manager) Name() string { return name }

// PaneVariable implements panes.Manager.
func (Manager) PaneVariable() string { return "TMUX_PANE" }

// IsServer implements panes.Manager.
func (Manager) IsServer(_ *sources.Machine, p proc.Process) bool {
	return p.Name == name || p.Name == "tmux: server"
}

// LocateProcesses implements panes.Manager with one tmux call.
func (Manager) LocateProcesses(ctx context.Context, m *sources.Machine, server proc.Process, processes []panes.PaneProcess) (map[int]panes.PaneInfo, error) {
	// An unreadable $TMUX is not an error, since the current or the default socket may be the server's.
	variable, _ := panes.FindVariable(m, processes, "TMUX")
	socket := cmp.Or(parseSocket(variable), getCurrentSocket(m), getDefaultSocket(m))
	listing, err := loadListing(ctx, m, socket)
	if err != nil {
		return nil, err
	}
	if listing.pid != server.PID {
		return nil, report.Unavailable // the socket belongs to another server
	}
	byRootPID := map[int]panes.PaneInfo{}
	for i := range listing.panes {
		listed := &listing.panes[i]
		byRootPID[listed.pid] = panes.PaneInfo{Pane: listing.describePane(listed), Title: listed.title}
	}
	if listing.isMalformed {
		err = report.Malformed
	}
	return panes.MatchRootProcesses(processes, byRootPID), err
}

// runTmux sends args to the server at socket and returns the output.
func runTmux(ctx context.Context, m *sources.Machine, socket string, args ...string) (string, error) {
	return runTmuxWithInput(ctx, m, socket, "", args...)
}

// runLongCommand is runTmux for one command of any length. tmux limits the arguments of a call to 16 KiB, but not its input.
func runLongCommand(ctx context.Context, m *sources.Machine, socket string, args ...string) (string, error) {
	const maxArgumentBytes = 15000
	if len(strings.Join(args, " ")) <= maxArgumentBytes {
		return runTmux(ctx, m, socket, args...)
	}
	return runTmuxWithInput(ctx, m, socket, quoteCommand(args...)+"\n", "source-file", "-")
}

func runTmuxWithInput(ctx context.Context, m *sources.Machine, socket, input string, args ...string) (string, error) {
	output, err := command.Run(ctx, m.Variables, command.Command{
		Input:   input,
		Program: name,
		Args:    append([]string{"-u", "-S", socket}, args...), // without -u, tmux replaces non-ASCII characters
		Env:     []string{"TMUX_PANE="},                        // it may be stale in a key binding
	})
	return strings.TrimSuffix(string(output), "\n"), err
}

// parseSocket returns the socket in a value of $TMUX, which is "SOCKET,PID,SESSION".
func parseSocket(variable string) string {
	fields := strings.Split(variable, ",") // the path may contain commas
	return strings.Join(fields[:max(len(fields)-2, 0)], ",")
}

// newPane returns the pane id of the server at socket.
func newPane(socket, id, window string) report.Pane {
	return report.Pane{Manager: redact.NewName(name), ID: redact.NewName(id), Server: socket, Window: window}
}

func getCurrentSocket(m *sources.Machine) string { return parseSocket(m.Getenv("TMUX")) }

func getDefaultSocket(m *sources.Machine) string {
	return filepath.Join(cmp.Or(m.Getenv("TMUX_TMPDIR"), "/tmp"), getSocketDirectoryName(), "default")
}

func getSocketDirectoryName() string { return "tmux-" + strconv.Itoa(os.Getuid()) }

// openedOption holds the label of the session that a pane was opened for.
const openedOption = "@agentsview-opened"

// FindCurrentServer returns the server in $TMUX, or else the default one, as a Pane without an ID.
func FindCurrentServer(m *sources.Machine) report.Pane {
	return newPane(cmp.Or(getCurrentSocket(m), getDefaultSocket(m)), "", "")
}

// ListOpened implements panes.Opener.
func (Manager) ListOpened(ctx context.Context, m *sources.Machine, server string) (map[string]report.Pane, error) {
	listing, err := runTmux(ctx, m, server, "list-panes", "-a", "-F", "#{pane_id} #{window_id} #{pane_dead} #{"+openedOption+"}")
	opened := map[string]report.Pane{}
	for line := range strings.Lines(listing) {
		fields := strings.Fields(line)
		if len(fields) == 4 && fields[2] == "0" {
			opened[fields[3]] = newPane(server, fields[0], fields[1])
		}
	}
	return opened, err
}

// Open implements panes.Opener. It checks, creates and labels in one call, so that concurrent jumps create one window.
func (t Manager) Open(ctx context.Context, m *sources.Machine, server, client string, launch panes.Launch) (report.Pane, error) {
	caller, err := findCallingClient(ctx, m, server, client)
	if err != nil {
		return report.Pane{}, err
	}
	args := failIfOpened(launch.Label)
	args = append(args, ";", "new-window", "-t", caller.session+":", "-n", launch.Program, "--")
	for _, arg := range launch.Args {
		args = append(args, escapeTrailingSemicolon(arg))
	}
	args = append(args, ";", "set-option", "-p", openedOption, launch.Label)
	_, openErr := runTmux(ctx, m, server, args...)

	opened, err := t.ListOpened(ctx, m, server)
	pane, isOpen := opened[launch.Label]
	if !isOpen {
		return pane, cmp.Or(openErr, err, error(report.Unavailable))
	}
	return pane, nil
}

// failIfOpened returns a command that aborts the rest of the call if a live pane has label. Unsetting a user
// option always succeeds, and unsetting an unknown built-in option fails.
func failIfOpened(label string) []string {
	allLabels := "#{S:#{W:#{P:#{?pane_dead,,<#{" + openedOption + "}>}}}}"
	isOpened := "#{m:*<" + label + ">*," + allLabels + "}"
	return []string{"set-option", "-su", "#{?" + isOpened + ",already-opened,@agentsview-nothing}"}
}

// escapeTrailingSemicolon escapes a final ";", which tmux parses as a command separator.
func escapeTrailingSemicolon(arg string) string {
	before, hasSemicolon := strings.CutSuffix(arg, ";")
	if hasSemicolon {
		return before + `\;`
	}
	return arg
}
