package codex

import (
	"cmp"
	"errors"
	"path/filepath"
	"slices"
	"strings"
	"time"
	"unicode"

	"agentsview/report/redact"
	"agentsview/sources/internal/jsonl"
	"agentsview/sources/internal/proc"
)

// maxDescendantDepth limits the search below a command for a process with a visible environment.
const maxDescendantDepth = 4

// errEmptyEnvironment means that the system omits the environment, as macOS does for Apple's programs, such as zsh and sleep.
var errEmptyEnvironment = errors.New("the system omits the environment of the process")

// attributeCommands assigns the running commands to threads. Commands and MCP servers are
// both direct children of the host, and differ only in their environment.
func (h *home) attributeCommands(hosts []host, threads []*thread) {
	byPID := func(a, b host) int { return cmp.Compare(a.PID, b.PID) }
	for _, p := range slices.SortedFunc(slices.Values(hosts), byPID) {
		if !slices.ContainsFunc(threads, func(t *thread) bool { return t.mayHaveHost(p.PID) }) {
			continue
		}
		children, err := h.machine.Processes.ListChildren(p.PID, threadVariable)
		if err != nil {
			h.result.Fail("", err)
		}
		for _, child := range children {
			if !isScriptRunner(child.Process) {
				h.attributeChild(child, threads)
			}
		}
	}
}

func (h *home) attributeChild(child proc.Child, threads []*thread) {
	threadID, err := findThreadID(h.machine.Processes, child, maxDescendantDepth)
	switch {
	case errors.Is(err, errEmptyEnvironment):
		h.attributeByCall(child.Process, threads)
	case err != nil && h.machine.Processes.HasExited(child.PID):
	default:
		for _, t := range threads {
			t.addChild(child.Process, threadID, err)
		}
	}
}

// findThreadID returns threadVariable of child or, if its environment is omitted, of a
// descendant at most depth levels below. It returns "" if child is not a command.
func findThreadID(table *proc.Table, child proc.Child, depth int) (string, error) {
	if child.EnvironErr == nil {
		return child.Values[0], nil
	}
	// ListChildren can return the same error for an omitted environment and for an unreadable one.
	_, err := table.Getenv(child.PID)
	if err != nil {
		return "", err
	}
	if depth == 0 {
		return "", errEmptyEnvironment
	}
	descendants, _ := table.ListChildren(child.PID, threadVariable)
	for _, descendant := range descendants {
		if threadID, err := findThreadID(table, descendant, depth-1); err == nil {
			return threadID, nil
		}
	}
	return "", errEmptyEnvironment
}

// mayHaveHost reports whether process pid is, or may be, the host of the thread.
func (t *thread) mayHaveHost(pid int) bool {
	return t.lockState == lockHeldByUnknownHost || t.lockState == lockHeldByHost && t.host.PID == pid
}

// addChild records child if it may be a command of the thread. err is the error from reading threadID.
func (t *thread) addChild(child proc.Process, threadID string, err error) {
	switch {
	case !t.mayHaveHost(child.Parent):
	case err == nil && threadID == t.id:
		t.commands = append(t.commands, child)
	case err != nil && t.lockState == lockHeldByHost:
		// With an unknown host the child may be unrelated, and the state is already marked as inferred.
		t.unreadableChildren = append(t.unreadableChildren, child)
	}
}

// summarizeCommand falls back to the process name if the arguments are unreadable.
func summarizeCommand(table *proc.Table, command proc.Process) redact.Text {
	args, err := table.Args(command.PID)
	if err != nil {
		return redact.SummarizeArgv([]string{command.Name})
	}
	isSandboxWrapper := command.HasName(agentName) || command.HasName("bwrap") || command.HasName("sandbox")
	separator := slices.Index(args, "--")
	if isSandboxWrapper && separator >= 0 {
		args = args[separator+1:]
	}
	return redact.SummarizeArgv(args)
}

const (
	// maxMatchedWords limits the words of a command line that are compared with a call.
	maxMatchedWords = 32
	// recordDelay is the maximum time between the start of a process and the record of its call.
	recordDelay = 20 * time.Millisecond
)

// A callMatch is evidence that a process was started by a call that was pending at its start time.
type callMatch struct {
	thread        *thread
	wordCount     int // words of the command line that occur in the call; 0 unless the program name does
	sameDirectory bool
	issuedAt      time.Time
}

