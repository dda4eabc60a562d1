// Package catalog walks the directories that contain skills, agents and commands.
// Each agent declares a Root per directory, with a file selection Rule and a Naming.
package catalog

import (
	"bytes"
	"cmp"
	"math"
	"slices"
	"strings"

	"agentsview/report"
	"agentsview/report/harness"
	"agentsview/sources/internal/disk"
)

// SkillFile is the file that marks its directory as a skill.
const SkillFile = "SKILL.md"

// A Root is a directory that an agent searches for one kind of entry.
type Root struct {
	Base      Base
	Directory string // relative to Base, with forward slashes
	Rule      Rule
	Name      Naming
	Prefix    string // prepended to each name, typically a plugin name

	// Within, if set, excludes entries whose symlinks resolve outside this directory.
	Within string

	Sections []harness.SectionKey // the sections that list the entries
	Affects  []harness.SectionKey // other sections that depend on the entries
	Origin   harness.Origin
	// Shadowable makes an entry of the same name in an earlier root take precedence.
	// Otherwise the item has both origins.
	Shadowable bool
}

// NewSkillRoot returns the standard skill layout: each skill is a direct subdirectory, named by its front matter or else its directory.
func NewSkillRoot(base Base, directory string, origin harness.Origin) Root {
	return Root{
		Base:      base,
		Directory: directory,
		Origin:    origin,
		Rule:      Rule{SkillDepth: 1},
		Name:      ByFrontMatterOr(ByFile),
		Sections:  []harness.SectionKey{harness.Skills},
	}
}

// A Base is the directory to which Root.Directory is relative.
type Base uint8

// The bases.
const (
	AgentHome   Base = iota // the session's home, or else the active home
	EachProject             // the working directory and its ancestors up to the checkout root
	UserHome
	Fixed // Root.Directory is absolute
)

// UnlimitedDepth disables a depth limit of a Rule. The walk still stops at maxDepth.
const UnlimitedDepth = math.MaxInt

// A Rule selects the files under a root. Direct children of the root have depth 1.
type Rule struct {
	FileDepth  int      // the maximum depth of a standalone file
	Extensions []string // the extensions of standalone files
	SkillDepth int      // the maximum depth of a skill directory; UnlimitedDepth includes the root

	IncludesNestedSkills bool // search skill directories for nested skills
	AllowsRootSkill      bool // the root may be a skill, regardless of SkillDepth
	IncludesDotNames     bool // include names that start with a dot
}

// NewMarkdownRule returns a Rule that selects .md files down to depth.
func NewMarkdownRule(depth int) Rule { return Rule{FileDepth: depth, Extensions: []string{".md"}} }

// An Entry is a file that matches a Rule.
type Entry struct {
	Path        string
	Names       []string // path components below the root, without the extension or SkillFile
	FrontMatter FrontMatter
	Style       Style
}

// A Naming returns the agent's name for an entry, or "" to omit the entry.
type Naming func(Entry) string

// ByFile names an entry by its file, and a skill by its directory.
func ByFile(e Entry) string { return e.Names[len(e.Names)-1] }

// ByFrontMatter names an entry by the name in its front matter.
func ByFrontMatter(e Entry) string { return e.FrontMatter["name"] }

// ByPath names an entry by its path from the root, with this separator.
func ByPath(separator string) Naming {
	return func(e Entry) string { return strings.Join(e.Names, separator) }
}

// ByFrontMatterOr is ByFrontMatter, with fallback for an entry whose front matter has no name.
func ByFrontMatterOr(fallback Naming) Naming {
	return func(e Entry) string { return cmp.Or(ByFrontMatter(e), fallback(e)) }
}

const (
	// maxFrontMatterBytes limits the read. Longer front matter is treated as unterminated.
	maxFrontMatterBytes = 64 << 10

	delimiter = "---"
	// blockIndicators, as in "name: >-", mean that the value starts on the next line.
	blockIndicators = ">|+-"
)

// FrontMatter holds the top-level "key: value" lines at the start of a Markdown file.
// It is not parsed as YAML, because agents accept front matter that is invalid YAML.
type FrontMatter map[string]string

// A Style records the syntax details of front matter that some agents reject.
type Style struct {
	HasByteOrderMark bool // in UTF-8
	IsAtFileStart    bool // the file is UTF-8 and starts with the delimiter
	HasBareColon     bool // an unquoted value contains ": ", which is invalid YAML
}

func detectStyle(data []byte) Style {
	var style Style
	data, style.HasByteOrderMark = bytes.CutPrefix(data, []byte("\ufeff"))
	data, style.IsAtFileStart = bytes.CutPrefix(data, []byte(delimiter))
	if !style.IsAtFileStart {
		return style
	}
	frontMatter, _, _ := bytes.Cut(data, []byte("\n"+delimiter))
	style.HasBareColon = slices.ContainsFunc(strings.Split(string(frontMatter), "\n"), hasBareColon)
	return style
}

func hasBareColon(line string) bool {
	_, value, _ := strings.Cut(line, ":")
	value = strings.TrimSpace(value)
	if value == "" {
		return false
	}
	isTopLevelPair := strings.IndexAny(line, " \t#-") != 0
	isPlain := strings.IndexAny(value, `"'[{#`) != 0
	return isTopLevelPair && isPlain && strings.Contains(parseScalar(value), ": ")
}

func readFrontMatter(path string) (FrontMatter, Style, error) {
	data, err := disk.ReadHead(path, maxFrontMatterBytes)
	if err != nil {
		return nil, Style{}, err
	}
	frontMatter, err := parseFrontMatter(data)
	return frontMatter, detectStyle(data), err
}

func parseFrontMatter(data []byte) (FrontMatter, error) {
	data, err := disk.DecodeText(data)
	if err != nil {
		return nil, report.Malformed
	}
	text := strings.ReplaceAll(string(data), "\r", "\n")
	opening, body, _ := strings.Cut(strings.TrimLeft(text, "\n"), "\n")
	if strings.TrimSpace(opening) != delimiter {
		return nil, nil
	}
	frontMatter := FrontMatter{}
	keyAwaitingValue := ""
	isInDescription := false // the only value that is read beyond its first line
	for line := range strings.Lines(body) {
		indented := line[0] == ' ' || line[0] == '\t'
		line = strings.TrimSpace(line)
		key, value, isPair := strings.Cut(line, ":")
		switch {
		case line == delimiter && !indented:
			return frontMatter, nil
		case line == "" || line[0] == '#':
		case indented && keyAwaitingValue != "":
			frontMatter[keyAwaitingValue] = parseScalar(line)
			keyAwaitingValue = ""
		case indented && isInDescription:
			frontMatter["description"] += " " + line
		case !indented && isPair:
			key = parseScalar(key)
			isInDescription = key == "description"
			value = parseScalar(value)
			keyAwaitingValue = ""
			if strings.Trim(value, blockIndicators) == "" {
				value = ""
				keyAwaitingValue = key
			}
			frontMatter[key] = value
		}
	}
	return nil, report.SyntaxError{Line: 1} // no closing delimiter
}

// parseScalar removes the quotes or the trailing comment from value.
func parseScalar(value string) string {
	value = strings.TrimSpace(value)
	startsWithQuote := strings.HasPrefix(value, `"`) || strings.HasPrefix(value, "'")
	if startsWithQuote {
		quoted, _, closed := strings.Cut(value[1:], value[:1])
		if closed {
			return quoted
		}
	}
	value, _, _ = strings.Cut(value, " #")
	return strings.TrimSpace(value)
}
