package tmux

import (
	"context"
	"slices"
	"strconv"
	"strings"

	"agentsview/report"
	"agentsview/sources"
)

// The global options that hold the state of a server's one sidebar. An older snippet sets the first three itself.
const (
	sidebarOption      = "@agentsview-sidebar"   // the ID of its pane
	layoutWindowOption = "@agentsview-layout-of" // the ID of its window
	layoutOption       = "@agentsview-layout"    // the layout of that window without the sidebar, at any size
	dockedOption       = "@agentsview-docked"    // the placement, and the layout that it last produced
)

// sidebarHooks are the events after which the sidebar may be misplaced. Index 87 avoids replacing the user's hooks.
var sidebarHooks = [...]string{"session-window-changed[87]", "window-layout-changed[87]", "pane-died[87]"}

// hookCommand runs in the foreground, so that tmux handles these events one at a time.
const hookCommand = `run-shell '"$AGENTSVIEW" sidebar --sync >/dev/null 2>&1; true'`

// minContentWidth is the number of columns that the sidebar leaves to the other panes.
const minContentWidth = 20

// A sidebarState is one reading of a server. Each of its plan methods returns the commands of one step.
type sidebarState struct {
	placement              report.SidebarPlacement
	paneID, layoutWindowID string
	savedLayout, docked    string
	windows                []window // a linked window appears once for each session
}

func readSidebarState(ctx context.Context, m *sources.Machine, socket string, placement report.SidebarPlacement) (*sidebarState, error) {
	options := []string{sidebarOption, layoutWindowOption, layoutOption, dockedOption}
	format := "#{" + strings.Join(options, "}\t#{") + "}\t" + windowFormat
	output, err := runTmux(ctx, m, socket, "list-windows", "-a", "-F", format)
	if err != nil {
		return nil, err
	}
	s := &sidebarState{placement: placement}
	for line := range strings.SplitSeq(output, "\n") {
		fields := strings.SplitN(line, "\t", len(options)+1)
		if len(fields) <= len(options) {
			return nil, report.Malformed
		}
		s.paneID, s.layoutWindowID, s.savedLayout, s.docked = fields[0], fields[1], fields[2], fields[3]
		listed, err := parseWindow(fields[len(options)])
		if err != nil {
			return nil, err
		}
		s.windows = append(s.windows, listed)
	}
	return s, nil
}

func (s *sidebarState) findWindow(matches func(window) bool) *window {
	index := slices.IndexFunc(s.windows, matches)
	if index < 0 {
		return nil
	}
	return &s.windows[index]
}

func (s *sidebarState) findWindowOfPane(paneID string) *window {
	return s.findWindow(func(w window) bool { return w.hasPane(paneID) })
}

// findSessionWindow returns a matching window of a session that has the sidebar, preferably a displayed one.
func (s *sidebarState) findSessionWindow(matches func(window) bool) *window {
	isCandidate := func(w window) bool {
		link := s.findWindow(func(other window) bool { return other.sessionID == w.sessionID && other.hasPane(s.paneID) })
		return link != nil && matches(w)
	}
	displayed := s.findWindow(func(w window) bool { return w.isDisplayed && isCandidate(w) })
	if displayed != nil {
		return displayed
	}
	return s.findWindow(isCandidate)
}

// planNextStep returns no commands once the sidebar is where it belongs.
func (s *sidebarState) planNextStep() commandList {
	home := s.findWindowOfPane(s.paneID)
	switch {
	case s.paneID == "":
		return nil
	case home == nil:
		return s.planCleanup()
	case slices.Contains(home.deadPaneIDs, s.paneID): // under remain-on-exit
		return s.planClose(home)
	case len(home.paneIDs) == 1:
		// Leaving closes the window. If it is the session's last, the sidebar closes too.
		other := s.findSessionWindow(func(w window) bool { return w.id != home.id && s.canJoin(&w) })
		if other == nil {
			return s.planClose(home)
		}
		return s.planMove(home, other)
	}
	current := s.findSessionWindow(func(w window) bool { return w.isCurrent })
	shouldFollow := !home.isDisplayed && current != nil && current.id != home.id
	if shouldFollow && s.canJoin(current) {
		return s.planMove(home, current)
	}
	return s.planDock(home)
}

// canJoin excludes a zoomed window, which a new pane would unzoom.
func (s *sidebarState) canJoin(w *window) bool { return !w.isZoomed && s.computeWidth(w) > 0 }

// computeWidth returns the columns of the sidebar in w, or 0 if it does not fit.
func (s *sidebarState) computeWidth(w *window) int {
	const minSidebarWidth = 10
	width := min(s.placement.Width, w.width-minContentWidth-1)
	if width < minSidebarWidth {
		return 0
	}
	return width
}

// listSplitFlags returns the flags of split-window and join-pane that add the sidebar to w.
func (s *sidebarState) listSplitFlags(w *window) []string {
	width := strconv.Itoa(s.computeWidth(w))
	if s.placement.Side == report.RightSide {
		return []string{"-fh", "-l", width, "-t", w.paneIDs[len(w.paneIDs)-1]}
	}
	return []string{"-fhb", "-l", width, "-t", w.paneIDs[0]}
}

func (l *commandList) addSavedLayout(w *window, layout string) {
	l.add("set-option", "-g", layoutWindowOption, w.id)
	l.add("set-option", "-g", layoutOption, layout)
	l.add("set-option", "-gu", dockedOption)
}

