// Package secret masks passwords, keys and tokens in text. It is heuristic: a secret is
// recognized by its format, or by the name, flag or position that introduces it.
package secret

import (
	"iter"
	"slices"
	"strings"
	"unicode/utf8"

	"agentsview/report/redact/internal/plaintext"
)

const (
	// Placeholder replaces each secret.
	Placeholder = "[redacted]"
	// maxLookahead limits the bytes searched for a value after its name, which keeps masking linear.
	maxLookahead = 512
)

// A span is the half-open byte range [from, to).
type span struct{ from, to int }

// A masker collects the spans of the secrets in text. Every find method reads the unmodified text, so masking
// one secret cannot remove the name that identifies another.
type masker struct {
	text    string
	secrets []span
}

// Mask removes invisible characters from text and replaces each secret with Placeholder. It preserves newlines.
func Mask(text string) string {
	m := masker{text: plaintext.RemoveInvisible(text)}
	m.findPrivateKeys()
	m.findRandomTokens()
	m.findURLPasswords()
	m.findNamedValues()
	m.findPasswordsInSentences()
	m.findFlagValues()
	m.findPositionalPasswords()
	m.findTableColumns()
	return m.replaceSecrets()
}

func (m *masker) addSecret(from, length int) {
	if length <= 0 {
		return
	}
	// Extend the span to rune boundaries.
	to := from + length
	for from > 0 && !utf8.RuneStart(m.text[from]) {
		from--
	}
	for to < len(m.text) && !utf8.RuneStart(m.text[to]) {
		to++
	}
	m.secrets = append(m.secrets, span{from, to})
}

func (m *masker) addValue(value candidate) { m.addSecret(value.from, len(value.text)) }

func (m *masker) replaceSecrets() string {
	if len(m.secrets) == 0 {
		return m.text
	}
	slices.SortFunc(m.secrets, func(a, b span) int { return a.from - b.from })
	var out strings.Builder
	copied := 0
	for i, secret := range m.secrets {
		if i == 0 || secret.from > copied {
			out.WriteString(m.text[copied:secret.from])
			out.WriteString(Placeholder)
		}
		copied = max(copied, secret.to)
	}
	return out.String() + m.text[copied:]
}

// findPrivateKeys finds PEM private keys. A block without a footer extends to the end of the text.
func (m *masker) findPrivateKeys() {
	const begin, end, dashes = "-----BEGIN ", "-----END ", "-----"
	rest := m.text
	for {
		_, block, found := strings.Cut(rest, begin)
		if !found {
			return
		}
		rest = block
		label, _, _ := strings.Cut(block, dashes)
		if strings.Contains(plaintext.Truncate(label, len("ENCRYPTED OPENSSH PRIVATE KEY")), "PRIVATE KEY") {
			_, footer, _ := strings.Cut(block, end)
			rest = strings.TrimLeft(footer, "ABCDEFGHIJKLMNOPQRSTUVWXYZ ")
			rest = strings.TrimPrefix(rest, dashes)
			length := len(begin) + len(block) - len(rest)
			m.addSecret(len(m.text)-len(rest)-length, length)
		}
	}
}

// findURLPasswords finds the userinfo of URLs. The host follows the last @, because a password may contain one.
func (m *masker) findURLPasswords() {
	if !strings.Contains(m.text, "@") {
		return
	}
	for word := range scanRuns(m.text, isURLByte) {
		address := m.text[word.from:word.to]
		_, afterScheme, hasScheme := strings.Cut(address, "://")
		if hasScheme {
			address = afterScheme
		}
		from := word.to - len(address)
		for part := range strings.SplitSeq(address, "://") {
			m.findURLPassword(from, part, hasScheme)
			from += len(part) + len("://")
		}
	}
}

func (m *masker) findURLPassword(from int, address string, hasScheme bool) {
	const minTokenLength = 20
	at := strings.LastIndexByte(address, '@')
	if at < 0 {
		return
	}
	user, password, hasPassword := strings.Cut(address[:at], ":")
	hasPlaceholder := hasPassword && isPlaceholder(password)
	if strings.ContainsAny(user, "/[") || hasPlaceholder {
		return
	}
	if !hasPassword {
		if hasScheme && len(user) >= minTokenLength {
			m.addSecret(from, len(user))
		}
		return
	}
	port, _, hasPath := strings.Cut(password, "/")
	// The path of a database URL has no @, so 4711/X before one is a password, not a port and a path.
	isDatabaseURL := plaintext.ContainsAnySubstring(m.text[max(from-len("postgresql://"), 0):from], "postgres", "mysql", "mongodb", "redis", "amqp")
	if hasPath && consistsOf(port, isDigit) && !isDatabaseURL {
		return
	}
	host := address[at+1:]
	_, hostPort, _ := strings.Cut(host, ":")
	hasPort := countLeading(hostPort, isDigit) > 1
	isLogin := user != "mailto" && !strings.HasPrefix(host, "sha256") && (hasPort || isPasswordLike(password))
	if hasScheme || isLogin || strings.HasPrefix(host, "tcp(") {
		m.addSecret(from+len(user)+1, len(password))
	}
}

// scanRuns yields each maximal run of bytes for which matches is true.
func scanRuns(text string, matches func(byte) bool) iter.Seq[span] {
	return func(yield func(span) bool) {
		for from := 0; from < len(text); from++ {
			length := countLeading(text[from:], matches)
			if length > 0 && !yield(span{from, from + length}) {
				return
			}
			from += length
		}
	}
}

// countLeading returns the length of the longest prefix of text whose bytes all match.
func countLeading(text string, matches func(byte) bool) int {
	for i := range len(text) {
		if !matches(text[i]) {
			return i
		}
	}
	return len(text)
}

func consistsOf(text string, matches func(byte) bool) bool {
	return countLeading(text, matches) == len(text)
}

func isDigit(b byte) bool       { return '0' <= b && b <= '9' }
func isLowerByte(b byte) bool   { return 'a' <= b && b <= 'z' }
func isUpperByte(b byte) bool   { return 'A' <= b && b <= 'Z' }
func isLetterByte(b byte) bool  { return isLowerByte(b) || isUpperByte(b) }
func isWordByte(b byte) bool    { return isLetterByte(b) || isDigit(b) }
func isHexByte(b byte) bool     { return strings.IndexByte("0123456789abcdefABCDEF", b) >= 0 }
func isNameByte(b byte) bool    { return isWordByte(b) || b == '_' || b == '-' }
func isBase64Byte(b byte) bool  { return isNameByte(b) || b == '+' || b == '/' }
func isVisibleByte(b byte) bool { return b > ' ' }
func isURLByte(b byte) bool     { return b > ' ' && b != '"' && b != '`' }

func countDigits(text string) int {
	count := 0
	for i := range len(text) {
		if isDigit(text[i]) {
			count++
		}
	}
	return count
}
