package codex

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"agentsview/report"
	"agentsview/sources/internal/proc"
	st "agentsview/sources/sourcetest"
)

func TestRequestSurvivesForwardClockStep(t *testing.T) {
	h := st.New(t)
	id := h.NewCodexID()
	issuedAt := time.Now().Add(-time.Hour).UTC().Format(time.RFC3339Nano)
	h.AddCodex(st.CodexThread{ID: id, Title: "t", Rollout: newOnRequestTurn(strings.Replace(call, "NOW", issuedAt, 1))})
	h.AssertEqual(st.FormatRows(h.ReadSnapshot(Agent())), "t: idle/new")
	h.SetAge(h.Path(".codex/"+lockDirectory+"/"+id+".lock"), 2*time.Hour)
	h.AssertEqual(st.FormatRows(h.ReadSnapshot(Agent())), "t: ~awaiting/permission Permission: shell go test")
}

func TestTruncatedRolloutIsUnknown(t *testing.T) {
	c := loadCapture(t)
	path := c.findRolloutPath("idle")
	info, err := os.Stat(path)
	c.AssertNoError(err)
	for _, p := range c.table.Processes {
		for i := range p.Files {
			if filepath.Base(p.Files[i].Path) == filepath.Base(path) {
				p.Files[i].Offset = info.Size() + 1
			}
		}
	}
	c.assertStates(map[string]string{"idle": unreadableState}, report.Malformed)
}

func TestClientWithoutThreadIsUnmatched(t *testing.T) {
	clients := []client{
		{Process: proc.Process{PID: 1, Ticks: 30}, directory: "/untrusted"},
		{Process: proc.Process{PID: 2, Ticks: 10}, directory: "/app"},
		{Process: proc.Process{PID: 3, Ticks: 20}, directory: "/unprompted"},
	}
	threads := []*thread{{id: "a", header: header{Cwd: "/app"}}, {id: "b"}, {id: "c", header: header{ParentID: "a", Cwd: "/other"}}}
	actual := fmt.Sprint(slices.Sorted(slices.Values(matchClients(clients, threads))))
	if actual != "[2 3]" {
		t.Errorf("matched PIDs are %s, expected [2 3]", actual)
	}
}
