// Package usage counts the tools, skills, files and tokens of one session for the harness summary,
// and reads the requests of all sessions for the usage report.
// Of tool arguments it reads only the names of skills, agents and files, and the statuses of todos.
package usage

import (
	"cmp"
	"context"
	"database/sql"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"agentsview/report/harness"
	"agentsview/sources/inspect"
	"agentsview/sources/internal/disk"
	"agentsview/sources/internal/jsondoc"
	"agentsview/sources/internal/sqlite"
	"agentsview/sources/opencode/internal/service"
	"agentsview/sources/opencode/internal/store"
	"agentsview/sources/opencode/internal/toolcall"
)

// A Scanner counts the usage of Inspection.Observation.
type Scanner struct {
	Inspection *inspect.Inspection
	Counter    *inspect.Counter
}

func listAffectedSections() []harness.SectionKey {
	return []harness.SectionKey{
		harness.Runtime, harness.Skills, harness.Subagents, harness.Tools, harness.Integrations, harness.MCP, harness.Files, harness.Todos,
	}
}

// ScanSession reads all messages from the database, or from client if there is none. client may be nil.
func (s *Scanner) ScanSession(ctx context.Context, client *service.Client) {
	record := s.Inspection.Observation.Record
	file, err := sqlite.FindDatabase(s.Inspection.Machine.Processes, record.File)
	if err == nil {
		err = file.Read(ctx, func(db *sqlite.DB) error {
			s.resetCounts() // Read retries after a concurrent write
			if record.Layout == store.V1Table {
				return cmp.Or(s.scanV1(db, record.ID), s.countRequests(db, SelectV1Steps(), record.ID))
			}
			return cmp.Or(s.scanV2(db, record.ID), s.countRequests(db, SelectV2Messages(), record.ID))
		})
	} else if client != nil {
		err = client.ForEachMessage(record.ID, func(kind string, message gjson.Result) {
			s.countV2Message(kind, message)
			s.Counter.AddRequest(parseRequest(message.Get("id").Str, message))
		})
	}
	if err != nil {
		s.Inspection.Fail(record.File, err, listAffectedSections()...)
	}
}

func (s *Scanner) resetCounts() {
	for _, key := range listAffectedSections() {
		for _, item := range s.Inspection.Section(key).Items {
			item.Uses = 0
			item.Added = 0
			item.Removed = 0
		}
	}
}

func (s *Scanner) scanV1(db *sqlite.DB, sessionID string) error {
	var data sql.RawBytes
	err := db.ForEachRow("SELECT data FROM part WHERE session_id=?", []any{sessionID}, []any{&data}, func() bool {
		s.countV1Part(gjson.ParseBytes(data))
		return true
	})
	if err != nil || !s.Inspection.Requested[harness.Todos] {
		return err
	}
	var status string
	var statuses []string
	err = db.ForEachRow("SELECT status FROM todo WHERE session_id=? ORDER BY position", []any{sessionID}, []any{&status}, func() bool {
		statuses = append(statuses, status)
		return true
	})
	s.Inspection.CountTodos(statuses)
	return err
}

func (s *Scanner) countV1Part(part gjson.Result) {
	switch part.Get("type").Str {
	case "tool":
		s.countToolCall(part.Get("tool").Str, part)
	case "subtask":
		s.Counter.AddSubagentUse(part.Get("agent").Str)
	case "patch":
		s.countChangedFiles(part.Get("files"), s.Inspection.Directory)
	}
}

func (s *Scanner) scanV2(db *sqlite.DB, sessionID string) error {
	const query = "SELECT type,data FROM session_message WHERE session_id=? ORDER BY seq"
	var kind string
	var data sql.RawBytes
	return db.ForEachRow(query, []any{sessionID}, []any{&kind, &data}, func() bool {
		s.countV2Message(kind, gjson.ParseBytes(data))
		return true
	})
}

