package claude

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"agentsview/report"
	"agentsview/report/redact"
	"agentsview/sources"
	"agentsview/sources/internal/jsondoc"
	"agentsview/sources/internal/transcript"
)

// A detailsLoader fills the details of one session. A read error is a problem and changes no state.
type detailsLoader struct {
	listedSession
	observation *report.Observation
	details     *report.Details
}

func (l *detailsLoader) loadFields(fields sources.Fields) {
	if fields.Has(sources.FieldTitle) {
		l.details.Title = l.input.loadTitle()
	}
	if l.observation.IsUnreadable() {
		return
	}
	l.details.Agent = l.input.agentName()
	if fields == sources.FieldTitle {
		return
	}
	l.details.Reason = l.observation.Reason
	l.details.Activity.Failure = l.observation.Activity.Failure
	l.details.Activity.Resets = l.observation.Activity.Resets
	if l.input.mayHaveTranscript() {
		transcriptPath := l.loadTranscriptDetails()
		// A long session has hundreds of subagents, so by default they are read only while they can be running.
		if l.isInTurn() || fields.Has(sources.FieldSubagents) {
			l.loadSubagents(transcriptPath)
		}
	}
	if l.input.job != nil {
		l.loadJobDetails(l.input.job)
	}
}

func (l *detailsLoader) isInTurn() bool {
	return l.observation.State == report.Working || l.observation.State == report.Awaiting
}

// loadTranscriptDetails returns the path of the transcript, or "" if there is none.
func (l *detailsLoader) loadTranscriptDetails() string {
	var initial tailReader
	if l.input.job == nil && l.observation.State == report.Shell { // a job file lists its own shells
		initial.needsShells = true
		initial.shellsSince = l.input.session.StartedAt.Time
	}
	variant := "tail " + strconv.FormatBool(initial.needsShells) + formatCacheVariant(initial.shellsSince)
	path := l.findTranscript(l.input.conversation)
	tail := l.readTail(initial, path, variant)
	if !tail.hasReply {
		previousPath := l.findTranscript(l.input.conversation.previous())
		// The current transcript was read completely and is append-only, so its size identifies its content.
		variant += " after " + strconv.Itoa(tail.bytesRead) + " of " + path
		tail = l.readTail(*tail, previousPath, variant)
		path = cmp.Or(path, previousPath)
	}

	l.details.Model = tail.builder.Details().Model
	l.details.Branch = tail.branch
	l.details.ContextTokens = tail.contextTokens
	l.details.SetContextWindow(l.applyCompactWindow(tail.contextWindow))
	l.details.CostUSD = tail.cost
	l.details.PR = l.lookupPullRequest(tail.prNumber, tail.prURL)
	l.setActivity(tail)
	if l.details.Reason == report.Errored && l.details.Activity.Failure == "" {
		last, err := readOutcome(l.input.conversation, time.Time{})
		l.warnTranscriptError(err)
		l.details.Activity.Failure = cmp.Or(last.failure, report.OtherFailure)
		l.details.Activity.Resets = last.rejection.Resets
	}
	return path
}

func (l *detailsLoader) setActivity(tail *tailReader) {
	activity := &l.details.Activity
	reason := l.details.Reason
	// A dialog starts no turn, and a job that ends its turn with a question awaits an answer to that reply.
	isInNewTurn := l.isInTurn() && tail.isReplyTurnClosed && reason != report.ForDialog && reason != report.ForQuestion
	if !isInNewTurn {
		activity.Reply = tail.builder.Details().Activity.Reply
	}
	activity.Shells = slices.Clone(tail.shells)
	pendingTool := tail.pendingCall.Tool.String()
	// Releases before 2.1.212 record a question as a permission prompt.
	if reason == report.ForPermission && pendingTool == "AskUserQuestion" {
		reason = report.ForQuestion
	}
	switch {
	case reason == report.ForQuestion:
		activity.Question = tail.question
		activity.Choices = slices.Clone(tail.choices)
	case reason == report.ForPermission && pendingTool == "ExitPlanMode":
		activity.Permission = report.NewToolUse("plan", "")
	case reason == report.ForPermission:
		activity.Permission = tail.pendingCall
	case l.observation.State == report.Working && tail.isWaitingForSubagents:
		reason = report.InSubagent
	case l.observation.State == report.Working:
		activity.Running = tail.pendingCall
	}
	l.details.Reason = reason
}

// findTranscript returns "" if c has no transcript or the search fails.
func (p *profile) findTranscript(c conversation) string {
	path, err := c.findTranscript()
	if err != nil {
		p.warnTranscriptError(err)
		return ""
	}
	return path
}

