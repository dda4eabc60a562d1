package main

import (
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/alecthomas/kong"

	"agentsview/format"
	"agentsview/report"
	"agentsview/report/query"
	"agentsview/report/redact"
)

//go:embed snippets
var snippets embed.FS

type initCommand struct {
	Host string `arg:"" help:"One of: ${enum}." enum:"tmux, bash, zsh, fish, nushell, powershell, starship, oh-my-posh, p10k, zellij, herdr, waybar, claude"`
}

func (*initCommand) Help() string {
	return `No file is modified. Each snippet contains the absolute path of the agentsview executable. Paste the snippet, or load it with one of these lines, which regenerate it after an upgrade.

Examples:

	run-shell 'agentsview init tmux | tmux source-file -'   # tmux.conf
	eval "$(agentsview init bash)"                          # ~/.bashrc
	eval "$(agentsview init zsh)"                           # ~/.zshrc
	agentsview init fish | source                           # config.fish`
}

func (c *initCommand) Run(p *process) error {
	path, err := findExecutablePath(p.argv0)
	if err != nil {
		return err
	}
	snippet, err := readSnippet(c.Host)
	if err != nil {
		return err
	}
	return p.Print(expandSnippet(snippet, path))
}

// readSnippet returns the file snippets/HOST, or the files in snippets/HOST-parts concatenated in name order.
func readSnippet(host string) (string, error) {
	parts, _ := fs.Glob(snippets, "snippets/"+host+"-parts/*") // fails only on an invalid pattern
	if parts == nil {
		parts = []string{"snippets/" + host}
	}
	var snippet strings.Builder
	for _, part := range parts {
		text, err := snippets.ReadFile(part)
		if err != nil {
			return "", err
		}
		snippet.Write(text)
	}
	return snippet.String(), nil
}

