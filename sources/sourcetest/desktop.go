package sourcetest

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
)

const (
	screenshotBytes = 4_000_000
	longTurnBytes   = 2_000_000
)

// A Desktop is a large fixture: twelve live sessions in tmux, covering every agent, and three years of history.
type Desktop struct {
	Service    *Service
	OldSession string // the id of an OpenCode V1 session
	OldRows    int    // the number of additional rows in list --all
	// States holds the expected state of each live session by title, including those that DesktopOptions adds.
	States map[string]string
}

// DesktopOptions selects the size and the variant of a Desktop.
type DesktopOptions struct {
	HistoryPercent int
	// LiveSessionCount is the minimum number of live sessions. Those beyond the standard twelve have short transcripts.
	LiveSessionCount int
	// HasEqualCodexTimestamps omits the turn ID from Codex's turn context and gives all records one timestamp, which defeats a binary search.
	HasEqualCodexTimestamps bool
	// HasLongTurns adds twelve working sessions whose last 5 MB hold no prompt and no record of the context size.
	HasLongTurns bool
}

// ExpectedDesktopStates returns the expected state of each standard live session of a Desktop, by title.
func ExpectedDesktopStates() map[string]string {
	return map[string]string{
		"pick a database": "awaiting", "development server": "shell", "build the docs": "working", "run the linter": "working",
		"deploy staging": "awaiting", "fix login tests": "working", "match the design": "done",
		"mobile layout": "working", "rename fields": "done",
		"publish the package": "awaiting", "check links": "done", "pick a region": "awaiting",
	}
}

// SpawnBackgroundProcesses starts count processes that match no agent.
func (h *Home) SpawnBackgroundProcesses(count int) {
	h.t.Helper()
	names := []string{"chrome", "node", "bash", "code", "python3", "dbus-daemon"}
	for i := range count {
		h.Spawn(SpawnOptions{Name: names[i%len(names)]})
	}
}

// FillDesktop writes the Desktop fixture.
func (h *Home) FillDesktop(options DesktopOptions) Desktop {
	h.t.Helper()
	h.writeConfigFiles()
	openCode := h.NewOpenCodeDB("opencode.db")
	kilo := h.NewKiloDB()
	databases := []*OpenCodeDB{openCode, kilo}
	for _, db := range databases {
		db.createFullSchema()
		db.MustExec("BEGIN")
	}
	old := historyWriter{h, options.HistoryPercent}
	const otherAgentCount = 3 // Copilot CLI, Gemini CLI and Qwen Code
	const oldTranscripts = oldClaudeProjects + oldCodexThreads + otherAgentCount*oldOtherSessions
	desktop := Desktop{OldRows: old.scaleCount(oldOpenCodeSessions + oldKiloSessions + oldClaudeJobs + oldTranscripts)}
	desktop.OldSession = old.addV1(openCode, oldOpenCodeSessions/2)
	old.addV2(openCode, oldOpenCodeSessions/2)
	old.addV1(kilo, oldKiloSessions)
	old.addV1Log()
	old.addClaude()
	old.addCodex()
	old.addOthers()

	// The service starts before tmux so that it has no pane. Its child represents a running shell.
	desktop.Service = h.StartOpenCodeService("api", "web", "app")
	desktop.Service.Process = h.Spawn(SpawnOptions{Children: []string{"sleep 3600"}})
	desktop.Service.Register(time.Now())

	h.StartTmux()
	h.addLiveV2(openCode, desktop.Service)
	h.addLiveV1(openCode, "build the docs", Fields{"output": Secret})
	h.addLiveV1(kilo, "run the linter", KiloApproval())
	h.addLiveClaude()
	h.addLiveCodex(options.HasEqualCodexTimestamps)
	extra := extraSessionWriter{Home: h, states: ExpectedDesktopStates(), copilotOpenList: Fields{}}
	extra.copilotOpenList[h.addOtherLiveSessions()] = Fields{"working": true}
	extra.addSessions(options)
	desktop.States = extra.states
	for _, db := range databases {
		db.MustExec("COMMIT; PRAGMA wal_checkpoint(TRUNCATE)")
	}
	return desktop
}

