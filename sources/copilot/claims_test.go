package copilot

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"agentsview/sources/internal/proc"
	st "agentsview/sources/sourcetest"
)

const (
	ownerPID         = 700
	sessionDirectory = ".copilot/session-state/s1/"
	awaitingRow      = "x: awaiting/permission Permission: bash make"
)

// writeAwaitingSession writes a session that awaits permission, and returns its owner, which has the hold file of ownPID open.
func writeAwaitingSession(h *st.Home, ownPID int) *st.RecordedProcess {
	h.Now = time.Now()
	events := []string{st.CopilotPrompt(), st.CopilotCall("1", "bash", st.Fields{"command": "make"}), st.CopilotRequest("1"), ""}
	h.Write(sessionDirectory+eventsFile, strings.ReplaceAll(strings.Join(events, "\n"), "NOW", h.Now.Format(time.RFC3339)))
	h.Write(sessionDirectory+"workspace.yaml", "name: x\n")
	h.Write(".copilot/"+openListFile, st.Fields{"s1": st.Fields{"working": true}}.String())
	h.Write(sessionDirectory+formatLockName(ownPID, lockExtension), "")
	holdPath, err := filepath.EvalSymlinks(h.Write(sessionDirectory+formatLockName(ownPID, holdExtension), ""))
	h.AssertNoError(err)
	table := &st.Recording{Processes: []st.RecordedProcess{{
		PID: ownerPID, Name: agentName, Started: h.Now, Arguments: []string{agentName},
		OwnPID: proc.NamespacedPID{PID: ownPID},
		Files:  []st.RecordedFile{{FD: 3, Path: holdPath}},
	}}}
	h.Processes = table
	return &table.Processes[0]
}

func TestMatchProcess(t *testing.T) {
	for _, c := range []struct {
		name, executable, script string
		expected                 bool
	}{
		{"copilot", "", "", true},
		{".copilot-wrappe", "", "", true},
		{"copilot-linux-x", "", "", true},
		{"copilot-languag", "", "", false},
		{"MainThread", "/bin/copilot (deleted)", "", true},
		{"MainThread", "/opt/copilot-1.0.102", "", true},
		{"MainThread", "/bin/copilot-language-server", "", false},
		{"node", "/bin/node", "/usr/bin/copilot", true},
		{"node", "/bin/node", "/lib/node_modules/@github/copilot/npm-loader.js", true},
		{"node", "/bin/node", "/nix/store/a/lib/github-copilot-cli/index.js", true},
		{"node", "/bin/node", "/lib/node_modules/@github/copilot-sdk/index.js", false},
		{"node", "/bin/node", "/src/copilot/index.js", false},
	} {
		process := st.RecordedProcess{PID: 1, Name: c.name, ExecutablePath: c.executable, Arguments: []string{"node", c.script}}
		table := proc.NewTable(&st.Recording{Processes: []st.RecordedProcess{process}})
		if isCopilotProcess(table, process.Process) != c.expected {
			t.Errorf("wrong result for %+v", c)
		}
	}
}

func TestOwnerIsFoundByItsHoldFile(t *testing.T) {
	for _, name := range []string{agentName, "MainThread"} { // the second is a renamed executable
		for _, ownPID := range []int{ownerPID, 1} {
			h := st.New(t)
			owner := writeAwaitingSession(h, ownPID)
			owner.Name = name
			owner.Arguments = []string{"assistant"}
			h.AssertEqual(st.FormatRows(h.ReadSnapshot(Agent())), awaitingRow)
		}
	}
}

func TestSessionsDirectoryIsSymlink(t *testing.T) {
	h := st.New(t)
	h.Symlink(".copilot/"+sessionsDirectory, h.MakeDirectory("disk"))
	writeAwaitingSession(h, ownerPID)
	h.AssertEqual(st.FormatRows(h.ReadSnapshot(Agent())), awaitingRow)
}

func TestSessionThatMayBeOwnedHasNoOpenCommand(t *testing.T) {
	h := st.New(t)
	writeAwaitingSession(h, ownerPID).Files = nil
	snapshot := h.ReadSnapshot(Agent())
	h.AssertEqual(st.FormatRows(snapshot), "x: ~failed/crashed")
	h.AssertEqual(strings.Join(snapshot.Sessions[0].Open, " "), "")
}

func TestSessionWithoutTerminalIsAlreadyOpen(t *testing.T) {
	h := st.New(t)
	writeAwaitingSession(h, ownerPID)
	h.AssertEqual(string(h.ReadSnapshot(Agent()).Sessions[0].Via), "sdk") // jump --open starts no live session with this value
}

func TestReusedPIDDoesNotOwnResumedSession(t *testing.T) {
	h := st.New(t)
	owner := writeAwaitingSession(h, 1)
	owner.Files[0].Path = h.Write(".copilot/logs/process-1-1.log", h.Now.Add(time.Second).Format(time.RFC3339)+foregroundMarker+"s1\n")
	h.AssertEqual(st.FormatRows(h.ReadSnapshot(Agent())), "x: idle/new")
}

func TestLockThatTheLogDoesNotNameIsInferred(t *testing.T) {
	h := st.New(t)
	owner := writeAwaitingSession(h, ownerPID)
	h.AssertNoError(os.Remove(owner.Files[0].Path))
	owner.Files[0].Path = h.Write(".copilot/logs/process-1-700.log", "")
	h.Write(".copilot/session-state/unprompted/"+formatLockName(ownerPID, lockExtension), "")
	h.AssertEqual(st.FormatRows(h.ReadSnapshot(Agent())), strings.Replace(awaitingRow, "awaiting", "~awaiting", 1))
}

func TestProcessWithoutRecordsIsReported(t *testing.T) {
	h := st.New(t)
	h.MakeDirectory(".copilot/" + sessionsDirectory)
	h.Processes = &st.Recording{Processes: []st.RecordedProcess{
		{PID: 1, Name: agentName, Arguments: []string{agentName, "-p", "x"}},
		{PID: 2, Name: agentName, Arguments: []string{agentName, "login"}},
	}}
	snapshot := h.ReadSnapshot(Agent())
	if len(snapshot.Sessions) != 1 || !snapshot.Sessions[0].IsUnreadable() || len(snapshot.Problems) != 1 {
		t.Error("expected one unknown session and one problem, got", st.FormatRows(snapshot))
	}
}
