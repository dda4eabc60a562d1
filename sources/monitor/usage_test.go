package monitor_test

import (
	"context"
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"agentsview/report"
	"agentsview/report/usage"
	"agentsview/sources"
	"agentsview/sources/monitor"
	st "agentsview/sources/sourcetest"
)

// A usageAgent records two requests, calls afterScan, and then records a third.
type usageAgent struct {
	st.FakeAgent
	afterScan func(*sources.UsageScan)
}

func (a usageAgent) ScanUsage(_ context.Context, scan *sources.UsageScan) {
	newRecord := func(model string, age time.Duration) usage.Record {
		origin := &usage.Origin{Session: "session"}
		return usage.Record{Time: scan.Machine.Now.Add(-age), Model: usage.NewModel("", model), Origin: origin, Input: 1_000_000}
	}
	scan.AddRecords(newRecord("priced", 0), newRecord("priced", 48*time.Hour))
	a.afterScan(scan)
	scan.AddRecords(newRecord("unpriced", 0))
}

func TestUsageTotalIsPartialAfterFailure(t *testing.T) {
	const timeout = 10 * time.Minute
	const complete, interrupted = "2 requests, $3, 1 unpriced", "1 requests, $3, 0 unpriced"
	for name, test := range map[string]struct {
		afterScan      func(*sources.UsageScan)
		expectedTotal  string
		expectsPartial bool
	}{
		"slow scan":    {func(*sources.UsageScan) { time.Sleep(time.Minute) }, complete, false},
		"corrupt file": {func(scan *sources.UsageScan) { scan.Fail("file", report.Malformed) }, complete, true},
		"panic":        {func(*sources.UsageScan) { panic(st.Secret) }, interrupted, true},
		"timeout":      {func(*sources.UsageScan) { time.Sleep(2 * timeout) }, interrupted, true},
	} {
		t.Run(name, func(t *testing.T) {
			h := st.New(t)
			h.MakeDirectory(".agent")
			m := h.Monitor(0)
			m.Agents = []sources.Agent{usageAgent{st.FakeAgent{Name: "agent", Homes: sources.Homes{Default: ".agent"}}, test.afterScan}}
			synctest.Test(t, func(t *testing.T) {
				request := monitor.UsageRequest{Timeout: timeout, By: usage.ByModel, From: time.Now().Add(-time.Hour)}
				request.Prices = map[string]usage.Price{"priced": {Input: 3}}
				result := m.ScanUsage(t.Context(), request)
				time.Sleep(2 * timeout) // lets an abandoned scan return
				total := fmt.Sprintf("%d requests, $%v, %d unpriced", result.Total.Requests, result.Total.CostUSD, result.Total.UnpricedRequests)
				if total != test.expectedTotal || result.IsPartial() != test.expectsPartial {
					t.Errorf("got %s with problems %v, expected %s", total, result.Problems, test.expectedTotal)
				}
			})
		})
	}
}
