package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"agentsview/format"
	"agentsview/report"
	"agentsview/report/harness"
	"agentsview/report/query"
	"agentsview/sources"
	"agentsview/sources/monitor"
	"agentsview/sources/registry"
)

const defaultUnusedPeriod = 30 * 24 * time.Hour

type harnessCommand struct {
	Session    query.Reference `arg:"" optional:"" help:"${session} By default the calling session, the one in this pane, or the latest in this directory."`
	Preset     *format.Preset  `help:"Which sections to show: ${enum}." enum:"minimal, balanced, all" placeholder:"PRESET"`
	Section    []string        `help:"Show this section; with --preset, add it. Repeatable: ${enum}." enum:"${sections}" placeholder:"KEY"`
	Provenance *bool           `help:"Show the origin of each skill and subagent." negatable:""`
	Limit      *uint16         `help:"Maximum items per section (default 8; unlimited in JSON). 0 is unlimited." placeholder:"N"`
	Catalog    string          `help:"Show this agent's catalog for the directory instead of a session." placeholder:"HARNESS"`
	Unused     bool            `help:"List what this project loads and no session used within --since (default 30d)."`
	lineFlags
	commonFlags
}

func (*harnessCommand) Help() string {
	return `With --format, only the summary line is printed.

Examples:

	agentsview harness login --preset all --provenance
	agentsview harness --section mcp --json
	agentsview harness --unused --since 90d`
}

func (c *harnessCommand) Run(p *process) error {
	if c.Unused {
		return c.printUnused(p)
	}
	a, err := newApp(p, &c.commonFlags, appOptions{fields: sources.RowFields, timeout: defaultTimeout, findsEnded: true})
	if err != nil {
		return err
	}
	subject, err := c.selectSubject(a)
	if err != nil {
		return err
	}
	asJSON := c.JSON || valueOr(c.Format, autoFormat) == jsonFormat
	choices := c.mergeChoices(a.settings.Harness, asJSON)
	summary, snapshot := a.inspectHarness(subject, choices)
	isOneLine := c.Format != nil || c.Shell != nil || p.isTmuxJob()
	switch {
	case summary == nil:
		return a.reportMatchFailure(c.Session, &snapshot)
	case asJSON:
		return a.Print(a.newJSONFormatter().EncodeHarness(summary, choices))
	case isOneLine:
		return a.Print(c.newPage(a).RenderHarnessLine(summary))
	}
	return a.Print(a.newPage().RenderHarness(summary, choices))
}

func (c *harnessCommand) printUnused(p *process) error {
	asJSON := c.JSON || valueOr(c.Format, autoFormat) == jsonFormat
	selectsSessions := c.Session != "" || c.Catalog != "" || c.Others || len(c.Remote) > 0
	selectsLayout := c.Preset != nil || c.Section != nil || c.Limit != nil || c.Shell != nil || c.Format != nil && !asJSON
	switch {
	case selectsSessions:
		return usageError{errors.New("--unused cannot be combined with SESSION, --catalog, --others or --remote")}
	case selectsLayout:
		return usageError{errors.New("--unused cannot be combined with --preset, --section, --limit, --shell or a --format other than json")}
	}
	a, err := newApp(p, &c.commonFlags, appOptions{fields: sources.RowFields, timeout: usageTimeout})
	if err != nil {
		return err
	}
	directory, err := a.resolveDirectory()
	if err != nil {
		return err
	}
	a.request.Since = time.Duration(valueOr(c.Since, duration(defaultUnusedPeriod)))
	result := a.monitor.FindUnused(context.Background(), a.request, directory)
	if asJSON {
		return a.Print(a.newJSONFormatter().EncodeUnused(&result))
	}
	return a.Print(a.newPage().RenderUnused(&result))
}

func (a *app) inspectHarness(subject monitor.Subject, choices format.HarnessOptions) (*harness.Summary, report.Snapshot) {
	sections := choices.ListEnabledSections()
	// The summary line counts skills, and only the catalog distinguishes a typed skill from a slash command.
	sections[harness.Skills] = true
	return a.monitor.Inspect(context.Background(), a.request, subject, sections)
}

func (c *harnessCommand) selectSubject(a *app) (monitor.Subject, error) {
	isRequested := func(agent sources.Agent) bool {
		return agent.Info().Name == c.Catalog && !a.request.Disabled[agent.Info().Name]
	}
	switch {
	case c.Catalog != "" && c.Session != "":
		return monitor.Subject{}, usageError{errors.New("--catalog cannot be combined with a SESSION argument")}
	case c.Catalog != "" && !slices.ContainsFunc(registry.Agents(), isRequested):
		return monitor.Subject{}, usageError{fmt.Errorf("invalid --catalog value %q: expected an enabled agent, such as claude", c.Catalog)}
	case c.Catalog != "" && c.Demo: // the demo has sample catalogs only in its sessions
		a.request.Hide = func(s *report.Session) bool { return s.Harness.String() != c.Catalog }
		a.request.All = false
		return monitor.Subject{}, nil
	case c.Session != "":
		return monitor.Subject{Session: c.Session}, nil
	}
	directory, err := a.resolveDirectory()
	return monitor.Subject{Agent: c.Catalog, Directory: directory}, err
}

// mergeChoices overrides saved with the flags. --preset or --section replaces all saved sections.
func (c *harnessCommand) mergeChoices(saved format.HarnessOptions, asJSON bool) format.HarnessOptions {
	choices := saved
	if c.Preset != nil || c.Section != nil {
		choices.Preset = valueOr(c.Preset, "")
		choices.Overrides = map[harness.SectionKey]bool{}
		for key := range harness.SectionCount {
			isRequested := slices.Contains(c.Section, key.String())
			if isRequested || c.Preset == nil {
				choices.Overrides[key] = isRequested
			}
		}
	}
	choices.Provenance = valueOr(c.Provenance, saved.Provenance)
	switch {
	case c.Limit != nil:
		choices.Limit = int(*c.Limit)
	case saved.Limit == 0 && !asJSON:
		choices.Limit = format.DefaultItemLimit
	}
	return choices
}
