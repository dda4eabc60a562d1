package main

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"runtime/debug"
	"slices"
	"time"

	"agentsview/cmd/internal/settings"
	"agentsview/format"
	"agentsview/report"
	"agentsview/report/query"
	"agentsview/report/redact"
	"agentsview/sources"
	"agentsview/sources/deadline"
	"agentsview/sources/demo"
	"agentsview/sources/monitor"
	"agentsview/sources/navigate"
	"agentsview/sources/registry"
	"agentsview/sources/remote"
)

// The default values of --timeout, which covers all sources together.
const (
	promptTimeout    = 250 * time.Millisecond
	statusBarTimeout = 1500 * time.Millisecond // tmux and Waybar run the command asynchronously
	defaultTimeout   = 2 * time.Second
	historyTimeout   = 15 * time.Second // --all may read tens of thousands of sessions
)

// appOptions holds the parts of a monitor.Request that depend on the command.
type appOptions struct {
	fields          sources.Fields
	timeout         time.Duration // the default of --timeout
	readsHistory    bool          // raises the default timeout, as --all does
	findsEnded      bool          // searches history for one session, which only an explicit --timeout limits
	locatePanes     bool
	useSavedRemotes bool // include the hosts of the remotes setting
	filterTerms     []string
}

// An app holds the effective configuration of a command: the settings, overridden by the flags.
type app struct {
	*process
	flags    *commonFlags
	settings *settings.Settings
	theme    format.Theme
	privacy  redact.Privacy
	filter   query.Filter
	monitor  *monitor.Monitor
	request  monitor.Request

	usesSavedRemotes bool
}

func newApp(p *process, flags *commonFlags, options appOptions) (*app, error) {
	filter, err := query.ParseFilter(options.filterTerms)
	if err != nil {
		return nil, usageError{err}
	}
	readsHistory := (flags.All || options.readsHistory) && options.timeout == defaultTimeout
	if readsHistory {
		options.timeout = historyTimeout
		debug.SetGCPercent(historyGCPercent)
	}
	timeout := time.Duration(valueOr(flags.Timeout, duration(options.timeout)))
	if timeout == 0 {
		return nil, usageError{errors.New("invalid --timeout value 0: expected a positive duration")}
	}
	startTime := time.Now()
	a := &app{process: p, flags: flags, filter: filter, monitor: newMonitor(p)}
	a.request = monitor.Request{All: flags.All, LocatePanes: options.locatePanes, Timeout: timeout}
	if options.findsEnded && flags.Timeout == nil {
		a.request.HistoryTimeout = usageTimeout
	}
	a.loadSettings()
	a.requestFields(options.fields)
	a.requestEvidence(filter)
	for _, hideFilter := range a.settings.Hide {
		a.requestEvidence(hideFilter)
	}
	a.request.Scope = monitor.Scope{Project: flags.Project, Others: flags.Others}
	if flags.Cwd != "" || flags.Project {
		a.request.Scope.Directory, err = a.resolveDirectory()
		if err != nil {
			return nil, err
		}
	}
	if flags.Demo {
		a.monitor.Sources = []sources.Source{demo.NewSource(a.monitor.Agents, p.now())}
		a.monitor.Agents = nil
	}
	// The time spent on the settings counts toward the timeout.
	a.request.Timeout = max(timeout-time.Since(startTime), timeout/2)
	for _, host := range flags.Remote {
		if !remote.IsValidHost(host) {
			return nil, usageError{fmt.Errorf("invalid --remote value %q: expected HOST or USER@HOST", host)}
		}
	}
	a.usesSavedRemotes = options.useSavedRemotes && !flags.Local && !flags.Demo
	a.configureRemotes()
	return a, nil
}

func newMonitor(p *process) *monitor.Monitor {
	agents := registry.Agents()
	return &monitor.Monitor{
		Agents:      agents,
		Sources:     registry.Sources(agents),
		Managers:    registry.Managers(),
		Environment: p.Environment,
		Now:         p.now,
		PID:         p.pid,
	}
}

func (a *app) newNavigator() navigate.Navigator {
	return navigate.Navigator{Managers: a.monitor.ListEnabledManagers(a.request), NewMachine: a.monitor.NewMachine, PID: a.pid}
}

// newSetupContext limits a step that precedes the snapshot to half of the timeout.
func (a *app) newSetupContext() (context.Context, context.CancelFunc) {
	return context.WithTimeout(context.Background(), a.request.Timeout/2)
}

func (a *app) loadSettings() {
	ctx, cancel := a.newSetupContext()
	defer cancel()
	originalMonitor := *a.monitor // the settings keep the real source names after --demo replaces them in a.monitor
	a.applySettings(settings.Load(ctx, settings.Paths(a.Environment, a.configDirectories), &originalMonitor))
}

