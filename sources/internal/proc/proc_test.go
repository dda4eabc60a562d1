package proc

import (
	"errors"
	"os"
	"slices"
	"testing"
	"time"
)

func TestLookupCurrentProcess(t *testing.T) {
	p, err := Native("").Lookup(os.Getpid())
	if err != nil || !p.MatchesStartStamp(p.StartStamp()) || !p.StartedBefore(time.Now()) || p.StartedBefore(time.Now().Add(-24*time.Hour)) {
		t.Errorf("got %+v, %v", p, err)
	}
	for _, pid := range []int{0, -1, 1 << 30} {
		_, err := Native("").Lookup(pid)
		if !errors.Is(err, ErrExited) {
			t.Errorf("pid %d: expected ErrEnded", pid)
		}
	}
}

func TestPSStartTimeIsUTC(t *testing.T) {
	started := time.Date(2026, 7, 2, 13, 26, 55, 0, time.FixedZone("Asia/Tokyo", 9*60*60))
	for stamp, expected := range map[string]bool{"Thu Jul  2 04:26:55 2026": true, "Thu Jul  2 13:26:55 2026": false, "no date": true} {
		if matchesPSStartTime(started, stamp) != expected {
			t.Errorf("stamp %q: expected %v", stamp, expected)
		}
	}
}

func TestArgumentArea(t *testing.T) {
	args, environment := parseArgumentArea([]byte("\x02\x00\x00\x00/bin/codex\x00\x00\x00codex\x00exec\x00A=1\x00"))
	if !slices.Equal(args, []string{"codex", "exec"}) || environment != "A=1\x00" {
		t.Errorf("got %q and %q", args, environment)
	}
}
