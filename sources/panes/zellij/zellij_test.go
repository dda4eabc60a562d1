package zellij

import (
	"errors"
	"os"
	"strings"
	"testing"
	"time"

	"agentsview/report"
	"agentsview/report/redact"
	"agentsview/report/track"
	"agentsview/sources/panes"
	st "agentsview/sources/sourcetest"
)

// metadata is an excerpt from a file of Zellij 0.43.1.
const metadata = `name "work"
tabs {
    tab {
        position 0
    }
}
panes {
    pane {
        id 3
        is_plugin true
        exited false
        terminal_command "make stale"
    }
    pane {
        id 1
        is_plugin false
        title "dev \"server\" {"
        exited false
        terminal_command "npm run dev"
        tab_position 0
    }
    pane {
        id 2
        is_plugin false
        exited true
        exit_status 3
        terminal_command "go test ./..."
    }
}
connected_clients 1
`

const (
	metadataPath = ".cache/zellij/0.43.1/session_info/work/session-metadata.kdl"
	pluginPath   = ".config/opencode/zellij.json"
)

func newServerProcess(h *st.Home, pid int, session string) st.RecordedProcess {
	return st.RecordedProcess{
		PID: pid, Name: "zellij",
		Arguments: []string{"zellij", "--server", h.Path("sockets/0.43.1/" + session)},
	}
}

func newTrackedHome(t *testing.T) (*st.Home, *st.Recording) {
	h := st.New(t)
	entry := func(pane, command string, fields st.Fields) st.Fields {
		events := []st.Fields{{"timestamp": time.Now().UnixMilli()}}
		return st.Fields{"paneId": pane, "command": strings.Fields(command), "events": events, "closed": false, "exited": false}.With(fields)
	}
	h.Write(pluginPath, st.Fields{"panes": st.Fields{
		"a": entry("terminal_1", "npm run dev", st.Fields{"name": "server"}), "b": entry("2", "go test ./...", nil),
		"c": entry("terminal_3", "make stale", nil), "d": entry("terminal_1", "make other", nil),
		"e": entry("terminal_9", "cargo build "+st.Secret, st.Fields{"exited": true, "exitCode": 0}), "f": entry("1", "npm run dev", st.Fields{"closed": true}),
	}}.String())
	table := &st.Recording{Processes: []st.RecordedProcess{newServerProcess(h, 10, "work")}}
	h.Processes = table
	h.Env = append(h.Env, "PATH="+h.Path("bin"))
	return h, table
}

func TestTrackedPanesAreCheckedAgainstLiveOnes(t *testing.T) {
	h, table := newTrackedHome(t)
	h.Write(metadataPath, metadata)
	h.AssertEqual(st.FormatRows(h.ReadSourceSnapshot(NewSource())), "cargo build: done; go test: failed/error exit 3; server: shell 1 running: npm run dev")
	table.Processes = nil
	h.AssertEqual(st.FormatRows(h.ReadSourceSnapshot(NewSource())), "cargo build: done")
}

func TestClientIsQueriedWithoutMetadata(t *testing.T) {
	h, _ := newTrackedHome(t)
	client := h.Write("bin/zellij", `#!/bin/sh
[ "$*" = "--session=work action list-panes --json" ] || exit 2
echo '[{"id":1,"is_plugin":false,"exited":false,"exit_status":null,"terminal_command":"npm run dev"}]'`)
	h.AssertNoError(os.Chmod(client, 0o755))
	h.AssertEqual(st.FormatRows(h.ReadSourceSnapshot(NewSource())), "cargo build: done; server: shell 1 running: npm run dev")
	h.Write(client, "#!/bin/sh\nexit 2")
	h.AssertEqual(st.FormatRows(h.ReadSourceSnapshot(NewSource())), unlistedRows+"; ! zellij unsupported")
}

// unlistedRows is the expected output of newTrackedHome if no server can be listed.
const unlistedRows = "cargo build: done; go test: unknown/unread; make other: unknown/unread; make stale: unknown/unread; server: unknown/unread"

func TestListingFailureMarksPanesUnreadable(t *testing.T) {
	h, table := newTrackedHome(t)
	h.Write(metadataPath, metadata[:len(metadata)/2])
	h.SetAge(metadataPath, time.Hour)
	h.AssertEqual(st.FormatRows(h.ReadSourceSnapshot(NewSource())), unlistedRows+"; ! zellij malformed")
	table.Err = report.Unreadable
	h.AssertEqual(st.FormatRows(h.ReadSourceSnapshot(NewSource())), unlistedRows+"; ! zellij unreadable")
}

func TestPartialListingConfirmsOnlyRunningPanes(t *testing.T) {
	h, table := newTrackedHome(t)
	h.Write(metadataPath, metadata)
	table.Processes = append(table.Processes, newServerProcess(h, 11, "other"))
	h.AssertEqual(st.FormatRows(h.ReadSourceSnapshot(NewSource())), "cargo build: done; go test: unknown/unread; make other: unknown/unread; "+
		"make stale: unknown/unread; server: shell 1 running: npm run dev; ! zellij not-installed")
}