// requestFields adds fields to the request. Any field may contain a path, whose redaction needs the real home.
func (a *app) requestFields(fields sources.Fields) {
	if a.request.Fields == 0 && fields != 0 {
		ctx, cancel := a.newSetupContext()
		defer cancel()
		a.privacy.RealHome = a.resolveHome(ctx)
	}
	a.request.Fields |= fields
}

// requestEvidence adds to the request whatever filter tests.
func (a *app) requestEvidence(filter query.Filter) {
	if !filter.IsShallow() {
		a.requestFields(sources.RowFields)
	}
	if filter.NeedsPanes() {
		a.request.LocatePanes = true
	}
}

// withSettings returns a copy of a that uses changed. Another goroutine may still be using a.
func (a *app) withSettings(changed *settings.Settings) *app {
	next := *a
	next.applySettings(changed)
	next.configureRemotes()
	return &next
}

func (a *app) applySettings(loaded *settings.Settings) {
	a.settings = loaded
	a.theme = loaded.Theme
	a.theme.ASCII = a.flags.ASCII
	realHome := a.privacy.RealHome
	a.privacy = loaded.Privacy
	a.privacy.Home = redact.NewPath(a.Home)
	a.privacy.RealHome = realHome
	if a.flags.Private || a.settings.FailedClosed {
		a.privacy = a.privacy.Private()
	} else {
		a.privacy.Paths = valueOr(a.flags.Paths, a.privacy.Paths)
	}
	a.request.Since = time.Duration(valueOr(a.flags.Since, duration(a.settings.Since)))
	a.request.Hide = a.isHidden
	a.request.Homes = a.settings.Homes
	a.request.Disabled = a.settings.Disabled
	a.request.Settings = a.settings.Report
	if a.Home == "" && !a.flags.Demo {
		noHome := report.Problem{Source: a.settings.Report.Name, Kind: report.NoHome}
		a.request.Settings.Problems = append(slices.Clip(a.request.Settings.Problems), noHome)
	}
}

// resolveHome resolves symlinks in a.Home, because agents and the kernel report resolved paths.
func (a *app) resolveHome(ctx context.Context) redact.Path {
	if a.Home == "" {
		return redact.Path{}
	}
	// On failure the result is empty, and only a.Home is redacted.
	resolved, _ := deadline.RunJob(ctx, func(context.Context) (string, error) { return filepath.EvalSymlinks(a.Home) })
	return redact.NewPath(resolved)
}

func (a *app) isHidden(s *report.Session) bool {
	return slices.ContainsFunc(a.settings.Hide, func(filter query.Filter) bool { return a.newMatcher(filter, a.now())(s) })
}

// resolveDirectory returns the absolute value of --cwd, which defaults to the working directory.
func (a *app) resolveDirectory() (string, error) {
	directory := a.ExpandTilde(a.flags.Cwd)
	if filepath.IsAbs(directory) {
		return filepath.Clean(directory), nil
	}
	ctx, cancel := a.newSetupContext()
	defer cancel()
	workingDirectory, err := deadline.RunJob(ctx, func(context.Context) (string, error) { return a.getWorkingDirectory() })
	switch {
	case errors.Is(err, report.Timeout):
		return "", fmt.Errorf("resolving the working directory timed out after %v", a.request.Timeout/2)
	case err != nil:
		return "", errors.New("the working directory no longer exists")
	}
	return filepath.Join(workingDirectory, directory), nil
}

func (a *app) configureRemotes() {
	a.request.Remotes = nil
	hosts := a.flags.Remote
	if a.usesSavedRemotes {
		hosts = slices.Concat(a.settings.Remotes, hosts)
	}
	for i, host := range hosts {
		if !slices.Contains(hosts[:i], host) {
			source := remote.NewSource(host, a.privacy.Paths == redact.PathsFull, registry.Agents())
			a.request.Remotes = append(a.request.Remotes, source)
		}
	}
}

// readSnapshot reads every source and keeps the sessions that match a.filter.
func (a *app) readSnapshot() report.Snapshot {
	all := a.monitor.Snapshot(context.Background(), a.request)
	if a.filter.IsEmpty() {
		return all
	}
	return all.Filter(a.newMatcher(a.filter, all.Now))
}

func (a *app) newMatcher(filter query.Filter, now time.Time) func(*report.Session) bool {
	summary := format.NewSummarizer(now)
	return func(s *report.Session) bool { return filter.Matches(s, a.privacy.Home, summary) }
}
