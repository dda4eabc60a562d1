// Package shell reduces a shell command to the names of its programs, each with its
// subcommand if it is a known task runner. Other arguments may be secrets and are never included.
package shell

import (
	"errors"
	"slices"
	"strings"

	"agentsview/report/redact/internal/plaintext"
	"agentsview/report/redact/internal/secret"

	"mvdan.cc/sh/v3/syntax"
)

const (
	maxPrograms      = 6
	maxProgramBytes  = 48
	programSeparator = ", "
	// ellipsis ends an incomplete summary.
	ellipsis = "…"
	// unnamedProgram replaces a name that contains an expansion or fails isSafeName.
	unnamedProgram = "command"
)

// Summarize returns the distinct programs of scripts, in order. A script that does not parse contributes none.
func Summarize(scripts ...string) string {
	list := programList{functions: map[string]bool{}}
	for _, script := range scripts {
		list.addScript(script, 0)
	}
	return list.String()
}

// SummarizeArgv is Summarize for an argument list.
func SummarizeArgv(argv []string) string {
	list := programList{functions: map[string]bool{}}
	list.addCall(argv, 0)
	return list.String()
}

// ParseSummary returns summary if it is valid output of Summarize, and otherwise summarizes it as a script.
func ParseSummary(summary string) string {
	entries := strings.SplitN(summary, programSeparator, maxPrograms+1)
	for _, entry := range entries {
		isSummary := entry == ellipsis || SummarizeArgv(strings.Fields(entry)) == entry
		if !isSummary {
			return Summarize(summary)
		}
	}
	return strings.Clone(summary)
}

// A programList collects distinct program names in order of appearance.
type programList struct {
	programs  []string
	builtins  []string        // setupBuiltins, printed only if programs is empty
	functions map[string]bool // defined in the script; their bodies are listed instead of their calls
	isPartial bool            // part of the script was not parsed
}

func (l *programList) add(program string) {
	entries := &l.programs
	if slices.Contains(setupBuiltins, program) {
		entries = &l.builtins
	}
	// One entry beyond maxPrograms records that the list overflowed.
	if len(*entries) <= maxPrograms && !slices.Contains(*entries, program) {
		*entries = append(*entries, program)
	}
}

// String returns the summary. It needs no sanitizing, because each word has passed isSafeName.
func (l *programList) String() string {
	entries := l.programs
	if len(entries) == 0 {
		entries = l.builtins
	}
	if len(entries) == 0 {
		return ""
	}
	if l.isPartial || len(entries) > maxPrograms {
		entries = append(entries[:min(len(entries), maxPrograms)], ellipsis)
	}
	// A single entry is a substring of the script; Clone avoids retaining the script.
	return strings.Clone(strings.Join(entries, programSeparator))
}

// isSafeName reports whether word is short, consists of letters, digits and punctuation, and contains no secret.
func isSafeName(word, punctuation string) bool {
	isUnsafe := func(r rune) bool { return !plaintext.IsAlphanumeric(r) && !strings.ContainsRune(punctuation, r) }
	return word != "" && len(word) <= maxProgramBytes && !strings.ContainsFunc(word, isUnsafe) && secret.Mask(word) == word
}

const (
	// maxScriptBytes limits the parser's running time and recursion depth.
	maxScriptBytes = 16 << 10
	// maxOpenBrackets limits nesting, because stack growth dominates the cost of a pathological script.
	maxOpenBrackets = 128
	// maxShellDepth limits recursion into nested commands, such as sh -c.
	maxShellDepth = 3
	// maxParseRetries limits how often a truncated script is shortened after a parse error.
	maxParseRetries = 4
	// maxRecoveredErrors limits the quotes, brackets and keywords that truncation may leave unclosed.
	maxRecoveredErrors = 16
	// expansionPlaceholder replaces a part of a word whose value is known only at run time.
	expansionPlaceholder = "${_}"
)

