package markdown

import (
	"cmp"
	"strings"
	"testing"
	"unicode/utf8"

	"agentsview/report/redact/internal/plaintext"
)

func summarizeReply(markdown string) string {
	reply := ParseReply(markdown)
	return cmp.Or(reply.Question, reply.Start)
}

func TestMarkupIsRemoved(t *testing.T) {
	for markdown, expected := range map[string]string{
		"## Summary ##\n\nI **moved** the `auth` _package_.": "Summary I moved the auth package.",
		"- [x] one\n  1. ~~two~~\n> ***three***\n\n---":      "one two three",
		"```go\n# a *b*\n```\n``a ` **b**``":                 "# a *b* a ` **b**",
		"| a | b |\n|---|:-:|\n|1|2|":                        "a b 1 2",
		"a | b\n--- | ---\n1 | 2":                            "a b 1 2",
		"[docs](https://a.test/x_(y)) ![logo](l.png)":        "docs logo",
		"已**完成**了 snake\\_case":                              "已完成了 snake_case",
	} {
		if actual := summarizeReply(markdown); actual != expected {
			t.Errorf("%q: got %q, expected %q", markdown, actual, expected)
		}
	}
}

func TestLiteralPunctuationIsPreserved(t *testing.T) {
	for _, text := range []string{
		"snake_case_name in __init__.py", "a * b * c", "*.go and *.ts", "**/*.go and src/**", "#42 in C#", "2**8 and 2**9",
		"f(*args, **kwargs)", "calls[0](x)", "a | b", "-1 is ~5 or ~6", "one ` tick", `It says "Sure?"`,
	} {
		if actual := summarizeReply(text); actual != text {
			t.Errorf("%q became %q", text, actual)
		}
	}
}

func TestClosingQuestionIsExtracted(t *testing.T) {
	for ending, expected := range map[string]string{
		"**Shall I push?**":                     "Shall I push?",
		"Use a store, e.g. Redis? Or not?":      "Use a store, e.g. Redis? Or not?",
		"\n\nWhich one?\n\n1. Redis\n2. None\n": "Which one?",
		"\n\nShall I:\n- push, or\n- wait?":     "Shall I: push, or wait?",
		"完成了。要提交吗？":                             "要提交吗？",
		"\nهل أتابع؟":                           "هل أتابع؟",
		"Go on? (y/n)":                          "Go on? (y/n)",
		"Why? It was stale.":                    "",
		"See https://a.test/find?":              "",
		"See https://a.test/?q=1":               "",
		"Shall I use https://a.test?":           "Shall I use https://a.test?",
		"Use `a?`":                              "",
		"\n```\nok?\n```":                       "",
		"\n## What changed?\n- a\n- b":          "",
	} {
		for _, sentences := range []int{1, 1000, 10_000} {
			markdown := strings.Repeat("Moved a file. ", sentences) + ending
			reply := ParseReply(markdown)
			if reply.Question != expected || !strings.HasPrefix(reply.Start, "Moved a file.") {
				t.Errorf("%q after %d sentences: got question %q, expected %q", ending, sentences, reply.Question, expected)
			}
		}
	}
}

func TestSecretsInMarkdownAreMasked(t *testing.T) {
	const secret = "q7Zk29xLm4Pw"
	for _, markdown := range []string{
		"**Password:** `" + secret + "`",
		"password:\n```\n" + secret + "\n```",
		"gh" + "p\\_" + secret + secret + secret,
		"gh" + "p_A1b2C3d4E5f6`" + secret + "`",
		"Is password=" + secret + " right?",
		"-----BEGIN PRIVATE" + " KEY-----\n" + strings.Repeat(secret+"\n", 2000) + secret + "?",
	} {
		for _, before := range []string{"", strings.Repeat("Moved a file.\n", 10_000)} {
			reply := ParseReply(before + markdown)
			if strings.Contains(reply.Start+reply.Question+reply.Body, secret) {
				t.Errorf("%.60q leaks", markdown)
			}
		}
	}
}

func TestBodyKeepsParagraphsAndLists(t *testing.T) {
	actual := ParseReply("# Plan\n\nTwo **steps**,\nin order:\n\n1. Build\n   * [x] fast\n2. Ship\n\n```\nif a:\n  b()\n```").Body
	expected := "Plan\n\nTwo steps, in order:\n\n1. Build\n   - [x] fast\n2. Ship\n\nif a:\n  b()"
	if actual != expected {
		t.Errorf("got %q, expected %q", actual, expected)
	}
}

func TestLongBodyKeepsBothEndsAndNoPartOfASecret(t *testing.T) {
	for _, unit := range []string{"Set password=q7Zk29xLm4Pw now. ", "- password=q7Zk29xLm4Pw\n", "完成了。"} {
		for _, count := range []int{400, 401, 10_000} {
			body := ParseReply("First. " + strings.Repeat(unit, count) + " Last.").Body
			hasBothEnds := strings.HasPrefix(body, "First.") && strings.HasSuffix(body, "Last.")
			if !hasBothEnds || len(body) > maxBodyBytes || !utf8.ValidString(body) || strings.ContainsAny(body, "7294") {
				t.Errorf("%d times %q: got %q", count, unit, body)
			}
		}
	}
}

func FuzzReply(f *testing.F) {
	f.Add("# a\n- **b** [c](d) `e`\n|f|\n```\npassword=g1\n```\n好。Why?\n1. h")
	f.Fuzz(func(t *testing.T, markdown string) {
		reply := ParseReply(markdown)
		if !utf8.ValidString(reply.Body) || len(reply.Body) > maxBodyBytes || strings.Contains(reply.Body, "\x1b") {
			t.Fatalf("%q: got body %q", markdown, reply.Body)
		}
		for _, text := range []string{reply.Start, reply.Question} {
			if !utf8.ValidString(text) || len(text) > plaintext.MaxOutputBytes || strings.ContainsAny(text, "\n\x1b") {
				t.Fatalf("%q: got %q", markdown, text)
			}
		}
	})
}

func BenchmarkPathologicalReply(b *testing.B) {
	for _, unit := range []string{"*a ", "[a](", "` ``", "> ", "<", "e.g. A", "\n", "token=a1 "} {
		markdown := strings.Repeat(unit, 1<<20/len(unit)) + "?"
		b.Run(unit, func(b *testing.B) {
			for b.Loop() {
				ParseReply(markdown)
			}
		})
	}
}
