package format

import (
	"encoding/json"
	"encoding/json/jsontext"
	jsonv2 "encoding/json/v2"
	"io"
	"iter"
	"slices"
	"strings"
	"time"

	"agentsview/report"
	"agentsview/report/query"
	"agentsview/report/redact"
	"agentsview/report/schema"
	"agentsview/report/track"
)

// JSON holds the options of JSON output.
type JSON struct {
	Privacy redact.Privacy
	Indent  bool
}

func encodeJSON[T any](value T, indent bool) string {
	var out strings.Builder
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	if indent {
		encoder.SetIndent("", "  ")
	}
	err := encoder.Encode(value)
	if err != nil {
		panic(err) // only NaN or an infinity can fail, and sanitizeCost removes those
	}
	return out.String()
}

// EncodeStatus returns the snapshot without its sessions.
func (j JSON) EncodeStatus(snapshot *report.Snapshot) string {
	return encodeJSON(j.newStatusJSON(snapshot), false)
}

// WriteList writes the complete snapshot, with sessions in the same order as List.RenderText.
// It holds the JSON of only one session at a time.
func (j JSON) WriteList(out io.Writer, snapshot *report.Snapshot, by query.Grouping) error {
	options := []jsonv2.Options{
		json.DefaultOptionsV1(),
		jsontext.EscapeForHTML(false),
		jsonv2.WithMarshalers(jsonv2.MarshalToFunc(func(encoder *jsontext.Encoder, _ []schema.Session) error {
			return encodeArray(encoder, j.iterateSessionJSON(snapshot, by))
		})),
	}
	if j.Indent {
		options = append(options, jsontext.WithIndent("  "))
	}
	document := schema.Snapshot{Status: j.newStatusJSON(snapshot), Sessions: []schema.Session{}}
	return jsonv2.MarshalEncode(jsontext.NewEncoder(out, options...), document, options...)
}

func encodeArray[T any](encoder *jsontext.Encoder, elements iter.Seq[T]) error {
	err := encoder.WriteToken(jsontext.BeginArray)
	if err != nil {
		return err
	}
	for element := range elements {
		err = jsonv2.MarshalEncode(encoder, &element)
		if err != nil {
			return err
		}
	}
	return encoder.WriteToken(jsontext.EndArray)
}

func (j JSON) iterateSessionJSON(snapshot *report.Snapshot, by query.Grouping) iter.Seq[schema.Session] {
	return func(yield func(schema.Session) bool) {
		for _, g := range query.GroupSessions(snapshot.Sessions, by, j.Privacy) {
			for _, s := range g.Sessions {
				record := j.newSessionJSON(s, snapshot.Now)
				record.Tentative = slices.Contains(snapshot.Tentative, s.Key())
				if !yield(record) {
					return
				}
			}
		}
	}
}

// EncodeSession returns one session, including its last reply.
func (j JSON) EncodeSession(s *report.Session, now time.Time) string {
	record := j.newSessionJSON(s, now)
	record.Reply = s.Activity.Reply.Redact(j.Privacy)
	return encodeJSON(record, j.Indent)
}

// EncodeChange returns c as a single line of JSON.
func (j JSON) EncodeChange(c *track.Change, now time.Time) string {
	record := j.newSessionJSON(&c.Session, now)
	if !c.Appeared {
		record.Previous = c.Previous.String()
	}
	if c.Gone {
		record.State = schema.Gone
		record.Summary = ""
		record.Alive = false
	}
	return encodeJSON(record, false)
}

