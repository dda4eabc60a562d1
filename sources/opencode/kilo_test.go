package opencode

import (
	"os"
	"strings"
	"testing"
	"time"

	"agentsview/report/harness"
	"agentsview/sources/internal/proc"
	"agentsview/sources/panes/herdr"
	st "agentsview/sources/sourcetest"
)

// newKiloMachine is newV1Machine for Kilo.
func newKiloMachine(t *testing.T) v1Machine {
	h := st.New(t)
	return newMachineWithHost(h, h.NewKiloDB(), "kilo")
}

func (m v1Machine) readKiloRows() string { return st.FormatRows(m.ReadSnapshot(Kilo())) }

func TestKiloStates(t *testing.T) {
	suggestion := st.ToolPart("suggest", "running", st.Fields{"suggest": st.Secret}, nil)
	plan := st.V1Reply("tool-calls", st.ToolPart("plan_exit", "completed", nil, nil))
	allowed := st.ToolPart("demo_slow", "running", nil, st.KiloApproval())
	server := st.ToolPart("background_process", "running", st.Fields{"command": "npm start"}, st.Fields{})
	for _, c := range []struct {
		name             string
		history          []st.Fields
		expected, killed string
	}{
		{"asking", messages(st.V1Reply("", st.ToolPart("demo_slow", "running", nil, nil))), "~awaiting/permission Permission: demo_slow", "failed/crashed"},
		{"shell asking", messages(st.V1Reply("", server)), "~awaiting/permission Permission: background_process npm start", "failed/crashed"},
		{"allowed", messages(st.V1Reply("", allowed)), "working Running demo_slow", "failed/crashed"},
		{"suggestion", messages(st.V1Reply("", st.TextPart("Fixed."), suggestion)), "done Fixed.", "done Fixed."},
		{"suggestion during work", messages(st.V1Reply("", allowed, suggestion)), "working Running demo_slow", "failed/crashed"},
		{"plan", messages(plan), "~awaiting/question A plan is ready", "done"},
		{"plan answered", messages(plan, newPrompt(), st.V1Reply("")), "working", "failed/crashed"},
	} {
		t.Run(c.name, func(t *testing.T) {
			m := newKiloMachine(t)
			m.addSession("t", "live", c.history...)
			m.db.LogRequest("live")
			m.Now = m.Now.Add(5 * time.Minute)
			m.AssertEqual(m.readKiloRows(), "t: "+c.expected)
			m.table.Processes = nil
			m.table.Locks = nil
			m.AssertEqual(m.readKiloRows(), "t: "+c.killed)
		})
	}
}

func TestKiloShellRequiresLiveChildOfSession(t *testing.T) {
	m := newKiloMachine(t)
	for _, id := range []string{"41", "42"} {
		call := st.ToolPart("background_process", "completed", st.Fields{"command": "npm start"}, st.Fields{"processID": "bgp_" + id, "status": "running"})
		call["state"].(st.Fields)["output"] = "status: running\npid: " + id + "\ncwd: " + st.Secret
		m.addSession(id, "live", st.V1Reply("tool-calls", call), st.V1Reply("stop"))
	}
	m.table.Processes = append(m.table.Processes, st.RecordedProcess{
		PID: 41, Parent: 40, Name: "npm", Started: time.Now(),
		Variables: []string{"KILO_BACKGROUND_PROCESS_ID=bgp_41", "PATH=/bin"},
	})
	const running = "41: shell 1 running: npm start; 42: done"
	m.AssertEqual(m.readKiloRows(), running)

	child := &m.table.Processes[1]
	child.Variables = []string{"KILO=1", "PATH=/bin"} // an MCP server that has the pid of an old shell
	m.AssertEqual(m.readKiloRows(), "41: done; 42: done")
	child.Variables = nil // macOS hides the environment of a system program without an error
	m.AssertEqual(m.readKiloRows(), running)
	child.Unreadable = true
	m.AssertEqual(m.readKiloRows(), running)

	m.db.MustExec(`UPDATE part SET data=rtrim(data,'}') WHERE instr(data,'bgp_41')`)
	m.AssertEqual(m.readKiloRows(), "41: unknown/unread; 42: done; ! kilo malformed")
}

