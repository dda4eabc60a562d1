package format

import (
	"encoding/json"
	"html"
	"regexp"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"pgregory.net/rapid"

	"agentsview/report"
	"agentsview/report/harness"
	"agentsview/report/query"
	"agentsview/report/redact"
)

var now = time.Date(2027, 1, 2, 12, 0, 0, 0, time.UTC)

func newSnapshot(title string, states ...report.State) *report.Snapshot {
	snapshot := &report.Snapshot{Now: now}
	for i, state := range states {
		id := string(rune('a' + i))
		snapshot.Sessions = append(snapshot.Sessions, report.Session{
			ID: report.ID(id), Harness: redact.NewName("agent"), Title: redact.NewText(title), State: state, Directory: redact.NewPath("/src/" + id),
			Created: now.Add(-time.Hour), Since: now.Add(-4 * time.Minute), Activity: report.Activity{Reply: redact.NewReply(title + title)},
		})
	}
	return snapshot
}

func assertEqual(t *testing.T, actual, expected string) {
	t.Helper()
	if actual != expected {
		t.Errorf("\n  actual: %q\nexpected: %q", actual, expected)
	}
}

var allStates = []report.State{report.Awaiting, report.Failed, report.Working, report.Shell, report.Done, report.Idle, report.Unknown}

func TestStatusDropsLowestPriorityFirst(t *testing.T) {
	for width, expected := range map[int]string{
		0: "?1 ✗1 ◐1 ▸1 ✓1 ◌1 · pick a database 4m", 36: "?1 ✗1 ◐1 ▸1 ✓1 ◌1 · pick a datab… 4m", 27: "?1 ✗1 ◐1 · pick a data… 4m", 12: "?1 ✗1", 2: "?1",
	} {
		assertEqual(t, Status{Width: width, Style: Compact, Names: true}.RenderLine(newSnapshot("pick a database", allStates...)), expected+"\n")
	}
}

func TestStatusOmitsZeroCountsIfSourceFailed(t *testing.T) {
	snapshot := newSnapshot("", report.Idle)
	assertEqual(t, Status{Style: Compact}.RenderLine(snapshot), "\n")
	assertEqual(t, Status{Style: Words}.RenderLine(snapshot), "0 awaiting input · 0 working · 0 done\n")
	snapshot.Problems = []report.Problem{{Source: redact.NewName("claude"), Kind: report.Timeout}}
	assertEqual(t, Status{Style: Words}.RenderLine(snapshot), "⚠claude\n")
}

func TestDialects(t *testing.T) {
	for dialect, expected := range map[Dialect]string{
		Terminal:  "\x1b[1;33m?1\x1b[0m\x1b[2m · \x1b[0m#S 5% $x <b> \x1b[2m4m\x1b[0m",
		Tmux:      "#[push-default]#[fg=colour16,bg=colour220,bold]?1#[default] · ###[]S 5% $x <b> 4m#[pop-default]",
		Bash:      "\x01\x1b[1;33m\x02?1\x01\x1b[0m\x02\x01\x1b[2m\x02 · \x01\x1b[0m\x02#S 5% $x <b> \x01\x1b[2m\x024m\x01\x1b[0m\x02",
		Zsh:       "%{\x1b[1;33m%}?1%{\x1b[0m%}%{\x1b[2m%} · %{\x1b[0m%}#S 5%% $x <b> %{\x1b[2m%}4m%{\x1b[0m%}",
		AnyPrompt: "?1 · ♯S 5⁒ ＄x <b> 4m",
		Pango:     "?1 · #S 5% $x &lt;b&gt; 4m",
	} {
		assertEqual(t, Status{Renderer: Renderer{Dialect: dialect, Color: true}, Style: Compact, Names: true}.RenderLine(newSnapshot("#S 5% $x <b>", report.Awaiting)), expected+"\n")
	}
}

func TestParseColor(t *testing.T) {
	for text, expected := range map[string]Color{"Yellow": "3", "bright-red": "9", "colour208": "208", "#FF8800": "#ff8800", "256": "", "#f80": "", "red]#(x)": ""} {
		if actual, ok := ParseColor(text); ok != (expected != "") || ok && actual != expected {
			t.Errorf("parsing %q returned %q, %v", text, actual, ok)
		}
	}
}

