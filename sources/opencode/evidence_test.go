package opencode

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"agentsview/report"
	st "agentsview/sources/sourcetest"
)

// appendLog appends a line of the run "live" with the current time.
func (m v1Machine) appendLog(fields string) {
	m.Append(m.db.LogPath(), "timestamp="+time.Now().UTC().Format(time.RFC3339Nano)+" level=INFO run=live "+fields)
}

// stepClock simulates a forward step of the wall clock, which moves the start times and not the records.
func (m v1Machine) stepClock(offset time.Duration) {
	m.Now = m.Now.Add(offset)
	m.table.Boot = m.table.Boot.Add(offset)
	for i := range m.table.Processes {
		m.table.Processes[i].Started = m.table.Processes[i].Started.Add(offset)
	}
}

func newQuestionStep() st.Fields {
	return st.V1Reply("", st.ToolPart("question", "running", st.Fields{"questions": []st.Fields{{"question": "Which?"}}}, nil))
}

func TestV1TurnSurvivesClockStep(t *testing.T) {
	for _, offset := range []time.Duration{-time.Hour, 10 * time.Minute, 90 * 24 * time.Hour} {
		t.Run(offset.String(), func(t *testing.T) {
			m := newV1Machine(t)
			m.table.Processes[0].Started = time.Now().Add(-time.Minute)
			m.addSession("t", "live", newQuestionStep())
			m.stepClock(offset)
			m.AssertEqual(m.readRows(), "t: awaiting/question Which?")
		})
	}
}

func TestCrashIsInferredFromStartTimeAlone(t *testing.T) {
	m := newV1Machine(t)
	m.table.Processes[0].Started = time.Now().Add(-time.Minute)
	m.addProcess(50, 1, "app", "opencode serve --stdio", m.db.Path)
	m.addSession("logged", "other", st.V1Reply(""))
	m.db.AddV1(session{Title: "unlogged", Messages: messages(st.V1Reply(""))})
	m.db.AddV2(session{Title: "v2", Claimed: true})
	m.stepClock(2 * time.Hour)
	m.AssertEqual(m.readRows(), "logged: ~failed/crashed; unlogged: ~failed/crashed; v2: ~failed/crashed")
}

func TestResumedSessionIgnoresCrashedStep(t *testing.T) {
	m := newV1Machine(t)
	m.table.Processes[0].Started = time.Now().Add(-time.Minute)
	id := m.db.AddV1(session{Title: "t", Age: time.Hour, Messages: messages(newQuestionStep())})
	m.db.AddV1Message(id, time.Now(), newPrompt())
	m.db.LogStep("live", id)
	m.AssertEqual(m.readRows(), "t: working")
}

func TestRenamedHostOwnsItsTurn(t *testing.T) {
	m := newV1Machine(t)
	m.table.Processes[0].Name = "oc"
	m.addSession("t", "live", newQuestionStep())
	m.AssertEqual(m.readRows(), "t: awaiting/question Which?")
}

func TestSlowToolAwaitsItsLoggedRequest(t *testing.T) {
	m := newV1Machine(t)
	m.addSession("t", "live", st.V1Reply("", st.ToolPart("webfetch", "running", nil, nil)))
	m.appendLog("message=asking id=per_1 permission=bash")
	m.AssertEqual(m.readRows(), "t: working Running webfetch")
	m.appendLog("message=asking id=per_2 permission=webfetch")
	m.AssertEqual(m.readRows(), "t: ~awaiting/permission Permission: webfetch")
}

func TestV1RetryLastsUntilNextRequest(t *testing.T) {
	m := newV1Machine(t)
	id := m.addSession("t", "live", st.V1Reply(""))
	for _, step := range []struct {
		fields   string
		expected report.Reason
	}{
		{`message="stream error" small=true`, ""},
		{`message="stream error" small=false`, report.Retrying},
		{`message=stream small=true`, report.Retrying},
		{`message=stream small=false`, ""},
	} {
		m.appendLog(step.fields + " session.id=" + id)
		m.AssertEqual(string(m.ReadSnapshot(Agent()).Sessions[0].Reason), string(step.expected))
	}
}

