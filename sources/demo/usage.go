package demo

import (
	"time"

	"agentsview/report"
	"agentsview/report/redact"
	"agentsview/report/usage"
	"agentsview/sources"
)

// ListPrices returns the prices of the sample's fictional models, so that no catalog on this machine is read.
func ListPrices() map[string]usage.Price {
	return map[string]usage.Price{
		"acme/large": {Input: 3, Output: 15, CacheRead: 0.3, CacheWrite: 3.75},
		"acme/small": {Input: 1, Output: 5, CacheRead: 0.1, CacheWrite: 1.25},
	}
}

func listLimits(now time.Time) []report.Limit {
	const day = 24 * time.Hour
	newLimit := func(harness string, window, untilReset time.Duration, usedPercent float64) report.Limit {
		return report.Limit{
			Harness: redact.NewName(harness), WindowMinutes: int(window.Minutes()),
			UsedPercent: usedPercent, Resets: now.Add(untilReset).Truncate(time.Minute), Observed: now,
		}
	}
	return []report.Limit{
		newLimit("claude", 5*time.Hour, 100*time.Minute, 72),
		newLimit("claude", 7*day, 3*day+5*time.Hour, 41),
		newLimit("codex", 5*time.Hour, 200*time.Minute, 18),
	}
}

// buildUsage returns a week of requests for the sample sessions, by agent name.
func buildUsage(now time.Time) map[string]*sources.UsageResult {
	resultByAgent := map[string]*sources.UsageResult{}
	for index, session := range buildSessions(now, false) {
		if session.Parent != "" {
			continue
		}
		agent := session.Harness.String()
		if resultByAgent[agent] == nil {
			resultByAgent[agent] = &sources.UsageResult{}
		}
		addRequests(&resultByAgent[agent].Requests, &session, index+1, now)
	}
	for _, limit := range listLimits(now) {
		result := resultByAgent[limit.Harness.String()]
		result.Limits = append(result.Limits, limit)
	}
	return resultByAgent
}

// addRequests multiplies the daily request counts by scale, so that the sessions differ.
func addRequests(requests *usage.Set, session *report.Observation, scale int, now time.Time) {
	const smallModelInterval = 4
	requestCountByDaysAgo := []int{14, 23, 17, 9, 20, 3, 6}
	origin := &usage.Origin{Session: session.ID, Directory: session.Directory}
	for daysAgo, requestCount := range requestCountByDaysAgo {
		for i := range requestCount * scale {
			model := "acme/large"
			if i%smallModelInterval == 0 {
				model = "acme/small"
			}
			requests.Add(usage.Record{
				Time: now.AddDate(0, 0, -daysAgo), Model: usage.NewModel("", model), Origin: origin,
				Input: 310, Output: 640, CacheRead: 46100, CacheWrite: 1790,
			})
		}
	}
}
