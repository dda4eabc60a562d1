package sourcetest

import (
	"cmp"
	"database/sql"
	"fmt"
	"os"
	"path/filepath"
	"time"

	_ "modernc.org/sqlite" // the driver
)

// The tables of OpenCode 1.19.5 and 2.2.5, with only the columns that agentsview reads.
const (
	sessionColumns = `id text PRIMARY KEY, parent_id text, directory text NOT NULL, title text, version text NOT NULL,
		cost real DEFAULT 0 NOT NULL, agent text, model text, time_created integer NOT NULL, time_updated integer NOT NULL, time_archived integer`
	v1Schema = `CREATE TABLE IF NOT EXISTS session (` + sessionColumns + `);
		CREATE TABLE IF NOT EXISTS message (id text PRIMARY KEY, session_id text, time_created integer, data text);
		CREATE INDEX IF NOT EXISTS message_idx ON message (session_id, time_created, id);
		CREATE TABLE IF NOT EXISTS part (id text PRIMARY KEY, message_id text, session_id text, data text);
		CREATE INDEX IF NOT EXISTS part_message_idx ON part (message_id, id);
		CREATE INDEX IF NOT EXISTS part_session_idx ON part (session_id);
		CREATE TABLE IF NOT EXISTS todo (session_id text, content text, status text, position integer, PRIMARY KEY (session_id, position))`
	v2Schema = `CREATE TABLE IF NOT EXISTS session_v2 (` + sessionColumns + `,
		time_busy integer, time_idle integer, idle_outcome text, time_suspended integer, resume_attempts integer);
		CREATE INDEX IF NOT EXISTS session_v2_parent_idx ON session_v2 (parent_id);
		CREATE INDEX IF NOT EXISTS session_v2_suspended_idx ON session_v2 (time_suspended) WHERE time_suspended IS NOT NULL;
		CREATE TABLE IF NOT EXISTS session_message (id text PRIMARY KEY, session_id text, type text, seq integer, time_created integer, data text);
		CREATE UNIQUE INDEX IF NOT EXISTS session_message_idx ON session_message (session_id, seq)`
)

// An OpenCodeDB is an open, writable database in WAL mode.
type OpenCodeDB struct {
	*sql.DB
	Path        string
	program     string // "opencode", or a fork
	home        *Home
	created     map[string]bool   // by table
	lastPrompt  map[string]string // by V1 session
	hasTimedIDs bool
}

// NewOpenCodeDB opens or creates a database. name is relative to OpenCode's data directory.
func (h *Home) NewOpenCodeDB(name string) *OpenCodeDB {
	h.t.Helper()
	return h.openDatabase("opencode", name)
}

func (h *Home) openDatabase(program, name string) *OpenCodeDB {
	h.t.Helper()
	path := filepath.Join(h.MakeDirectory(".local/share/"+program), name)
	h.MakeDirectory(filepath.Dir(path))
	db, err := sql.Open("sqlite", "file:"+path+"?_pragma=journal_mode(wal)&_pragma=synchronous(off)")
	h.AssertNoError(err)
	db.SetMaxOpenConns(1)
	h.t.Cleanup(func() { _ = db.Close() })
	d := &OpenCodeDB{DB: db, Path: path, program: program, home: h, created: map[string]bool{}, lastPrompt: map[string]string{}}
	d.MustExec("CREATE TABLE IF NOT EXISTS project (id text); CREATE TABLE IF NOT EXISTS credential AS SELECT '" + Secret + "' AS value")
	return d
}

// MustExec executes statement, and fails the test on an error.
func (d *OpenCodeDB) MustExec(statement string, args ...any) {
	d.home.t.Helper()
	_, err := d.Exec(statement, args...)
	d.home.AssertNoError(err)
}

// An OpenCodeSession describes a V1 or V2 session.
type OpenCodeSession struct {
	ID, Title, Parent, Directory string
	Age                          time.Duration
	Archived                     bool
	Messages                     []Fields // oldest first; V2's have a "type", and V1's may have "parts"

	// V2 only.
	Outcome string
	Claimed bool // a turn has started and has no recorded end
}

