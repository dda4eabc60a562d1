package monitor

import (
	"testing"
	"time"
)

func TestThrottleSelectsRepeatedReadsWithoutChanges(t *testing.T) {
	var throttle pathThrottle
	now := time.Now()
	for i, step := range []struct {
		delay                             time.Duration
		hasEvent, hasChanges, isThrottled bool
	}{
		{0, true, false, false},
		{2 * time.Second, true, false, false},
		{time.Millisecond, true, true, false},
		{time.Millisecond, true, false, true},
		{time.Second, false, false, true},
		{settlingPeriod, false, false, false},
	} {
		now = now.Add(step.delay)
		if step.hasEvent {
			throttle.eventPaths = []string{"chats/a.jsonl"}
		}
		throttle.recordRead(step.hasChanges, now)
		paths := throttle.listThrottledPaths()
		if (len(paths) > 0) != step.isThrottled {
			t.Errorf("step %d: throttled %q, expected isThrottled=%v", i, paths, step.isThrottled)
		}
	}
}
