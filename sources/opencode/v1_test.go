package opencode

import (
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	v1 "agentsview/sources/opencode/internal/v1"
	"agentsview/sources/opencode/internal/variant"

	"agentsview/report"
	"agentsview/sources/internal/proc"
	st "agentsview/sources/sourcetest"
)

func TestV1States(t *testing.T) {
	bash := func(metadata st.Fields) st.Fields {
		return st.ToolPart("bash", "running", st.Fields{"command": "make test"}, metadata)
	}
	failure := func(name string) st.Fields {
		return st.V1Reply("none").With(st.Fields{"error": st.Fields{"name": name, "data": st.Fields{"statusCode": 401, "message": st.Secret}}})
	}
	user := st.Fields{"role": "user"}
	for expected, history := range map[string][]st.Fields{
		"idle/new": nil,
		"working":  {user},
		"~awaiting/permission Permission: bash make test": {user, st.V1Reply("", bash(nil))},
		"working Running make test":                       {user, st.V1Reply("", bash(st.Fields{"output": ""})), user},
		"working Running make test ":                      {st.V1Reply("").With(st.Fields{"parts": []st.Fields{bash(nil)}})}, // the user's own !command
		"working Running webfetch":                        {st.V1Reply("", st.ToolPart("webfetch", "running", nil, nil))},
		"working Next.":                                   {st.V1Reply("tool-calls", st.TextPart("Next."), st.ToolPart("read", "completed", nil, nil))},
		"awaiting/question Which?":                        {st.V1Reply("", st.ToolPart("question", "running", st.Fields{"questions": []st.Fields{{"question": "Which?"}}}, nil))},
		"done Fixed.":                                     {st.V1Reply(""), user, st.V1Reply("stop", st.TextPart("Fixed."))},
		"working ":                                        {st.V1Reply("stop", st.TextPart("Fixed.")), user, st.V1Reply("")},
		"done":                                            {st.V1Reply("stop", st.TextPart("Fixed.")), user, st.V1Reply("stop")},
		"done/asked Push?":                                {user, st.V1Reply("stop", st.TextPart("Fixed. *Push?*"))},
		"done/stopped":                                    {st.V1Reply("tool-calls", st.ToolPart("bash", "error", nil, nil))},
		"done/stopped ":                                   {failure("MessageAbortedError")},
		"failed/error authentication":                     {failure("APIError")},
	} {
		t.Run(expected, func(t *testing.T) {
			h := st.New(t)
			db := h.NewOpenCodeDB("opencode.db")
			db.SpawnV1Host("live", "app")
			db.LogStep("live", db.AddV1(session{Title: "t", Messages: history}))
			db.LogRequest("live")
			h.AssertEqual(st.FormatRows(h.ReadSnapshotAfter(3*time.Second, Agent())), "t: "+strings.TrimSpace(expected))
		})
	}
}

func TestV1TurnCrashesWhenOwnerExits(t *testing.T) {
	h := st.New(t)
	db := h.NewOpenCodeDB("opencode.db")
	db.SpawnV1Host("older", "app")
	owner := db.SpawnV1Host("owner", "app")
	open := messages(st.V1Reply(""))
	db.LogStep("owner", db.AddV1(session{Title: "logged", Messages: open}))
	db.AddV1(session{Title: "unlogged", Messages: open})
	db.AddV1(session{Title: "elsewhere", Directory: "web", Messages: open})
	h.AssertEqual(st.FormatRows(h.ReadSnapshotAfter(3*time.Second, Agent())), "elsewhere: ~failed/crashed; logged: working; unlogged: ~working")
	owner.Kill()
	h.AssertEqual(st.FormatRows(h.ReadSnapshotAfter(3*time.Second, Agent())), "elsewhere: ~failed/crashed; logged: ~failed/crashed; unlogged: ~working")
}

func TestV1AndV2ShareADatabase(t *testing.T) {
	h := st.New(t)
	db := h.NewOpenCodeDB("opencode.db")
	for _, title := range []string{"copied", "continued"} {
		db.AddV2(session{ID: db.AddV1(session{Title: title, Age: time.Hour, Messages: messages(st.V1Reply("stop"))}), Title: title})
	}
	db.AddV2(session{Title: "new"})
	db.MustExec("UPDATE session_v2 SET time_updated=(SELECT time_updated FROM session WHERE title='copied') WHERE title='copied'")
	db.MustExec("UPDATE session_v2 SET idle_outcome='failed' WHERE title='continued'")
	h.AssertEqual(st.FormatRows(h.ReadSnapshot(Agent())), "continued: failed/error; copied: done; new: idle/new")
}

