package markdown

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"agentsview/report/redact/internal/plaintext"
)

const (
	questionMarks = "?？؟"
	// A list after a question counts as its options if it is within these limits.
	maxOptions     = 8
	maxOptionBytes = 400
	// maxHintBytes limits a bracketed hint after a question, such as (y/n).
	maxHintBytes = 40
)

// findClosingQuestion returns the question that ends the document, or "" if there is none or it starts before
// the offset earliest.
func (d *document) findClosingQuestion(earliest int) string {
	if len(d.blocks) == 0 || !hasQuestionMark(d.text) {
		return ""
	}
	last := d.blocks[len(d.blocks)-1]
	intro := d.findOptionsIntro()
	first := last
	switch {
	case d.isQuestion(intro):
		first = intro
		last = intro
	case !d.isQuestion(last):
		return ""
	case strings.HasSuffix(d.stripBlock(intro).text, ":"): // the options complete the sentence
		first = intro
	}
	words := d.stripBlock(first)
	from := words.offsets[d.findLastSentence(words)]
	if from < earliest {
		return ""
	}
	return d.renderLine(from, last.to)
}

// hasQuestionMark is strings.ContainsAny, which is many times slower for a set that is not ASCII.
func hasQuestionMark(text string) bool {
	return strings.ContainsFunc(questionMarks, func(mark rune) bool { return strings.ContainsRune(text, mark) })
}

func (d *document) stripBlock(b block) excerpt { return d.stripMarkup(b.from, b.to) }

// findOptionsIntro returns the prose before a short list that ends the document, or an empty block.
func (d *document) findOptionsIntro() block {
	options := 0
	for _, b := range slices.Backward(d.blocks) {
		text := d.stripBlock(b).text
		label, _, _ := strings.Cut(strings.TrimPrefix(text, "("), " ")
		isLettered := len(label) == len("a)") && strings.ContainsAny(label[1:], ".)") // "a) Postgres", "B. SQLite", "(c) neither"
		isOption := b.kind == itemBlock || isLettered
		if !isOption && b.kind == proseBlock {
			return b
		}
		options++
		if !isOption || options > maxOptions || len(text) > maxOptionBytes {
			break
		}
	}
	return block{}
}

// isQuestion reports whether b ends with a question mark outside code.
func (d *document) isQuestion(b block) bool {
	words := d.stripBlock(b)
	offset := strings.LastIndexAny(words.text, questionMarks)
	if offset < 0 || b.kind == rowBlock || d.flags[words.offsets[offset]]&codeByte != 0 {
		return false
	}
	sentenceStart := min(d.findLastSentence(words), offset)
	if endsInURL(words.text[sentenceStart : offset+1]) {
		return false
	}
	rest := strings.TrimFunc(words.text[offset:], func(r rune) bool {
		return strings.ContainsRune(questionMarks+"!！ ", r) || unicode.In(r, unicode.So, unicode.Sk, unicode.Cf)
	})
	isInParentheses := strings.HasPrefix(rest, "(") && strings.HasSuffix(rest, ")")
	isInBrackets := strings.HasPrefix(rest, "[") && strings.HasSuffix(rest, "]")
	if isInParentheses || isInBrackets {
		return len(rest) <= maxHintBytes
	}
	return rest == "" || rest == ")" || rest == "）"
}

// endsInURL reports whether the final "?" of sentence is part of a URL. It is not if the sentence starts as a question.
func endsInURL(sentence string) bool {
	lastWord := sentence[strings.LastIndex(sentence, " ")+1:]
	if !strings.Contains(lastWord, "://") || !strings.HasSuffix(lastWord, "?") {
		return false
	}
	firstWord, _, _ := strings.Cut(strings.ToLower(sentence), " ")
	return !plaintext.EqualsAny(firstWord, "should", "shall", "can", "could", "may", "would", "will", "want",
		"do", "does", "did", "is", "are", "which", "what", "how", "why")
}

// findLastSentence returns the index of the last sentence in words.text. Consecutive questions count as one sentence.
func (d *document) findLastSentence(words excerpt) int {
	text := words.text[:max(strings.LastIndexAny(words.text, questionMarks+":"), 0)]
	for offset := len(text); offset > 0; {
		offset = strings.LastIndexAny(text[:offset], ".!。！।۔")
		if offset < 0 {
			break
		}
		_, size := utf8.DecodeRuneInString(text[offset:])
		rest := strings.TrimLeft(text[offset+size:], `"'”’)」`)
		isCode := d.flags[words.offsets[offset]]&codeByte != 0
		isBoundary := size > 1 || isSentenceEnd(text[:offset], rest)
		if isBoundary && !isCode && rest != "" {
			return len(text) - len(strings.TrimLeft(rest, " "))
		}
	}
	return 0
}

// isSentenceEnd reports whether the period between before and after ends a sentence, as opposed to being part
// of a file name or abbreviation.
func isSentenceEnd(before, after string) bool {
	after, hasSpace := strings.CutPrefix(after, " ")
	next, _ := utf8.DecodeRuneInString(after)
	if !hasSpace || unicode.IsLower(next) {
		return false
	}
	word := strings.ToLower(before[strings.LastIndexAny(before, " (")+1:])
	return !plaintext.EqualsAny(word, "e.g", "i.e", "vs", "cf", "approx", "mr", "mrs", "dr")
}
