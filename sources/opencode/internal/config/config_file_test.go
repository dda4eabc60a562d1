package config

import (
	"testing"

	"github.com/tidwall/gjson"

	"agentsview/report/harness"
	"agentsview/sources"
	"agentsview/sources/inspect"
)

func FuzzConfig(f *testing.F) {
	f.Add(`{"agent":{"a":{"mode":"all"}},"mcp":{"servers":{"b":{}}},"plugin":["@a/b@1",["./c.js",{}]]}`)
	f.Fuzz(func(t *testing.T, text string) {
		l := loader{Inspection: &inspect.Inspection{Summary: &harness.Summary{}, Machine: &sources.Machine{}}, ctx: t.Context()}
		l.applyConfig(gjson.Parse(text))
	})
}
