package v2

import (
	"time"

	"github.com/tidwall/gjson"
)

// maxRetryDelay is the longest that V2 waits before it retries a request.
const maxRetryDelay = 15 * time.Minute

// parseResetTime returns when the limit in a "retry" object resets, or the zero time if the provider sent no delay.
// retry.at is only the next attempt, so the part of the delay beyond maxRetryDelay is added.
func parseResetTime(retry gjson.Result) time.Time {
	delay := time.Duration(retry.Get("error.retryAfterMs").Int()) * time.Millisecond
	nextAttempt := retry.Get("at").Int()
	if delay <= 0 || nextAttempt <= 0 {
		return time.Time{}
	}
	return time.UnixMilli(nextAttempt).Add(max(0, delay-maxRetryDelay))
}
