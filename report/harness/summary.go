// Package harness defines the harness summary: sections of skills, tools and configuration, each with its coverage.
package harness

import (
	"cmp"
	"slices"
	"strings"

	"agentsview/report"
	"agentsview/report/redact"
)

// A Summary lists the skills, tools and configuration of a session. It holds names and counts, never message text.
type Summary struct {
	Session   report.ID   // empty if only a directory was inspected
	Title     redact.Text // of the session
	Name      redact.Name
	Requested [SectionCount]bool // other sections may be incomplete
	Sections  [SectionCount]Section
	Problems  []report.Problem
}

// IsRequested reports whether any of sections is requested.
func (h *Summary) IsRequested(sections ...SectionKey) bool {
	return slices.ContainsFunc(sections, func(key SectionKey) bool { return h.Requested[key] })
}

// MarkPartial calls Section.MarkPartial on each of sections.
func (h *Summary) MarkPartial(reason PartialReason, sections ...SectionKey) {
	for _, key := range sections {
		h.Sections[key].MarkPartial(reason)
	}
}

// Fail records that file could not be read, and marks sections as partial.
// It replaces any earlier reason, because the user can fix a read error.
func (h *Summary) Fail(file string, err error, sections ...SectionKey) {
	problem := report.NewProblem(file, err)
	problem.Source = h.Name
	if !slices.Contains(h.Problems, problem) {
		h.Problems = append(h.Problems, problem)
	}
	for _, key := range sections {
		h.Sections[key].Coverage = Partial
		h.Sections[key].Reason = toPartialReason(problem.Kind)
	}
}

func toPartialReason(kind report.ProblemKind) PartialReason {
	switch kind {
	case report.Timeout:
		return TimedOut
	case report.Unavailable, report.Unauthorized, report.Unreachable:
		return ServiceUnreadable
	default:
		return FileUnreadable
	}
}

// AddSkillUse counts one use of a skill. The name is empty if it was not recorded.
func (h *Summary) AddSkillUse(name string) {
	skills := &h.Sections[Skills]
	if name != "" {
		skills.Item(name).Uses++
		return
	}
	unnamed := skills.Fact(FactUnknownSkill)
	unnamed.Uses++
	unnamed.Derived = true
}

// CountTodos replaces the Todos section with the count of each status. The text of a todo is never stored.
func (h *Summary) CountTodos(statuses []string) {
	todos := &h.Sections[Todos]
	todos.Clear()
	for _, status := range statuses {
		switch fact := Fact(status); fact {
		case FactPending, FactInProgress, FactCompleted, FactCancelled:
			todos.Fact(fact).Uses++
		default:
			todos.Fact(FactOtherTodos).Uses++
		}
	}
}

// CountTotals returns the numbers of distinct skills and subagents used, and of tool calls.
func (h *Summary) CountTotals() (skills, subagents, calls int) {
	for _, tool := range h.Sections[Tools].Items {
		calls += tool.Uses
	}
	return h.Sections[Skills].countUsed(), h.Sections[Subagents].countUsed(), calls
}

// SortItems returns a copy of the section's items in display order.
func (h *Summary) SortItems(key SectionKey) []*Item {
	items := slices.Clone(h.Sections[key].Items)
	switch key {
	case Skills, Subagents:
		slices.SortStableFunc(items, compareByUsed)
	case Tools:
		slices.SortStableFunc(items, compareByUseCount)
	default:
		slices.SortStableFunc(items, compareByOrigin)
	}
	return items
}

func compareByUsed(a, b *Item) int {
	usedOrder := cmp.Compare(min(b.Uses, 1), min(a.Uses, 1))
	return cmp.Or(usedOrder, compareByOrigin(a, b), compareItemNames(a, b))
}

// compareByOrigin sorts user-defined items first, so that an item limit does not omit them.
// An item of unknown origin is probably built in, and sorts between the two.
func compareByOrigin(a, b *Item) int {
	return cmp.Compare(originRanks[a.Origin], originRanks[b.Origin])
}

// originRanks omits the user-defined origins, whose rank is 0.
var originRanks = map[Origin]int{0: 1, BuiltIn: 2}

func compareByUseCount(a, b *Item) int {
	return cmp.Or(cmp.Compare(b.Uses, a.Uses), compareItemNames(a, b))
}

// compareItemNames puts facts, which have no name, after the named items.
func compareItemNames(a, b *Item) int {
	return cmp.Or(
		cmp.Compare(a.Fact, b.Fact),
		cmp.Compare(strings.ToLower(a.Name.String()), strings.ToLower(b.Name.String())),
		cmp.Compare(a.Name.String(), b.Name.String()),
	)
}

