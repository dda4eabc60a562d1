package secret

import (
	"math/rand/v2"
	"os"
	"regexp"
	"strings"
	"testing"
	"unicode/utf8"

	"agentsview/report/redact/internal/plaintext"

	"pgregory.net/rapid"
)

const randomToken = "Zq8x7Kp2Lm9Vw4Rt6Yb3Nc5Hd1Fg0Js8Ae2U"

func maskLine(text string) string { return plaintext.ToSingleLine(Mask(text)) }

// readCorpus returns one test case per line of a testdata file. ⏎ is a newline and «…» delimits a secret; «P»,
// «H» and «R» expand to a password, a hexadecimal key and a random token.
func readCorpus(t testing.TB, name string) []string {
	t.Helper()
	data, err := os.ReadFile("testdata/" + name)
	if err != nil {
		t.Fatal(err)
	}
	expand := strings.NewReplacer("⏎", "\n", "«P»", "«Zq7hunter2Xv»", "«R»", "«"+randomToken+"»",
		"«H»", "«"+strings.Repeat("9fceb02d", 4)+"»")
	var texts []string
	for line := range strings.Lines(string(data)) {
		texts = append(texts, expand.Replace(strings.TrimRight(line, "\r\n")))
	}
	return texts
}

func TestSecretCorpusIsMasked(t *testing.T) {
	marked := regexp.MustCompile("«(.*?)»")
	for _, text := range readCorpus(t, "secrets.txt") {
		output := maskLine(marked.ReplaceAllString(text, "$1"))
		for _, match := range marked.FindAllStringSubmatch(text, -1) {
			secret := match[1]
			if strings.Contains(output, plaintext.Truncate(secret, 6)) || strings.Contains(output, secret[max(len(secret)-6, 0):]) {
				t.Errorf("%q is redacted to %q", text, output)
			}
		}
	}
}

func TestOrdinaryCorpusIsUnchanged(t *testing.T) {
	for _, text := range readCorpus(t, "ordinary.txt") {
		if output := maskLine(text); output != strings.ReplaceAll(text, "\n", " ") {
			t.Errorf("%q is redacted to %q", text, output)
		}
	}
}

func TestOnlyTheValueIsMasked(t *testing.T) {
	for raw, expected := range map[string]string{
		`{"credentials": {"password": "swordfish"}}`: `{"credentials": {"password": "[redacted]"}}`,
		"secrets:\n  password: swordfish\nhost: db":  "secrets: password: [redacted] host: db",
		"?token=swordfish&page=2":                    "?token=[redacted]&page=2",
		"pass\u200dword=sword\u200cfish now":         "password=[redacted] now",
	} {
		if actual := maskLine(raw); actual != expected {
			t.Errorf("%q: got %q, expected %q", raw, actual, expected)
		}
	}
}

func TestRandomTokensAreMasked(t *testing.T) {
	const lower, upper, digits = "abcdefghijklmnopqrstuvwxyz", "ABCDEFGHIJKLMNOPQRSTUVWXYZ", "0123456789"
	alphabets := []string{lower + upper + digits, lower + upper + digits + "+/", lower + upper + digits + "-_", lower + digits}
	// The seed is fixed, because one random token in several thousand has too few rare bigrams to be detected.
	source := rand.New(rand.NewPCG(1, 2))
	tokens := make([]string, 200)
	for i := range tokens {
		alphabet := alphabets[i%len(alphabets)]
		token := make([]byte, 40+source.IntN(40))
		for j := range token {
			token[j] = alphabet[source.IntN(len(alphabet))]
		}
		tokens[i] = string(token)
	}
	contexts := rapid.SampledFrom(readCorpus(t, "ordinary.txt"))
	marks := rapid.SampledFrom([]string{" ", "\n", "`", `"`, "'", "=", ": ", "(", "**", "。"})
	rapid.Check(t, func(t *rapid.T) {
		token := rapid.SampledFrom(tokens).Draw(t, "token")
		mark := marks.Draw(t, "mark")
		raw := contexts.Draw(t, "before") + mark + token + mark + contexts.Draw(t, "after")
		output := maskLine(raw)
		for i := range len(token) - 8 {
			if strings.Contains(output, token[i:i+8]) {
				t.Fatalf("%q is redacted to %q", raw, output)
			}
		}
	})
}

func FuzzMask(f *testing.F) {
	for _, text := range readCorpus(f, "secrets.txt") {
		f.Add(strings.NewReplacer("«", "", "»", "").Replace(text))
	}
	f.Fuzz(func(t *testing.T, raw string) {
		masked := Mask(raw)
		changedSilently := masked != plaintext.RemoveInvisible(raw) && !strings.Contains(masked, Placeholder)
		if changedSilently || !utf8.ValidString(masked) {
			t.Fatalf("%q is masked as %q", raw, masked)
		}
	})
}

func BenchmarkMaskPathologicalText(b *testing.B) {
	for _, unit := range []string{"token=", "password is ", "a://b:", "-----BEGIN ", "eyJabcdefghijk.", "cookie:a=b;", "curl -u ", "key|\n", "密码"} {
		for size, length := range map[string]int{"short": plaintext.MaxInputBytes, "long": 8 * plaintext.MaxInputBytes} {
			text := strings.Repeat(unit, length/len(unit)) + "@"
			b.Run(unit+size, func(b *testing.B) {
				b.SetBytes(int64(len(text)))
				for b.Loop() {
					Mask(text)
				}
			})
		}
	}
}
