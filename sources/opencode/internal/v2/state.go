// Package v2 determines the states of OpenCode V2 sessions from their rows and the polled services.
//
// Requests and shells exist only in the memory of a service. A session is therefore unreadable
// if a query that could change its state has failed, and both are lost when the service restarts.
package v2

import (
	"cmp"
	"slices"

	"agentsview/report"
	"agentsview/sources"
	"agentsview/sources/internal/jsondoc"
	"agentsview/sources/opencode/internal/process"
	"agentsview/sources/opencode/internal/service"
	"agentsview/sources/opencode/internal/store"
)

// A Classifier determines the states of the sessions from one database or service.
type Classifier struct {
	*process.Finder
	Polls []*service.Poll // all complete
	// HasUnreadableService is true if a service may be running that cannot be queried.
	HasUnreadableService bool
	Messages             MessageSource
	Path                 string // of the database or the registration that provides Messages
	Result               *sources.Result
}

// A Session holds the inputs of the state of one session, for LoadDetails.
type Session struct {
	row  *store.Session
	live service.LiveState
}

// Classify sets the states of observations, which is parallel to rows.
func (c *Classifier) Classify(observations []report.Observation, rows []store.Session) []Session {
	sessions := make([]Session, len(rows))
	for i := range rows {
		s := &sessions[i]
		s.row = &rows[i]
		if c.attachLiveState(s) {
			c.classifySession(&observations[i], s)
		} else {
			observations[i].MarkUnreadable()
			observations[i].Alive = true
		}
	}
	markAncestorsTentative(observations)
	return sessions
}

// attachLiveState sets s.live, and reports whether the polls suffice to determine the state.
func (c *Classifier) attachLiveState(s *Session) (isConclusive bool) {
	isConclusive = !c.HasUnreadableService
	for _, poll := range c.Polls {
		if live := poll.States[s.row.ID]; live != nil {
			live.IsListed = true
			s.live = *live
			return poll.IsConclusive(s.row.Directory, live) // a session runs in only one service
		}
		isConclusive = isConclusive && poll.IsConclusive(s.row.Directory, &s.live)
	}
	return isConclusive
}

func (c *Classifier) classifySession(o *report.Observation, s *Session) {
	live := &s.live
	idleTime := jsondoc.FromUnixMilli(s.row.Idle)
	setAwaiting := func(reason report.Reason, oldest service.Request, requestCount int) {
		o.SetState(report.Awaiting, reason)
		o.Alive = true
		o.Since = cmp.Or(oldest.ParseCreationTime(o.Created, c.Machine.Now), s.row.TurnStart(), idleTime, o.Created)
		o.PendingRequestCount = requestCount
	}
	switch {
	case len(live.Forms) > 0:
		setAwaiting(report.ForQuestion, live.Forms[0].Request, len(live.Forms))
	case len(live.Permissions) > 0:
		setAwaiting(report.ForPermission, live.Permissions[0].Request, len(live.Permissions))
	case live.IsActive:
		c.setWorking(o, s.row)
	case len(live.Shells) > 0:
		oldest := slices.MinFunc(live.Shells, func(a, b service.Shell) int { return cmp.Compare(a.Time.Started, b.Time.Started) })
		startTime := jsondoc.FromUnixMilli(oldest.Time.Started)
		o.SetState(report.Shell, "")
		o.Alive = true
		o.Since = cmp.Or(sources.MaxTime(startTime, idleTime), o.Created)
		// In both cases, a turn may have started or ended between two queries.
		o.Tentative = startTime.After(c.Machine.Now) || s.row.Claimed > 0
	case s.row.Claimed > 0:
		c.classifyClaim(o, s.row)
	default:
		o.SetState(classifyOutcome(s.row.Outcome))
		// Updated is unsuitable, because renaming the session changes it.
		o.Since = jsondoc.FromUnixMilli(cmp.Or(s.row.Idle, s.row.Created))
		o.Unseen = s.row.IsUnviewed && o.HasEnded()
	}
}

func (c *Classifier) setWorking(o *report.Observation, row *store.Session) {
	o.SetState(report.Working, "")
	o.Alive = true
	o.Since = cmp.Or(row.TurnStart(), jsondoc.FromUnixMilli(row.Idle), o.Created)

	// The database and the service are not read atomically, so a turn
	// without a claim may be starting or ending, and its start time is unknown.
	lastWrite := jsondoc.FromUnixMilli(max(row.Updated, row.Busy, row.Idle))
	isInTransition := row.Claimed == 0 && c.Machine.Now.Sub(lastWrite) < claimLag
	// A resumed turn needs several seconds to return to its previous state.
	isResuming := row.ResumeCount > 0 && c.Machine.Now.Sub(row.LastRunStart()) < resumeTimeout
	o.Tentative = isInTransition || isResuming
}

func classifyOutcome(outcome string) (report.State, report.Reason) {
	switch outcome {
	case "":
		return report.Idle, report.New
	case "succeeded":
		return report.Done, ""
	case "interrupted":
		return report.Done, report.Stopped
	case "failed":
		return report.Failed, report.Errored
	}
	return report.Unknown, report.ParseReason(outcome)
}

// markAncestorsTentative marks the ancestors of each finished subagent that may be about to resume.
func markAncestorsTentative(sessions []report.Observation) {
	var queue []report.ID
	for i := range sessions {
		s := &sessions[i]
		if s.Tentative && !s.State.IsLive() && s.Parent != "" {
			queue = append(queue, s.Parent)
		}
	}
	for i := 0; i < len(queue); i++ {
		index := slices.IndexFunc(sessions, func(s report.Observation) bool { return s.ID == queue[i] })
		if index < 0 || sessions[index].Tentative || sessions[index].State >= report.Working {
			continue
		}
		sessions[index].Tentative = true
		queue = append(queue, sessions[index].Parent)
	}
}
