package format

import (
	"cmp"
	"strconv"
	"strings"

	"agentsview/report"
	"agentsview/report/harness"
	"agentsview/report/redact"
	"agentsview/report/schema"
)

type harnessJSON struct {
	Schema   int              `json:"schema"`
	Session  report.ID        `json:"session,omitempty"`
	Harness  string           `json:"harness,omitempty"`
	Used     *harnessTotals   `json:"used,omitempty"`
	Problems []schema.Problem `json:"problems"`
	Sections []harnessSection `json:"sections"`
}

type harnessTotals struct {
	Skills    int `json:"skills"`
	Subagents int `json:"subagents"`
	ToolCalls int `json:"tool_calls"`
}

// A harnessSection is a redacted section, used for both text and JSON.
type harnessSection struct {
	Key          string        `json:"key"`
	Status       sectionStatus `json:"status"`
	Reason       string        `json:"why,omitempty"`
	Items        []harnessItem `json:"items"`
	OmittedCount int           `json:"more,omitempty"`
}

type sectionStatus string

const (
	sectionOK          sectionStatus = "ok"
	sectionNone        sectionStatus = "none"
	sectionPartial     sectionStatus = "partial"
	sectionUnavailable sectionStatus = "unavailable"
)

type harnessItem struct {
	Name      string       `json:"name"`
	Key       harness.Fact `json:"key,omitempty"`
	Value     any          `json:"value,omitempty"` // a string or a number
	Used      bool         `json:"used"`
	Count     int          `json:"count,omitempty"`
	Origin    string       `json:"origin,omitempty"`
	Detail    string       `json:"detail,omitempty"`
	Derived   bool         `json:"derived,omitempty"`
	Harnesses []string     `json:"harnesses,omitempty"`
}

// EncodeHarness returns the summary as JSON.
func (j JSON) EncodeHarness(h *harness.Summary, c HarnessOptions) string {
	result := harnessJSON{
		Schema:   schema.Version,
		Session:  h.Session,
		Harness:  h.Name.String(),
		Problems: newProblemListJSON(h.Problems),
		Sections: []harnessSection{},
	}
	if h.Session != "" && h.Sections[harness.Tools].Coverage != harness.NotExposed {
		skills, subagents, calls := h.CountTotals()
		result.Used = &harnessTotals{skills, subagents, calls}
	}
	for key, view := range c.ListEnabledSections() {
		if view {
			result.Sections = append(result.Sections, c.newSection(h, harness.SectionKey(key), j.Privacy))
		}
	}
	return encodeJSON(result, j.Indent)
}

func (c HarnessOptions) newSection(h *harness.Summary, key harness.SectionKey, p redact.Privacy) harnessSection {
	section := &h.Sections[key]
	view := harnessSection{Key: key.String(), Status: sectionOK, Reason: describePartialReason(section), Items: []harnessItem{}}
	for _, item := range h.SortItems(key) {
		hidden := p.HideText && !item.Text.IsEmpty()
		if !hidden {
			view.Items = append(view.Items, c.newItem(item, key, p))
		}
	}
	if c.Limit > 0 && len(view.Items) > c.Limit {
		view.OmittedCount = len(view.Items) - c.Limit
		view.Items = view.Items[:c.Limit]
	}
	switch {
	case section.Coverage == harness.NotExposed:
		view.Status = sectionUnavailable
	case section.Coverage == harness.Partial:
		view.Status = sectionPartial
	case len(view.Items) == 0:
		view.Status = sectionNone
	}
	return view
}

func (c HarnessOptions) newItem(item *harness.Item, key harness.SectionKey, p redact.Privacy) harnessItem {
	view := harnessItem{
		Name:    joinWords(item.Name.Redact(p), item.Path.Redact(p)),
		Used:    item.Uses > 0,
		Count:   item.Uses,
		Detail:  formatItemDetail(item, key),
		Derived: item.Derived,
	}
	if item.Fact != "" {
		view.Name = describeFact(item, p)
		view.Key = item.Fact
		view.Value = getFactValue(item, p)
	}
	for _, name := range item.Harnesses {
		view.Harnesses = append(view.Harnesses, name.String())
	}
	switch key {
	case harness.Skills, harness.Subagents:
		if c.Provenance {
			view.Origin = formatOrigin(item.Origin, key)
		}
	case harness.Todos:
		view.Used = false // Uses is the number of todos
	case harness.Files:
		view.Count = 0 // one edit may appear in several transcript records
	default:
	}
	return view
}

// getFactValue returns a number or a string, or nil if the value is unknown.
func getFactValue(item *harness.Item, p redact.Privacy) any {
	switch item.Fact {
	case harness.FactTokens, harness.FactCost, harness.FactPermissionRequests, harness.FactQuestions, harness.FactPullRequest:
		return item.Number
	case harness.FactUnknownSkill, harness.FactPending, harness.FactInProgress, harness.FactCompleted, harness.FactCancelled, harness.FactOtherTodos:
		return item.Uses
	case harness.FactStatusLine, harness.FactCodeMode:
		return item.Status
	case harness.FactWorkspace:
		return item.Path.Redact(p)
	case harness.FactBranch:
		return item.Text.Redact(p)
	default:
		if item.Value.IsEmpty() {
			return nil
		}
		return item.Value.Redact(p)
	}
}

