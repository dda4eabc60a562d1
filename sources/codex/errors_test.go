package codex

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"agentsview/report"
	"agentsview/sources"
	"agentsview/sources/internal/jsonl"
	"agentsview/sources/internal/proc"
	st "agentsview/sources/sourcetest"
)

const unreadableState = "unknown/unread"

// appendRecords appends records to rollout, with the timestamp c.Now minus age.
func (c capture) appendRecords(rollout string, age time.Duration, records ...string) {
	timestamp := c.Now.Add(-age).Format(time.RFC3339Nano)
	c.Append(rollout, strings.ReplaceAll(strings.Join(records, "\n"), `"NOW"`, `"`+timestamp+`"`))
}

func (c capture) readFile(path string) string {
	c.t.Helper()
	data, err := os.ReadFile(path)
	c.AssertNoError(err)
	return string(data)
}

func (c capture) replaceInFile(path, from, to string) {
	c.Write(path, strings.ReplaceAll(c.readFile(path), from, to))
}

// newPaddingRecord returns a record of about size bytes that does not affect the turn.
func newPaddingRecord(size int) string {
	return `{"type":"world_state","payload":"` + strings.Repeat("x", size) + `"}`
}

func TestInvalidRolloutTailIsUnreadable(t *testing.T) {
	large := newPaddingRecord(jsonl.MaxLineBytes * 3 / 4)
	for name, fault := range map[string]struct {
		records []string
		kind    report.ProblemKind
	}{
		"a truncated record":   {[]string{`{"timestamp":"NOW","type":"event_msg","payload":{"type":"task_sta`}, report.Malformed},
		"no type":              {[]string{`{"kind":"a"}`}, report.Malformed},
		"no time":              {[]string{`{"type":"event_msg","payload":{"type":"task_started"}}`}, report.Malformed},
		"an unknown end event": {[]string{st.CodexEvent("task_failed", st.Fields{"completed_at": 1})}, report.Unsupported},
		"an overlong line":     {[]string{newPaddingRecord(jsonl.MaxLineBytes)}, report.TooLarge},
		"beyond maxStateBytes": {[]string{large, large, large}, report.TooLarge},
	} {
		t.Run(name, func(t *testing.T) {
			c := loadCapture(t)
			c.appendRecords(c.findRolloutPath("idle"), 0, fault.records...)
			c.assertStates(map[string]string{"idle": unreadableState}, fault.kind)
		})
	}
}

func TestCorruptionBeforeLastTurnIsIgnored(t *testing.T) {
	c := loadCapture(t)
	c.appendRecords(c.findRolloutPath("working"), 0, `{"torn`, newPaddingRecord(jsonl.MaxLineBytes), st.CodexEvent("task_complete", nil), "", `{"type":"new"}`)
	c.assertStates(map[string]string{"working": "done"})
}

func TestRolloutWithUnknownEventsIsUnsupported(t *testing.T) {
	c := loadCapture(t)
	path := c.findRolloutPath("working")
	c.replaceInFile(path, `"task_started"`, `"began"`)
	c.replaceInFile(path, `"UserMessage"`, `"Prompt"`)
	c.assertStates(map[string]string{"working": unreadableState}, report.Unsupported)
}

func TestRolloutReadErrorMakesSessionUnreadable(t *testing.T) {
	for name, corrupt := range map[string]func(c capture, path string){
		"removed":          func(c capture, path string) { c.AssertNoError(os.Remove(path)) },
		"a directory":      func(c capture, path string) { c.AssertNoError(os.Remove(path)); c.MakeDirectory(path) },
		"another header":   func(c capture, path string) { c.replaceInFile(path, "session_meta", "meta") },
		"a corrupt header": func(c capture, path string) { c.replaceInFile(path, `"cwd":`, `"cwd"`) },
		"empty for a minute": func(c capture, path string) {
			c.AssertNoError(os.Chtimes(c.Write(path, ""), c.Now, c.Now.Add(-time.Minute)))
		},
	} {
		t.Run(name, func(t *testing.T) {
			c := loadCapture(t)
			key := c.findSession("idle").Key()
			corrupt(c, c.findRolloutPath("idle"))
			snapshot := c.ReadSnapshot(Agent())
			c.AssertEqual(formatState(snapshot.Find(key)), unreadableState)
			if report.CountStates(snapshot.Sessions)[report.Unknown] != 1 || len(snapshot.Problems) != 1 {
				t.Error(st.FormatRows(snapshot))
			}
		})
	}
}

