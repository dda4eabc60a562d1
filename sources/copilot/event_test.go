package copilot

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	st "agentsview/sources/sourcetest"
)

func TestTruncatedEventsAreNotExact(t *testing.T) {
	h := st.New(t)
	s := h.AddCopilot(st.Copilot{Title: "x", Events: []string{st.CopilotPrompt(), st.CopilotReply("Saved.")}})
	h.Write(".copilot/"+openListFile, st.Fields{s.ID: st.Fields{"working": true}}.String())
	h.AssertEqual(st.FormatRows(h.ReadSnapshotAfter(time.Minute, Agent())), "x: ~done Saved.")
	h.AssertNoError(os.Truncate(s.File, 0))
	h.AssertEqual(st.FormatRows(h.ReadSnapshot(Agent())), "x: unknown/unread; ! copilot malformed")
}

func TestLongTurnIsDecidedByItsEnd(t *testing.T) {
	result := st.CopilotEvent("tool.execution_complete", st.Fields{"toolCallId": "old", "result": strings.Repeat("a, ", tailBytes/10)})
	steps := strings.Repeat(result+"\n"+st.CopilotEvent("assistant.turn_start", nil)+"\n", 8)
	h := st.New(t)
	s := h.AddCopilot(st.Copilot{Title: "x", Events: []string{st.CopilotPrompt(), steps, st.CopilotRequest("1")}})
	home := homeReader{reader: &reader{machine: h.Machine(0)}}
	r, err := home.loadRun(t.Context(), s.File, openEntry{}, nil)
	h.AssertNoError(err)
	if r.first.distance > 2*tailBytes || len(r.root.permissionRequests) != 1 {
		t.Errorf("read %d bytes and found %d requests", r.first.distance, len(r.root.permissionRequests))
	}
}

func TestConsecutiveCorruptLinesAreOneEvent(t *testing.T) {
	h := st.New(t)
	events, err := readLastEvents(t.Context(), h.Write(eventsFile, strings.Repeat("x\n", 1000)), event.isRunStart)
	h.AssertNoError(err)
	h.AssertEqual(fmt.Sprint(len(events)), "1")
}
