//go:build unix

package main

import (
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"

	st "agentsview/sources/sourcetest"
)

// readRecipe returns the code blocks under a heading of the recipes page.
func (u testUser) readRecipe(heading string) []string {
	u.t.Helper()
	page, err := os.ReadFile("../../docs/recipes.md")
	u.AssertNoError(err)
	_, section, _ := strings.Cut(string(page), "\n## "+heading+"\n")
	section, _, _ = strings.Cut(section, "\n## ")
	var blocks []string
	for index, part := range strings.Split(section, "```") {
		if index%2 == 1 {
			_, code, _ := strings.Cut(part, "\n") // skips the language
			blocks = append(blocks, code)
		}
	}
	if blocks == nil {
		u.t.Fatalf("recipes.md has no code under %q", heading)
	}
	return blocks
}

// newRecipeUser returns a user who has agentsview on PATH.
func newRecipeUser(t *testing.T) testUser {
	u := newUser(t)
	u.Symlink("../bin/agentsview", binary)
	u.prependScriptsToPath()
	return u
}

// finishUnseenTurn causes one notice under the given settings.
func (u testUser) finishUnseenTurn(settings, title string) {
	u.Write(".config/agentsview/cli.json", settings)
	server := u.newMarkedServer()
	server.attachTerminal()
	session, _ := server.addSession(title, "busy")
	server.runMark()
	server.setStatus(session, "idle")
	server.runMark()
}

func (u testUser) waitForFile(path string, parts ...string) {
	u.t.Helper()
	u.waitUntilContains(func() string {
		data, err := os.ReadFile(path)
		u.AssertNoError(err)
		return string(data)
	}, parts...)
}

func TestRecipeSound(t *testing.T) {
	u := newRecipeUser(t)
	playedPath := u.Write("played", "")
	u.writeScript("paplay", `echo "$1" >'`+playedPath+"'")
	u.finishUnseenTurn(u.readRecipe("Play a sound")[0], "port")
	u.waitForFile(playedPath, "complete.oga")
}

func TestRecipePushMessage(t *testing.T) {
	requirePrograms(t, "jq", "curl")
	u := newRecipeUser(t)
	receivedPath := u.Write("received", "")
	service := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, request *http.Request) {
		body, _ := io.ReadAll(request.Body) // a partial body fails the assertion below
		u.Append(receivedPath, request.URL.Path+" "+string(body))
	}))
	defer service.Close()
	before, after, hasURL := strings.Cut(u.readRecipe("Send a push message")[0], "https://ntfy.example.com")
	if !hasURL {
		t.Fatal("the recipe has no placeholder URL to replace with the loopback server")
	}
	const title = "$(touch ran) it's \"done\""
	u.finishUnseenTurn(before+service.URL+after, title)
	u.waitForFile(receivedPath, "/agents done: "+title)
	u.assertNoInjection()
}

func TestRecipeStatusLine(t *testing.T) {
	u := newRecipeUser(t)
	u.Write(".config/agentsview/cli.json", u.readRecipe("A status line of your own")[0])
	server := u.newMarkedServer()
	server.addSession("asks", "waiting")
	session, _ := server.addSession("works", "busy")
	u.AssertEqual(server.runMark("--format=tmux"), "#[fg=red]1 waiting#[default] 1 busy")
	server.setStatus(session, "idle")
	server.runMark()
	server.runTmux("set", "-g", "status-right", "#("+binary+" status --mark)")
	server.attachTerminal().waitForScreen("1 waiting 1 to read 0 busy")
}

func TestRecipePicker(t *testing.T) {
	requirePrograms(t, "fzf")
	u := newRecipeUser(t)
	script := u.Write("pick.sh", u.readRecipe("Pick a session with fzf")[0])
	server := u.startTmux("work", 140, 30, "sh")
	server.addAwaitingSession("first", 0)
	pane := server.addAwaitingSession("zebra $(touch ran)", 0)
	terminal := server.attachTerminal()
	server.sendLine("sh " + script)
	terminal.waitForScreen("awaiting first", "awaiting zebra")
	server.runTmux("send-keys", "-l", "zebra")
	terminal.waitForScreen("1/2", "claude")
	server.runTmux("send-keys", "Enter")
	u.waitUntilContains(server.readActivePane, pane+".")
	u.assertNoInjection()
}

func TestRecipeBatch(t *testing.T) {
	u := newRecipeUser(t)
	u.AddClaude(st.Claude{Title: "interactive", Status: "busy"})
	headless := st.Claude{Title: "nightly", Status: "busy", Fields: st.Fields{"entrypoint": "sdk-cli"}, Transcript: []string{st.ClaudeText("Done")}}
	headless = u.AddClaude(headless)
	recipe := u.readRecipe("Wait for a batch of headless runs")[0]
	withoutDelay := strings.Replace(recipe, "--timeout 1h", "--timeout 0", 1)
	if result := runToCompletion(u.newCommand("sh", "-c", withoutDelay)); result.status != exitTimeout {
		t.Errorf("got %+v during the run, expected status %d", result, exitTimeout)
	}
	u.updateRecord(headless, st.Fields{"status": "idle"})
	u.AssertEqual(u.mustRun("sh", "-c", recipe), "done: nightly")
}
