package herdr

import (
	"testing"
	"time"

	"agentsview/report"
	"agentsview/report/redact"
	"agentsview/report/track"
	"agentsview/sources"
	"agentsview/sources/claude"
	"agentsview/sources/opencode"
	st "agentsview/sources/sourcetest"
)

const socket = ".config/herdr/herdr.sock"

var source = NewSource([]string{"claude", "opencode"})

func TestAgentsOfAllServersAreListed(t *testing.T) {
	h := st.New(t)
	main := h.AddHerdr(socket, &st.Herdr{Delay: 100 * time.Millisecond, Agents: []st.Fields{
		h.NewHerdrAgent("p1", "goose", "blocked", st.Fields{"terminal_title_stripped": "fix login"}),
		h.NewHerdrAgent("p2", "pi", "working", st.Fields{"screen_detection_skipped": true}),
	}})
	h.AddHerdr(".config/herdr/sessions/work/herdr.sock", &st.Herdr{Agents: []st.Fields{
		h.NewHerdrAgent("p3", "amp", "idle", nil), h.NewHerdrAgent("p4", "kimi", "dozing", nil),
	}})
	h.Write(".config/herdr/sessions/dead/herdr.sock", "")
	r := h.ReadSourceSnapshot(source)
	h.AssertEqual(st.FormatRows(r), "amp: ~idle; fix login: ~awaiting; kimi: ~unknown/dozing; pi: working")
	pane := r.Sessions[0].Pane
	h.AssertEqual(pane.ID.String()+" "+pane.Workspace.Redact(redact.Privacy{})+" "+pane.Tab.Redact(redact.Privacy{}), "w1:p1 api review")
	h.AssertEqual(main.Requests(), "agent.list tab.list workspace.list")
}

func TestListSessionsRequestsNoLabels(t *testing.T) {
	h := st.New(t)
	server := h.AddHerdr(socket, &st.Herdr{Agents: []st.Fields{h.NewHerdrAgent("p1", "pi", "working", nil)}})
	source.NewReader(h.Machine(0)).ListSessions(t.Context(), sources.Query{})
	h.AssertEqual(server.Requests(), "agent.list")
}

func TestAgentSuppliesStateAndHerdrSuppliesPane(t *testing.T) {
	h := st.New(t)
	byID, byPID := h.AddClaude(st.Claude{Title: "by id", Status: "shell"}), h.AddClaude(st.Claude{Title: "by pid", Status: "busy"})
	db := h.NewOpenCodeDB("opencode.db")
	child := db.AddV2(st.OpenCodeSession{Parent: db.AddV2(st.OpenCodeSession{Title: "by directory", Outcome: "succeeded"}), Outcome: "succeeded"})
	foreground := func(pid int, argv ...string) st.Fields {
		return st.Fields{"foreground_processes": []st.Fields{{"pid": pid, "name": argv[0], "argv": argv}}}
	}
	h.AddHerdr(socket, &st.Herdr{
		Agents: []st.Fields{
			h.NewHerdrAgent("p1", "claude", "working", st.Fields{"agent_session": st.Fields{"agent": "claude", "kind": "id", "value": byID.ID}}),
			h.NewHerdrAgent("p2", "claude", "idle", nil), h.NewHerdrAgent("p3", "opencode", "done", nil),
			h.NewHerdrAgent("p4", "opencode", "idle", nil), h.NewHerdrAgent("p5", "opencode", "done", nil),
			h.NewHerdrAgent("p6", "claude", "blocked", st.Fields{"name": "in a container"}),
		},
		Processes: map[string]st.Fields{
			"w1:p2": foreground(byPID.PID, "claude"), "w1:p4": foreground(1, "opencode", "attach", "--session", child),
			"w1:p5": foreground(2, "opencode", "attach", "--session=ses_forgotten"),
		},
	})
	r := h.ReadSourceSnapshot(source, claude.Agent(), opencode.Agent())
	h.AssertEqual(st.FormatRows(r), "by directory: done; by id: shell; by pid: working; in a container: ~awaiting")
	for _, s := range r.Sessions {
		h.AssertEqual(s.Pane.ID.String(), map[string]string{"by id": "w1:p1", "by pid": "w1:p2", "in a container": "w1:p6"}[s.Title.Redact(redact.Privacy{})])
	}
}

