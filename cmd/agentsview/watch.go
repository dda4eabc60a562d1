package main

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"agentsview/cmd/internal/settings"
	"agentsview/cmd/internal/sidebar"
	"agentsview/format"
	"agentsview/report"
	"agentsview/report/query"
	"agentsview/report/redact"
	"agentsview/report/track"
	"agentsview/sources"
	"agentsview/sources/monitor"
	"agentsview/sources/panes/tmux"
)

const (
	watchInterval = time.Second
	minInterval   = 50 * time.Millisecond
	// maxResultAge bounds the delay of a change that shows in no watched file and no process.
	maxResultAge = 15 * time.Second
)

type intervalFlag struct {
	Interval *duration `help:"Read every source at this interval. By default, changed files are read at once, and the rest is checked every 1s (250ms for wait)." placeholder:"DURATION"`
}

// newSchedule reuses no result across an interval that the user gave, so that it bounds every delay.
func (f intervalFlag) newSchedule(defaultInterval time.Duration) monitor.Schedule {
	if f.Interval == nil {
		return monitor.Schedule{Interval: defaultInterval, UsesFileEvents: true, MaxAge: maxResultAge}
	}
	return monitor.Schedule{Interval: max(time.Duration(*f.Interval), minInterval), UsesFileEvents: true}
}

type watchCommand struct {
	filterArguments
	groupFlag
	intervalFlag
	Popup  bool   `help:"Close after a jump. In a tmux popup this is the default."`
	Client string `help:"The tmux client to switch on a jump, as in #{client_name}." placeholder:"NAME"`
	commonFlags
}

func (*watchCommand) Help() string {
	return `Keys: arrows, j and k move; enter or 1 to 9 jump; enter on a heading collapses it; space previews; / filters; h shows the harness; g switches the grouping; q quits.

Examples:

	agentsview watch --project
	agentsview watch --json s:awaiting | jq --unbuffered -r .title`
}

func (c *watchCommand) Run(p *process) error {
	a, err := newApp(p, &c.commonFlags, appOptions{fields: sources.RowFields, timeout: defaultTimeout, locatePanes: true, useSavedRemotes: true, filterTerms: c.Filter})
	if err != nil {
		return err
	}
	w := &watcher{command: c, reloader: settings.NewReloader(a.settings)}
	w.current.Store(a)
	switch {
	case c.JSON:
		return w.printChanges()
	case !p.PrintsToTerminal() || p.Getenv("TERM") == "dumb":
		return w.printLists()
	}
	return w.runSidebar(p)
}

// A watcher follows the sessions and reloads the settings.
type watcher struct {
	command  *watchCommand
	reloader *settings.Reloader
	// The app in current is immutable, because the sidebar reads and jumps in separate goroutines.
	current atomic.Pointer[app]
}

// reloadRequest returns the request for the next snapshot, after reloading the settings.
func (w *watcher) reloadRequest() (request monitor.Request, selectionChanged bool) {
	a := w.current.Load()
	ctx, cancel := a.newSetupContext()
	defer cancel()
	latest, changed := w.reloader.Next(ctx, time.Now())
	if !changed {
		return a.request, false
	}
	next := a.withSettings(latest)
	w.current.Store(next)
	if latest.Sidebar != a.settings.Sidebar {
		_ = next.newSidebar().Sync(ctx) // the next change of the layout tries again
	}
	return next.request, !latest.ChoosesSameRows(a.settings)
}

// streamUpdates yields each filtered update with the app that requested it, until stdout is closed.
func (w *watcher) streamUpdates(yield func(*app, track.Update) bool) {
	schedule := w.command.newSchedule(watchInterval)
	for update := range w.current.Load().monitor.FollowChanging(context.Background(), w.reloadRequest, schedule) {
		a := w.current.Load()
		shouldContinue := yield(a, update.Filter(a.newMatcher(a.filter, update.Now)))
		if !shouldContinue || a.IsOutputClosed() {
			return
		}
	}
}

func (w *watcher) newList(a *app) format.List {
	return format.List{Page: a.newPage(), Group: valueOr(w.command.Group, a.settings.Group), Columns: a.settings.Columns}
}

