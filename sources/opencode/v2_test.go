package opencode

import (
	"context"
	"net/http"
	"strings"
	"testing"
	"time"

	"agentsview/report/harness"
	"agentsview/sources"
	st "agentsview/sources/sourcetest"
)

type session = st.OpenCodeSession

func messages(each ...st.Fields) []st.Fields { return each }

func TestV2StatesWithService(t *testing.T) {
	h := st.New(t)
	db, service, app := h.NewOpenCodeDB("opencode.db"), h.StartOpenCodeService("app"), h.Path("app")
	active := func(s session) string {
		s.Claimed = true
		service.Active = append(service.Active, db.AddV2(s))
		return service.Active[len(service.Active)-1]
	}
	service.AddQuestion(app, active(session{Title: "a", Age: 40 * time.Hour}), "Which?")
	service.AddQuestion(app, db.AddV2(session{Title: "b", Outcome: "succeeded", Age: 40 * time.Hour}), "Publish?")
	service.AddQuestion(app, "global", "Whose?")
	service.AddPermissionRequest(app, active(session{Parent: active(session{Title: "c"})}), "git push "+st.Secret)
	running := st.V2Reply(st.ToolPart("shell", "running", st.Fields{"command": "go test ./..."}, nil))
	service.RunShell(app, active(session{Title: "d", Outcome: "failed", Messages: messages(running)}), "go test ./...")
	active(session{Parent: db.AddV2(session{Title: "e", Outcome: "succeeded", Messages: messages(st.V2Reply(st.TextPart("Fixed."))), Age: 40 * time.Hour})})
	active(session{Title: "f", Messages: messages(st.V2Reply().With(st.Fields{"retry": st.Fields{"error": st.Fields{"status": 429}}}))})
	service.RunShell(app, db.AddV2(session{Title: "g", Outcome: "succeeded"}), "npm run dev")
	db.AddV2(session{Title: "h", Outcome: "failed", Messages: messages(st.Fields{"type": "idle", "error": st.Fields{"type": "provider.auth", "message": st.Secret}})})
	db.AddV2(session{Title: "i", Outcome: "succeeded", Messages: messages(st.Fields{"type": "user", "text": st.Secret}, st.V2Reply(st.TextPart("**Fixed.**")))})
	active(session{Title: "l", Messages: messages(st.V2Reply(st.TextPart("Fixed.")), st.Fields{"type": "user", "text": st.Secret})})
	db.AddV2(session{Title: "j", Claimed: true, Age: time.Minute, Messages: messages(st.V2Reply().With(st.Fields{"error": st.Fields{"type": "aborted"}}))})
	db.AddV2(session{Title: "k"})
	active(session{Title: "archived", Archived: true})
	for i := range 40 {
		db.AddV2(session{Title: "old", Directory: "old/" + strings.Repeat("x", i+1), Outcome: "succeeded", Age: 40 * time.Hour})
	}
	h.AssertEqual(st.FormatRows(h.ReadSnapshot(Agent())), "a: awaiting/question Which?; b: awaiting/question Publish?; c: awaiting/permission Permission: shell git push; "+
		"d: working Running go test; e: working/subagent; f: working/retrying rate limit; g: shell 1 running: npm run dev; "+
		"h: failed/error authentication; i: done Fixed.; j: done/stopped; k: idle/new; l: working")
	h.AssertEqual(strings.Join(service.UnexpectedRequests(), " "), "")
	if all := strings.Join(service.Requests, " "); strings.Contains(all+" ", "/api/session ") {
		t.Errorf("the history was listed: %s", all)
	}
}

func TestServiceWithoutKeepAliveIsRead(t *testing.T) {
	h := st.New(t)
	service := h.StartOpenCodeService("app", "web")
	service.AddQuestion(h.Path("web"), h.NewOpenCodeDB("opencode.db").AddV2(session{Title: "t", Directory: "web"}), "Which?")
	service.Override = func(w http.ResponseWriter, _ *http.Request) bool {
		w.Header().Set("Connection", "close")
		return false
	}
	h.AssertEqual(st.FormatRows(h.ReadSnapshot(Agent())), "t: awaiting/question Which?")
}

