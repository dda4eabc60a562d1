package main

import (
	"runtime/debug"
	"testing"
)

func TestFormatBuildVersion(t *testing.T) {
	clone := []debug.BuildSetting{
		{Key: "vcs.revision", Value: "a85bb1d0123456789"},
		{Key: "vcs.time", Value: "2027-01-02T10:00:00Z"},
		{Key: "vcs.modified", Value: "true"},
	}
	for expected, info := range map[string]debug.BuildInfo{
		"a85bb1d-2027-01-02-modified": {Main: debug.Module{Version: "(devel)"}, Settings: clone},
		"a85bb1d-2027-01-02":          {Main: debug.Module{Version: "v0.0.0-20270102100000-a85bb1d01234"}, Settings: clone[:2]},
		"1.2.0":                       {Main: debug.Module{Version: "v1.2.0"}, Settings: clone},
		"devel":                       {},
	} {
		got := formatBuildVersion(&info)
		if got != expected {
			t.Errorf("got %q, expected %q", got, expected)
		}
	}
}
