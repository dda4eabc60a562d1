package settings

import (
	"math"

	"agentsview/format"
	"agentsview/report"
	"agentsview/report/harness"
	"agentsview/report/query"
	"agentsview/report/redact"
	"agentsview/sources/remote"
)

const (
	templateKey = "status.template"

	minSidebarWidth, maxSidebarWidth = 10, 200
)

// A setting is one key of the file, with dots between its levels.
type setting struct {
	key string
	field
}

// buildTable lists every setting. A new entry also needs a row in docs/settings.md.
func (s *Settings) buildTable() []setting {
	table := []setting{
		{"$schema", newIgnoredField()},
		{"since", newDurationField(&s.Since)},
		{"status.style", newEnumField(&s.Style, format.Words, format.Compact)},
		{"status.names", newBoolField(func(on bool) { s.Names = on })},
		{templateKey, newParsedField(&s.Template, report.ValueTemplate, parseTemplate)},
		{"status.limitsFrom", newIntegerField(&s.LimitsFrom, 0, math.MaxInt32)},
		{"list.group", newEnumField(&s.Group, query.ByDirectory, query.ByState)},
		{"list.columns", newColumnsField(&s.Columns)},
		{"sidebar.side", newEnumField(&s.Sidebar.Side, report.LeftSide, report.RightSide)},
		{"sidebar.width", newIntegerField(&s.Sidebar.Width, minSidebarWidth, maxSidebarWidth)},
		{"harness.preset", newEnumField(&s.Harness.Preset, format.Minimal, format.Balanced, format.AllSections)},
		{"harness.provenance", newBoolField(func(on bool) { s.Harness.Provenance = on })},
		{"harness.limits.itemsPerSection", newIntegerField(&s.Harness.Limit, 1, format.MaxItemLimit)},
		{"privacy.text", newVisibilityField(&s.Privacy.HideText, "shown")},
		{"privacy.errors", newVisibilityField(&s.Privacy.HideErrors, "summary")},
		{"privacy.commands", newEnumField(&s.Privacy.Commands, redact.CommandsPrograms, redact.CommandsFull)},
		{"privacy.paths", newEnumField(&s.Privacy.Paths, redact.PathsBasename, redact.PathsHidden, redact.PathsFull)},
		{"status.icons.unseen", newIconField(&s.Theme.UnseenIcon)},
		{"hide", newListField(report.ValueFilters, parseFilter, func(filters []query.Filter) { s.Hide = filters })},
		{"notify", newListField(report.ValueChannels, parseChannel, func(channels []report.Channel) { s.Notify = channels })},
		{"notifyCommand", newParsedField(&s.NotifyCommand, report.ValueCommand, parseCommand)},
		{"prices", newPricesField(s.Prices)},
		{"remotes", newListField(report.ValueHosts, newStringParser(remote.IsValidHost), func(hosts []string) { s.Remotes = hosts })},
	}
	for state := range report.State(len(s.Theme.Icons)) {
		table = append(table,
			setting{"status.icons." + state.String(), newIconField(&s.Theme.Icons[state])},
			setting{"status.colors." + state.String(), newColorField(&s.Theme.Colors[state])})
	}
	for section := range harness.SectionCount {
		show := func(on bool) { s.Harness.Overrides[section] = on }
		table = append(table, setting{"harness.sections." + section.String(), newBoolField(show)})
	}
	for _, agent := range s.monitor.Agents {
		setHomes := func(homes []string) { s.Homes[agent.Info().Name] = homes }
		homes := setting{"sources." + agent.Info().Name + ".homes", newListField(report.ValueDirectories, newStringParser(isFullPath), setHomes)}
		table = append(table, s.newEnabledSetting(agent.Info().Name), homes)
	}
	for _, source := range s.monitor.Sources {
		table = append(table, s.newEnabledSetting(source.Name))
	}
	return table
}

func (s *Settings) newEnabledSetting(name string) setting {
	return setting{"sources." + name + ".enabled", newBoolField(func(on bool) { s.Disabled[name] = !on })}
}