func TestHostWithoutSupportedDatabaseIsReported(t *testing.T) {
	for _, c := range []struct {
		name       string
		change     func(m v1Machine)
		isReported bool
	}{
		{"start screen", func(v1Machine) {}, false},
		{"no database open", func(m v1Machine) { m.table.Processes[0].Files = nil }, true},
		{"deleted database", func(m v1Machine) { m.table.Processes[0].Files[0].Path += " (deleted)" }, true},
		{"unknown tables", func(m v1Machine) { m.db.MustExec("DROP TABLE project; DROP TABLE session") }, true},
	} {
		for program, newMachine := range map[string]func(*testing.T) v1Machine{"opencode": newV1Machine, "kilo": newKiloMachine} {
			t.Run(program+"/"+c.name, func(t *testing.T) {
				m := newMachine(t)
				m.addSession("t", "live")
				m.db.MustExec("DELETE FROM session")
				m.table.Processes[0].Variables = []string{"HOME=" + m.Dir}
				c.change(m)
				rows := m.readRows() + m.readKiloRows()
				hasProblem := strings.HasSuffix(rows, "! "+program+" unsupported")
				if hasProblem != c.isReported || (rows == "") == c.isReported {
					t.Errorf("rows = %q, expected isReported = %v", rows, c.isReported)
				}
			})
		}
	}
}

func TestV2ClientWithoutServiceIsAuxiliary(t *testing.T) {
	m := newV1Machine(t)
	m.db.AddV2(session{Title: "t", Outcome: "succeeded"})
	m.table.Processes[0].Files = nil
	m.table.Processes[0].Variables = []string{"HOME=" + m.Dir}
	m.table.Locks = nil
	m.AssertEqual(m.readRows(), "t: done")
}

func TestDatabaseNamedByProcessIsRead(t *testing.T) {
	for variable, path := range map[string]string{
		"OPENCODE_DB=other.sqlite": "other.sqlite",
		"OPENCODE_DB=~/data/a.db":  "../../../data/a.db",
		"XDG_DATA_HOME=~/data":     "../../../data/opencode/opencode.db",
	} {
		t.Run(variable, func(t *testing.T) {
			h := st.New(t)
			m := newMachineWithHost(h, h.NewOpenCodeDB(path), "opencode")
			m.addSession("t", "live", newQuestionStep())
			m.table.Processes[0].Variables = []string{"HOME=" + h.Dir, strings.Replace(variable, "~", h.Dir, 1)}
			m.AssertEqual(m.readRows(), "t: awaiting/question Which?")
			m.table.Processes[0].Variables[0] = "HOME=" + h.MakeDirectory("other")
			m.AssertEqual(m.readRows(), "")
		})
	}
}

func TestServiceNamedByProcessIsQueried(t *testing.T) {
	h := st.New(t)
	service := h.StartOpenCodeService("app")
	service.AddQuestion(h.Path("app"), h.NewOpenCodeDB("opencode.db").AddV2(session{Title: "t"}), "Which?")
	service.Unregister()
	h.Write("state/opencode/service.json", service.Registration.With(st.Fields{"pid": 50}).String())
	server := newOpenCodeProcess(h, 50, "serve", "--service")
	server.Variables = append(server.Variables, "XDG_STATE_HOME="+h.Path("state"))
	h.Processes = &st.Recording{Processes: []st.RecordedProcess{server}}
	h.AssertEqual(st.FormatRows(h.ReadSnapshot(Agent())), "t: awaiting/question Which?")
}

func TestWALWithoutSharedIndexIsReadAndUnchanged(t *testing.T) {
	source := st.New(t).NewOpenCodeDB("opencode.db")
	source.AddV2(session{Title: "t", Outcome: "succeeded"})
	h := st.New(t)
	contentsByPath := map[string]string{}
	for _, suffix := range []string{"", "-wal"} {
		data, err := os.ReadFile(source.Path + suffix)
		h.AssertNoError(err)
		path := h.Write(".local/share/opencode/opencode.db"+suffix, string(data))
		contentsByPath[path] = string(data)
	}
	h.AssertEqual(st.FormatRows(h.ReadSnapshot(Agent())), "t: done")

	paths, err := filepath.Glob(h.Path(".local/share/opencode/*"))
	h.AssertNoError(err)
	h.AssertEqual(fmt.Sprint(len(paths)), "2")
	for _, path := range paths {
		data, err := os.ReadFile(path)
		h.AssertNoError(err)
		if string(data) != contentsByPath[path] {
			t.Errorf("%s was modified", path)
		}
	}
}
