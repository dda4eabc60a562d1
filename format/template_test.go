package format

import (
	"reflect"
	"strings"
	"testing"

	"agentsview/report/schema"
)

func executeTemplate(t *testing.T, dialect Dialect, text string, record schema.Session) string {
	t.Helper()
	parsed, err := ParseRowTemplate(text)
	if err != nil {
		t.Fatalf("%s: %v", text, err)
	}
	output, err := parsed.execute(Page{Dialect: dialect}, reflect.ValueOf(record))
	if err != nil {
		t.Fatalf("%s: %v", text, err)
	}
	return output
}

func TestTemplateValues(t *testing.T) {
	record := schema.Session{Title: "修复 a\nb", ContextTokens: 12_000_000, CostUSD: 2, Subagents: []schema.Subagent{{State: "done"}}}
	for text, expected := range map[string]string{
		`{{.wake}}{{.pane.id}}{{.pr}}{{.context_percent}}{{index .shells 0}}{{slice .branch 0 3}}`:      "",
		`{{printf "%s|%3d|%v" .wake .pid .pane.id}}{{html .wake}}`:                                      "|   |",
		`{{if .pane}}x{{end}}{{range .shells}}x{{end}}{{len .shells}}`:                                  "0",
		`{{lt .context_percent 9}} {{eq .context_percent 0}} {{eq .reason ""}} {{ne .reason "new"}}`:    "false false true true",
		`{{.context_tokens}} {{.cost_usd}} {{printf "%d %.2f" .cost_usd .cost_usd}} {{gt .cost_usd 1}}`: "12000000 2 2 2.00 true",
		`{{slice .title 0 1}} {{slice .title 3 99}} {{len .title}}`:                                     "修 a b 6",
		`{{.subagents}}{{"\t"}}{{printf "%c" 155}}`:                                                     `[{"state":"done"}]` + "\t",
	} {
		assertEqual(t, executeTemplate(t, Terminal, text, record), expected)
	}
}

func TestTemplateEscapesEachValueOnce(t *testing.T) {
	record := schema.Session{Title: `#[x]%n$(y)<"`, Shells: []string{`#[x]%n$(y)<"`}}
	for dialect, expected := range map[Dialect]string{
		Terminal: record.Title, Bash: record.Title, Tmux: `###[][x]%n$(y)<"`, Zsh: `#[x]%%n$(y)<"`,
		AnyPrompt: `♯[x]⁒n＄(y)<"`, Pango: `#[x]%n$(y)&lt;&#34;`,
	} {
		for _, text := range []string{
			`{{.title}}`, `{{printf "%s" .title}}`, `{{.title | print}}`, `{{slice .title 0 1}}{{slice .title 1}}`, `{{index .shells 0}}`,
			`{{$t := .title}}{{$t}}`, `{{with .wake}}{{else}}{{.title}}{{end}}`, `{{range .shells}}{{.}}{{end}}`,
			`{{define "t"}}{{.}}{{end}}{{template "t" .title}}`, `{{if eq .title "#[x]%n$(y)<\""}}{{or .wake .title}}{{end}}`,
		} {
			assertEqual(t, executeTemplate(t, dialect, "#[a]%B<b>"+text, record), "#[a]%B<b>"+expected)
		}
	}
}

func TestValueCannotCompleteDirective(t *testing.T) {
	for _, c := range []struct {
		dialect          Dialect
		markup, expected string
	}{
		{Tmux, "#", "###[]S"}, {Tmux, "##", "###[]S"}, {Tmux, "#{{.wake}}", "###[]S"},
		{Zsh, "%", "%%S"}, {Zsh, "%%", "%%S"}, {AnyPrompt, "$", "＄S"}, {Pango, "&", "&amp;S"},
	} {
		assertEqual(t, executeTemplate(t, c.dialect, c.markup+"{{.title}}", schema.Session{Title: "S"}), c.expected)
	}
}

func TestUnknownFieldIsRejectedInUnreachedBranches(t *testing.T) {
	for _, text := range []string{
		`{{.typo}}`, `{{.pane.typo}}`, `{{.title.typo}}`, `{{if false}}{{.typo}}{{end}}`, `{{with .pr}}{{.typo}}{{end}}`,
		`{{range .subagents}}{{$.typo}}{{end}}`, `{{range $i, $s := .subagents}}{{$s.typo}}{{end}}`, `{{index . "typo"}}`,
		`{{(index .subagents 0).typo}}`, `{{define "t"}}{{.typo}}{{end}}{{template "t" .pane}}`, `{{.id | printf "%s%s" .typo}}`,
	} {
		_, err := ParseRowTemplate(text)
		if err == nil || !strings.Contains(err.Error(), `unknown field "typo"`) {
			t.Errorf("%s: got error %v", text, err)
		}
	}
}
