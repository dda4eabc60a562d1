package sources_test

import (
	"testing"

	"agentsview/sources"
)

func TestMaxVersionOrdersPrereleases(t *testing.T) {
	ascending := []string{"", "0.99.0", "0.177.0-alpha.3", "0.177.0-alpha.10", "0.177.0-beta.1", "0.177.0-rc.1", "0.177.0", "0.177.4"}
	for i, lower := range ascending {
		for _, higher := range ascending[i:] {
			if sources.MaxVersion(lower, higher) != higher || sources.MaxVersion(higher, lower) != higher {
				t.Errorf("%q is not above %q", higher, lower)
			}
		}
	}
}
