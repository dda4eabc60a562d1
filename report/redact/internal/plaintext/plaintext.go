// Package plaintext removes control characters from untrusted text and limits its length.
package plaintext

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

const (
	// MaxOutputBytes is the maximum length of a sanitized text.
	MaxOutputBytes = 2000
	// MaxInputBytes limits the input of masking. It exceeds MaxOutputBytes so that
	// a long secret that starts within the output is still recognized.
	MaxInputBytes = 8 << 10
)

// ToSingleLine is RemoveInvisible, but also trims the text and collapses each run of spaces and newlines to one space.
func ToSingleLine(raw string) string {
	if IsNormalizedASCII(raw) {
		return raw
	}
	words := strings.FieldsFunc(RemoveInvisible(raw), func(r rune) bool { return r == ' ' || r == '\n' })
	return strings.Join(words, " ")
}

// RemoveInvisible repairs invalid UTF-8, deletes zero-width characters, and replaces control and bidirectional
// formatting characters with spaces. It preserves newlines.
func RemoveInvisible(raw string) string {
	if IsNormalizedASCII(raw) {
		return raw
	}
	last := ' '
	return strings.Map(func(r rune) rune {
		if ' ' <= r && r <= '~' { // avoids the table lookups below
			last = r
			return r
		}
		// Emoji and some scripts need joiners. After an ASCII character, a joiner could only split a secret.
		isJoiner := r == '\u200c' || r == '\u200d' ||
			unicode.In(r, unicode.Variation_Selector, unicode.Other_Default_Ignorable_Code_Point)
		switch {
		case r == '\n':
		case unicode.IsControl(r), unicode.Is(unicode.Bidi_Control, r), r == '\u2028', r == '\u2029':
			r = ' '
		case r == '\ufe0f', isJoiner && last < utf8.RuneSelf, !isJoiner && unicode.Is(unicode.Cf, r):
			return -1 // it could split a secret, and terminals disagree on its width
		}
		last = r
		return r
	}, raw)
}

// IsNormalizedASCII reports whether s is printable ASCII with single spaces between words.
func IsNormalizedASCII(s string) bool {
	last := byte(' ')
	for i := range len(s) {
		if s[i] < ' ' || s[i] > '~' || s[i] == ' ' && last == ' ' {
			return false
		}
		last = s[i]
	}
	return last != ' '
}

// Ellipsize truncates s to limit bytes, including the ellipsis that it appends if s is longer.
func Ellipsize(s string, limit int) string {
	const ellipsis = "…"
	if len(s) <= limit {
		return s
	}
	return Truncate(s, limit-len(ellipsis)) + ellipsis
}

// Truncate returns at most limit bytes of s without splitting a character.
func Truncate(s string, limit int) string {
	if len(s) <= limit {
		return s
	}
	for limit > 0 && !utf8.RuneStart(s[limit]) {
		limit--
	}
	return s[:limit]
}

// TruncateAtWord is Truncate, but also drops a final run of ASCII that was cut, which may be part of a secret.
func TruncateAtWord(s string, limit int) string {
	if len(s) <= limit {
		return s
	}
	return strings.TrimRightFunc(Truncate(s, limit), IsGraphicASCII)
}

// IsGraphicASCII reports whether r is a printable ASCII character other than the space.
func IsGraphicASCII(r rune) bool { return r > ' ' && r <= '~' }

// EqualsAny reports whether text is one of words.
func EqualsAny(text string, words ...string) bool { return slices.Contains(words, text) }

// HasAnyPrefix reports whether text starts with one of words.
func HasAnyPrefix(text string, words ...string) bool {
	return slices.ContainsFunc(words, func(word string) bool { return strings.HasPrefix(text, word) })
}

// HasAnySuffix reports whether text ends with one of words.
func HasAnySuffix(text string, words ...string) bool {
	return slices.ContainsFunc(words, func(word string) bool { return strings.HasSuffix(text, word) })
}

// ContainsAnySubstring reports whether text contains one of words.
func ContainsAnySubstring(text string, words ...string) bool {
	return slices.ContainsFunc(words, func(word string) bool { return strings.Contains(text, word) })
}

// IsAlphanumeric reports whether r is an ASCII letter or digit.
func IsAlphanumeric(r rune) bool {
	isLetter := 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z'
	return isLetter || '0' <= r && r <= '9'
}
