//go:build unix

package command_test

import (
	"context"
	"errors"
	"os"
	"strconv"
	"testing"
	"time"

	"agentsview/report"
	"agentsview/sources/internal/command"
	"agentsview/sources/sourcetest"
)

func TestRunIgnoresProcessEnvironment(t *testing.T) {
	h := sourcetest.New(t)
	h.AssertNoError(os.Chmod(h.Write("bin/client", "#!/bin/sh\necho \"$INHERITED,$PASSED,$ADDED\""), 0o755))
	client := command.Command{Program: "client", Env: []string{"ADDED=2"}}
	t.Setenv("INHERITED", "0")
	output, err := command.Run(t.Context(), []string{"PATH=/nonexistent:" + h.Path("bin"), "PASSED=1"}, client)
	h.AssertNoError(err)
	h.AssertEqual(string(output), ",1,2\n")

	t.Setenv("PATH", h.Path("bin"))
	t.Chdir(h.Path("bin"))
	for _, environment := range [][]string{nil, {"PATH=/nonexistent"}, {"PATH=.::../bin"}} {
		_, err := command.Run(t.Context(), environment, client)
		if !errors.Is(err, report.NotInstalled) {
			t.Errorf("environment %q: error = %v, expected NotInstalled", environment, err)
		}
	}
}

func TestRunClassifiesErrors(t *testing.T) {
	for _, c := range []struct {
		script   string
		timeout  time.Duration
		expected error
	}{
		{"#!/bin/sh\necho half; exit 3", time.Minute, command.ExitError(3)},
		{"#!/nonexistent/sh", time.Minute, report.Unavailable},
		{"#!/bin/sh\nsleep 60", 50 * time.Millisecond, context.DeadlineExceeded},
		{"#!/bin/sh\nhead -c " + strconv.Itoa(2*command.MaxOutputBytes) + " /dev/zero", time.Minute, report.TooLarge},
	} {
		h := sourcetest.New(t)
		h.AssertNoError(os.Chmod(h.Write("bin/client", c.script), 0o755))
		ctx, cancel := context.WithTimeout(t.Context(), c.timeout)
		output, err := command.Run(ctx, []string{"PATH=" + h.Path("bin") + ":/usr/bin:/bin"}, command.Command{Program: "client"})
		cancel()
		if output != nil || !errors.Is(err, c.expected) {
			t.Errorf("script %q returned %d bytes and error %v", c.script, len(output), err)
		}
	}
}
