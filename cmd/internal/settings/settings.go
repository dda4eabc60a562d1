// Package settings reads the user's cli.json.
package settings

import (
	"context"
	"os"
	"path/filepath"
	"time"

	"agentsview/format"
	"agentsview/report"
	"agentsview/report/query"
	"agentsview/report/redact"
	"agentsview/report/usage"
	"agentsview/sources"
	"agentsview/sources/deadline"
	"agentsview/sources/monitor"
)

// Settings holds the values of cli.json, with defaults for the missing keys.
type Settings struct {
	Since    time.Duration
	Style    format.Style // empty selects the default of the host
	Names    bool
	Template string   // of the status line; valid, or empty
	Columns  []string // of the list
	Theme    format.Theme
	Group    query.Grouping
	Harness  format.HarnessOptions
	Privacy  redact.Privacy
	Disabled map[string]bool     // by source
	Homes    map[string][]string // by agent
	Hide     []query.Filter
	Remotes  []string
	Prices   map[string]usage.Price // by lower-case model name
	Notify   []report.Channel
	Sidebar  report.SidebarPlacement

	NotifyCommand []string // a program and its arguments

	LimitsFrom int // a used percentage

	// FailedClosed is true if unreadable or invalid input may have been a privacy setting.
	FailedClosed bool
	Report       report.SourceReport

	paths        []string
	path         string           // where it was read
	monitor      *monitor.Monitor // lists the valid source names
	isUnreadable bool             // the file exists but could not be read or parsed
	hasKeys      bool
	truncated    bool // the file is empty; set only by a Reloader
}

func newDefaults(paths []string, m *monitor.Monitor) *Settings {
	return &Settings{
		Since:    12 * time.Hour,
		Group:    query.ByDirectory,
		Harness:  format.DefaultHarnessOptions(),
		Notify:   []report.Channel{report.ByMessage},
		Sidebar:  report.SidebarPlacement{Side: report.LeftSide, Width: 34},
		Disabled: map[string]bool{},
		Prices:   map[string]usage.Price{},
		Homes:    map[string][]string{},
		Report:   report.SourceReport{Name: redact.NewName(report.SettingsSource)},
		paths:    paths,
		monitor:  m,

		LimitsFrom: 80,
	}
}

// Paths returns the candidate paths of the file: the user's, then those in systemDirectories.
// The user's is under ~/.config on every system, unlike the xdg default on macOS and Windows.
func Paths(env sources.Environment, systemDirectories []string) []string {
	userDirectory := env.Getenv("XDG_CONFIG_HOME")
	if !filepath.IsAbs(userDirectory) {
		userDirectory = env.JoinHome(".config")
	}
	var paths []string
	for _, directory := range append([]string{userDirectory}, systemDirectories...) {
		if directory != "" {
			paths = append(paths, filepath.Join(directory, "agentsview", report.SettingsFile))
		}
	}
	return paths
}

// Load reads the first of paths that exists. An error or a timeout becomes a problem in Settings.Report.
func Load(ctx context.Context, paths []string, m *monitor.Monitor) *Settings {
	return newDefaults(paths, m).loadWith(ctx, func(s *Settings) error {
		s.read()
		return nil
	})
}

// loadWith calls read on default settings, under the deadline of ctx.
func (s *Settings) loadWith(ctx context.Context, read func(*Settings) error) *Settings {
	loaded, err := deadline.RunJob(ctx, func(context.Context) (*Settings, error) {
		fresh := newDefaults(s.paths, s.monitor)
		return fresh, read(fresh)
	})
	if err != nil {
		loaded = newDefaults(s.paths, s.monitor)
		loaded.fail(report.SettingsFile, err) // the path that blocked is not known
	}
	return loaded
}

func (s *Settings) read() {
	for _, path := range s.paths {
		file, err := sources.ReadConfig(path)
		switch {
		case err != nil:
			s.fail(path, err)
			return
		case file.Exists():
			s.path = path
			s.addNote(path, report.WasRead)
			s.apply(file)
			return
		case isBehindBrokenLink(path):
			s.fail(path, report.Unreadable)
			return
		}
	}
	if len(s.paths) > 0 {
		s.addNote(s.paths[0], report.NotFound)
	}
}

// isBehindBrokenLink reports whether path or one of its ancestors is a dangling symbolic link.
func isBehindBrokenLink(path string) bool {
	for ; path != filepath.Dir(path); path = filepath.Dir(path) {
		_, err := os.Lstat(path)
		if err == nil {
			_, err = os.Stat(path)
			return err != nil
		}
	}
	return false
}

func (s *Settings) addNote(path string, finding report.Finding) {
	s.Report.Notes = append(s.Report.Notes, report.Note{Path: redact.NewPath(path), Finding: finding})
}

func (s *Settings) fail(path string, err error) {
	problem := report.NewProblem(path, err)
	problem.ActsAsPrivate = true
	s.addProblem(problem)
	s.isUnreadable = true
}

// NewTemplateProblem returns the problem for a Template that fails on the current data.
func (s *Settings) NewTemplateProblem() report.Problem {
	return report.Problem{
		Source: s.Report.Name, Kind: report.BadValue, Key: redact.NewName(templateKey), File: redact.NewPath(s.path),
		Allowed: report.AllowedValues{Kind: report.ValueTemplate},
	}
}

func (s *Settings) addProblem(problem report.Problem) {
	problem.Source = s.Report.Name
	s.Report.Problems = append(s.Report.Problems, problem)
	s.FailedClosed = s.FailedClosed || problem.ActsAsPrivate
}
