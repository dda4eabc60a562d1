package sources_test

import (
	"io/fs"
	"path/filepath"
	"reflect"
	"testing"
	"time"

	"agentsview/report"
	"agentsview/sources/monitor"
	"agentsview/sources/registry"
	"agentsview/sources/sourcetest"
)

func TestCachedReadsEqualUncachedReads(t *testing.T) {
	h := sourcetest.New(t)
	h.Fill(sourcetest.FixtureOptions{Scale: 1, TranscriptBytes: 10_000})
	h.Now = time.Now()
	// A recently modified file is not cached.
	h.AssertNoError(filepath.WalkDir(h.Dir, func(path string, _ fs.DirEntry, err error) error {
		if filepath.Ext(path) == ".jsonl" {
			h.SetAge(path, -time.Minute)
		}
		return err
	}))
	m := h.Monitor(0)
	m.Agents = registry.Agents()
	indexSessions := func(sessions []report.Session) map[report.Key]report.Session {
		index := map[report.Key]report.Session{}
		for _, session := range sessions {
			index[session.Key()] = session
		}
		return index
	}
	expected := indexSessions(m.Snapshot(t.Context(), h.Request()).Sessions)
	readCount := 0
	for update := range m.Follow(t.Context(), h.Request(), monitor.Schedule{Interval: time.Millisecond}) {
		actual := indexSessions(update.Sessions)
		if len(actual) == 0 || !reflect.DeepEqual(actual, expected) {
			t.Fatalf("read %d: got %+v, expected %+v", readCount, actual, expected)
		}
		readCount++
		if readCount == 3 {
			break
		}
	}
}
