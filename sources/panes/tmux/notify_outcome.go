package tmux

import (
	"context"
	"slices"
	"strconv"
	"strings"

	"agentsview/report"
	"agentsview/sources"
)

// notifyOutcomeOption holds "KIND VALUE" for the last run of notifyCommand. KIND is empty after a success.
const notifyOutcomeOption = "@agentsview-notify-outcome"

// StoreNotifyOutcome records the last run of notifyCommand for CheckSetup. failure is the zero value after a success.
func StoreNotifyOutcome(ctx context.Context, m *sources.Machine, socket string, failure report.SetupProblem) error {
	_, err := runTmux(ctx, m, socket, "set-option", "-g", notifyOutcomeOption, string(failure.Kind)+" "+strconv.Itoa(failure.Value))
	return err
}

func decodeNotifyOutcome(text string) []report.SetupProblem {
	kind, number, _ := strings.Cut(text, " ")
	value, err := strconv.Atoi(number)
	failure := report.SetupProblem{Kind: report.SetupProblemKind(kind), Value: value}
	failureKinds := []report.SetupProblemKind{report.NotifyNotStarted, report.NotifyFailed, report.NotifyTimedOut}
	if err != nil || !slices.Contains(failureKinds, failure.Kind) {
		return nil
	}
	return []report.SetupProblem{failure}
}