func TestInvalidDatabaseFileIsReported(t *testing.T) {
	h := st.New(t)
	h.Write(".local/share/opencode/opencode.db", strings.Repeat(st.Secret, 500))
	h.AssertEqual(st.FormatRows(h.ReadSnapshot(Agent())), "! opencode malformed")
}

// A v1Machine is a home with a fake process table and a fixed clock.
type v1Machine struct {
	*st.Home
	db    *st.OpenCodeDB
	table *st.Recording
}

// newV1Machine has one TUI in the directory app, which has run for a day under the run id "live".
func newV1Machine(t *testing.T) v1Machine {
	h := st.New(t)
	return newMachineWithHost(h, h.NewOpenCodeDB("opencode.db"), variant.OpenCodeName)
}

func newMachineWithHost(h *st.Home, db *st.OpenCodeDB, program string) v1Machine {
	db.LogStep("live", "ses_other")
	log, err := os.Stat(h.Path(db.LogPath()))
	h.AssertNoError(err)
	tui := st.RecordedProcess{
		PID: 40, Name: program, Started: time.Now().Add(-24 * time.Hour),
		Arguments: []string{program},
		Directory: h.MakeDirectory("app"),
		Files: []st.RecordedFile{
			{FD: 3, Path: db.Path},
			{FD: 4, Path: h.Path(db.LogPath()), Offset: log.Size()},
		},
	}
	table := &st.Recording{Processes: []st.RecordedProcess{tui}, Locks: []string{db.Path + "-shm"}, Boot: time.Now().Add(-48 * time.Hour)}
	h.Processes = table
	h.Now = time.Now().Add(10 * time.Second)
	return v1Machine{h, db, table}
}

// addSession stores a session and logs a step of run for it.
func (m v1Machine) addSession(title, run string, history ...st.Fields) string {
	id := m.db.AddV1(session{Title: title, Messages: history})
	m.db.LogStep(run, id)
	return id
}

func (m v1Machine) readRows() string { return st.FormatRows(m.ReadSnapshot(Agent())) }

func newPrompt() st.Fields { return st.Fields{"role": "user"} }

func TestCorruptV1RecordAffectsOnlyItsSession(t *testing.T) {
	const unread = "bad: unknown/unread; good: done; ! opencode "
	for _, c := range []struct{ name, statement, expected string }{
		{"truncated message", `UPDATE message SET data=substr(data,1,40) WHERE session_id=?`, unread + "malformed"},
		{"no message", `UPDATE message SET data=NULL WHERE session_id=?`, unread + "malformed"},
		{"empty object", `UPDATE message SET data='{}' WHERE session_id=?`, unread + "malformed"},
		{"new role", `UPDATE message SET data=json_set(data,'$.role','tool') WHERE session_id=?`, unread + "unsupported"},
		{"truncated part", `UPDATE part SET data='{"type":"to' WHERE session_id=?`, unread + "malformed"},
		{"new status", `UPDATE part SET data='{"type":"tool","state":{"status":"asking"}}' WHERE session_id=?`, unread + "unsupported"},
		{"huge part", `UPDATE part SET data=zeroblob(33<<20) WHERE session_id=?`, unread + "too-large"},
		{"session's time", `UPDATE session SET time_updated='soon' WHERE id=?`, unread + "malformed"},
		{"session's cost", `UPDATE session SET cost='free' WHERE id=?`, "bad: working; good: done"},
		{"count of tokens", `UPDATE message SET data=json_set(data,'$.tokens','many') WHERE session_id=?`, "bad: working; good: done"},
	} {
		t.Run(c.name, func(t *testing.T) {
			m := newV1Machine(t)
			m.db.MustExec(c.statement, m.addSession("bad", "live", st.V1Reply("")))
			m.addSession("good", "live", st.V1Reply("stop"))
			snapshot := m.ReadSnapshot(Agent())
			m.AssertEqual(st.FormatRows(snapshot), c.expected)
			if len(snapshot.Gaps) > 0 {
				t.Errorf("gaps = %v, expected none", snapshot.Gaps)
			}
		})
	}
}

