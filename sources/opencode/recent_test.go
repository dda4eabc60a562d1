package opencode

import (
	"context"
	"slices"
	"strings"
	"testing"
	"time"

	"agentsview/sources/opencode/internal/store"

	"agentsview/report"
	"agentsview/report/query"
	"agentsview/report/redact"
	"agentsview/sources"
	st "agentsview/sources/sourcetest"
)

const oldSessionAge = 90 * 24 * time.Hour

// addOldSessions adds enough old sessions to a table that it is no longer scanned in full.
func addOldSessions(db *st.OpenCodeDB, table string) {
	db.MustExec(`WITH RECURSIVE numbers(n) AS (SELECT 1 UNION ALL SELECT n+1 FROM numbers WHERE n<?)
		INSERT INTO `+table+` (id,directory,title,version,time_created,time_updated) SELECT 'ses_old'||n,'/','old','1',n,n FROM numbers`, store.LargeTableSize)
}

func TestV1ProbesMatchFullScan(t *testing.T) {
	for _, isLarge := range []bool{false, true} {
		h := st.New(t)
		db := h.NewOpenCodeDB("opencode.db")
		done := messages(st.V1Reply("stop"))
		resumed := db.AddV1(session{Title: "resumed", Age: oldSessionAge, Messages: done})
		parent := db.AddV1(session{Title: "parent", Age: oldSessionAge, Messages: done})
		if isLarge {
			addOldSessions(db, store.V1Table)
			db.MustExec(`INSERT INTO message (id,session_id,time_created,data) SELECT id,id,time_created,'{}' FROM session WHERE title='old'`)
		}
		db.AddV1Message(resumed, time.Now(), st.V1Reply("stop"))
		db.MustExec("UPDATE session SET time_updated=? WHERE id=?", time.Now().UnixMilli(), resumed)
		db.AddV1(session{Title: "empty"})
		db.AddV1(session{Title: "child", Parent: parent, Messages: done})
		db.AddV1(session{Title: "imported", Age: oldSessionAge, Messages: done})
		h.AssertEqual(readTitles(h, sources.Search{}), "child empty parent resumed")
	}
}

func TestV2ProbesMatchFullScan(t *testing.T) {
	for _, isLarge := range []bool{false, true} {
		h := st.New(t)
		db := h.NewOpenCodeDB("opencode.db")
		db.AddV2(session{Title: "claimed", Age: oldSessionAge, Claimed: true})
		h.Spawn(st.SpawnOptions{Name: "opencode", Args: []string{"serve", "--stdio"}})
		db.MustExec("UPDATE session_v2 SET time_busy=?", time.Now().UnixMilli()) // the server has resumed the turn
		resumed := db.AddV2(session{Title: "resumed", Age: oldSessionAge, Outcome: "succeeded"})
		if isLarge {
			addOldSessions(db, store.V2Table)
		}
		db.AddV2(session{Title: "empty"})
		db.MustExec(`DROP TABLE session_message;
			CREATE TABLE session_message (session_id text, type text, seq integer, time_created integer, data text);
			CREATE INDEX ` + store.V2TimeIndex + ` ON session_message (time_created)`)
		db.MustExec("INSERT INTO session_message VALUES (?,'idle',1,?,'{}')", resumed, time.Now().UnixMilli())
		db.MustExec("UPDATE session_v2 SET time_idle=? WHERE id=?", time.Now().UnixMilli(), resumed)
		h.AssertEqual(readTitles(h, sources.Search{}), "claimed empty resumed")
	}
}

func TestSearchLoadsOnlyMatchingFamily(t *testing.T) {
	h := st.New(t)
	db := h.NewOpenCodeDB("opencode.db")
	id := db.AddV1(session{ID: "ses_0123456789abXyZ", Title: "Étude", Age: oldSessionAge})
	child := db.AddV1(session{Title: "child", Parent: id, Age: oldSessionAge})
	db.AddV1(session{Title: "grandchild", Parent: child, Age: oldSessionAge})
	db.AddV1(session{Title: "other", Age: oldSessionAge})
	db.AddV1(session{Title: "recent"})
	for _, search := range []sources.Search{
		{Text: "ses_0123456789abXyZ", Matches: query.Reference("ses_0123456789abXyZ").MatchesSession, ByID: true},
		{Text: "SES_0123456789ABxy", Matches: query.Reference("SES_0123456789ABxy").MatchesSession, ByID: true},
		{Text: "ses_0123", Matches: query.Reference("ses_0123").MatchesSession, ByID: true},
		{Text: "ses_0123", Matches: query.Reference("ses_0123").MatchesSession},
		{Text: "étu", Matches: query.Reference("étu").MatchesSession},
	} {
		h.AssertEqual(readTitles(h, search), "child grandchild recent Étude")
	}
}

// readTitles returns the sorted titles of all listed sessions, including subagents.
func readTitles(h *st.Home, search sources.Search) string {
	timeRange := report.TimeRange{From: time.Now().Add(-time.Hour), All: search.Text != ""}
	query := sources.Query{TimeRange: timeRange, Search: search}
	result := readAllFields(context.Background(), newReader(h.Machine(0), h), query)
	var titles []string
	for i := range result.Sessions {
		titles = append(titles, result.Sessions[i].Title.Redact(redact.Privacy{}))
	}
	slices.Sort(titles)
	return strings.Join(titles, " ")
}

func TestLongV1MessagesAreDecoded(t *testing.T) {
	long := strings.Repeat("x", 2*store.LongMessageBytes)
	// The keys are stored in order, so one of these comes before the role and one after it.
	for _, key := range []string{"diffs", "system"} {
		h := st.New(t)
		padding := st.Fields{key: long}
		h.NewOpenCodeDB("opencode.db").AddV1(session{Title: "t", Messages: messages(
			st.V1Reply("stop", st.TextPart("Earlier.")), newPrompt().With(padding),
			st.V1Reply("tool-calls", st.TextPart("Fixed.")).With(padding), st.V1Reply("stop").With(padding),
		)})
		h.AssertEqual(st.FormatRows(h.ReadSnapshot(Agent())), "t: done Fixed.")
	}
}

// An expiredContext has reached its deadline but is not cancelled.
type expiredContext struct{ context.Context }

func (expiredContext) Deadline() (time.Time, bool) { return time.Now(), true }

func TestOldSessionsOmitDetailsNearDeadline(t *testing.T) {
	h := st.New(t)
	db := h.NewOpenCodeDB("opencode.db")
	done := messages(st.V1Reply("stop", st.TextPart("Fixed.")))
	db.AddV1(session{Title: "old", Age: oldSessionAge, Messages: done})
	db.AddV1(session{Title: "recent", Messages: done})
	query := sources.Query{TimeRange: report.TimeRange{From: time.Now().Add(-time.Hour), All: true}}
	result := readAllFields(expiredContext{t.Context()}, newReader(h.Machine(0), h), query)
	if len(result.Sessions) != 2 || len(result.Problems) != 1 {
		t.Fatalf("got %d rows and the problems %v", len(result.Sessions), result.Problems)
	}
	h.AssertEqual(result.Sessions[0].Activity.Reply.Redact(redact.Privacy{}), "Fixed.")
	h.AssertEqual(result.Sessions[1].Activity.Reply.Redact(redact.Privacy{}), "")
}
