package opencode

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"agentsview/sources/opencode/internal/variant"

	"agentsview/report"
	"agentsview/report/redact"
	"agentsview/sources"
	st "agentsview/sources/sourcetest"
)

func TestExtraHomeIsReadWithItsService(t *testing.T) {
	h := st.New(t)
	h.ExtraHomes = map[string][]string{variant.OpenCodeName: {"~/work/share/opencode"}}
	db := h.NewOpenCodeDB("../../../work/share/opencode/opencode.db")
	db.SpawnV1Host("live", "app")
	db.LogStep("live", db.AddV1(session{Title: "v1", Messages: messages(st.V1Reply(""))}))
	service := h.StartOpenCodeService("app")
	service.AddQuestion(h.Path("app"), db.AddV2(session{Title: "v2"}), "Which?")
	service.Unregister()
	h.Write("work/state/opencode/service.json", service.Registration.String())

	snapshot := h.ReadSnapshot(Agent())
	h.AssertEqual(st.FormatRows(snapshot), "v1: working; v2: awaiting/question Which?")
	for _, s := range snapshot.Sessions {
		if s.OpenIn.Name != "XDG_DATA_HOME" || !s.OpenIn.Value.Equal(redact.NewPath(h.Path("work/share"))) {
			t.Errorf("unexpected OpenIn: %+v", s.OpenIn)
		}
	}
}

func TestV1HostArgumentsDetermineVia(t *testing.T) {
	for command, expected := range map[string]report.Via{
		"opencode":              report.ViaTerminal,
		"opencode --prompt run": report.ViaTerminal,
		"opencode acp":          report.ViaEditor,
		"opencode run acp":      report.ViaSDK,
		"opencode serve":        report.ViaSDK,
		"opencode web":          "",
	} {
		t.Run(command, func(t *testing.T) {
			m := newV1Machine(t)
			host := &m.table.Processes[0]
			host.Arguments = strings.Fields(command)
			host.Terminal = 1
			m.addSession("t", "live", newPrompt(), st.V1Reply(""))
			m.AssertEqual(string(m.ReadSnapshot(Agent()).Sessions[0].Via), string(expected))
			host.Stopped = true
			m.AssertEqual(m.readRows(), "t: awaiting/suspended Resume it with fg")
		})
	}
}

// addProcess adds a process in a terminal, which has these files open.
func (m v1Machine) addProcess(pid, parent int, directory, command string, files ...string) {
	p := st.RecordedProcess{
		PID: pid, Parent: parent, Name: variant.OpenCodeName, Terminal: 1, Started: time.Now().Add(-time.Hour),
		Arguments: strings.Fields(command),
		Directory: m.MakeDirectory(directory),
	}
	for fd, path := range files {
		p.Files = append(p.Files, st.RecordedFile{FD: fd, Path: path})
	}
	m.table.Processes = append(m.table.Processes, p)
}

func TestStandaloneClientOwnsItsTurn(t *testing.T) {
	m := newV1Machine(t)
	m.addProcess(50, 1, "app", "opencode --standalone")
	m.addProcess(51, 50, "app", "opencode serve --stdio --port 0", m.db.Path)
	m.addProcess(60, 1, "web", "opencode --standalone")
	m.addProcess(61, 60, "web", "opencode serve --stdio --port 0", m.db.Path)
	m.db.AddV2(session{Title: "app", Claimed: true})
	m.db.AddV2(session{Title: "web", Directory: "web", Claimed: true})
	m.table.Processes[1].Stopped = true
	m.AssertEqual(m.readRows(), "app: awaiting/suspended Resume it with fg; web: ~working")

	m.addProcess(70, 1, "app", "opencode serve", m.db.Path)
	m.AssertEqual(m.readRows(), "app: ~working; web: ~working")
}

func TestHostOfAnotherDatabaseIsNotAuxiliary(t *testing.T) {
	m := newV1Machine(t)
	m.addSession("t", "live")
	m.addProcess(50, 1, "app", "opencode attach")
	m.addProcess(60, 1, "app", "opencode", m.Path("elsewhere/opencode.db"))
	result := newReader(m.Machine(0), m.Home).ListSessions(t.Context(), sources.Query{})
	m.AssertEqual(fmt.Sprint(result.AuxiliaryPIDs), "[40 50]")
}

func TestV2SessionOpensWithV2Executable(t *testing.T) {
	h := st.New(t)
	h.Env = append(h.Env, "PATH="+h.Path("first")+":"+h.Path("second"))
	install := func(program string) { h.AssertNoError(os.Chmod(h.Write(program, ""), 0o755)) }
	h.NewOpenCodeDB("opencode.db").AddV2(session{ID: "ses_1", Title: "t"})
	open := func() string { return strings.Join(h.ReadSnapshot(Agent()).Sessions[0].Open, " ") }

	install("second/opencode")
	h.Symlink("second/opencode2", "opencode")
	h.AssertEqual(open(), "opencode --session ses_1")
	install("first/opencode")
	h.AssertEqual(open(), "opencode2 --session ses_1")
}

func TestSameIDInTwoHomesHasSeparateDetails(t *testing.T) {
	h := st.New(t)
	homes := []string{h.Path(".local/share/opencode"), h.Path(".local/share/other")}
	for title, path := range map[string]string{"first": "opencode.db", "second": "../other/opencode.db"} {
		h.NewOpenCodeDB(path).AddV1(session{ID: "ses_1", Title: title, Messages: messages(st.V1Reply("stop", st.TextPart(title)))})
	}
	var actual []string
	query := sources.Query{TimeRange: report.TimeRange{All: true}}
	for _, s := range readAllFields(t.Context(), Agent().NewReader(h.Machine(0), homes), query).Sessions {
		actual = append(actual, s.Title.Redact(redact.Privacy{})+":"+s.Activity.Reply.Redact(redact.Privacy{}))
	}
	h.AssertEqual(strings.Join(actual, " "), "first:first second:second")
}
