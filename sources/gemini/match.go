package gemini

import (
	"slices"
	"strings"
	"time"

	"agentsview/report"
	"agentsview/sources/internal/disk"
)

const (
	// startTolerance compensates for imprecise process start times.
	startTolerance = 100 * time.Millisecond
	// maxStartDelay limits the time from process start to transcript creation: usually seconds, far more under load.
	maxStartDelay = 90 * time.Second
	// maxClearDelay limits the time from /clear to the creation of the next transcript.
	maxClearDelay = 15 * time.Second
	// Processes that start within concurrentStartWindow can create their transcripts in any order.
	concurrentStartWindow = 5 * time.Second
	// minStartDelay is less than any time from launch to transcript creation. Transcripts that
	// are created closer together belong to processes that were starting at the same time.
	minStartDelay = 2 * time.Second
)

// A sessionMatch identifies the current session of a process.
type sessionMatch struct {
	chat           *chat  // nil if no transcript was found
	id             string // empty if the full ID is unknown
	lastPromptTime time.Time
	err            error // already reported
	// initialChat is the transcript of the initial session, if it was matched only by its creation time.
	initialChat *chat
}

// matchSessions returns the match of each of processes, which must be sorted newest first:
// an older process whose transcript was deleted would otherwise match that of a newer one.
func (p *project) matchSessions(processes []*sessionProcess) []sessionMatch {
	matches := make([]sessionMatch, len(processes))
	for i, process := range processes {
		matches[i] = p.matchSession(process, processes)
	}
	p.sortConcurrentMatches(processes, matches)
	for i, process := range processes {
		if p.hasSecondCandidate(process, matches[i].initialChat) {
			matches[i] = sessionMatch{}
		}
	}
	return matches
}

// sortConcurrentMatches gives the earlier transcript to the older process, where two processes fit both.
func (p *project) sortConcurrentMatches(processes []*sessionProcess, matches []sessionMatch) {
	for newer := range processes {
		for older := newer + 1; older < len(processes); older++ {
			newerChat, olderChat := matches[newer].initialChat, matches[older].initialChat
			if newerChat == nil || olderChat == nil {
				continue
			}
			isReversed := !newerChat.created.IsZero() && newerChat.created.Before(olderChat.created)
			if isReversed && p.canOwn(processes[newer], olderChat) && p.canOwn(processes[older], newerChat) {
				matches[newer], matches[older] = matches[older], matches[newer]
			}
		}
	}
}

// hasSecondCandidate reports whether a transcript that no process has matched fits process as well as initial does.
func (p *project) hasSecondCandidate(process *sessionProcess, initial *chat) bool {
	if initial == nil {
		return false
	}
	isUnmatched := func(c *chat) bool { return p.isAvailable(c) && p.canOwn(process, c) }
	if !process.laterStartTime.IsZero() {
		laterChats, _ := p.listChatsCreatedAfter(process.laterStartTime, maxStartDelay)
		if slices.ContainsFunc(laterChats, isUnmatched) {
			return true
		}
	}
	withHeader, withoutHeader := p.listChatsCreatedAfter(process.startTime, maxStartDelay)
	hasConcurrentChat := slices.ContainsFunc(withHeader, func(c *chat) bool {
		return c.created.Sub(initial.created).Abs() < minStartDelay && isUnmatched(c)
	})
	// The start of the process that created initial may have deleted the header of this process.
	hasDeletedHeader := slices.ContainsFunc(withoutHeader, func(c *chat) bool {
		isCreatedEarlier := !c.minute.After(initial.minute)
		return isCreatedEarlier && p.hasLoggedPrompt(c) && isUnmatched(c)
	})
	return hasConcurrentChat || hasDeletedHeader
}

// canOwn reports whether c can be the initial session of process. Only an interactive
// process logs its prompts, and a headless one exits at the end of its turn.
func (p *project) canOwn(process *sessionProcess, c *chat) bool {
	if process.isHeadless() {
		return !p.hasLoggedPrompt(c)
	}
	if !p.hasPromptLog || p.hasLoggedPrompt(c) || process.detectVia() == report.ViaEditor {
		return true
	}
	t, err := loadTurn(p.cache, c.path)
	if err != nil {
		return true // readState reports the error
	}
	// A process with piped input is headless without an option.
	return t.phase == unprompted || t.isOpen() && !p.hasUnmatchedLoggedSession(process)
}

func (p *project) hasLoggedPrompt(c *chat) bool {
	return slices.ContainsFunc(p.prompts, func(entry prompt) bool { return shortenID(entry.sessionID) == c.shortID })
}

// hasUnmatchedLoggedSession reports whether process can own an interactive session whose header was deleted.
func (p *project) hasUnmatchedLoggedSession(process *sessionProcess) bool {
	_, withoutHeader := p.listChatsCreatedAfter(process.startTime, maxStartDelay)
	return slices.ContainsFunc(withoutHeader, func(c *chat) bool { return p.hasLoggedPrompt(c) && p.isAvailable(c) })
}