func TestCorruptV1ReplyAffectsOnlyDetails(t *testing.T) {
	m := newV1Machine(t)
	m.addSession("t", "live", st.V1Reply("stop", st.TextPart("Fixed.")))
	m.db.MustExec(`UPDATE part SET data='{"type":"text","te'`)
	m.AssertEqual(m.readRows(), "t: done; ! opencode malformed")
}

func TestUnknownV1FinishReasonIsNotDone(t *testing.T) {
	m := newV1Machine(t)
	m.addSession("a", "live", st.V1Reply("paused"))
	m.addSession("b", "live", st.V1Reply("length"))
	m.addSession("c", "live", st.V1Reply("error"))
	m.AssertEqual(m.readRows(), "a: unknown/paused; b: done; c: failed/error")
}

func TestV1StepIsFoundBeforeManyPrompts(t *testing.T) {
	m := newV1Machine(t)
	for title, count := range map[string]int{"many": 60, "too many": v1.MaxMessages} {
		m.addSession(title, "live", append(messages(st.V1Reply("")), slices.Repeat(messages(newPrompt()), count)...)...)
	}
	m.AssertEqual(m.readRows(), "many: working; too many: unknown/unread; ! opencode too-large")
}

func TestPartialDatabaseFailureProducesGap(t *testing.T) {
	m := newV1Machine(t)
	m.addSession("running", "live", st.V1Reply(""))
	copied := m.addSession("may have moved on in V2", "live", st.V1Reply("stop"))
	m.db.AddV2(session{ID: copied, Claimed: true})
	m.db.MustExec("ALTER TABLE session_v2 DROP COLUMN time_idle")
	snapshot := m.ReadSnapshot(Agent())
	m.AssertEqual(st.FormatRows(snapshot), "running: working; ! opencode malformed")
	if len(snapshot.Gaps) == 0 {
		t.Error("the snapshot has no gap")
	}
}

func TestInvisibleV1OwnerIsNotReportedAsCrashed(t *testing.T) {
	const unread = "t: unknown/unread; ! opencode "
	for _, c := range []struct {
		name     string
		change   func(m v1Machine)
		expected string
	}{
		{"all processes visible", func(v1Machine) {}, "t: ~failed/crashed"},
		{"database not held", func(m v1Machine) { *m.table = st.Recording{} }, "t: failed/crashed"},
		{"another program holds it", func(m v1Machine) { m.table.Processes[0].Name = "sqlite3" }, "t: ~failed/crashed"},
		{"invisible holder", func(m v1Machine) { m.table.Processes = nil }, unread + "unsupported"},
		{"agentsview is the only visible holder", func(m v1Machine) {
			m.table.Processes[0].Process = proc.Process{PID: os.Getpid(), Name: "agentsview"}
		}, unread + "unsupported"},
		{"the machine has restarted since", func(m v1Machine) {
			m.table.Processes = nil
			m.table.Boot = m.Now
		}, "t: ~failed/crashed"},
		{"no process table", func(m v1Machine) { m.table.Err = report.Unsupported }, unread + "unsupported"},
		{"unreadable open files", func(m v1Machine) { m.table.Processes[0].Unreadable = true }, "t: ~working"},
		{"a log that cannot be read", func(m v1Machine) {
			m.AssertNoError(os.Remove(m.Path(st.OpenCodeLogPath)))
			m.MakeDirectory(st.OpenCodeLogPath)
		}, unread + "unreadable"},
		{"a log that has grown past its limit", func(m v1Machine) {
			line := strings.Repeat("x", 1<<20)
			m.Append(st.OpenCodeLogPath, slices.Repeat([]string{line}, v1.MaxLogBytes/len(line)+1)...)
		}, unread + "too-large"},
		{"truncated log", func(m v1Machine) { m.table.Processes[0].Files[1].Offset = 1 << 20 }, unread + "unavailable"},
	} {
		t.Run(c.name, func(t *testing.T) {
			m := newV1Machine(t)
			m.addSession("t", "other", st.V1Reply(""))
			c.change(m)
			m.AssertEqual(m.readRows(), c.expected)
		})
	}
}