func TestIncompleteNewHeaderIsNotAnError(t *testing.T) {
	c := loadCapture(t)
	key := c.findSession("working").Key()
	c.AssertNoError(os.Chtimes(c.Write(c.findRolloutPath("working"), `{"timestamp":`), c.Now, c.Now))
	snapshot := c.ReadSnapshot(Agent())
	c.AssertEqual(formatState(snapshot.Find(key)), "idle/new")
	c.assertProblems(snapshot)
}

func TestLongOrReorderedHeader(t *testing.T) {
	for _, first := range []string{`"new":"` + strings.Repeat("x", 2*shortHeaderBytes) + `",`, `"new":1,"base_instructions":{},`} {
		c := loadCapture(t)
		c.replaceInFile(c.findRolloutPath("idle"), `"account_scoped":`, first+`"account_scoped":`)
		c.assertStates(nil)
	}
}

func TestUnreadableSubagentMakesRootUnreadable(t *testing.T) {
	for _, rootIsLoaded := range []bool{true, false} {
		c := loadCapture(t)
		root := string(c.findSession("subagent").ID)
		rollouts, err := filepath.Glob(c.Path(".codex/sessions/*/*/*/*"))
		c.AssertNoError(err)
		child := slices.IndexFunc(rollouts, func(path string) bool { return strings.Contains(c.readFile(path), `"parent_thread_id":"`+root) })
		c.appendRecords(rollouts[child], 0, "torn")
		if !rootIsLoaded {
			c.AssertNoError(os.Remove(c.Path(".codex/" + lockDirectory + "/" + root + ".lock")))
		}
		c.assertStates(map[string]string{"subagent": unreadableState}, report.Malformed)
	}
}

func TestDirectoryListErrorMakesSessionUnreadable(t *testing.T) {
	c := loadCapture(t)
	tomorrow := ".codex/sessions/" + c.Now.Add(day).Format("2006/01/02")
	c.Symlink(tomorrow, c.Path(tomorrow))
	c.assertStates(map[string]string{neverPrompted: unreadableState}, report.Unreadable)
}

func TestCompressedRolloutIsUnsupported(t *testing.T) {
	c := loadCapture(t)
	c.Write(filepath.Join(filepath.Dir(c.findRolloutPath("idle")), "rollout-2027-01-04T15-35-02-"+string(c.findSession(neverPrompted).ID)+".jsonl.zst"), "")
	c.assertStates(map[string]string{neverPrompted: unreadableState}, report.Unsupported)
}

func TestAwaitingRequiresKnownPolicy(t *testing.T) {
	const policy = `"approval_policy":"on-request"`
	for name, expected := range map[string]struct {
		policy, state string
		problems      []report.ProblemKind
	}{
		"never":    {`"approval_policy":"never"`, "working", nil},
		"granular": {`"approval_policy":{"granular":{}}`, "~awaiting/permission", nil},
		"new":      {`"approval_policy":"sometimes"`, unreadableState, []report.ProblemKind{report.Unsupported}},
		"absent":   {`"other":1`, unreadableState, []report.ProblemKind{report.Unsupported}},
	} {
		t.Run(name, func(t *testing.T) {
			c := loadCapture(t)
			c.replaceInFile(c.findRolloutPath("approval"), policy, expected.policy)
			c.assertStates(map[string]string{"approval": expected.state}, expected.problems...)
		})
	}
}

func TestPolicyIsFoundBeyondStateScanLimit(t *testing.T) {
	c := loadCapture(t)
	path := c.findRolloutPath("working")
	large := newPaddingRecord(jsonl.MaxLineBytes * 3 / 4)
	c.appendRecords(path, sources.ToolStartDelay, large, st.CodexStepEnd("0", ""), st.CodexExec("1", "ls"))
	c.assertStates(map[string]string{"working": "~awaiting/permission"})
	c.appendRecords(path, sources.ToolStartDelay, large, large, st.CodexStepEnd("1", ""), st.CodexExec("2", "ls"))
	c.assertStates(map[string]string{"working": "~awaiting/permission"})
}

