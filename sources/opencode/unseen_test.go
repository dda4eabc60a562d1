package opencode_test

import (
	"testing"

	"agentsview/sources/opencode"
	st "agentsview/sources/sourcetest"
)

func TestTurnIsUnseenUntilViewIsRecorded(t *testing.T) {
	h := st.New(t)
	db := h.NewOpenCodeDB("opencode.db")
	db.AddV2(st.OpenCodeSession{Title: "t", Outcome: "succeeded"})
	for _, step := range []struct {
		statement string
		unseen    bool
	}{
		{"SELECT 1", false},
		{"ALTER TABLE session_v2 ADD COLUMN time_viewed integer", true},
		{"UPDATE session_v2 SET time_viewed=time_idle", false},
		{"UPDATE session_v2 SET time_idle=time_idle+1", true},
	} {
		db.MustExec(step.statement)
		if h.ReadSnapshot(opencode.Agent()).Sessions[0].Unseen != step.unseen {
			t.Errorf("after %q, unseen is not %v", step.statement, step.unseen)
		}
	}
}