// countV2Message makes a single pass, because message may contain megabytes of tool output.
func (s *Scanner) countV2Message(kind string, message gjson.Result) {
	for key, value := range message.All() {
		switch kind + "." + key.Str {
		case "skill.skill":
			s.Counter.AddSkillUse(value.Str)
		case "user.skills":
			for _, skill := range jsondoc.ListStrings(value.Get("#.id")) {
				s.Counter.AddSkillUse(skill)
			}
		case "assistant.snapshot":
			s.countChangedFiles(value.Get("files"), s.Inspection.Workspace())
		case "assistant.content":
			for _, part := range value.Array() {
				if part.Get("type").Str == "tool" {
					s.countToolCall(part.Get("name").Str, part)
				}
			}
		}
	}
}

// SumContextTokens returns the size of a model request from its "tokens" object.
func SumContextTokens(tokens gjson.Result) int64 {
	return tokens.Get("input").Int() + tokens.Get("cache.read").Int() + tokens.Get("cache.write").Int()
}

func (s *Scanner) countToolCall(tool string, part gjson.Result) {
	s.Counter.AddToolCall(tool)
	getState := func(path string) gjson.Result { return part.Get("state." + path) }
	switch {
	case tool == "skill":
		s.Counter.AddSkillUse(cmp.Or(getState("input.id").Str, getState("input.name").Str))
	case tool == "subagent", tool == "task":
		s.Counter.AddSubagentUse(cmp.Or(getState("input.agent").Str, getState("input.subagent_type").Str))
	case tool == "todowrite":
		todos := getState("metadata.todos")
		if todos.IsArray() {
			s.Inspection.CountTodos(jsondoc.ListStrings(todos.Get("#.status")))
		}
	case tool == "execute":
		for _, nestedTool := range jsondoc.ListStrings(getState("metadata.toolCalls.#.tool")) {
			s.countMCPCall(nestedTool, ".")
		}
	case toolcall.IsFileEdit(tool):
		if s.Inspection.Requested[harness.Files] && getState("status").Str == "completed" {
			s.countEdit(tool, part.Get("state"))
		}
	default:
		s.countMCPCall(tool, "_")
	}
}

// countMCPCall counts tool for each listed server whose name, followed by separator, is a prefix of it.
func (s *Scanner) countMCPCall(tool, separator string) {
	for _, server := range s.Inspection.Section(harness.MCP).Items {
		if strings.HasPrefix(tool, server.Name.String()+separator) {
			server.Uses++
		}
	}
}

func (s *Scanner) countEdit(tool string, state gjson.Result) {
	changes := slices.Concat(state.Get("metadata.files").Array(), state.Get("metadata.filediff").Array())
	for _, change := range changes {
		path := cmp.Or(change.Get("filePath").Str, change.Get("file").Str)
		s.countChangedFile(s.Inspection.Directory, path, int(change.Get("additions").Int()), int(change.Get("deletions").Int()))
	}
	if len(changes) > 0 {
		return
	}
	input := state.Get("input")
	addedLines := 0
	// V2 records only in the result text that a write created its file.
	isNewFile := state.Get("metadata.exists").Type == gjson.False || strings.HasPrefix(state.Get("content.0.text").Str, "Created file")
	if tool == "write" && isNewFile {
		addedLines = jsondoc.CountLines(input, "content")
	}
	s.countChangedFile(s.Inspection.Directory, toolcall.GetPath(input), addedLines, 0)
}

func (s *Scanner) countChangedFiles(paths gjson.Result, baseDirectory string) {
	for _, path := range jsondoc.ListStrings(paths) {
		s.countChangedFile(baseDirectory, path, 0, 0)
	}
}

func (s *Scanner) countChangedFile(baseDirectory, path string, addedLines, removedLines int) {
	if path == "" || !s.Inspection.Requested[harness.Files] {
		return
	}
	file := s.Counter.AddFileEdit(disk.ResolvePath(baseDirectory, path))
	file.Added += addedLines
	file.Removed += removedLines
}