func (h *Home) addLiveV2(db *OpenCodeDB, service *Service) {
	prompt := Fields{"type": "user", "text": Secret}
	reply := V2Reply(ToolPart("shell", "completed", Fields{"command": Secret}, nil), TextPart("All done."))
	awaiting := db.newTimedSession("pick a database", 0, prompt, reply)
	awaiting.Directory = "api"
	awaiting.Claimed = true
	service.RunTurns(db.AddV2(awaiting))
	service.AddQuestion(h.Path("api"), awaiting.ID, "Postgres or SQLite?")
	serving := db.newTimedSession("development server", 0, prompt, reply)
	serving.Outcome = "succeeded"
	service.RunShell(h.Path("app"), db.AddV2(serving), "npm run dev")
	h.Spawn(SpawnOptions{Name: "opencode", Directory: "api", Title: "OC | " + awaiting.Title})
	h.Spawn(SpawnOptions{Name: "opencode", Directory: "app", Title: "OC | " + serving.Title})
}

// addLiveV1 adds a session that runs a command, after a turn whose prompt holds a large patch.
func (h *Home) addLiveV1(db *OpenCodeDB, title string, metadata Fields) {
	db.SpawnV1Host("run1", "app")
	running := V1Reply("", ToolPart("bash", "running", Fields{"command": "make " + Secret}, metadata))
	session := db.newTimedSession(title, 0, newV1Prompt(longTurnBytes), V1Reply("stop", TextPart("Edited.")), newV1Prompt(500), running)
	db.LogStep("run1", db.AddV1(session))
}

func generateScreenshot() string { return strings.Repeat("iVBORw0K", screenshotBytes/8) }

func (h *Home) addLiveClaude() {
	image := generateScreenshot()
	screenshotLines := []string{
		ClaudeCall("look", "Read", Fields{"file_path": "/tmp/page.png"}),
		ClaudeResult("look", image, Fields{"type": "image", "file": Fields{"base64": image}}),
	}
	turn := slices.Concat([]string{ClaudePrompt(Secret)}, GenerateClaudeSteps(longTurnBytes), screenshotLines)
	withEnding := func(last string) []string { return append(slices.Clip(turn), last) }
	h.AddClaude(Claude{
		Title: "deploy staging", Status: "waiting", Directory: "api", Fields: Fields{"waitingFor": "permission prompt"},
		Transcript: withEnding(ClaudeCall("last", "Bash", Fields{"command": "kubectl apply -f " + Secret})),
	})
	h.AddClaude(Claude{Title: "fix login tests", Status: "busy", Directory: "web", Transcript: turn})
	h.AddClaude(Claude{Title: "match the design", Status: "idle", Transcript: withEnding(ClaudeText("It matches."))})
}

func (h *Home) addLiveCodex(hasEqualTimestamps bool) {
	const stepBytes = 4000
	step := CodexExec("step", "go test") + "\n" + CodexStepEnd("step", generateSourceCode(stepBytes))
	steps := append(slices.Repeat([]string{step}, longTurnBytes/stepBytes), CodexExec("look", "screenshot"), CodexStepEnd("look", generateScreenshot()))
	add := func(title, last string) {
		turn := CodexTurn("never", append(slices.Clip(steps), last)...)
		if hasEqualTimestamps {
			turn[len(turn)-1] = addCodexTurnID(last, h.NewCodexID())
		} else {
			turn = h.spreadCodexTurn(turn)
		}
		h.AddCodex(CodexThread{Title: title, Source: "cli", Rollout: turn})
	}
	add("mobile layout", CodexExec("last", "npm run build"))
	add("rename fields", CodexEvent("task_complete", Fields{"last_agent_message": "Renamed."}))
}

