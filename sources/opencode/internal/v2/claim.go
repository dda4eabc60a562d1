package v2

import (
	"cmp"
	"slices"
	"time"

	"github.com/tidwall/gjson"

	"agentsview/report"
	"agentsview/sources/internal/jsondoc"
	"agentsview/sources/opencode/internal/process"
	"agentsview/sources/opencode/internal/service"
	"agentsview/sources/opencode/internal/store"
)

// V2 claims a session when a turn starts, and clears the claim only when it records the end.
// A claimed turn that no service lists as active was declined, runs in an unregistered
// server, or lost its service. The next service to start resumes all such turns.

const (
	// resumeTimeout is how long after registering a service may need to resume the
	// claimed turns. It was measured at up to three seconds on a busy machine.
	resumeTimeout = 5 * time.Second
	// claimLead is how long before the service lists a turn as active its claim may be written.
	claimLead = 200 * time.Millisecond
	// claimLag is how long the service may list a turn as active before or after its claim exists.
	claimLag = time.Second
)

// readLastTurnMessage returns the newest message that is part of a turn. If there is none, kind is empty.
func (c *Classifier) readLastTurnMessage(sessionID string) (kind string, message gjson.Result, err error) {
	err = c.Messages(sessionID, func(currentKind string, current gjson.Result) bool {
		if currentKind == "user" || currentKind == "assistant" || currentKind == "idle" {
			kind, message = currentKind, current
		}
		return kind == ""
	})
	if err == nil && kind != "" && !jsondoc.IsValid(message.Raw) {
		err = report.Malformed
	}
	return kind, message, err
}

// classifyClaim handles a claimed session that no service lists as active.
func (c *Classifier) classifyClaim(o *report.Observation, row *store.Session) {
	kind, message, err := c.readLastTurnMessage(row.ID)
	if err != nil {
		c.markUnreadable(o, c.Path, err)
		return
	}
	now := c.Machine.Now
	runStart := row.LastRunStart()
	createdAt := jsondoc.ParseTime(message.Get("time.created"))
	isFromThisRun := !createdAt.Before(runStart)
	hasService := len(c.Polls) > 0

	o.Since = cmp.Or(jsondoc.ParseTime(message.Get("time.completed")), createdAt, runStart)
	switch {
	case isFromThisRun && kind == "idle":
		// The turn ended during the poll. The next snapshot has the final timestamp.
		o.SetState(classifyOutcome(message.Get("outcome").Str))
		o.Tentative = true
	case c.IsServiceStarting():
		c.markUnreadable(o, "", report.Unavailable)
	case isFromThisRun && message.Get("error.type").Str == "aborted":
		// A service shutdown and a declined request record the same error.
		o.SetState(report.Done, report.Stopped)
		mayBeRestarting := !hasService && now.Sub(o.Since) < report.DebounceInterval
		o.Tentative = mayBeRestarting || c.mayResumeTurn(o.Since)
	case hasService && runStart.After(now.Add(-claimLead)):
		inferRunningTurn(o, row, message)
	default:
		c.classifyByProcesses(o, row, message)
	}
}

// classifyByProcesses distinguishes a turn in an unregistered server from a crash. lastMessage may not exist.
func (c *Classifier) classifyByProcesses(o *report.Observation, row *store.Session, lastMessage gjson.Result) {
	hasService := len(c.Polls) > 0
	allServers, err := c.ListUnregisteredServers(c.Path)
	servers := slices.DeleteFunc(slices.Clone(allServers), func(host process.Host) bool { return !host.StartedBefore(row.LastRunStart()) })
	switch {
	case err != nil:
		c.markUnreadable(o, "", err)
	case len(servers) > 0:
		inferRunningTurn(o, row, lastMessage)
		server, found := c.FindSoleServer(servers, o.Directory)
		if found {
			o.PID = server.PID
			o.Via = server.Via()
		}
	case hasService && !lastMessage.Exists():
		o.SetState(report.Done, report.Stopped)
		o.Tentative = c.mayResumeTurn(o.Since)
	case c.HasHolderInOtherNamespace(c.Path):
		c.markUnreadable(o, c.Path, report.Unsupported)
	default:
		// The time at which a service was killed is not recorded, so a restart is always possible.
		o.SetState(report.Failed, report.Crashed)
		o.Inferred = len(allServers) > 0 // after a clock step, a server only appears to be newer than its turn
		o.Tentative = !hasService || c.mayResumeTurn(o.Since)
	}
}

func (c *Classifier) markUnreadable(o *report.Observation, path string, err error) {
	c.Result.FailRecord(path, err, report.Gap{ID: o.ID})
	o.MarkUnreadable()
	o.Alive = true
}

// mayResumeTurn reports whether a service registered after endTime and less than resumeTimeout ago.
func (c *Classifier) mayResumeTurn(endTime time.Time) bool {
	return slices.ContainsFunc(c.Polls, func(poll *service.Poll) bool {
		return endTime.Before(poll.Modified) && c.Machine.Now.Sub(poll.Modified) < resumeTimeout
	})
}

// inferRunningTurn handles a turn whose requests cannot be queried. Questions are stored, but permission requests are not.
func inferRunningTurn(o *report.Observation, row *store.Session, lastMessage gjson.Result) {
	o.SetState(report.Working, "")
	o.Alive = true
	o.Inferred = true
	o.Since = row.TurnStart()
	for _, part := range lastMessage.Get("content").Array() {
		if part.Get("name").Str == "question" && part.Get("state.status").Str == "running" {
			o.SetState(report.Awaiting, report.ForQuestion)
			o.Since = cmp.Or(jsondoc.ParseTime(part.Get("time.ran")), o.Since)
			return
		}
	}
}
