package inspect_test

import (
	"context"
	"io/fs"
	"testing"

	"agentsview/report"
	"agentsview/report/harness"
	"agentsview/report/redact"
	"agentsview/sources"
	"agentsview/sources/inspect"
	"agentsview/sources/internal/catalog"
	"agentsview/sources/sourcetest"
)

type scanFunc func(*inspect.Inspection, *inspect.Counter)

// fakeInspector has four skill roots and no configuration.
type fakeInspector struct {
	sourcetest.FakeAgent
	systemDirectory string
	scan            scanFunc
}

var _ inspect.Inspector = fakeInspector{}

func (f fakeInspector) CatalogRoots() []catalog.Root {
	newRoot := func(base catalog.Base, directory string, origin harness.Origin) catalog.Root {
		root := catalog.NewSkillRoot(base, directory, origin)
		root.Shadowable = true
		return root
	}
	return []catalog.Root{
		newRoot(catalog.EachProject, ".simple/skills", harness.FromProject),
		newRoot(catalog.AgentHome, "skills", harness.FromUser),
		newRoot(catalog.UserHome, ".agents/skills", harness.FromUser),
		newRoot(catalog.Fixed, f.systemDirectory, harness.BuiltIn),
	}
}

func (fakeInspector) Sections() []harness.SectionKey {
	return []harness.SectionKey{harness.Tools, harness.Permissions}
}

func (fakeInspector) ReadConfig(context.Context, *inspect.Inspection) {}

func (f fakeInspector) ScanTranscript(_ context.Context, in *inspect.Inspection, counter *inspect.Counter) {
	if f.scan != nil {
		f.scan(in, counter)
	}
}

// inspectSession inspects one session in the repository "app". The scan function may be nil.
func inspectSession(h *sourcetest.Home, state report.State, scan scanFunc) *harness.Summary {
	h.InitRepository("app", "main")
	h.MakeDirectory(".simple")
	session := report.Session{ID: "one", State: state, Alive: true, Directory: redact.NewPath(h.Path("app"))}
	agent := fakeInspector{
		Name: "simple", Label: "Simple", Homes: sources.Homes{Default: ".simple"},
		OpenCommands: []sources.OpenCommand{{"simple", sources.IDPlaceholder}},
		ListSessions: func([]string) sources.Result {
			return sources.Result{Sessions: []report.Observation{{Session: session}}}
		},
		systemDirectory: h.Path("system"),
		scan:            scan,
	}
	return h.Inspect(agent, &report.Session{ID: "one"}, "app")
}

func TestRootsAndCounterFillSections(t *testing.T) {
	h := sourcetest.New(t)
	for _, skill := range []string{"app/.simple/skills/both", ".simple/skills/both", ".simple/skills/own", ".agents/skills/shared", "system/fixed"} {
		h.Write(skill+"/SKILL.md", "")
	}
	summary := inspectSession(h, report.Working, func(_ *inspect.Inspection, counter *inspect.Counter) {
		counter.AddSkillUse("own")
		counter.AddToolCall("shell")
	})
	filled := map[harness.SectionKey]string{
		harness.Runtime: "branch=main version workspace=app", harness.Skills: "both fixed own*1 shared",
		harness.Tools: "shell*1", harness.Permissions: "permission_requests questions",
	}
	for key := range harness.SectionCount {
		expected, isFilled := filled[key]
		if !isFilled {
			expected = "!unavailable"
		}
		h.AssertEqual(sourcetest.FormatItems(summary, key), expected)
	}
	if origin := summary.Sections[harness.Skills].Item("both").Origin; origin != harness.FromProject {
		t.Errorf("origin of the shadowing skill = %b, expected FromProject", origin)
	}
}

func TestMissingTranscriptIsPartialUnlessIdle(t *testing.T) {
	scanMissing := func(in *inspect.Inspection, _ *inspect.Counter) { in.FailTranscript("", fs.ErrNotExist, harness.Tools) }
	for state, expected := range map[report.State]string{report.Idle: "", report.Working: "!partial", report.Unknown: "!partial"} {
		h := sourcetest.New(t)
		h.AssertEqual(sourcetest.FormatItems(inspectSession(h, state, scanMissing), harness.Tools), expected)
	}
}

func TestRequestsArePartialForUnknownState(t *testing.T) {
	h := sourcetest.New(t)
	h.AssertEqual(sourcetest.FormatItems(inspectSession(h, report.Unknown, nil), harness.Permissions), "!partial")
}

func TestPanicMarksAllSectionsPartial(t *testing.T) {
	h := sourcetest.New(t)
	summary := inspectSession(h, report.Working, func(*inspect.Inspection, *inspect.Counter) { panic("scan failed") })
	for key := range harness.SectionCount {
		h.AssertEqual(sourcetest.FormatItems(summary, key), "!partial")
	}
}
