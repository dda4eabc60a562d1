package gemini_test

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"agentsview/report"
	"agentsview/report/harness"
	"agentsview/report/merge"
	"agentsview/sources"
	"agentsview/sources/gemini"
	st "agentsview/sources/sourcetest"
)

const unknownRow = ": unknown/unread"

func (f fixture) addChild(parentPID, second int, args ...string) {
	child := f.addProcess(second)
	child.Parent = parentPID
	if len(args) > 0 {
		child.Name = args[0]
		child.Arguments = args
	}
}

func TestFinishedHeadlessRunIsNotMatched(t *testing.T) {
	f := newFixture(t)
	f.addProcess(0)
	f.writeChat(secondID, 10, st.GeminiPrompt("headless"), st.GeminiReply("Done."))
	f.Write(logsFile, "[]")
	f.assertRows(unknownRow)

	f.logPrompt(firstID, 30, "typed")
	f.writeHeaderlessChat(firstID, 2, st.GeminiPrompt("typed"))
	f.assertRows("typed: ~working")
}

func TestConcurrentProcessesAreMatchedInOrder(t *testing.T) {
	f := newFixture(t)
	f.addProcess(0)
	f.addProcess(1)
	f.writeChat(firstID, 2, st.GeminiPrompt("first"))
	f.writeChat(secondID, 3, st.GeminiPrompt("second"))
	snapshot := f.assertRows("first: ~working; second: ~working")
	pid := findByTitle(t, snapshot, "first").PID
	if pid != 100 {
		t.Errorf("the first session has PID %d, expected 100", pid)
	}
}

func TestTwoCandidatesGiveNoState(t *testing.T) {
	t.Run("created together", func(t *testing.T) {
		f := newFixture(t)
		f.addProcess(0)
		f.writeChat(firstID, 2, st.GeminiPrompt("first"))
		f.writeChat(secondID, 3, st.GeminiPrompt("second"))
		f.assertRows(unknownRow)
	})
	t.Run("deleted header", func(t *testing.T) {
		f := newFixture(t)
		f.addProcess(0)
		f.writeHeaderlessChat(firstID, 2, st.GeminiPrompt("first"))
		f.writeChat(secondID, 20, st.GeminiPrompt("second"))
		f.logPrompt(secondID, 21, "second")
		f.logPrompt(firstID, 30, "first")
		f.assertRows(unknownRow)
	})
}

func TestClockStepGivesNoWrongSession(t *testing.T) {
	for stepSeconds, expected := range map[int]string{600: "own: ~working", -600: unknownRow} {
		f := newFixture(t)
		process := f.addProcess(0)
		process.FirstAccessTime = process.Started
		process.Started = f.timeAt(stepSeconds)
		f.writeChat(firstID, 2, st.GeminiPrompt("own"))
		f.writeChat(secondID, stepSeconds+2, st.GeminiPrompt("ended"), st.GeminiReply("Done."))
		f.assertRows(expected)
	}
}

func TestForkKeepsSession(t *testing.T) {
	f := newFixture(t)
	f.addProcess(0)
	f.addChild(100, 1)
	f.addChild(101, 50)
	f.writeChat(firstID, 2, st.GeminiPrompt("go"))
	f.assertRows("go: ~working")
}

func TestPackagingsAreRecognized(t *testing.T) {
	for command, isGemini := range map[string]bool{
		"node /nix/store/a-gemini-cli/bin/.gemini-wrapped":        true,
		"node /lib/node_modules/@google/gemini-cli/dist/index.js": true,
		"bun /opt/bundle/gemini.js":                               true,
		"gemini-linux-x64":                                        true,
		"node /srv/gemini-proxy.js":                               false,
		"node /srv/gemini/dist/index.js":                          false,
	} {
		f := newFixture(t)
		process := f.addProcess(0)
		process.Arguments = strings.Fields(command)
		process.Name = process.Arguments[0]
		isMatched := gemini.Agent().Info().MatchProcess(f.Machine(0).Processes, process.Process)
		if isMatched != isGemini {
			t.Errorf("MatchProcess(%q) = %t, expected %t", command, isMatched, isGemini)
		}
	}
}