func compareMatches(a, b callMatch) int {
	switch {
	case a.wordCount != b.wordCount:
		return cmp.Compare(a.wordCount, b.wordCount)
	case a.sameDirectory == b.sameDirectory:
		return a.issuedAt.Compare(b.issuedAt)
	case a.sameDirectory:
		return 1
	}
	return -1
}

// attributeByCall assigns a child with an omitted environment to the thread with the best
// matching call. A child that matches no call is a server or another subprocess of the host.
func (h *home) attributeByCall(child proc.Process, threads []*thread) {
	args, err := h.machine.Processes.Args(child.PID)
	if err != nil {
		args = []string{child.Name}
	}
	directory, _ := h.machine.Processes.Cwd(child.PID) // used only as a tiebreaker
	var matches []callMatch
	for _, t := range threads {
		predatesThread := child.Started.Before(parseUUIDTime(t.id).Add(-startTimeTolerance))
		if !t.mayHaveHost(child.Parent) || predatesThread {
			continue
		}
		rollout, err := t.locateRollout()
		if err != nil || rollout == "" {
			continue // readStatus reports the error
		}
		scanner := callScanner{thread: t, started: child.Started, words: splitCommandWords(args)}
		err = jsonl.ScanBackward(rollout, maxStateBytes, scanner.visit)
		if len(scanner.matches) == 0 {
			t.addChild(child, "", err)
			continue
		}
		best := slices.MaxFunc(scanner.matches, compareMatches)
		header, _ := readHeader(rollout)
		best.sameDirectory = header.Cwd == directory
		matches = append(matches, best)
	}
	if len(matches) > 0 {
		owner := slices.MaxFunc(matches, compareMatches).thread
		owner.commands = append(owner.commands, child)
		owner.hasInferredCommand = true
	}
}

// splitCommandWords returns the words of args as the model would have written them, without a wrapping shell.
func splitCommandWords(args []string) []string {
	if len(args) == 0 {
		return nil
	}
	program := filepath.Base(args[0])
	isShell := slices.Contains([]string{"sh", "bash", "zsh", "dash"}, program)
	line := append([]string{program}, args[1:]...)
	switch {
	case isShell && len(args) > 2 && strings.HasPrefix(args[1], "-"):
		line = args[2:]
	case isShell && len(args) > 1:
		line = append([]string{filepath.Base(args[1])}, args[2:]...)
	}
	// Quoting and escaping differ between a call and args, so only letters and digits are compared.
	words := strings.FieldsFunc(strings.Join(line, " "), func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
	return words[:min(len(words), maxMatchedWords)]
}

// A callScanner visits rollout records, newest first, back to the step in which a process started.
type callScanner struct {
	thread            *thread
	started           time.Time
	words             []string
	hasRunningCommand bool // a world_state record lists a running command after the call that is visited next
	matches           []callMatch
}

func (s *callScanner) visit(line string) (shouldContinue bool) {
	r := record(line)
	switch r.kind() {
	case kindCall:
		s.visitCall(r)
	case kindTurnStarted, kindStepEnded, kindTurnCompleted, kindTurnAborted:
		return r.timestamp().After(s.started.Add(-startTimeTolerance))
	case kindUnrecognized:
		if r.get("type").Str == "world_state" {
			for _, session := range r.get("payload.state.command_sessions.sessions").Map() {
				s.hasRunningCommand = s.hasRunningCommand || session.Get("status").Str == "Running"
			}
		}
	default:
	}
	return true
}

func (s *callScanner) visitCall(r record) {
	match := callMatch{thread: s.thread, issuedAt: r.timestamp()}
	hasRunningCommand := s.hasRunningCommand
	s.hasRunningCommand = false
	if match.issuedAt.After(s.started.Add(startTimeTolerance)) {
		return
	}
	text := cmp.Or(r.get("payload.input").Str, r.get("payload.arguments").Str)
	for i, word := range s.words {
		if strings.Contains(text, word) {
			match.wordCount++
		} else if i == 0 {
			break
		}
	}
	// The start time alone is insufficient, because a server may have started just before the call.
	followsCall := s.started.After(match.issuedAt.Add(-recordDelay))
	isListedAsRunning := hasRunningCommand && followsCall
	if match.wordCount > 0 || isListedAsRunning {
		s.matches = append(s.matches, match)
	}
}
