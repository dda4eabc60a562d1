package main

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/alecthomas/kong"
)

const description = "Report which coding agents (OpenCode, Claude Code, Codex and more) are awaiting input, working, running a background shell or done."

// programDetails follows the top-level help. As in runner.Help, a tab-indented line is preformatted.
const programDetails = `Examples:

	agentsview                   # every session, by repository
	agentsview list s:awaiting   # only sessions awaiting input
	agentsview show login        # the session with "login" in its title
	agentsview jump              # focus the pane that has waited longest
	agentsview usage             # limit windows, tokens and cost
	agentsview init tmux         # the status line, window marks and keys
	agentsview --demo            # try it with no agent running

Icons:

	?  awaiting input     ●  done, not seen yet   ◌  unknown
	✗  failed             ✓  done                 ~  the state is inferred
	◐  working            ○  idle                 ⚠  a source is unreadable
	▸  background shell`

func printHelp(options kong.HelpOptions, parsed *kong.Context) error {
	footer := "\n" + strings.ReplaceAll(programDetails, "\t", "  ") + "\n"
	if command := parsed.Selected(); command != nil {
		footer = formatCommonFlags(command.Flags)
		for _, flag := range slices.Concat(parsed.Model.Flags, command.Flags) {
			flag.Hidden = isCommonFlag(flag) || slices.Contains(parsed.Model.Flags, flag)
		}
	}
	err := kong.DefaultHelpPrinter(options, parsed)
	if err != nil {
		return err
	}
	_, err = io.WriteString(parsed.Stdout, footer)
	return err
}

func isCommonFlag(flag *kong.Flag) bool { return flag.Group != nil }

// formatCommonFlags lists the names of the common flags, one line per group. It returns "" if flags has none.
func formatCommonFlags(flags []*kong.Flag) string {
	namesByGroup := map[string]string{}
	for _, flag := range flags {
		if isCommonFlag(flag) {
			namesByGroup[flag.Group.Key] += " " + flag.String()
		}
	}
	if len(namesByGroup) == 0 {
		return ""
	}
	var text strings.Builder
	text.WriteString("\nCommon flags (described in `agentsview manual | man -l -`):\n")
	for _, group := range slices.Sorted(maps.Keys(namesByGroup)) {
		fmt.Fprintf(&text, "  %-9s%s\n", group, namesByGroup[group])
	}
	return text.String()
}

type manualCommand struct{}

func (*manualCommand) Help() string {
	return `Example:

	agentsview manual | man -l -`
}

func escapeRoff(text string) string {
	return `\&` + strings.NewReplacer(`\`, `\e`, "-", `\-`, "'", `\(aq`).Replace(text)
}

// The fixed parts of the page, in roff.
const (
	manualHeader = `.\" -*- coding: utf-8 -*-
.TH AGENTSVIEW 1 "" "agentsview %s"
.SH NAME
agentsview \- report on coding agents
.SH SYNOPSIS
.B agentsview
[\fIcommand\fR] [\fIflags\fR]
.SH DESCRIPTION
%s
`
	manualFooter = `.SH FILES
.TP
.I ~/.config/agentsview/cli.json
Settings. XDG_CONFIG_HOME overrides ~/.config.
.SH EXIT STATUS
0, even if a source could not be read; 2 for a usage error; 124 when wait times out; 1 for any other error.
`
)

func (*manualCommand) Run(p *process) error {
	var page strings.Builder
	fmt.Fprintf(&page, manualHeader, readVersion(), escapeRoff(description))
	writeDetails(&page, programDetails)
	page.WriteString(".SH COMMANDS\n")
	for _, command := range newParser("").Model.Children {
		fmt.Fprintf(&page, ".SS %s\n%s\n", escapeRoff(command.Summary()), escapeRoff(command.Help))
		for _, argument := range command.Positional {
			fmt.Fprintf(&page, ".TP\n.I %s\n%s\n", argument.Name, escapeRoff(argument.Help))
		}
		writeFlags(&page, slices.DeleteFunc(slices.Clone(command.Flags), isCommonFlag))
		writeDetails(&page, command.Detail)
	}
	page.WriteString(".SH COMMON FLAGS\n")
	writeFlags(&page, newParser("doctor").Model.Children[0].Flags) // doctor has only the common flags
	page.WriteString(manualFooter)
	return p.Print(page.String())
}

// writeDetails writes each tab-indented line as an example and each other line as a paragraph.
func writeDetails(page *strings.Builder, details string) {
	for line := range strings.SplitSeq(details, "\n") {
		example, isExample := strings.CutPrefix(line, "\t")
		switch {
		case isExample:
			fmt.Fprintf(page, ".RS\n.EX\n%s\n.EE\n.RE\n", escapeRoff(example))
		case line != "":
			fmt.Fprintf(page, ".PP\n%s\n", escapeRoff(line))
		}
	}
}

func writeFlags(page *strings.Builder, flags []*kong.Flag) {
	for _, flag := range flags {
		fmt.Fprintf(page, ".TP\n.B %s\n%s\n", escapeRoff(flag.String()), escapeRoff(flag.Help))
	}
}
