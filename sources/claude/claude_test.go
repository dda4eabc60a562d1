package claude

import (
	"fmt"
	"os"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"agentsview/report"
	"agentsview/sources"
	st "agentsview/sources/sourcetest"
)

func newTestReader(h *st.Home, machine *sources.Machine) sources.Reader {
	return Agent().NewReader(machine, []string{h.Path(".claude")})
}

func TestInteractiveSessions(t *testing.T) {
	prompt, call := st.ClaudePrompt(st.Secret), st.ClaudeCall("1", "Bash", st.Fields{"command": "go test ./" + st.Secret})
	question := st.ClaudeCall("2", "AskUserQuestion", st.Fields{"questions": []st.Fields{{"question": "Which one?"}}})
	started := st.ClaudeResult("1", st.Secret, st.Fields{"backgroundTaskId": "b1"})
	waitingFor := func(what string) st.Fields { return st.Fields{"waitingFor": what} }
	for name, c := range map[string]struct {
		status     string
		fields     st.Fields
		transcript []string
		expected   string
	}{
		"permission":          {"waiting", waitingFor("permission prompt"), []string{prompt, call}, "t: awaiting/permission Permission: Bash go test"},
		"question":            {"waiting", waitingFor("input needed"), []string{prompt, question}, "t: awaiting/question Which one?"},
		"dialog":              {"waiting", waitingFor("dialog open"), nil, "t: awaiting/dialog A menu is open"},
		"busy":                {"busy", nil, []string{prompt, call}, "t: working Running go test"},
		"shell":               {"shell", nil, []string{prompt, call, started, st.ClaudeText("Started.")}, "t: shell 1 running: go test"},
		"done":                {"idle", nil, []string{prompt, st.ClaudeText("Fixed.")}, "t: done Fixed."},
		"a closing question":  {"idle", nil, []string{prompt, st.ClaudeText("Fixed. Push `main`?")}, "t: done/asked Push main?"},
		"a new turn":          {"busy", nil, []string{st.ClaudeText("Fixed."), prompt}, "t: working"},
		"a skill's turn":      {"busy", nil, []string{st.ClaudeText("Fixed."), st.ClaudePrompt("<command-message>x")}, "t: working"},
		"an unwritten prompt": {"busy", nil, []string{st.ClaudeText("Fixed."), `{"type":"system","subtype":"turn_duration"}`}, "t: working"},
		"no reply":            {"idle", nil, []string{st.ClaudeText("Fixed."), prompt, call}, "t: ~done"},
		"an unanswered call":  {"idle", nil, []string{prompt, call}, "t: ~done"},
		"interrupted":         {"idle", nil, []string{prompt, st.ClaudePrompt("[Request interrupted by user]")}, "t: done/stopped"},
		"an API error":        {"idle", nil, []string{prompt, st.ClaudeError(429)}, "t: failed/error rate limit"},
		"an earlier error":    {"idle", nil, []string{st.ClaudeError(429), prompt, st.ClaudeText("Fine.")}, "t: done Fine."},
		"an error far back": {
			"idle", nil, []string{st.ClaudeError(401), st.ClaudeAttachment("x", st.Fields{"text": strings.Repeat("x", 3<<20)})}, "t: failed/error authentication",
		},
		"no transcript yet": {"idle", st.Fields{"promptedAt": nil}, nil, "t: idle/new"},
		"a new status":      {"dreaming", nil, nil, "t: unknown/dreaming"},
		"a spare":           {"idle", st.Fields{"spare": true}, nil, ""},
		"moved into a job":  {"idle", st.Fields{"parkedJobId": "0123abcd"}, nil, ""},
		"a reused pid":      {"busy", st.Fields{"procStart": map[bool]string{true: "1", false: "Thu Jul  2 04:26:55 2026"}[runtime.GOOS == "linux"]}, nil, ""},
	} {
		t.Run(name, func(t *testing.T) {
			h := st.New(t)
			h.AddClaude(st.Claude{Title: "t", Status: c.status, Fields: c.fields, Transcript: c.transcript})
			h.AssertEqual(st.FormatRows(h.ReadSnapshot(Agent())), c.expected)
		})
	}
}