func TestServerFailureIsReported(t *testing.T) {
	reply := func(text string) *st.Herdr { return &st.Herdr{RawResponses: map[string]string{"agent.list": text}} }
	for name, c := range map[string]struct {
		server   *st.Herdr
		expected string
	}{
		"error":          {reply(`{"id":"1","error":{"code":"server_unavailable"}}`), "unavailable"},
		"old":            {reply(`{"id":"","error":{"code":"invalid_request"}}`), "unsupported"},
		"not JSON":       {reply("hello"), "malformed"},
		"renamed list":   {reply(`{"id":"1","result":{"items":[]}}`), "malformed"},
		"renamed fields": {reply(`{"id":"1","result":{"agents":[{"terminal":"t","status":"working"}]}}`), "malformed"},
		"slow":           {&st.Herdr{Delay: time.Minute}, "timeout"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			h := st.New(t)
			if c.server.Delay > 0 {
				h.Timeout = 3 * time.Second
			}
			h.AddHerdr(socket, c.server)
			h.AddHerdr("other.sock", &st.Herdr{Agents: []st.Fields{h.NewHerdrAgent("p1", "pi", "working", nil)}})
			h.Env = append(h.Env, "HERDR_SOCKET_PATH="+h.Path("other.sock"))
			r := h.ReadSourceSnapshot(source)
			h.AssertEqual(st.FormatRows(r), "pi: ~working; ! herdr "+c.expected)
			onHealthyServer := r.Sessions[0]
			onHealthyServer.ID = "term_closed"
			onFailedServer := onHealthyServer
			onFailedServer.Home = redact.NewPath(h.Path(socket))
			if !r.IsKnownAbsent(&onHealthyServer) || r.IsKnownAbsent(&onFailedServer) {
				t.Errorf("got gaps %v, expected one for the failed server only", r.Gaps)
			}
		})
	}
}

func TestCorruptRecordIsIsolated(t *testing.T) {
	h := st.New(t)
	h.AddHerdr(socket, &st.Herdr{Agents: []st.Fields{
		h.NewHerdrAgent("p1", "amp", "done", st.Fields{"agent_status": nil}),
		h.NewHerdrAgent("p2", "kimi", "done", st.Fields{"agent_session": 7}),
		h.NewHerdrAgent("p3", "pi", "working", nil),
	}})
	r := h.ReadSourceSnapshot(source)
	h.AssertEqual(st.FormatRows(r), "amp: unknown/unread; kimi: unknown/unread; pi: ~working; ! herdr malformed")
	for terminal, expected := range map[report.ID]bool{"term_p2": false, "term_p4": true} {
		if r.IsKnownAbsent(&report.Session{ID: "its-own-id", Alias: terminal, Source: redact.NewName(name)}) != expected {
			t.Errorf("%s: expected IsKnownAbsent to be %v", terminal, expected)
		}
	}
}

func TestSecondaryRequestFailure(t *testing.T) {
	for _, c := range []struct{ method, code, expected string }{
		{"pane.process_info", "internal_error", "claude: unknown/unread; pi: ~working; ! herdr unavailable"},
		{"pane.process_info", "invalid_request", "claude: unknown/unread; pi: ~working; ! herdr unsupported"},
		{"pane.process_info", "pane_not_found", "pi: ~working"},
		{"tab.list", "internal_error", "claude: ~idle; pi: ~working; ! herdr unavailable"},
	} {
		h := st.New(t)
		h.AddHerdr(socket, &st.Herdr{
			Agents:       []st.Fields{h.NewHerdrAgent("p1", "claude", "idle", nil), h.NewHerdrAgent("p2", "pi", "working", nil)},
			RawResponses: map[string]string{c.method: `{"id":"1","error":{"code":"` + c.code + `"}}`},
		})
		h.AssertEqual(st.FormatRows(h.ReadSourceSnapshot(source)), c.expected)
	}
}

func TestExitedServerIsNotReported(t *testing.T) {
	h := st.New(t)
	h.AddHerdr(socket, &st.Herdr{CloseOnConnect: true})
	m := h.Monitor(0)
	m.Sources = []sources.Source{source}
	h.AssertEqual(st.FormatRows(m.Snapshot(t.Context(), h.Request())), "")
}

