package claude

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"agentsview/report"
	"agentsview/report/redact"
	"agentsview/sources/internal/jsonl"
	"agentsview/sources/internal/proc"
	st "agentsview/sources/sourcetest"
)

const (
	localDomain     = "linux:aaaa:pid:[1]"
	containerDomain = "linux:bbbb:pid:[2]"
)

// newFakeMachine returns a home on a fake Linux machine that runs processes 101 and 102.
// Their name does not match Claude Code, so the monitor does not report one that has no record.
func newFakeMachine(t *testing.T) (*st.Home, *st.Recording) {
	t.Helper()
	table := &st.Recording{Machine: "aaaa", PIDNamespace: "pid:[1]", Boot: time.Now().Add(-time.Hour)}
	for _, pid := range []int{101, 102} {
		table.Processes = append(table.Processes, st.RecordedProcess{PID: pid, Name: "renamed", Ticks: 7})
	}
	h := st.New(t)
	h.Processes = table
	return h, table
}

func unixMilliAgo(age time.Duration) int64 { return time.Now().Add(-age).UnixMilli() }

func writeRoster(h *st.Home, workers st.Fields) {
	h.Write(".claude/daemon/roster.json", st.Fields{"workers": workers}.String())
}

func TestPIDDomain(t *testing.T) {
	const unverifiable = "t: unknown/unread; ! claude out-of-sight"
	for name, c := range map[string]struct {
		pid      int
		fields   st.Fields
		expected string
	}{
		"local":                                 {101, st.Fields{"pidDomain": localDomain}, "t: working"},
		"local, ended":                          {999, st.Fields{"pidDomain": localDomain}, ""},
		"no pidDomain":                          {999, st.Fields{"pidDomain": nil}, ""},
		"a container's":                         {999, st.Fields{"pidDomain": containerDomain}, unverifiable},
		"a container's, with a pid in use here": {101, st.Fields{"pidDomain": containerDomain}, unverifiable},
		"a container's, long ago":               {101, st.Fields{"pidDomain": containerDomain, "statusUpdatedAt": unixMilliAgo(13 * time.Hour)}, ""},
		"a sandbox's":                           {999, st.Fields{"pidDomain": "linux:aaaa:pid:[2]"}, unverifiable},
		"a sandbox's, before the last boot":     {999, st.Fields{"pidDomain": "linux:aaaa:pid:[2]", "startedAt": unixMilliAgo(2 * time.Hour)}, ""},
		"another machine's":                     {101, st.Fields{"pidDomain": "linux:bbbb:pid:[1]", "procStart": "8"}, unverifiable},
		"another system's":                      {999, st.Fields{"pidDomain": "darwin"}, unverifiable},
		"local under another machine id":        {101, st.Fields{"pidDomain": "linux:bbbb:pid:[1]"}, "t: working"},
		"a container's spare":                   {999, st.Fields{"pidDomain": containerDomain, "spare": true}, ""},
	} {
		t.Run(name, func(t *testing.T) {
			h, _ := newFakeMachine(t)
			h.AddClaude(st.Claude{Title: "t", Status: "busy", PID: c.pid, Fields: c.fields})
			snapshot := h.ReadSnapshot(Agent())
			h.AssertEqual(st.FormatRows(snapshot), c.expected)
			if c.expected == unverifiable && snapshot.Sessions[0].PID != 0 {
				t.Error("a PID from another namespace is reported as local")
			}
		})
	}
}

func TestSandboxedSessionHasItsLocalPID(t *testing.T) {
	h, table := newFakeMachine(t)
	h.Processes = sandboxedSystem{table}
	h.AddClaude(st.Claude{Title: "t", Status: "busy", PID: 2, Fields: st.Fields{"pidDomain": "linux:aaaa:pid:[2]", "procStart": "7"}})
	snapshot := h.ReadSnapshot(Agent())
	h.AssertEqual(st.FormatRows(snapshot), "t: working")
	h.AssertEqual(fmt.Sprint(snapshot.Sessions[0].PID), "102")
}