func TestSubagentPermissionRequest(t *testing.T) {
	h := st.New(t)
	c := h.AddClaude(st.Claude{
		Title: "t", Status: "waiting", Fields: st.Fields{"waitingFor": "permission prompt"}, Transcript: []string{st.ClaudeCall("1", "Agent", nil)},
	})
	directory := strings.TrimSuffix(c.TranscriptPath, ".jsonl") + "/subagents/"
	h.Write(directory+"agent-a.meta.json", `{"agentType":"tester","finished":true}`)
	h.Write(directory+"agent-b.meta.json", `{"agentType":"reviewer","description":"`+st.Secret+`"}`)
	h.Append(directory+"agent-b.jsonl", strings.Replace(st.ClaudeCall("2", "Bash", st.Fields{"command": "git push"}), `"isSidechain":false`, `"isSidechain":true`, 1))
	r := h.ReadSnapshot(Agent())
	h.AssertEqual(st.FormatRows(r), "t: awaiting/permission Permission: Bash git push")
	h.AssertEqual(fmt.Sprint(r.Sessions[0].Subagents), "[{tester {} done} {reviewer {} working}]")
}

func TestJobs(t *testing.T) {
	for name, c := range map[string]struct {
		state, tempo     string
		fields           st.Fields
		worker, expected string
	}{
		"with no terminal":         {"working", "active", nil, "busy", "t: working"},
		"blocked but active":       {"blocked", "active", nil, "idle", "t: working"},
		"needs its first prompt":   {"working", "blocked", st.Fields{"needs": needsFirstPromptText}, "idle", "t: idle/new"},
		"needs permission":         {"working", "blocked", st.Fields{"needs": "approve Bash: rm " + st.Secret}, "idle", "t: awaiting/permission Permission: Bash rm"},
		"stopped with a question":  {"blocked", "blocked", st.Fields{"needsAsk": st.Fields{"text": "Which?"}}, "", "t: awaiting/question Which?"},
		"a sleeping loop":          {"done", "idle", st.Fields{"selfWake": true}, "idle", "t: idle/sleeping"},
		"a loop whose worker died": {"done", "idle", st.Fields{"selfWake": true}, "", "t: done"},
		"crashed":                  {"working", "active", nil, "", "t: failed/crashed"},
		"stopped":                  {"stopped", "idle", nil, "", "t: done/stopped"},
		"a failed command": {
			"failed", "idle", st.Fields{"template": "exec", "name": nil, "intent": "make test " + st.Secret, "detail": "exit 3 — " + st.Secret}, "",
			"make test: failed/error exit 3",
		},
	} {
		t.Run(name, func(t *testing.T) {
			h := st.New(t)
			if id := h.AddClaudeJob("t", c.state, c.tempo, time.Minute, c.fields); c.worker != "" {
				h.AddClaude(st.Claude{Status: c.worker, Fields: st.Fields{"kind": "bg", "jobId": id}})
			}
			h.AssertEqual(st.FormatRows(h.ReadSnapshot(Agent())), c.expected)
		})
	}
}

func TestOldJobRequiresPinOrProcess(t *testing.T) {
	h := st.New(t)
	h.AddClaudeJob("old", "blocked", "blocked", 13*time.Hour, nil)
	h.Write(".claude/jobs/pins.json", `["`+h.AddClaudeJob("pinned", "done", "idle", 13*time.Hour, nil)+`"]`)
	shell := h.AddClaudeJob("server", "working", "idle", 13*time.Hour, st.Fields{"template": "exec", "intent": "npm run dev"})
	h.Write(".claude/daemon/roster.json", st.Fields{"workers": st.Fields{shell: st.Fields{"pid": h.Spawn(st.SpawnOptions{}).PID, "ptyAuth": st.Secret}}}.String())
	h.AssertEqual(st.FormatRows(h.ReadSnapshot(Agent())), "pinned: done; server: shell 1 running: npm run dev")
}