func TestWideTitlesAreAligned(t *testing.T) {
	snapshot := newSnapshot("日本語 café 🙂 and more", report.Working, report.Working)
	snapshot.Sessions[1].Title, snapshot.Sessions[1].Directory = redact.NewText("plain"), snapshot.Sessions[0].Directory
	assertEqual(t, List{Width: 24}.RenderText(snapshot), " ◐2\n\n a\n  ◐ 日本語 café 🙂…  4m\n  ◐ plain            4m\n")
}

var escapePattern = regexp.MustCompile("\x1b\\[[0-9;]*[mK]")

func TestAllOutputFitsWidth(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		title := rapid.StringOf(rapid.RuneFrom([]rune("ab #$語🚀\u0301…"))).Draw(t, "title")
		snapshot := newSnapshot(title, rapid.SliceOfN(rapid.SampledFrom(allStates), 1, 20).Draw(t, "states")...)
		page := Page{Color: true, Width: rapid.IntRange(1, 130).Draw(t, "width")}
		list := List{Page: page, Group: rapid.SampledFrom([]query.Grouping{query.ByDirectory, query.ByState}).Draw(t, "group")}
		screen := Screen{List: list, Height: rapid.IntRange(1, 40).Draw(t, "height"), Selected: Target{Session: snapshot.Sessions[0].Key()}, ShowsPreview: rapid.Bool().Draw(t, "peek")}
		rows := screen.RenderFrame(snapshot).Rows
		if len(rows) != screen.Height {
			t.Fatalf("row count %d differs from Height", len(rows))
		}
		promptPage := Page{Dialect: AnyPrompt, Width: page.Width}
		all := list.RenderText(snapshot) + List{Page: page, Collapse: true}.RenderText(snapshot) + page.RenderSession(&snapshot.Sessions[0], harness.Progress{}, now) +
			Status{Page: page, Style: Words, Names: true}.RenderLine(snapshot) + Status{Page: promptPage, Style: Compact, Names: true}.RenderLine(snapshot) + strings.Join(rows, "\n")
		for line := range strings.SplitSeq(escapePattern.ReplaceAllString(all, ""), "\n") {
			if widthCondition.StringWidth(line) > page.Width || !utf8.ValidString(line) {
				t.Fatalf("%q exceeds the width or is invalid UTF-8", line)
			}
		}
	})
}

func TestBuiltInGlyphsAreOneCellWide(t *testing.T) {
	for _, glyph := range builtInGlyphs {
		if width := widthCondition.RuneWidth(glyph); width != 1 {
			t.Errorf("%c is %d cells wide", glyph, width)
		}
	}
}

func FuzzEscaping(f *testing.F) {
	for _, seed := range []string{"#[fg=red]#(x)", "$(x) `y` \\u !1", "%F{red}%%", "<b>&amp;", "it's"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, title string) {
		snapshot := newSnapshot(title, report.Awaiting)
		line := func(d Dialect) string {
			return Status{Dialect: d, Style: Compact, Names: true}.RenderLine(snapshot)
		}
		literal := line(Terminal)
		if strings.Count(literal, "\n") != 1 || strings.ContainsAny(line(AnyPrompt), "$`\\%!#") || strings.ContainsAny(line(Pango), "<>") ||
			strings.Contains(strings.ReplaceAll(line(Tmux), "###[]", ""), "#") {
			t.Fatalf("%q is not escaped", title)
		}
		assertEqual(t, strings.ReplaceAll(line(Tmux), "###[]", "#"), literal)
		assertEqual(t, strings.ReplaceAll(line(Zsh), "%%", "%"), literal)
		assertEqual(t, html.UnescapeString(line(Pango)), literal)
		if !json.Valid([]byte(encodeList(JSON{}, snapshot, query.ByDirectory))) || !json.Valid([]byte(Status{Names: true}.RenderWaybar(snapshot))) {
			t.Fatalf("title %q produces invalid JSON", title)
		}
		List{Width: len(title) % 90}.RenderText(snapshot)
		Page{Width: len(title) % 40}.RenderSession(&snapshot.Sessions[0], harness.Progress{}, now)
	})
}

func TestFormatDuration(t *testing.T) {
	for d, expected := range map[time.Duration]string{-time.Hour: "0m", 59 * time.Second: "0m", 59 * time.Minute: "59m", 23 * time.Hour: "23h", 49 * time.Hour: "2d"} {
		assertEqual(t, formatDuration(d), expected)
	}
}
