//go:build unix

package main

import (
	"strconv"
	"strings"
	"testing"

	st "agentsview/sources/sourcetest"
)

// directiveTitles would complete a directive after the # or the % of a template.
var directiveTitles = []string{"S", "(touch ran)", "[bg=red]x", "{pane_id}", "n"}

func TestTmuxDisplaysTemplateValuesLiterally(t *testing.T) {
	u := newUser(t)
	session := u.AddClaude(st.Claude{Status: "waiting"})
	u.writeScript("line", "exec "+binary+` list --timeout 10s --template '#[bold]<#{{slice .title 0 1}}{{slice .title 1 | printf "%s"}}#[nobold]>'`)
	server := u.startTmux("work", 140, 30, "sleep", "600")
	server.runTmux("set", "-g", "status-right", "#("+u.Path("../bin/line")+")", ";", "set", "-g", "status-right-length", "100", ";", "set", "-g", "status-interval", "1")
	terminal := server.attachTerminal()
	for _, title := range append(directiveTitles, metacharacterTitles...) {
		u.updateRecord(session, st.Fields{"name": title})
		server.runTmux("refresh-client", "-S")
		terminal.waitForScreen("<#" + title + ">")
	}
	u.assertNoInjection()
}

// The JSON of status has no titles, so an unknown settings key supplies the untrusted text.
func TestPromptsDisplayTemplateValuesLiterally(t *testing.T) {
	for _, shell := range [][]string{{"bash", "--norc", "--noprofile"}, {"zsh", "-f"}, {"fish", "--no-config"}} {
		t.Run(shell[0], func(t *testing.T) {
			t.Parallel()
			requirePrograms(t, shell[0])
			u := newUser(t)
			snippet := u.Write("snippet", u.mustRun(binary, "init", shell[0])+"\n")
			terminal := u.startTmux("terminal", 120, 50, shell...)
			if shell[0] == "zsh" {
				terminal.sendLine("setopt prompt_subst prompt_bang")
			}
			terminal.sendLine("source " + snippet)
			for index, text := range []string{"n", "%n %F{red} !!", "$(touch ran) `touch ran`", `\u \w ${HOME}`} {
				prefix := strconv.Itoa(index) + "%"
				status := st.Fields{"template": prefix + "{{(index .problems 0).key}}>"}
				u.Write(".config/agentsview/cli.json", st.Fields{"status": status, text: 1}.String())
				redraw := func() string {
					terminal.sendLine("")
					return strings.ReplaceAll(terminal.captureScreen(), "\n", "")
				}
				u.waitUntilContains(redraw, prefix+text+">")
			}
			u.assertNoInjection()
		})
	}
}
