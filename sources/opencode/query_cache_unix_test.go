//go:build unix

package opencode

import (
	"os"
	"strings"
	"testing"
	"time"

	"agentsview/sources/opencode/internal/store"

	"agentsview/report"
	"agentsview/report/redact"
	"agentsview/sources"
	st "agentsview/sources/sourcetest"
)

func TestUnchangedDatabaseIsNotReopened(t *testing.T) {
	m := newV1Machine(t)
	m.Now = time.Now().Truncate(store.QueryCacheTTL).Add(store.QueryCacheTTL)
	id := m.addSession("first", "live", newPrompt().With(st.Fields{"system": strings.Repeat("x", 2*store.LongMessageBytes)}), st.V1Reply("", st.TextPart("Looking.")))
	cache := &sources.Cache{}
	read := func() string {
		cache.StartGeneration()
		machine := m.Machine(0)
		machine.Cache = cache
		query := sources.Query{TimeRange: report.TimeRange{From: m.Now.Add(-time.Hour)}}
		result := readAllFields(t.Context(), newReader(machine, m.Home), query)
		if len(result.Sessions) != 1 || len(result.Problems) > 0 {
			t.Fatalf("got %d rows and the problems %v", len(result.Sessions), result.Problems)
		}
		s := result.Sessions[0]
		return s.Title.Redact(redact.Privacy{}) + " " + s.State.String() + " " + s.Activity.Reply.Redact(redact.Privacy{})
	}
	setModified := func(at time.Time) {
		m.AssertNoError(os.Chtimes(m.db.Path, at, at))
		m.AssertNoError(os.Chtimes(m.db.Path+"-wal", at, at))
	}
	earlier := time.Now().Add(-time.Minute)
	setModified(earlier)
	m.AssertEqual(read(), "first working Looking.")

	// A write with an unchanged modification time shows whether the database was opened.
	m.db.MustExec("UPDATE session SET title='second' WHERE id=?", id)
	setModified(earlier)
	m.AssertEqual(read(), "first working Looking.")

	// The exit of the host changes the queries, which invalidates the cache.
	m.table.Processes = nil
	m.table.Locks = nil
	m.AssertEqual(read(), "second failed Looking.")

	m.db.MustExec("UPDATE session SET title='third' WHERE id=?", id)
	m.AssertEqual(read(), "third failed Looking.")
}
