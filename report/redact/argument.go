package redact

import (
	"embed"
	"fmt"
	"strings"

	"agentsview/report/redact/internal/pathtext"
	"agentsview/report/redact/internal/plaintext"
)

// A Host is an ssh destination as the user typed it. It is compared and passed to ssh unaltered, and masked only for display.
type Host struct{ raw string }

// NewHost returns the Host of destination.
func NewHost(destination string) Host { return Host{destination} }

// IsEmpty reports whether h is the local machine.
func (h Host) IsEmpty() bool { return h.raw == "" }

// String returns the masked name, for display.
func (h Host) String() string { return NewName(h.raw).String() }

// ComparisonKey returns a printable value that differs for different hosts. It is String if masking changes nothing.
func (h Host) ComparisonKey() string {
	if h.String() == h.raw {
		return h.raw
	}
	return fmt.Sprintf("%x", NewPath(h.raw).ComparisonKey())
}

// Argument returns the destination.
func (h Host) Argument() Argument { return Argument{exact: h.raw} }

// An Argument is a word of a command line that was never masked, cleaned or truncated.
// No constructor accepts the result of a Redact or String method that altered its input.
type Argument struct {
	exact  string
	isPath bool
}

// A constant cannot be named outside this package, so only an untyped string constant converts to it.
type constant string

// Literal returns the Argument of a string constant.
func Literal(text constant) Argument { return Argument{exact: string(text)} }

// ReadScript returns the Argument of a script that is embedded in the program.
func ReadScript(files embed.FS, name constant) Argument {
	script, _ := files.ReadFile(string(name)) // the compiler has checked that it exists
	return Argument{exact: string(script)}
}

// safeCharacters need no quotes in a POSIX shell. The marks of masking and truncation are not among them.
const safeCharacters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-./:@+="

// NewWord returns the Argument of a flag, a name or an ID. It rejects any other text, including a masked ID.
func NewWord(text string) (word Argument, isValid bool) {
	isValid = strings.Trim(text, safeCharacters) == "" && !strings.Contains(text, maskedIDMarker)
	if !isValid {
		return Argument{}, false
	}
	return Argument{exact: text}, true
}

// maskedIDMarker is what SanitizeID leaves of a secret.
const maskedIDMarker = "_redacted_"

// Argument returns the path, unless it is known only as another program displayed it.
func (p Path) Argument() (path Argument, isExact bool) {
	if p.isDisplayOnly {
		return Argument{}, false
	}
	return Argument{exact: p.raw, isPath: true}, true
}

// Join returns the parts as one argument, with separator between them.
func Join(separator constant, parts ...Argument) Argument {
	texts := make([]string, len(parts))
	for i, part := range parts {
		texts[i] = part.exact
	}
	return Argument{exact: strings.Join(texts, string(separator))}
}

// ForExec returns the argument for a process that is about to be started. It must not be printed.
func (a Argument) ForExec() string { return a.exact }

// Quote returns the argument as a word for a POSIX shell, for passing it through one.
func (a Argument) Quote() Argument {
	inHome, startsInHome := strings.CutPrefix(a.exact, "~/")
	if a.isPath && startsInHome {
		return Argument{exact: "~/" + QuoteShellWord(inHome)} // a quoted ~ would not be expanded
	}
	return Argument{exact: QuoteShellWord(a.exact)}
}

// QuoteScript is Quote for any login shell. It uses only single quotes, so the result may contain newlines.
func (a Argument) QuoteScript() Argument { return Argument{exact: quoteSingle(a.exact)} }

// Redact returns the argument as a printable shell word that evaluates to its exact value. If that would
// print something secret-like, isPrintable is false, unless privacy asks for full paths.
// A path is abbreviated with ~, and replaced with a placeholder if privacy hides paths.
func (a Argument) Redact(privacy Privacy) (word string, isPrintable bool) {
	switch {
	case a.isPath && privacy.Paths == PathsHidden:
		return QuoteShellWord(pathtext.Placeholder), true
	case strings.HasSuffix(a.exact, "\n"):
		return "", false // command substitution would remove it
	case privacy.Paths == PathsFull:
		return a.Quote().exact, true
	}
	path := NewPath(a.exact)
	if a.isPath && (path.IsUnder(privacy.Home) || path.IsUnder(privacy.RealHome)) {
		a.exact = strings.Join(path.splitComponents(privacy), "/")
	}
	if a.isPath && a.exact == "~" {
		return a.exact, true
	}
	hasSecret := sanitize(a.exact) != plaintext.ToSingleLine(a.exact)
	return a.Quote().exact, !hasSecret
}

// QuoteShellWord quotes text as one word for a POSIX shell. The result has no
// character that a terminal would interpret or hide: those are produced by printf.
func QuoteShellWord(text string) string {
	if text != "" && strings.Trim(text, safeCharacters) == "" && !strings.Contains(text, "=") {
		return text
	}
	hasInvisibleCharacter := plaintext.ToSingleLine(text) != strings.Join(strings.FieldsFunc(text, func(r rune) bool { return r == ' ' }), " ")
	if !hasInvisibleCharacter {
		return quoteSingle(text)
	}
	var escaped strings.Builder
	for _, b := range []byte(text) {
		if plaintext.IsAlphanumeric(rune(b)) || b == '/' {
			escaped.WriteByte(b)
		} else {
			fmt.Fprintf(&escaped, `\%03o`, b)
		}
	}
	return `"$(printf '` + escaped.String() + `')"`
}

func quoteSingle(text string) string { return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'" }
