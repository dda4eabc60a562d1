// Package pathtext compares paths and shortens those that occur in text. It accepts POSIX and
// Windows syntax on every system and does no I/O, because a path may belong to another host.
package pathtext

import (
	"path"
	"strings"
	"unicode"
	"unicode/utf8"

	"agentsview/report/redact/internal/plaintext"
)

func isWindowsPath(raw string) bool {
	hasDrive := len(raw) >= 3 && plaintext.IsAlphanumeric(rune(raw[0])) && raw[1] == ':' && isSeparator(rune(raw[2]))
	isUNC := plaintext.HasAnyPrefix(raw, `\\`, "//") && !strings.HasPrefix(raw, "///")
	return hasDrive || isUNC
}

// Normalize returns raw with forward slashes and without redundant components. It preserves case.
func Normalize(raw string) string {
	if raw == "" {
		return ""
	}
	if !isWindowsPath(raw) {
		return path.Clean(raw)
	}
	slashed := strings.ReplaceAll(raw, `\`, "/")
	share, ok := strings.CutPrefix(slashed, "//?/UNC/")
	if ok {
		slashed = "//" + share
	}
	slashed = strings.TrimPrefix(slashed, "//?/")
	if strings.HasPrefix(slashed, "//") {
		return "/" + path.Clean(slashed)
	}
	return path.Clean(slashed)
}

// Canonicalize is Normalize, but also converts a Windows path to lower case.
func Canonicalize(raw string) string {
	if isWindowsPath(raw) {
		return strings.ToLower(Normalize(raw))
	}
	return Normalize(raw)
}

// Equal reports whether a and b are not empty and name the same path.
func Equal(a, b string) bool { return a != "" && Canonicalize(a) == Canonicalize(b) }

// IsUnder reports whether raw is directory or a descendant of it. It is false if either is empty.
func IsUnder(raw, directory string) bool {
	return raw != "" && directory != "" &&
		strings.HasPrefix(Canonicalize(raw)+"/", strings.TrimSuffix(Canonicalize(directory), "/")+"/")
}

const (
	// Placeholder replaces a hidden path.
	Placeholder = "[hidden]"
	// elisionPrefix replaces the directories of a shortened path.
	elisionPrefix = "…/"
)

// Options configures Shorten. Text that starts with one of its directories is always a path.
type Options struct {
	Hide           bool   // replace each path with Placeholder, including ambiguous matches
	Home, RealHome string // printed as ~
	Directory      string
}

// Shorten reduces each path in one line of text to its base name, or hides it if options.Hide is set.
func Shorten(text string, options Options) string {
	if !strings.ContainsAny(text, separators) {
		return text
	}
	var out strings.Builder
	for offset := 0; offset < len(text); {
		output, length := shortenNextToken(text[:offset], text[offset:], options)
		out.WriteString(output)
		offset += length
	}
	return out.String()
}

// shortenNextToken returns the replacement for the URL, path or rune at the start of rest, and the number of
// bytes consumed.
func shortenNextToken(before, rest string, options Options) (output string, length int) {
	if canPrecedePath(before) {
		length = measureWebURL(rest)
		if length > 0 {
			return rest[:length], length
		}
		length = measurePath(before, rest, options)
	}
	switch {
	case length == 0:
		_, length = utf8.DecodeRuneInString(rest)
	case options.Hide:
		return Placeholder, length
	case !isRouteOrImportAlias(before, rest[:length], options):
		return shortenPath(rest[:length], options), length
	}
	return rest[:length], length
}

// isRouteOrImportAlias reports whether the keyword at the end of before marks match as an HTTP route or an
// import alias.
func isRouteOrImportAlias(before, match string, options Options) bool {
	const maxKeywordBytes = len(`require("`)
	if IsUnder(match, options.Home) || IsUnder(match, options.RealHome) {
		return false
	}
	keyword := before[max(len(before)-maxKeywordBytes, 0):]
	if strings.HasPrefix(match, "~/") {
		isImported := plaintext.HasAnySuffix(keyword, `require("`, "require('", `import("`, "import('", `from "`, "from '")
		return isImported && !strings.Contains(match, ".")
	}
	return plaintext.HasAnySuffix(strings.TrimSpace(keyword), "Route", "route", "endpoint", "GET", "POST", "PUT", "PATCH", "DELETE")
}

func shortenPath(match string, options Options) string {
	_, address, isURL := cutScheme(match)
	if isURL {
		match = "/" + strings.TrimLeft(address, "/")
	}
	trimmed := strings.TrimRight(match, separators)
	if Equal(trimmed, options.Home) || Equal(trimmed, options.RealHome) {
		return "~"
	}
	name := getBaseName(trimmed)
	directory := strings.TrimSuffix(trimmed, name)
	hasNoDirectory := strings.Trim(directory, `.~/\`) == "" && directory != "/"
	isInDrive := len(directory) == len(`C:\`) && startsWithDrive(trimmed)
	if hasNoDirectory || isInDrive {
		return match // no directory to elide, as in ./run.sh
	}
	return elisionPrefix + name + match[len(trimmed):]
}

func canPrecedePath(before string) bool {
	last, _ := utf8.DecodeLastRuneInString(before)
	switch {
	case before == "", isUnspacedScript(last):
		return true
	case last >= utf8.RuneSelf:
		return !unicode.In(last, unicode.Letter, unicode.Mark, unicode.Number) && last != '…'
	}
	return strings.ContainsRune(" \"'`([{<>=,;:|@*&!", last) || endsWithShortFlag(before)
}

// endsWithShortFlag reports whether before ends with a flag that accepts an attached path, such as -I.
func endsWithShortFlag(before string) bool {
	for _, flag := range [...]string{"-isystem", "-I", "-L", "-F", "-B", "-C", "-S", "-o", "-f", "-i", "-v", "-d"} {
		start, found := strings.CutSuffix(before, flag)
		if found {
			return start == "" || strings.ContainsAny(start[len(start)-1:], " \"'`=,(")
		}
	}
	return false
}

// isUnspacedScript reports whether r belongs to a script that may have no space between a word and a path.
func isUnspacedScript(r rune) bool {
	return r >= utf8.RuneSelf && unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Hangul, unicode.Thai)
}

// cutScheme splits a URL after its scheme and colon.
func cutScheme(text string) (scheme, address string, isURL bool) {
	const maxSchemeLength = 24
	scheme, _, found := strings.Cut(plaintext.Truncate(text, maxSchemeLength), ":")
	isWord := len(scheme) > 1 && scheme[0] != '-' && strings.Trim(strings.ToLower(scheme), "abcdefghijklmnopqrstuvwxyz0123456789+-") == ""
	if !found || !isWord {
		return "", "", false
	}
	address = text[len(scheme)+1:]
	return strings.ToLower(scheme), address, strings.HasPrefix(address, "/")
}

// isFileURL reports whether text starts with a URL that names a file.
func isFileURL(text string) bool {
	scheme, address, isURL := cutScheme(text)
	hasNoHost := plaintext.HasAnyPrefix(address, "///", "//file/")
	isForFiles := scheme == "file" || scheme == "smb" || strings.HasPrefix(scheme, "sqlite")
	return isURL && (hasNoHost || isForFiles)
}

func measureWebURL(text string) int {
	_, address, isURL := cutScheme(text)
	if !isURL || !strings.HasPrefix(address, "//") || isFileURL(text) {
		return 0
	}
	end := strings.IndexAny(text, " \"'`<>)，。")
	if end < 0 {
		return len(text)
	}
	return end
}