func (w *watcher) printChanges() error {
	var failedSources []redact.Name
	for a, update := range w.streamUpdates {
		if !slices.Equal(update.ListFailedSources(), failedSources) {
			a.warnFailedSources(&update.Snapshot)
			failedSources = update.ListFailedSources()
		}
		var lines strings.Builder
		for i := range update.Changes {
			lines.WriteString(a.newJSONFormatter().EncodeChange(&update.Changes[i], update.Now))
		}
		err := a.Print(lines.String())
		if err != nil {
			return err
		}
	}
	return nil
}

// printLists prints the list after each change, for an output that cannot be redrawn.
func (w *watcher) printLists() error {
	last := ""
	for a, update := range w.streamUpdates {
		text := w.newList(a).RenderText(&update.Snapshot)
		if text == last {
			continue
		}
		err := a.Print(text + "\n")
		if err != nil {
			return err
		}
		last = text
	}
	return nil
}

func (w *watcher) runSidebar(p *process) error {
	inTmuxPopup := p.Getenv("TMUX") != "" && p.Getenv("TMUX_PANE") == ""
	release := w.current.Load().dockSidebar()
	defer release()
	return sidebar.Run(sidebar.Options{
		Console:      p.Console,
		Width:        int(valueOr(w.command.Width, 0)),
		ClosesOnJump: w.command.Popup || inTmuxPopup,
		Updates:      w.streamSidebarUpdates,
		Jump:         w.jumpToSession,
		Harness:      w.renderHarness,
		Now:          p.now,
	})
}

func (w *watcher) streamSidebarUpdates(yield func(sidebar.Update) bool) {
	var viewer tmux.Viewer
	for a, update := range w.streamUpdates {
		if w.command.Interval != nil || viewer.MayHaveChanged(update.Now) {
			ctx, cancel := a.newSetupContext()
			viewer = tmux.QueryViewer(ctx, a.monitor.NewMachine(), w.command.Client)
			cancel()
		}
		list := w.newList(a)
		list.Theme.ASCII = list.Theme.ASCII || viewer.IsASCIIOnly || a.hasNonUTF8Locale()
		if !yield(sidebar.Update{Snapshot: update.Snapshot, List: list, Here: viewer.Pane}) {
			return
		}
	}
}

// hasNonUTF8Locale reports whether the locale is C, POSIX or names another character set.
// A locale without a character set is assumed to be UTF-8, as most such terminals are.
func (p *process) hasNonUTF8Locale() bool {
	locale := strings.ToLower(cmp.Or(p.Getenv("LC_ALL"), p.Getenv("LC_CTYPE"), p.Getenv("LANG")))
	_, charset, hasCharset := strings.Cut(locale, ".")
	if hasCharset {
		return !strings.HasPrefix(charset, "utf")
	}
	return locale == "c" || locale == "posix"
}

// jumpToSession returns a message for the user, which is empty on success.
func (w *watcher) jumpToSession(s report.Session) string {
	a := w.current.Load()
	s = a.locatePane(s)
	command, err := a.focusSession(&s, true, w.command.Client)
	switch {
	case err != nil:
		return formatJumpError(err, command)
	case command != "":
		return format.RenderAttachHint(command)
	}
	return ""
}

// locatePane returns s with its pane, which may have been opened since the last snapshot.
func (a *app) locatePane(s report.Session) report.Session {
	if s.Pane.IsKnown() {
		return s
	}
	request := a.request
	request.LocatePanes = true
	request.Fields = sources.FieldTitle
	request.Remotes = nil
	located := a.monitor.Snapshot(context.Background(), request)
	current := located.Find(s.Key())
	if current != nil {
		s.Pane = current.Pane
		s.InTerminal = current.InTerminal
	}
	return s
}

// renderHarness returns the output of the harness command with the saved choices.
func (w *watcher) renderHarness(s report.Session, page format.Page) (string, error) {
	if !s.Host.IsEmpty() {
		return "", errors.New("run `agentsview harness` on the session's host")
	}
	a := w.current.Load()
	choices := (&harnessCommand{}).mergeChoices(a.settings.Harness, false)
	summary, _ := a.inspectHarness(monitor.Subject{Session: query.Reference(s.ID)}, choices)
	if summary == nil {
		return "", errors.New("cannot read the harness of this session")
	}
	return page.RenderHarness(summary, choices), nil
}
