package format

import (
	"strings"
	"testing"
	"time"

	"agentsview/report"
	"agentsview/report/harness"
	"agentsview/report/redact"
)

// formatRows returns the list without its header, with whitespace collapsed.
func formatRows(l List, snapshot *report.Snapshot) string {
	var rows []string
	for _, row := range strings.Split(strings.TrimSpace(l.RenderText(snapshot)), "\n")[2:] {
		rows = append(rows, joinWords(row))
	}
	return strings.Join(rows, "|")
}

func newRepositorySnapshot(states ...report.State) *report.Snapshot {
	snapshot := newSnapshot("task", states...)
	for i := range snapshot.Sessions {
		s := &snapshot.Sessions[i]
		s.Repository = redact.NewPath("/src/api")
		s.Directory = s.Repository
		s.Branch = redact.NewText("main")
		s.Activity = report.Activity{}
	}
	return snapshot
}

func TestRowsAreSortedByPriorityAndShowTimeInState(t *testing.T) {
	snapshot := newRepositorySnapshot(report.Done, report.Working, report.Done, report.Failed, report.Awaiting)
	snapshot.Sessions[0].Since = time.Time{}
	snapshot.Sessions[2].Unseen = true
	snapshot.Sessions[2].Since = now.Add(-59 * time.Second)
	assertEqual(t, formatRows(List{}, snapshot),
		"api|? task agent Needs input 4m|● task agent Done 59s|✗ task agent Failed 4m|◐ task agent Working 4m|✓ task agent Done")
}

func TestWorktreesAndSubdirectoriesAreGroupedByRepository(t *testing.T) {
	snapshot := newRepositorySnapshot(report.Done, report.Done)
	snapshot.Sessions[1].Directory = redact.NewPath("/src/api/docs")
	assertEqual(t, formatRows(List{}, snapshot), "api|✓ task agent Done 4m|✓ task docs agent Done 4m")

	snapshot.Sessions[1].Directory = redact.NewPath("/src/api-fix")
	snapshot.Sessions[1].Branch = redact.NewText("fix")
	assertEqual(t, formatRows(List{}, snapshot), "api|✓ task main agent Done 4m|✓ task fix agent Done 4m")
	assertEqual(t, formatRows(List{Privacy: redact.Privacy{HideText: true}}, snapshot), "api|✓ a agent Done 4m|✓ b agent Done 4m")
}

func TestNarrowSummaryOmitsStateLabel(t *testing.T) {
	snapshot := newRepositorySnapshot(report.Awaiting, report.Working)
	snapshot.Sessions[0].Activity.Question = redact.NewText("Postgres or SQLite?")
	assertEqual(t, formatRows(List{Width: 80}, snapshot), "api|? task agent Needs input · Postgres or SQLite? 4m|◐ task agent Working 4m")
	assertEqual(t, formatRows(List{Width: 44}, snapshot), "api|? task agent Postgres or SQLite? 4m|◐ task agent Working 4m")
}

func TestSessionShowsPaneLocationAndContextPercentage(t *testing.T) {
	s := &newRepositorySnapshot(report.Done).Sessions[0]
	s.ContextTokens = 50000
	s.SetContextWindow(200000)
	for manager, location := range map[string]string{"tmux": "api:1 auth · tmux %3", "herdr": "api › 1 auth · herdr %3"} {
		s.Pane = report.Pane{Manager: redact.NewName(manager), ID: redact.NewName("%3"), Workspace: redact.NewText("api"), Tab: redact.NewText("1 auth")}
		actual := joinWords(Page{}.RenderSession(s, harness.Progress{}, now))
		for _, expected := range []string{"Repo api", "Context 25% · 50,000 of 200,000 tokens", "Pane " + location} {
			if !strings.Contains(actual, expected) {
				t.Errorf("%q is not in %q", expected, actual)
			}
		}
	}
}

func TestHarnessSortsUserItemsFirstAndMergesEmptySections(t *testing.T) {
	h := &harness.Summary{Session: "one", Title: redact.NewText("fix login")}
	h.Sections[harness.Skills].Item("audit").Origin = harness.BuiltIn
	h.Sections[harness.Skills].Item("bundled")
	h.Sections[harness.Skills].Item("release").Origin = harness.FromProject
	choices := HarnessOptions{Overrides: map[harness.SectionKey]bool{harness.Skills: true, harness.Hooks: true}}
	assertEqual(t, Page{}.RenderHarness(h, choices),
		" Harness · fix login\n No activity yet\n\n Skills\n ○ Available now\n   release\n   bundled\n   audit\n\n No subagents available · No hooks\n")
	private := Page{Privacy: redact.Privacy{HideText: true}}.RenderHarness(h, choices)
	assertEqual(t, strings.Split(private, "\n")[0], " Harness · one")
}

func TestASCIIIconsAreDistinctAndPreserveAlignment(t *testing.T) {
	snapshot := newSnapshot("a title that is too long for its column", allStates...)
	snapshot.Sessions[4].Unseen = true
	snapshot.Problems = []report.Problem{{Source: redact.NewName("claude"), Kind: report.Timeout}}
	theme := Theme{ASCII: true}
	theme.Icons[report.Awaiting] = redact.NewName("🔔")
	page := Page{Theme: theme, Width: 70}
	output := List{Page: page}.RenderText(snapshot)
	all := output + page.RenderSession(&snapshot.Sessions[0], harness.Progress{}, now) + Status{Page: page, Style: Compact, Names: true}.RenderLine(snapshot)
	if !isASCII(all) {
		t.Errorf("not ASCII:\n%s", all)
	}
	if unicodeText := (List{Width: 70}).RenderText(snapshot); len(output) != len([]rune(unicodeText)) {
		t.Errorf("the layouts differ:\n%s\n%s", output, unicodeText)
	}
	icons := map[string]bool{theme.getUnseenIcon(): true, theme.convertGlyphs(problemIcon): true}
	for _, state := range allStates {
		icons[theme.getIcon(state)] = true
	}
	if len(icons) != len(allStates)+2 {
		t.Errorf("duplicate icons: %v", icons)
	}
}