// addScript adds the programs of a script, and reports whether it parsed.
func (l *programList) addScript(script string, depth int) bool {
	if script == "" {
		return false
	}
	var file *syntax.File
	var err error
	start := truncateScript(script)
	// Agents append an ellipsis to a command that they truncate.
	if len(start) < len(script) || strings.HasSuffix(script, ellipsis) {
		l.isPartial = true
		file, err = parseTruncatedScript(start)
	} else {
		file, err = parseScript(script)
	}
	if err != nil {
		l.isPartial = true
		return false
	}
	l.addNode(file, depth)
	return true
}

// parseScript converts a panic to an error. The parser panics on some inputs, which must not fail the entire source.
func parseScript(script string, options ...syntax.ParserOption) (file *syntax.File, err error) {
	defer func() {
		if recover() != nil {
			err = errors.New("the shell parser panicked")
		}
	}()
	return syntax.NewParser(options...).Parse(strings.NewReader(script), "")
}

// truncateScript returns the longest prefix of script within maxScriptBytes and maxOpenBrackets.
func truncateScript(script string) string {
	start := plaintext.Truncate(script, maxScriptBytes)
	open := 0
	for i := range len(start) {
		switch start[i] {
		case '(', '{':
			open++
		case ')', '}':
			open = max(open-1, 0)
		}
		if open > maxOpenBrackets {
			return start[:i]
		}
	}
	return start
}

func parseTruncatedScript(start string) (*syntax.File, error) {
	start = start[:strings.LastIndexAny(start, " \t\n")+1] // the last word may be incomplete
	for retries := 0; ; retries++ {
		file, err := parseScript(start, syntax.RecoverErrors(maxRecoveredErrors))
		var unclosed syntax.ParseError
		if retries == maxParseRetries || !errors.As(err, &unclosed) {
			return file, err
		}
		// RecoverErrors cannot close some constructs, such as here-documents. Retry without the construct.
		start = plaintext.Truncate(start, int(unclosed.Pos.Offset()))
	}
}

func (l *programList) addNode(root syntax.Node, depth int) {
	syntax.Walk(root, func(node syntax.Node) bool {
		switch node := node.(type) {
		case *syntax.CallExpr:
			l.addCallNode(node, depth)
			return false
		case *syntax.DeclClause:
			l.add(node.Variant.Value)
		case *syntax.FuncDecl:
			if node.Name != nil {
				l.functions[node.Name.Value] = true
			}
		case *syntax.Redirect:
			return node.Hdoc == nil // backticks in a here-document are usually prose, not substitutions
		}
		return true
	})
}

func (l *programList) addCallNode(call *syntax.CallExpr, depth int) {
	for _, assignment := range call.Assigns {
		l.addNode(assignment, depth)
	}
	argv := make([]string, len(call.Args))
	for i, word := range call.Args {
		argv[i] = unquoteWord(word.Parts, false)
	}
	if len(argv) > 0 && !l.functions[argv[0]] {
		l.addCall(argv, depth)
	}
	for _, word := range call.Args {
		l.addNode(word, depth)
	}
}

// unquoteWord removes the quotes and escapes of a word, and replaces expansions with expansionPlaceholder.
func unquoteWord(parts []syntax.WordPart, inQuotes bool) string {
	var value strings.Builder
	for _, part := range parts {
		switch part := part.(type) {
		case *syntax.Lit:
			value.WriteString(unescapeLiteral(part.Value, inQuotes))
		case *syntax.DblQuoted:
			value.WriteString(unquoteWord(part.Parts, true))
		case *syntax.SglQuoted:
			if part.Dollar && strings.Contains(part.Value, `\`) {
				return expansionPlaceholder // $'...' may encode quotes, which change how a nested script parses
			}
			value.WriteString(part.Value)
		default:
			value.WriteString(expansionPlaceholder)
		}
	}
	return value.String()
}

// unescapeLiteral removes shell escapes. A backslash before a letter or digit is preserved as a Windows path
// separator.
func unescapeLiteral(literal string, inQuotes bool) string {
	var value strings.Builder
	for i := 0; i < len(literal); i++ {
		if literal[i] == '\\' && i+1 < len(literal) {
			next := rune(literal[i+1])
			escapes := !plaintext.IsAlphanumeric(next)
			if inQuotes {
				escapes = strings.ContainsRune("$`\"\\", next)
			}
			if escapes {
				i++
			}
		}
		value.WriteByte(literal[i])
	}
	return value.String()
}
