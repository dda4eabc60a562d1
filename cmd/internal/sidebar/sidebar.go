// Package sidebar is the interactive interface of watch: it draws each update and handles keys.
package sidebar

import (
	"cmp"
	"context"
	"iter"
	"os"
	"os/signal"
	"slices"
	"syscall"
	"time"

	"agentsview/cmd/internal/console"
	"agentsview/format"
	"agentsview/report"
	"agentsview/report/query"
	"agentsview/sources/deadline"
)

const (
	spinnerInterval = 250 * time.Millisecond
	// shutdownTimeout is how long the event loop may take to restore the screen after a termination signal.
	shutdownTimeout = time.Second
)

// Options configures a sidebar.
type Options struct {
	Console      console.Console
	Width        int // 0 selects the terminal width
	ClosesOnJump bool
	Updates      iter.Seq[Update]
	// Jump focuses a session. It returns a message for the user, or "" on success.
	Jump func(report.Session) string
	// Harness renders the harness summary of a session.
	Harness func(report.Session, format.Page) (string, error)
	Now     func() time.Time
}

// An Update is a snapshot with the current display settings.
type Update struct {
	Snapshot report.Snapshot
	List     format.List
	Here     report.Pane // the focused pane
}

type sidebar struct {
	Options
	configuredGroup query.Grouping // from the last update; the g key may have overridden it
	latest          report.Snapshot
	filter          query.Filter    // from the query
	filtered        report.Snapshot // latest, filtered
	screen          format.Screen
	pager           format.Pager // replaces the list while its text is not empty
	frame           format.Frame // of the list
	isCursorManual  bool         // disables following the most urgent session
	messageUntil    time.Time
	task            <-chan taskResult // nil while none runs
	done            bool
}

func newSidebar(options Options) *sidebar {
	return &sidebar{Options: options, screen: format.Screen{CollapsedHeadings: map[format.Target]bool{}}}
}

// Run controls the terminal until the user quits or a termination signal arrives.
func Run(options Options) error {
	ctx, stopNotifying := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGQUIT)
	defer stopNotifying()
	terminal, err := openTerminal(options.Console)
	if err != nil {
		return err
	}
	// Only the event loop writes, because a write to a stopped terminal blocks indefinitely.
	loopResult := make(chan error, 1)
	go func() {
		loopResult <- deadline.RecoverPanic(func() error { return runEventLoop(ctx, options, terminal) })
	}()
	select {
	case err = <-loopResult:
		return err
	case <-ctx.Done():
	}
	select {
	case err = <-loopResult:
		return err
	case <-time.After(shutdownTimeout):
		terminal.leaveRawMode()
		return nil
	}
}

func runEventLoop(ctx context.Context, options Options, terminal *rawTerminal) error {
	redrawSignals := make(chan os.Signal, 1)
	for _, redrawSignal := range listRedrawSignals() {
		signal.Notify(redrawSignals, redrawSignal)
	}
	defer signal.Stop(redrawSignals)
	terminal.enter()
	defer terminal.restore()
	b := newSidebar(options)
	updates, ended := consumeAsync(options.Updates)

	var spin <-chan time.Time
	for {
		nextFrame := b.render
		select {
		case update := <-updates:
			selected := b.screen.Selected
			b.applyUpdate(update)
			if b.screen.Selected == selected {
				nextFrame = b.getRenderedFrame // applyUpdate has rendered the list
			}
		case err := <-ended:
			return err
		case result := <-b.task:
			b.finishTask(result)
		case key, isOpen := <-terminal.keys:
			switch {
			case !isOpen:
				return nil
			case key == controlZ:
				terminal.suspend()
			default:
				b.handleKey(key)
			}
		case <-ctx.Done():
			return nil
		case <-redrawSignals:
			terminal.reclaim()
		case <-spin:
			advanced := terminal.drawn.AdvanceSpinner(b.screen.Tick)
			nextFrame = func() format.Frame { return advanced }
			b.screen.Tick++
			spin = nil
		}
		if b.done {
			return nil
		}
		if b.latest.Now.IsZero() {
			continue
		}
		frame := nextFrame()
		err := terminal.draw(frame)
		if err != nil {
			return err
		}
		if spin == nil && len(frame.SpinnerRows) > 0 {
			spin = time.After(spinnerInterval)
		}
	}
}

// consumeAsync consumes stream in a goroutine, so that a slow source does not delay key handling.
func consumeAsync(stream iter.Seq[Update]) (<-chan Update, <-chan error) {
	updates := make(chan Update)
	ended := make(chan error, 1)
	go func() {
		ended <- deadline.RecoverPanic(func() error {
			for update := range stream {
				updates <- update
			}
			return nil
		})
	}()
	return updates, ended
}

// applyUpdate stores update. A grouping chosen with the g key stays until the setting changes.
func (b *sidebar) applyUpdate(update Update) {
	if update.List.Privacy != b.screen.Privacy {
		b.pager = format.Pager{} // its text was rendered under the previous privacy policy
	}
	b.screen.Page = update.List.Page
	b.screen.CurrentPane = update.Here
	if update.List.Group != b.configuredGroup {
		b.screen.Group = update.List.Group
		b.configuredGroup = update.List.Group
	}
	b.latest = update.Snapshot
	b.refreshSelection()
}

// refreshSelection applies the filter, and moves the cursor if its row is no longer listed.
func (b *sidebar) refreshSelection() {
	summary := format.NewSummarizer(b.latest.Now)
	b.filtered = b.latest.Filter(func(s *report.Session) bool { return b.filter.Matches(s, b.screen.Privacy.Home, summary) })
	position := slices.Index(b.frame.Order, b.screen.Selected)
	b.render()
	order := b.frame.Order
	isListed := slices.Contains(order, b.screen.Selected)
	urgent, anyUrgent := b.findMostUrgent()
	hasNoSelection := position < 0 && !isListed
	followsUrgent := hasNoSelection || !b.isCursorManual
	switch {
	case anyUrgent && followsUrgent:
		b.screen.Selected = urgent
	case isListed, len(order) == 0:
	case hasNoSelection:
		firstSession := slices.IndexFunc(order, func(t format.Target) bool { return t.Heading == "" })
		b.screen.Selected = order[max(firstSession, 0)]
	default:
		b.screen.Selected = order[min(position, len(order)-1)]
	}
}

func (b *sidebar) findMostUrgent() (target format.Target, found bool) {
	for _, session := range b.filtered.ListNeedingAttention() {
		target = format.Target{Session: session.Key()}
		if slices.Contains(b.frame.Order, target) {
			return target, true
		}
	}
	return format.Target{}, false
}

func (b *sidebar) render() format.Frame {
	const defaultWidth, defaultHeight = 80, 24 // for a terminal that reports no size
	width, height := b.Console.Size()
	b.screen.Width = cmp.Or(b.Width, width, defaultWidth)
	b.screen.Height = cmp.Or(height, defaultHeight)
	if b.Now().After(b.messageUntil) {
		b.screen.Message = ""
	}
	b.frame = b.screen.RenderFrame(&b.filtered)
	b.screen.HeldDigits = b.frame.HeldDigits
	return b.getRenderedFrame()
}

// getRenderedFrame returns the pager if it is open, and otherwise the list as render left it.
func (b *sidebar) getRenderedFrame() format.Frame {
	if b.pager.Text != "" {
		return b.screen.RenderPager(b.pager, b.frame.Title)
	}
	return b.frame
}
