package main

import (
	"embed"
	"slices"

	"agentsview/report"
	"agentsview/report/redact"
)

//go:embed launch.sh
var launchFiles embed.FS

// buildLaunchArgs returns the command that opens s, which must have one, in a new pane.
// Session data is passed as arguments, never as script text.
func buildLaunchArgs(s *report.Session) []redact.Argument {
	command, _ := s.BuildOpenCommand()
	if !s.Host.IsEmpty() {
		ssh := redact.Literal("ssh")
		return wrapInLaunchScript(ssh, redact.Literal(""), ssh, redact.Literal("-t"), redact.Literal("--"), s.Host.Argument(), buildRemoteCommand(command))
	}
	return wrapInLaunchScript(command.Words[0], command.Directory, slices.Concat(buildEnvironmentPrefix(command, command.Home), command.Words)...)
}

// buildEnvironmentPrefix returns the env command that selects home, or nothing for the default home.
func buildEnvironmentPrefix(command report.OpenCommand, home redact.Argument) []redact.Argument {
	switch {
	case command.UnsetsHome:
		return []redact.Argument{redact.Literal("env"), redact.Literal("-u"), command.HomeVariable}
	case command.SetsHome:
		return []redact.Argument{redact.Literal("env"), redact.Join("=", command.HomeVariable, home)}
	}
	return nil
}

// wrapInLaunchScript runs command through launch.sh, which finds program and keeps the pane open on failure.
func wrapInLaunchScript(program, directory redact.Argument, command ...redact.Argument) []redact.Argument {
	script := redact.ReadScript(launchFiles, "launch.sh")
	return append([]redact.Argument{redact.Literal("sh"), redact.Literal("-c"), script, redact.Literal(programName), program, directory}, command...)
}

// buildRemoteCommand quotes every argument, because ssh passes a single string to the remote shell.
// The agent runs under a second sh, which expands a ~ at the start of the home.
func buildRemoteCommand(command report.OpenCommand) redact.Argument {
	words := buildEnvironmentPrefix(command, command.Home.Quote())
	if command.SetsHome {
		words = words[1:] // sh expands ~ in an assignment, but not in an argument of env
	}
	for _, word := range command.Words {
		words = append(words, word.Quote())
	}
	args := wrapInLaunchScript(command.Words[0], command.Directory, redact.Literal("sh"), redact.Literal("-c"), redact.Join(" ", words...))
	for i, argument := range args {
		args[i] = argument.QuoteScript()
	}
	return redact.Join(" ", args...)
}
