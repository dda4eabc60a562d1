package claude

import (
	"time"

	"github.com/tidwall/gjson"

	"agentsview/report"
	"agentsview/report/redact"
	"agentsview/sources"
	"agentsview/sources/internal/jsondoc"
)

const shortWindow, weeklyWindow = 5 * time.Hour, 7 * 24 * time.Hour

// parseRejection returns the limit that rejected the request of line. WindowMinutes is 0 unless it names
// a known window, and report.MergeLimits then drops it.
func parseRejection(line string) report.Limit {
	quota := gjson.Get(line, "quotaLimits")
	limit := report.Limit{UsedPercent: report.FullPercent, Observed: parseTimestamp(line)}
	resetSeconds := quota.Get("resetsAt").Int()
	if resetSeconds > 0 {
		limit.Resets = time.Unix(resetSeconds, 0)
	}
	if quota.Get("status").Str == "rejected" {
		limit.WindowMinutes = int(getWindowLength(quota.Get("rateLimitType").Str).Minutes())
	}
	return limit
}

func parseRejectedLimits(line string) []report.Limit { return []report.Limit{parseRejection(line)} }

// getWindowLength returns 0 for an unknown windowName.
func getWindowLength(windowName string) time.Duration {
	return map[string]time.Duration{"five_hour": shortWindow, "seven_day": weeklyWindow}[windowName]
}

// readCachedLimits returns the percentages that Claude Code last fetched for the account of home.
// An unreadable file hides no request, so it is left to doctor and does not make the total partial.
func readCachedLimits(machine *sources.Machine, home string) []report.Limit {
	state, _ := sources.ReadConfig(findStateFile(machine, home))
	cached := state.Get("cachedUsageUtilization")
	fetchTime := jsondoc.FromUnixMilli(cached.Get("fetchedAtMs").Int())
	if fetchTime.IsZero() {
		return nil
	}
	var limits []report.Limit
	for windowName, window := range cached.Get("utilization").Map() {
		percent := window.Get("utilization")
		resetTime, _ := time.Parse(time.RFC3339, window.Get("resets_at").Str) // zero if not recorded
		if percent.Type == gjson.Number {
			minutes := int(getWindowLength(windowName).Minutes())
			limits = append(limits, report.Limit{WindowMinutes: minutes, UsedPercent: percent.Num, Resets: resetTime, Observed: fetchTime})
		}
	}
	return assignHome(limits, home)
}

func assignHome(limits []report.Limit, home string) []report.Limit {
	for i := range limits {
		limits[i].Home = redact.NewPath(home)
	}
	return limits
}
