// Package marks writes the tmux marks and sends the notices of status --mark.
package marks

import (
	"context"
	"errors"
	"slices"
	"time"

	"agentsview/report"
	"agentsview/report/track"
	"agentsview/sources"
	"agentsview/sources/panes/tmux"
)

// A Formatter produces the text of marks and notices.
type Formatter interface {
	// Icon returns the text of a mark, escaped for tmux.
	Icon(mark track.Mark, ascii bool) string
	// WindowIcon is Icon in the style of the mark's state.
	WindowIcon(mark track.Mark, ascii bool) string
	// Notice returns the notice about sessions for one terminal.
	Notice(sessions []report.Session, ascii bool) tmux.Notice
	// NotifyCommand returns the user's command for the notice about session, or nil, and its standard input.
	NotifyCommand(session *report.Session, now time.Time) (args []string, input string)
}

// A Result holds the last states of the sessions that could not be read.
type Result struct{ evaluation tmux.Evaluation }

// Update refreshes the marks of the current tmux server and sends its notices. The snapshot
// must be unscoped, so that two callers with different scopes do not undo each other's marks.
func Update(ctx context.Context, machine *sources.Machine, snapshot *report.Snapshot, formatter Formatter) (Result, error) {
	listing, err := tmux.ListCurrentServer(ctx, machine)
	if listing == nil {
		return Result{}, err
	}
	evaluation := listing.Evaluate(snapshot)
	if listing.HasBaselineAfter(snapshot.Now) {
		return Result{evaluation}, nil // a concurrent run has stored a later snapshot
	}
	// All clients draw the same options, so one client without UTF-8 forces ASCII.
	useASCII := slices.ContainsFunc(listing.Clients, func(client tmux.Client) bool { return !client.UTF8 })
	isVisible := func(session report.Session) bool {
		return slices.ContainsFunc(tmux.CachedListings(machine), func(listing *tmux.Listing) bool { return listing.IsVisible(session.Pane) })
	}
	notices := slices.DeleteFunc(slices.Clone(evaluation.Notices), isVisible)
	update := tmux.Update{
		Evaluation: evaluation,
		Icon:       func(mark track.Mark) string { return formatter.Icon(mark, useASCII) },
		WindowIcon: func(mark track.Mark) string { return formatter.WindowIcon(mark, useASCII) },
		Notice: func(client tmux.Client) tmux.Notice {
			if len(notices) == 0 {
				return tmux.Notice{}
			}
			return formatter.Notice(notices, !client.UTF8)
		},
	}
	isStored, err := listing.Apply(ctx, machine, update)
	if !isStored {
		return Result{evaluation}, err
	}
	for i := range notices {
		args, input := formatter.NotifyCommand(&notices[i], snapshot.Now)
		if len(args) > 0 {
			err = errors.Join(err, startSupervisor(machine, notifyJob{Command: args, Input: input, Socket: listing.Socket}))
		}
	}
	return Result{evaluation}, err
}

// WithLastStates returns snapshot with each unreadable session in its last state. includeMissing
// appends the sessions in gaps, which have only a state and therefore cannot be filtered.
func (r *Result) WithLastStates(snapshot report.Snapshot, includeMissing bool) report.Snapshot {
	snapshot.Sessions = slices.Clone(snapshot.Sessions)
	for i := range snapshot.Sessions {
		session := &snapshot.Sessions[i]
		last, isUnreadable := r.evaluation.Unreadable[session.Key()]
		if isUnreadable {
			session.SetState(last.State, "")
			session.Since = last.Since
			session.Unseen = last.Unseen
			session.Stale = true
		}
	}
	if includeMissing {
		snapshot.Sessions = append(snapshot.Sessions, r.evaluation.Missing...)
	}
	return snapshot
}
