package secret

import (
	"strings"

	"agentsview/report/redact/internal/plaintext"
)

const (
	minRandomTokenBytes = 20

	// commonBigrams lists, for each letter from a to z, the letters that often follow it in English and in code.
	commonBigrams = "bcdgiklmnprstuvwxy aeilorsuy acehiklortu abdeilorsu acdefglmnpqrstvwxy aefilortu aehilnorsu aeiotu " +
		"abcdefglmnoprstvz aeosu aeis adeilostuy abeilmopsu acdefgiknostuvy bcdfgiklmnoprstuvw aehiloprstu lu " +
		"acdegikmnorstuvy acehiklopqstuy acehilmoprstuy abcdeilmnprst aeio aehinors eipt enops aeio"
)

var (
	// publicPrefixes identify IDs and digests, which are random but are not credentials.
	publicPrefixes = []string{
		"ses_", "msg_", "prt_", "toolu_", "call_", "req_", "resp_", "chatcmpl-", "session_", "sha1-", "sha256-", "sha384-",
		"sha512-",
	}
	// keyPrefixes identify API keys that isRandom misses because they are short or hexadecimal.
	keyPrefixes = []string{
		"sk-", "sk_", "rk_", "ghp_", "gho_", "ghu_", "ghs_", "ghr_", "github_pat_", "glpat-", "glrt-", "xoxb-", "xoxp-",
		"xoxa-", "xapp-", "dop_v1_", "doo_v1_", "dor_v1_", "dapi", "sbp_", "shpat_", "shpss_", "shpca_", "whsec_", "key-",
		"tskey-", "PMAK-", "sntry",
	}
)

func (m *masker) findRandomTokens() {
	for run := range scanRuns(m.text, isBase64Byte) {
		token := m.text[run.from:run.to]
		if len(token) < len("ghp_12345678") || plaintext.HasAnySuffix(m.text[:run.from], "h1:", "SHA256:", "sha256:") {
			continue
		}
		if strings.HasPrefix(token, "eyJ") {
			m.addJWT(run.from)
		}
		if plaintext.HasAnyPrefix(token, publicPrefixes...) {
			continue
		}
		if isRandom(token) && !isPathOrURL(token) {
			padding := countLeading(m.text[run.to:], func(b byte) bool { return b == '=' })
			m.addSecret(run.from, len(token)+padding)
			continue
		}
		for piece := range scanRuns(token, isNameByte) {
			if isAPIKey(token[piece.from:piece.to]) {
				m.addSecret(run.from+piece.from, piece.to-piece.from)
			}
		}
	}
}

func (m *masker) addJWT(from int) {
	last := len(m.secrets) - 1
	if last >= 0 && m.secrets[last].to > from {
		return
	}
	m.addSecret(from, countLeading(m.text[from:], func(b byte) bool { return isNameByte(b) || b == '.' }))
}

// isPathOrURL distinguishes a path or URL, whose components are checked separately, from base64 with slashes.
func isPathOrURL(token string) bool {
	if !strings.Contains(token, "/") {
		return false
	}
	for name := range strings.SplitSeq(token, "/") {
		isWord := len(name) >= len("users") && consistsOf(name, isLowerByte) && countRareBigrams(name) == 0
		if isWord || plaintext.HasAnyPrefix(name, publicPrefixes...) {
			return true
		}
	}
	return false
}

// isAPIKey reports whether token, which consists of letters, digits, - and _, has the format of a key.
func isAPIKey(token string) bool {
	const minBodyLength = 8
	if len(token) <= minBodyLength || plaintext.HasAnyPrefix(token, publicPrefixes...) {
		return false
	}
	isAmazonKey := len(token) >= 16 && plaintext.HasAnyPrefix(token, "AKIA", "ASIA") && !strings.ContainsAny(token, "_-")
	if isAmazonKey || isRandom(token) {
		return true
	}
	hasKeyPrefix := plaintext.HasAnyPrefix(token, keyPrefixes...)
	for piece := range scanRuns(token, isWordByte) {
		body := token[piece.from:piece.to]
		isKeyBody := hasKeyPrefix && len(body) >= minBodyLength && strings.ContainsAny(body, "0123456789")
		if isKeyBody || isRandom(body) {
			return true
		}
	}
	return false
}

// isRandom reports whether token has a high proportion of rare bigrams: about 70% in random text, and 20-30%
// in identifiers. Hexadecimal pieces are ignored, because commit IDs and UUIDs are not secrets.
func isRandom(token string) bool {
	const minPieceLength, minRarePercent = 5, 46
	isULID := len(token) == 26 && strings.HasPrefix(token, "01") && token == strings.ToUpper(token)
	if len(token) < minRandomTokenBytes || isULID {
		return false
	}
	var length, pairs, rareCount int
	for run := range scanRuns(token, isWordByte) {
		piece := token[run.from:run.to]
		isAlphabet := strings.EqualFold(piece, "abcdefghijklmnopqrstuvwxyz")
		if len(piece) >= minPieceLength && !isHexNumber(piece) && !isAlphabet {
			length += len(piece)
			pairs += len(piece) - 1
			rareCount += countRareBigrams(piece)
		}
	}
	return length >= minRandomTokenBytes && rareCount*100 >= pairs*minRarePercent
}

// isHexNumber accepts the prefixes 0x (a literal) and g (git describe).
func isHexNumber(piece string) bool {
	digits := strings.TrimPrefix(strings.TrimPrefix(piece, "0x"), "g")
	return consistsOf(digits, isHexByte)
}

func countRareBigrams(piece string) int {
	rareCount := 0
	for i := 1; i < len(piece); i++ {
		if isRareBigram(piece[i-1], piece[i], piece[i+1:]) {
			rareCount++
		}
	}
	return rareCount
}

func isRareBigram(first, second byte, rest string) bool {
	const lowerCaseBit = 0x20
	if isDigit(first) || isDigit(second) {
		return isDigit(first) != isDigit(second)
	}
	if isLowerByte(first) && isUpperByte(second) {
		startsWord := len(rest) >= 3 && consistsOf(rest[:3], isLowerByte)
		return !startsWord
	}
	letter := byte('a')
	for followers := range strings.SplitSeq(commonBigrams, " ") {
		if letter == first|lowerCaseBit {
			return strings.IndexByte(followers, second|lowerCaseBit) < 0
		}
		letter++
	}
	return true
}
