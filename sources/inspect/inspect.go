// Package inspect builds harness summaries from the configuration and the transcripts of agents.
package inspect

import (
	"cmp"
	"context"
	"slices"

	"agentsview/report"
	"agentsview/report/harness"
	"agentsview/report/redact"
	"agentsview/report/usage"
	"agentsview/sources"
	"agentsview/sources/deadline"
	"agentsview/sources/internal/catalog"
	"agentsview/sources/internal/git"
)

// An Inspector is an agent that supports the harness summary. A section that neither
// CatalogRoots nor Sections names is reported as unavailable.
type Inspector interface {
	// CatalogRoots lists the directories that contain skills, agents and commands.
	CatalogRoots() []catalog.Root
	// Sections lists the sections that ReadConfig and ScanTranscript fill. It includes
	// harness.Permissions if the agent's Reader can detect the Awaiting state.
	Sections() []harness.SectionKey
	// ReadConfig runs first, and may add to Inspection.Roots and Inspection.Disabled.
	ReadConfig(context.Context, *Inspection)
	// ScanTranscript runs after the roots are walked, and only if there is a session.
	ScanTranscript(context.Context, *Inspection, *Counter)
}

// An Inspection is the state of one Run, for a session or only a directory. The caller
// sets the first group of fields, and the Inspector may change the second.
type Inspection struct {
	*harness.Summary
	Machine     *sources.Machine
	Homes       []string            // the active home first
	Observation *report.Observation // nil if there is no session
	Directory   string
	DiskOnly    bool // do not query running services

	Version  string // initially the version in the session's record
	requests usage.Set
	Roots    []catalog.Root // initially Inspector.CatalogRoots
	Disabled []string       // files and skill directories to skip under Roots

	checkout    git.Repository
	namesByPath map[string]string // the item name of each catalog file
}

// Section returns the section for key.
func (in *Inspection) Section(key harness.SectionKey) *harness.Section { return &in.Sections[key] }

// Home returns the session's home, or else the active home, or "" if there is neither.
func (in *Inspection) Home() string {
	if in.Observation != nil && in.Observation.Record.Home != "" {
		return in.Observation.Record.Home
	}
	if len(in.Homes) > 0 {
		return in.Homes[0]
	}
	return ""
}

// CheckoutRoot returns the root of the checkout that contains in.Directory, or "".
func (in *Inspection) CheckoutRoot() string { return in.checkout.Root }

// Workspace returns CheckoutRoot, or in.Directory outside a checkout.
func (in *Inspection) Workspace() string { return cmp.Or(in.checkout.Root, in.Directory) }

// Run builds the harness summary. If ctx expires or the Inspector panics, every section is partial.
func Run(ctx context.Context, agent sources.Agent, request Inspection, requested [harness.SectionCount]bool) *harness.Summary {
	summary, err := deadline.RunJob(ctx, func(ctx context.Context) (*harness.Summary, error) {
		in := request // a copy, as the job may still be running after its deadline
		in.Summary = newSummary(agent, in.Observation, requested)
		in.read(ctx, agent)
		return in.Summary, nil
	})
	if err != nil {
		return NewFailedSummary(agent, request.Observation, requested, err)
	}
	return summary
}

// NewFailedSummary returns a summary in which every section is empty and partial. s may be nil.
func NewFailedSummary(agent sources.Agent, s *report.Observation, requested [harness.SectionCount]bool, err error) *harness.Summary {
	summary := newSummary(agent, s, requested)
	for key := range harness.SectionCount {
		summary.Fail("", err, key)
	}
	return summary
}

func newSummary(agent sources.Agent, s *report.Observation, requested [harness.SectionCount]bool) *harness.Summary {
	summary := &harness.Summary{Name: redact.NewName(agent.Info().Name), Requested: requested}
	if s != nil {
		summary.Session = s.ID
	}
	return summary
}

func (in *Inspection) read(ctx context.Context, agent sources.Agent) {
	in.checkout = git.FindRepository(in.Directory)
	if in.Observation != nil {
		in.Version = in.Observation.Record.Version
	}
	var filled []harness.SectionKey
	inspector, isInspector := agent.(Inspector)
	if isInspector {
		filled = in.runInspector(ctx, inspector)
	}
	label := redact.NewName(agent.Info().Label)
	in.describeRuntime(label)
	in.markUnavailable(filled)
	in.countRequests()
	for key := range harness.SectionCount {
		section := in.Section(key)
		section.Agent = cmp.Or(section.Agent, label)
	}
}

// runInspector returns the sections that inspector fills.
func (in *Inspection) runInspector(ctx context.Context, inspector Inspector) []harness.SectionKey {
	in.Roots = slices.Clone(inspector.CatalogRoots())
	filled := slices.Clone(inspector.Sections())
	for _, root := range in.Roots {
		filled = append(filled, root.Sections...)
	}
	inspector.ReadConfig(ctx, in)
	for _, root := range in.Roots {
		in.ReadRoot(ctx, root)
	}
	if in.Observation != nil {
		inspector.ScanTranscript(ctx, in, &Counter{in})
	}
	return filled
}

