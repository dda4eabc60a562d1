package demo

import (
	"agentsview/report/harness"
	"agentsview/report/redact"
)

// sampleItems holds the named items of the harness summary.
var sampleItems = []struct {
	section  harness.SectionKey
	name     string
	origin   harness.Origin
	status   harness.ItemStatus
	useCount int
}{
	{harness.Skills, "run-tests", harness.FromProject, "", 2},
	{harness.Skills, "release-notes", harness.FromProject, "", 0},
	{harness.Skills, "code-review", harness.FromUser, "", 0},
	{harness.Subagents, "explorer", harness.BuiltIn, "", 1},
	{harness.Subagents, "reviewer", harness.FromProject, "", 0},
	{harness.Tools, "Read", 0, "", 14},
	{harness.Tools, "Bash", 0, "", 6},
	{harness.Tools, "Edit", 0, "", 3},
	{harness.Plugins, "formatter", harness.FromUser, harness.ItemEnabled, 0},
	{harness.Hooks, "PostToolUse", harness.FromProject, harness.ItemConfigured, 0},
	{harness.Agents, "build", harness.BuiltIn, "", 0},
	{harness.Agents, "plan", harness.BuiltIn, "", 0},
	{harness.Commands, "deploy", harness.FromProject, "", 0},
	{harness.MCP, "postgres", harness.FromProject, harness.ItemConnected, 2},
	{harness.MCP, "browser", harness.FromUser, harness.ItemConfigured, 0},
	{harness.LSP, "gopls", harness.FromProject, harness.ItemConfigured, 0},
}

// fillSummary gives every session the same sections.
func fillSummary(summary *harness.Summary) {
	for key := range harness.SectionCount {
		if key != harness.Runtime {
			summary.Sections[key] = harness.Section{}
		}
	}
	for _, sample := range sampleItems {
		item := summary.Sections[sample.section].Item(sample.name)
		item.Origin = sample.origin
		item.Status = sample.status
		item.Uses = sample.useCount
	}
	summary.Sections[harness.Integrations].Fact(harness.FactStatusLine).Status = harness.ItemConfigured
	summary.Sections[harness.References].File("/work/AGENTS.md").Origin = harness.FromProject
	summary.Sections[harness.Permissions].Fact(harness.FactMode).Value = redact.NewName("default")

	file := summary.Sections[harness.Files].File("/work/CHANGELOG.md")
	file.Uses = 3
	file.Added = 24
	file.Removed = 7
	summary.CountTodos([]string{"completed", "completed", "in_progress", "pending"})
}
