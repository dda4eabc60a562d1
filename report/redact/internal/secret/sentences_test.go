package secret

import (
	"strings"
	"testing"
)

func TestPasswordScoresMeetFloors(t *testing.T) {
	for _, set := range []struct {
		name                    string
		minMasked, minUnchanged int
	}{
		{"tuning", 60, 60},
		{"held_out", 54, 55},
	} {
		var maskedCount, unchangedCount int
		for _, text := range readCorpus(t, set.name+"_passwords.txt") {
			prefix, rest, _ := strings.Cut(text, "«")
			password, suffix, _ := strings.Cut(rest, "»")
			output := Mask(prefix + password + suffix)
			isLeaked := strings.Count(output, password[:4]) > strings.Count(prefix+suffix, password[:4]) || strings.Contains(output, password[1:])
			if !isLeaked {
				maskedCount++
			}
		}
		for _, text := range readCorpus(t, set.name+"_harmless.txt") {
			if Mask(text) == text {
				unchangedCount++
			}
		}
		t.Logf("%s: %d masked, %d unchanged", set.name, maskedCount, unchangedCount)
		if maskedCount < set.minMasked || unchangedCount < set.minUnchanged {
			t.Errorf("%s: expected at least %d masked and %d unchanged", set.name, set.minMasked, set.minUnchanged)
		}
	}
}
