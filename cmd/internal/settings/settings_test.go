package settings

import (
	"testing"

	"github.com/tidwall/gjson"

	"agentsview/format"
	"agentsview/sources/monitor"
)

func FuzzSettings(f *testing.F) {
	f.Add(`{"since":"1w2d3h","status":{"icons":{"done":"x"},"colors":{"done":"red"}},"privacy":{"text":"hidden"},"harness":{"limits":{"itemsPerSection":99}}}`)
	f.Fuzz(func(t *testing.T, text string) {
		s := newDefaults(nil, &monitor.Monitor{})
		s.apply(gjson.Parse(text))
		if s.Since < 0 || s.Harness.Limit < 0 || s.Harness.Limit > format.MaxItemLimit {
			t.Fatalf("%q reads as %+v", text, s)
		}
	})
}
