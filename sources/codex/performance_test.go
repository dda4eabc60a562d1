package codex

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"agentsview/sources"
	"agentsview/sources/internal/proc"
	st "agentsview/sources/sourcetest"
)

func newThreadID(created time.Time, number int) string {
	ms := created.UnixMilli()
	return fmt.Sprintf("%08x-%04x-7000-809c-%012x", ms>>16, ms&0xffff, number)
}

func formatIndexLine(id, title string, at time.Time) string {
	return fmt.Sprintf(`{"id":%q,"thread_name":%q,"updated_at":%q}`+"\n", id, title, at.UTC().Format(time.RFC3339Nano))
}

// buildIndex returns an index with one line per hour, oldest first.
func buildIndex(lines int, now time.Time) string {
	var index strings.Builder
	for hours := lines; hours > 0; hours-- {
		at := now.Add(-time.Duration(hours) * time.Hour)
		index.WriteString(formatIndexLine(newThreadID(at, hours), fmt.Sprint("hour ", hours), at))
	}
	return index.String()
}

func TestNamesAreFoundInALongIndex(t *testing.T) {
	h := st.New(t)
	now := time.Now()
	hoursAgo := func(hours int) string { return newThreadID(now.Add(-time.Duration(hours)*time.Hour), hours) }
	reordered := `{"thread_name": "reordered", "id": "` + hoursAgo(900) + `"}` + "\n"
	index := h.Write(indexFile, buildIndex(5000, now)+formatIndexLine(hoursAgo(4000), "renamed", now)+reordered)
	codexHome := home{directory: filepath.Dir(index), reader: &reader{machine: &sources.Machine{}}}
	threads := []*thread{{id: hoursAgo(5000)}, {id: hoursAgo(4000)}, {id: hoursAgo(900)}, {id: hoursAgo(1)}, {id: newThreadID(now, 0)}}
	names := codexHome.readNames(threads, &sources.Log{})
	for i, expected := range []string{"hour 5000", "renamed", "reordered", "hour 1", ""} {
		h.AssertEqual(names[threads[i].id], expected)
	}
}

func TestRevertedRolloutIsFoundWhenStateDependsOnIt(t *testing.T) {
	h := st.New(t)
	now := time.Now()
	created := now.Add(-400 * day)
	id := newThreadID(created, 1)
	write := func(at time.Time, suffix string) string {
		return h.Write(rolloutDirectory+at.Format("/2006/01/02/rollout-2006-01-02T15-04-05-")+id+suffix, "")
	}
	codexHome := &home{directory: h.Dir, reader: &reader{machine: &sources.Machine{Now: now}}}
	check := func(lockState lockState, hostStarted time.Time, expected string) {
		t.Helper()
		subject := thread{home: codexHome, id: id, lockState: lockState, host: proc.Process{Started: hostStarted}}
		actual, err := subject.locateRollout()
		h.AssertNoError(err)
		h.AssertEqual(actual, expected)
	}
	check(lockHeldByHost, created, "")
	first := write(created, ".jsonl")
	reverted := write(now.Add(-200*day), "_other.jsonl")
	check(lockHeldByHost, created, reverted)
	check(lockHeldByUnknownHost, time.Time{}, reverted)
	check(lockUnknown, time.Time{}, first)
	h.AssertNoError(os.Remove(first))
	check(lockHeldByHost, now, reverted)
}

func TestCachedSessionsEqualUncached(t *testing.T) {
	c := loadCapture(t)
	var cache sources.Cache
	formatSessions := func(cache *sources.Cache) string {
		machine := &sources.Machine{Now: c.Now, Processes: proc.NewTable(c.Processes), Cache: cache}
		var text strings.Builder
		codexReader := Agent().NewReader(machine, []string{c.Path(".codex")})
		sessions := codexReader.ListSessions(t.Context(), sources.Query{}).Sessions
		for i, details := range codexReader.LoadDetails(t.Context(), sessions, sources.RowFields).Details {
			sessions[i].ApplyDetails(&details)
			if percent := sessions[i].ContextPercent; percent != nil {
				fmt.Fprint(&text, *percent)
				sessions[i].ContextPercent = nil // %#v would print its address
			}
			fmt.Fprintf(&text, "%#v\n", sessions[i].Session)
		}
		return text.String()
	}
	rollout := c.findRolloutPath("working")
	compare := func() string {
		c.SetAge(rollout, time.Minute)
		uncached := formatSessions(nil)
		for range 2 {
			cache.StartGeneration()
			c.AssertEqual(formatSessions(&cache), uncached)
		}
		return uncached
	}
	before := compare()
	c.appendRecords(rollout, 0, complete)
	if compare() == before {
		t.Error("expected task_complete to change the sessions")
	}
}

func BenchmarkReadOldestOf50000Names(b *testing.B) {
	now := time.Now()
	directory := b.TempDir()
	err := os.WriteFile(filepath.Join(directory, indexFile), []byte(buildIndex(50_000, now)), 0o600)
	if err != nil {
		b.Fatal(err)
	}
	codexHome := home{directory: directory, reader: &reader{machine: &sources.Machine{}}}
	for b.Loop() {
		codexHome.readNames([]*thread{{id: newThreadID(now.Add(-50_000*time.Hour), 50_000)}}, &sources.Log{})
	}
}