// A sandboxedSystem runs every process in a nested namespace, where its PID is lower by 100.
type sandboxedSystem struct{ *st.Recording }

func (sandboxedSystem) ReadNamespacedPID(pid int) (proc.NamespacedPID, error) {
	return proc.NamespacedPID{PID: pid - 100, Namespace: "pid:[2]"}, nil
}

func TestProcessTableError(t *testing.T) {
	h, table := newFakeMachine(t)
	h.AddClaude(st.Claude{Title: "t", Status: "busy", PID: 101})
	server := h.AddClaudeJob("server", "working", "idle", time.Minute, st.Fields{"template": "exec"})
	writeRoster(h, st.Fields{server: st.Fields{"pid": 102}})
	table.Err = report.Unsupported
	snapshot := h.ReadSnapshot(Agent())
	h.AssertEqual(st.FormatRows(snapshot), "server: unknown/unread; t: unknown/unread; ! claude unsupported; ! claude unsupported")
}

func TestContainerJobIsNotReportedAsCrashed(t *testing.T) {
	h, _ := newFakeMachine(t)
	id := h.AddClaudeJob("agent", "working", "active", time.Minute, nil)
	server := h.AddClaudeJob("server", "working", "idle", time.Minute, st.Fields{"template": "exec"})
	writeRoster(h, st.Fields{id: st.Fields{"pid": 998, "replPid": 999}, server: st.Fields{"pid": 997}})
	worker := h.AddClaude(st.Claude{Status: "busy", PID: 999, Fields: st.Fields{"kind": "bg", "jobId": id, "pidDomain": containerDomain}})
	h.AssertEqual(st.FormatRows(h.ReadSnapshot(Agent())), "agent: unknown/unread; server: unknown/unread; ! claude out-of-sight")
	h.AssertEqual(st.FormatRows(h.ReadSnapshotAfter(13*time.Hour, Agent())), "")

	// A worker record that is older than the time range still applies to its job.
	h.AssertNoError(os.RemoveAll(h.Path(".claude/jobs/" + server)))
	h.SetAge(worker.RecordPath, 13*time.Hour)
	h.AssertEqual(st.FormatRows(h.ReadSnapshot(Agent())), "agent: unknown/unread; ! claude out-of-sight")
}

func TestSessionResumedOutsideContainer(t *testing.T) {
	h, _ := newFakeMachine(t)
	left := h.AddClaude(st.Claude{Title: "t", Status: "busy", PID: 999, Fields: st.Fields{"pidDomain": containerDomain}})
	h.AddClaude(st.Claude{Title: "t", Status: "idle", PID: 101, Fields: st.Fields{"sessionId": left.ID, "promptedAt": nil}})
	h.AssertEqual(st.FormatRows(h.ReadSnapshot(Agent())), "t: idle/new")
}

func TestCorruptFileGapCoversOnlyItsSession(t *testing.T) {
	h, _ := newFakeMachine(t)
	corrupt := h.AddClaude(st.Claude{Title: "corrupt", Status: "busy", PID: 101})
	ended := h.AddClaude(st.Claude{Title: "ended", Status: "busy", PID: 102})
	corruptJob := h.AddClaudeJob("corrupt job", "done", "idle", time.Minute, nil)
	removedJob := h.AddClaudeJob("removed job", "done", "idle", time.Minute, nil)
	before := h.ReadSnapshot(Agent())

	h.SetAge(h.Write(corrupt.RecordPath, "{"), time.Minute)
	h.Write(".claude/jobs/"+corruptJob+"/state.json", "")
	h.AssertNoError(os.Remove(ended.RecordPath))
	h.AssertNoError(os.RemoveAll(h.Path(".claude/jobs/" + removedJob)))
	h.AssertEqual(listAbsentTitles(before, h.ReadSnapshot(Agent())), "ended, removed job")
}