var sectionLabels = [harness.SectionCount]struct{ title, none string }{
	harness.Runtime:      {"Runtime", "Nothing is known of the runtime"},
	harness.Skills:       {"Skills", "No skills available"},
	harness.Subagents:    {"Subagents", "No subagents available"},
	harness.Tools:        {"Tool activity", "No tool calls yet"},
	harness.Plugins:      {"Plugins", "No enabled plugins"},
	harness.Hooks:        {"Hooks", "No hooks"},
	harness.Integrations: {"Integrations", "No integrations"},
	harness.Agents:       {"Agents", "No agents available"},
	harness.Commands:     {"Commands", "No commands available"},
	harness.References:   {"References", "No configured references"},
	harness.Permissions:  {"Requests", "No requests"},
	harness.MCP:          {"MCP", "No MCP servers"},
	harness.LSP:          {"LSP", "No language servers"},
	harness.Files:        {"Modified files", "No modified files"},
	harness.Todos:        {"Todos", "No todos"},
}

var partialReasonTemplates = [harness.PartialReasonCount]string{
	harness.FileUnreadable:        "a file could not be read; see doctor",
	harness.ServiceUnreadable:     "its service did not answer; see doctor",
	harness.TimedOut:              "time ran out; raise --timeout",
	harness.TooManyItems:          "it has more than {limit} items",
	harness.BuiltInsNeedPrompt:    "built-in ones show only after a prompt",
	harness.BuiltInsNeedUse:       "built-in ones show only once used",
	harness.OnlySinceFork:         "only since it was forked or reverted",
	harness.SomeDownloaded:        "some are downloaded",
	harness.SomeDefinedExternally: "some are defined in files that are not read",
	harness.RunningNotRecorded:    "{agent} does not record which are running",
	harness.StateUnknown:          "its state is unknown",
	harness.SomeUsesUnnamed:       "the names of some that were used are not recorded",
	harness.NoTranscript:          "its transcript was not found",
	harness.OnlyHookSources:       "{agent} tells only which plugins could have hooks",
	harness.NeedsSession:          "it takes a session",
	harness.OnAnotherMachine:      "it is on another machine",
	harness.OnlyPaneKnown:         "only its pane is known",
	harness.OnlyBuiltInCommands:   "{agent} has only built-in commands",
	harness.NoLanguageServers:     "{agent} uses no language servers",
	harness.PlanNotRecorded:       "{agent} does not record its plan's steps",
	harness.AppsStoredInAccount:   "{agent} keeps its apps with the account",
	harness.NotRecordedByAgent:    "{agent} does not tell",
	harness.NotReadForAgent:       "agentsview does not read this for {agent}",
}

// describePartialReason returns "" for a complete section.
func describePartialReason(section *harness.Section) string {
	replacer := strings.NewReplacer("{agent}", section.Agent.String(), "{limit}", strconv.Itoa(harness.MaxItems))
	return replacer.Replace(partialReasonTemplates[section.Reason])
}

// describeFact returns the display name of a fact, including its value.
func describeFact(item *harness.Item, p redact.Privacy) string {
	value := item.Value.Redact(p)
	switch item.Fact {
	case harness.FactVersion:
		return joinWords(item.Name.String(), value)
	case harness.FactWorkspace:
		return "Workspace " + item.Path.Redact(p)
	case harness.FactBranch:
		return "Branch " + item.Text.Redact(p)
	case harness.FactAgent, harness.FactModel, harness.FactMode, harness.FactApprovals, harness.FactSandbox:
		return capitalizeWord(string(item.Fact)) + " " + value
	case harness.FactTokens:
		return formatThousands(int64(item.Number)) + " tokens used in total"
	case harness.FactCost:
		return "$" + strconv.FormatFloat(item.Number, 'f', 4, 64) + " spent"
	case harness.FactPermissionRequests:
		return Pluralize(int(item.Number), "permission request")
	case harness.FactQuestions:
		return Pluralize(int(item.Number), "question")
	case harness.FactPullRequest:
		return "Pull request #" + strconv.Itoa(int(item.Number))
	case harness.FactUnknownSkill:
		return "Unknown skill"
	case harness.FactStatusLine:
		return "Status line"
	case harness.FactCodeMode:
		return "Code Mode"
	default: // a todo status
		return strconv.Itoa(item.Uses) + " " + string(item.Fact)
	}
}

// formatItemDetail returns the text that follows the name of item.
func formatItemDetail(item *harness.Item, key harness.SectionKey) string {
	switch {
	case key == harness.Tools:
		return Pluralize(item.Uses, "call")
	case item.Added+item.Removed > 0:
		return "+" + strconv.Itoa(item.Added) + " -" + strconv.Itoa(item.Removed)
	case key == harness.References && item.Origin == harness.FromUser:
		return "user"
	case key == harness.References && item.Origin == harness.FromProject:
		return "project"
	case item.Status == harness.ItemHookSource:
		return "configured source"
	}
	return cmp.Or(item.Detail.String(), string(item.Status))
}

// originLabels end in a question mark if the origin is inferred from the file path alone.
var originLabels = [...]struct {
	origin          harness.Origin
	skill, subagent string
}{
	{harness.BuiltIn, "built-in", "built-in base"},
	{harness.FromUser, "user?", "user file?"},
	{harness.FromProject, "project?", "project file?"},
	{harness.FromPlugin, "plugin?", "plugin file?"},
}

func formatOrigin(origin harness.Origin, key harness.SectionKey) string {
	var parts []string
	for _, entry := range originLabels {
		switch {
		case origin&entry.origin == 0:
		case key == harness.Subagents:
			parts = append(parts, entry.subagent)
		default:
			parts = append(parts, entry.skill)
		}
	}
	return cmp.Or(strings.Join(parts, " + "), "source unknown")
}

// formatThousands inserts thousands separators into n.
func formatThousands(n int64) string {
	digits := strconv.FormatInt(n, 10)
	for offset := len(digits) - 3; offset > 0; offset -= 3 {
		digits = digits[:offset] + "," + digits[offset:]
	}
	return digits
}
