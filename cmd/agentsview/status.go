package main

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"agentsview/format"
	"agentsview/report"
	"agentsview/report/redact"
	"agentsview/report/track"
	"agentsview/sources"
	"agentsview/sources/marks"
	"agentsview/sources/panes/tmux"
)

type statusCommand struct {
	filterArguments
	lineFlags
	Style *format.Style `help:"Style of the counts: words (default on a terminal) or compact." enum:"words, compact" placeholder:"STYLE"`
	Names *bool         `help:"Add the title of the session that has waited longest, and its waiting time." negatable:""`
	Mark  bool          `help:"Also mark tmux panes and windows, count unseen turns separately, and send notifications."`
	Stdin bool          `help:"Read limit and context percentages from Claude Code's status line JSON. --mark stores them in tmux."`

	Template *string `help:"Print this Go template over the fields of the JSON. Values are escaped for the format." placeholder:"TEXT"`
	commonFlags
}

func (*statusCommand) Help() string {
	return `Icons: ? awaiting input, ✗ failed, ◐ working, ▸ background shell, ● finished unseen (with --mark), ✓ done, ◌ unknown. ⚠ names a source that could not be read.

Examples:

	set -g status-right '#(agentsview status)'
	agentsview status --names --project
	agentsview status --template '{{with .counts.awaiting}}{{.}} waiting{{end}}'`
}

func (c *statusCommand) Run(p *process) error {
	outputFormat := c.resolveFormat(p)
	timeout := promptTimeout
	storesMetrics := c.Stdin && c.Mark // Claude Code also runs the command asynchronously
	if outputFormat.isStatusBar() || storesMetrics {
		timeout = statusBarTimeout
	}
	a, err := newApp(p, &c.commonFlags, appOptions{timeout: timeout, filterTerms: c.Filter})
	if err != nil {
		return err
	}
	names := valueOr(c.Names, a.settings.Names)
	asJSON := c.JSON || outputFormat == jsonFormat
	if names {
		a.requestFields(sources.FieldAwaitingTitle)
	}
	if asJSON || c.Mark {
		a.requestFields(sources.FieldTitle)
	}
	if c.Mark && len(a.settings.NotifyCommand) > 0 {
		a.requestFields(sources.RowFields)
	}
	if asJSON {
		a.request.LocatePanes = true // for the unseen count and the stored limits; a prompt cannot afford a tmux call
	}
	template, err := c.loadTemplate(a, asJSON)
	if err != nil {
		return err
	}
	var inputProblems []report.Problem
	if c.Stdin {
		inputProblems = a.loadStatusLineInput()
	}
	var snapshot report.Snapshot
	if c.Mark && !c.Demo { // demo sessions would overwrite the real marks
		snapshot = a.readAndMarkSnapshot(!asJSON)
	} else {
		snapshot = a.readSnapshot()
	}
	snapshot.AddProblems(inputProblems)
	if asJSON {
		return a.Print(a.newJSONFormatter().EncodeStatus(&snapshot))
	}
	defaultStyle := format.Words
	if outputFormat.isStatusBar() || outputFormat == promptFormat || !p.PrintsToTerminal() {
		defaultStyle = format.Compact
	}
	style := valueOr(c.Style, cmp.Or(a.settings.Style, defaultStyle))
	status := format.Status{Page: c.newPage(a), Style: style, Names: names, Unseen: c.Mark}
	if template != nil {
		text, err := status.RenderTemplate(template, &snapshot)
		switch {
		case err == nil:
			return a.Print(text)
		case c.Template != nil:
			return newTemplateError(err)
		}
		snapshot.AddProblems([]report.Problem{a.settings.NewTemplateProblem()}) // the default line is printed instead
	}
	if outputFormat == waybarFormat {
		return a.Print(status.RenderWaybar(&snapshot))
	}
	return a.Print(status.RenderLine(&snapshot))
}

