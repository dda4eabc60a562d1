package shell

import (
	"slices"
	"strings"

	"agentsview/report/redact/internal/plaintext"
)

const maxTaskBytes = 24

// addCall adds the program that argv runs. depth is the number of enclosing commands.
func (l *programList) addCall(argv []string, depth int) {
	argv = skipWrappers(argv)
	if len(argv) == 0 {
		return
	}
	program := parseProgramName(argv[0])
	args := argv[1:]
	canRecurse := depth < maxShellDepth
	if canRecurse && slices.Contains(shellPrograms, program) {
		if l.addScript(findInlineScript(args), depth+1) {
			return
		}
	}
	l.add(formatProgram(program, args))
	if canRecurse && program == "find" {
		l.addFindActions(args, depth+1)
	}
}

// addFindActions adds the commands of find's -exec and -ok actions.
func (l *programList) addFindActions(args []string, depth int) {
	start := -1
	for i, arg := range args {
		switch {
		case start < 0 && plaintext.EqualsAny(arg, "-exec", "-execdir", "-ok", "-okdir"):
			start = i + 1
		case start >= 0 && plaintext.EqualsAny(arg, ";", "+"):
			l.addCall(args[start:i], depth)
			start = -1
		}
	}
}

func parseProgramName(word string) string {
	switch word {
	case ".":
		return "source"
	case ":":
		return "true"
	case "[":
		return "test"
	}
	name := word[strings.LastIndexAny(word, `/\`)+1:]
	isDirectory := strings.Trim(name, ".") == ""
	if isDirectory || strings.HasPrefix(name, "-") || !isSafeName(name, "._+-") {
		return unnamedProgram
	}
	return name
}

// skipWrappers removes leading assignments and wrappers such as sudo. It stops at a wrapper that has no
// command or has an unknown option.
func skipWrappers(argv []string) []string {
	argv = skipAssignments(argv)
	for len(argv) > 0 {
		program := parseProgramName(argv[0])
		options, isWrapper := wrapperOptions()[program]
		isUnnamed := program == unnamedProgram && argv[0] != program // as opposed to the builtin named "command"
		if !isWrapper || isUnnamed {
			break
		}
		wrapped := options.skipOptions(argv[1:])
		if program == "timeout" && len(wrapped) > 0 {
			wrapped = wrapped[1:] // the duration
		}
		wrapped = skipAssignments(wrapped)
		if len(wrapped) == 0 {
			break
		}
		argv = wrapped
	}
	return argv
}

func skipAssignments(args []string) []string {
	for len(args) > 0 && strings.Contains(args[0], "=") {
		args = args[1:]
	}
	return args
}

// findInlineScript returns the operand of a shell's -c option, or "".
func findInlineScript(args []string) string {
	operands := shellOptions.skipOptions(args)
	options := args[:len(args)-len(operands)]
	isInline := slices.ContainsFunc(options, func(option string) bool {
		return isShortOption(option) && strings.Contains(option, "c")
	})
	if !isInline || len(operands) == 0 {
		return ""
	}
	return operands[0]
}

// formatProgram returns program, followed by its subcommand if it is in taskRunners, and by a second word for
// nestedSubcommands.
func formatProgram(program string, args []string) string {
	if !slices.Contains(taskRunners, program) {
		return program
	}
	options := runnerOptions()[program]
	args = options.skipOptions(args)
	if program == "make" {
		args = skipAssignments(args)
	}
	if len(args) == 0 || !isTask(args[0]) {
		return program
	}
	verb := args[0]
	if verb == "compose" {
		options = runnerOptions()["docker-compose"]
	}
	args = options.skipOptions(args[1:])
	hasSecondWord := slices.Contains(nestedSubcommands, program+"."+verb) && len(args) > 0 && isTask(args[0])
	if hasSecondWord {
		return program + " " + verb + " " + args[0]
	}
	return program + " " + verb
}

func isTask(word string) bool {
	return len(word) <= maxTaskBytes && isSafeName(word, ":_-") && 'a' <= word[0] && word[0] <= 'z'
}

// programOptions lists the known options of a program.
type programOptions struct{ flags, withValue []string }

// skipOptions returns the arguments after the leading options. It returns nil after an unknown option, because
// the next word could be its value.
func (o programOptions) skipOptions(args []string) []string {
	for len(args) > 0 && strings.IndexAny(args[0], "-+") == 0 {
		if args[0] == "--" {
			return args[1:]
		}
		count := o.countOptionWords(args[0])
		if count == 0 || count > len(args) {
			return nil
		}
		args = args[count:]
	}
	return args
}

// countOptionWords returns 2 if the next argument is the value of option, 0 if option is unknown, and otherwise 1.
func (o programOptions) countOptionWords(option string) int {
	name, _, hasValue := strings.Cut(option, "=")
	switch {
	case slices.Contains(o.withValue, option):
		return 2
	case slices.Contains(o.flags, name), hasValue && slices.Contains(o.withValue, name):
		return 1
	case !isShortOption(option):
		return 0
	}
	// Short options may be combined, and the last may have an attached value.
	for i := 1; i < len(option); i++ {
		short := "-" + option[i:i+1]
		switch {
		case slices.Contains(o.withValue, short) && i == len(option)-1:
			return 2
		case slices.Contains(o.withValue, short):
			return 1
		case !slices.Contains(o.flags, short):
			return 0
		}
	}
	return 1
}

func isShortOption(word string) bool {
	return len(word) > 1 && word[0] == '-' && word[1] != '-'
}