// listAbsentTitles returns the titles of the sessions of before that are known to be absent from after.
func listAbsentTitles(before, after report.Snapshot) string {
	var titles []string
	for _, s := range before.Sessions {
		if after.IsKnownAbsent(&s) {
			titles = append(titles, s.Title.Redact(redact.Privacy{}))
		}
	}
	slices.Sort(titles)
	return strings.Join(titles, ", ")
}

func TestJobWithCorruptWorkerRecord(t *testing.T) {
	h, _ := newFakeMachine(t)
	id := h.AddClaudeJob("its job", "done", "idle", time.Minute, nil)
	h.AddClaudeJob("another", "working", "active", time.Minute, nil)
	writeRoster(h, st.Fields{id: st.Fields{"pid": 102, "replPid": 101}})
	h.SetAge(h.Write(".claude/sessions/101.json", ""), time.Minute)
	h.AssertEqual(st.FormatRows(h.ReadSnapshot(Agent())), "another: failed/crashed; its job: unknown/unread; ! claude malformed")
}

func TestWorkerWithCorruptJobFile(t *testing.T) {
	for status, expected := range map[string]string{"busy": "working", "waiting": "awaiting", "idle": "unknown/unread", "shell": "unknown/unread"} {
		h, _ := newFakeMachine(t)
		h.Write(".claude/jobs/0badf00d/state.json", "")
		h.AddClaude(st.Claude{Title: "t", Status: status, PID: 101, Fields: st.Fields{"kind": "bg", "jobId": "0badf00d"}})
		h.AssertEqual(st.FormatRows(h.ReadSnapshot(Agent())), "t: "+expected+"; ! claude malformed")
	}
}

func TestCorruptRosterMakesUnfinishedJobsUnknown(t *testing.T) {
	for text, kind := range map[string]string{`{"workers":`: "malformed", `{"workers":[]}`: "malformed", `{"hosts":{}}`: "unsupported"} {
		h, _ := newFakeMachine(t)
		h.AddClaudeJob("recent", "working", "active", time.Minute, nil)
		h.AddClaudeJob("server", "working", "idle", 13*time.Hour, st.Fields{"template": "exec"})
		h.AddClaudeJob("finished", "done", "idle", time.Minute, nil)
		h.AddClaudeJob("old", "done", "idle", 13*time.Hour, nil)
		h.Write(".claude/daemon/roster.json", text)
		h.AssertEqual(st.FormatRows(h.ReadSnapshot(Agent())), "finished: done; recent: unknown/unread; server: unknown/unread; ! claude "+kind)
	}
}

func TestRespawnRequiresSupervisor(t *testing.T) {
	for lock, expected := range map[string]string{
		`{"pid":101,"procStart":"7"}`: "t: working", `{"pid":101,"procStart":"8"}`: "t: failed/crashed", `{"pid":`: "t: unknown/unread; ! claude malformed",
	} {
		h, _ := newFakeMachine(t)
		writeRoster(h, st.Fields{h.AddClaudeJob("t", "crashed", "idle", time.Minute, nil): st.Fields{"pid": 999}})
		h.Write(".claude/daemon.lock", lock)
		h.AssertEqual(st.FormatRows(h.ReadSnapshot(Agent())), expected)
	}
}

func TestCorruptPinsCreateGapsForOldJobs(t *testing.T) {
	h, _ := newFakeMachine(t)
	h.Write(".claude/jobs/pins.json", `["`+h.AddClaudeJob("pinned", "done", "idle", 13*time.Hour, nil)+`"]`)
	removed := h.AddClaudeJob("removed", "done", "idle", time.Minute, nil)
	before := h.ReadSnapshot(Agent())
	h.Write(".claude/jobs/pins.json", `["`)
	h.AssertNoError(os.RemoveAll(h.Path(".claude/jobs/" + removed)))
	after := h.ReadSnapshot(Agent())
	h.AssertEqual(st.FormatRows(after), "! claude malformed")
	h.AssertEqual(listAbsentTitles(before, after), "removed")
}