func TestVariantsMatchOnlyTheirOwnProcesses(t *testing.T) {
	for program, expected := range map[string]string{
		"kilo": "kilo", ".kilo": "kilo", ".kilo-wrapped": "kilo", "kilocode": "kilo", "kilo-linux-x64": "kilo", "kilo-7.7.9": "kilo",
		"opencode": "opencode", "opencode2": "opencode", "opencode.exe": "opencode", ".opencode-wrapp": "opencode", "opencode-v2.2.5": "opencode",
		"kilobyte": "", "kilo2csv": "", "opencode-notify": "", "node": "",
	} {
		actual := ""
		if Kilo().Info().MatchProcess(nil, proc.Process{Name: program}) {
			actual += "kilo"
		}
		if Agent().Info().MatchProcess(nil, proc.Process{Name: program}) {
			actual += "opencode"
		}
		if actual != expected {
			t.Errorf("%s matches %q, expected %q", program, actual, expected)
		}
	}
}

func TestKiloIgnoresOpenCodeDatabase(t *testing.T) {
	m := newKiloMachine(t)
	m.addSession("kilo's", "live", st.V1Reply(""))
	other := m.NewOpenCodeDB("opencode.db")
	other.AddV1(session{Title: "other", Messages: messages(st.V1Reply("stop"))})
	m.Env = append(m.Env, "OPENCODE_DB="+other.Path)
	m.AssertEqual(m.readKiloRows(), "kilo's: working")
	m.AssertEqual(m.readRows(), "other: done")
}

func TestV2TableInKiloDatabaseIsUnsupported(t *testing.T) {
	m := newKiloMachine(t)
	m.addSession("t", "live", st.V1Reply("stop"))
	m.db.AddV2(session{Title: "new"})
	m.AssertEqual(m.readKiloRows(), "t: done; ! kilo unsupported")
}

func TestKiloInHerdrIsOneRow(t *testing.T) {
	m := newKiloMachine(t)
	m.addSession("t", "live", st.V1Reply(""))
	m.AddHerdr(".config/herdr/herdr.sock", &st.Herdr{
		Agents:    []st.Fields{m.NewHerdrAgent("p1", "kilo", "working", nil)},
		Processes: map[string]st.Fields{"w1:p1": {"foreground_processes": []st.Fields{{"pid": 40, "name": "kilo"}}}},
	})
	snapshot := m.ReadSourceSnapshot(herdr.NewSource([]string{"kilo"}), Kilo())
	m.AssertEqual(st.FormatRows(snapshot), "t: working")
	m.AssertEqual(snapshot.Sessions[0].Pane.ID.String(), "w1:p1")
}

func TestKiloHarness(t *testing.T) {
	m := newKiloMachine(t)
	for path, skill := range map[string]string{".config/kilo": "user", "app/.kilo": "new", "app/.kilocode": "old", ".config/opencode": "foreign"} {
		m.Write(path+"/skills/s/SKILL.md", "---\nname: "+skill+"\n---\n"+st.Secret)
	}
	m.Write("app/kilo.jsonc", `{"mcp": {"docs": {}}}`)
	m.Write("app/opencode.json", `{"mcp": {"shared": {}}}`)
	m.Env = append(m.Env, `KILO_CONFIG_CONTENT={"mcp":{"inline":{}}}`, `OPENCODE_CONFIG_CONTENT={"mcp":{"foreign":{}}}`)
	m.addSession("t", "live", st.V1Reply("stop", st.ToolPart("docs_find", "completed", nil, nil)))
	actual := m.Inspect(Kilo(), &m.ReadSnapshot(Kilo()).Sessions[0], "app")
	m.AssertEqual(st.FormatItems(actual, harness.Skills), "kilo-config new old user")
	m.AssertEqual(st.FormatItems(actual, harness.MCP), "docs*1(configured) inline(configured) shared(configured)")
}

func TestKiloCapture(t *testing.T) {
	h := st.Replay(t, "testdata/kilo-7.7.9")
	dump, err := os.ReadFile(h.Path(".local/share/kilo/kilo.sql"))
	h.AssertNoError(err)
	db := h.NewKiloDB()
	db.MustExec(string(dump))
	// A TUI session has no title yet, so its directory names the scenario.
	db.MustExec("UPDATE session SET title=replace(directory,?,'') WHERE title LIKE 'New session%'", h.Path("src")+"/")
	expected := []string{
		"background: shell 1 running: sleep",
		"child-permission: ~awaiting/permission Permission: bash touch",
		"failed: failed/error invalid request",
		"interrupted: done/stopped",
		"killed: ~failed/crashed",
		"permission: ~awaiting/permission Permission: bash touch",
		"plan-ready: ~awaiting/question A plan is ready",
		"question: awaiting/question Which colour?",
		"rich: done All finished.",
		"suggestion: done",
		"tool: working Running sleep",
		"working: working",
	}
	// The mock model repeated " more" a variable number of times before the abort.
	rows := strings.ReplaceAll(st.FormatRows(h.ReadSnapshot(Kilo())), " more", "")
	h.AssertEqual(rows, strings.Join(expected, "; "))
}
