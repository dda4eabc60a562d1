package gemini_test

import (
	"strings"
	"testing"

	"agentsview/report"
	"agentsview/report/harness"
	"agentsview/report/redact"
	"agentsview/sources/gemini"
	"agentsview/sources/panes/herdr"
	st "agentsview/sources/sourcetest"
)

const captureDirectory = "testdata/0.72.0"

func findByTitle(t *testing.T, r report.Snapshot, title string) *report.Session {
	t.Helper()
	for i := range r.Sessions {
		if r.Sessions[i].Title.Redact(redact.Privacy{}) == title {
			return &r.Sessions[i]
		}
	}
	t.Fatal("no session is titled ", title)
	return nil
}

func TestReplayedStates(t *testing.T) {
	h := st.Replay(t, captureDirectory)
	h.AssertEqual(st.FormatRows(h.ReadSnapshot(gemini.Agent())), strings.Join([]string{
		": ~idle/new",
		"DO:approve: ~awaiting/permission Permission: run_shell_command touch",
		"DO:ask: ~awaiting/question Which colour?",
		"DO:bg: ~shell 1 running: sleep",
		"DO:fail: ~failed/error invalid request",
		"DO:hang: ~done/stopped",
		"DO:hang: ~working",
		"DO:rich: ~done All finished.",
		"DO:sub: ~working/subagent Running invoke_agent",
		"DO:subapprove: ~awaiting/permission Permission: run_shell_command touch",
		"DO:tool: ~working Running sleep",
	}, "; "))
}

func TestReplayedUnrecordedCalls(t *testing.T) {
	h := st.Replay(t, "testdata/0.61.0")
	h.AssertEqual(st.FormatRows(h.ReadSnapshot(gemini.Agent())), strings.Join([]string{
		"DO:ask: ~awaiting",
		"DO:bg: ~shell 1 running: sleep",
		"DO:fail: ~failed/error invalid request",
		"DO:sub: ~working/subagent",
		"DO:subapprove: ~awaiting",
		"DO:tool: ~working",
	}, "; "))
}

func TestReplayedHarness(t *testing.T) {
	h := st.Replay(t, captureDirectory)
	s := findByTitle(t, h.ReadSnapshot(gemini.Agent()), "DO:rich")
	h.AssertEqual(strings.Join(s.Open, " "), "gemini --resume "+string(s.ID))
	summary := h.Inspect(gemini.Agent(), s, "")
	for key, expected := range map[harness.SectionKey]string{
		harness.Skills:    "release-notes*1 !partial",
		harness.Subagents: "helper*1 !partial",
		harness.Commands:  "ship !partial",
		harness.MCP:       "demo*1(configured)",
		harness.Files:     "hello.txt+1-0",
		harness.Todos:     "!unavailable",
	} {
		h.AssertEqual(st.FormatItems(summary, key), expected)
	}
}

func TestHerdrRowIsDeduplicated(t *testing.T) {
	h := st.Replay(t, captureDirectory)
	withoutHerdr := h.ReadSnapshot(gemini.Agent())
	launcher := st.Fields{"pid": findByTitle(t, withoutHerdr, "DO:ask").PID, "name": "node"}
	h.AddHerdr(".config/herdr/herdr.sock", &st.Herdr{
		Agents:    []st.Fields{h.NewHerdrAgent("p1", "gemini", "blocked", nil)},
		Processes: map[string]st.Fields{"w1:p1": {"foreground_processes": []st.Fields{launcher, {"pid": 9999, "name": "node"}}}},
	})
	withHerdr := h.ReadSourceSnapshot(herdr.NewSource([]string{"gemini"}), gemini.Agent())
	h.AssertEqual(st.FormatRows(withHerdr), st.FormatRows(withoutHerdr))
	h.AssertEqual(findByTitle(t, withHerdr, "DO:ask").Pane.ID.String(), "w1:p1")
}

func TestNoSecretIsShown(t *testing.T) {
	h := st.New(t)
	h.FillGemini(st.FixtureOptions{Scale: 1, TranscriptBytes: 10_000})
	h.AssertEqual(st.FormatRows(h.ReadSnapshot(gemini.Agent())),
		"check links 0: ~done All links work.; publish the site 0: ~awaiting/permission Permission: run_shell_command rsync; resize images 0: ~working")
}