func TestPasswordIsSentOnlyToLiveLoopbackService(t *testing.T) {
	h := st.New(t)
	service := h.StartOpenCodeService("app")
	// A name is refused even though it might resolve to this machine; .invalid never resolves at all.
	h.Write(st.RegistrationPath, service.Registration.With(st.Fields{"url": "http://service.invalid:1"}).String())
	h.AssertEqual(st.FormatRows(h.ReadSnapshot(Agent())), "! opencode not-local")
	h.Write(st.RegistrationPath, service.Registration.String())
	h.SetAge(st.RegistrationPath, time.Hour) // so the pid has been reused since
	h.AssertEqual(st.FormatRows(h.ReadSnapshot(Agent())), "")
	h.SetAge(st.RegistrationPath, 0)
	service.Process.Kill()
	h.AssertEqual(st.FormatRows(h.ReadSnapshot(Agent())), "")
	h.AssertEqual(strings.Join(service.Requests, " "), "")
}

func TestWildcardAddressIsQueriedOnLoopback(t *testing.T) {
	h := st.New(t)
	service := h.StartOpenCodeService("app")
	service.Active = []string{h.NewOpenCodeDB("opencode.db").AddV2(session{Title: "t"})}
	h.Write(st.RegistrationPath, strings.Replace(service.Registration.String(), "127.0.0.1", "0.0.0.0", 1))
	h.AssertEqual(st.FormatRows(h.ReadSnapshot(Agent())), "t: working")
}

func TestV2StatesWithoutService(t *testing.T) {
	h := st.New(t)
	h.StartOpenCodeService().Process.Kill()
	db := h.NewOpenCodeDB("opencode-local.db")
	standalone := h.Spawn(st.SpawnOptions{Name: "opencode", Args: []string{"serve", "--stdio"}})
	db.AddV2(session{Title: "t", Claimed: true, Messages: messages(st.V2Reply())})
	h.AssertEqual(st.FormatRows(h.ReadSnapshot(Agent())), "t: ~working")
	st.New(t).Spawn(st.SpawnOptions{Name: "opencode", Args: []string{"serve"}}) // of another home
	standalone.Kill()
	h.AssertEqual(st.FormatRows(h.ReadSnapshot(Agent())), "t: failed/crashed")
}

func TestSessionsAreFetchedFromServiceWithoutDatabase(t *testing.T) {
	h := st.New(t)
	service := h.StartOpenCodeService("app")
	service.Active = []string{"ses_a"}
	service.Lists["/api/session"] = []st.Fields{{"id": "ses_a", "title": "t", "location": st.Fields{"directory": h.Path("app")}, "time": st.Fields{"created": 1}}}
	service.Lists["/api/session/ses_a/message"] = messages(st.V2Reply(st.ToolPart("read", "running", nil, nil)))
	r := h.ReadSnapshot(Agent())
	h.AssertEqual(st.FormatRows(r), "t: working Running read")
	h.AssertEqual(st.FormatItems(h.Inspect(Agent(), &r.Sessions[0], "app"), harness.Tools), "read*1")
}

func TestPinsHiddenRowsAndAuto(t *testing.T) {
	h := st.New(t)
	db := h.NewOpenCodeDB("elsewhere.sqlite")
	h.Env = append(h.Env, "OPENCODE_DB="+db.Path)
	h.Write(".local/state/opencode/latest/tui/plugin.agents.view.preferences.json", st.Fields{
		"pinned": []string{db.AddV2(session{Title: "pinned", Age: 99 * time.Hour})}, "hidden": []string{db.AddV2(session{Title: "hidden"})},
	}.String())
	h.AssertEqual(st.FormatRows(h.ReadSnapshot(Agent())), "pinned: idle/new")
	auto := func() string { return string(h.ReadSnapshot(Agent()).Programs[0].Auto) }
	h.AssertEqual(auto(), "off")
	h.Write(".config/opencode/cli.json", "{")
	h.AssertEqual(auto(), "unknown")
	h.Write(".config/opencode/cli.json", `{"session": {"permissions": "autoaccept",}} // yes`)
	h.AssertEqual(auto(), "on")
	h.Env = append(h.Env, `OPENCODE_CLI_CONFIG_CONTENT={"session":{"permissions":"prompt"}}`)
	h.AssertEqual(auto(), "off")
}

func newReader(machine *sources.Machine, h *st.Home) sources.Reader {
	return Agent().NewReader(machine, []string{h.Path(".local/share/opencode")})
}

// readAllFields lists the sessions and loads their details, without the filtering that the monitor does.
func readAllFields(ctx context.Context, reader sources.Reader, query sources.Query) sources.Result {
	result := reader.ListSessions(ctx, query)
	loaded := reader.LoadDetails(ctx, result.Sessions, sources.RowFields)
	for i := range loaded.Details {
		result.Sessions[i].ApplyDetails(&loaded.Details[i])
	}
	result.Problems = append(result.Problems, loaded.Problems...)
	return result
}