func (s *sidebarState) planOpen(w *window) commandList {
	var commands commandList
	commands.add(slices.Concat([]string{"split-window"}, s.listSplitFlags(w), []string{"sh", "-c", `exec "$AGENTSVIEW" watch`})...)
	commands.add("set-option", "-gF", "-t", w.id, sidebarOption, "#{pane_id}")
	commands.addSavedLayout(w, w.layout)
	return commands
}

func (s *sidebarState) planMove(from, to *window) commandList {
	var commands commandList
	commands.add(slices.Concat([]string{"join-pane", "-d", "-s", s.paneID}, s.listSplitFlags(to))...)
	commands.addSavedLayout(to, to.layout)
	s.addDeparture(&commands, from)
	return commands
}

func (s *sidebarState) planClose(home *window) commandList {
	var commands commandList
	commands.addForgetSidebar() // first, because the server exits with its last pane
	commands.add("kill-pane", "-t", s.paneID)
	s.addDeparture(&commands, home)
	return commands
}

// planCleanup restores the layout after the sidebar has exited or was killed.
func (s *sidebarState) planCleanup() commandList {
	var commands commandList
	commands.addForgetSidebar()
	former := s.findWindow(func(w window) bool { return w.id == s.layoutWindowID })
	if former != nil {
		s.addRestore(&commands, former, parseLayout(s.savedLayout))
	}
	return commands
}

func (l *commandList) addForgetSidebar() {
	for _, hook := range sidebarHooks {
		l.add("set-hook", "-gu", hook)
	}
	for _, option := range []string{sidebarOption, layoutWindowOption, layoutOption, dockedOption} {
		l.add("set-option", "-gu", option)
	}
}

// addDeparture restores the layout of home, which the previous command has taken the sidebar from.
func (s *sidebarState) addDeparture(commands *commandList, home *window) {
	remaining := *home
	remaining.layout = ""
	remaining.paneIDs = slices.DeleteFunc(slices.Clone(home.paneIDs), func(paneID string) bool { return paneID == s.paneID })
	if len(remaining.paneIDs) == 0 {
		return
	}
	if home.activePaneID == s.paneID {
		remaining.isZoomed, remaining.activePaneID = false, remaining.paneIDs[0]
	}
	s.addRestore(commands, &remaining, s.findContent(home))
}

// addRestore fills w with content, because tmux gives all the columns of a removed pane to one neighbour.
func (s *sidebarState) addRestore(commands *commandList, w *window, content *cell) {
	switch {
	case content != nil && haveSamePanes(content.listPaneIDs(), w.paneIDs):
		commands.addLayout(w, content.resize(w.width, w.height))
	case content == nil && s.savedLayout != "" && w.id == s.layoutWindowID: // a form that parseLayout does not know
		commands.add("select-layout", "-t", w.id, s.savedLayout)
	}
}

// findContent returns the layout of the other panes of home. It prefers the saved
// one, which has no rounding errors, unless the user has changed the panes since.
func (s *sidebarState) findContent(home *window) *cell {
	current := parseLayout(home.layout)
	if current == nil {
		return nil
	}
	content := current.withoutPane(s.paneID)
	saved := parseLayout(s.savedLayout)
	if saved == nil || !haveSamePanes(saved.listPaneIDs(), content.listPaneIDs()) {
		return content
	}
	_, dockedLayout, _ := strings.Cut(s.docked, " ")
	docked := parseLayout(dockedLayout)
	hasJustJoined := docked == nil || !slices.Contains(docked.listPaneIDs(), s.paneID)
	if hasJustJoined || dockedLayout == home.layout || docked.width != home.width || docked.height != home.height {
		return saved
	}
	return content
}

// planDock gives the sidebar its side and width in home.
func (s *sidebarState) planDock(home *window) commandList {
	placement := string(s.placement.Side) + ":" + strconv.Itoa(s.placement.Width) + " "
	width := s.computeWidth(home)
	if s.docked == placement+home.layout || home.isZoomed || width == 0 {
		return nil
	}
	var commands commandList
	content := s.findContent(home)
	if content == nil {
		commands.add("resize-pane", "-t", s.paneID, "-x", strconv.Itoa(width))
	} else {
		commands.addSavedLayout(home, content.resize(home.width, home.height).formatLayout())
		commands.addLayout(home, s.buildDockedLayout(home, content))
	}
	commands.add("set-option", "-gF", "-t", home.id, dockedOption, placement+"#{window_layout}")
	for _, hook := range sidebarHooks {
		commands.add("set-hook", "-g", hook, hookCommand)
	}
	return commands
}

func (s *sidebarState) buildDockedLayout(home *window, content *cell) *cell {
	sidebar := &cell{width: s.computeWidth(home), height: home.height, paneID: s.paneID}
	cells := []*cell{sidebar, content.resize(home.width-sidebar.width-1, home.height)}
	if s.placement.Side == report.RightSide {
		slices.Reverse(cells)
	}
	root := &cell{width: home.width, height: home.height, isRow: true}
	for _, child := range cells {
		root.appendChild(child)
	}
	return root
}

// hasSidebarGeometry reports whether paneID is exactly where the sidebar would be.
func (s *sidebarState) hasSidebarGeometry(w *window, paneID string) bool {
	root := parseLayout(w.layout)
	if root == nil || !root.isRow {
		return false
	}
	edge := root.children[0]
	if s.placement.Side == report.RightSide {
		edge = root.children[len(root.children)-1]
	}
	return edge.paneID == paneID && edge.width == s.computeWidth(w)
}
