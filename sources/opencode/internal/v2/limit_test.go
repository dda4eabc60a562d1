package v2

import (
	"testing"
	"time"

	"github.com/tidwall/gjson"
)

func TestResetTimeIncludesDelayBeyondNextAttempt(t *testing.T) {
	for retry, expected := range map[string]time.Time{
		`{"at":1000,"error":{"retryAfterMs":7200000}}`: time.UnixMilli(6301000),
		`{"at":1000,"error":{"retryAfterMs":60000}}`:   time.UnixMilli(1000),
		`{"at":1000,"error":{}}`:                       {},
	} {
		actual := parseResetTime(gjson.Parse(retry))
		if !actual.Equal(expected) {
			t.Errorf("parseResetTime(%s) = %v, expected %v", retry, actual, expected)
		}
	}
}
