package claude

import (
	"encoding/json"
	"os"
	"testing"
	"time"

	st "agentsview/sources/sourcetest"
)

func updateJSONFile(h *st.Home, path string, changes st.Fields) {
	data, err := os.ReadFile(h.Path(path))
	h.AssertNoError(err)
	var fields st.Fields
	h.AssertNoError(json.Unmarshal(data, &fields))
	h.Write(path, fields.With(changes).String())
}

func readSince(h *st.Home) time.Time { return h.ReadSnapshot(Agent()).Sessions[0].Since }

func formatTimeAgo(age time.Duration) string {
	return time.Now().Add(-age).UTC().Format(time.RFC3339Nano)
}

func newTurnEnd(age time.Duration) string {
	return st.Fields{"type": "system", "subtype": "turn_duration", "timestamp": formatTimeAgo(age)}.String()
}

func TestLocalCommandDoesNotResetSince(t *testing.T) {
	finished := []string{st.ClaudeText("Fixed."), newTurnEnd(time.Minute)}
	for name, c := range map[string]st.Claude{
		"done":   {Status: "idle", Transcript: finished},
		"shell":  {Status: "shell", Transcript: finished},
		"failed": {Status: "idle", Transcript: []string{st.ClaudeError(500)}},
		"new":    {Status: "idle"},
	} {
		t.Run(name, func(t *testing.T) {
			h := st.New(t)
			c.Fields = st.Fields{"promptedAt": nil}
			if c.Transcript != nil {
				c.Fields["promptedAt"] = unixMilliAgo(time.Hour)
			}
			path := h.AddClaude(c).RecordPath
			before := readSince(h)
			updateJSONFile(h, path, st.Fields{"name": "renamed", "statusUpdatedAt": unixMilliAgo(-time.Second)})
			h.AssertEqual(readSince(h).String(), before.String())
		})
	}
}

func TestPendingPromptDoesNotResetSince(t *testing.T) {
	h := st.New(t)
	c := h.AddClaude(st.Claude{
		Status: "idle", Fields: st.Fields{"promptedAt": unixMilliAgo(time.Hour), "statusUpdatedAt": unixMilliAgo(time.Second)},
		Transcript: []string{st.ClaudeText("One."), newTurnEnd(time.Minute)},
	})
	before := readSince(h)
	updateJSONFile(h, c.RecordPath, st.Fields{"promptedAt": unixMilliAgo(0)})
	h.AssertEqual(readSince(h).String(), before.String())
}

func TestSecondTurnAdvancesSince(t *testing.T) {
	h := st.New(t)
	c := h.AddClaude(st.Claude{
		Status: "idle", Fields: st.Fields{"promptedAt": unixMilliAgo(time.Hour)}, Transcript: []string{st.ClaudeText("One."), newTurnEnd(time.Minute)},
	})
	first := readSince(h)
	// Claude Code writes the record shortly before the transcript.
	updateJSONFile(h, c.RecordPath, st.Fields{"promptedAt": unixMilliAgo(10 * time.Second), "statusUpdatedAt": unixMilliAgo(0)})
	second := readSince(h)
	h.Append(c.TranscriptPath, st.ClaudeText("Two."), newTurnEnd(time.Second))
	third := readSince(h)
	if !second.After(first) || !third.After(first) || third.After(second) {
		t.Errorf("got %v, %v and %v", first, second, third)
	}
}

func TestJobSinceIsStableAfterRenameAndWorkerExit(t *testing.T) {
	for state, tempo := range map[string]string{"done": "idle", "blocked": "blocked"} {
		t.Run(state, func(t *testing.T) {
			h := st.New(t)
			startTime := formatTimeAgo(time.Minute)
			id := h.AddClaudeJob("t", state, tempo, time.Hour, st.Fields{"lastTerminalAt": startTime})
			h.Append(".claude/jobs/"+id+"/timeline.jsonl", st.Fields{"at": startTime, "state": state}.String())
			worker := h.AddClaude(st.Claude{Status: "idle", Fields: st.Fields{"kind": "bg", "jobId": id, "promptedAt": unixMilliAgo(time.Hour)}})
			h.AssertEqual(readSince(h).Format(time.RFC3339Nano), startTime)

			h.AssertNoError(os.Remove(worker.RecordPath))
			updateJSONFile(h, ".claude/jobs/"+id+"/state.json", st.Fields{"name": "renamed", "updatedAt": formatTimeAgo(0)})
			h.AssertEqual(readSince(h).Format(time.RFC3339Nano), startTime)
		})
	}
}
