package redact

import (
	"crypto/sha256"
	"strings"

	"agentsview/report/redact/internal/pathtext"
)

// A Path is a file path in POSIX or Windows syntax, regardless of the current system.
type Path struct {
	raw           string
	isDisplayOnly bool
}

// NewPath stores raw without normalizing it.
func NewPath(raw string) Path { return Path{raw: strings.Clone(raw)} }

// NewDisplayedPath returns a path that another program has already shortened or masked. It cannot become an Argument.
func NewDisplayedPath(text string) Path {
	return Path{raw: strings.Clone(text), isDisplayOnly: text != ""}
}

// IsEmpty reports whether the path is unknown.
func (p Path) IsEmpty() bool { return p.raw == "" }

// OnDisk returns the unredacted path, for file system calls. It must not be printed.
func (p Path) OnDisk() string { return p.raw }

// ComparisonKey returns a map key that is the same for paths that are Equal. It is a hash, so that it does not
// expose the path.
func (p Path) ComparisonKey() string {
	hash := sha256.Sum256([]byte(pathtext.Canonicalize(p.raw)))
	return string(hash[:])
}

// Equal reports whether p and other are not empty and name the same path.
func (p Path) Equal(other Path) bool { return pathtext.Equal(p.raw, other.raw) }

// IsUnder reports whether p is directory or a descendant of it.
func (p Path) IsUnder(directory Path) bool { return pathtext.IsUnder(p.raw, directory.raw) }

// ContainsFold reports whether the path contains substring, ignoring case. The
// home prefix is replaced with ~ first, so that the user name does not match every path.
func (p Path) ContainsFold(substring string, home Path) bool {
	return containsFold(strings.Join(p.splitComponents(Privacy{Home: home}), "/"), substring)
}

// Redact returns the base name, the full path or a placeholder, according to privacy.Paths.
func (p Path) Redact(privacy Privacy) string { return p.RedactSuffix(privacy, 1) }

// RedactLocation is Redact for an agent's own files, whose base name is not informative. It returns every
// component, with the home directory replaced by ~.
func (p Path) RedactLocation(privacy Privacy) string { return p.RedactSuffix(privacy, len(p.raw)) }

// RedactFile is Redact for a configuration file. It starts at the parent of the first component with a leading
// dot, or else at the parent of the file.
func (p Path) RedactFile(privacy Privacy) string {
	names := p.splitComponents(privacy)
	for i, name := range names {
		if strings.HasPrefix(name, ".") {
			return p.RedactSuffix(privacy, len(names)-i+1)
		}
	}
	return p.RedactSuffix(privacy, 2)
}

// RedactSuffix is Redact with the last count components instead of the base name.
func (p Path) RedactSuffix(privacy Privacy, count int) string {
	switch {
	case p.IsEmpty():
		return ""
	case privacy.Paths == PathsHidden:
		return pathtext.Placeholder
	case privacy.Paths == PathsFull:
		return sanitize(p.raw)
	case pathtext.Normalize(p.raw) == "/":
		return "/"
	}
	names := p.splitComponents(privacy)
	return sanitize(strings.Join(names[max(len(names)-count, 0):], "/"))
}

// splitComponents splits the path, with the components of the home directory replaced by ~.
func (p Path) splitComponents(privacy Privacy) []string {
	home := privacy.Home
	if !p.IsUnder(home) {
		home = privacy.RealHome
	}
	names := strings.Split(pathtext.Normalize(p.raw), "/")
	if p.IsUnder(home) && pathtext.Normalize(home.raw) != "/" {
		names = names[strings.Count(pathtext.Normalize(home.raw), "/"):]
		names[0] = "~"
	}
	return names
}

// Privacy is the redaction policy for output. Its zero value is the default policy.
type Privacy struct {
	HideText   bool
	HideErrors bool
	Paths      PathPolicy
	Commands   CommandPolicy
	Home       Path // printed as ~
	RealHome   Path // Home with symbolic links resolved; also printed as ~
	Directory  Path // the session's working directory, recognized as a path in text
}

// Private returns the policy of --private.
func (p Privacy) Private() Privacy {
	p.HideText = true
	p.HideErrors = true
	p.Paths = PathsHidden
	return p
}

// A PathPolicy selects the part of a path that is printed. The zero value means PathsBasename.
type PathPolicy string

// The path policies.
const (
	PathsBasename PathPolicy = "basename"
	PathsHidden   PathPolicy = "hidden"
	PathsFull     PathPolicy = "full"
)

// redactPaths applies p.Paths to the paths in one line of text.
func (p Privacy) redactPaths(text string) string {
	if p.Paths == PathsFull {
		return text
	}
	options := pathtext.Options{Hide: p.Paths == PathsHidden, Home: p.Home.raw, RealHome: p.RealHome.raw, Directory: p.Directory.raw}
	return pathtext.Shorten(text, options)
}