func newNullable[T comparable](value T, present bool) sql.Null[T] {
	return sql.Null[T]{V: value, Valid: present}
}

func (d *OpenCodeDB) insertSession(table, schema, version string, s *OpenCodeSession) (timestamp int64) {
	d.home.t.Helper()
	if !d.created[table] {
		d.MustExec(schema)
		d.created[table] = true
	}
	s.ID = cmp.Or(s.ID, fmt.Sprintf("ses_%09xffeJ0DKE7wYctH7Iu", 0xd2895c02e-d.home.nextSerial()))
	timestamp = time.Now().Add(-s.Age).UnixMilli()
	d.MustExec("INSERT INTO "+table+" (id,parent_id,directory,title,version,cost,time_created,time_updated,time_archived) VALUES (?,?,?,?,?,0.25,?,?,?)",
		s.ID, newNullable(s.Parent, s.Parent != ""), d.home.MakeDirectory(cmp.Or(s.Directory, "app")), s.Title, version, timestamp, timestamp, newNullable(timestamp, s.Archived))
	return timestamp
}

// AddV2 stores a V2 session and returns its id.
func (d *OpenCodeDB) AddV2(s OpenCodeSession) string {
	d.home.t.Helper()
	timestamp := d.insertSession("session_v2", v2Schema, "2.2.5", &s)
	d.MustExec("UPDATE session_v2 SET idle_outcome=?, time_idle=?, time_busy=?3, time_suspended=?3 WHERE id=?4",
		newNullable(s.Outcome, s.Outcome != ""), newNullable(timestamp-1, s.Outcome != ""), newNullable(timestamp, s.Claimed), s.ID)
	for seq, message := range s.Messages {
		d.MustExec("INSERT INTO session_message (id,session_id,type,seq,time_created,data) VALUES (?,?,?,?,?,?)",
			d.newID("msg", time.UnixMilli(timestamp)), s.ID, message["type"], seq, timestamp,
			Fields{"time": Fields{"created": timestamp}}.With(message).With(Fields{"type": nil}).String())
	}
	return s.ID
}

// V2Reply returns a V2 assistant message.
func V2Reply(content ...Fields) Fields {
	return Fields{
		"type": "assistant", "agent": "build", "model": Fields{"id": "large", "providerID": "acme"}, "content": content,
		"tokens": Fields{"input": 1200, "output": 40, "cache": Fields{"read": 300}},
	}
}

// TextPart returns a text part of a V1 or V2 message.
func TextPart(text string) Fields { return Fields{"type": "text", "text": text} }

// ToolPart returns a tool call part of a V1 or V2 message.
func ToolPart(name, status string, input, metadata Fields) Fields {
	state := Fields{"status": status, "input": input, "output": Secret, "time": Fields{"start": time.Now().UnixMilli()}}
	if metadata != nil {
		state["metadata"] = metadata
	}
	return Fields{"type": "tool", "name": name, "tool": name, "state": state}
}

// V1Reply returns a V1 assistant message, which is incomplete if finish is empty.
func V1Reply(finish string, parts ...Fields) Fields {
	return Fields{
		"role": "assistant", "agent": "build", "providerID": "acme", "modelID": "large", "finish": finish,
		"tokens": Fields{"input": 1200}, "parts": append([]Fields{{"type": "step-start"}}, parts...),
	}
}

// AddV1 stores a V1 session and returns its id.
func (d *OpenCodeDB) AddV1(s OpenCodeSession) string {
	d.home.t.Helper()
	updated := d.insertSession("session", v1Schema, "1.19.5", &s)
	for index, message := range s.Messages {
		timestamp := time.UnixMilli(updated - int64(len(s.Messages)-index))
		d.AddV1Message(s.ID, timestamp, message)
	}
	return s.ID
}

