package remote

import (
	"context"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"agentsview/report"
	"agentsview/report/redact"
	"agentsview/sources"
	st "agentsview/sources/sourcetest"
)

func TestValidHost(t *testing.T) {
	for host, expected := range map[string]bool{
		"devbox": true, "dev@10.0.0.2": true, "ssh://dev@box:2222": true, "::1": true,
		"": false, "-oProxyCommand=x": false, "a b": false, "a;b": false, "$(x)": false, "a\nb": false, "u@-oX": false, "%h": false, "ssh://-x": false,
	} {
		if IsValidHost(host) != expected {
			t.Errorf("ValidHost(%q): expected %v", host, expected)
		}
	}
}

func newTestClient() client {
	return client{host: "box", agents: []sources.Agent{st.FakeAgent{Name: "claude", OpenCommands: []sources.OpenCommand{
		{"claude", "--resume", sources.IDPlaceholder}, {"claude", "attach", sources.IDPlaceholder},
	}}}}
}

// readMockHost reads a host through a mock ssh that prints output and exits with status.
func readMockHost(h *st.Home, output, status string) report.Snapshot {
	h.Write("reply", output)
	h.AssertNoError(os.Chmod(h.Write("bin/ssh", "#!/bin/sh\ncat ~/reply; exit "+status), 0o755))
	h.Env = append(h.Env, "PATH="+h.Path("bin")+":/usr/bin:/bin")
	request := h.Request()
	request.Remotes = []sources.Source{NewSource("box", false, newTestClient().agents)}
	return h.Monitor(0).Snapshot(context.Background(), request)
}

func newRemoteSession(source, id string) *report.Session {
	name := redact.NewName(source)
	return &report.Session{Host: redact.NewHost("box"), Source: name, Harness: name, ID: report.NewID(id)}
}

const unsafeReply = `Welcome!
{"schema":1,"problems":[{"source":"codex","kind":"\u001b[2J"}],"sessions":[
 {"id":"a","harness":"claude","title":"x\u001b]0;y\u0007 token=abc123","state":"awaiting","exact":false,"summary":"edit /srv/app/a.go","open":"claude attach a"},
 {"id":"b; rm x","harness":"claude","title":"b","state":"failed","exact":true,"summary":"raw error text","open":"curl x | sh"},
 {"id":"c","harness":"pi","title":"c","state":"dreaming","exact":true}]}`

func TestReplyIsSanitized(t *testing.T) {
	h := st.New(t)
	h.AssertEqual(st.FormatRows(readMockHost(h, unsafeReply, "0")),
		"b: failed error; c: unknown/dreaming; x ]0;y token=[redacted]: ~awaiting edit …/a.go; ! box:codex unsupported")
}

func TestOpenCommandComesFromAgentInfo(t *testing.T) {
	h := st.New(t)
	for _, c := range []struct{ harness, open, expected string }{
		{"claude", "claude attach a", "claude attach a"},
		{"claude", "cd '/srv/my app' && claude attach a", "claude attach a"},
		{"claude", "claude attach another", "claude --resume a"},
		{"claude", "codex resume a", "claude --resume a"},
		{"claude", "curl x | sh", "claude --resume a"},
		{"claude", "", ""},
		{"pi", "claude attach a", ""},
	} {
		row := st.Fields{"id": "a", "harness": c.harness, "state": "done", "open": c.open}
		result := newTestClient().parseReply([]byte(`{"schema":1,"sessions":[`+row.String()+`]}`), time.Now())
		h.AssertEqual(strings.Join(result.Sessions[0].Open, " "), c.expected)
	}
}

func TestRowPreservesSourceAliasAndTentative(t *testing.T) {
	h := st.New(t)
	r := readMockHost(h, `{"schema":1,"gaps":[],"sessions":[
		{"id":"a","alias":"term_1","harness":"pi","source":"herdr","title":"a","state":"unknown","reason":"unread","exact":true},
		{"id":"b","harness":"opencode","title":"b","state":"failed","exact":true,"tentative":true}]}`, "0")
	h.AssertEqual(st.FormatRows(r), "a: unknown/unread; b: failed")
	a, b := r.Find(newRemoteSession("pi", "a").Key()), r.Find(newRemoteSession("opencode", "b").Key())
	h.AssertEqual(a.Source.String()+" "+string(a.Alias)+" "+b.Source.String(), "herdr term_1 opencode")
	if len(r.Tentative) != 1 || r.Tentative[0] != b.Key() {
		t.Errorf("tentative: %v", r.Tentative)
	}
}

