package tmux

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"agentsview/report"
	"agentsview/report/redact"
	"agentsview/sources"
)

// The user options of the marks. The snippet's hooks write visitsOption.
const (
	paneOption     = "@agentsview-pane"
	windowOption   = "@agentsview-window"
	baselineOption = "@agentsview-memory"
	roundOption    = "@agentsview-round" // a write counter, for the compare-and-swap in Apply
	visitsOption   = "@agentsview-visits"
)

// A Listing is the state of a server, read in one call.
type Listing struct {
	Socket  string
	Clients []Client

	pid         int
	version     string
	round       string
	visits      string
	baseline    storedBaseline
	metrics     string       // the value of metricsOption
	panes       []listedPane // without duplicates
	isMalformed bool         // a line could not be parsed
}

// A Client is an attached terminal.
type Client struct {
	UTF8 bool

	name         string
	device       string
	terminalType string // client_termname and client_termtype
}

type listedPane struct {
	pid        int // of the pane's root process
	id         string
	window     string
	isVisible  bool
	isAttached bool // the tmux session under which it is listed has a client
	mark       string
	windowMark string
	workspace  string
	tab        string
	title      string
}

// loadListing queries socket once per snapshot, and caches the result in m.
func loadListing(ctx context.Context, m *sources.Machine, socket string) (*Listing, error) {
	query := sync.OnceValues(func() (*Listing, error) { return queryListing(ctx, m, socket) })
	cached, _ := m.TmuxListings.LoadOrStore(socket, &cachedListing{load: query})
	entry := cached.(*cachedListing)
	listing, err := entry.load()
	if err == nil {
		entry.loaded.Store(listing)
	}
	return listing, err
}

// A cachedListing lets concurrent callers share one query.
type cachedListing struct {
	load   func() (*Listing, error)
	loaded atomic.Pointer[Listing] // nil until load has succeeded
}

func queryListing(ctx context.Context, m *sources.Machine, socket string) (*Listing, error) {
	output, err := runTmux(ctx, m, socket, buildListingCommand()...)
	listing := parseListing(socket, output)
	if err == nil && listing.pid == 0 {
		err = report.Unavailable // the server is exiting
	}
	return listing, err
}

// Prefetch implements panes.Prefetcher.
func (Manager) Prefetch(ctx context.Context, m *sources.Machine) error {
	socket := getCurrentSocket(m)
	if socket == "" {
		return nil
	}
	_, err := loadListing(ctx, m, socket)
	return err
}

// CachedListings returns the listings that were loaded successfully for this snapshot.
func CachedListings(m *sources.Machine) []*Listing {
	var listings []*Listing
	for _, cached := range m.TmuxListings.Range {
		listing := cached.(*cachedListing).loaded.Load()
		if listing != nil {
			listings = append(listings, listing)
		}
	}
	return listings
}

// ListCurrentServer lists the server in $TMUX, or else the default one. Outside tmux, it returns nil, nil if that fails.
func ListCurrentServer(ctx context.Context, m *sources.Machine) (*Listing, error) {
	listing, err := loadListing(ctx, m, cmp.Or(getCurrentSocket(m), getDefaultSocket(m)))
	switch {
	case err == nil:
		return listing, nil
	case getCurrentSocket(m) == "":
		return nil, nil
	}
	return nil, err
}

// formatField returns a format that expands variable with tabs and newlines replaced by spaces.
func formatField(variable string) string { return "#{s/[\t\n]/ /:" + variable + "}" }

func joinFields(formats ...string) string { return strings.Join(formats, "\t") }

// buildListingCommand returns the arguments whose output parseListing parses.
func buildListingCommand() []string {
	// tmux 3.9 can zoom several panes. Before it, pane_visible is empty.
	const isVisible = "#{?window_zoomed_flag,#{||:#{pane_active},#{pane_visible}},1}" // if a terminal displays the window
	pane := joinFields("pane", "#{pane_pid}", "#{pane_id}", "#{window_id}", isVisible, "#{session_attached}",
		formatField(paneOption), formatField(windowOption),
		formatField("session_name"), "#{window_index} "+formatField("window_name"), formatField("pane_title"))
	client := joinFields("client", "#{client_control_mode}", "#{client_utf8}", "#{client_name}", "#{client_tty}",
		formatField("client_termname")+" "+formatField("client_termtype"), "#{client_flags}", "#{window_id}")
	server := joinFields("server", "#{pid}", "#{version}", formatField(roundOption), formatField(visitsOption), formatField(baselineOption))
	metrics := joinFields("metrics", formatField(metricsOption))
	return []string{"list-panes", "-a", "-F", pane, ";", "list-clients", "-F", client, ";", "display-message", "-p", server, ";", "display-message", "-p", metrics}
}

