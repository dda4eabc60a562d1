package main

import (
	"strings"

	"agentsview/format"
	"agentsview/report"
)

type colorMode string

const (
	colorAuto   colorMode = "auto"
	colorAlways colorMode = "always"
)

// shouldUseColor applies --color and NO_COLOR to an output that may or may not support color.
func (a *app) shouldUseColor(supportsColor bool) bool {
	switch valueOr(a.flags.Color, colorAuto) {
	case colorAlways:
		return true
	case colorAuto:
		return supportsColor && a.Getenv("NO_COLOR") == ""
	}
	return false
}

// hasColorTerminal checks only the environment, because querying the terminal can block.
func (p *process) hasColorTerminal() bool { return p.Getenv("TERM") != "dumb" && p.EnableEscapes() }

// isTmuxJob reports whether stdout is read directly by a tmux #() job.
// A descendant of the job inherits TMUX, but writes to a pipe instead of a socket.
func (p *process) isTmuxJob() bool {
	return strings.HasSuffix(p.Getenv("TMUX"), ",-1") && p.PrintsToSocket()
}

// newPage returns the layout options for a terminal or a pipe.
func (a *app) newPage() format.Page {
	width, _ := a.Size()
	return format.Page{
		Color:   a.shouldUseColor(a.hasColorTerminal()),
		Theme:   a.theme,
		Privacy: a.privacy,
		Width:   int(valueOr(a.flags.Width, uint16(width))),

		IncludesEnded: a.request.Ended || a.request.All,
	}
}

func (a *app) newJSONFormatter() format.JSON {
	return format.JSON{Privacy: a.privacy, Indent: a.PrintsToTerminal()}
}

// warnFailedSources prints to stderr, for output formats that cannot include problems.
func (a *app) warnFailedSources(snapshot *report.Snapshot) {
	for _, source := range snapshot.ListFailedSources() {
		a.PrintError(programName + ": " + source.String() + " could not be read completely; see `agentsview doctor`")
	}
}

type lineFormat string

const (
	autoFormat   lineFormat = "auto"
	tmuxFormat   lineFormat = "tmux"
	promptFormat lineFormat = "prompt"
	ansiFormat   lineFormat = "ansi"
	waybarFormat lineFormat = "waybar"
	jsonFormat   lineFormat = "json"
)

// isStatusBar reports whether the consumer of f runs the command asynchronously.
func (f lineFormat) isStatusBar() bool { return f == tmuxFormat || f == waybarFormat }

type shellName string

// shellDialects omits the shells that use format.Terminal, the zero value.
var shellDialects = map[shellName]format.Dialect{"bash": format.Bash, "zsh": format.Zsh}

// lineFlags select the output format of a one-line report.
type lineFlags struct {
	Format *lineFormat `help:"Output format: ${enum}." enum:"auto, tmux, prompt, ansi, plain, waybar, json" placeholder:"FORMAT"`
	Shell  *shellName  `help:"Colour and escape a prompt for this shell: ${enum}." enum:"bash, zsh, fish, nushell, powershell" placeholder:"SHELL"`
}

func (f *lineFlags) resolveFormat(p *process) lineFormat {
	requested := valueOr(f.Format, autoFormat)
	switch {
	case requested != autoFormat:
		return requested
	case f.Shell != nil:
		return promptFormat
	case p.isTmuxJob():
		return tmuxFormat
	case p.PrintsToTerminal():
		return ansiFormat
	}
	return promptFormat
}

func (f *lineFlags) newRenderer(a *app) format.Renderer {
	switch f.resolveFormat(a.process) {
	case tmuxFormat:
		return format.Renderer{Dialect: format.Tmux, Color: a.shouldUseColor(true)}
	case ansiFormat:
		isExplicit := valueOr(f.Format, autoFormat) == ansiFormat
		return format.Renderer{Color: a.shouldUseColor(isExplicit || a.hasColorTerminal())}
	case promptFormat:
		if f.Shell == nil {
			return format.Renderer{Dialect: format.AnyPrompt, MayBeZsh: strings.Contains(a.Getenv("SHELL"), "zsh")}
		}
		return format.Renderer{Dialect: shellDialects[*f.Shell], Color: a.shouldUseColor(true)}
	case waybarFormat:
		return format.Renderer{Dialect: format.Pango}
	default:
		return format.Renderer{}
	}
}

// newPage ignores the terminal width, because another program displays the line.
func (f *lineFlags) newPage(a *app) format.Page {
	return format.Page{
		Renderer:   f.newRenderer(a),
		Theme:      a.theme,
		Privacy:    a.privacy,
		Width:      int(valueOr(a.flags.Width, 0)),
		LimitsFrom: a.settings.LimitsFrom,
	}
}
