package remote

import (
	"bytes"
	"cmp"
	"encoding/json/jsontext"
	"slices"
	"strings"
	"time"

	"agentsview/report"
	"agentsview/report/redact"
	"agentsview/report/schema"
	"agentsview/sources"
	"agentsview/sources/internal/jsondoc"
)

const (
	maxSessions = 100_000
	maxProblems = 20
	maxLimits   = 100
	maxGaps     = 1_000
)

// A reply is a snapshot whose rows are decoded separately, so that a corrupt row does not affect the others.
type reply struct {
	schema.Snapshot
	Sessions jsontext.Value `json:"sessions"`
}

func (c client) parseReply(output []byte, now time.Time) sources.Result {
	// A login script may have printed something first.
	start := max(bytes.Index(output, []byte(`{"schema"`)), 0)
	var decoded reply
	decodeErr := jsondoc.Decode(output[start:], &decoded)
	if decoded.Schema > schema.Version {
		return newFailedResult(report.Unsupported)
	}
	if decoded.Schema != schema.Version {
		return newFailedResult(report.Malformed)
	}
	rows, err := splitRows(decoded.Sessions)
	if err != nil {
		return newFailedResult(err)
	}

	var result sources.Result
	result.Gaps = convertGaps(decoded.Snapshot)
	if decodeErr != nil {
		result.Fail("", decodeErr) // the undecoded part may have been a gap
	}
	for _, row := range rows {
		c.addRow(&result, row, now)
	}
	c.addProblems(&result, decoded.Problems)
	c.addLimits(&result, decoded.Limits)
	result.AddNote("", report.Responding)
	return result
}

// splitRows stops at maxSessions. Decoding array into a slice would allocate for every element first.
func splitRows(array jsontext.Value) ([]jsontext.Value, error) {
	decoder := jsontext.NewDecoder(bytes.NewReader(array), jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))
	token, err := decoder.ReadToken()
	if err != nil || token.Kind() != '[' {
		return nil, report.Malformed
	}
	var rows []jsontext.Value
	for decoder.PeekKind() != ']' {
		if len(rows) == maxSessions {
			return nil, report.TooLarge
		}
		row, err := decoder.ReadValue()
		if err != nil {
			return nil, report.Malformed
		}
		rows = append(rows, row.Clone())
	}
	return rows, nil
}

func (c client) addRow(result *sources.Result, data jsontext.Value, now time.Time) {
	var row schema.Session
	err := jsondoc.Decode(data, &row)
	s := report.Observation{Session: convertSession(row), Tentative: row.Tentative}
	s.Updated = now // the host has applied the time range with its own clock
	index := slices.IndexFunc(c.agents, func(agent sources.Agent) bool { return agent.Info().Name == row.Harness })
	if index >= 0 {
		info := c.agents[index].Info()
		s.Open = selectOpenCommand(info.OpenCommands, row.Open, s.ID)
		if row.Home != "" {
			// The variable's name is never taken from the reply.
			s.OpenIn = report.HomeVariable{Name: info.Homes.Variable, Value: convertPath(row.Home, row.Open)}
		}
	}

	hasIdentity := s.ID != "" && !s.Harness.IsEmpty()
	if !hasIdentity {
		if len(result.Gaps) >= maxGaps {
			s.ID = "" // the gap then covers the entire host
		}
		result.FailRecord("", report.Malformed, report.Gap{ID: s.ID})
		return
	}
	if err != nil || row.State == "" {
		result.Warn("", report.Malformed)
		s.MarkUnreadable()
	}
	result.Sessions = append(result.Sessions, s)
}

// convertGaps returns one gap for the entire host if the reply has no "gaps" key or more than maxGaps.
func convertGaps(decoded schema.Snapshot) []report.Gap {
	if decoded.Gaps == nil || len(decoded.Gaps) > maxGaps {
		return []report.Gap{{}}
	}
	var gaps []report.Gap
	for _, gap := range decoded.Gaps {
		gaps = append(gaps, report.Gap{Source: redact.NewName(gap.Source), ID: report.NewID(gap.ID), PID: gap.PID})
	}
	return gaps
}

func (c client) addProblems(result *sources.Result, problems []schema.Problem) {
	if len(problems) > maxProblems {
		result.Warn("", report.TooLarge)
		problems = problems[:maxProblems]
	}
	for _, problem := range problems {
		kind := report.ProblemKind(problem.Kind)
		if !kind.IsKnown() {
			kind = report.Unsupported
		}
		source := redact.NewName(c.host + ":" + problem.Source)
		result.Problems = append(result.Problems, report.Problem{Source: source, Kind: kind})
	}
}

// addLimits ignores the host in the reply. report.MergeLimits removes the invalid values.
func (c client) addLimits(result *sources.Result, limits []schema.Limit) {
	if len(limits) > maxLimits {
		result.Warn("", report.TooLarge)
		limits = limits[:maxLimits]
	}
	for _, limit := range limits {
		result.Limits = append(result.Limits, report.Limit{
			Harness:       redact.NewName(limit.Harness),
			Host:          redact.NewHost(c.host),
			Home:          redact.NewDisplayedPath(limit.Home),
			Family:        redact.NewName(limit.Family),
			WindowMinutes: limit.WindowMinutes,
			UsedPercent:   limit.UsedPercent,
			Resets:        parseTime(limit.Resets),
			Observed:      parseTime(limit.Observed),
		})
	}
}

