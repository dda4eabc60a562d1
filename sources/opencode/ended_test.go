package opencode

import (
	"testing"

	"agentsview/report"
	"agentsview/sources"
	st "agentsview/sources/sourcetest"
)

func TestOldCrashIsInterruptedAndFoundByID(t *testing.T) {
	h := st.New(t)
	db := h.NewOpenCodeDB("opencode.db")
	v1ID := db.AddV1(session{Title: "t", Age: oldSessionAge, Messages: messages(st.V1Reply(""))})
	v2ID := db.AddV2(session{Title: "t", Age: oldSessionAge, Claimed: true, Messages: messages(st.V2Reply())})
	h.AssertEqual(st.FormatRows(h.ReadSnapshot(Agent())), "")
	for _, expectedID := range []string{v1ID, v2ID} {
		request := h.Request()
		request.MatchesEndedID = func(id report.ID) bool { return string(id) == expectedID }
		m := h.Monitor(0)
		m.Agents = []sources.Agent{Agent()}
		h.AssertEqual(st.FormatRows(m.Snapshot(t.Context(), request)), "t: ~done/stopped")
	}
}
