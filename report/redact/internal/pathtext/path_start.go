package pathtext

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"agentsview/report/redact/internal/plaintext"
)

// measurePath returns the length of the path at the start of rest, or 0. before is the preceding text.
func measurePath(before, rest string, options Options) int {
	prefixLength := measureKnownPrefix(rest, options)
	if prefixLength > 0 {
		length := findPathEnd(before, rest, prefixLength, options.Hide)
		isBareRoot := strings.Trim(rest[:length], `./\`) == "" // as in go test ./...
		if isBareRoot {
			return 0
		}
		return length
	}
	word := cutFirstWord(rest)
	last, _ := utf8.DecodeLastRuneInString(before)
	followsUnspacedWord := isUnspacedScript(last)
	var isPath bool
	switch {
	case !strings.ContainsAny(word, separators):
	case word[0] != '/':
		isPath = options.Hide && isRelativePath(word) && !hasPathAfterPrefix(word, options)
	case isRoute(before, rest):
	case options.Hide && !followsUnspacedWord:
		isPath = strings.Contains(strings.Trim(word, "/"), "/") || hasExtension(word)
	default:
		isPath = hasCommonRoot(word)
	}
	if !isPath {
		return 0
	}
	return findPathEnd(before, rest, 1, options.Hide)
}

// measureKnownPrefix returns the length of a prefix of text that is unambiguously a path, or 0.
func measureKnownPrefix(text string, options Options) int {
	return max(measureDirectoryPrefix(text, options.Home), measureDirectoryPrefix(text, options.RealHome), measureDirectoryPrefix(text, options.Directory), measureRoot(text))
}

// hasPathAfterPrefix reports whether word starts with a short flag, or with unspaced prose followed by a path.
func hasPathAfterPrefix(word string, options Options) bool {
	if endsWithShortFlag(plaintext.Truncate(word, len("-I"))) {
		return true
	}
	afterProse := strings.TrimLeftFunc(word, isUnspacedScript)
	if afterProse == word {
		return false
	}
	return measureKnownPrefix(afterProse, options) > 0 || hasCommonRoot(afterProse)
}

// measureDirectoryPrefix returns the length of directory, which may contain spaces, if text starts with it, or 0.
func measureDirectoryPrefix(text, directory string) int {
	prefix := strings.TrimRight(directory, separators)
	after, found := strings.CutPrefix(text, prefix)
	if !found || !strings.ContainsAny(prefix, separators) {
		return 0
	}
	next, _ := utf8.DecodeRuneInString(after)
	if unicode.IsLetter(next) || unicode.IsDigit(next) {
		return 0
	}
	return len(prefix)
}

// measureRoot returns the length of a leading file URL scheme, drive, UNC prefix or root name, or 0.
func measureRoot(text string) int {
	const drive = len(`C:\`)
	switch {
	case isFileURL(text):
		_, address, _ := cutScheme(text)
		names := strings.TrimLeft(address, "/")
		if startsWithDrive(names) {
			names = names[drive:]
		}
		return len(text) - len(names)
	case startsWithDrive(text):
		return drive
	case strings.HasPrefix(text, `\\?\`) && startsWithDrive(text[len(`\\?\`):]):
		return len(`\\?\`) + drive
	case strings.HasPrefix(text, `\\`):
		server, share, _ := strings.Cut(cutFirstWord(text[2:]), `\`)
		if len(server) > 1 && share != "" { // \\d\\w is a regular expression
			return 2
		}
		return 0
	}
	const maxRootLength = 32
	end := strings.IndexAny(plaintext.Truncate(text, maxRootLength), `/\ `)
	if end <= 0 || text[end] == ' ' || !isRootName(text[:end]) {
		return 0
	}
	return end + 1
}

func startsWithDrive(text string) bool {
	return len(text) > 3 && unicode.IsLetter(rune(text[0])) && text[1] == ':' && isSeparator(rune(text[2])) && text[3] != ' '
}

// isRootName reports whether name is ., .., ~, ~user or a variable such as $HOME or %USERPROFILE%.
func isRootName(name string) bool {
	switch name[0] {
	case '~':
		return name == "~" || unicode.IsLetter(rune(name[1])) // ~5/day is an estimate
	case '$', '%':
		variable := strings.Trim(strings.TrimPrefix(name, "$env:"), "${}()%")
		isVariable := len(variable) > 2 && strings.Trim(variable, "ABCDEFGHIJKLMNOPQRSTUVWXYZ_") == ""
		isAddress := plaintext.ContainsAnySubstring(variable, "URL", "HOST", "API")
		return isVariable && !isAddress
	}
	return name == "." || name == ".." || name == "…"
}

func hasCommonRoot(word string) bool {
	root, inside, _ := strings.Cut(word[1:], "/")
	if inside == "" || word == "/dev/null" {
		return false
	}
	switch root {
	case "home", "root", "tmp", "var", "etc", "opt", "usr", "srv", "mnt", "proc", "sys", "dev", "bin", "sbin", "lib", "lib64", "boot", "nix",
		"snap", "cygdrive", "Users", "Volumes", "Library", "Applications", "System":
		return true
	case "private", "run", "media", "workspace", "workspaces", "work", "data", "app", "code", "src", "repo", "scratch", "build", "c", "d":
		// HTTP routes also start with these, but are rarely deep and rarely have an extension.
		return hasExtension(word) || strings.Count(inside, "/") >= 2
	}
	return false
}

// isRoute reports whether rest starts with an HTTP route, a closing tag or an import alias.
func isRoute(before, rest string) bool {
	if plaintext.HasAnySuffix(before, "GET ", "POST ", "PUT ", "PATCH ", "DELETE ") {
		return true
	}
	word := cutFirstWord(rest)
	after := rest[len(word):]
	hasParameter := strings.HasSuffix(word, "/") && strings.HasPrefix(after, ":")
	endsTag := strings.HasSuffix(before, "<") && strings.HasPrefix(after, ">")
	isAlias := strings.HasSuffix(before, "@") && !hasCommonRoot(word) && !hasExtension(word)
	isAPI := plaintext.HasAnyPrefix(word, "/api/", "/v1/", "/v2/", "/v3/")
	return isAPI || hasParameter || endsTag || isAlias
}

// isRelativePath distinguishes src/acme/x.go from alternatives such as read/write.
func isRelativePath(word string) bool {
	first := word[:strings.IndexAny(word, separators)]
	switch first {
	case "":
		return hasExtension(word)
	case "src", "lib", "app", "apps", "cmd", "pkg", "internal", "docs", "tests", "packages", "node_modules", "vendor", "scripts":
		return true
	}
	isDirectory := strings.HasSuffix(word, "/") && len(first) > 1
	return hasExtension(word) || isDirectory || first[0] == '.'
}

// cutFirstWord returns text up to the first space, bracket or punctuation mark.
func cutFirstWord(text string) string {
	const maxWordLength = 256 // keeps Shorten linear if a path can start at every character
	text = plaintext.Truncate(text, maxWordLength)
	end := strings.IndexFunc(text, func(r rune) bool { return isPathTerminator(r) || strings.ContainsRune(" ()[]{}:'=", r) })
	if end >= 0 {
		text = text[:end]
	}
	for offset, r := range text {
		if isUnspacedScript(r) && hasExtension(text[:offset]) {
			return text[:offset]
		}
	}
	return strings.TrimRight(text, ".!?")
}