// expandSnippet replaces each placeholder with path, quoted for the placeholder's syntax.
func expandSnippet(snippet, path string) string {
	escapeString := strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace // valid in JSON, TOML, KDL and nushell
	return strings.NewReplacer(
		"@SH@", redact.QuoteShellWord(path),
		"@FISH@", "'"+strings.NewReplacer(`\`, `\\`, `'`, `\'`).Replace(path)+"'",
		"@POWERSHELL@", "'"+strings.NewReplacer("'", "''", "‘", "‘‘", "’", "’’", "‚", "‚‚", "‛", "‛‛").Replace(path)+"'",
		"@IN_STRING@", escapeString(path),
		"@SH_IN_STRING@", escapeString(redact.QuoteShellWord(path)),
	).Replace(snippet)
}

// findExecutablePath prefers argv0 to os.Executable, because a package manager's symlink stays valid after an upgrade.
func findExecutablePath(argv0 string) (string, error) {
	path, err := os.Executable()
	if err != nil {
		return "", errors.New("cannot determine the path of the agentsview executable")
	}
	invokedPath, _ := exec.LookPath(argv0)
	invokedPath, _ = filepath.Abs(invokedPath)
	executableInfo, _ := os.Stat(path)
	invokedInfo, err := os.Stat(invokedPath)
	isSameFile := err == nil && os.SameFile(executableInfo, invokedInfo)
	if isSameFile {
		path = invokedPath
	}
	if !utf8.ValidString(path) || strings.ContainsFunc(path, unicode.IsControl) {
		return "", errors.New("the path of the agentsview executable contains a control character or invalid UTF-8; move the executable")
	}
	return path, nil
}

type completionCommand struct {
	Shell string `arg:"" help:"One of: ${enum}." enum:"bash, zsh, fish"`
}

func (*completionCommand) Help() string {
	return `Examples:

	source <(agentsview completion bash)
	agentsview completion fish > ~/.config/fish/completions/agentsview.fish`
}

func (c *completionCommand) Run(p *process) error {
	// Register the completion for argv[0], unless that name would need quoting.
	name := strings.TrimSuffix(filepath.Base(p.argv0), ".exe")
	if string(report.NewID(name)) != name {
		name = programName
	}
	generateScript := map[string]func(string, []*kong.Node) string{"bash": generateBashCompletion, "zsh": generateZshCompletion, "fish": generateFishCompletion}[c.Shell]
	return p.Print(generateScript(name, newParser("").Model.Children))
}

func listEnumValues(value *kong.Value) string {
	if value.Name == "columns" { // a list, which kong's enum tag does not describe
		return strings.Join(format.ListColumnNames(), " ")
	}
	return strings.Join(value.EnumSlice(), " ")
}

// listArgumentChoices returns the space-separated completions of the first positional argument.
func listArgumentChoices(command *kong.Node) string {
	if len(command.Positional) == 0 {
		return ""
	}
	if command.Positional[0].Name == "filter" {
		return "s:" + strings.Join(query.ListStateWords(), " s:") + " not:s:" + strings.Join(report.ListStateNames(), " not:s:")
	}
	return listEnumValues(command.Positional[0])
}

func isDirectoryFlag(flag *kong.Flag) bool { return flag.PlaceHolder == "DIR" }

// summarizeHelp returns the first clause of help, without quotes and brackets, which the scripts would have to escape.
func summarizeHelp(help string) string {
	sentence, _, _ := strings.Cut(help, ". ")
	sentence, _, _ = strings.Cut(sentence, ":")
	return strings.NewReplacer("'", "", "[", "", "]", "").Replace(strings.TrimSuffix(sentence, "."))
}

func generateBashCompletion(name string, commands []*kong.Node) string {
	var names []string
	var cases strings.Builder
	for _, command := range commands {
		names = append(names, command.Name)
		flags := []string{"--help"}
		for _, flag := range command.Flags {
			flags = append(flags, "--"+flag.Name)
			if isDirectoryFlag(flag) {
				fmt.Fprintf(&cases, "    %s,--%s) compopt -o dirnames ;;\n", command.Name, flag.Name)
			} else if !flag.IsBool() {
				fmt.Fprintf(&cases, "    %s,--%s) words='%s' ;;\n", command.Name, flag.Name, listEnumValues(flag.Value))
			}
		}
		arguments := listArgumentChoices(command)
		if strings.HasPrefix(arguments, "s:") {
			fmt.Fprintf(&cases, "    %s,s:) words='%s' ;;\n", command.Name, strings.Join(query.ListStateWords(), " "))
		}
		fmt.Fprintf(&cases, "    %s,*) [[ $word == -* ]] && words='%s' || words='%s' ;;\n", command.Name, strings.Join(flags, " "), arguments)
	}
	return `_agentsview_complete() {
  local word=${COMP_WORDS[COMP_CWORD]} at=$((COMP_CWORD - 1)) words= colon=
  # bash splits words at = and at :
  if [[ $word == [=:] ]]; then
    colon=${word#=} word=
  elif [[ ${COMP_WORDS[at]} == [=:] ]]; then
    colon=${COMP_WORDS[at]#=} at=$((at - 1))
  fi
  ((COMP_CWORD > 1)) || words='` + strings.Join(names, " ") + ` --help --version'
  ((COMP_CWORD == 1)) || case ${COMP_WORDS[1]},${COMP_WORDS[at]}$colon in
` + cases.String() + `  esac
  COMPREPLY=($(compgen -W "$words" -- "$word"))
}
complete -F _agentsview_complete ` + name + "\n"
}

func generateZshCompletion(name string, commands []*kong.Node) string {
	var names, cases strings.Builder
	for _, command := range commands {
		fmt.Fprintf(&names, "      '%s:%s'\n", command.Name, summarizeHelp(command.Help))
		fmt.Fprintf(&cases, "    %s) _arguments '--help[Show help]'", command.Name)
		for _, flag := range command.Flags {
			switch spec := " \\\n      '*--" + flag.Name; {
			case flag.IsBool():
				fmt.Fprintf(&cases, "%s[%s]'", spec, summarizeHelp(flag.Help))
			case isDirectoryFlag(flag):
				fmt.Fprintf(&cases, "%s=[%s]:%s:_directories'", spec, summarizeHelp(flag.Help), flag.Name)
			default:
				fmt.Fprintf(&cases, "%s=[%s]:%s:(%s)'", spec, summarizeHelp(flag.Help), flag.Name, listEnumValues(flag.Value))
			}
		}
		fmt.Fprintf(&cases, " \\\n      '*:argument:(%s)' ;;\n", strings.ReplaceAll(listArgumentChoices(command), ":", `\:`))
	}
	return "#compdef " + name + `
_agentsview_complete() {
  if (( CURRENT == 2 )); then
    local -a choices=(
` + names.String() + `    )
    _describe command choices
    return
  fi
  shift words
  (( CURRENT-- ))
  case $words[1] in
` + cases.String() + `  esac
}
if [[ $zsh_eval_context[-1] == loadautofunc ]]; then _agentsview_complete "$@"; else compdef _agentsview_complete ` + name + "; fi\n"
}

func generateFishCompletion(name string, commands []*kong.Node) string {
	var out strings.Builder
	fmt.Fprintf(&out, "complete -c %s -f -l help -d 'Show help'\ncomplete -c %[1]s -f\n", name)
	for _, command := range commands {
		fmt.Fprintf(&out, "complete -c %s -n __fish_use_subcommand -a %s -d '%s'\n", name, command.Name, summarizeHelp(command.Help))
		prefix := fmt.Sprintf("complete -c %s -n '__fish_seen_subcommand_from %s'", name, command.Name)
		fmt.Fprintf(&out, "%s -a '%s'\n", prefix, listArgumentChoices(command))
		for _, flag := range command.Flags {
			values := ""
			if isDirectoryFlag(flag) {
				values = " -x -a '(__fish_complete_directories)'"
			} else if !flag.IsBool() {
				values = " -x -a '" + listEnumValues(flag.Value) + "'"
			}
			fmt.Fprintf(&out, "%s -l %s%s -d '%s'\n", prefix, flag.Name, values, summarizeHelp(flag.Help))
		}
	}
	return out.String()
}