// readTail continues the scan of initial, which variant must identify. The result is cached and must not be modified.
func (p *profile) readTail(initial tailReader, path, variant string) *tailReader {
	if path == "" {
		return &initial
	}
	tail, err := loadCachedScan(p.machine, path, variant, func() (*tailReader, error) {
		tail := initial.clone()
		return tail, tail.scanFile(path)
	})
	p.warnTranscriptError(err)
	return tail
}

// warnTranscriptError is warnUnlessMissing for a file under projects/; see conversation.projectsDirectory.
func (p *profile) warnTranscriptError(err error) {
	if err != nil {
		p.warnUnlessMissing(p.joinPath("projects"), err)
	}
}

// loadJobDetails copies no raw command, error message or prompt from the job file.
func (l *detailsLoader) loadJobDetails(j *job) {
	var file jobDetails
	l.warnUnlessMissing(l.jobPath(j.id, "state.json"), jsondoc.Decode(j.data, &file))
	activity := &l.details.Activity
	if j.isShell() {
		switch {
		case l.observation.State == report.Shell:
			activity.Shells = []redact.Text{redact.SummarizeCommand(j.Intent)}
		case l.details.Reason == report.Errored:
			activity.Failure = report.ParseFailure(file.Detail)
		}
		return
	}

	l.details.Branch = cmp.Or(l.details.Branch, redact.NewText(file.WorktreeBranch))
	hasUnknownOrigin := j.wasMoved() && j.MovedFrom == ""
	if hasUnknownOrigin { // its transcript cannot be found
		activity.Reply = cmp.Or(activity.Reply, redact.NewReply(file.Detail))
	}
	switch l.details.Reason {
	case report.ForQuestion:
		block := gjson.ParseBytes(file.Block)
		if block.Get("questions.0").Exists() {
			activity.Question, activity.Choices = transcript.ParseQuestion(block)
		}
		activity.Question = cmp.Or(activity.Question, redact.NewQuestion(file.NeedsAsk.Text))
	case report.ForPermission:
		activity.Permission = cmp.Or(activity.Permission, parsePermissionRequest(j.Needs))
	case report.Sleeping:
		activity.WakeTime = file.InFlight.Wake.At.Time
	}
	isRunning := l.observation.State.IsLive() && l.observation.Alive
	for _, task := range file.Background {
		if isRunning && task.Kind == "shell" { // the list remains after the process exits
			activity.Shells = append(activity.Shells, redact.SummarizeCommand(task.Label))
		}
	}
	for _, child := range file.Children {
		if child.Kind == "pr" { // the last is the newest
			l.details.PR = l.lookupPullRequest(int(gjson.ParseBytes(child.ID).Int()), child.Href)
		}
	}
}

// parsePermissionRequest parses jobFile.Needs, such as "approve Bash: make test".
func parsePermissionRequest(needs string) report.ToolUse {
	request, isRequest := strings.CutPrefix(needs, needsApprovalPrefix)
	if !isRequest {
		return report.ToolUse{}
	}
	tool, target, _ := strings.Cut(request, ": ")
	isComplete := !strings.HasSuffix(target, "…") // a truncated path has no file name
	switch {
	case tool == "Bash":
		return report.NewToolUse(tool, target)
	case isFileWriteTool(tool) && isComplete:
		return report.NewFileUse(tool, target)
	}
	return report.NewToolUse(tool, "")
}

// lookupPullRequest returns the pull request with the status that Claude Code last cached, if any.
func (p *profile) lookupPullRequest(number int, url string) report.PullRequest {
	if number <= 0 {
		return report.PullRequest{}
	}
	if p.pullRequests == nil {
		p.pullRequests = map[string]cachedPullRequest{}
		path := p.joinPath("gh-pr-status-cache.json")
		p.warnUnlessMissing(path, jsondoc.DecodeFile(path, &p.pullRequests))
	}
	cached := p.pullRequests[url]
	return report.PullRequest{
		Number:      number,
		State:       redact.NewName(strings.ToLower(cached.State)),
		Checks:      cached.checks(),
		NeedsReview: cached.needsReview(),
	}
}

func (c cachedPullRequest) checks() report.Checks {
	switch {
	case c.Checks.Failed > 0:
		return report.ChecksFailed
	case c.Checks.Pending > 0:
		return report.ChecksPending
	case c.Checks.Passed > 0:
		return report.ChecksPassed
	}
	return ""
}

// needsReview matches the rule for the "Ready for review" group in Claude Code's agent view.
func (c cachedPullRequest) needsReview() bool {
	if !strings.EqualFold(c.State, "open") {
		return false
	}
	isReviewRequired := c.Review == "REVIEW_REQUIRED" || c.Review == "CHANGES_REQUESTED"
	isUndecided := c.Review != "APPROVED" && c.checks() == report.ChecksPending
	return isReviewRequired || isUndecided || c.checks() == report.ChecksFailed
}
