package tmux

import (
	"context"
	"strings"
	"time"

	"agentsview/report"
	"agentsview/sources"
)

// A Viewer is the client that displays a sidebar or a popup.
type Viewer struct {
	Pane        report.Pane // the active pane, or the previous one if this process runs in the active pane
	IsASCIIOnly bool

	device    string // the client's terminal; empty if no client is attached
	queryTime time.Time
}

const (
	// viewerTTL bounds the delay of a switch that the viewer did not type, as by a script.
	viewerTTL = 5 * time.Second
	// inputTimeResolution covers the 8 seconds for which Linux keeps the access time of a terminal.
	inputTimeResolution = 9 * time.Second
)

// MayHaveChanged reports whether v must be queried again. It costs one stat call, where a query starts a process.
func (v Viewer) MayHaveChanged(now time.Time) bool {
	if now.Sub(v.queryTime).Abs() >= viewerTTL {
		return true
	}
	if v.device == "" {
		return false
	}
	inputTime, err := readInputTime(v.device)
	return err != nil || v.queryTime.Sub(inputTime) < inputTimeResolution
}

// QueryViewer describes client or, if that is empty, the most recent client of the current session.
// It returns the zero value outside tmux or on an error.
func QueryViewer(ctx context.Context, m *sources.Machine, client string) Viewer {
	socket := getCurrentSocket(m)
	if socket == "" {
		return Viewer{}
	}
	ownPane := m.Getenv("TMUX_PANE")
	target := getCurrentTarget(m)
	if client != "" {
		target = client + ":" // the client's current window
	}
	const activePane, previousPane = "#{P:#{?pane_active,#{pane_id},}}", "#{P:#{?pane_last,#{pane_id},}}"
	output, err := runTmux(ctx, m, socket, "display-message", "-p", "-t", target, "#{client_utf8} "+activePane+" "+previousPane+" #{client_tty}")
	fields := strings.SplitN(output, " ", 4)
	if err != nil || len(fields) != 4 {
		return Viewer{}
	}
	id := fields[1]
	if id == ownPane {
		id = fields[2]
	}
	return Viewer{Pane: newPane(socket, id, ""), IsASCIIOnly: fields[0] == "0", device: fields[3], queryTime: m.Now}
}