func TestV1SinceIsStableWithinState(t *testing.T) {
	m := newV1Machine(t)
	id := m.addSession("t", "live")
	start := time.UnixMilli(time.Now().UnixMilli())
	at := func(second int) time.Time { return start.Add(time.Duration(second) * time.Second) }
	write := func(second int, message st.Fields) {
		m.db.AddV1Message(id, at(second), message)
		m.db.MustExec("UPDATE session SET time_updated=?", at(second).UnixMilli())
	}
	finishStep := func(second int, finish string) {
		m.db.MustExec("UPDATE message SET data=json_set(data,'$.time.completed',?,'$.finish',?) WHERE data->>'finish'=''", at(second).UnixMilli(), finish)
	}
	assertState := func(now int, state report.State, since int) {
		t.Helper()
		m.Now = at(now)
		s := m.ReadSnapshot(Agent()).Sessions[0]
		if s.State != state || !s.Since.Equal(at(since)) {
			t.Fatalf("at %d s it is %v since %v, expected %v since %d s", now, s.State, s.Since.Sub(start), state, since)
		}
	}

	write(1, newPrompt())
	assertState(1, report.Working, 1)
	write(2, st.V1Reply(""))
	assertState(2, report.Working, 1)
	finishStep(3, "tool-calls")
	assertState(3, report.Working, 1)
	write(4, st.V1Reply(""))
	write(5, newPrompt()) // queued
	assertState(5, report.Working, 1)
	finishStep(6, "stop")
	assertState(6, report.Working, 1)
	write(7, st.V1Reply(""))
	assertState(7, report.Working, 1)
	finishStep(8, "stop")
	assertState(8, report.Done, 8)
	m.db.MustExec("UPDATE session SET title='renamed', time_updated=?", at(9).UnixMilli())
	assertState(9, report.Done, 8)
	write(10, newPrompt())
	write(11, st.V1Reply(""))
	assertState(11, report.Working, 10)
	finishStep(12, "stop")
	assertState(12, report.Done, 12)
}

// replayV1 builds the database from its dump, in which paths can be replaced.
func replayV1(t *testing.T, release string) *st.Home {
	h := st.Replay(t, "testdata/"+release)
	dump, err := os.ReadFile(h.Path(".local/share/opencode/opencode.sql"))
	h.AssertNoError(err)
	h.NewOpenCodeDB("opencode.db").MustExec(string(dump))
	return h
}

// Each title names the scenario of its session. One more session is archived.
func TestV1Captures(t *testing.T) {
	expected := []string{
		"aborted: done/stopped",
		"child asking: ~awaiting/permission Permission: bash touch",
		"child working: working Running task",
		"done: done All finished.",
		"edit permission: ~awaiting/permission Permission: write guarded.md",
		"failed: failed/error invalid request",
		"killed asking: ~failed/crashed",
		"killed working: ~failed/crashed",
		"never prompted: idle/new",
		"permission: ~awaiting/permission Permission: bash touch",
		"question behind password: awaiting/question Which colour?",
		"question: awaiting/question Which colour?",
		"retrying: working/retrying",
		"rich: done All finished.",
		"shell running: working Running sleep",
		"tui perm: ~awaiting/permission Permission: bash touch",
		"tui work: working",
		"working: working",
	}
	for _, release := range []string{"1.17.11", "1.19.5"} {
		t.Run(release, func(t *testing.T) {
			h := replayV1(t, release)
			// The mock model repeated " more" a variable number of times before the abort.
			rows := strings.ReplaceAll(st.FormatRows(h.ReadSnapshot(Agent())), " more", "")
			h.AssertEqual(rows, strings.Join(expected, "; "))
		})
	}
}

func TestV1PermissionRequiresLoggedRequest(t *testing.T) {
	m := newV1Machine(t)
	m.Append(st.OpenCodeLogPath, "timestamp=2020-01-01T00:00:00.000Z level=INFO run=live message=asking id=per_0")
	m.addSession("t", "live", newPrompt(), st.V1Reply("", st.ToolPart("read", "running", nil, nil)))
	m.db.LogRequest("other")
	m.AssertEqual(m.readRows(), "t: working Running read")
	m.db.LogRequest("live")
	m.AssertEqual(m.readRows(), "t: ~awaiting/permission Permission: read")
}