func TestUnreadableChildPreventsDone(t *testing.T) {
	c := loadCapture(t)
	host := c.findSession("own-background").PID
	c.findProcess(func(p st.RecordedProcess) bool { return p.Name == "sleep" && p.Parent == host }).Unreadable = true
	c.assertStates(map[string]string{"own-background": unreadableState}, report.Unreadable)
}

func TestUnreadableChildPreventsAwaiting(t *testing.T) {
	c := loadCapture(t)
	command := proc.Process{PID: 9999, Parent: c.findSession("own-approval").PID, Name: "make", Started: c.Now}
	c.table.Processes = append(c.table.Processes, st.RecordedProcess{Process: command, Unreadable: true})
	c.assertStates(map[string]string{"own-approval": unreadableState}, report.Unreadable)
}

func TestInvisibleLockHolderMakesSessionsUnreadable(t *testing.T) {
	hideHosts := func(c capture) {
		c.table.Processes = slices.DeleteFunc(c.table.Processes, func(p st.RecordedProcess) bool { return p.PID != 1 })
	}
	for name, hide := range map[string]func(c capture){
		"the table fails": func(c capture) { c.table.Err = report.Unsupported },
		"the sandbox": func(c capture) {
			c.Env = append(c.Env, threadVariable+"="+string(c.findSession("working").ID))
			hideHosts(c)
		},
		"a newer pid namespace": func(c capture) {
			hideHosts(c)
			c.table.Processes[0].Started = c.Now
		},
		"private processes": func(c capture) {
			for i := range c.table.Processes {
				c.table.Processes[i].Unreadable = true
			}
		},
		"another user": func(c capture) {
			if os.Geteuid() != 0 {
				c.t.Skip("chown requires root")
			}
			locks, err := filepath.Glob(c.Path(".codex/" + lockDirectory + "/*"))
			c.AssertNoError(err)
			for _, lock := range locks {
				c.AssertNoError(os.Chown(lock, 65534, 65534))
			}
			hideHosts(c)
		},
	} {
		t.Run(name, func(t *testing.T) {
			c := loadCapture(t)
			hide(c)
			snapshot := c.ReadSnapshot(Agent())
			unknown := report.CountStates(snapshot.Sessions)[report.Unknown]
			if unknown < len(getExpectedStates()) || unknown != len(snapshot.Sessions) {
				t.Error(st.FormatRows(snapshot))
			}
			c.assertProblems(snapshot, report.Unsupported)
		})
	}
}

func TestLocksFromBeforeTheBootAreStale(t *testing.T) {
	c := loadCapture(t)
	c.table.Boot = c.Now
	c.table.Processes = []st.RecordedProcess{{PID: 1, Name: "init", Started: c.Now}}
	c.AssertEqual(st.FormatRows(c.ReadSnapshot(Agent())), "")
}

func TestContainerHostWithDifferentMountPath(t *testing.T) {
	c := loadCapture(t)
	files := c.findDaemon().Files
	for i := range files {
		files[i].Path = strings.Replace(files[i].Path, c.Dir, c.Path("../mounted"), 1)
	}
	c.assertStates(nil)
}

func TestUnidentifiedLockHolderMakesStateInferred(t *testing.T) {
	c := loadCapture(t)
	c.table.PIDNamespace = ""
	for i := range c.table.Processes {
		p := &c.table.Processes[i]
		p.Unreadable = p.Name == agentName
		for _, file := range p.Files {
			c.table.Locks = append(c.table.Locks, file.Path)
		}
	}
	inferred := map[string]string{}
	for directory, state := range getExpectedStates() {
		inferred[directory] = "~" + strings.TrimPrefix(state, "~")
	}
	c.assertStates(inferred)
}