func (j JSON) newStatusJSON(snapshot *report.Snapshot) schema.Status {
	counts := report.CountStates(snapshot.Sessions)
	result := schema.Status{
		Schema: schema.Version,
		Counts: schema.Counts{
			Awaiting: counts[report.Awaiting],
			Working:  counts[report.Working],
			Shell:    counts[report.Shell],
			Done:     counts[report.Done],
			Failed:   counts[report.Failed],
			Idle:     counts[report.Idle],
			Unknown:  counts[report.Unknown],
		},
		Unseen:    snapshot.CountUnseen(),
		Excluded:  snapshot.ExcludedCount,
		Harnesses: []schema.Program{},
		Limits:    j.newLimitListJSON(snapshot.Limits),
		Problems:  newProblemListJSON(snapshot.Problems),
		Gaps:      []schema.Gap{},
	}
	for _, p := range snapshot.Programs {
		result.Harnesses = append(result.Harnesses, schema.Program{Name: p.Name.String(), Version: p.Version.String(), Auto: string(p.Auto)})
	}
	for _, g := range snapshot.Gaps {
		gap := schema.Gap{Host: g.Host.String(), Source: g.Source.String(), ID: string(g.ID), PID: g.PID}
		if !slices.Contains(result.Gaps, gap) {
			result.Gaps = append(result.Gaps, gap)
		}
	}
	return result
}

func newProblemJSON(p report.Problem) schema.Problem {
	return schema.Problem{Source: p.Source.String(), Kind: string(p.Kind), Key: p.Key.String()}
}

func newProblemListJSON(problems []report.Problem) []schema.Problem {
	records := []schema.Problem{}
	for _, p := range problems {
		record := newProblemJSON(p)
		if !slices.Contains(records, record) {
			records = append(records, record)
		}
	}
	return records
}

func (j JSON) newSessionJSON(s *report.Session, now time.Time) schema.Session {
	p := j.Privacy
	p.Directory = s.Directory
	record := schema.Session{
		ID:            string(s.ID),
		Alias:         string(s.Alias),
		Harness:       s.Harness.String(),
		Host:          s.Host.String(),
		Title:         s.Title.Redact(p),
		State:         s.State.String(),
		Reason:        string(s.Reason),
		Exact:         !s.Inferred && s.State != report.Unknown,
		Summary:       SummarizeSession(s, p, now),
		Directory:     s.Directory.Redact(p),
		Branch:        s.Branch.Redact(p),
		Agent:         s.Agent.Redact(p),
		Model:         s.Model.Redact(p),
		Created:       formatTimestamp(s.Created),
		Since:         formatTimestamp(s.Since),
		Wake:          formatTimestamp(s.Activity.WakeTime),
		Pinned:        s.Pinned,
		Hidden:        s.Hidden,
		Alive:         s.Alive,
		PID:           s.PID,
		Pane:          schema.Pane{Manager: s.Pane.Manager.String(), ID: s.Pane.ID.String(), Workspace: s.Pane.Workspace.Redact(p), Tab: s.Pane.Tab.Redact(p)},
		PR:            schema.PullRequest{Number: s.PR.Number, State: s.PR.State.String(), Checks: string(s.PR.Checks), NeedsReview: s.PR.NeedsReview},
		ContextTokens: s.ContextTokens,
		ContextWindow: s.ContextWindow,
		Via:           string(s.Via),
		Home:          s.OpenIn.Value.RedactLocation(p),
		Unseen:        s.Unseen,
		Repo:          s.Repository.Redact(p),
		CostUSD:       sanitizeCost(s.CostUSD),
		Open:          RenderOpenCommand(s, p),

		ContextPercent: s.ContextPercent,
		Resets:         formatTimestamp(s.Activity.Resets),
		Ended:          s.HasExited,
	}
	if s.Source != s.Harness {
		record.Source = s.Source.String()
	}
	if !p.HideText {
		record.Choices = redact.ApplyPrivacy(s.Activity.Choices, p)
		record.Shells = redact.ApplyPrivacy(s.Activity.Shells, p)
	}
	for _, child := range s.Subagents {
		record.Subagents = append(record.Subagents, schema.Subagent{Agent: child.Agent.Redact(p), Title: child.Title.Redact(p), State: child.State.String()})
	}
	return record
}

func formatTimestamp(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return t.UTC().Format(time.RFC3339)
}

// sanitizeCost returns 0 for a cost outside (0, 1e12), such as the +Inf that 1e999 parses to.
func sanitizeCost(cost float64) float64 {
	const maxCost = 1e12
	if cost > 0 && cost < maxCost {
		return cost
	}
	return 0
}
