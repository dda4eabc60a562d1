package codex

import (
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"agentsview/report"
	"agentsview/report/redact"
	"agentsview/sources"
	"agentsview/sources/internal/proc"
	st "agentsview/sources/sourcetest"
)

// A capture is a recording of the real Codex running against a scripted model.
// Each session has its own directory, named after its scenario.
type capture struct {
	*st.Home
	t     *testing.T
	table *st.Recording
}

// neverPrompted is the key of the only session without a recorded directory.
const neverPrompted = "."

// getExpectedStates returns the scripted states by directory. The sessions in other directories have ended.
func getExpectedStates() map[string]string {
	return map[string]string{
		neverPrompted:       "idle/new",
		"approval":          "~awaiting/permission",
		"async-question":    "working",
		"background":        "shell",
		"exec-working":      "working",
		"failed":            "failed/error",
		"idle":              "done",
		"interrupted":       "done/stopped",
		"own-approval":      "~awaiting/permission",
		"own-background":    "shell",
		"plan-ready":        "done",
		"question":          "awaiting/question",
		"subagent":          "working/subagent",
		"subagent-approval": "~awaiting/permission",
		"tui-killed":        "working",
		"tui-quit":          "done",
		"working":           "working",
	}
}

func loadCapture(t *testing.T) capture {
	t.Helper()
	h := st.Replay(t, "testdata/0.177.4")
	table, _ := h.Processes.(*st.Recording)
	return capture{Home: h, t: t, table: table}
}

func (c capture) newReader(home string) sources.Reader {
	return Agent().NewReader(c.Machine(0), []string{c.Path(home)})
}

func getDirectoryName(s *report.Session) string { return filepath.Base(s.Directory.OnDisk()) }

func formatState(s *report.Session) string {
	state := strings.TrimSuffix(s.State.String()+"/"+string(s.Reason), "/")
	if s.Inferred {
		return "~" + state
	}
	return state
}

// findSession takes a snapshot and returns the session in directory.
func (c capture) findSession(directory string) *report.Session {
	c.t.Helper()
	sessions := c.ReadSnapshot(Agent()).Sessions
	for i := range sessions {
		if getDirectoryName(&sessions[i]) == directory {
			return &sessions[i]
		}
	}
	c.t.Fatal("no session in directory ", directory)
	return nil
}

// findRolloutPath returns the rollout of the session in directory.
func (c capture) findRolloutPath(directory string) string {
	c.t.Helper()
	path, err := findRollout(c.Path(".codex"), string(c.findSession(directory).ID), c.Now, c.Now)
	c.AssertNoError(err)
	return path
}

func (c capture) findProcess(predicate func(st.RecordedProcess) bool) *st.RecordedProcess {
	return &c.table.Processes[slices.IndexFunc(c.table.Processes, predicate)]
}

func (c capture) findDaemon() *st.RecordedProcess {
	return c.findProcess(func(p st.RecordedProcess) bool { return slices.Contains(p.Arguments, "--managed-daemon") })
}

// assertStates compares a snapshot with getExpectedStates, overridden by changes, and with the expected problems.
func (c capture) assertStates(changes map[string]string, problems ...report.ProblemKind) {
	c.t.Helper()
	states := getExpectedStates()
	maps.Copy(states, changes)
	snapshot := c.ReadSnapshot(Agent())
	for i := range snapshot.Sessions {
		s := &snapshot.Sessions[i]
		directory := getDirectoryName(s)
		if formatState(s) != states[directory] {
			c.t.Errorf("state of %s is %s, expected %q", directory, formatState(s), states[directory])
		}
		delete(states, directory)
	}
	if len(states) > 0 {
		c.t.Errorf("missing sessions: %v", states)
	}
	c.assertProblems(snapshot, problems...)
}

func (c capture) assertProblems(snapshot report.Snapshot, expected ...report.ProblemKind) {
	c.t.Helper()
	var kinds []report.ProblemKind
	for _, problem := range snapshot.Problems {
		kinds = append(kinds, problem.Kind)
	}
	if !slices.Equal(slices.Compact(kinds), expected) {
		c.t.Errorf("problems are %v, expected %v", kinds, expected)
	}
}

func TestReplayedStates(t *testing.T) {
	loadCapture(t).assertStates(nil)
}

func TestReplayedDetails(t *testing.T) {
	c := loadCapture(t)
	question := c.findSession("question")
	c.AssertEqual(question.Activity.Question.Redact(redact.Privacy{}), "Which colour?")
	c.AssertEqual(question.Activity.Choices[1].Redact(redact.Privacy{}), "Blue")
	c.AssertEqual(c.findSession("approval").Activity.Permission.Tool.String(), "shell")
	c.AssertEqual(c.findSession("own-background").Activity.Shells[0].Redact(redact.Privacy{}), "sleep")
	c.AssertEqual(c.findSession("subagent").Subagents[0].Agent.String(), "reviewer")

	done := c.findSession("tui-quit")
	c.AssertEqual(done.Title.Redact(redact.Privacy{}), "Mock done")
	c.AssertEqual(done.Activity.Reply.Redact(redact.Privacy{}), "done")
	c.AssertEqual(done.Model.String(), "gpt-6.3-astra")
	c.AssertEqual(strings.Join(done.Open, " "), "codex resume "+string(done.ID))
	if done.ContextTokens != 110 || done.PID != c.findDaemon().PID {
		t.Errorf("ContextTokens is %d and PID is %d", done.ContextTokens, done.PID)
	}
}

func TestActivityFollowsResolvedState(t *testing.T) {
	c := loadCapture(t)
	codexReader := c.newReader(".codex")
	sessions := codexReader.ListSessions(t.Context(), sources.Query{}).Sessions
	sessions = slices.DeleteFunc(sessions, func(s report.Observation) bool { return getDirectoryName(&s.Session) != "approval" })
	sessions[0].SetState(report.Working, "")
	activity := codexReader.LoadDetails(t.Context(), sessions, sources.FieldActivity).Details[0].Activity
	c.AssertEqual(activity.Running.Tool.String(), "shell")
	c.AssertEqual(activity.Permission.Tool.String(), "")
}

func TestMatchProcessRequiresExactName(t *testing.T) {
	for program, expected := range map[string]bool{
		"codex": true, "Codex.exe": true, ".codex-wrapped": true, "codex-x86_64-un": true, "codex-aarch64-a": true,
		"codex-code-mode": false, "codexbar": false, "mycodex": false,
	} {
		if isCodexProcess(nil, proc.Process{Name: program}) != expected {
			t.Errorf("%s: expected %v", program, expected)
		}
	}
}