func TestPullRequest(t *testing.T) {
	h, url := st.New(t), "https://github.com/example/app/pull/42"
	h.AddClaudeJob("t", "done", "idle", 0, st.Fields{"children": []st.Fields{{"id": "42", "href": url, "kind": "pr"}}})
	h.Write(".claude/gh-pr-status-cache.json", st.Fields{url: st.Fields{"state": "OPEN", "checks": st.Fields{"passed": 3, "failed": 1}}}.String())
	if s := h.ReadSnapshot(Agent()).Sessions[0]; s.PR.Number != 42 || s.PR.Checks != report.ChecksFailed || !s.IsReadyForReview() {
		t.Errorf("got %+v", s.PR)
	}
}

func TestListsAllProfilesRegardlessOfProcessName(t *testing.T) {
	h := st.New(t)
	h.Env = append(h.Env, "CLAUDE_CONFIG_DIR="+h.Path("named"))
	for _, profile := range []string{".claude", ".claude-work", "named", "clients/acme"} {
		h.AddClaude(st.Claude{Title: profile, Status: "busy", Profile: profile, PID: h.Spawn(st.SpawnOptions{Name: "node"}).PID})
	}
	ended := h.Spawn(st.SpawnOptions{})
	h.AddClaude(st.Claude{Title: "ended", Status: "busy", PID: ended.PID})
	ended.Kill()
	h.ExtraHomes = map[string][]string{name: {"~/clients/acme"}}
	h.AssertEqual(st.FormatRows(h.ReadSnapshot(Agent())), ".claude-work: working; .claude: working; clients/acme: working; named: working")
}

func TestMalformedRecordDoesNotAffectOthers(t *testing.T) {
	for text, kind := range map[string]string{
		"": "malformed", `{"pid":12`: "malformed", "[]": "malformed", `{"id":"renamed"}`: "malformed", strings.Repeat("[", 5<<20): "too-large",
	} {
		h := st.New(t)
		h.AddClaude(st.Claude{Title: "good", Status: "busy"})
		h.SetAge(h.Write(h.AddClaude(st.Claude{}).RecordPath, text), time.Minute)
		h.AssertEqual(st.FormatRows(h.ReadSnapshot(Agent())), "good: working; ! claude "+kind)
	}
}

func TestReadRecordDuringRewrite(t *testing.T) {
	h := st.New(t)
	path := h.AddClaude(st.Claude{Title: "t", Status: "busy"}).RecordPath
	short, err := os.ReadFile(path)
	h.AssertNoError(err)
	versions := [][]byte{short, []byte(strings.NewReplacer(`"busy"`, `"waiting"`, `"entrypoint"`, `"formerNames":["a long one"],"entrypoint"`).Replace(string(short)))}
	var stop atomic.Bool
	stopped := make(chan struct{})
	go func() {
		defer close(stopped)
		for i := 0; !stop.Load(); i++ {
			// Like Claude Code, overwrite the file and truncate it afterwards.
			if file, err := os.OpenFile(path, os.O_WRONLY, 0); err == nil {
				n, _ := file.Write(versions[i%2])
				_ = file.Truncate(int64(n))
				_ = file.Close()
			}
		}
	}()
	defer func() { stop.Store(true); <-stopped }()
	for i := range 10_000 {
		found := newTestReader(h, h.Machine(0)).ListSessions(t.Context(), sources.Query{})
		if len(found.Problems) > 0 || len(found.Sessions) != 1 || !found.Sessions[0].State.IsLive() {
			t.Fatalf("read %d returned %v, %v", i, found.Sessions, found.Problems)
		}
	}
}

func TestEncodeProjectName(t *testing.T) {
	h := st.New(t)
	h.AssertEqual(encodeProjectName("/home/dev/my app🚀"), "-home-dev-my-app--")
	if long := encodeProjectName("/" + strings.Repeat("a", 300)); len(long) > 208 || long[200] != '-' {
		t.Errorf("got %s", long)
	}
}
