package main

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"time"

	"github.com/muesli/termenv"

	"agentsview/report"
	"agentsview/report/redact"
	"agentsview/report/usage"
	"agentsview/sources"
	"agentsview/sources/demo"
	"agentsview/sources/monitor"
)

const (
	defaultUsageDays = 7
	// usageTimeout only guards against an unresponsive mount. A scan of years of history takes seconds.
	usageTimeout     = 10 * time.Minute
	progressInterval = 300 * time.Millisecond
)

type usageCommand struct {
	filterArguments
	By usage.Grouping `help:"Print one row for each: ${enum}." enum:"day, model, project, harness, session" default:"day" placeholder:"KEY"`
	commonFlags
}

func (*usageCommand) Help() string {
	return `It covers the last 7 days, or --since, or --all. A ~ marks a cost that is estimated from API prices.

Examples:

	agentsview usage --by model --since 30d
	agentsview usage h:claude --project --json | jq .total.cost_usd`
}

func (c *usageCommand) Run(p *process) error {
	if len(c.Remote) > 0 {
		return usageError{errors.New("usage does not support --remote: run `ssh HOST agentsview usage`")}
	}
	a, err := newApp(p, &c.commonFlags, appOptions{fields: sources.FieldTitle, timeout: usageTimeout, filterTerms: c.Filter})
	if err != nil {
		return err
	}
	now := p.now()
	request := monitor.UsageRequest{Request: a.request, By: c.By, Prices: a.settings.Prices, Progress: &sources.Progress{}}
	if c.Demo {
		request.Prices = demo.ListPrices()
	}
	request.From = c.getStartTime(now)
	sessions := c.readSessions(a, request.From, now)
	request.Includes = newUsageMatcher(a, &sessions)

	stopProgress := a.showProgress(request.Progress)
	result := a.monitor.ScanUsage(context.Background(), request)
	stopProgress()

	result.Problems = append(result.Problems, sessions.Problems...)
	addSessionTitles(&result, &sessions)
	if c.JSON {
		return a.Print(a.newJSONFormatter().EncodeUsage(&result))
	}
	return a.Print(a.newPage().RenderUsage(&result))
}

// getStartTime returns the zero time for --all. The default starts at midnight, so that every day is complete.
func (c *usageCommand) getStartTime(now time.Time) time.Time {
	switch {
	case c.All:
		return time.Time{}
	case c.Since != nil:
		return now.Add(-time.Duration(*c.Since))
	}
	return time.Date(now.Year(), now.Month(), now.Day()-defaultUsageDays+1, 0, 0, 0, 0, now.Location())
}

// readSessions lists the live and the ended sessions, only if the filter or the rows need more than their IDs.
func (c *usageCommand) readSessions(a *app, from, now time.Time) report.Snapshot {
	if a.filter.UsesOnlyIdentity() && !c.Others && c.By != usage.BySession {
		return report.Snapshot{}
	}
	request := a.request
	request.Ended = true
	request.Since = now.Sub(from)
	request.Settings = report.SourceReport{} // the scan reports the settings
	return a.monitor.Snapshot(context.Background(), request)
}

// newUsageMatcher returns the value of monitor.UsageRequest.Includes.
func newUsageMatcher(a *app, sessions *report.Snapshot) func(*report.Session) bool {
	matches := a.newMatcher(a.filter, a.now())
	if a.filter.UsesOnlyIdentity() && !a.flags.Others {
		return matches
	}
	isSelected := map[report.Key]bool{}
	for _, session := range sessions.Filter(matches).Sessions {
		isSelected[session.Key()] = true
		isSelected[report.Key{Harness: session.Harness, ID: session.Alias}] = session.Alias != ""
	}
	return func(session *report.Session) bool { return isSelected[session.Key()] }
}

func addSessionTitles(result *usage.Report, sessions *report.Snapshot) {
	titleByKey := map[report.Key]redact.Text{}
	for i := range sessions.Sessions {
		session := &sessions.Sessions[i]
		titleByKey[session.Key()] = session.Title
		if session.Alias != "" {
			titleByKey[report.Key{Harness: session.Harness, ID: session.Alias}] = session.Title
		}
	}
	for i := range result.Rows {
		row := &result.Rows[i]
		row.Title = cmp.Or(row.Title, titleByKey[report.Key{Harness: row.Harness, ID: row.Session}])
	}
}

// showProgress redraws a progress line on a terminal until the returned function is called, which erases it.
func (a *app) showProgress(progress *sources.Progress) (stop func()) {
	const eraseLine = "\r" + termenv.CSI + termenv.EraseLineRightSeq
	if !a.hasColorTerminal() {
		return func() {}
	}
	ctx, cancel := context.WithCancel(context.Background())
	var drawing sync.WaitGroup
	drawing.Go(func() {
		for isDrawn := false; ; isDrawn = true {
			select {
			case <-time.After(progressInterval):
				// A write error is reported when the result is printed.
				_ = a.Print(eraseLine + a.newPage().RenderScanProgress(progress.ScannedBytes.Load(), progress.TotalBytes.Load()))
			case <-ctx.Done():
				if isDrawn {
					_ = a.Print(eraseLine)
				}
				return
			}
		}
	})
	return func() {
		cancel()
		drawing.Wait()
	}
}
