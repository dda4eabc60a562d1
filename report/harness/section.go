package harness

import (
	"slices"
	"strings"

	"agentsview/report/redact"
)

// A SectionKey names one part of a harness summary.
type SectionKey uint8

// The sections, in display order.
const (
	Runtime SectionKey = iota
	Skills
	Subagents
	Tools
	Plugins
	Hooks
	Integrations
	Agents
	Commands
	References
	Permissions
	MCP
	LSP
	Files
	Todos
	SectionCount
)

var sectionNames = [SectionCount]string{
	"runtime", "skills", "subagents", "tools", "plugins", "hooks", "integrations", "agents", "commands", "references",
	"permissions", "mcp", "lsp", "files", "todos",
}

func (k SectionKey) String() string { return sectionNames[k] }

// ListSectionNames lists every section's name.
func ListSectionNames() []string { return slices.Clone(sectionNames[:]) }

// MaxItems is the maximum number of items in a section.
const MaxItems = 10_000

// A Section holds the items of one SectionKey.
type Section struct {
	Items    []*Item
	Coverage Coverage
	Reason   PartialReason // set unless Coverage is Complete
	Agent    redact.Name   // the label of the agent to which Reason applies
	byKey    map[itemKey]*Item
}

// An itemKey identifies an item within its section.
type itemKey struct {
	fact Fact
	name string
}

// Coverage is the completeness of a section.
type Coverage uint8

// The coverage levels.
const (
	Complete Coverage = iota
	Partial
	NotExposed // the agent lacks the feature or does not record it
)

// A PartialReason explains a partial or unavailable section. The values are agent-independent.
type PartialReason uint8

// The reasons for a partial section.
const (
	FileUnreadable PartialReason = iota + 1
	ServiceUnreadable
	TimedOut
	TooManyItems
	BuiltInsNeedPrompt // the agent records built-in items only at the first prompt
	BuiltInsNeedUse
	OnlySinceFork
	SomeDownloaded
	SomeDefinedExternally // a configuration names a file that is not read
	RunningNotRecorded
	StateUnknown
	SomeUsesUnnamed
	NoTranscript
	OnlyHookSources // the items are plugins, which may or may not have hooks

	// The reasons for an unavailable section.

	NeedsSession
	OnAnotherMachine
	OnlyPaneKnown
	OnlyBuiltInCommands
	NoLanguageServers
	PlanNotRecorded
	AppsStoredInAccount
	NotRecordedByAgent
	NotReadForAgent // the agent's package does not fill the section

	PartialReasonCount
)

// Item returns the item with this name, adding it if necessary.
func (s *Section) Item(name string) *Item {
	return s.findOrAdd(itemKey{name: name}, func() Item { return Item{Name: redact.NewName(name)} })
}

// File is Item for a path.
func (s *Section) File(path string) *Item {
	return s.findOrAdd(itemKey{name: path}, func() Item { return Item{Path: redact.NewPath(path)} })
}

// Fact is Item for a fact.
func (s *Section) Fact(fact Fact) *Item { return s.NamedFact(fact, "") }

// NamedFact is Fact for a fact that can occur several times in a section.
func (s *Section) NamedFact(fact Fact, name string) *Item {
	return s.findOrAdd(itemKey{fact, name}, func() Item { return Item{Fact: fact, Name: redact.NewName(name)} })
}

// findOrAdd never returns nil. It does not store an item that is empty or exceeds MaxItems.
func (s *Section) findOrAdd(key itemKey, create func() Item) *Item {
	key.name = redact.Truncate(key.name, redact.MaxInputBytes)
	existing := s.byKey[key]
	if existing != nil {
		return existing
	}
	item := create()
	if item.isEmpty() {
		return &item
	}
	if len(s.Items) >= MaxItems {
		s.MarkPartial(TooManyItems)
		return &item
	}
	if s.byKey == nil {
		s.byKey = map[itemKey]*Item{}
	}
	key.name = strings.Clone(key.name) // avoids retaining the transcript line
	s.byKey[key] = &item
	s.Items = append(s.Items, &item)
	return &item
}

// Has reports whether the section has an item of this name.
func (s *Section) Has(name string) bool { return s.byKey[itemKey{name: name}] != nil }

// CanonicalizeName returns the name of the item that equals name except for punctuation,
// which tool names replace with underscores. It returns name if there is no such item.
func (s *Section) CanonicalizeName(name string) string {
	if s.Has(name) {
		return name
	}
	for _, item := range s.Items {
		if slices.EqualFunc([]byte(item.Name.String()), []byte(name), matchesToolNameByte) {
			return item.Name.String()
		}
	}
	return name
}

func matchesToolNameByte(original, inToolName byte) bool {
	replaced := inToolName == '_' && !redact.IsAlphanumeric(rune(original))
	return original == inToolName || replaced
}

// Remove deletes the named item unless its Uses is positive.
func (s *Section) Remove(name string) {
	key := itemKey{name: name}
	item := s.byKey[key]
	if item == nil || item.Uses > 0 {
		return
	}
	s.Items = slices.DeleteFunc(s.Items, func(other *Item) bool { return other == item })
	delete(s.byKey, key)
}

// Clear deletes all items and preserves Coverage.
func (s *Section) Clear() {
	s.Items = nil
	s.byKey = nil
}

// MarkPartial sets Coverage to Partial if it is Complete, so the first reason is retained.
func (s *Section) MarkPartial(reason PartialReason) {
	if s.Coverage == Complete {
		s.Coverage = Partial
		s.Reason = reason
	}
}

// MarkUnavailable deletes all items and sets Coverage to NotExposed.
func (s *Section) MarkUnavailable(reason PartialReason) {
	*s = Section{Coverage: NotExposed, Reason: reason}
}

func (s *Section) copyCoverage(from *Section) {
	s.Coverage = from.Coverage
	s.Reason = from.Reason
	s.Agent = from.Agent
}

// countUsed returns the number of used items, excluding derived ones.
func (s *Section) countUsed() int {
	used := 0
	for _, item := range s.Items {
		if item.Uses > 0 && !item.Derived {
			used++
		}
	}
	return used
}