// matchSession follows /clear and /resume from the initial session of process.
func (p *project) matchSession(process *sessionProcess, otherProcesses []*sessionProcess) sessionMatch {
	if p.err != nil {
		return sessionMatch{err: p.err}
	}
	match := p.matchInitialSession(process, otherProcesses)
	firstID, initialChat := match.id, match.initialChat
	for _, entry := range p.prompts {
		if entry.sessionID != firstID || entry.timestamp.Before(process.startTime) {
			continue
		}
		switch entry.command {
		case "/clear", "/new":
			candidates := slices.Concat(p.listChatsCreatedAfter(entry.timestamp, maxClearDelay))
			match = p.newMatch(p.selectChat(candidates, 0))
		case "/resume", "/chat":
			resumed := p.matchResumedAfter(entry.timestamp)
			if resumed.chat != nil || resumed.err != nil { // otherwise the picker was cancelled
				match = resumed
			}
		}
		match.lastPromptTime = entry.timestamp
	}
	match.initialChat = initialChat
	p.isMatched[shortenID(firstID)] = true
	if match.chat != nil {
		p.isMatched[match.chat.shortID] = true
	}
	return match
}

func (p *project) matchInitialSession(process *sessionProcess, otherProcesses []*sessionProcess) sessionMatch {
	requestedID, _ := process.findOption("--resume", "-r", "--session-id")
	for _, c := range p.chats {
		if strings.HasPrefix(requestedID, c.shortID) {
			return p.newMatch(c)
		}
	}
	if process.hasOption("--resume", "-r") {
		return p.matchResumedAfter(process.startTime)
	}
	var reorderWindow time.Duration
	for _, other := range otherProcesses {
		startOffset := other.startTime.Sub(process.startTime)
		if other != process && startOffset >= 0 && startOffset < concurrentStartWindow {
			reorderWindow = concurrentStartWindow
		}
	}
	candidates := slices.Concat(p.listChatsCreatedAfter(process.startTime, maxStartDelay))
	candidates = slices.DeleteFunc(candidates, func(c *chat) bool { return !p.canOwn(process, c) })
	created := p.selectChat(candidates, reorderWindow)
	if created == nil {
		return sessionMatch{id: p.findDeletedSessionID(process.startTime)}
	}
	match := p.newMatch(created)
	match.initialChat = created
	return match
}

// newMatch accepts a nil c. If c has no header, the ID comes from the prompt log.
func (p *project) newMatch(c *chat) sessionMatch {
	if c == nil {
		return sessionMatch{}
	}
	c.loadHeader()
	match := sessionMatch{chat: c, id: c.id}
	for _, entry := range p.prompts {
		if match.id == "" && strings.HasPrefix(entry.sessionID, c.shortID) {
			match.id = entry.sessionID
		}
	}
	return match
}

// listChatsCreatedAfter returns the transcripts created within delay after from, oldest first.
// The creation time of one without a header is known only to the minute.
func (p *project) listChatsCreatedAfter(from time.Time, delay time.Duration) (withHeader, withoutHeader []*chat) {
	until := from.Add(delay)
	for _, c := range p.chats {
		if c.minute.Before(from.Truncate(time.Minute)) || c.minute.After(until) {
			continue
		}
		c.loadHeader()
		switch {
		case disk.IsNotExist(c.err):
		case c.created.IsZero():
			withoutHeader = append(withoutHeader, c)
		case !c.created.Before(from) && !c.created.After(until):
			withHeader = append(withHeader, c)
		}
	}
	slices.SortFunc(withHeader, func(a, b *chat) int { return a.created.Compare(b.created) })
	return withHeader, withoutHeader
}

// selectChat returns the first of candidates. If that is unavailable, it returns
// one created within reorderWindow of it, or else one without a header.
func (p *project) selectChat(candidates []*chat, reorderWindow time.Duration) *chat {
	for _, c := range candidates {
		isCandidate := c.created.IsZero() || c.created.Sub(candidates[0].created) <= reorderWindow
		if isCandidate && p.isAvailable(c) {
			return c
		}
	}
	return nil
}

// isAvailable reports whether c belongs neither to another live process nor to one that has quit.
func (p *project) isAvailable(c *chat) bool {
	hasQuit := slices.ContainsFunc(p.prompts, func(entry prompt) bool {
		isQuit := entry.command == "/quit" || entry.command == "/exit"
		return isQuit && strings.HasPrefix(entry.sessionID, c.shortID)
	})
	return !hasQuit && !p.isMatched[c.shortID]
}

// matchResumedAfter matches the first unmatched transcript that was resumed after from.
func (p *project) matchResumedAfter(from time.Time) sessionMatch {
	var first *chat
	for _, c := range p.chats {
		if p.isMatched[c.shortID] {
			continue
		}
		err := c.findResumeMarker(p.since)
		if err != nil && !disk.IsNotExist(err) {
			p.result.Fail(c.path, err)
			return sessionMatch{err: err}
		}
		isEarliest := first == nil || c.resumeTime.Before(first.resumeTime)
		if isEarliest && !c.resumeTime.Before(from) {
			first = c
		}
	}
	return p.newMatch(first)
}

// findDeletedSessionID returns a session whose first prompt is after from and whose transcript is missing.
// Each start of Gemini deletes the directory's transcripts that have no prompt, even those of live sessions.
func (p *project) findDeletedSessionID(from time.Time) string {
	for _, entry := range p.prompts {
		id := shortenID(entry.sessionID)
		if !entry.isFirst || entry.timestamp.Before(from) || p.isMatched[id] {
			continue
		}
		hasChat := slices.ContainsFunc(p.chats, func(c *chat) bool { return c.shortID == id })
		if !hasChat {
			return entry.sessionID
		}
	}
	return ""
}