// addOtherLiveSessions returns the ID of the Copilot CLI session.
func (h *Home) addOtherLiveSessions() string {
	events := []string{GenerateCopilotTurns(longTurnBytes), CopilotPrompt(), CopilotCall("last", "bash", Fields{"command": "npm publish"}), CopilotRequest("last")}
	copilot := h.AddCopilot(Copilot{Title: "publish the package", Events: events})

	h.Write(".gemini/projects.json", Fields{"projects": Fields{h.MakeDirectory("web"): "web"}}.String())
	read := GeminiReply("", GeminiCall("read_file", "success", Fields{"text": generateSourceCode(longTurnBytes)}))
	gemini, _ := h.writeGeminiChat("check links", read, GeminiReply("All links work."))
	h.Spawn(SpawnOptions{Name: "gemini", Args: []string{"--resume", gemini}, Directory: "web"})

	h.AddQwen(Qwen{Title: "pick a region", Transcript: []string{
		QwenPrompt("yolo"),
		QwenCall("read", "read_file", Fields{"file_path": Secret}),
		QwenResult("read", "success", generateSourceCode(longTurnBytes)),
		QwenCall("last", "ask_user_question", Fields{"questions": []Fields{{"question": "Which region?"}}}),
	}})
	return copilot.ID
}

// The size of a Desktop's history at 100 percent.
const (
	oldOpenCodeSessions = 20_000 // half V1, half V2
	oldKiloSessions     = 1000
	oldClaudeProjects   = 2000
	oldClaudeJobs       = 200
	oldCodexThreads     = 5000
	codexIndexLines     = 50_000
	staleCodexLocks     = 500
	oldLogLines         = 200_000
	oldOtherSessions    = 500 // each of Copilot CLI, Gemini CLI and Qwen Code

	day         = 24 * time.Hour
	historySpan = 3 * 365 * day
)

// A historyWriter writes a percentage of the old sessions, oldest first.
type historyWriter struct {
	*Home
	percent int
}

func (h historyWriter) scaleCount(fullCount int) int { return fullCount * h.percent / 100 }

// generateAges returns scaleCount(fullCount) ages, evenly spaced over historySpan and at least two days.
func (h historyWriter) generateAges(fullCount int) []time.Duration {
	ages := make([]time.Duration, h.scaleCount(fullCount))
	for i := range ages {
		ages[i] = 2*day + historySpan/time.Duration(len(ages))*time.Duration(len(ages)-i)
	}
	return ages
}

func (h historyWriter) newUUID() string {
	return fmt.Sprintf("%08x-1c2d-4e5f-8a6b-7c8d9e0f1a2b", h.nextSerial())
}

func formatOldTitle(number int) string {
	return "Look into the failing check of change " + strconv.Itoa(number)
}

func newV1Prompt(patchBytes int) Fields {
	diffs := []Fields{{"file": "main.go", "patch": generateSourceCode(patchBytes)}}
	return Fields{"role": "user", "summary": Fields{"diffs": diffs}, "parts": []Fields{TextPart(Secret)}}
}

// addV1 returns the id of a session from the middle of the history. One session in a hundred holds a large patch.
func (h historyWriter) addV1(db *OpenCodeDB, fullCount int) string {
	reply := V1Reply("stop", TextPart("All done.\n"+generateSourceCode(600)))
	var ids []string
	for i, age := range h.generateAges(fullCount) {
		patchBytes := 500
		if i%100 == 0 {
			patchBytes = 200_000
		}
		session := db.newTimedSession(formatOldTitle(i), age, newV1Prompt(patchBytes), reply)
		session.Directory = "old/" + strconv.Itoa(i%40)
		ids = append(ids, db.AddV1(session))
	}
	return ids[len(ids)/2]
}

