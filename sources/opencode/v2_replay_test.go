package opencode

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"
	"time"

	api "agentsview/sources/opencode/internal/service"

	"agentsview/report/redact"
	"agentsview/sources/internal/jsondoc"
	st "agentsview/sources/sourcetest"
)

// replayV2 restores a V2 capture. The database is stored as opencode.sql, and the responses as
// replies.json by route and directory, because the home path must be replaced in both.
func replayV2(t *testing.T, release string) *st.Home {
	h := st.Replay(t, "testdata/"+release)
	dump, err := os.ReadFile(h.Path("opencode.sql"))
	h.AssertNoError(err)
	db := h.NewOpenCodeDB("opencode.db")
	db.MustExec("DROP TABLE project;" + string(dump))

	var replies map[string]json.RawMessage
	h.AssertNoError(jsondoc.DecodeFile(h.Path("replies.json"), &replies))
	mockServer := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		reply, wasCaptured := replies[r.URL.Path+r.URL.Query().Get("location[directory]")]
		if !wasCaptured {
			t.Errorf("%s could load a directory", r.URL)
		}
		_, _ = w.Write(reply)
	}))
	t.Cleanup(mockServer.Close)

	var registered api.RegistrationFile
	h.AssertNoError(jsondoc.DecodeFile(h.Path(st.RegistrationPath), &registered))
	registered.URL = mockServer.URL
	encoded, err := json.Marshal(registered)
	h.AssertNoError(err)
	h.Write(st.RegistrationPath, string(encoded))
	return h
}

func TestV2Capture(t *testing.T) {
	h := replayV2(t, "2.2.5")
	snapshot := h.ReadSnapshot(Agent())
	var titlesWithReset []string
	for i := range snapshot.Sessions {
		s := &snapshot.Sessions[i]
		if !s.Activity.Resets.IsZero() {
			titlesWithReset = append(titlesWithReset, s.Title.Redact(redact.Privacy{}))
			s.Activity.Resets = time.Time{} // its text depends on the time zone
		}
	}
	h.AssertEqual(strings.Join(titlesWithReset, "; "), "rate limited")
	h.AssertEqual(strings.ReplaceAll(st.FormatRows(snapshot), "; ", "\n"), strings.Join([]string{
		": idle/new",
		"Generated title: done Updated the getting-started guide. Two sections changed.",
		"abandoned refactor: done/stopped Reading the failing test",
		"bad key: failed/error authentication",
		"declined deploy: done/stopped",
		"delegate a deploy: awaiting/permission Permission: shell echo",
		"delegate a server: shell 1 running: sleep",
		"delegate and return: working/subagent",
		"delegate slow work: working Running subagent",
		"deploy staging: awaiting/permission Permission: shell echo",
		"development server: shell 1 running: sleep",
		"draft release notes: done Release notes drafted.",
		"feature branch: done Updated the getting-started guide. Two sections changed.",
		"fix login tests: working",
		"never loaded: idle/new",
		"pick a database: awaiting/question Which database should we use?",
		"plugin form: awaiting/question Publish now?",
		"rate limited: working/retrying rate limit",
		"second attempt: working",
		"slow suite: working Running sleep",
		"update documentation (fork #1): idle/new Updated the getting-started guide. Two sections changed.",
		"update documentation: done Updated the getting-started guide. Two sections changed.",
		"修复登录 🚀 한글 é #[fg=red]: done 完了しました ✅ [31mred [0m #[fg=red] #(date) $(date) 100%",
	}, "\n"))
	h.AssertEqual(snapshot.Programs[0].Version.String(), "2.2.5")
	if len(snapshot.Gaps) > 0 {
		t.Errorf("the read has gaps: %v", snapshot.Gaps)
	}
	for _, s := range snapshot.Sessions {
		if s.Since.Before(s.Created) || s.Since.After(h.Now) {
			t.Errorf("the state of %q began at %v", s.Title.Redact(redact.Privacy{}), s.Since)
		}
	}
}
