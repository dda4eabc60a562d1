package main

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/alecthomas/kong"

	"agentsview/cmd/internal/settings"
	"agentsview/format"
	"agentsview/report/harness"
	"agentsview/report/redact"
)

const (
	programName = "agentsview"
	statusName  = "status"
	listName    = "list"
)

// A runner is a kong command, whose fields are its flags and arguments.
type runner interface {
	Run(*process) error
	// Help returns details and examples.
	Help() string
}

type command struct {
	name, summary string
	newRunner     func() runner
}

func listCommands() []command {
	return []command{
		{statusName, "Print one line, for a status bar or a prompt.", func() runner { return &statusCommand{} }},
		{listName, "Print every session. This is the default command.", func() runner { return &listCommand{} }},
		{"show", "Print a session's question or last reply, and the command that opens it.", func() runner { return &showCommand{} }},
		{"harness", "Print a session's skills, subagents, tools and other configuration.", func() runner { return &harnessCommand{} }},
		{"usage", "Print the limit windows, and the tokens and cost of recent requests.", func() runner { return &usageCommand{} }},
		{"watch", "Update the list continuously, for a sidebar or a popup.", func() runner { return &watchCommand{} }},
		{"sidebar", "Open or close the sidebar in the current tmux window.", func() runner { return &sidebarCommand{} }},
		{"jump", "Focus the pane of a session; by default, the next that needs attention.", func() runner { return &jumpCommand{} }},
		{"wait", "Block until a session matches, and print it.", func() runner { return &waitCommand{} }},
		{"init", "Print the configuration snippet for a status bar or a prompt.", func() runner { return &initCommand{} }},
		{"completion", "Print a completion script for a shell.", func() runner { return &completionCommand{} }},
		{"manual", "Print the manual page.", func() runner { return &manualCommand{} }},
		{"doctor", "Print each source's paths, results and problems, with suggested fixes.", func() runner { return &doctorCommand{} }},
	}
}

func isCommand(word string) bool {
	return slices.ContainsFunc(listCommands(), func(c command) bool { return c.name == word })
}

// splitCommand extracts the command name, which flags may precede.
// The name is empty for a top-level --help or --version, and for an unknown command.
func splitCommand(args []string) (name string, rest []string) {
	if len(args) == 0 {
		return listName, nil
	}
	if args[0] == "help" {
		return splitCommand(append(slices.Clone(args[1:]), "--help"))
	}
	index := findCommandIndex(args)
	if index >= 0 {
		return args[index], slices.Delete(slices.Clone(args), index, index+1)
	}
	isTopLevelFlag := slices.Contains([]string{"-h", "--help", "--version"}, args[0])
	// A word without a field prefix is more likely a mistyped command than a filter.
	isUnknownCommand := !strings.HasPrefix(args[0], "-") && !strings.Contains(args[0], ":")
	if isTopLevelFlag || isUnknownCommand {
		return "", args
	}
	return listName, args
}

// findCommandIndex returns the index of the command name in args, or -1. It skips flag values.
func findCommandIndex(args []string) int {
	switch {
	case isCommand(args[0]):
		return 0
	case !strings.HasPrefix(args[0], "-") || !slices.ContainsFunc(args, isCommand):
		return -1
	}
	requiresValue := findValueFlags(newParserWithoutHelp(""))
	for index := 0; index < len(args) && args[index] != "--"; index++ {
		switch {
		case requiresValue[args[index]]:
			index++
		case isCommand(args[index]):
			return index
		}
	}
	return -1
}

// findValueFlags returns the set of flags, as in "--since", that consume the next argument.
func findValueFlags(parser *kong.Kong) map[string]bool {
	requiresValue := map[string]bool{}
	for _, command := range parser.Model.Children {
		for _, flag := range command.Flags {
			requiresValue["--"+flag.Name] = !flag.IsBool()
		}
	}
	return requiresValue
}

// groupPositionals makes the positional arguments adjacent, because kong ends a list of them at the first flag.
func groupPositionals(args []string, requiresValue map[string]bool) []string {
	var positionals, flags []string
	expectsValue := false
	for index, arg := range args {
		switch {
		case expectsValue:
			flags = append(flags, arg)
			expectsValue = false
		case arg == "--":
			return slices.Concat(flags, []string{arg}, positionals, args[index+1:])
		case strings.HasPrefix(arg, "-"):
			flags = append(flags, arg)
			expectsValue = requiresValue[arg]
		default:
			positionals = append(positionals, arg)
		}
	}
	return append(positionals, flags...)
}

// newParser builds a parser for the named command, or for all commands if name is empty.
// kong uses reflection, and building all commands would double the run time.
func newParser(name string, extraOptions ...kong.Option) *kong.Kong {
	helpVariables := kong.Vars{
		"session": "An ID, a unique ID prefix, or a unique substring of a title.",
		"filter":  "Terms that must all match: s:STATE, n:TITLE, a:AGENT, o:SUMMARY, h:HARNESS, b:BRANCH, via:HOW, id:ID, pr:NUMBER or a word. not:TERM negates a term.",
		"columns": strings.Join(format.ListColumnNames(), ", "),
	}
	return buildParser(name, append(extraOptions, helpVariables)...)
}

