package harness

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"agentsview/report"
	"agentsview/report/redact"
)

// bytesPerToken is the usual ratio for English text.
const bytesPerToken = 4

// An UnusedReport lists the items that a project loads and for which no use was found.
type UnusedReport struct {
	Now          time.Time
	From         time.Time // zero for the entire history
	SessionCount int
	Items        []UnusedItem
	Gaps         []EvidenceGap
	Problems     []report.Problem
}

// IsPartial reports whether an item may be missing, or may have been used.
func (r *UnusedReport) IsPartial() bool { return len(r.Gaps) > 0 || len(r.Problems) > 0 }

// An UnusedItem is a skill, subagent, command or MCP server for which no use was found.
type UnusedItem struct {
	Section           SectionKey
	Name              redact.Name
	Origin            Origin
	Harnesses         []redact.Name // the agents that load it
	DescriptionTokens int           // an estimate; 0 if unknown
	IsConfirmed       bool          // false if an EvidenceGap could hide a use
}

// An EvidenceGap is something that could not be established for one agent.
type EvidenceGap struct {
	Harness redact.Name
	Kind    GapKind
}

// A GapKind is the cause of an EvidenceGap, and its value in JSON.
type GapKind string

// The causes of an EvidenceGap.
const (
	SessionUnreadable  GapKind = "session_unreadable"
	SubagentsUnread    GapKind = "subagents_unread"
	SkillUnnamed       GapKind = "skill_unnamed"
	SubagentUnnamed    GapKind = "subagent_unnamed"
	CommandsUnrecorded GapKind = "commands_unrecorded"
	CatalogIncomplete  GapKind = "catalog_incomplete"
)

// canHideUse reports whether the gap could hide the use of an item in section.
func (k GapKind) canHideUse(section SectionKey) bool {
	switch k {
	case CatalogIncomplete:
		return false
	case SkillUnnamed:
		return section == Skills
	case SubagentUnnamed:
		return section == Subagents
	case CommandsUnrecorded:
		return section == Commands
	default:
		return true
	}
}

// ListUnusedSections returns the sections that an UnusedReport covers, in display order.
func ListUnusedSections() []SectionKey { return []SectionKey{Skills, Subagents, Commands, MCP} }

// Evidence accumulates what the sessions of a project used. The zero value is empty.
type Evidence struct {
	isUsed map[useKey]bool
	gaps   []EvidenceGap
}

// A useKey identifies an item across agents.
type useKey struct {
	section SectionKey
	name    string
}

func newUseKey(section SectionKey, name redact.Name) useKey {
	switch section {
	case Commands: // a model can run a command as a skill, and a user a skill as a command
		return useKey{Skills, name.String()}
	case MCP: // a tool name spells the server with underscores
		return useKey{MCP, strings.Map(replacePunctuation, name.String())}
	default:
		return useKey{section, name.String()}
	}
}

func replacePunctuation(character rune) rune {
	if redact.IsAlphanumeric(character) {
		return character
	}
	return '_'
}

// AddGap records a gap in the evidence of agent.
func (e *Evidence) AddGap(agent redact.Name, kind GapKind) {
	gap := EvidenceGap{agent, kind}
	if !slices.Contains(e.gaps, gap) {
		e.gaps = append(e.gaps, gap)
	}
}

func (e *Evidence) addUse(section SectionKey, name redact.Name) {
	if e.isUsed == nil {
		e.isUsed = map[useKey]bool{}
	}
	e.isUsed[newUseKey(section, name)] = true
}

// AddSession adds the summaries of a session and of those of its subagents whose transcripts were read.
func (e *Evidence) AddSession(root *Summary, subagents ...*Summary) {
	runCount := 0
	for _, summary := range append([]*Summary{root}, subagents...) {
		e.addSummary(summary)
		for _, subagent := range summary.Sections[Subagents].Items {
			runCount += subagent.Uses
		}
	}
	if runCount > len(subagents) {
		e.AddGap(root.Name, SubagentsUnread)
	}
}

