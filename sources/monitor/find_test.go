package monitor_test

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"agentsview/report"
	"agentsview/report/query"
	"agentsview/sources"
	"agentsview/sources/monitor"
)

func TestFindHasOneDeadline(t *testing.T) {
	const timeout = 2 * time.Second
	stalled := newSource("host", func(ctx context.Context, _ *sources.Machine, _ sources.Query) (result sources.Result) {
		<-ctx.Done()
		result.Fail("", ctx.Err())
		return result
	})
	stalled.Remote = true
	for _, reference := range []query.Reference{"nomatch", "ses_12345678"} {
		synctest.Test(t, func(t *testing.T) {
			m := monitor.Monitor{Now: time.Now}
			startTime := time.Now()
			snapshot := m.Find(t.Context(), monitor.Request{Timeout: timeout, Remotes: []sources.Source{stalled}}, reference)
			elapsed := time.Since(startTime) // on the fake clock
			if elapsed > timeout || len(snapshot.Gaps) != 1 {
				t.Errorf("Find(%q) took %v with gaps %v, expected at most %v and one gap", reference, elapsed, snapshot.Gaps, timeout)
			}
		})
	}
}

// A slowHistoryAgent takes a minute to list its ended sessions.
type slowHistoryAgent struct{ *historyAgent }

func (a slowHistoryAgent) NewReader(*sources.Machine, []string) sources.Reader { return a }

func (a slowHistoryAgent) ListEndedSessions(ctx context.Context, query sources.HistoryQuery) (result sources.Result) {
	select {
	case <-time.After(time.Minute):
		return a.historyAgent.ListEndedSessions(ctx, query)
	case <-ctx.Done():
		result.Fail("", ctx.Err())
		return result
	}
}

func TestHistoryTimeoutReplacesTimeoutInHistory(t *testing.T) {
	const id = "ses_12345678"
	f := newHistoryFixture(t)
	f.monitor.Agents = []sources.Agent{slowHistoryAgent{f.agent}}
	f.monitor.Managers = nil
	f.endSession(id, time.Hour)
	for historyTimeout, expectedCount := range map[time.Duration]int{0: 0, time.Hour: 1} {
		synctest.Test(t, func(t *testing.T) {
			request := monitor.Request{Timeout: 2 * time.Second, HistoryTimeout: historyTimeout}
			foundCount := len(f.monitor.Find(t.Context(), request, id).Sessions)
			request.MatchesEndedID = func(report.ID) bool { return true }
			listedCount := len(f.monitor.Snapshot(t.Context(), request).Sessions)
			if foundCount != expectedCount || listedCount != expectedCount {
				t.Errorf("HistoryTimeout %v: found %d sessions and listed %d, expected %d", historyTimeout, foundCount, listedCount, expectedCount)
			}
		})
	}
}
