package claude

import (
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"agentsview/report"
	"agentsview/sources"
	st "agentsview/sources/sourcetest"
)

func TestShellCommandIsFoundBeforeScreenshots(t *testing.T) {
	image := strings.Repeat("A", 1<<20)
	transcript := []string{
		st.ClaudeCall("1", "Bash", st.Fields{"command": "go test"}),
		st.ClaudeResult("1", "", st.Fields{"backgroundTaskId": "b1"}),
	}
	for range 5 {
		transcript = append(transcript, st.ClaudeCall("2", "Read", nil), st.ClaudeResult("2", image, st.Fields{"base64": image}))
	}
	h := st.New(t)
	h.AddClaude(st.Claude{Title: "t", Status: "shell", Transcript: append(transcript, st.ClaudeText("Looks right."))})
	h.AssertEqual(st.FormatRows(h.ReadSnapshot(Agent())), "t: shell 1 running: go test")
}

// moveTranscript moves a transcript to another project's directory.
func moveTranscript(h *st.Home, c *st.Claude, project string) {
	moved := filepath.Join(h.MakeDirectory(".claude/projects/"+project), c.ID+transcriptExtension)
	h.AssertNoError(os.Rename(c.TranscriptPath, moved))
	c.TranscriptPath = moved
}

func TestFindsTranscriptInOtherProject(t *testing.T) {
	h := st.New(t)
	for _, project := range []string{"z", "a", "z", "m", encodeProjectName(h.Dir)} {
		c := h.AddClaude(st.Claude{Title: "t", Status: "idle", Transcript: []string{st.ClaudeError(429)}})
		moveTranscript(h, &c, project)
	}
	snapshot := h.ReadSnapshot(Agent())
	if strings.Count(st.FormatRows(snapshot), "t: failed/error rate limit") != 5 {
		t.Error(st.FormatRows(snapshot))
	}
}

func TestCachedReadEqualsUncachedRead(t *testing.T) {
	h := st.New(t)
	call := st.ClaudeCall("1", "Bash", st.Fields{"command": "go test"})
	idle := h.AddClaude(st.Claude{Title: "t", Status: "idle", Transcript: []string{st.ClaudeText("Fixed.")}})
	busy := h.AddClaude(st.Claude{Title: "u", Status: "busy", Fields: st.Fields{"nameSource": "derived"}, Transcript: []string{call}})
	subagent := strings.TrimSuffix(busy.TranscriptPath, transcriptExtension) + "/subagents/agent-a.meta.json"
	cache := &sources.Cache{}
	read := func(cache *sources.Cache) []report.Observation {
		m := h.Machine(time.Minute)
		m.Cache = cache
		reader := newTestReader(h, m)
		sessions := reader.ListSessions(t.Context(), sources.Query{}).Sessions
		for i, details := range reader.LoadDetails(t.Context(), sessions, sources.RowFields).Details {
			sessions[i].ApplyDetails(&details)
		}
		return sessions
	}
	for step, change := range []func(){
		func() {},
		func() { moveTranscript(h, &idle, "a") },
		func() { h.Append(idle.TranscriptPath, st.ClaudeError(429)) },
		func() { moveTranscript(h, &idle, "b") },
		func() {
			h.Append(busy.TranscriptPath, st.ClaudeResult("1", "", nil), `{"type":"ai-title","aiTitle":"Named"}`)
		},
		func() { h.Write(subagent, `{"agentType":"tester"}`) },
		func() { h.Write(subagent, `{"agentType":"tester","finished":true}`) },
	} {
		change()
		// The cache ignores recently modified files.
		for _, path := range []string{".claude/projects", idle.RecordPath, idle.TranscriptPath, busy.TranscriptPath} {
			h.SetAge(path, time.Minute)
		}
		expected := read(nil)
		for range 2 {
			cache.StartGeneration()
			got := read(cache)
			if len(got) != 2 || !reflect.DeepEqual(got, expected) {
				t.Fatalf("step %d returned %+v, expected %+v", step, got, expected)
			}
		}
	}
}
