package gemini

import (
	"errors"
	"slices"
	"time"

	"agentsview/report"
	"agentsview/sources"
	"agentsview/sources/internal/jsondoc"
	"agentsview/sources/internal/jsonl"
)

// maxTurnBytes limits the backward search for the start of the last turn.
const maxTurnBytes = 8 << 20

// A phase is the progress of the last turn.
type phase uint8

const (
	unprompted phase = iota
	thinking
	calling
	rewound // the prompt was removed: either an error follows immediately, or the loop-detection dialog is open
	completed
	cancelled
	failed
	unknownPhase
)

// A turn is the state of the last turn in a transcript.
type turn struct {
	phase        phase
	startTime    time.Time // zero if the prompt is beyond maxTurnBytes
	phaseTime    time.Time // when the current phase was entered
	updateTime   time.Time
	issueTime    time.Time  // when the model issued pendingCalls
	pendingCalls []toolCall // empty in the calling phase if the calls are not recorded
	errorRecord  record     // set in the failed phase
}

// An event is a record that affects the turn.
type event struct {
	record
	kind recordKind
}

// A turnScanner visits transcript lines newest first, and collects the events of the last turn.
type turnScanner struct {
	events          []event
	hasToolCalls    bool // a tool call was visited, so older lines cannot change the phase
	isLastStepRead  bool // the results that precede those calls were visited
	hasResumeMarker bool
	ignoresResume   bool // for an ended session, whose last turn may precede a resume
	updateTime      time.Time
	openTime        time.Time // when the session was created or resumed, if it has had no prompt since
}

func loadTurn(cache *sources.Cache, path string) (turn, error) {
	return cache.Load(path, "turn", func() (turn, error) { return readTurn(path) })
}

func readTurn(path string) (turn, error) { return readTurnWith(path, turnScanner{}) }

func readTurnWith(path string, scanner turnScanner) (turn, error) {
	err := jsonl.BackwardScan{Budget: maxTurnBytes, CanSkip: scanner.canSkip}.Run(path, scanner.visitLine)
	isOnlyStartMissing := errors.Is(err, report.TooLarge) && !errors.Is(err, jsonl.ErrLongLine) && scanner.hasToolCalls
	if err != nil && !isOnlyStartMissing {
		return turn{}, err
	}
	if len(scanner.events) == 0 {
		return turn{}, report.Malformed
	}
	t := scanner.buildTurn()
	if t.phase == unknownPhase {
		return turn{}, report.Malformed
	}
	return t, nil
}

func (s *turnScanner) buildTurn() turn {
	t := turn{phaseTime: s.openTime, updateTime: s.updateTime}
	for _, e := range slices.Backward(s.events) {
		t.applyEvent(e)
	}
	return t
}

// canSkip reports whether the line that starts with head is a step between the prompt and the last step.
func (s *turnScanner) canSkip(head string) bool {
	return s.isLastStepRead && (record(head).get("type").Str == "gemini" || isToolResults(head))
}

func (s *turnScanner) visitLine(line string) (shouldContinue bool) {
	updateTime := parseUpdateTime(line)
	s.updateTime = sources.MaxTime(s.updateTime, updateTime)
	if s.hasResumeMarker {
		s.openTime = updateTime // the marker has no timestamp, and that of the preceding line is stable
		return updateTime.IsZero()
	}
	e := event{record(line), record(line).kind()}
	if !s.hasToolCalls && e.kind != irrelevant && !jsondoc.IsValid(line) {
		e.kind = unreadable
	}
	isIgnoredResume := e.kind == resumeMarker && s.ignoresResume
	if e.kind == irrelevant || isIgnoredResume {
		return true
	}
	isRepeatedFault := e.kind == unreadable && len(s.events) > 0 && s.events[len(s.events)-1].kind == unreadable
	if isRepeatedFault {
		return true // keeps the memory for corrupt lines constant
	}
	s.events = append(s.events, e)
	switch e.kind {
	case header:
		s.openTime = jsondoc.ParseTime(e.get("startTime"))
		return false
	case userPrompt:
		return false
	case resumeMarker:
		s.hasResumeMarker = true
	case reply:
		return s.hasToolCalls // if true, this is the first version of a message with tool calls
	case toolCalls, unrecordedCalls:
		s.hasToolCalls = true
	case toolResults:
		s.isLastStepRead = s.hasToolCalls
	default:
	}
	return true
}

func (t *turn) isOpen() bool { return t.phase == thinking || t.phase == calling }

func (t *turn) enterPhase(next phase, timestamp time.Time) {
	if t.phase != next {
		t.phase = next
		t.phaseTime = timestamp
	}
}

func (t *turn) applyEvent(e event) {
	switch e.kind {
	case unreadable:
		t.phase = unknownPhase
	case userPrompt:
		t.startTime = e.time()
		t.enterPhase(thinking, t.startTime)
	case toolResults:
		// Results are also written after Esc, and when a killed turn is resumed.
		if t.phase != cancelled && t.phase != unprompted {
			t.enterPhase(thinking, e.time())
		}
	case toolCalls:
		t.applyCalls(e.record)
	case unrecordedCalls:
		t.beginUnrecordedCalls(e.time())
	case reply:
		t.enterPhase(completed, e.time())
	case rewind:
		if t.phase == thinking {
			t.phase = rewound
		}
	case apiError:
		if t.isOpen() || t.phase == rewound {
			t.enterPhase(failed, e.time())
			t.errorRecord = e.record
		}
	case cancelNotice:
		t.enterPhase(cancelled, e.time())
	case otherNotice:
		if t.phase == rewound {
			t.enterPhase(cancelled, e.time())
		}
	case irrelevant, header, resumeMarker:
	}
}

func (t *turn) beginUnrecordedCalls(issueTime time.Time) {
	t.phase = calling
	t.phaseTime = issueTime
	t.issueTime = issueTime
	t.pendingCalls = nil
}

func (t *turn) applyCalls(r record) {
	t.pendingCalls = nil
	t.issueTime = r.time()
	latest := t.issueTime
	next := cancelled
	for _, c := range r.listCalls() {
		latest = sources.MaxTime(latest, jsondoc.ParseTime(c.Get("timestamp")))
		switch c.status() {
		case "scheduled":
			t.pendingCalls = append(t.pendingCalls, c)
		case "success", "error":
			next = thinking
		case "cancelled":
		default:
			t.phase = unknownPhase
			return
		}
	}
	if len(t.pendingCalls) > 0 {
		t.phase = calling
		t.phaseTime = latest // the next call can request permission only after the previous one ends
		return
	}
	t.enterPhase(next, latest)
}
