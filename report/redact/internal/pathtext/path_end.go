package pathtext

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"agentsview/report/redact/internal/plaintext"
)

const (
	separators = `/\`
	// maxNameLength is NAME_MAX. It also limits every lookahead and lookbehind.
	maxNameLength = 255
	maxNameWords  = 5
)

// findPathEnd returns the length of the path at the start of text, at least prefixLength. If shouldHide is
// set, ambiguous words are included in the path.
func findPathEnd(before, text string, prefixLength int, shouldHide bool) int {
	end := max(prefixLength, measureQuotedPath(before, text, shouldHide))
	depth := 0 // unclosed brackets in the path
	for end < len(text) {
		r, size := utf8.DecodeRuneInString(text[end:])
		path, after := text[:end], text[end+size:]
		switch {
		case r == '\\' && strings.IndexAny(plaintext.Truncate(after, 1), " ()'&") == 0 && strings.Contains(plaintext.Truncate(path, maxNameLength), "/"):
			size++ // a shell escape
		case r == ' ':
			size = measureNameContinuation(path, after, shouldHide)
		case strings.ContainsRune("([{", r):
			depth++
		case strings.ContainsRune(")]}", r) && depth > 0:
			depth--
		case isPathBoundary(path, r, after):
			size = 0
		}
		if size == 0 {
			break
		}
		end += size
	}
	return max(prefixLength, len(strings.TrimRight(text[:end], ".!?")))
}

func isPathBoundary(path string, r rune, after string) bool {
	next, _ := utf8.DecodeRuneInString(after)
	switch {
	case r == ':':
		return hasExtension(path) || !unicode.IsDigit(next) // a line number, or a list of paths
	case r == '\'', r == '’', r == '&', r == ',':
		return hasExtension(path) || !unicode.IsLetter(next) // Bob's, R&D
	case isUnspacedScript(r):
		return hasExtension(path)
	}
	return isPathTerminator(r) || strings.ContainsRune(")]}", r)
}

func isPathTerminator(r rune) bool {
	return strings.ContainsRune("\"`<>,;|*，。、；：！？“”‘’«»「」—→…", r)
}

// measureQuotedPath returns how many bytes of text the enclosing quotes identify as a path, or 0.
func measureQuotedPath(before, text string, shouldHide bool) int {
	opener, _ := utf8.DecodeLastRuneInString(before)
	if !strings.ContainsRune("\"'`", opener) {
		return 0
	}
	quoted, _, closed := strings.Cut(text, string(opener))
	containsCommand := plaintext.ContainsAnySubstring(quoted, " /", " ./", " -")
	switch {
	case !closed || containsCommand:
		return 0
	case shouldHide:
		return len(quoted)
	}
	first, _, _ := strings.Cut(quoted, " ")
	if hasExtension(strings.TrimRight(first, ":0123456789")) {
		return 0 // a file name followed by other words
	}
	return strings.LastIndexAny(quoted, separators) + 1
}

// measureNameContinuation returns how many bytes, starting at the space between path and after, continue the
// last component of path, like " Clients" in /srv/My Clients/x.
func measureNameContinuation(path, after string, shouldHide bool) int {
	name := getBaseName(path)
	if name == "" || hasExtension(path) || strings.ContainsAny(name[len(name)-1:], ".!?") {
		return 0
	}
	length := 0
	capitalized := 0 // the length of the leading capitalized words
	isProse := false
	words := strings.SplitN(plaintext.Truncate(after, maxNameLength), " ", maxNameWords+1)
	for _, word := range words[:min(len(words), maxNameWords)] {
		part := word
		stop := strings.IndexFunc(word, func(r rune) bool { return isSeparator(r) || isPathTerminator(r) || r == ':' })
		if stop >= 0 {
			part = word[:stop]
		}
		isFlag := len(part) > 1 && part[0] == '-'
		if part == "" || isFlag || measureRoot(word) > 0 || word == "and/or" {
			break
		}
		endsDirectory := stop >= 0 && isSeparator(rune(word[stop]))
		isTitle := startsWithCapital(name) && startsWithCapital(part) // Documents and Settings
		fitsName := shouldHide || !isProse || isTitle
		if endsDirectory && fitsName {
			return length + 1 + len(part)
		}
		bare := strings.TrimRight(part, ".!?)]'")
		if shouldHide && hasExtension(bare) {
			return length + 1 + len(bare)
		}
		if shouldHide && capitalized == length && startsWithCapital(part) {
			capitalized += 1 + len(bare)
		}
		if stop >= 0 || strings.HasSuffix(part, ".") {
			break
		}
		first, _ := utf8.DecodeRuneInString(part)
		isProse = isProse || unicode.IsLower(first) || isUnspacedScript(first) || strings.HasPrefix(part, "&&")
		length += 1 + len(word)
	}
	return capitalized
}

func startsWithCapital(word string) bool {
	first, _ := utf8.DecodeRuneInString(word)
	return unicode.IsUpper(first)
}

func isSeparator(r rune) bool { return r == '/' || r == '\\' }

// getBaseName returns the text after the last separator. A backslash that escapes a space is not a separator.
func getBaseName(path string) string {
	start := max(len(path)-maxNameLength, 0)
	for offset := len(path) - 1; offset >= start; offset-- {
		escapesSpace := strings.HasPrefix(path[offset:], `\ `)
		if isSeparator(rune(path[offset])) && !escapesSpace {
			return path[offset+1:]
		}
	}
	return strings.ToValidUTF8(path[start:], "")
}

// hasExtension reports whether path ends with a file extension. A version such as 4.1 is not one.
func hasExtension(path string) bool {
	const maxLength = len(".properties")
	end := path[max(len(path)-maxLength, 0):]
	dot := strings.LastIndexByte(end, '.')
	if dot < 0 || dot == len(end)-1 {
		return false
	}
	extension := end[dot+1:]
	isWord := !strings.ContainsFunc(extension, func(r rune) bool { return r >= utf8.RuneSelf || !unicode.In(r, unicode.Letter, unicode.Digit) })
	return isWord && unicode.IsLetter(rune(extension[0]))
}
