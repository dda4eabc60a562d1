package sourcetest

import (
	"slices"
	"strconv"
	"time"
)

// FixtureOptions sets the size of the fixture that Fill writes.
type FixtureOptions struct {
	Scale           int // 1 is 24 live sessions, three for each agent, with 1,000 old OpenCode sessions and 100 old Claude Code jobs
	TranscriptBytes int
	ClaudeOnly      bool // all the live sessions are Claude Code's
}

// Fill writes sessions of every agent, with Secret in every field that could contain one. It returns the
// OpenCode service and the ID of a Claude Code session.
func (h *Home) Fill(options FixtureOptions) (*Service, string) {
	h.t.Helper()
	h.writeConfigFiles()
	if options.ClaudeOnly {
		return nil, h.fillClaude(options, 4*options.Scale)
	}
	h.fillCodex(options)
	h.fillCopilot(options)
	h.FillGemini(options)
	h.fillQwen(options)
	h.fillKilo(options)
	return h.fillOpenCode(options), h.fillClaude(options, options.Scale)
}

// writeConfigFiles adds the repositories, and Claude Code's skills and settings.
func (h *Home) writeConfigFiles() {
	for _, directory := range []string{"api", "web", "app"} {
		h.InitRepository(directory, "main")
	}
	for i := range 10 {
		h.Write(".claude/skills/skill"+strconv.Itoa(i)+"/SKILL.md", "---\nname: skill"+strconv.Itoa(i)+"\ndescription: "+Secret+"\n---\n"+generateSourceCode(3000))
	}
	h.Write(".claude.json", Fields{"mcpServers": Fields{"docs": Fields{"env": Fields{"KEY": Secret}}}}.String())
	h.Write(".claude/settings.json", Fields{"env": Fields{"KEY": Secret}, "hooks": Fields{"Stop": []Fields{{"hooks": []Fields{{"command": Secret}}}}}}.String())
}

func (h *Home) fillClaude(options FixtureOptions, rounds int) (id string) {
	work := append([]string{ClaudePrompt(Secret)}, GenerateClaudeSteps(options.TranscriptBytes)...)
	withEnding := func(lines ...string) []string { return append(slices.Clip(work), lines...) }
	for round := range rounds {
		suffix := " " + strconv.Itoa(round)
		h.AddClaude(Claude{
			Title: "deploy staging" + suffix, Status: "waiting", Directory: "api", Fields: Fields{"waitingFor": "permission prompt"},
			Transcript: withEnding(ClaudeCall("last", "Bash", Fields{"command": "TOKEN=" + Secret + " kubectl apply -f " + Secret})),
		})
		h.AddClaude(Claude{Title: "fix login tests" + suffix, Status: "busy", Directory: "web", Transcript: withEnding(ClaudeCall("last", "Read", Fields{"file_path": Secret}))})
		id = h.AddClaude(Claude{Title: "write notes" + suffix, Status: "idle", Transcript: withEnding(ClaudeText("Saved to " + h.Path("app/notes.md")))}).ID
	}
	for i := range 100 * options.Scale {
		h.AddClaudeJob("old job "+strconv.Itoa(i), "done", "idle", time.Duration(24+i)*time.Hour, nil)
	}
	return id
}

func (h *Home) fillCodex(options FixtureOptions) {
	h.Write(".codex/config.toml", "[mcp_servers.docs]\nenv = { KEY = \""+Secret+"\" }\n")
	work := GenerateCodexTurns(options.TranscriptBytes)
	withEnding := func(lines ...string) []string {
		return append(slices.Clip(work), CodexTurn("never", lines...)...)
	}
	var threads []CodexThread
	for round := range options.Scale {
		suffix := " " + strconv.Itoa(round)
		threads = append(threads,
			CodexThread{Title: "mobile layout" + suffix, Rollout: withEnding(CodexExec("last", "npm run build --token "+Secret))},
			CodexThread{Title: "rename fields" + suffix, Rollout: withEnding(CodexEvent("task_complete", Fields{"last_agent_message": "Renamed."}))},
			CodexThread{Title: "upgrade" + suffix, Rollout: withEnding(CodexEvent("task_complete", Fields{"error": Fields{"message": Secret}}))})
	}
	h.AddCodex(threads...)
}

