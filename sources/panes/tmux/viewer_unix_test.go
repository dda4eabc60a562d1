//go:build unix

package tmux

import (
	"os"
	"path/filepath"
	"testing"
	"time"
)

func TestViewerIsQueriedAfterInputOrTTL(t *testing.T) {
	device := filepath.Join(t.TempDir(), "tty")
	viewer := Viewer{device: device, queryTime: time.Now()}
	if !viewer.MayHaveChanged(viewer.queryTime) {
		t.Error("a client whose terminal is gone is not queried again")
	}
	if err := os.WriteFile(device, nil, 0o600); err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct {
		inputOffset, nowOffset time.Duration // from the query
		expected               bool
	}{
		{-time.Minute, time.Second, false},
		{-time.Minute, viewerTTL, true},
		{-7 * time.Second, time.Second, true}, // later input may have left the access time unchanged
		{time.Second, 2 * time.Second, true},
	} {
		if err := os.Chtimes(device, viewer.queryTime.Add(c.inputOffset), time.Time{}); err != nil {
			t.Fatal(err)
		}
		if viewer.MayHaveChanged(viewer.queryTime.Add(c.nowOffset)) != c.expected {
			t.Errorf("input at %v, check at %v: expected %v", c.inputOffset, c.nowOffset, c.expected)
		}
	}
}
