package main

import (
	"context"
	"fmt"
	"time"

	"agentsview/report"
	"agentsview/report/redact"
	"agentsview/sources"
	"agentsview/sources/claude"
	"agentsview/sources/deadline"
)

// stdinSource is the source name of a problem with the input of status --stdin.
const stdinSource = "stdin"

// loadStatusLineInput adds Claude Code's status line JSON to the request. If the input is invalid,
// it prints a message and returns a problem for the line, because status lines discard standard error.
func (a *app) loadStatusLineInput() []report.Problem {
	startTime := time.Now()
	metrics, err := a.readStatusLineInput()
	a.request.Timeout = max(a.request.Timeout-time.Since(startTime), a.request.Timeout/2)
	if err == nil {
		a.request.Metrics = &metrics
		return nil
	}
	problem := report.NewProblem("", err)
	problem.Source = redact.NewName(stdinSource)
	a.PrintError(programName + ": --stdin expects Claude Code's status line JSON, but standard input " + describeInputProblem(problem.Kind))
	return []report.Problem{problem}
}

func (a *app) readStatusLineInput() (sources.Metrics, error) {
	if a.Keyboard() != nil {
		return sources.Metrics{}, report.Unsupported // an abandoned read would consume the user's next keystrokes
	}
	ctx, cancel := a.newSetupContext()
	defer cancel()
	input, machine := a.In, a.monitor.NewMachine()
	return deadline.RunJob(ctx, func(context.Context) (sources.Metrics, error) { return claude.ReadStatusLine(input, machine) })
}

func describeInputProblem(kind report.ProblemKind) string {
	switch kind {
	case report.Unsupported:
		return "is a terminal"
	case report.Timeout:
		return "had no complete JSON value within half of --timeout"
	case report.TooLarge:
		return fmt.Sprintf("exceeds %d bytes", claude.MaxStatusLineBytes)
	default:
		return "is not a JSON object in that format"
	}
}
