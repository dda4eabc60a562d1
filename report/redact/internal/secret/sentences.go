package secret

import (
	"regexp"
	"strings"
	"sync"

	"agentsview/report/redact/internal/plaintext"
)

// publicIdentifier matches values that resemble passwords but are public.
var publicIdentifier = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^(?:` + strings.Join(publicIdentifierPatterns, "|") + `)$`)
})

var publicIdentifierPatterns = []string{
	`(?i:nist|rfc|iso|fips|pr|cve|tlsv?|chacha|blake|md|arm|amd|x|q|v|windows|postgres|node|java|go)-?\d[-\d._]*(?i:[a-z]|rc\d|poly1305)?`, // standard, platform
	`[A-Z]{2,}-\d+`, // ticket
	`(?:[a-z]{2}-)?(?:east|west|north|south|central)[-a-z]*\d`, // region
	`[\da-f]{7,12}`,                       // commit ID
	`\d+-[a-z]+|[\d:]+[ap]m`,              // quantity, time
	`[a-z\d]+(?:_[a-z\d]+)+|Test[A-Z]\w+`, // identifier
	`\S+\.[a-z]{2,}(?::\d+)?|\S+:\d+`,     // file, host, email address
	`\S+@v?\d+\.[\d.]+|1Password`,         // product
}

var separatorRemover = strings.NewReplacer("-", "", "_", "", ".", "")

// findPasswordsInSentences finds password-like words near a password noun in the same sentence.
func (m *masker) findPasswordsInSentences() {
	const maxWordsBefore, maxWordsAfter = 6, 12
	var history [maxWordsBefore]span
	var wordCount, remainingWords, previousEnd int
	for run := range scanRuns(m.text, isVisibleByte) {
		startsLine := strings.Contains(m.text[previousEnd:run.from], "\n")
		endedSentence := plaintext.HasAnySuffix(m.text[:previousEnd], ".", "?", ";")
		if startsLine || endedSentence {
			wordCount = 0
			remainingWords = 0
		}
		previousEnd = run.to
		if isPasswordNoun(m.text[run.from:run.to]) {
			for _, word := range history[:min(wordCount, maxWordsBefore)] {
				m.addIfPassword(word)
			}
			wordCount = 0
			remainingWords = maxWordsAfter
			continue
		}
		if remainingWords > 0 {
			remainingWords--
			m.addIfPassword(run)
			continue
		}
		history[wordCount%maxWordsBefore] = run
		wordCount++
	}
}

func isPasswordNoun(word string) bool {
	if len(word) < len("cred") || !strings.ContainsAny(word, "sS") {
		return false
	}
	noun := strings.ToLower(strings.Trim(word, "*`\"'(),.:;?!"))
	noun = strings.TrimRight(noun, "'’s")
	return plaintext.EqualsAny(noun, "password", "passphrase", "passcode", "credential", "cred")
}

func (m *masker) addIfPassword(word span) {
	const maxLength = 64
	text := strings.TrimLeft(m.text[word.from:word.to], "*`\"'(“")
	from := word.to - len(text)
	text = strings.TrimRight(text, "*`\"'”),.:;?")
	// An assignment or a call belongs to findNamedValues.
	isCode := strings.ContainsAny(text, "=(")
	if !isCode && len(text) <= maxLength && hasPasswordShape(text) {
		m.addSecret(from, len(text))
	}
}

// hasPasswordShape also accepts words joined to a number, such as mango-Tiger-41, and excludes public identifiers.
func hasPasswordShape(text string) bool {
	joined := text
	if countDigits(text) > 0 && !isCodeExpression(text) && !startsWithDate(text) {
		joined = separatorRemover.Replace(text)
	}
	isNumberedPhrase := len(text)-len(joined) >= 2 && isLetterByte(text[0]) && text != strings.ToUpper(text)
	isCandidate := isPasswordLike(text) || isNumberedPhrase && isPasswordLike(joined)
	return isCandidate && !isPublicIdentifier(text)
}

func isPublicIdentifier(text string) bool { return publicIdentifier().MatchString(text) }