// MergeCatalogs merges the summaries of several agents for one directory. Item.Harnesses lists the agents that have each item.
func MergeCatalogs(summaries []*Summary) *Summary {
	if len(summaries) == 1 {
		return summaries[0]
	}
	merged := &Summary{}
	for _, h := range summaries {
		merged.Requested = h.Requested
		merged.Problems = append(merged.Problems, h.Problems...)
	}
	for key := range SectionCount {
		merged.Sections[key] = mergeSections(summaries, key)
	}
	return merged
}

// mergeSections is partial if any agent's section is, and unavailable only if every agent's is.
func mergeSections(summaries []*Summary, key SectionKey) Section {
	var merged Section
	unavailableCount := 0
	for _, h := range summaries {
		section := &h.Sections[key]
		if section.Coverage == NotExposed {
			unavailableCount++
		}
		if section.Coverage == Partial && merged.Coverage == Complete {
			merged.copyCoverage(section)
		}
		for _, item := range section.Items {
			identity := itemKey{fact: item.Fact, name: item.Name.String() + item.Path.OnDisk()}
			mergedItem := merged.findOrAdd(identity, func() Item { return *item })
			if key != References { // a reference is a single file, so it has a single origin
				mergedItem.Origin |= item.Origin
			}
			if key != Runtime {
				mergedItem.Harnesses = append(mergedItem.Harnesses, h.Name)
			}
		}
	}
	if unavailableCount > 0 && unavailableCount == len(summaries) {
		merged.copyCoverage(&summaries[0].Sections[key])
	}
	return merged
}

// An Item is one row of a section: a named entry, a file, or a fact with its value.
type Item struct {
	Name redact.Name
	Path redact.Path // of a file, or the value of FactWorkspace

	Fact   Fact        // empty for a named entry or a file
	Value  redact.Name // the value of a string fact
	Number float64     // the value of a numeric fact
	Text   redact.Text // of FactBranch

	Status    ItemStatus
	Detail    redact.Name // an agent-specific label, such as a mode, displayed instead of Status
	Origin    Origin
	Uses      int
	Added     int // line counts of a file
	Removed   int
	Derived   bool // inferred, not recorded by the agent
	Harnesses []redact.Name

	DescriptionBytes int // the size of the description that every prompt contains; 0 if unknown
}

// A Fact is the kind of value that an item holds, and its key in JSON.
type Fact string

// The facts whose value is a string.
const (
	FactVersion   Fact = "version" // the item's Name is the agent's label
	FactWorkspace Fact = "workspace"
	FactBranch    Fact = "branch"
	FactAgent     Fact = "agent"
	FactModel     Fact = "model"
	FactMode      Fact = "mode"
	FactApprovals Fact = "approvals"
	FactSandbox   Fact = "sandbox"
)

// The facts whose value is the item's Number.
const (
	FactTokens             Fact = "tokens"
	FactCost               Fact = "cost_usd"
	FactPermissionRequests Fact = "permission_requests"
	FactQuestions          Fact = "questions"
	FactPullRequest        Fact = "pull_request"
)

// The facts whose value is the item's Uses.
const (
	FactUnknownSkill Fact = "unknown_skill"
	FactPending      Fact = "pending"
	FactInProgress   Fact = "in_progress"
	FactCompleted    Fact = "completed"
	FactCancelled    Fact = "cancelled"
	FactOtherTodos   Fact = "other"
)

// The facts whose value is the item's Status.
const (
	FactStatusLine Fact = "status_line"
	FactCodeMode   Fact = "code_mode"
)

// An ItemStatus is the configuration or connection state of an item.
type ItemStatus string

// The statuses of an item.
const (
	ItemConfigured ItemStatus = "configured"
	ItemHookSource ItemStatus = "hook_source" // a configured plugin, which may have hooks
	ItemEnabled    ItemStatus = "enabled"
	ItemDisabled   ItemStatus = "disabled"
	ItemConnected  ItemStatus = "connected"
	ItemFailed     ItemStatus = "failed"
	ItemLinked     ItemStatus = "linked"
	ItemObserved   ItemStatus = "observed"
	ItemUnknown    ItemStatus = "unknown"
)

// An Origin is a bit set of the scopes that define an item.
type Origin uint8

// The origins. Zero is unknown.
const (
	BuiltIn Origin = 1 << iota
	FromUser
	FromProject
	FromPlugin
)

func (i *Item) isEmpty() bool { return i.Fact == "" && i.Name.IsEmpty() && i.Path.IsEmpty() }

// CountChange increments Added or Removed according to the prefix of one diff line.
func (i *Item) CountChange(line string) {
	switch {
	case strings.HasPrefix(line, "+"):
		i.Added++
	case strings.HasPrefix(line, "-"):
		i.Removed++
	}
}