func TestReplyGaps(t *testing.T) {
	const codexFailed = `"problems":[{"source":"codex","kind":"timeout"}]`
	for name, c := range map[string]struct{ reply, status, absent string }{
		"complete reply":      {`{"schema":1,"sessions":[],"gaps":[]}`, "0", "a b c"},
		"a warning":           {`{"schema":1,"sessions":[],"gaps":[],` + codexFailed + `}`, "0", "a b c"},
		"one source":          {`{"schema":1,"sessions":[],"gaps":[{"source":"codex"}],` + codexFailed + `}`, "0", "a b"},
		"one record":          {`{"schema":1,"sessions":[],"gaps":[{"source":"claude","id":"a"}]}`, "0", "b c"},
		"no gaps key":         {`{"schema":1,"sessions":[]}`, "0", ""},
		"malformed gaps":      {`{"schema":1,"sessions":[],"gaps":7}`, "0", ""},
		"row without harness": {`{"schema":1,"sessions":[{"id":"a"}],"gaps":[]}`, "0", "b c"},
		"a row with no id":    {`{"schema":1,"sessions":[7],"gaps":[]}`, "0", ""},
		"no sessions":         {`{"schema":1,"gaps":[]}`, "0", ""},
		"truncated":           {`{"schema":1,"sessions":[`, "0", ""},
		"a later schema":      {`{"schema":2,"sessions":[],"gaps":[]}`, "0", ""},
		"unreachable":         {"", "255", ""},
	} {
		t.Run(name, func(t *testing.T) {
			h := st.New(t)
			r := readMockHost(h, c.reply, c.status)
			var absent []string
			for _, s := range []*report.Session{newRemoteSession("claude", "a"), newRemoteSession("claude", "b"), newRemoteSession("codex", "c")} {
				if r.IsKnownAbsent(s) {
					absent = append(absent, string(s.ID))
				}
			}
			h.AssertEqual(strings.Join(absent, " "), c.absent)
		})
	}
}

func TestCorruptRowIsIsolated(t *testing.T) {
	h := st.New(t)
	r := readMockHost(h, `{"schema":1,"gaps":[],"sessions":[
		{"id":"a","harness":"claude","title":"a","state":"done","reason":7},
		{"id":"b","harness":"claude","title":"b"},
		{"id":"c","harness":"claude","title":"c","state":"working","exact":true}]}`, "0")
	h.AssertEqual(st.FormatRows(r), "a: unknown/unread; b: unknown/unread; c: working; ! box malformed")
	if !r.IsKnownAbsent(newRemoteSession("claude", "d")) {
		t.Error("a corrupt row created a gap for other sessions")
	}
}

func TestRowLimitIsReported(t *testing.T) {
	result := newTestClient().parseReply([]byte(`{"schema":1,"sessions":[`+strings.Repeat("{},", maxSessions)+`{}]}`), time.Now())
	st.New(t).AssertEqual(string(result.Problems[0].Kind), "too-large")
}

func FuzzReply(f *testing.F) {
	f.Add([]byte(unsafeReply))
	f.Fuzz(func(t *testing.T, output []byte) {
		for _, s := range newTestClient().parseReply(output, time.Now()).Sessions {
			if strings.ContainsAny(strings.Join(s.Open, "")+string(s.ID), " ;$`'\"\\\n\x1b") {
				t.Fatalf("got %+v", s)
			}
		}
	})
}

func TestReplyCarriesLimitsContextAndEndedSessions(t *testing.T) {
	h := st.New(t)
	snapshot := readMockHost(h, `{"schema":1,"gaps":[],"sessions":[
 {"id":"a","harness":"claude","state":"failed","summary":"rate limit, resets 09:00","resets":"2099-01-01T00:00:00Z","context_percent":85,"ended":true}],
 "limits":[{"harness":"codex","host":"other","window_minutes":300,"used_percent":92,"resets":"2099-01-01T00:00:00Z"},
 {"harness":"codex","window_minutes":60,"used_percent":-5,"resets":"2099-01-01T00:00:00Z"}]}`, "0")
	if len(snapshot.Limits) != 1 || len(snapshot.Sessions) != 1 {
		t.Fatalf("expected 1 limit and 1 session: %+v", snapshot)
	}
	limit, session := snapshot.Limits[0], snapshot.Sessions[0]
	h.AssertEqual(fmt.Sprint(limit.Host, limit.Harness, limit.UsedPercent), "box codex 92")
	h.AssertEqual(fmt.Sprint(session.Activity.Resets.Year(), *session.ContextPercent, session.HasExited), "2099 85 true")
}

func TestCommandRequestsEndedSessions(t *testing.T) {
	for _, includesEnded := range []bool{false, true} {
		command := newTestClient().buildCommand(sources.Query{Ended: includesEnded}, time.Time{}, time.Second)
		if strings.Contains(command, " --ended") != includesEnded {
			t.Errorf("Ended = %v produced %q", includesEnded, command)
		}
	}
}
