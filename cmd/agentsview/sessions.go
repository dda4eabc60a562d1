package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"

	"agentsview/format"
	"agentsview/report"
	"agentsview/report/harness"
	"agentsview/report/query"
	"agentsview/sources"
	"agentsview/sources/monitor"
)

type groupFlag struct {
	Group *query.Grouping `help:"Group the sessions by: ${enum}." enum:"folder, state" placeholder:"BY"`
}

type listCommand struct {
	filterArguments
	groupFlag
	Ended    bool    `help:"Include the sessions whose process exited within --since."`
	Collapse bool    `help:"Print only the heading and counts of each group." xor:"layout"`
	Columns  *string `help:"The columns, in order and separated by commas: ${columns}." placeholder:"NAMES" xor:"layout"`
	Template *string `help:"Print this Go template for each session, over the fields of its JSON." placeholder:"TEXT" xor:"layout"`
	commonFlags
}

func (*listCommand) Help() string {
	return `A ~ marks a state that is inferred. The last column is the time in that state.

Examples:

	agentsview list s:awaiting,failed
	agentsview list --columns title,branch,time
	agentsview list --template '{{.id}} {{.title}}'
	agentsview list --json | jq -r '.sessions[] | select(.state == "awaiting") | .title'`
}

func (c *listCommand) Run(p *process) error {
	a, err := newApp(p, &c.commonFlags, appOptions{fields: sources.RowFields, timeout: defaultTimeout, readsHistory: c.Ended, locatePanes: true, useSavedRemotes: true, filterTerms: c.Filter})
	if err != nil {
		return err
	}
	a.request.Ended = c.Ended
	a.request.OmitsReplyBodies = true
	list := format.List{Page: a.newPage(), Group: valueOr(c.Group, a.settings.Group), Collapse: c.Collapse, Columns: a.settings.Columns}
	switch {
	case c.JSON && (c.Template != nil || c.Columns != nil):
		return usageError{errors.New("--json cannot be combined with --template or --columns")}
	case c.Template != nil:
		return a.printRows(list, *c.Template)
	case c.Columns != nil:
		list.Columns, err = format.ParseColumns(*c.Columns)
		if err != nil {
			return usageError{fmt.Errorf("invalid --columns value: %w", err)}
		}
	}
	snapshot := a.readSnapshot()
	if c.JSON {
		return a.PrintStream(func(out io.Writer) error { return a.newJSONFormatter().WriteList(out, &snapshot, list.Group) })
	}
	return a.Print(list.RenderText(&snapshot))
}

// printRows prints only the output of the template to stdout, so that a script can read it.
func (a *app) printRows(list format.List, templateText string) error {
	template, err := format.ParseRowTemplate(templateText)
	if err != nil {
		return newTemplateError(err)
	}
	if a.isTmuxJob() {
		list.Dialect = format.Tmux
	}
	snapshot := a.readSnapshot()
	rows, err := list.RenderTemplate(template, &snapshot)
	if err != nil {
		return newTemplateError(err)
	}
	a.warnFailedSources(&snapshot)
	if message := format.DescribeEmptyResult(&snapshot); message != "" {
		a.PrintError(programName + ": " + message)
	}
	return a.Print(rows)
}

func newTemplateError(err error) error {
	return usageError{fmt.Errorf("invalid --template value: %w", err)}
}

type showCommand struct {
	Session query.Reference `arg:"" help:"${session}"`
	commonFlags
}

func (*showCommand) Help() string {
	return `Examples:

	agentsview show login
	agentsview show ses_d2895c --json | jq .context_tokens`
}

func (c *showCommand) Run(p *process) error {
	a, err := newApp(p, &c.commonFlags, appOptions{fields: sources.RowFields, timeout: defaultTimeout, findsEnded: true, locatePanes: true})
	if err != nil {
		return err
	}
	if isBlank(c.Session) {
		return errEmptySession
	}
	sections := monitor.Sections{harness.Files: true, harness.Todos: true}
	summary, found := a.monitor.Inspect(context.Background(), a.request, monitor.Subject{Session: c.Session}, sections)
	if summary == nil {
		return a.reportMatchFailure(c.Session, &found)
	}
	a.warnFailedSources(&found)
	session, progress := &found.Sessions[0], summary.CountProgress()
	if c.JSON {
		return a.Print(a.newJSONFormatter().EncodeSessionDetails(session, progress, found.Now))
	}
	return a.Print(a.newPage().RenderSession(session, progress, found.Now))
}

var errEmptySession = usageError{errors.New("the SESSION argument is empty")}

func isBlank(ref query.Reference) bool { return strings.TrimSpace(string(ref)) == "" }

// findSession returns a snapshot of the single session that matches ref.
func (a *app) findSession(ref query.Reference) (report.Snapshot, error) {
	if isBlank(ref) {
		return report.Snapshot{}, errEmptySession
	}
	found := a.monitor.Find(context.Background(), a.request, ref)
	if len(found.Sessions) != 1 {
		return found, a.reportMatchFailure(ref, &found)
	}
	return found, nil
}

// reportMatchFailure returns the error for a ref with zero or several matches, and prints the matches to stderr.
func (a *app) reportMatchFailure(ref query.Reference, found *report.Snapshot) error {
	quotedRef := strconv.Quote(string(ref))
	if a.privacy.HideText {
		quotedRef = "the SESSION argument"
	}
	if len(found.Sessions) == 0 {
		a.warnFailedSources(found)
		if len(found.Gaps) > 0 {
			return errors.New("no readable session matches " + quotedRef)
		}
		return errors.New("no session matches " + quotedRef)
	}
	page := a.newPage()
	page.Color = false
	a.PrintError(formatError(errors.New(format.Pluralize(len(found.Sessions), "session")+" match "+quotedRef+":"), a.privacy))
	a.PrintError(strings.TrimSuffix(format.List{Page: page}.RenderRows(found), "\n"))
	return exitStatus(exitFailure)
}