// newParserWithoutHelp is newParser for arguments that request no help. kong expands every variable
// and every help text for each flag, with a regular expression, which takes half of its time.
func newParserWithoutHelp(name string, extraOptions ...kong.Option) *kong.Kong {
	removeHelp := func(parser *kong.Kong) error {
		for _, command := range parser.Model.Children {
			for _, flag := range command.Flags {
				flag.Help = ""
			}
			for _, argument := range command.Positional {
				argument.Help = ""
			}
		}
		return nil
	}
	return buildParser(name, append(extraOptions, kong.PostBuild(removeHelp))...)
}

func buildParser(name string, extraOptions ...kong.Option) *kong.Kong {
	var root struct {
		Version versionFlag `help:"Print the version."`
	}
	options := []kong.Option{
		kong.Name(programName), kong.Description(description),
		kong.Vars{"sections": strings.Join(harness.ListSectionNames(), ", ")}, // the values of a flag
		kong.ConfigureHelp(kong.HelpOptions{Compact: true, WrapUpperBound: 100}),
		kong.Help(printHelp),
	}
	for _, c := range listCommands() {
		if name == "" || name == c.name {
			options = append(options, kong.DynamicCommand(c.name, c.summary, "", c.newRunner()))
		}
	}
	return kong.Must(&root, append(options, extraOptions...)...) // panics only on an invalid struct tag
}

// mayRequestHelp is true for -h and --help in any form that kong accepts, such as --help=true.
func mayRequestHelp(arg string) bool {
	return strings.HasPrefix(arg, "-h") || strings.HasPrefix(arg, "--help")
}

func parseAndRun(name string, args []string, p *process) error {
	switch {
	case name == statusName && len(args) == 0:
		return (&statusCommand{}).Run(p) // skips the cost of building a parser
	case name == "" && !strings.HasPrefix(args[0], "-"):
		return usageError{fmt.Errorf("unknown command %q; to use it as a filter, put `list` before it", args[0])}
	}
	// By default, kong calls os.Exit after printing the help or the version.
	hasExited := false
	createParser := newParserWithoutHelp
	if slices.ContainsFunc(args, mayRequestHelp) {
		createParser = newParser
	}
	parser := createParser(name, kong.Writers(p.Out, p.Err), kong.Exit(func(int) { hasExited = true }))
	if name != "" {
		args = append([]string{name}, groupPositionals(args, findValueFlags(parser))...)
	}
	parsed, err := parser.Parse(args)
	switch {
	case hasExited:
		return nil
	case err != nil:
		return usageError{err}
	}
	return parsed.Run(p)
}

// commonFlags are the flags of every command that reads sessions.
// Only these have a group tag, which selects their line in --help.
type commonFlags struct {
	JSON    bool               `help:"Print JSON." name:"json" group:"Output"`
	All     bool               `help:"Include older and hidden sessions." group:"Sessions"`
	Since   *duration          `help:"Maximum age of a finished session (default 12h)." placeholder:"DURATION" group:"Sessions"`
	Cwd     string             `help:"Include only sessions in this directory or its subdirectories." placeholder:"DIR" group:"Sessions"`
	Project bool               `help:"Include only sessions of this repository and its worktrees." group:"Sessions"`
	Remote  []string           `help:"Include the sessions of this host, over ssh. Repeatable." placeholder:"HOST" sep:"none" group:"Sources"`
	Local   bool               `help:"Exclude the hosts of the remotes setting." group:"Sources"`
	Others  bool               `help:"Exclude the session that runs this command." group:"Sessions"`
	Private bool               `help:"Print no titles, summaries, paths, commands or errors." group:"Privacy"`
	Paths   *redact.PathPolicy `help:"How much of a path to print: ${enum}." enum:"basename, hidden, full" placeholder:"POLICY" group:"Privacy"`
	Color   *colorMode         `help:"When to use colour: ${enum}." enum:"auto, always, never" placeholder:"WHEN" group:"Output"`
	ASCII   bool               `help:"Use ASCII icons and marks." name:"ascii" group:"Output"`
	Width   *uint16            `help:"Maximum width in columns; 0 is unlimited." placeholder:"N" group:"Output"`
	Timeout *duration          `help:"Timeout for all sources together. The default is 2s, or 15s with --all; for status it is 250ms, or 1.5s in tmux and Waybar. For wait, it is the same as --within." placeholder:"DURATION" group:"Sources"`
	Demo    bool               `help:"Use built-in sample sessions." group:"Sources"`
}

type filterArguments struct {
	Filter []string `arg:"" optional:"" help:"${filter}"`
}

// valueOr returns *flag, or fallback if the flag was not given.
func valueOr[T any](flag *T, fallback T) T {
	if flag != nil {
		return *flag
	}
	return fallback
}

// A duration is a flag value with the syntax of settings.ParseDuration.
type duration time.Duration

// UnmarshalText implements encoding.TextUnmarshaler.
func (d *duration) UnmarshalText(text []byte) error {
	parsed, err := settings.ParseDuration(string(text))
	*d = duration(parsed)
	return err
}
