package sourcetest

import (
	"context"
	"slices"
	"strconv"
	"strings"
	"time"

	"agentsview/format"
	"agentsview/report"
	"agentsview/report/harness"
	"agentsview/report/query"
	"agentsview/report/redact"
	"agentsview/sources"
	"agentsview/sources/monitor"
)

// Monitor returns a monitor of the home that has no agents or sources, with its clock advanced by clockOffset.
func (h *Home) Monitor(clockOffset time.Duration) *monitor.Monitor {
	now := func() time.Time {
		if h.Now.IsZero() {
			return time.Now().Add(clockOffset)
		}
		return h.Now.Add(clockOffset)
	}
	return &monitor.Monitor{Environment: sources.Environment{Variables: h.Env, Home: h.Dir}, Now: now, Processes: h.Processes}
}

// Machine returns the sources.Machine of the home, with its clock advanced by clockOffset.
func (h *Home) Machine(clockOffset time.Duration) *sources.Machine {
	return h.Monitor(clockOffset).NewMachine()
}

// Request returns the request of the list command, with h.Timeout.
func (h *Home) Request() monitor.Request {
	return monitor.Request{Fields: sources.RowFields, Since: 12 * time.Hour, Timeout: h.Timeout, Homes: h.ExtraHomes}
}

// ReadSnapshot calls ReadCheckedSnapshot with a monitor of agents.
func (h *Home) ReadSnapshot(agents ...sources.Agent) report.Snapshot {
	return h.ReadSnapshotAfter(0, agents...)
}

// ReadSnapshotAfter is ReadSnapshot with the clock advanced by clockOffset.
func (h *Home) ReadSnapshotAfter(clockOffset time.Duration, agents ...sources.Agent) report.Snapshot {
	h.t.Helper()
	m := h.Monitor(clockOffset)
	m.Agents = agents
	return h.ReadCheckedSnapshot(m)
}

// ReadSourceSnapshot is ReadSnapshot with an additional source.
func (h *Home) ReadSourceSnapshot(source sources.Source, agents ...sources.Agent) report.Snapshot {
	h.t.Helper()
	m := h.Monitor(0)
	m.Agents = agents
	m.Sources = []sources.Source{source}
	return h.ReadCheckedSnapshot(m)
}

// ReadCheckedSnapshot takes one snapshot without details and one with them, and returns the second. It fails
// the test if the State or Since of any session differs between them.
func (h *Home) ReadCheckedSnapshot(m *monitor.Monitor) report.Snapshot {
	h.t.Helper()
	request := h.Request()
	request.Fields = 0
	statesOnly := m.Snapshot(context.Background(), request)
	full := m.Snapshot(context.Background(), h.Request())
	if report.CountStates(statesOnly.Sessions) != report.CountStates(full.Sessions) {
		h.t.Fatal("state counts depend on Request.Fields: ", report.CountStates(statesOnly.Sessions), report.CountStates(full.Sessions))
	}
	for _, first := range statesOnly.Sessions {
		second := full.Find(first.Key())
		if second == nil || second.State != first.State || !second.Since.Equal(first.Since) {
			h.t.Fatal("State or Since of ", first.ID, " differs between two snapshots")
		}
	}
	return full
}

// Inspect returns all harness sections of the session s, or of directory if s is nil.
func (h *Home) Inspect(agent sources.Agent, s *report.Session, directory string) *harness.Summary {
	h.t.Helper()
	var allSections monitor.Sections
	for key := range allSections {
		allSections[key] = true
	}
	subject := monitor.Subject{Agent: agent.Info().Name, Directory: h.Path(directory)}
	if s != nil {
		subject = monitor.Subject{Session: query.Reference(s.ID)}
	}
	m := h.Monitor(0)
	m.Agents = []sources.Agent{agent}
	summary, _ := m.Inspect(context.Background(), h.Request(), subject, allSections)
	if summary == nil {
		h.t.Fatal("Inspect found no matching session")
	}
	return summary
}

// A FakeAgent is a sources.Agent whose sessions come from a function.
type FakeAgent struct {
	sources.AgentInfo
	ListSessions func(homes []string) sources.Result
}

// Info returns a.AgentInfo.
func (a FakeAgent) Info() sources.AgentInfo { return a.AgentInfo }

// NewReader returns a Reader that calls a.ListSessions.
func (a FakeAgent) NewReader(_ *sources.Machine, homes []string) sources.Reader {
	return sources.ListFunc(func(context.Context, sources.Query) sources.Result { return a.ListSessions(homes) })
}

// FormatRows formats a snapshot for comparison: the sorted rows as "title: ~state/reason summary", then the problems.
func FormatRows(r report.Snapshot) string {
	var rows []string
	for i := range r.Sessions {
		s := &r.Sessions[i]
		state := strings.TrimSuffix(s.State.String()+"/"+string(s.Reason), "/")
		if s.Inferred {
			state = "~" + state
		}
		rows = append(rows, strings.TrimSpace(s.Title.Redact(redact.Privacy{})+": "+state+" "+format.SummarizeSession(s, redact.Privacy{}, r.Now)))
	}
	slices.Sort(rows)
	for _, p := range r.Problems {
		rows = append(rows, "! "+p.Source.String()+" "+string(p.Kind))
	}
	return strings.Join(rows, "; ")
}

// FormatItems formats a section for comparison: the sorted items as "name*uses(status)", then the coverage. A
// fact is formatted as "key=value", or as "key" if it has no value.
func FormatItems(h *harness.Summary, key harness.SectionKey) string {
	section := &h.Sections[key]
	var words []string
	for _, item := range section.Items {
		text := formatItemName(item)
		if item.Uses > 0 && key != harness.Files {
			text += "*" + strconv.Itoa(item.Uses)
		}
		if item.Added+item.Removed > 0 {
			text += "+" + strconv.Itoa(item.Added) + "-" + strconv.Itoa(item.Removed)
		}
		status := string(item.Status) + item.Detail.String()
		if status != "" {
			text += "(" + status + ")"
		}
		words = append(words, text)
	}
	slices.Sort(words)
	switch section.Coverage {
	case harness.Partial:
		words = append(words, "!partial")
	case harness.NotExposed:
		words = append(words, "!unavailable")
	case harness.Complete:
	}
	return strings.Join(words, " ")
}

func formatItemName(item *harness.Item) string {
	var privacy redact.Privacy
	if item.Fact == "" {
		return item.Name.String() + item.Path.Redact(privacy)
	}
	value := item.Value.String() + item.Path.Redact(privacy) + item.Text.Redact(privacy)
	if item.Number != 0 {
		value = strconv.FormatFloat(item.Number, 'f', -1, 64)
	}
	if value == "" {
		return string(item.Fact)
	}
	return string(item.Fact) + "=" + value
}

// AssertEqual fails the test if actual differs from expected.
func (h *Home) AssertEqual(actual, expected string) {
	h.t.Helper()
	if actual != expected {
		h.t.Fatal("\n  actual: " + actual + "\nexpected: " + expected)
	}
}