func TestSeatbeltRuntimeDirectoryIsRead(t *testing.T) {
	f := newFixture(t)
	f.addProcess(0).Variables = []string{"HOME=" + f.Dir, "SANDBOX=sandbox-exec"}
	f.Write(".cache/.gemini/projects.json", st.Fields{"projects": st.Fields{f.Path("app"): "app"}}.String())
	header := st.Fields{"sessionId": firstID, "startTime": f.timeAt(2)}.String()
	name := "session-" + f.timeAt(2).Format("2006-01-02T15-04") + "-aaaaaaaa.jsonl"
	f.Write(".cache/.gemini/tmp/app/chats/"+name, header+"\n"+st.GeminiPrompt("go")+"\n")
	f.assertRows("go: ~working")
}

func TestUnknownLayoutIsReported(t *testing.T) {
	for _, file := range []string{".gemini/tmp/app/chats/sessions.db", ".gemini/sessions.db"} {
		f := newFixture(t)
		f.addProcess(0)
		f.Write(file, "")
		f.assertRows(unknownRow + "; ! gemini unsupported")
	}
}

func TestShellShowsCallAfterReply(t *testing.T) {
	f := newFixture(t)
	f.addProcess(0)
	f.writeChat(firstID, 2, st.GeminiPrompt("go"), st.GeminiReply("Building."))
	f.addChild(100, 5, "bash", "-c", "_bgpids_file=/tmp/pids; make")
	state := f.ReadSnapshot(gemini.Agent()).Sessions[0].State
	if state != report.Working {
		t.Errorf("got %v, expected working", state)
	}
}

func TestTitleShowsCallAfterReply(t *testing.T) {
	for title, expected := range map[string]report.State{
		"✋  Action Required (app)": report.Awaiting,
		"✦  Working… (app)":        report.Working,
		"◇  Ready (app)":           report.Done,
	} {
		f := newFixture(t)
		f.addProcess(0)
		f.writeChat(firstID, 2, st.GeminiPrompt("go"), st.GeminiReply("Building."))
		reader := gemini.Agent().NewReader(f.Machine(0), []string{f.Path(".gemini")})
		family := merge.GroupFamilies(reader.ListSessions(t.Context(), sources.Query{}).Sessions, nil)[0]
		family.ResolveAmbiguity(report.TerminalState{Title: title})
		if family.Root.State != expected {
			t.Errorf("%s: got %v, expected %v", title, family.Root.State, expected)
		}
	}
}

func TestInstructionFilesAreListed(t *testing.T) {
	f := newFixture(t)
	f.addProcess(0)
	f.writeChat(firstID, 2, st.GeminiPrompt("go"))
	f.Write(".gemini/trustedFolders.json", st.Fields{f.Path("app"): "TRUST_FOLDER"}.String())
	f.Write(".gemini/settings.json", `{"context": {"fileName": "IGNORED.md"}}`)
	f.Write("app/.gemini/settings.json", `{"context": {"fileName": ["AGENTS.md"]}}`)
	f.Write("app/IGNORED.md", "")
	f.Write(".gemini/extensions/lint/gemini-extension.json", `{"contextFileName": "LINT.md"}`)
	paths := []string{"app/AGENTS.md", "app/GEMINI.md", ".gemini/tmp/app/memory/MEMORY.md", ".gemini/extensions/lint/LINT.md"}
	for _, path := range paths {
		f.Write(path, "")
	}
	session := findByTitle(t, f.ReadSnapshot(gemini.Agent()), "go")
	items := st.FormatItems(f.Inspect(gemini.Agent(), session, ""), harness.References)
	isMissing := func(path string) bool { return !strings.Contains(items, filepath.Base(path)) }
	if slices.ContainsFunc(paths, isMissing) || strings.Contains(items, "IGNORED") {
		t.Errorf("got %q, expected %q", items, paths)
	}
}
