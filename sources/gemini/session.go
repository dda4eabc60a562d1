package gemini

import (
	"cmp"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"agentsview/report"
	"agentsview/report/redact"
	"agentsview/sources"
	"agentsview/sources/internal/disk"
	"agentsview/sources/internal/proc"
)

// addSession adds the session of process and its running subagents.
func (r *reader) addSession(process *sessionProcess, match sessionMatch) {
	s := process.newObservation(match.id)
	s.PID = process.getLauncherPID()
	if match.chat == nil {
		r.unmatchedProcesses = append(r.unmatchedProcesses, process)
	} else {
		r.isLiveByShortID[match.chat.shortID] = true
	}
	if s.Via == report.ViaTerminal {
		s.Viewers.Program = agentName
	}
	if match.id == "" {
		s.ID = report.NewID("pid-" + strconv.Itoa(s.PID))
		s.Open = []string{} // a synthetic ID cannot be resumed
	}
	shells, err := r.findShells(process)
	switch {
	case err != nil:
		r.result.Warn("", err)
		s.MarkUnreadable()
	case match.err != nil:
		s.MarkUnreadable()
	case match.chat == nil:
		s.MarkUnreadable()
		r.result.AddNote(process.directory, report.NoSessions)
		if len(shells.foreground) == 0 && process.hasTerminalTitle() {
			s.Ambiguity = &report.Ambiguity{
				ParseTitle: parseTerminalTitle,
				IfAwaiting: report.Status{State: report.Awaiting, Since: match.lastPromptTime},
				IfWorking:  report.Status{State: report.Working, Since: match.lastPromptTime},
			}
		}
	default:
		s.Created = cmp.Or(match.chat.created, match.chat.minute)
		r.readState(&s, match.chat.path, stateInput{process: process, shells: shells})
	}
	r.result.Sessions = append(r.result.Sessions, s)
}

func (p *sessionProcess) newObservation(id string) report.Observation {
	return report.Observation{
		ID: report.NewID(id), Inferred: true, Alive: true, Directory: redact.NewPath(p.directory), Via: p.detectVia(),
		Record: report.Record{Home: p.home},
	}
}

// readState completes input from the transcript at path, and sets the state of s.
func (r *reader) readState(s *report.Observation, path string, input stateInput) {
	s.Record.File = path
	var err error
	input.turn, err = loadTurn(r.machine.Cache, path)
	if err != nil {
		r.result.Warn(path, err)
	} else if s.Parent == "" {
		input.hasSubagents, err = r.addSubagents(s, input)
	}
	if err != nil {
		s.MarkUnreadable()
		return
	}
	isCallRunning := input.hasSubagents || input.isShellRunning(s)
	if input.turn.phase == completed && isCallRunning {
		input.turn.beginUnrecordedCalls(input.turn.phaseTime)
		input.turn.startTime = input.turn.phaseTime // the scan stopped at the reply
	}
	input.setState(s, r.machine.Now)
	r.stateInputs[newSessionKey(s)] = input
}

// addSubagents adds the subagents that the pending calls have started, and reports whether there are any.
func (r *reader) addSubagents(parent *report.Observation, input stateInput) (found bool, err error) {
	calls := slices.DeleteFunc(slices.Clone(input.turn.pendingCalls), func(c toolCall) bool { return c.name() != subagentTool })
	issueTime := input.turn.issueTime
	switch {
	case input.turn.phase == completed: // the reply may have unrecorded calls
		issueTime, calls = input.turn.phaseTime, nil
	case input.turn.phase != calling, len(calls) == 0 && len(input.turn.pendingCalls) > 0:
		return false, nil
	}
	directory := filepath.Join(filepath.Dir(parent.Record.File), string(parent.ID))
	names, err := disk.ListNames(directory)
	if err != nil && !disk.IsNotExist(err) {
		r.result.Warn(directory, err)
		return false, err
	}
	for _, file := range names {
		id, isTranscript := strings.CutSuffix(file, ".jsonl")
		if !isTranscript {
			continue
		}
		child := chat{path: filepath.Join(directory, file)}
		if disk.ModTime(child.path).Before(issueTime.Add(-startTolerance)) {
			continue
		}
		child.loadHeader()
		isFromEarlierCall := !child.created.IsZero() && child.created.Before(issueTime)
		if isFromEarlierCall {
			continue
		}
		s := input.process.newObservation(id)
		s.Parent = parent.ID
		s.Created = child.created
		if len(calls) == 1 { // a transcript does not identify the call that started it
			s.Agent = redact.NewName(calls[0].Get("args.agent_name").Str)
		}
		r.readState(&s, child.path, stateInput{process: input.process, shells: shellSet{foreground: input.shells.foreground}})
		r.result.Sessions = append(r.result.Sessions, s)
		found = true
	}
	return found, nil
}