// markUnavailable marks the sections that are not in filled, so that they are not reported as empty.
func (in *Inspection) markUnavailable(filled []harness.SectionKey) {
	for key := range harness.SectionCount {
		section := in.Section(key)
		switch {
		case in.Observation == nil && slices.Contains(sessionSections, key):
			section.MarkUnavailable(harness.NeedsSession)
		case key != harness.Runtime && section.Coverage != harness.NotExposed && !slices.Contains(filled, key):
			section.MarkUnavailable(harness.NotReadForAgent)
		}
	}
}

// sessionSections are unavailable without a session.
var sessionSections = []harness.SectionKey{harness.Tools, harness.Permissions, harness.Files, harness.Todos}

// NewUnavailableSummary returns the summary of a session whose agent files cannot be read. Only Runtime is filled.
func NewUnavailableSummary(s *report.Observation, requested [harness.SectionCount]bool, reason harness.PartialReason) *harness.Summary {
	in := Inspection{Summary: &harness.Summary{Session: s.ID, Name: s.Harness, Requested: requested}, Observation: s}
	for key := range harness.SectionCount {
		if key != harness.Runtime {
			in.Section(key).MarkUnavailable(reason)
		}
	}
	in.describeRuntime(s.Harness)
	return in.Summary
}

// describeRuntime adds the Runtime facts that are common to all agents.
func (in *Inspection) describeRuntime(label redact.Name) {
	var session report.Session
	if in.Observation != nil {
		session = in.Observation.Session
	} else {
		session.Branch = redact.NewText(in.checkout.ReadBranch())
	}
	runtime := in.Section(harness.Runtime)
	runtime.NamedFact(harness.FactVersion, label.String()).Value = redact.NewName(in.Version)
	workspace := cmp.Or(redact.NewPath(in.Workspace()), session.Directory)
	if !workspace.IsEmpty() {
		runtime.Fact(harness.FactWorkspace).Path = workspace
	}
	if !session.Branch.IsEmpty() {
		runtime.Fact(harness.FactBranch).Text = session.Branch
	}
	if !session.Agent.IsEmpty() {
		runtime.Fact(harness.FactAgent).Value = session.Agent
	}
	if !session.Model.IsEmpty() {
		runtime.Fact(harness.FactModel).Value = session.Model
	}
	var tokenCount int64
	for record := range in.requests.All() {
		tokenCount += record.Sum()
	}
	if tokenCount > 0 {
		runtime.Fact(harness.FactTokens).Number = float64(tokenCount)
	}
	if session.CostUSD > 0 {
		runtime.Fact(harness.FactCost).Number = session.CostUSD
	}
}

func (in *Inspection) countRequests() {
	requests := in.Section(harness.Permissions)
	if requests.Coverage == harness.NotExposed {
		return
	}
	if in.Observation.State == report.Unknown {
		requests.MarkPartial(harness.StateUnknown) // the request counts are unknown, not 0
		return
	}
	in.countPendingRequests(requests.Fact(harness.FactPermissionRequests), report.ForPermission)
	in.countPendingRequests(requests.Fact(harness.FactQuestions), report.ForQuestion)
}

func (in *Inspection) countPendingRequests(count *harness.Item, reason report.Reason) {
	if in.Observation.State == report.Awaiting && in.Observation.Reason == reason {
		count.Number = float64(max(in.Observation.PendingRequestCount, 1))
		count.Derived = in.Observation.Inferred
	}
}

// A Counter accumulates what one session used into the sections of its harness summary.
type Counter struct{ inspection *Inspection }

// NewCounter returns a Counter that writes to inspection.
func NewCounter(inspection *Inspection) *Counter { return &Counter{inspection} }

// AddToolCall counts one call of a tool.
func (c *Counter) AddToolCall(tool string) { c.inspection.Section(harness.Tools).Item(tool).Uses++ }

// AddMCPCall counts one call to an MCP server. The server may be spelled as
// in a tool name, with underscores in place of punctuation.
func (c *Counter) AddMCPCall(server string) {
	servers := c.inspection.Section(harness.MCP)
	servers.Item(servers.CanonicalizeName(server)).Uses++
}

// AddSkillUse counts one use of a skill. The name is empty if it was not recorded.
func (c *Counter) AddSkillUse(name string) { c.inspection.AddSkillUse(name) }

// AddSubagentUse counts one run of a subagent.
func (c *Counter) AddSubagentUse(name string) {
	c.inspection.Section(harness.Subagents).Item(name).Uses++
}

// AddCommandUse counts one use of a slash command, named without the slash.
func (c *Counter) AddCommandUse(name string) {
	c.inspection.Section(harness.Commands).Item(name).Uses++
}

// AddFileEdit counts one edit of a file. It returns the file's item, to which the caller adds the changed lines.
func (c *Counter) AddFileEdit(path string) *harness.Item {
	file := c.inspection.Section(harness.Files).File(path)
	file.Uses++
	return file
}

// AddRequest counts the tokens of a request once, as the usage command does. The parent of a fork has paid for a copy.
func (c *Counter) AddRequest(record usage.Record) {
	if !record.IsCopy {
		c.inspection.requests.Add(record)
	}
}
