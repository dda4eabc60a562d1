package v1

import (
	"strings"
	"testing"
)

func FuzzLogField(f *testing.F) {
	f.Add("timestamp=2027-01-02T17:12:07.532Z level=INFO run=2d82364f message=loop")
	f.Fuzz(func(t *testing.T, line string) {
		if strings.Contains(getLogField(line, "run"), " ") {
			t.Fatalf("the run ID in %q contains a space", line)
		}
	})
}