// loadTemplate returns the template of the line, or nil, and adds the fields that it uses to the request.
func (c *statusCommand) loadTemplate(a *app, asJSON bool) (*format.Template, error) {
	text := valueOr(c.Template, a.settings.Template)
	overridesSetting := c.Template == nil && (asJSON || c.Style != nil)
	switch {
	case text == "", overridesSetting:
		return nil, nil
	case asJSON:
		return nil, usageError{errors.New("--template cannot be combined with JSON output")}
	}
	template, err := format.ParseStatusTemplate(text)
	if err != nil {
		return nil, newTemplateError(err)
	}
	if template.UsesField("unseen") {
		a.request.LocatePanes = true
	}
	if template.UsesField("harnesses") || template.UsesField("limits") {
		a.requestFields(sources.FieldTitle)
	}
	a.request.ReadsMetrics = template.UsesField("limits")
	return template, nil
}

// formatStatusUsageError formats message as a status line, although args failed to parse.
// Unless args select Waybar, it uses the dialect that is safe in tmux and in every prompt.
func formatStatusUsageError(args []string, message string) string {
	page := format.Page{Dialect: format.AnyPrompt}
	if slices.ContainsFunc(args, func(arg string) bool { return strings.TrimPrefix(arg, "--format=") == string(waybarFormat) }) {
		page.Dialect = format.Pango
	}
	return page.RenderProblemLine(message)
}

// readAndMarkSnapshot is readSnapshot for status --mark.
// If useLastStates is set, an unreadable session is counted in its last known state.
func (a *app) readAndMarkSnapshot(useLastStates bool) report.Snapshot {
	request := a.request
	request.LocatePanes = true
	request.TracksExits = true
	result := a.monitor.SnapshotUnscoped(context.Background(), request)
	// A session that has just exited gets its notice, but is not counted.
	snapshot := result.Scoped.Filter(func(s *report.Session) bool { return !s.HasExited || request.All })

	// The tmux calls have their own deadline, so that a stalled source cannot prevent them.
	ctx, cancel := context.WithTimeout(context.Background(), request.Timeout/4)
	defer cancel()
	attention, err := marks.Update(ctx, result.Machine, &result.Unscoped, markFormatter{a})
	if err == nil && request.Metrics != nil {
		err = tmux.StoreMetrics(ctx, result.Machine, *request.Metrics)
	}
	if err != nil {
		problem := report.NewProblem("", err)
		problem.Source = redact.NewName(tmux.Manager{}.Name())
		snapshot.AddProblems([]report.Problem{problem})
	}
	if useLastStates {
		countsEverySession := a.filter.IsEmpty() && a.request.Scope.Directory == ""
		snapshot = attention.WithLastStates(snapshot, countsEverySession)
	}
	return snapshot.Filter(a.newMatcher(a.filter, snapshot.Now))
}

// A markFormatter implements marks.Formatter with the user's settings.
type markFormatter struct{ *app }

func (m markFormatter) newPage(ascii bool) format.Page {
	page := format.Page{Theme: m.theme, Privacy: m.privacy}
	page.Theme.ASCII = ascii || m.theme.ASCII
	return page
}

func (m markFormatter) Icon(mark track.Mark, ascii bool) string {
	return m.newPage(ascii).RenderMarkIcon(mark)
}

func (m markFormatter) WindowIcon(mark track.Mark, ascii bool) string {
	return m.newPage(ascii).RenderWindowMark(mark)
}

func (m markFormatter) NotifyCommand(session *report.Session, now time.Time) (args []string, input string) {
	return m.settings.NotifyCommand, format.JSON{Privacy: m.privacy}.EncodeSession(session, now)
}

func (m markFormatter) Notice(sessions []report.Session, ascii bool) tmux.Notice {
	text := m.newPage(ascii).RenderNotice(sessions)
	notice := tmux.Notice{Bell: slices.Contains(m.settings.Notify, report.ByBell)}
	if slices.Contains(m.settings.Notify, report.ByMessage) {
		notice.Message = format.EscapeTmux(text)
	}
	if slices.Contains(m.settings.Notify, report.ByDesktop) {
		notice.Desktop = text
	}
	return notice
}
