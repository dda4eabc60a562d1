package claude

import "testing"

func TestContextWindowIsKnownOnlyWithEvidence(t *testing.T) {
	for reply, expected := range map[string]int64{
		`{"requestedModel":"claude-sonnet-4-6[1m]","message":{"model":"claude-sonnet-4-6"}}`: 1_000_000,
		`{"version":"2.1.209","message":{"model":"claude-haiku-4-5-20251001"}}`:              200_000,
		`{"version":"2.1.209","message":{"model":"claude-sonnet-4-6"}}`:                      0,
		`{"version":"2.1.209","message":{"model":"claude-sonnet-5"}}`:                        0,
		`{"version":"2.1.358","message":{"model":"claude-sonnet-5"}}`:                        400_000,
		`{"requestedModel":"unlisted"}`:                                                      0,
	} {
		actual := findContextWindow(reply)
		if actual != expected {
			t.Errorf("%s: window is %d, expected %d", reply, actual, expected)
		}
	}
}
