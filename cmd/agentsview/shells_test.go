//go:build unix

package main

import (
	"encoding/json"
	"os"
	"strconv"
	"strings"
	"testing"

	"github.com/pelletier/go-toml/v2"
	"github.com/tidwall/gjson"

	st "agentsview/sources/sourcetest"
)

func TestPrompts(t *testing.T) {
	bash, zsh := []string{"bash", "--norc", "--noprofile"}, []string{"zsh", "-f"}
	const theme = `{"version":3,"blocks":[{"type":"prompt","alignment":"left","segments":[SEGMENT,{"type":"text","style":"plain","template":"[{{ .Code }}]> "}]}]}`
	for name, c := range map[string]struct {
		shell       []string
		host, setUp string // setup sets the prompt to "[STATUS]> "
		drawn       *strings.Replacer
	}{
		"bash":           {shell: bash, host: "bash", setUp: `PS1='[$?]> '`},
		"zsh":            {shell: zsh, host: "zsh", setUp: `PROMPT='[%?]> '`},
		"zsh with subst": {shell: zsh, host: "zsh", setUp: `setopt prompt_subst prompt_bang; PROMPT='[%?]> '`},
		"fish":           {shell: []string{"fish", "--no-config"}, host: "fish", setUp: `function fish_prompt; printf '[%s]> ' $status; end`},
		"nu": {
			shell: []string{"nu", "-n"}, host: "nushell",
			setUp: `$env.PROMPT_COMMAND = {|| $"[($env.LAST_EXIT_CODE)]" }; $env.PROMPT_INDICATOR = "> "; $env.PROMPT_COMMAND_RIGHT = ""`,
		},
		"starship": {shell: zsh, host: "starship", setUp: `export STARSHIP_CONFIG=~/starship.toml; eval "$(starship init zsh)"`},
		"oh-my-posh": {
			shell: zsh, host: "oh-my-posh", setUp: `eval "$(oh-my-posh init zsh --config ~/theme.json)"`, drawn: strings.NewReplacer("<", "‹"),
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			requirePrograms(t, c.shell[0], strings.Fields(name)[0])
			u := newUser(t)
			program, snippet := u.installAtQuotedPath(c.host)
			text := u.mustRun("cat", snippet)
			u.Write("starship.toml", "format = '${custom.agentsview}$status'\ncommand_timeout = 10000\n"+
				"[status]\ndisabled = false\nsuccess_symbol = ' '\nformat = '\\[$status\\]> '\n"+text)
			u.Write("theme.json", strings.Replace(theme, "SEGMENT", text[strings.LastIndex(text, "#   ")+1:], 1))
			session := u.AddClaude(st.Claude{Title: "first", Status: "waiting"})
			terminal := u.startTmux("terminal", 120, 50, c.shell...)
			terminal.sendLine(c.setUp)
			terminal.waitForScreen("[0]>")
			if c.host != "starship" {
				for loads := range 2 {
					terminal.sendLine("source " + snippet)
					u.waitUntilContains(func() string { return strconv.Itoa(strings.Count(terminal.captureScreen(), "\n?1 · first 0m [0]>")) }, strconv.Itoa(loads+1))
				}
			}
			terminal.waitForScreen("\n?1 · first 0m [0]>")
			for i, title := range metacharacterTitles {
				u.updateRecord(session, st.Fields{"name": title})
				if c.drawn != nil {
					title = c.drawn.Replace(title)
				}
				terminal.sendLine("sh -c 'exit " + strconv.Itoa(i+1) + "'")
				prompt := "?1 · " + title + " 0m [" + strconv.Itoa(i+1) + "]>"
				terminal.waitForScreen("\n" + prompt)
				if i == 0 {
					// The cursor column shows whether the shell computed the prompt's width correctly.
					terminal.runTmux("send-keys", "-l", strings.Repeat("x", 100), ";", "send-keys", "C-a")
					cursor := func() string { return " " + terminal.runTmux("display-message", "-p", "#{cursor_x}") + " " }
					terminal.waitForScreen(strings.Repeat("x", 20))
					u.waitUntilContains(cursor, " "+strconv.Itoa(len([]rune(prompt))+1)+" ")
					terminal.runTmux("send-keys", "C-k")
				}
			}
			u.assertNoInjection()
			u.AssertNoError(os.Remove(program))
			terminal.sendLine("sh -c 'exit 42'")
			if screen := terminal.waitForScreen("\n[42]>"); strings.Contains(strings.ToLower(screen), "no such") || strings.Contains(screen, "not found") {
				t.Errorf("after removing the binary:\n%s", screen)
			}
		})
	}
}

func TestSnippetsOfOtherHostsParseAndRun(t *testing.T) {
	u := newUser(t)
	u.AddClaude(st.Claude{Title: "a<b", Status: "waiting"})
	for host, path := range map[string]string{"claude": "statusLine.command", "waybar": "custom/agentsview.exec", "herdr": "ui.tab_bar_right.0.command"} {
		program, snippet := u.installAtQuotedPath(host)
		var settings st.Fields
		parse := map[bool]func([]byte, any) error{true: toml.Unmarshal, false: json.Unmarshal}[host == "herdr"]
		u.AssertNoError(parse([]byte(u.mustRun("cat", snippet)), &settings))
		if line := u.mustRun("sh", "-c", gjson.Get(settings.String(), path).Str+" --timeout 10s"); !strings.Contains(line, "?1") {
			t.Errorf("%s printed %q", host, line)
		}
		u.AssertNoError(os.Remove(program))
	}
}

func TestCompletion(t *testing.T) {
	for shell, setup := range map[string]string{
		"bash --norc":      "source <(agentsview completion bash)",
		"zsh -f":           "autoload -U compinit; compinit -u; source <(agentsview completion zsh)",
		"fish --no-config": "agentsview completion fish | source",
	} {
		t.Run(shell, func(t *testing.T) {
			t.Parallel()
			requirePrograms(t, strings.Fields(shell)[0])
			u := newUser(t)
			u.Symlink("../bin/agentsview", binary)
			u.prependScriptsToPath()
			terminal := u.startTmux("terminal", 120, 50, append([]string{"env", u.Env[len(u.Env)-1]}, strings.Fields(shell)...)...)
			terminal.sendLine(setup + "; echo loaded | tr l L")
			terminal.waitForScreen("Loaded")
			for typed, expected := range map[string]string{
				"harn": "harness", "status --form": "status --format", "status --format way": "status --format waybar", "init star": "init starship",
				"list s:awa": "list s:awaiting",
			} {
				terminal.runTmux("send-keys", "C-u", "agentsview "+typed, "Tab")
				terminal.waitForScreen("agentsview " + expected)
			}
		})
	}
}
