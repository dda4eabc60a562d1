package v1

import (
	"cmp"
	"database/sql"
	"slices"
	"strconv"
	"strings"

	"agentsview/report"
	"agentsview/sources/internal/sqlite"
	"agentsview/sources/opencode/internal/process"
	"agentsview/sources/opencode/internal/store"
)

// A backgroundShell is a child of a host. Its ID is in its environment and in the
// call that started it. The status in that call is never updated, so it is not used.
type backgroundShell struct {
	pid  int // in its own PID namespace; set only if id is empty
	host process.Host
	id   string // empty if the environment is unreadable, in which case it may not be a shell
}

type shellScan struct {
	shells []backgroundShell
	err    error // non-nil if shells may be incomplete
}

// A shellCall is a part that calls Variant.ShellTool.
type shellCall struct {
	Tool  string `json:"tool"`
	State struct {
		Input struct {
			Command string `json:"command"`
		} `json:"input"`
		Output   string `json:"output"`
		Metadata struct {
			ShellID string `json:"processID"`
		} `json:"metadata"`
	} `json:"state"`
}

func (s backgroundShell) wasStartedBy(call shellCall) bool {
	if s.id != "" {
		return s.id == call.State.Metadata.ShellID
	}
	return strings.Contains(call.State.Output, "\npid: "+strconv.Itoa(s.pid)+"\n")
}

// findShells scans processes only while the database is in use.
func (c *Classifier) findShells() shellScan {
	if c.Variant.ShellTool == "" || !c.Table.Database.MayBeInUse || len(c.Table.Sessions) == 0 {
		return shellScan{}
	}
	hosts, err := c.ListV1Hosts()
	scan := shellScan{err: err}
	for _, host := range hosts {
		children, err := c.Machine.Processes.ListChildren(host.PID, c.Variant.VariablePrefix+"BACKGROUND_PROCESS_ID")
		scan.err = cmp.Or(err, scan.err)
		for _, child := range children {
			if child.EnvironErr != nil {
				ownPID := c.Machine.Processes.GetOwnPID(child.PID)
				scan.shells = append(scan.shells, backgroundShell{pid: ownPID.PID, host: host})
			} else if child.Values[0] != "" {
				scan.shells = append(scan.shells, backgroundShell{host: host, id: child.Values[0]})
			}
		}
	}
	return scan
}

// applyShells changes the state of a finished session to Shell if a shell that it started is running.
func (c *Classifier) applyShells(o *report.Observation, s *Session, scan shellScan) error {
	// A PID may have been reused, so it matches only a session that was updated after the host started.
	shells := slices.DeleteFunc(slices.Clone(scan.shells), func(shell backgroundShell) bool {
		return shell.id == "" && !shell.host.StartedBefore(o.Updated)
	})
	if len(shells) == 0 && scan.err == nil {
		return nil
	}
	calls, err := readShellCalls(c.Table.DB, s.id, c.Variant.ShellTool)
	if store.IgnoreRecordError(err) != nil {
		return err
	}
	for _, shell := range shells {
		index := slices.IndexFunc(calls, shell.wasStartedBy)
		if index < 0 {
			continue
		}
		o.SetState(report.Shell, "")
		o.Alive = true
		o.PID = shell.host.PID
		o.Via = shell.host.Via()
		s.shellCommands = append(s.shellCommands, calls[index].State.Input.Command)
	}
	if err != nil {
		c.Log.Warn(c.Table.Database.Path, err)
	}
	mayHaveMissedShell := err != nil || (scan.err != nil && len(calls) > 0)
	if mayHaveMissedShell && o.State != report.Shell {
		o.MarkUnreadable()
		o.Alive = true
	}
	return nil
}

// readShellCalls returns the calls that have a shell ID, oldest first. A record error does not stop it.
func readShellCalls(db *sqlite.DB, sessionID, tool string) ([]shellCall, error) {
	query := selectLimitedData() + ` FROM part WHERE session_id=? AND instr(data,?) AND instr(data,'"processID"') ORDER BY id`
	var calls []shellCall
	var data sql.RawBytes
	var decodeErr error
	err := db.ForEachRow(query, []any{sessionID, strconv.Quote(tool)}, []any{&data}, func() bool {
		var call shellCall
		decodeErr = cmp.Or(decodeRecord(data, &call), decodeErr)
		if call.Tool == tool {
			calls = append(calls, call)
		}
		return true
	})
	return calls, cmp.Or(err, decodeErr)
}
