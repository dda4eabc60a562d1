package format

import (
	"strings"
	"testing"
	"time"

	"agentsview/report"
	"agentsview/report/harness"
	"agentsview/report/query"
	"agentsview/report/redact"
)

func newLimitSnapshot(shortPercent, weeklyPercent float64) *report.Snapshot {
	snapshot := newSnapshot("task", report.Working)
	codex := redact.NewName("codex")
	snapshot.Limits = []report.Limit{
		{Harness: codex, Home: redact.NewPath("/acme"), WindowMinutes: 300, UsedPercent: shortPercent, Resets: now.Add(time.Hour), Observed: now},
		{Harness: codex, Home: redact.NewPath("/acme"), WindowMinutes: 10080, UsedPercent: weeklyPercent, Resets: now.Add(48 * time.Hour), Observed: now},
	}
	return snapshot
}

func assertContains(t *testing.T, actual string, expectedParts ...string) {
	t.Helper()
	for _, expected := range expectedParts {
		if !strings.Contains(actual, expected) {
			t.Errorf("%q is not in:\n%s", expected, actual)
		}
	}
}

func TestStatusShowsLimitsFromThreshold(t *testing.T) {
	status := Status{Style: Compact, LimitsFrom: 80}
	assertEqual(t, status.RenderLine(newLimitSnapshot(79.9, 0)), "◐1\n")
	assertEqual(t, status.RenderLine(newLimitSnapshot(80, 100)), "◐1 · codex 7d 100% resets Mon 12:00 · codex 5h 80%\n")
	status.Width = 20
	assertEqual(t, status.RenderLine(newLimitSnapshot(80, 99.9)), "◐1 · codex 7d 99%\n")
}

func TestStatusEscapesLimitsInEveryDialect(t *testing.T) {
	for dialect, expected := range map[Dialect]string{Terminal: "92%", Tmux: "92%", Bash: "92%", Pango: "92%", Zsh: "92%%", AnyPrompt: "92%"} {
		status := Status{Dialect: dialect, Style: Compact, LimitsFrom: 80}
		assertEqual(t, status.RenderLine(newLimitSnapshot(92, 61)), "◐1 · codex 5h "+expected+"\n")
	}
	status := Status{Dialect: AnyPrompt, MayBeZsh: true, Style: Compact, LimitsFrom: 80}
	assertEqual(t, status.RenderLine(newLimitSnapshot(92, 61)), "◐1 · codex 5h 92⁒\n")
}

func TestListHeadingShowsEveryLimit(t *testing.T) {
	assertContains(t, List{}.RenderText(newLimitSnapshot(92, 3)), "0 done\n codex 5h 92% · codex 7d 3%\n")
}

func TestLimitedSessionHasResetTimeInLocalZone(t *testing.T) {
	session := &newSnapshot("task", report.Failed).Sessions[0]
	session.Activity.Resets = now.Add(time.Hour)
	localNow := now.In(time.FixedZone("", 2*60*60))
	assertEqual(t, SummarizeSession(session, redact.Privacy{}, localNow), "rate limit, resets 15:00")
	assertEqual(t, SummarizeSession(session, redact.Privacy{HideErrors: true}, localNow), "resets 15:00")
	assertEqual(t, SummarizeSession(session, redact.Privacy{}, localNow.Add(2*time.Hour)), "rate limit, was reset 15:00")
}

func TestLimitedFilterMatchesOnlyRejectedSessions(t *testing.T) {
	snapshot := newSnapshot("task", report.Done, report.Failed)
	snapshot.Sessions[0].Activity.Resets = now
	filter, err := query.ParseFilter([]string{"s:limited"})
	if err != nil {
		t.Fatal(err)
	}
	matches := snapshot.Filter(func(s *report.Session) bool { return filter.Matches(s, redact.Path{}, nil) }).Sessions
	if len(matches) != 1 || matches[0].ID != "a" {
		t.Errorf("matches = %v, expected only session a", matches)
	}
}

func TestPrivateJSONHasLimitsAndContextWithoutHome(t *testing.T) {
	snapshot := newLimitSnapshot(92, 61)
	snapshot.Sessions[0].ContextPercent = new(0)
	snapshot.Sessions[0].Activity.Resets = now
	actual := encodeList(JSON{Privacy: redact.Privacy{}.Private()}, snapshot, query.ByState)
	assertContains(t, actual, `"context_percent":0,"resets":"2027-01-02T12:00:00Z"`, `{"harness":"codex","home":"[hidden]","window_minutes":300,"used_percent":92,`)
	assertContains(t, JSON{}.EncodeStatus(newSnapshot("")), `"limits":[]`)
}

func TestRowsShowContextFrom70Percent(t *testing.T) {
	snapshot := newRepositorySnapshot(report.Done, report.Done)
	snapshot.Sessions[0].ContextPercent = new(69)
	snapshot.Sessions[1].ContextPercent = new(70)
	assertEqual(t, formatRows(List{}, snapshot), "api|✓ task agent Done 4m|✓ task agent Done ctx 70% 4m")
	assertContains(t, joinWords(stripEscapes(newNarrowScreen(20).RenderFrame(snapshot))), "task 4m", "task 70% 4m")
	assertContains(t, joinWords(Page{}.RenderSession(&snapshot.Sessions[0], harness.Progress{}, now)), "Context 69%")
}

func TestShortScreenKeepsCountsInsteadOfLimits(t *testing.T) {
	assertContains(t, stripEscapes(Screen{Width: 100, Height: 4}.RenderFrame(newLimitSnapshot(92, 61))), "1 working")
}

func TestGaugesShrinkToKeepResetTime(t *testing.T) {
	limits := newLimitSnapshot(92, 61).Limits
	limits[0].Resets = now.Add(100 * time.Minute)
	page := Page{Width: 57, Theme: Theme{ASCII: true}}
	assertEqual(t, page.renderLines(page.formatGauges(limits, now), page.Width),
		" codex 5h  #########.   92%  resets 13:40, in 1h 40m\n codex 7d  ######....   61%  resets Mon 12:00, in 2d\n")
}