func TestCorruptEntryIsIsolated(t *testing.T) {
	h := st.New(t)
	h.Write(pluginPath, `{"panes":{"a":{"command":["make"],"exited":"yes"},"b":{"command":["ls"],"exited":true,"exitCode":0}}}`)
	r := h.ReadSourceSnapshot(NewSource())
	h.AssertEqual(st.FormatRows(r), "ls: done; ! zellij malformed")
	for id, expected := range map[report.ID]bool{"a": false, "c": true} {
		if r.IsKnownAbsent(&report.Session{ID: id, Source: redact.NewName(name)}) != expected {
			t.Errorf("%s: expected IsKnownAbsent to be %v", id, expected)
		}
	}
}

func TestPluginEventsAloneAreNotChanges(t *testing.T) {
	h, _ := newTrackedHome(t)
	tracker := track.NewTracker(time.Now())
	var events []st.Fields
	addEvent := func(kind string) {
		index := time.Now().Add(-time.Hour).UnixMilli() + int64(len(events))
		events = append(events, st.Fields{"type": kind, "timestamp": index, "data": st.Fields{"paneId": "terminal_2"}})
	}
	changes := func(fields st.Fields) string {
		entry := st.Fields{"paneId": "terminal_2", "command": []string{"go", "test", "./..."}, "events": events[max(len(events)-maxEvents, 0):]}
		h.Write(pluginPath, st.Fields{"panes": st.Fields{"tests": entry.With(fields)}}.String())
		var states []string
		for _, change := range tracker.Next(h.ReadSourceSnapshot(NewSource())).Changes {
			states = append(states, change.Session.State.String())
		}
		return strings.Join(states, " ")
	}
	h.Write(metadataPath, strings.Replace(metadata, "exited true", "exited false", 1))
	h.AssertEqual(changes(nil), "")
	for range maxEvents + 2 {
		addEvent("pane_update")
		h.AssertEqual(changes(nil), "")
	}
	h.Write(metadataPath, metadata)
	h.AssertEqual(changes(nil), "failed")
	exited := st.Fields{"exited": true, "exitCode": 3}
	for _, kind := range []string{"pane_exited", "exit_match", "pane_closed"} {
		addEvent(kind)
		h.AssertEqual(changes(exited), "")
	}
	addEvent("pane_exited") // after a restart
	h.AssertEqual(changes(exited), "failed")
}

func TestClientFailureIsNotDetachedSession(t *testing.T) {
	h := st.New(t)
	h.AssertNoError(os.Chmod(h.Write("bin/zellij", "#!/bin/sh\nexit 101"), 0o755))
	h.Env = append(h.Env, "PATH="+h.Path("bin"))
	attach, err := Manager{}.Focus(t.Context(), h.Machine(0), server(h.Path("sockets/0.43.1/work")).newPane(1), "")
	if attach != nil || !errors.Is(err, report.Unavailable) {
		t.Errorf("got %q and %v", attach, err)
	}
}

func TestPaneIsLocatedWithoutTitle(t *testing.T) {
	h, table := newTrackedHome(t)
	table.Processes = append(table.Processes, st.RecordedProcess{PID: 20, Variables: []string{"ZELLIJ_PANE_ID=1"}})
	locate := func() (panes.PaneInfo, error) {
		paneByPID, err := Manager{}.LocateProcesses(t.Context(), h.Machine(0), table.Processes[0].Process, []panes.PaneProcess{{PID: 20}})
		return paneByPID[20], err
	}
	info, err := locate()
	h.AssertEqual(info.Pane.ID.String()+" "+string(report.KindOf(err)), "terminal_1 not-installed")
	h.Write(metadataPath, metadata)
	info, err = locate()
	h.AssertNoError(err)
	h.AssertEqual(info.Title, `dev "server" {`)
}

func TestClientIsRetried(t *testing.T) {
	h := st.New(t)
	client := h.Write("bin/zellij", `#!/bin/sh
[ -e "$0.session" ] || { : >"$0.session"; exit 1; }
[ -e "$0.answer" ] || { : >"$0.answer"; exit 0; }
printf 'CLIENT_ID ZELLIJ_PANE_ID RUNNING_COMMAND\n1 terminal_4 sh\n'`)
	h.AssertNoError(os.Chmod(client, 0o755))
	h.Env = append(h.Env, "PATH="+h.Path("bin"))
	h.AssertEqual(Manager{}.FindFocusedPane(t.Context(), h.Machine(0), h.Path("sockets/0.43.1/work"), "").String(), "terminal_4")
}

func FuzzMetadata(f *testing.F) {
	f.Add(metadata, uint(200))
	f.Fuzz(func(t *testing.T, text string, length uint) {
		_, _ = parseMetadata(text)
		listed, err := parseMetadata(metadata[:length%uint(len(metadata))])
		if err == nil && len(listed) != 3 {
			t.Fatalf("a truncated file was parsed as %+v", listed)
		}
	})
}
