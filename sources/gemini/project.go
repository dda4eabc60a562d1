package gemini

import (
	"context"
	"path/filepath"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"agentsview/report"
	"agentsview/sources"
	"agentsview/sources/internal/disk"
	"agentsview/sources/internal/jsondoc"
	"agentsview/sources/internal/jsonl"
)

const (
	shortIDLength = 8
	headerBytes   = 4 << 10
	// maxPromptLogBytes limits logs.json, which accumulates every prompt entered in a directory.
	maxPromptLogBytes = 32 << 20
	// resumeSearchBytes limits the backward search for a resume marker.
	resumeSearchBytes = 64 << 20
)

// A project holds the records of one working directory in one home.
type project struct {
	result    *sources.Result
	cache     *sources.Cache
	since     time.Time       // the start time of the oldest process
	chats     []*chat         // oldest first
	prompts   []prompt        // entered after since
	isMatched map[string]bool // by short ID
	err       error           // if non-nil, no process can be matched

	hasKnownLayout bool // the chats directory is empty or has a transcript with a known name
	hasPromptLog   bool
}

// A chat is a transcript. The fields after shortID are loaded on demand.
type chat struct {
	path    string
	minute  time.Time
	shortID string

	isHeaderLoaded bool
	id             string    // empty if the header is missing
	created        time.Time // zero if the header is missing
	err            error

	isSearched bool
	resumeTime time.Time // an upper bound on the time of the last resume marker, or zero
}

// A prompt is an entry of logs.json. A process logs every prompt under the ID of its initial session.
type prompt struct {
	sessionID string
	isFirst   bool
	command   string // such as "/clear"; empty for an ordinary prompt
	timestamp time.Time
}

func (r *reader) openProject(ctx context.Context, key projectKey, since time.Time) *project {
	p := &project{result: &r.result, cache: r.machine.Cache, since: since, isMatched: map[string]bool{}}
	p.err = ctx.Err()
	if p.err != nil {
		r.result.Fail("", p.err)
		return p
	}
	directory, err := r.findProjectDirectory(key)
	if directory == "" {
		p.err = err
		return p
	}
	r.result.WatchedPaths = append(r.result.WatchedPaths, directory, filepath.Join(directory, "chats"))
	p.err = p.listChats(filepath.Join(directory, "chats"))
	if p.err == nil {
		p.err = p.readPrompts(filepath.Join(directory, "logs.json"))
	}
	return p
}

// listChats parses file names such as session-2027-01-04T14-38-88efbc05.jsonl.
func (p *project) listChats(directory string) error {
	const minuteLayout = "2006-01-02T15-04"
	names, err := p.result.ListNames(directory)
	if disk.IsNotExist(err) {
		return nil
	}
	if err != nil {
		return err
	}
	pathPrefix := filepath.Clean(directory) + string(filepath.Separator) // Join would clean the path of every old chat
	for _, file := range names {
		rest, hasPrefix := strings.CutPrefix(file, "session-")
		rest, hasSuffix := strings.CutSuffix(rest, ".jsonl")
		if !hasPrefix || !hasSuffix || len(rest) <= len(minuteLayout)+shortIDLength {
			continue
		}
		minute, err := time.Parse(minuteLayout, rest[:len(minuteLayout)])
		if err == nil {
			p.chats = append(p.chats, &chat{path: pathPrefix + file, minute: minute, shortID: rest[len(rest)-shortIDLength:]})
		}
	}
	p.hasKnownLayout = len(p.chats) > 0 || len(names) == 0
	return nil
}

func (p *project) readPrompts(path string) error {
	promptLog, err := disk.RetryPartialWrite(path, func() (gjson.Result, error) {
		data, err := disk.ReadFile(path, maxPromptLogBytes)
		if err != nil {
			return gjson.Result{}, err
		}
		return jsondoc.Parse(data)
	})
	if disk.IsNotExist(err) {
		return nil
	}
	if err == nil && !promptLog.IsArray() {
		err = report.Malformed
	}
	if err != nil {
		p.result.Fail(path, err)
		return err
	}
	p.hasPromptLog = true
	for _, entry := range promptLog.Array() {
		logged := prompt{timestamp: jsondoc.ParseTime(entry.Get("timestamp"))}
		if logged.timestamp.Before(p.since) {
			continue
		}
		logged.sessionID = entry.Get("sessionId").Str
		logged.isFirst = entry.Get("messageId").Int() == 0
		message := strings.TrimSpace(entry.Get("message").Str)
		if strings.HasPrefix(message, "/") {
			logged.command = message
		}
		p.prompts = append(p.prompts, logged)
	}
	return nil
}

// loadHeader reads the first line once. The header is missing if another
// process deleted the transcript at start-up and its owner then appended to it.
func (c *chat) loadHeader() {
	if c.isHeaderLoaded {
		return
	}
	c.isHeaderLoaded = true
	head, err := disk.ReadHead(c.path, headerBytes)
	c.err = err
	line, _, _ := strings.Cut(string(head), "\n")
	created := jsondoc.ParseTime(gjson.Get(line, "startTime"))
	if !created.IsZero() {
		c.created = created
		c.id = gjson.Get(line, "sessionId").Str
	}
}

// findResumeMarker sets c.resumeTime if c was resumed after since. The marker has no timestamp, so the next one is used.
func (c *chat) findResumeMarker(since time.Time) error {
	if c.isSearched {
		return nil
	}
	next := disk.ModTime(c.path)
	if next.Before(since) {
		c.isSearched = true
		return nil
	}
	err := jsonl.BackwardScan{Budget: resumeSearchBytes, CanSkip: isMessage}.Run(c.path, func(line string) bool {
		if isResumeMarker(line) {
			c.resumeTime = next
			return false
		}
		updateTime := parseUpdateTime(line)
		if !updateTime.IsZero() {
			next = updateTime
		}
		return !next.Before(since)
	})
	c.isSearched = err == nil
	return err
}

func shortenID(id string) string { return id[:min(len(id), shortIDLength)] }