// AddV1Message stores a message and its "parts". The parent of an assistant message is the session's last prompt.
func (d *OpenCodeDB) AddV1Message(session string, timestamp time.Time, message Fields) {
	d.home.t.Helper()
	id := d.newID("msg", timestamp)
	times := Fields{"created": timestamp.UnixMilli()}
	stored := Fields{"time": times}
	if message["role"] == "user" {
		d.lastPrompt[session] = id
	} else {
		stored["parentID"] = d.lastPrompt[session]
		if message["finish"] != "" {
			times["completed"] = timestamp.UnixMilli()
		}
	}
	stored = stored.With(message).With(Fields{"parts": nil})
	d.MustExec("INSERT INTO message (id,session_id,time_created,data) VALUES (?,?,?,?)", id, session, timestamp.UnixMilli(), stored.String())
	parts, _ := message["parts"].([]Fields)
	for _, part := range parts {
		d.MustExec("INSERT INTO part (id,message_id,session_id,data) VALUES (?,?,?,?)", d.newID("prt", timestamp), id, session, part.String())
	}
}

// OpenCodeLogPath is the log that all V1 processes share.
const OpenCodeLogPath = ".local/share/opencode/log/opencode.log"

// LogPath returns the path of the shared log, relative to the home. Forks use the same file name.
func (d *OpenCodeDB) LogPath() string { return ".local/share/" + d.program + "/log/opencode.log" }

func formatLogLine(run, rest string) string {
	return "timestamp=" + time.Now().UTC().Format("2006-01-02T15:04:05.000Z") + " level=INFO run=" + run + " " + rest
}

// SpawnV1Host starts a V1 process that has the database open and has written a log line with the ID run.
func (d *OpenCodeDB) SpawnV1Host(run, directory string, args ...string) *Process {
	d.home.t.Helper()
	log := d.home.openForAppend(d.home.Path(d.LogPath()))
	_, err := log.WriteString(formatLogLine(run, `message="creating instance"`) + "\n")
	d.home.AssertNoError(err)
	// The child opens the database, because closing a descriptor in this process would release the writer's locks.
	return d.home.Spawn(SpawnOptions{Name: d.program, Args: args, Directory: directory, InheritedFiles: []*os.File{log}, ReadPath: d.Path})
}

// LogStep logs that run started a step of session.
func (d *OpenCodeDB) LogStep(run, session string) {
	d.home.Append(d.LogPath(), formatLogLine(run, "message=loop session.id="+session+" step=0"))
}

// LogRequest logs a permission request of run.
func (d *OpenCodeDB) LogRequest(run string) {
	d.home.Append(d.LogPath(), formatLogLine(run, "message=asking id=per_1 permission=bash patterns="+Secret))
}

