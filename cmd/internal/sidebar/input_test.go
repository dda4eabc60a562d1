package sidebar

import (
	"strings"
	"testing"
)

func FuzzKeys(f *testing.F) {
	f.Add("j\x1b[1;5A\x1bOBq\x1b[")
	f.Fuzz(func(t *testing.T, input string) {
		keys, rest := splitKeys(input)
		if strings.Join(keys, "")+rest != input {
			t.Fatalf("%q was split into %q", input, keys)
		}
	})
}

func TestSplitKeysJoinsPartialReads(t *testing.T) {
	for _, key := range []string{"é", "語", "\x1b[<0;12;3M", "\x1b[M 11"} {
		start := key[:len(key)-1]
		early, rest := splitKeys(start)
		complete, _ := splitKeys(rest + key[len(start):])
		if len(early) != 0 || len(complete) != 1 || complete[0] != key {
			t.Errorf("%q gave %q and then %q", key, early, complete)
		}
	}
}
