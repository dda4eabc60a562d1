package tmux

import (
	"context"
	"os"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"agentsview/report/track"
	"agentsview/sources"
)

const messageDuration = 4 * time.Second

// An Update is the state to write to a server.
type Update struct {
	Evaluation
	Icon       func(track.Mark) string // escaped for tmux
	WindowIcon func(track.Mark) string // Icon with a style
	Notice     func(Client) Notice     // returns the zero Notice if there is nothing to announce
}

// HasBaselineAfter reports whether the stored baseline is from a snapshot that started after snapshotTime.
func (l *Listing) HasBaselineAfter(snapshotTime time.Time) bool {
	const maxReadDuration = time.Minute // a larger difference means that the clock was set back
	difference := time.UnixMilli(l.baseline.writeTime).Sub(snapshotTime)
	return difference > 0 && difference < maxReadDuration
}

// Apply calls tmux once if update differs from the listing. Each attached client runs its own status job, so the batch is
// a compare-and-swap on roundOption: only the first job writes and notifies. isStored is true for that job.
func (l *Listing) Apply(ctx context.Context, m *sources.Machine, update Update) (isStored bool, err error) {
	marks := l.buildMarkCommands(update)
	if len(marks) == 0 && update.baseline.equal(&l.baseline) {
		return false, nil
	}
	const accepted = "accepted"
	round, _ := strconv.Atoi(l.round) // 0 before the first write
	commands := []string{
		quoteCommand("set-option", "-g", roundOption, strconv.Itoa(round+1)),
		quoteCommand("set-option", "-g", baselineOption, update.baseline.encode()),
		quoteCommand("display-message", "-p", accepted),
	}
	commands = append(commands, l.buildMessageCommands(update.Notice)...)
	commands = append(commands, marks...)
	isSameRound := "#{==:#{e|+|:0,#{" + roundOption + "}}," + strconv.Itoa(round) + "}"
	output, err := runLongCommand(ctx, m, l.Socket, "if-shell", "-F", isSameRound, strings.Join(commands, " ; "))
	isStored = output == accepted
	if isStored {
		l.sendAlerts(ctx, m, update.Notice)
	}
	return isStored, err
}

// buildMarkCommands returns the commands that update each pane option and window option that differs.
func (l *Listing) buildMarkCommands(update Update) []string {
	getIcon := func(marks []track.Mark, render func(track.Mark) string) string {
		mark, found := track.FindMostUrgent(marks)
		if !found {
			return ""
		}
		return render(mark)
	}
	var commands []string
	byWindow := map[string][]track.Mark{}
	for i := range l.panes {
		pane := &l.panes[i]
		marks := update.marks[parsePaneNumber(pane.id)]
		byWindow[pane.window] = append(byWindow[pane.window], marks...)
		icon := getIcon(marks, update.Icon)
		if icon != pane.mark {
			commands = append(commands, buildSetMark("-p", pane.id, paneOption, icon))
		}
	}
	for i := range l.panes {
		pane := &l.panes[i]
		marks, isFirstPane := byWindow[pane.window]
		delete(byWindow, pane.window)
		icon := getIcon(marks, update.WindowIcon)
		if isFirstPane && icon != pane.windowMark {
			commands = append(commands, buildSetMark("-w", pane.window, windowOption, icon))
		}
	}
	return commands
}

// buildSetMark passes -q, because the pane may have closed since the listing.
func buildSetMark(scope, target, option, icon string) string {
	if icon == "" {
		return quoteCommand("set-option", scope+"qu", "-t", target, option)
	}
	return quoteCommand("set-option", scope+"q", "-t", target, option, icon)
}

// quoteCommand quotes each argument for tmux's parser, which expands nothing between single quotes.
func quoteCommand(args ...string) string {
	quoted := make([]string, len(args))
	for i, arg := range args {
		quoted[i] = "'" + strings.ReplaceAll(arg, "'", `'"'"'`) + "'"
	}
	return strings.Join(quoted, " ")
}

// A Notice is the notification for one client. Each field is optional.
type Notice struct {
	Message string // escaped for tmux
	Bell    bool
	Desktop string // free of control characters
}