// A stateInput is the evidence that determines the state of a session or a subagent.
type stateInput struct {
	process      *sessionProcess
	turn         turn
	shells       shellSet
	hasSubagents bool // a pending call has started a subagent
}

func (in *stateInput) setState(s *report.Observation, now time.Time) {
	t := &in.turn
	s.Since = t.phaseTime
	s.Updated = sources.MaxTime(t.updateTime, t.phaseTime)
	switch t.phase {
	case thinking, calling:
		s.SetState(report.Working, "")
		s.Since = sources.MaxTime(t.startTime, s.Created)
		if t.phase == calling {
			in.setPendingCallState(s, now)
		}
		return
	case rewound:
		s.SetState(report.Awaiting, report.ForDialog)
		s.Tentative = true // an error record may follow
		return
	case unprompted:
		s.SetState(report.Idle, report.New)
	case completed:
		s.SetState(report.Done, "")
		s.Ambiguity = in.newReplyAmbiguity(s)
	case cancelled:
		s.SetState(report.Done, report.Stopped)
	case failed:
		s.SetState(report.Failed, report.Errored)
	case unknownPhase:
	}
	if len(in.shells.backgroundScripts) > 0 {
		s.SetState(report.Shell, "")
	}
}

// newReplyAmbiguity lets the title show a call that follows the reply of s and is not recorded. It may return nil.
func (in *stateInput) newReplyAmbiguity(s *report.Observation) *report.Ambiguity {
	if s.Parent != "" || !in.process.hasTerminalTitle() {
		return nil
	}
	return &report.Ambiguity{
		ParseTitle: parseTerminalTitle,
		IfAwaiting: report.Status{State: report.Awaiting, Since: in.turn.phaseTime},
		IfWorking:  report.Status{State: report.Working, Since: in.turn.phaseTime},
	}
}

// isShellRunning reports whether a foreground shell runs for s.
func (in *stateInput) isShellRunning(s *report.Observation) bool {
	if s.Parent == "" {
		return len(in.shells.foreground) > 0
	}
	// Subagents share the process, so a shell that is older than the call belongs to another one.
	const tolerance = time.Second // process start times are imprecise
	clockStep := in.process.Started.Sub(in.process.startTime)
	earliestStart := in.turn.issueTime.Add(clockStep - tolerance)
	return in.turn.phase == calling && slices.ContainsFunc(in.shells.foreground, func(p proc.Process) bool {
		return p.Started.After(earliestStart)
	})
}

// setPendingCallState refines the Working state of s. A running call and
// one that awaits the user are both recorded as "scheduled", or not at all.
func (in *stateInput) setPendingCallState(s *report.Observation, now time.Time) {
	t := &in.turn
	switch {
	case in.isShellRunning(s):
	case slices.ContainsFunc(t.pendingCalls, toolCall.isQuestion):
		s.SetState(report.Awaiting, report.ForQuestion)
		s.Since = t.phaseTime
	case in.hasSubagents:
		s.Reason = report.InSubagent
	default:
		pendingCall := sources.PendingCall{
			TurnStart:    s.Since,
			IssuedAt:     t.phaseTime,
			Delay:        sources.ToolStartDelay,
			MayBeRunning: in.process.isApprovalDisabled() || slices.ContainsFunc(t.pendingCalls, toolCall.mayRunInProcess),
		}
		if in.process.hasTerminalTitle() {
			pendingCall.ParseTitle = parseTerminalTitle
		}
		status, ambiguity := sources.InferPermission(pendingCall, now)
		if len(t.pendingCalls) == 0 { // an unrecorded call may also be a question
			status.Reason = ""
			if ambiguity != nil {
				ambiguity.IfAwaiting.Reason = ""
			}
		}
		s.SetState(status.State, status.Reason)
		s.Since = status.Since
		s.Ambiguity = ambiguity
	}
}

// parseTerminalTitle is the only evidence of a permission request for an MCP or web tool. It must
// not be used while a shell runs, because Gemini shows the request icon for a shell without output.
func parseTerminalTitle(title string) report.TitleSignal {
	icon, _, _ := strings.Cut(title, "  ")
	switch icon {
	case "✋":
		return report.SignalAwaiting
	case "✦", "⏲":
		return report.SignalWorking
	}
	return report.NoSignal
}