func (h historyWriter) addV2(db *OpenCodeDB, fullCount int) {
	reply := V2Reply(ToolPart("shell", "completed", Fields{"command": generateSourceCode(1000)}, nil), TextPart("All done."))
	for i, age := range h.generateAges(fullCount) {
		session := db.newTimedSession(formatOldTitle(i), age, Fields{"type": "user", "text": Secret}, reply)
		session.Directory = "old/" + strconv.Itoa(i%40)
		session.Outcome = "succeeded"
		db.AddV2(session)
	}
	db.MustExec("UPDATE session_v2 SET time_viewed=time_updated")
}

func (h historyWriter) addV1Log() {
	var log strings.Builder
	for i, age := range h.generateAges(oldLogLines) {
		at := time.Now().Add(-age).UTC().Format("2006-01-02T15:04:05.000Z")
		fmt.Fprintf(&log, "timestamp=%s level=INFO run=%08x message=loop session.id=ses_%026x step=%d\n", at, i/200, i/20, i%20)
	}
	h.Write(OpenCodeLogPath, log.String())
}

func (h historyWriter) addClaude() {
	transcript := ClaudePrompt(Secret) + "\n" + ClaudeText("All done.") + "\n"
	for i, age := range h.generateAges(oldClaudeProjects) {
		directory := ".claude/projects/-home-dev-worktree-" + strconv.Itoa(i)
		h.SetAge(h.Write(directory+"/"+h.newUUID()+".jsonl", transcript), age)
		h.SetAge(directory, age)
	}
	for i, age := range h.generateAges(oldClaudeJobs) {
		h.AddClaudeJob(formatOldTitle(i), "done", "idle", age, nil)
	}
}

func (h historyWriter) addCodex() {
	turn := strings.Join(CodexTurn("never", CodexEvent("task_complete", Fields{"last_agent_message": "All done."})), "\n")
	directory := h.MakeDirectory("app")
	var index []string
	for i, age := range h.generateAges(oldCodexThreads) {
		timestamp := time.Now().Add(-age)
		stamp := timestamp.UTC().Format(time.RFC3339Nano)
		id := formatCodexID(timestamp, i)
		header := formatCodexLine("session_meta", Fields{"id": id, "session_id": id, "cwd": directory, "cli_version": "0.177.4", "source": "cli"}.String())
		rollout := strings.ReplaceAll(header+"\n"+turn+"\n", `"NOW"`, quoteJSON(stamp))
		h.SetAge(h.Write(formatRolloutPath(timestamp, id), rollout), age)
		for range codexIndexLines / oldCodexThreads {
			index = append(index, Fields{"id": id, "thread_name": formatOldTitle(i), "updated_at": stamp}.String())
		}
		if i%(oldCodexThreads/staleCodexLocks) == 0 {
			h.SetAge(h.Write(".codex/thread-writer-locks/"+id+".lock", ""), age)
		}
	}
	h.Append(".codex/session_index.jsonl", index...)
}

func (h historyWriter) addOthers() {
	app := h.MakeDirectory("app")
	for i, age := range h.generateAges(oldOtherSessions) {
		stamp := time.Now().Add(-age).UTC().Format(time.RFC3339Nano)
		copilot := ".copilot/session-state/" + h.newUUID()
		h.SetAge(h.Write(copilot+"/workspace.yaml", "cwd: "+app+"\nname: "+formatOldTitle(i)+"\ncreated_at: "+stamp+"\n"), age)
		events := CopilotPrompt() + "\n" + CopilotReply("All done.") + "\n"
		h.SetAge(h.Write(copilot+"/events.jsonl", strings.ReplaceAll(events, `"NOW"`, quoteJSON(stamp))), age)
		h.SetAge(copilot, age)

		_, gemini := h.writeGeminiChat(formatOldTitle(i), GeminiReply("All done."))
		h.SetAge(gemini, age)

		qwen := ".qwen/projects/" + encodeProjectPath(app) + "/chats/" + h.newUUID() + ".jsonl"
		h.SetAge(h.Write(qwen, QwenPrompt("yolo")+"\n"+QwenText("All done.")+"\n"), age)
	}
}
