package report

import (
	"strconv"
	"strings"

	"agentsview/report/redact"
)

// A Failure is the normalized kind of the error that ended a turn.
type Failure string

// RateLimitFailure is a rejection by a rate or usage limit.
const RateLimitFailure Failure = "rate limit"

// OtherFailure is an error that matches no known kind.
const OtherFailure Failure = "error"

var failurePatterns = [...]struct {
	kind  Failure
	signs []string
}{
	{RateLimitFailure, []string{"ratelimit", "usagelimit", "toomanyrequests"}},
	{"authentication", []string{"auth"}},
	{"billing", []string{"billing", "quota"}},
	{"context overflow", []string{"contextoverflow", "contextwindow", "prompttoolong"}},
	{"output too long", []string{"outputlength", "maxoutput"}},
	{"content filter", []string{"contentfilter"}},
	{"overloaded", []string{"overloaded"}},
	{"connection", []string{"connection", "transport", "disconnected", "timeout"}},
	{"invalid request", []string{"invalidrequest", "badrequest"}},
	{"server error", []string{"servererror"}},
}

// ClassifyFailure names an error from its type, in any agent's spelling, and its HTTP
// status, which is 0 where there is none.
func ClassifyFailure(errorType string, status int) Failure {
	letters := strings.Map(func(r rune) rune {
		if redact.IsAlphanumeric(r) {
			return r
		}
		return -1
	}, strings.ToLower(redact.Truncate(errorType, redact.MaxNameBytes)))
	for _, f := range failurePatterns {
		for _, pattern := range f.signs {
			if strings.Contains(letters, pattern) {
				return f.kind
			}
		}
	}
	switch {
	case status == 429:
		return RateLimitFailure
	case status == 401, status == 403:
		return "authentication"
	case status == 402:
		return "billing"
	case status == 529:
		return "overloaded"
	case status >= 500:
		return "server error"
	case status >= 400:
		return "invalid request"
	}
	return OtherFailure
}

// NewExitFailure is the failure of a command that ended with this status.
func NewExitFailure(status int) Failure { return Failure("exit " + strconv.Itoa(status)) }

// ParseFailure parses a Failure, or the prefix of a text such as "exit 3 — message".
func ParseFailure(text string) Failure {
	rest, ok := strings.CutPrefix(text, "exit ")
	if ok {
		digits, _, _ := strings.Cut(rest, " ")
		status, err := strconv.Atoi(digits)
		if err == nil {
			return NewExitFailure(status)
		}
	}
	for _, f := range failurePatterns {
		if text == string(f.kind) {
			return f.kind
		}
	}
	return OtherFailure
}