// buildMessageCommands returns the commands that display each client's message.
func (l *Listing) buildMessageCommands(getNotice func(Client) Notice) []string {
	milliseconds := strconv.FormatInt(messageDuration.Milliseconds(), 10)
	var commands []string
	for _, client := range l.Clients {
		message := getNotice(client).Message
		if message == "" {
			continue
		}
		message = escapeMessage(message)
		if strings.HasPrefix(l.version, "3.2") {
			// In tmux 3.2, -c accepts no client name, so only the most recently used client is notified.
			return []string{quoteCommand("display-message", "-d", milliseconds, message)}
		}
		if !isOlderThan(l.version, 3, 6) {
			commands = append(commands, quoteCommand("display-message", "-C", "-c", client.name, "-d", milliseconds, message))
			continue
		}
		commands = append(commands, quoteCommand("display-message", "-c", client.name, "-d", milliseconds, message))
		commands = append(commands, client.buildRedrawCommands()...)
	}
	return commands
}

// buildRedrawCommands schedules redraws for the duration of a message. Without -C, which
// is new in tmux 3.6, display-message stops updating the panes until the message expires.
func (c Client) buildRedrawCommands() []string {
	const interval = 250 * time.Millisecond
	var commands []string
	for delay := interval; delay < messageDuration; delay += interval {
		seconds := strconv.FormatFloat(delay.Seconds(), 'f', -1, 64)
		commands = append(commands, quoteCommand("run-shell", "-b", "-d", seconds, "-C", quoteCommand("refresh-client", "-t", c.name)))
	}
	return commands
}

// escapeMessage escapes "%", since display-message calls strftime, and pads text so that a final ";" does not end the command.
func escapeMessage(text string) string { return " " + strings.ReplaceAll(text, "%", "%%") + " " }

// sendAlerts writes bells and desktop notifications to each client's terminal, because tmux has no command for them.
func (l *Listing) sendAlerts(ctx context.Context, m *sources.Machine, getNotice func(Client) Notice) {
	for _, client := range l.Clients {
		notice := getNotice(client)
		sequence := client.buildDesktopSequence(notice.Desktop)
		if notice.Bell {
			sequence += "\a"
		}
		if sequence == "" {
			continue
		}
		err := client.writeSequence(sequence)
		if err != nil && notice.Bell {
			// A background job of the server can block until the terminal accepts output.
			ringBell := `{ printf '\a' > ` + quoteCommand(client.device) + "; } 2>/dev/null || true"
			_, _ = runTmux(ctx, m, l.Socket, "run-shell", "-b", ringBell) // there is no further fallback
		}
	}
}

// buildDesktopSequence returns OSC 777 for the terminals that are known to require it, and OSC 9 otherwise.
// Sending both would notify twice on a terminal that supports both.
func (c Client) buildDesktopSequence(text string) string {
	const sender, end = "agentsview", "\x1b\\"
	if text == "" {
		return ""
	}
	text = strings.ReplaceAll(text, ";", ",") // ";" separates OSC parameters
	hasType := func(terminal string) bool { return strings.Contains(strings.ToLower(c.terminalType), terminal) }
	if slices.ContainsFunc([]string{"rxvt", "foot", "vte", "konsole"}, hasType) {
		return "\x1b]777;notify;" + sender + ";" + text + end
	}
	return "\x1b]9;" + sender + ": " + text + end
}

// writeSequence returns an error if the terminal is open but does not accept the sequence in time.
func (c Client) writeSequence(sequence string) error {
	const writeTimeout = 50 * time.Millisecond
	terminal, err := os.OpenFile(c.device, os.O_WRONLY|syscall.O_NOCTTY|syscall.O_NONBLOCK, 0) //nolint:forbidigo // a terminal device, not a file
	if err != nil {
		return nil //nolint:nilerr // a closed terminal has no user to notify
	}
	defer terminal.Close()
	_ = terminal.SetWriteDeadline(time.Now().Add(writeTimeout)) // if deadlines are unsupported, the write is non-blocking
	_, err = terminal.WriteString(sequence)
	return err
}
