package claude

import (
	"cmp"
	"errors"
	"strings"

	"github.com/tidwall/gjson"

	"agentsview/report"
	"agentsview/report/redact"
	"agentsview/sources"
	"agentsview/sources/internal/jsonl"
)

// A sessionInput is a session, a job, or a job and the session that is its worker.
type sessionInput struct {
	session      *session
	job          *job
	jobErr       *fileError // set if the session's job file could not be read
	conversation conversation
	firstPrompt  redact.Text // set only if isEnded
}

// isEnded reports whether the transcript is the only record of the session.
func (input *sessionInput) isEnded() bool { return input.session == nil && input.job == nil }

// mayHaveTranscript avoids searching every project for a transcript that cannot exist.
func (input *sessionInput) mayHaveTranscript() bool {
	if input.job != nil {
		return !input.job.isShell()
	}
	return input.isEnded() || input.session.Status != statusIdle || !input.session.isKnownUnprompted()
}

// agentName returns the custom agent that the session runs, if any.
func (input *sessionInput) agentName() redact.Name {
	s, j := input.session, input.job
	switch {
	case s != nil && s.Agent != "":
		return redact.NewName(s.Agent)
	case j != nil && j.Template != "bg" && !j.isShell():
		return redact.NewName(j.Template)
	}
	return redact.Name{}
}

// addObservation returns a pointer into p.result.Sessions, because an Observation is too large to copy cheaply.
func (p *profile) addObservation(input *sessionInput) *report.Observation {
	p.result.Sessions = append(p.result.Sessions, input.newObservation())
	observation := &p.result.Sessions[len(p.result.Sessions)-1]
	conversationID := input.conversation.id
	observation.IsCaller = conversationID != "" && conversationID == p.machine.Getenv("CLAUDE_CODE_SESSION_ID")
	if observation.Via == report.ViaBackground {
		id := string(observation.ID)
		observation.Viewers.ListClients = func() ([]report.Client, error) { return p.listClients(id) }
	}
	p.result.Installed = true
	p.result.RecordVersion(observation.Record.Version)

	fileErr := p.classify(observation, input)
	if fileErr != nil {
		p.markUnreadable(observation, fileErr)
	}
	return observation
}

// markUnreadable clears the state, and records cause as a problem if the session is within the time range.
func (p *profile) markUnreadable(observation *report.Observation, cause *fileError) {
	observation.MarkUnreadable()
	observation.Since = observation.Updated
	// The exit of a container cannot be detected, so its sessions expire with the time range.
	canExpire := errors.Is(cause.err, report.OutsideNamespace)
	observation.Alive = !canExpire || p.query.TimeRange.IncludesTime(observation.Updated)
	if p.query.TimeRange.IncludesSession(observation) {
		p.log.Warn(cause.path, cause.err)
	}
}

// newObservation returns an observation without a state. The session record takes precedence over the job file.
func (input *sessionInput) newObservation() report.Observation {
	c := &input.conversation
	var observation report.Observation
	observation.Directory = redact.NewPath(c.cwd)
	observation.Record = report.Record{Home: c.home, File: c.knownPath, ID: c.id, PreviousID: c.movedFrom}
	isJob := input.job != nil
	if j := input.job; j != nil {
		observation.ID = report.NewID(j.id)
		observation.Pinned = j.isPinned
		observation.Via = report.ViaBackground
		observation.Created = j.CreatedAt.Time
		observation.Updated = j.UpdatedAt.Time
		observation.Record.Version = j.Version
		if j.isShell() {
			observation.Record.Layout = shellJobLayout
		}
	}
	if s := input.session; s != nil {
		isJob = s.JobID != ""
		observation.ID = report.NewID(s.id())
		observation.Alive = true
		observation.Via = cmp.Or(observation.Via, s.via())
		observation.Created = cmp.Or(observation.Created, s.StartedAt.Time)
		observation.Updated = sources.MaxTime(observation.Updated, s.statusTime())
		observation.Record.Version = cmp.Or(s.Version, observation.Record.Version)
		if s.livenessErr == nil {
			observation.PID = s.localPID // a PID from another namespace would identify an unrelated process
		}
	}
	if c.id != string(observation.ID) {
		observation.Alias = report.NewID(c.id)
	}
	if isJob {
		observation.Open = newAttachCommand().Expand(observation.ID)
	}
	return observation
}

func (p *profile) newConversation(input *sessionInput) conversation {
	c := conversation{home: p.home, machine: p.machine, scanner: &p.scanner}
	if j := input.job; j != nil {
		c.id = j.conversationID()
		c.movedFrom = j.MovedFrom
		c.cwd = j.Cwd
		c.knownPath = j.Transcript
	}
	if s := input.session; s != nil {
		c.id = s.SessionID
		c.cwd = cmp.Or(s.Cwd, c.cwd)
		if s.Status == statusIdle {
			c.idleSince = sources.MaxTime(s.statusTime(), s.PromptedAt.Time)
		}
	}
	return c
}

// loadTitle prefers a title in the transcript, then the names in the session record and the job file.
func (input *sessionInput) loadTitle() redact.Text {
	if input.isEnded() {
		return cmp.Or(input.conversation.loadTitle(), input.firstPrompt)
	}
	s, j := input.session, input.job
	var transcriptTitle redact.Text
	hasPlaceholderName := s != nil && s.NameSource == "derived" // such as app-3a
	if hasPlaceholderName && input.mayHaveTranscript() {
		transcriptTitle = input.conversation.loadTitle()
		if transcriptTitle.IsEmpty() { // a headless run never gets a title
			transcriptTitle = input.conversation.loadFirstPrompt()
		}
	}
	switch {
	case !transcriptTitle.IsEmpty():
		return transcriptTitle
	case s != nil && s.Name != "":
		return redact.NewText(s.Name)
	case j == nil:
		return redact.Text{}
	case j.Name == "" && j.isShell():
		return redact.SummarizeCommand(j.Intent)
	}
	return redact.NewText(cmp.Or(j.Name, j.Intent))
}

// loadTitle ignores errors: the placeholder name remains, and loading the activity reports an unreadable transcript.
func (c conversation) loadTitle() redact.Text {
	path, err := c.findTranscript()
	if err != nil {
		return redact.Text{}
	}
	title, _ := loadCachedScan(c.machine, path, "title", func() (redact.Text, error) { return readTitle(path) })
	return title
}

// loadFirstPrompt returns the first typed prompt, if any. Like loadTitle, it ignores errors.
func (c conversation) loadFirstPrompt() redact.Text {
	path, err := c.findTranscript()
	if err != nil {
		return redact.Text{}
	}
	prompt, _ := loadCachedScan(c.machine, path, "first prompt", func() (redact.Text, error) {
		record := readFirstPrompt(path)
		if classifyInput(record) != typedPrompt {
			return redact.Text{}, nil
		}
		return redact.NewText(getBlockText(getFirstBlock(record))), nil
	})
	return prompt
}

// readTitle reads only the tail, because Claude Code repeats the title as the transcript grows.
func readTitle(path string) (redact.Text, error) {
	var title redact.Text
	isMessage := func(head string) bool { return strings.HasPrefix(head, `{"parentUuid":`) }
	err := jsonl.BackwardScan{Budget: maxTailBytes, CanSkip: isMessage}.Run(path, func(line string) bool {
		switch parseRecordType(line) {
		case "custom-title":
			title = redact.NewText(gjson.Get(line, "customTitle").Str)
		case "ai-title":
			title = redact.NewText(gjson.Get(line, "aiTitle").Str)
		}
		return title.IsEmpty()
	})
	return title, err
}
