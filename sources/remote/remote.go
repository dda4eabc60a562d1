// Package remote runs agentsview on another host through the user's ssh. The reply is untrusted and is redacted again.
// Panes are not reported, since they cannot be focused from this machine.
package remote

import (
	"context"
	"errors"
	"math"
	"strconv"
	"strings"
	"time"

	"agentsview/report"
	"agentsview/sources"
	"agentsview/sources/internal/command"
)

const (
	errSSHFailed       = command.ExitError(255)
	errCommandNotFound = command.ExitError(127)
)

// A client reads one remote host.
type client struct {
	host      string
	fullPaths bool
	agents    []sources.Agent
}

// NewSource reads host. Only the OpenCommands of agents are offered for its sessions.
func NewSource(host string, fullPaths bool, agents []sources.Agent) sources.Source {
	c := client{host: host, fullPaths: fullPaths, agents: agents}
	return sources.Source{Name: host, Remote: true, NewReader: func(m *sources.Machine) sources.Reader {
		return sources.ListFunc(func(ctx context.Context, q sources.Query) sources.Result { return c.listSessions(ctx, m, q) })
	}}
}

// IsValidHost reports whether text is HOST or USER@HOST, and cannot be parsed as an ssh option or as shell syntax.
func IsValidHost(text string) bool {
	const allowed = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-@:+[]"
	const maxLength = 255
	address := strings.TrimPrefix(text, "ssh://")
	hasValidLength := address != "" && len(address) <= maxLength
	hasValidCharacters := strings.Trim(address, allowed) == ""
	isOption := strings.HasPrefix(address, "-") || strings.Contains(address, "@-")
	return hasValidLength && hasValidCharacters && !isOption
}

func (c client) listSessions(ctx context.Context, m *sources.Machine, q sources.Query) sources.Result {
	output, err := c.runSSH(ctx, m, q)
	if err != nil {
		return newFailedResult(err)
	}
	return c.parseReply(output, m.Now)
}

func newFailedResult(err error) sources.Result {
	var result sources.Result
	result.Fail("", err)
	return result
}

// runSSH sends no user input, because filters are applied locally.
func (c client) runSSH(ctx context.Context, m *sources.Machine, q sources.Query) ([]byte, error) {
	end, _ := ctx.Deadline() // the monitor always sets one
	remaining := max(time.Until(end), 0)
	connectSeconds := int(math.Ceil(remaining.Seconds())) + 1 // ssh exits even if this process is killed
	output, err := command.Run(ctx, m.Variables, command.Command{Program: "ssh", Args: []string{
		"-T", "-a", "-x",
		"-o", "BatchMode=yes",
		"-o", "ClearAllForwardings=yes",
		"-o", "ControlMaster=no", // a master would disable forwardings for the user's next connection
		"-o", "RemoteCommand=none",
		"-o", "PermitLocalCommand=no",
		"-o", "IgnoreUnknown=*", // the next two need OpenSSH 8.7; this value also replaces the list in the user's configuration
		"-o", "SessionType=default",
		"-o", "ForkAfterAuthentication=no",
		"-o", "ConnectTimeout=" + strconv.Itoa(connectSeconds),
		"--", c.host, c.buildCommand(q, m.Now, remaining),
	}})
	switch {
	case errors.Is(err, errSSHFailed):
		return nil, report.Unreachable
	case errors.Is(err, errCommandNotFound):
		return nil, report.NotInstalled
	}
	return output, err
}

// buildCommand works in any login shell. It extends PATH, which over ssh often lacks the install directories.
func (c client) buildCommand(q sources.Query, now time.Time, remaining time.Duration) string {
	const path = `PATH="$PATH:$HOME/go/bin:$HOME/.local/bin:$HOME/bin:/usr/local/bin:/opt/homebrew/bin"`
	timeout := max(remaining.Milliseconds()/2, 1) // the other half is for the connection
	since := int64(now.Sub(q.TimeRange.From).Seconds())
	line := path + " exec agentsview list --json --local"
	line += " --timeout " + strconv.FormatInt(timeout, 10) + "ms"
	line += " --since " + strconv.FormatInt(since, 10) + "s"
	if q.TimeRange.All {
		line += " --all"
	} else if q.Ended {
		line += " --ended"
	}
	if c.fullPaths {
		line += " --paths full"
	}
	return "sh -c '" + line + "'"
}
