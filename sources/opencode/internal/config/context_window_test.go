package config

import (
	"os"
	"path/filepath"
	"testing"

	"agentsview/sources/opencode/internal/variant"
	"agentsview/sources/sourcetest"
)

func TestInnermostConfigSetsContextWindow(t *testing.T) {
	h := sourcetest.New(t)
	outer := h.MakeDirectory("project")
	inner := h.MakeDirectory("project/inner")
	for directory, window := range map[string]string{outer: "1000", inner: "2000"} {
		config := `{"provider":{"mock":{"models":{"mock-1.5":{"limit":{"context":` + window + `}}}}}}`
		h.AssertNoError(os.WriteFile(filepath.Join(directory, "opencode.json"), []byte(config), 0o600))
	}
	finder := NewWindowFinder(t.Context(), h.Machine(0), variant.OpenCode())
	for key, expected := range map[windowKey]int64{{outer, "mock/mock-1.5"}: 1000, {inner, "mock/mock-1.5"}: 2000, {inner, "mock/other"}: 0} {
		actual := finder.FindWindow(key.directory, key.model)
		if actual != expected {
			t.Errorf("FindWindow(%v) = %d, expected %d", key, actual, expected)
		}
	}
}