func TestUnreadableSessionsDirectory(t *testing.T) {
	h, _ := newFakeMachine(t)
	h.AddClaudeJob("t", "working", "active", time.Minute, nil)
	h.Symlink(".claude/sessions", h.Path("not/mounted"))
	snapshot := h.ReadSnapshot(Agent())
	h.AssertEqual(st.FormatRows(snapshot), "t: unknown/unread; ! claude unreadable")
	if len(snapshot.Gaps) != 1 {
		t.Errorf("got the gaps %v", snapshot.Gaps)
	}
}

func TestUnknownKindAndJobState(t *testing.T) {
	h, _ := newFakeMachine(t)
	h.AddClaude(st.Claude{Title: "kind", Status: "waiting", PID: 101, Fields: st.Fields{"kind": "terminal"}})
	h.AddClaudeJob("state", "paused", "idle", time.Minute, nil)
	h.AssertEqual(st.FormatRows(h.ReadSnapshot(Agent())), "kind: unknown/terminal; state: unknown/paused; ! claude unsupported")
}

func TestUnreadableOutcomeIsUnknown(t *testing.T) {
	large := func(size int) string { return st.ClaudeResult("1", strings.Repeat("A", size), nil) }
	failed, fine := st.ClaudeError(500), st.ClaudeText("Fine.")
	for name, c := range map[string]struct {
		lines    []string
		expected string
	}{
		"too far back":            {append([]string{failed}, slices.Repeat([]string{large(1 << 20)}, 34)...), "t: unknown/unread; ! claude too-large"},
		"behind an overlong line": {[]string{fine, large(jsonl.MaxLineBytes + 1<<20)}, "t: unknown/unread; ! claude too-large"},
		"corrupt":                 {[]string{fine, failed[:len(failed)-9]}, "t: unknown/unread; ! claude malformed"},
		"after a corrupt line":    {[]string{failed[:len(failed)-9], fine}, "t: done Fine."},
	} {
		t.Run(name, func(t *testing.T) {
			h, _ := newFakeMachine(t)
			h.AddClaude(st.Claude{Title: "t", Status: "idle", PID: 101, Transcript: c.lines})
			h.AssertEqual(st.FormatRows(h.ReadSnapshot(Agent())), c.expected)
		})
	}
}

func TestUnreadableTranscript(t *testing.T) {
	for status, expected := range map[string]string{"idle": "unknown/unread", "busy": "working", "shell": "shell"} {
		h, _ := newFakeMachine(t)
		h.MakeDirectory(h.AddClaude(st.Claude{Title: "t", Status: status, PID: 101}).TranscriptPath)
		h.AssertEqual(st.FormatRows(h.ReadSnapshot(Agent())), "t: "+expected+"; ! claude unreadable")
	}
}

func TestMissingTranscriptInfersDone(t *testing.T) {
	h, _ := newFakeMachine(t)
	h.AddClaude(st.Claude{Title: "t", Status: "idle", PID: 101})
	h.AssertEqual(st.FormatRows(h.ReadSnapshot(Agent())), "t: ~done")
}

func TestCorruptDetailsDoNotChangeState(t *testing.T) {
	h, _ := newFakeMachine(t)
	h.AddClaudeJob("t", "done", "idle", 0, st.Fields{"fan": "none", "children": []st.Fields{{"id": "42", "kind": "pr"}}})
	h.Write(".claude/gh-pr-status-cache.json", "{")
	snapshot := h.ReadSnapshot(Agent())
	h.AssertEqual(st.FormatRows(snapshot), "t: done; ! claude malformed; ! claude malformed")
	if snapshot.Sessions[0].PR.Number != 42 {
		t.Errorf("got %+v", snapshot.Sessions[0].PR)
	}
}
