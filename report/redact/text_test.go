package redact

import (
	"os"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"
	"uuid"

	"agentsview/report/redact/internal/plaintext"
	"agentsview/report/redact/internal/secret"
)

// randomToken is concatenated with each prefix so that secret scanners do not flag this file.
const randomToken = "Zq8x7Kp2Lm9Vw4Rt6Yb3Nc5Hd1Fg0Js8Ae2U"

var secrets = []string{
	"sk-" + randomToken, "sk-ant-api03-" + randomToken, "sk-proj-" + randomToken, "ghp_" + randomToken, "github_pat_" + randomToken, "glpat-" + randomToken,
	"xoxb-" + randomToken, "AIza" + randomToken, "sk_live_" + randomToken, "npm_" + randomToken, "hf_" + randomToken, "x_ghp_" + randomToken,
	"eyJhbGciOiJIUzI1NiJ9." + randomToken + ".sig", "-----BEGIN RSA PRIVATE KEY-----\n" + randomToken,
	"Authorization: Bearer " + randomToken, "bearer " + randomToken, "Basic " + randomToken, "https://user:" + randomToken + "@example.com/x",
	"GITHUB_TOKEN=" + randomToken, "OPENAI_API_KEY='a " + randomToken + "'", `{"password": "a ` + randomToken + `"}`, "client_secret: " + randomToken,
	"--password " + randomToken, "--api-key=" + randomToken, "DB_PASS=" + randomToken, "https://example.com/?key=" + randomToken, "to\u200bken=" + randomToken,
}

func TestSecretsAreMaskedBeforeTruncation(t *testing.T) {
	for _, secret := range secrets {
		for _, padding := range []int{0, MaxNameBytes - 30, plaintext.MaxOutputBytes - 30, MaxInputBytes - 30} {
			raw := strings.Repeat("a ", padding/2) + secret + " b"
			if output := NewText(raw).Redact(Privacy{Paths: PathsFull}) + NewName(raw).String(); strings.Contains(output, randomToken[:5]) {
				t.Errorf("%q after %d bytes is redacted to %q", secret, padding, output[max(len(output)-200, 0):])
			}
		}
	}
	assertEqual(t, "AWS", NewText("use AKIA"+"IOSFODNN7EXAMPLE now").sanitized, "use [redacted] now")
}

func TestOrdinaryTextIsUnchanged(t *testing.T) {
	for _, text := range []string{
		"sk-learn-pipeline", "fix token refresh", "revert 9fceb02d0ae598e95dc970b74767f19372d61af8", "auth: fix login", "basic setup guide",
		"the bearer of news", "task-runner rewrite", "and/or 3/4", "/review the diff", "see https://example.com/a/b", "修复登录 🚀",
	} {
		assertEqual(t, "text", NewText(text).Redact(Privacy{Home: NewPath("/home/dev")}), text)
	}
}

func TestControlCharactersAreRemoved(t *testing.T) {
	for raw, expected := range map[string]string{
		"first\nsecond": "first second", "a\x1b[31mb": "a [31mb", "a\x01b\x02c": "a b c", "a\x00b": "a b", "a\x7fb\u009bc": "a b c",
		"a\u202eb": "a b", "a\u2028b": "a b", "ok\u2714\ufe0f": "ok\u2714", "a\xffb": "a\ufffdb", "  a  ": "a",
	} {
		assertEqual(t, raw, NewText(raw).sanitized, expected)
	}
}

func FuzzText(f *testing.F) {
	for _, seed := range append(secrets, "a\x1b]0;x\a", `"/a b/c" C:\Users\x`, "cd x; A=1 npm run dev") {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, raw string) {
		privacy := Privacy{Home: NewPath("/home/dev")}
		for _, output := range []string{
			NewText(raw).Redact(privacy), NewName(raw).String(), SummarizeCommand(raw).Redact(privacy), SanitizeID(raw),
			NewPath(raw).Redact(privacy), NewPath(raw).RedactFile(privacy), NewPath(raw).RedactLocation(privacy),
		} {
			if !utf8.ValidString(output) || len(output) > plaintext.MaxOutputBytes || strings.ContainsFunc(output, func(r rune) bool {
				return unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r)
			}) {
				t.Fatalf("%q is redacted to %q", raw, output)
			}
		}
		if once := plaintext.ToSingleLine(raw); plaintext.ToSingleLine(once) != once {
			t.Fatalf("ToSingleLine is not idempotent for %q", once)
		}
		if strings.Count(NewText(raw+" ghp_"+randomToken).sanitized, randomToken) > strings.Count(plaintext.ToSingleLine(raw), randomToken) {
			t.Fatalf("%q prevents masking of the secret after it", raw)
		}
	})
}

func TestSessionIDIsNotMasked(t *testing.T) {
	const id = "ses_4f2a9c1beffeXk3Lq9ZtR7vWm2"
	assertEqual(t, "SanitizeID", SanitizeID(id), id)
}

func TestDefaultPrivacyPreservesOrdinaryCorpus(t *testing.T) {
	data, err := os.ReadFile("internal/secret/testdata/ordinary.txt")
	if err != nil {
		t.Fatal(err)
	}
	for line := range strings.Lines(string(data)) {
		text := strings.ReplaceAll(strings.TrimRight(line, "\r\n"), "⏎", "\n")
		assertEqual(t, "text", NewText(text).Redact(Privacy{}), strings.ReplaceAll(text, "\n", " "))
	}
}

func TestReplySummaryPrefersClosingQuestion(t *testing.T) {
	assertEqual(t, "question", NewReply("Done. **Shall I push?**").Summarize(Privacy{}, 9), "Shall I push?")
	assertEqual(t, "statement", NewReply("Moved a **file**.").Summarize(Privacy{}, 8), "Moved…")
}

func assertEqual[T comparable](t *testing.T, label string, actual, expected T) {
	t.Helper()
	if actual != expected {
		t.Errorf("%s: got %v, expected %v", label, actual, expected)
	}
}

// SanitizeID returns a UUID without calling secret.Mask.
func TestMaskPreservesEveryUUID(t *testing.T) {
	for range 10_000 {
		id := uuid.New().String()
		assertEqual(t, "Mask", secret.Mask(id), id)
	}
}
