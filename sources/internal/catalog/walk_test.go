package catalog

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"agentsview/report"
)

func createRoot(t *testing.T, files ...string) string {
	root := filepath.Join(t.TempDir(), "root")
	for _, file := range files {
		path := filepath.Join(root, file)
		err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, nil, 0o600))
		if err != nil {
			t.Fatal(err)
		}
	}
	return root
}

func TestDepths(t *testing.T) {
	root := createRoot(t, "SKILL.md", "top.md", "top.txt", "a/SKILL.md", "a/inner/SKILL.md", "group/b/SKILL.md", "group/low.md", ".dot/SKILL.md")
	for expected, rule := range map[string]Rule{
		"a":                      {SkillDepth: 1},
		"a group/b":              {SkillDepth: 2},
		"root a group/b":         {SkillDepth: UnlimitedDepth},
		"root a a/inner group/b": {SkillDepth: UnlimitedDepth, IncludesNestedSkills: true},
		".dot a":                 {SkillDepth: 1, IncludesDotNames: true},
		"root a group/b top":     {SkillDepth: UnlimitedDepth, FileDepth: 1, Extensions: []string{".md"}},
		"SKILL top":              NewMarkdownRule(1),

		"SKILL a/SKILL group/low top": NewMarkdownRule(2),
	} {
		entries, failures := Walk(t.Context(), root, rule)
		var names []string
		for _, entry := range entries {
			names = append(names, ByPath("/")(entry))
		}
		if actual := strings.Join(names, " "); actual != expected || len(failures) > 0 {
			t.Errorf("rule %+v: names = %q, failures = %v; expected %q", rule, actual, failures, expected)
		}
	}
}

func TestIncompleteWalkReportsFailure(t *testing.T) {
	root := createRoot(t, strings.Repeat("d/", maxDepth+1)+"deep.md")
	canceled, cancel := context.WithCancel(t.Context())
	cancel()
	for expected, ctx := range map[error]context.Context{report.TooLarge: t.Context(), context.Canceled: canceled} {
		_, failures := Walk(ctx, root, NewMarkdownRule(UnlimitedDepth))
		if len(failures) != 1 || !errors.Is(failures[0].Err, expected) {
			t.Errorf("failures = %v, expected %v", failures, expected)
		}
	}
}

func TestDepthLimitInOneSkillDoesNotHideOthers(t *testing.T) {
	root := createRoot(t, "a/SKILL.md", "a/"+strings.Repeat("d/", maxDepth+1)+"deep.py", "z/SKILL.md")
	entries, failures := Walk(t.Context(), root, Rule{SkillDepth: UnlimitedDepth, IncludesNestedSkills: true})
	if len(entries) != 2 || len(failures) != 1 || failures[0].Path != filepath.Join(root, "a") {
		t.Errorf("entries = %v, failures = %v; expected 2 entries and 1 failure", entries, failures)
	}
}