func (h *Home) fillOpenCode(options FixtureOptions) *Service {
	h.Write(".config/opencode/opencode.json", Fields{"provider": Fields{"apiKey": Secret}, "mcp": Fields{"docs": Fields{"headers": Secret}}}.String())
	db, service := h.NewOpenCodeDB("opencode.db"), h.StartOpenCodeService("api", "web", "app")
	db.SpawnV1Host("run1", "app")
	db.MustExec("BEGIN")
	prompt, reply := Fields{"type": "user", "text": Secret}, V2Reply(ToolPart("shell", "completed", Fields{"command": Secret}, nil), TextPart("All done."))
	for i := range 500 * options.Scale {
		old := OpenCodeSession{Title: "old " + strconv.Itoa(i), Directory: "old" + strconv.Itoa(i%40), Age: time.Duration(24+i) * time.Hour, Outcome: "succeeded"}
		old.Messages = []Fields{prompt, reply}
		db.AddV2(old)
		old.Messages = []Fields{V1Reply("stop", TextPart("All done."))}
		db.AddV1(old)
	}
	for round := range options.Scale {
		suffix, messages := " "+strconv.Itoa(round), []Fields{prompt, reply}
		awaiting := db.AddV2(OpenCodeSession{Title: "pick a database" + suffix, Directory: "api", Claimed: true, Messages: messages})
		working := db.AddV2(OpenCodeSession{Title: "port the parser" + suffix, Directory: "web", Claimed: true, Messages: messages})
		serving := db.AddV2(OpenCodeSession{Title: "development server" + suffix, Outcome: "succeeded", Messages: messages})
		service.RunTurns(awaiting, working)
		service.AddQuestion(h.Path("api"), awaiting, "Postgres or SQLite?")
		service.RunShell(h.Path("app"), serving, "KEY="+Secret+" npm run dev -- "+Secret)

		question := ToolPart("question", "running", Fields{"questions": []Fields{{"question": "Which colour?"}}}, nil)
		running := ToolPart("bash", "running", Fields{"command": "make " + Secret}, Fields{"output": Secret})
		db.LogStep("run1", db.AddV1(OpenCodeSession{Title: "choose a theme" + suffix, Messages: []Fields{V1Reply("", question)}}))
		db.LogStep("run1", db.AddV1(OpenCodeSession{Title: "build the docs" + suffix, Messages: []Fields{V1Reply("", running)}}))
		db.AddV1(OpenCodeSession{Title: "tidy imports" + suffix, Messages: []Fields{V1Reply("stop", TextPart("Tidied."))}})
	}
	db.MustExec("COMMIT; PRAGMA wal_checkpoint(TRUNCATE)")
	return service
}

// NewKiloDB opens Kilo's database, which has the tables of OpenCode V1.
func (h *Home) NewKiloDB() *OpenCodeDB {
	h.t.Helper()
	return h.openDatabase("kilo", "kilo.db")
}

// KiloApproval returns the metadata of an approved tool call.
func KiloApproval() Fields {
	return Fields{"output": Secret, "approval": Fields{"source": "global", "rule": Fields{"pattern": Secret}}}
}

// fillKilo adds options.Scale sessions in each of the states awaiting, working and done.
func (h *Home) fillKilo(options FixtureOptions) {
	h.Write(".config/kilo/kilo.json", Fields{"provider": Fields{"apiKey": Secret}, "mcp": Fields{"docs": Fields{"environment": Secret}}}.String())
	h.Write(".local/state/kilo/daemon.json", Fields{"password": Secret}.String())
	db := h.NewKiloDB()
	db.SpawnV1Host("run1", "app")
	db.MustExec("BEGIN")
	prompt := Fields{"role": "user", "parts": []Fields{TextPart(Secret)}}
	for i := range 100 * options.Scale {
		messages := []Fields{prompt, V1Reply("stop", TextPart("All done."))}
		db.AddV1(OpenCodeSession{Title: "old " + strconv.Itoa(i), Age: time.Duration(24+i) * time.Hour, Messages: messages})
	}
	for round := range options.Scale {
		add := func(title string, step Fields) {
			session := OpenCodeSession{Title: title + " " + strconv.Itoa(round), Messages: []Fields{prompt, step}}
			db.LogStep("run1", db.AddV1(session))
		}
		add("plan the cache", V1Reply("tool-calls", ToolPart("plan_exit", "completed", Fields{"path": Secret}, Fields{"plan": Secret})))
		add("run the linter", V1Reply("", ToolPart("bash", "running", Fields{"command": "make " + Secret}, KiloApproval())))
		add("sort the routes", V1Reply("", TextPart("Sorted."), ToolPart("suggest", "running", Fields{"suggest": Secret}, nil)))
	}
	db.MustExec("COMMIT; PRAGMA wal_checkpoint(TRUNCATE)")
}