func TestPIDAndTitleOverrideStaleID(t *testing.T) {
	h := st.New(t)
	withID := func(agent, id string) st.Fields {
		return st.Fields{"agent_session": st.Fields{"agent": agent, "kind": "id", "value": id}}
	}
	cleared := h.AddClaude(st.Claude{Title: "cleared", Status: "busy"})
	db := h.NewOpenCodeDB("opencode.db")
	earlier := db.AddV2(st.OpenCodeSession{Title: "earlier", Outcome: "succeeded"})
	db.AddV2(st.OpenCodeSession{Title: "shown", Outcome: "succeeded"})
	h.AddHerdr(socket, &st.Herdr{
		Agents: []st.Fields{
			h.NewHerdrAgent("p1", "claude", "working", withID("claude", "before-the-clear")),
			h.NewHerdrAgent("p2", "opencode", "done", withID("opencode", earlier).With(st.Fields{"terminal_title": "OC | shown"})),
		},
		Processes: map[string]st.Fields{"w1:p1": {"foreground_processes": []st.Fields{{"pid": cleared.PID, "name": "claude"}}}},
	})
	r := h.ReadSourceSnapshot(source, claude.Agent(), opencode.Agent())
	h.AssertEqual(st.FormatRows(r), "cleared: working; earlier: done; shown: done")
	for _, s := range r.Sessions {
		h.AssertEqual(s.Pane.ID.String(), map[string]string{"cleared": "w1:p1"}[s.Title.Redact(redact.Privacy{})])
	}
}

func TestFocusCallsPaneFocus(t *testing.T) {
	h := st.New(t)
	server := h.AddHerdr(socket, &st.Herdr{})
	_, err := Manager{}.Focus(t.Context(), nil, report.Pane{ID: redact.NewName("w1:p1"), Server: h.Path(socket)}, "")
	h.AssertNoError(err)
	h.AssertEqual(server.Requests(), "pane.focus=w1:p1")
}

func TestAgentBehindLauncherIsOneRow(t *testing.T) {
	h := st.New(t)
	session := h.AddClaude(st.Claude{Title: "launched", Status: "busy"})
	foreground := []st.Fields{{"pid": 1, "name": "node"}, {"pid": session.PID, "name": "MainThread"}}
	h.AddHerdr(socket, &st.Herdr{
		Agents:    []st.Fields{h.NewHerdrAgent("p1", "claude", "working", nil)},
		Processes: map[string]st.Fields{"w1:p1": {"foreground_processes": foreground}},
	})
	snapshot := h.ReadSourceSnapshot(source, claude.Agent())
	h.AssertEqual(st.FormatRows(snapshot), "launched: working")
	h.AssertEqual(snapshot.Sessions[0].Pane.ID.String(), "w1:p1")
}

func TestSequencesDistinguishTurnsAndRequests(t *testing.T) {
	tracker := track.NewTracker(time.Now())
	for i, step := range []struct {
		status, expectedChange string
		fields                 st.Fields
	}{
		{"idle", "", st.Fields{"state_change_seq": 1}},
		{"blocked", "awaiting", st.Fields{"state_change_seq": 3}},
		{"blocked", "", st.Fields{"state_change_seq": 3}},
		{"blocked", "awaiting", st.Fields{"state_change_seq": 5}},
		{"done", "done", st.Fields{"state_change_seq": 7, "completion_seq": 7}},
		{"idle", "", st.Fields{"state_change_seq": 7, "completion_seq": 7}},
		{"idle", "done", st.Fields{"state_change_seq": 9, "completion_seq": 9}},
		{"idle", "idle", st.Fields{"state_change_seq": 9}},
	} {
		h := st.New(t)
		h.AddHerdr(socket, &st.Herdr{Agents: []st.Fields{h.NewHerdrAgent("p1", "pi", step.status, step.fields)}})
		actualChange := ""
		for _, change := range tracker.Next(h.ReadSourceSnapshot(source)).Changes {
			actualChange += change.Session.State.String()
		}
		if actualChange != step.expectedChange {
			t.Errorf("step %d: got the change %q, expected %q", i, actualChange, step.expectedChange)
		}
	}
}
