package catalog

import (
	"maps"
	"strings"
	"testing"
)

func TestParseFrontMatterVariants(t *testing.T) {
	for text, expected := range map[string]string{
		"---\nname: a\ndescription: Use when: x\n---\nname: body": "a",
		"\ufeff---\r\nname: \"a # b\"\r\n---":                     "a # b",
		"\n--- \nname: a # why\nmeta:\n  name: inner\n---\n":      "a",
		"---\nname: >-\n  a\n---\n":                               "a",
		"---\rname: a\r---\r":                                     "a",
		"# Title\nname: a\n":                                      "",
		"":                                                        "",
	} {
		if frontMatter, err := parseFrontMatter([]byte(text)); err != nil || frontMatter["name"] != expected {
			t.Errorf("parsing %q returned %q, %v", text, frontMatter, err)
		}
	}
	if _, err := parseFrontMatter([]byte("---\nname: a\n")); err == nil {
		t.Error("unterminated front matter was accepted")
	}
}

func FuzzFrontMatter(f *testing.F) {
	f.Add("name: 'a'\nb: |\n  c")
	f.Fuzz(func(t *testing.T, body string) {
		text := "---\n" + body + "\n---\n"
		plain, _ := parseFrontMatter([]byte(text))
		if saved, _ := parseFrontMatter([]byte(strings.ReplaceAll(text, "\n", "\r\n"))); !maps.Equal(plain, saved) {
			t.Fatalf("%q parses as %q with LF and %q with CRLF", text, plain, saved)
		}
	})
}