func TestTimeoutMakesThreadsUnreadable(t *testing.T) {
	c := loadCapture(t)
	ctx, cancel := context.WithTimeout(t.Context(), 0)
	defer cancel()
	result := c.newReader(".codex").ListSessions(ctx, sources.Query{})
	hasState := func(s report.Observation) bool { return !s.IsUnreadable() }
	if len(result.Sessions) < len(getExpectedStates()) || slices.ContainsFunc(result.Sessions, hasState) {
		t.Errorf("got %d threads, expected every thread to be listed as unreadable", len(result.Sessions))
	}
	c.assertProblems(report.Snapshot{Problems: result.Problems}, report.Timeout)
	if len(result.Problems) != 1 {
		t.Errorf("got %d problems, expected 1", len(result.Problems))
	}
}

func TestLoadDetailsReportsTimeout(t *testing.T) {
	c := loadCapture(t)
	codexReader := c.newReader(".codex")
	sessions := codexReader.ListSessions(t.Context(), sources.Query{}).Sessions
	ctx, cancel := context.WithTimeout(t.Context(), 0)
	defer cancel()
	result := codexReader.LoadDetails(ctx, sessions, sources.FieldActivity)
	c.assertProblems(report.Snapshot{Problems: result.Problems}, report.Timeout)
}

func TestUnreadableIndexAffectsOnlyTitles(t *testing.T) {
	c := loadCapture(t)
	c.AssertNoError(os.Remove(c.Path(".codex/" + indexFile)))
	c.MakeDirectory(".codex/" + indexFile)
	c.assertStates(nil)
}

// The test rewrites the rollout of a real turn with four calls, one record at a time.
func TestSinceIsConstantDuringTurn(t *testing.T) {
	for _, turnID := range []string{`"turn_id"`, `"no_id"`} {
		c := loadCapture(t)
		path := c.findRolloutPath("idle")
		records := slices.Collect(strings.Lines(strings.ReplaceAll(c.readFile(path), `"turn_id"`, turnID)))
		var startTime time.Time
		for count := 2; count < len(records); count++ {
			c.Write(path, strings.Join(records[:count], ""))
			c.Now = record(records[count-1]).timestamp()
			s := c.findSession("idle")
			if count == 2 {
				startTime = s.Since
			}
			if s.State != report.Working || s.Since.IsZero() || !s.Since.Equal(startTime) {
				t.Fatalf("after %d records the state is %v since %v, expected working since %v", count, s.State, s.Since, startTime)
			}
		}
	}
}

func TestSinceChangesOnlyForNewOccurrence(t *testing.T) {
	for directory, nextRecords := range map[string][]string{
		"idle":     newOnRequestTurn(complete),
		"approval": {st.CodexEvent("token_count", nil), st.CodexExec("next", "ls")},
	} {
		c := loadCapture(t)
		first := c.findSession(directory)
		c.Now = c.Now.Add(time.Minute)
		c.appendRecords(c.findRolloutPath(directory), 0, st.CodexItem("CommandExecution", nil), st.CodexEvent("thread_settings_applied", nil))
		if !c.findSession(directory).Since.Equal(first.Since) {
			t.Errorf("%s: a late record changed Since", directory)
		}
		c.appendRecords(c.findRolloutPath(directory), sources.ToolStartDelay, nextRecords...)
		second := c.findSession(directory)
		if second.State != first.State || !second.Since.After(first.Since) {
			t.Errorf("%s: %v since %v", directory, second.State, second.Since)
		}
	}
}

func FuzzLastRecord(f *testing.F) {
	for _, line := range st.GenerateCodexTurns(1) {
		f.Add(strings.ReplaceAll(line, "NOW", "2027-01-01T00:00:00Z"))
	}
	f.Fuzz(func(t *testing.T, line string) {
		var scanner turnScanner
		scanner.visit(line)
		if scanner.err != nil {
			return
		}
		subject := thread{home: &home{reader: &reader{machine: &sources.Machine{}}}, turn: scanner.turn}
		subject.status, _ = subject.resolveStatus(scanner.updated)
		subject.fillActivity(&report.Activity{}, subject.status.Reason)
		new(detailsScanner).visit(line)
		if subject.status.State == report.Awaiting && scanner.pendingCall == nil {
			t.Fatalf("state of %q is awaiting without a pending call", line)
		}
	})
}