// The complete tables and indexes of OpenCode 1.19.5 and 2.2.5, because row width and indexes determine the
// cost of a query. Columns that agentsview does not read default to a typical value.
const (
	fullProjectColumns = `project_id text NOT NULL DEFAULT '4b0ea68d7af9a6031a7ffda7ad66e0cb83315750', workspace_id text, parent_id text`
	fullSessionColumns = `slug text NOT NULL DEFAULT 'quiet-harbor', directory text NOT NULL, path text, title text, version text NOT NULL,
		share_url text, summary_additions integer, summary_deletions integer, summary_files integer, summary_diffs text, metadata text,
		cost real NOT NULL DEFAULT 0, tokens_input integer NOT NULL DEFAULT 48000, tokens_output integer NOT NULL DEFAULT 2100,
		tokens_reasoning integer NOT NULL DEFAULT 0, tokens_cache_read integer NOT NULL DEFAULT 310000,
		tokens_cache_write integer NOT NULL DEFAULT 0, revert text, permission text, agent text DEFAULT 'build',
		model text DEFAULT '{"id":"large","providerID":"acme"}', time_created integer NOT NULL, time_updated integer NOT NULL`
	fullTimeColumns = `time_created integer NOT NULL DEFAULT 1798000000000, time_updated integer NOT NULL DEFAULT 1798000000000`
	fullV1Schema    = `CREATE TABLE session (id text PRIMARY KEY, ` + fullProjectColumns + `, ` + fullSessionColumns + `,
			time_compacting integer, time_archived integer);
		CREATE INDEX session_project_idx ON session (project_id);
		CREATE INDEX session_workspace_idx ON session (workspace_id);
		CREATE INDEX session_parent_idx ON session (parent_id);
		CREATE TABLE message (id text PRIMARY KEY, session_id text NOT NULL, ` + fullTimeColumns + `, data text NOT NULL);
		CREATE INDEX message_session_time_created_id_idx ON message (session_id, time_created, id);
		CREATE TABLE part (id text PRIMARY KEY, message_id text NOT NULL, session_id text NOT NULL, ` + fullTimeColumns + `, data text NOT NULL);
		CREATE INDEX part_message_id_id_idx ON part (message_id, id);
		CREATE INDEX part_session_idx ON part (session_id);
		CREATE TABLE todo (session_id text NOT NULL, content text NOT NULL, status text NOT NULL, priority text NOT NULL,
			position integer NOT NULL, ` + fullTimeColumns + `, PRIMARY KEY (session_id, position));
		CREATE INDEX todo_session_idx ON todo (session_id)`
	fullV2Schema = `CREATE TABLE session_v2 (id text PRIMARY KEY, ` + fullProjectColumns + `, fork_session_id text, fork_boundary text, ` + fullSessionColumns + `,
			time_busy integer, time_idle integer, time_viewed integer, idle_outcome text, time_compacting integer, time_archived integer,
			time_suspended integer, resume_attempts integer NOT NULL DEFAULT 0);
		CREATE INDEX session_v2_project_idx ON session_v2 (project_id);
		CREATE INDEX session_v2_workspace_idx ON session_v2 (workspace_id);
		CREATE INDEX session_v2_parent_idx ON session_v2 (parent_id);
		CREATE INDEX session_v2_time_suspended_idx ON session_v2 (time_suspended) WHERE time_suspended IS NOT NULL;
		CREATE TABLE session_message (id text PRIMARY KEY, session_id text NOT NULL, type text NOT NULL, seq integer NOT NULL,
			` + fullTimeColumns + `, data text NOT NULL);
		CREATE UNIQUE INDEX session_message_session_seq_idx ON session_message (session_id, seq);
		CREATE INDEX session_message_session_type_seq_idx ON session_message (session_id, type, seq);
		CREATE INDEX session_message_session_time_created_id_idx ON session_message (session_id, time_created, id);
		CREATE INDEX session_message_time_created_idx ON session_message (time_created)`
)

// createFullSchema creates the complete tables in an empty database, and enables IDs with timestamps.
func (d *OpenCodeDB) createFullSchema() {
	d.MustExec("PRAGMA cache_size=-65536")
	d.MustExec(fullV1Schema)
	d.created["session"] = true
	if d.program == "opencode" {
		d.MustExec(fullV2Schema)
		d.created["session_v2"] = true
	}
	d.hasTimedIDs = true
}

// newID returns a row ID. OpenCode's IDs start with 48 bits of timestamp and counter, inverted for a session.
func (d *OpenCodeDB) newID(prefix string, timestamp time.Time) string {
	serial := d.home.nextSerial()
	if !d.hasTimedIDs {
		return fmt.Sprintf("%s_%09d", prefix, serial)
	}
	stamp := timestamp.UnixMilli()<<12 + 1
	if prefix == "ses" {
		stamp = ^stamp
	}
	return fmt.Sprintf("%s_%012xJ0DKE%09d", prefix, stamp&(1<<48-1), serial)
}

// newTimedSession returns a session whose ID encodes its creation time.
func (d *OpenCodeDB) newTimedSession(title string, age time.Duration, messages ...Fields) OpenCodeSession {
	return OpenCodeSession{ID: d.newID("ses", time.Now().Add(-age)), Title: title, Age: age, Messages: messages}
}