func (e *Evidence) addSummary(summary *Summary) {
	// Tools depends only on the transcript, whereas the other sections also depend on the catalogs.
	if summary.Sections[Tools].Coverage != Complete {
		e.AddGap(summary.Name, SessionUnreadable)
	}
	if summary.Sections[Subagents].Reason == SomeUsesUnnamed {
		e.AddGap(summary.Name, SubagentUnnamed)
		e.AddGap(summary.Name, SubagentsUnread)
	}
	for _, fact := range summary.Sections[Runtime].Items {
		if fact.Fact == FactAgent { // a session can run as one of the subagents
			e.addUse(Subagents, fact.Value)
		}
	}
	for _, section := range ListUnusedSections() {
		for _, item := range summary.Sections[section].Items {
			switch {
			case item.Fact == FactUnknownSkill:
				e.AddGap(summary.Name, SkillUnnamed)
			case item.Uses > 0:
				e.addUse(section, item.Name)
			}
		}
	}
}

// FindUnused returns the items of catalogs that have no use, sorted by section and cost, and every gap.
func (e *Evidence) FindUnused(catalogs []*Summary) ([]UnusedItem, []EvidenceGap) {
	var items []UnusedItem
	for _, section := range ListUnusedSections() {
		items = append(items, e.findUnusedInSection(catalogs, section)...)
	}
	slices.SortFunc(e.gaps, func(a, b EvidenceGap) int {
		return cmp.Or(cmp.Compare(a.Harness.String(), b.Harness.String()), cmp.Compare(a.Kind, b.Kind))
	})
	return items, e.gaps
}

func (e *Evidence) findUnusedInSection(catalogs []*Summary, section SectionKey) []UnusedItem {
	var items []UnusedItem
	indexByName := map[redact.Name]int{}
	for _, catalog := range catalogs {
		if catalog.Sections[section].omitsRemovableItems() {
			e.AddGap(catalog.Name, CatalogIncomplete)
		}
		for _, item := range catalog.Sections[section].Items {
			if !item.isRemovable(section) || e.isUsed[newUseKey(section, item.Name)] {
				continue
			}
			index, isListed := indexByName[item.Name]
			if !isListed {
				index = len(items)
				indexByName[item.Name] = index
				items = append(items, UnusedItem{Section: section, Name: item.Name, IsConfirmed: true})
			}
			unused := &items[index]
			unused.Origin |= item.Origin
			unused.Harnesses = append(unused.Harnesses, catalog.Name)
			unused.DescriptionTokens = max(unused.DescriptionTokens, (item.DescriptionBytes+bytesPerToken-1)/bytesPerToken)
			unused.IsConfirmed = unused.IsConfirmed && e.isComplete(catalog.Name, section)
		}
	}
	slices.SortFunc(items, func(a, b UnusedItem) int {
		return cmp.Or(cmp.Compare(b.DescriptionTokens, a.DescriptionTokens), cmp.Compare(a.Name.String(), b.Name.String()))
	})
	return items
}

func (e *Evidence) isComplete(agent redact.Name, section SectionKey) bool {
	return !slices.ContainsFunc(e.gaps, func(gap EvidenceGap) bool { return gap.Harness == agent && gap.Kind.canHideUse(section) })
}

func (s *Section) omitsRemovableItems() bool {
	return s.Coverage == Partial && !slices.Contains([]PartialReason{BuiltInsNeedPrompt, BuiltInsNeedUse, RunningNotRecorded}, s.Reason)
}

// isRemovable reports whether the item is loaded because of a configuration. An MCP server has no Origin.
func (i *Item) isRemovable(section SectionKey) bool {
	isConfigured := section == MCP || i.Origin&^BuiltIn != 0
	return isConfigured && i.Fact == "" && i.Status != ItemDisabled
}
