package report_test

import (
	"fmt"
	"math"
	"testing"
	"time"

	"agentsview/report"
	"agentsview/report/reporttest"
)

func TestMergeLimitsKeepsNewestUnexpiredObservation(t *testing.T) {
	now := reporttest.Now
	observe := func(minutes int, percent float64, age, untilReset time.Duration) report.Limit {
		return report.Limit{WindowMinutes: minutes, UsedPercent: percent, Observed: now.Add(-age), Resets: now.Add(untilReset)}
	}
	withoutReset := report.Limit{WindowMinutes: 1, UsedPercent: 7, Observed: now.Add(-time.Hour)}
	merged := report.MergeLimits([]report.Limit{
		observe(10080, 61, time.Minute, time.Hour),
		observe(300, 40, time.Minute, time.Hour), observe(300, 90, time.Hour, time.Hour),
		observe(60, 99, time.Hour, -time.Second),
		withoutReset,
		observe(2, -1, 0, time.Hour), observe(3, math.Inf(1), 0, time.Hour), observe(0, 5, 0, time.Hour),
	}, now)
	var percentages []float64
	for _, limit := range merged {
		percentages = append(percentages, limit.UsedPercent)
	}
	reporttest.AssertEqual(t, "percentages", fmt.Sprint(percentages), "[40 61]")
}
