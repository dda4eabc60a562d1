package tmux

import (
	"context"
	"slices"
	"strconv"
	"strings"

	"agentsview/report"
	"agentsview/sources"
)

// A window is one link of a window into a session.
type window struct {
	id, sessionID string
	width, height int
	layout        string
	paneIDs       []string // in index order
	activePaneID  string
	deadPaneIDs   []string
	isCurrent     bool // in its session
	isZoomed      bool
	isDisplayed   bool // by a client of any session
}

// windowFormat lists the sessions' windows, whose fields contain no tab.
const windowFormat = "#{window_id}\t#{session_id}\t#{window_width}\t#{window_height}\t#{window_layout}\t" +
	"#{P:#{pane_index}=#{pane_id} }\t#{pane_id}\t#{P:#{?pane_dead,#{pane_id} ,}}\t" +
	"#{window_active}\t#{window_zoomed_flag}\t#{window_active_clients}"

func parseWindow(line string) (window, error) {
	fields := strings.Split(line, "\t")
	if len(fields) != strings.Count(windowFormat, "\t")+1 {
		return window{}, report.Malformed
	}
	width, _ := strconv.Atoi(fields[2]) // tmux prints numbers
	height, _ := strconv.Atoi(fields[3])
	return window{
		id: fields[0], sessionID: fields[1], width: width, height: height, layout: fields[4],
		paneIDs: parseIndexedPanes(fields[5]), activePaneID: fields[6], deadPaneIDs: strings.Fields(fields[7]),
		isCurrent: fields[8] == "1", isZoomed: fields[9] == "1", isDisplayed: fields[10] != "0",
	}, nil
}

// parseIndexedPanes sorts "INDEX=ID" words, because newer releases of tmux loop over panes by ID.
func parseIndexedPanes(text string) []string {
	paneIDs := strings.Fields(text)
	parseIndex := func(word string) int {
		digits, _, _ := strings.Cut(word, "=")
		index, _ := strconv.Atoi(digits)
		return index
	}
	slices.SortFunc(paneIDs, func(a, b string) int { return parseIndex(a) - parseIndex(b) })
	for i, word := range paneIDs {
		_, paneIDs[i], _ = strings.Cut(word, "=")
	}
	return paneIDs
}

func (w *window) hasPane(paneID string) bool { return slices.Contains(w.paneIDs, paneID) }

// A commandList is a sequence of tmux commands that are sent in one call. An error skips the remaining ones.
type commandList []string

func (l *commandList) add(args ...string) {
	if len(*l) > 0 {
		*l = append(*l, ";")
	}
	*l = append(*l, args...)
}

func (l commandList) run(ctx context.Context, m *sources.Machine, socket string) error {
	if len(l) == 0 {
		return nil
	}
	_, err := runTmux(ctx, m, socket, l...)
	return err
}

// addLayout gives w the layout root, which must have the same panes. It preserves the focus and the zoom.
func (l *commandList) addLayout(w *window, root *cell) {
	if root.hasEmptyCell() || root.formatLayout() == w.layout {
		return
	}
	// select-layout ignores the IDs in a layout, and assigns the panes in index order.
	order := slices.Clone(w.paneIDs)
	for index, paneID := range root.listPaneIDs() {
		currentIndex := slices.Index(order, paneID)
		if currentIndex != index {
			l.add("swap-pane", "-d", "-s", paneID, "-t", order[index])
			order[index], order[currentIndex] = paneID, order[index]
		}
	}
	l.add("select-layout", "-t", w.id, root.formatLayout())
	if !slices.Equal(order, w.paneIDs) {
		l.add("select-pane", "-t", w.activePaneID)
	}
	if w.isZoomed {
		l.add("resize-pane", "-Z", "-t", w.activePaneID)
	}
}

func haveSamePanes(a, b []string) bool {
	return slices.Equal(slices.Sorted(slices.Values(a)), slices.Sorted(slices.Values(b)))
}