func parseListing(socket, output string) *Listing {
	const paneFields, clientFields, serverFields, metricsFields = 11, 8, 6, 2
	l := &Listing{Socket: socket}
	indexByID := map[string]int{}
	displayedWindows := map[string]bool{}
	for line := range strings.Lines(output) {
		fields := strings.Split(strings.TrimSuffix(line, "\n"), "\t")
		switch {
		case fields[0] == "pane" && len(fields) == paneFields:
			l.addPane(fields, indexByID)
		case fields[0] == "client" && len(fields) == clientFields:
			isControlMode := fields[1] == "1"
			isSuspended := slices.Contains(strings.Split(fields[6], ","), "suspended") // also true for a locked client
			if fields[4] != "" && !isSuspended {
				displayedWindows[fields[7]] = true
			}
			if !isControlMode {
				l.Clients = append(l.Clients, Client{UTF8: fields[2] == "1", name: fields[3], device: fields[4], terminalType: fields[5]})
			}
		case fields[0] == "server" && len(fields) == serverFields:
			l.pid, _ = strconv.Atoi(fields[1]) // loadListing rejects 0
			l.version = fields[2]
			l.round = fields[3]
			l.visits = fields[4]
			l.baseline = decodeBaseline(fields[5])
		case fields[0] == "metrics" && len(fields) == metricsFields:
			l.metrics = fields[1]
		default:
			l.isMalformed = true
		}
	}
	for i := range l.panes {
		l.panes[i].isVisible = l.panes[i].isVisible && displayedWindows[l.panes[i].window]
	}
	return l
}

// addPane deduplicates the lines of linked windows and grouped sessions, preferring that of an attached session.
func (l *Listing) addPane(fields []string, indexByID map[string]int) {
	pid, err := strconv.Atoi(fields[1])
	if err != nil {
		l.isMalformed = true
		return
	}
	pane := listedPane{
		pid: pid, id: fields[2], window: fields[3], isVisible: fields[4] == "1", isAttached: fields[5] != "0",
		mark: fields[6], windowMark: fields[7], workspace: fields[8], tab: fields[9], title: fields[10],
	}
	index, isListed := indexByID[pane.id]
	switch {
	case !isListed:
		indexByID[pane.id] = len(l.panes)
		l.panes = append(l.panes, pane)
	case pane.isAttached && !l.panes[index].isAttached:
		l.panes[index] = pane
	}
}

// A visibility records when a client displayed a pane.
type visibility struct {
	isVisible       bool
	until           time.Time // when it was last displayed, truncated to a second
	isAfterBaseline bool      // it was displayed after the baseline was written
}

// IsVisible reports whether a client of this server displays pane.
func (l *Listing) IsVisible(pane report.Pane) bool {
	isVisible := func(listed listedPane) bool { return listed.isVisible && listed.id == pane.ID.String() }
	return l.containsPane(pane) && slices.ContainsFunc(l.panes, isVisible)
}

func (l *Listing) containsPane(pane report.Pane) bool {
	return pane.Manager.String() == name && pane.Server == l.Socket
}

// readVisibility returns the visibility by pane number. The snippet's hooks append "/ROUND:SECONDS:%1%4"
// to visitsOption when the visible panes change. The panes of one visit are visible until the next starts.
func (l *Listing) readVisibility() map[int64]visibility {
	byPane := map[int64]visibility{}
	previousIDs := ""
	for _, visit := range strings.Split(l.visits, "/")[1:] { // the hooks truncate the oldest visit at any byte
		round, rest, _ := strings.Cut(visit, ":")
		timestamp, ids, _ := strings.Cut(rest, ":")
		seconds, err := strconv.ParseInt(timestamp, 10, 64)
		if err != nil {
			continue
		}
		for _, id := range strings.Split(previousIDs+ids, "%")[1:] {
			byPane[parsePaneNumber(id)] = visibility{until: time.Unix(seconds, 0), isAfterBaseline: round == l.round}
		}
		previousIDs = ids
	}
	for i := range l.panes {
		if l.panes[i].isVisible {
			byPane[parsePaneNumber(l.panes[i].id)] = visibility{isVisible: true}
		}
	}
	return byPane
}

func parsePaneNumber(id string) int64 {
	number, _ := strconv.ParseInt(strings.TrimPrefix(id, "%"), 10, 64) // tmux generates the IDs
	return number
}

func (l *Listing) describePane(listed *listedPane) report.Pane {
	pane := newPane(l.Socket, listed.id, listed.window)
	pane.Workspace = redact.NewText(listed.workspace)
	pane.Tab = redact.NewText(listed.tab)
	return pane
}