// convertSession omits the pane, which cannot be focused from this machine.
func convertSession(row schema.Session) report.Session {
	s := report.Session{
		ID:            report.NewID(row.ID),
		Alias:         report.NewID(row.Alias),
		Harness:       redact.NewName(row.Harness),
		Source:        redact.NewName(cmp.Or(row.Source, row.Harness)),
		Inferred:      !row.Exact && row.State != report.Unknown.String(),
		Title:         redact.NewText(row.Title),
		Directory:     convertPath(row.Directory, row.Open),
		Branch:        redact.NewText(row.Branch),
		Agent:         redact.NewName(row.Agent),
		Model:         redact.NewName(row.Model),
		Created:       parseTime(row.Created),
		Since:         parseTime(row.Since),
		Alive:         row.Alive,
		Pinned:        row.Pinned,
		Hidden:        row.Hidden,
		PID:           row.PID,
		PR:            convertPullRequest(row.PR),
		Subagents:     convertSubagents(row.Subagents),
		ContextTokens: row.ContextTokens,
		ContextWindow: row.ContextWindow,
		Via:           report.ParseVia(row.Via),
		Unseen:        row.Unseen,
		Repository:    redact.NewPath(row.Repo),
		CostUSD:       row.CostUSD,
		HasExited:     row.Ended,
	}
	if row.ContextPercent != nil {
		s.ContextPercent = new(min(max(*row.ContextPercent, 0), 100))
	}
	state, known := report.ParseState(row.State)
	if known {
		s.SetState(state, report.ParseReason(row.Reason))
	} else {
		s.SetState(report.Unknown, report.ParseReason(row.State))
	}
	isErrorSummary := s.State == report.Failed || s.Reason == report.Retrying || row.Summary == string(report.RateLimitFailure)
	s.Activity = convertActivity(row, isErrorSummary)
	return s
}

// convertActivity keeps only the kind of an error, because its text may contain secrets.
func convertActivity(row schema.Session, isErrorSummary bool) report.Activity {
	activity := report.Activity{WakeTime: parseTime(row.Wake), Resets: parseTime(row.Resets)}
	switch {
	case !isErrorSummary:
		activity.RemoteSummary = redact.NewText(row.Summary)
	case !activity.Resets.IsZero():
		activity.Failure = report.RateLimitFailure // the summary has the reset time in the zone of the host
	case row.Summary != "":
		activity.Failure = report.ParseFailure(row.Summary)
	}
	for _, choice := range row.Choices {
		activity.Choices = append(activity.Choices, redact.NewText(choice))
	}
	for _, shell := range row.Shells {
		activity.Shells = append(activity.Shells, redact.ParseCommandSummary(shell))
	}
	return activity
}

// parseTime returns the zero time, which is displayed as unknown, if text is not RFC 3339.
func parseTime(text string) time.Time {
	parsed, _ := time.ParseInLocation(time.RFC3339, text, time.UTC)
	return parsed
}

func convertSubagents(children []schema.Subagent) []report.Subagent {
	var subagents []report.Subagent
	for _, child := range children {
		state, _ := report.ParseState(child.State) // Unknown for an unrecognized name
		subagents = append(subagents, report.Subagent{Agent: redact.NewName(child.Agent), Title: redact.NewText(child.Title), State: state})
	}
	return subagents
}

func convertPullRequest(pr schema.PullRequest) report.PullRequest {
	request := report.PullRequest{Number: max(pr.Number, 0), State: redact.NewName(pr.State), NeedsReview: pr.NeedsReview}
	checks := report.Checks(pr.Checks)
	switch checks {
	case report.ChecksPassed, report.ChecksPending, report.ChecksFailed:
		request.Checks = checks
	}
	return request
}

// selectOpenCommand returns the one of commands that matches remoteCommand, or else the first.
// The user may run the result, so it never contains the host's text.
func selectOpenCommand(commands []sources.OpenCommand, remoteCommand string, id report.ID) []string {
	if remoteCommand == "" || len(commands) == 0 {
		return nil
	}
	for _, command := range commands {
		args := command.Expand(id)
		line := strings.Join(args, " ")
		// remoteCommand may start with a cd and an assignment of the home variable.
		if remoteCommand == line || strings.HasSuffix(remoteCommand, " "+line) {
			return args
		}
	}
	return commands[0].Expand(id)
}

// convertPath returns a path of the reply, which the host has redacted for display. It is exact only if it
// is complete, has no mask, and is spelled the same way in openCommand, for which the host uses the real path.
func convertPath(displayed, openCommand string) redact.Path {
	path := redact.NewPath(displayed)
	argument, _ := path.Argument()
	word := argument.Quote().ForExec()
	isComplete := strings.HasPrefix(displayed, "/") || strings.HasPrefix(displayed, "~/")
	isInCommand := strings.Contains(openCommand, "cd "+word+" ") || strings.Contains(openCommand, "="+word+" ")
	if isComplete && isInCommand && !strings.Contains(displayed, "[redacted]") {
		return path
	}
	return redact.NewDisplayedPath(displayed)
}
