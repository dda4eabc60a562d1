// Package demo is a source with a fixed sample, for trying agentsview on a machine with no agents.
package demo

import (
	"context"
	"time"

	"agentsview/report"
	"agentsview/report/redact"
	"agentsview/sources"
)

// NewSource returns the sample sessions, with times relative to startTime. agents supplies their open commands.
func NewSource(agents []sources.Agent, startTime time.Time) sources.Source {
	read := func(_ context.Context, query sources.Query) sources.Result {
		result := sources.Result{Sessions: buildSessions(startTime, query.Ended || query.TimeRange.All), Programs: listPrograms(), Limits: listLimits(startTime)}
		for i := range result.Sessions {
			s := &result.Sessions[i]
			for _, agent := range agents {
				if agent.Info().Name == s.Harness.String() {
					s.Open = agent.Info().OpenCommands[0].Expand(s.ID)
				}
			}
		}
		result.AddNote("", report.DemoData)
		return result
	}
	return sources.Source{
		Name:        sources.DemoSource,
		NewReader:   func(*sources.Machine) sources.Reader { return sources.ListFunc(read) },
		ListUsage:   func() map[string]*sources.UsageResult { return buildUsage(startTime) },
		FillSummary: fillSummary,
	}
}

func listPrograms() []report.Program {
	return []report.Program{
		{Name: redact.NewName("opencode"), Label: redact.NewName("OpenCode"), Version: redact.NewName("2.2.5"), Auto: report.AutoOff},
		{Name: redact.NewName("claude"), Label: redact.NewName("Claude Code"), Version: redact.NewName("2.1.358")},
		{Name: redact.NewName("codex"), Label: redact.NewName("Codex"), Version: redact.NewName("0.177.4")},
	}
}

func buildSessions(now time.Time, includesEnded bool) []report.Observation {
	newSession := func(harness, id, directory, title string, state report.State, age, stateDuration time.Duration) report.Observation {
		checkout := redact.NewPath("/work/" + directory)
		return report.Observation{Updated: now.Add(-stateDuration),
			ID: report.NewID(id), Harness: redact.NewName(harness), Title: redact.NewText(title), State: state,
			Directory: checkout, Repository: checkout, Branch: redact.NewText("main"), Model: redact.NewName("acme/large"),
			Created: now.Add(-age), Since: now.Add(-stateDuration), Alive: state.IsLive(), ContextTokens: 48200}
	}
	release := newSession("claude", "7c1e04b2-51d6-4a80-9f3e-2b8d6a90c417", "api", "release checklist", report.Done, 50*time.Hour, 26*time.Hour)
	release.Pinned = true
	release.Activity.Reply = redact.NewReply("The release is ready:\n\n- Updated the changelog\n- Tagged and pushed\n\nShall I publish it?")

	database := newSession("opencode", "ses_d2895c02effeJ0DKE7wYctH7Iu", "api", "pick a database", report.Awaiting, 12*time.Minute, 4*time.Minute)
	database.Reason = report.ForQuestion
	database.Agent = redact.NewName("build")
	database.CostUSD = 0.42
	database.Activity.Question = redact.NewText("Postgres or SQLite?")
	database.Activity.Choices = []redact.Text{redact.NewText("Postgres"), redact.NewText("SQLite")}

	login := newSession("claude", "3f1c9a52-7d04-4b6e-9a31-0c5e8d2b7f10", "api", "fix login tests", report.Working, 3*time.Minute, 3*time.Minute)
	login.SetContextWindow(200000)
	login.Activity.Running = report.NewShellUse("Bash", "go test -run Login ./internal/auth", "Run the login tests")
	login.PR = report.PullRequest{Number: 42, State: redact.NewName("open"), Checks: report.ChecksPending}

	layout := newSession("codex", "01a2d768-5984-7a83-809c-51ece575c909", "web", "mobile layout", report.Working, 2*time.Minute, 2*time.Minute)
	layout.ContextTokens = 201600
	layout.SetContextWindow(258400)
	layout.Activity.Reply = redact.NewReply("Adjusting breakpoints")
	explorer := newSession("codex", "01a2d768-64ea-7fc3-8dc0-be0b40ab0432", "web", "find the grid rules", report.Done, time.Minute, 0)
	explorer.Parent = layout.ID
	explorer.Agent = redact.NewName("explorer")

	server := newSession("opencode", "ses_d2895bf36ffeSOib4ViNGgLic7", "web", "development server", report.Shell, 20*time.Minute, 19*time.Minute)
	server.Activity.Shells = []redact.Text{redact.SummarizeCommand("PORT=5173 npm run dev -- --host")}

	sessions := []report.Observation{release, database, login, layout, explorer, server}
	if includesEnded {
		audit := newSession("codex", "01a2d6f1-20b7-7c55-9d12-6f3a8e41b7d0", "api", "audit dependencies", report.Done, 3*time.Hour, 2*time.Hour)
		audit.HasExited = true
		audit.Activity.Reply = redact.NewReply("No dependency has a known vulnerability.")
		upgrade := newSession("claude", "b94d2e60-3c18-4f7a-8e05-71a6c2d9f3b8", "web", "upgrade the bundler", report.Failed, 5*time.Hour, 4*time.Hour)
		upgrade.HasExited = true
		upgrade.Reason = report.Errored
		upgrade.Activity.Failure = report.RateLimitFailure
		sessions = append(sessions, audit, upgrade)
	}
	return sessions
}
