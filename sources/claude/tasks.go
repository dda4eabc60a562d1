package claude

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"agentsview/report/harness"
	"agentsview/sources/inspect"
	"agentsview/sources/internal/disk"
)

// A taskFile is tasks/LIST/NUMBER.json. The task's text is deliberately not decoded.
type taskFile struct {
	Status string `json:"status"`
}

// readTasks counts the session's task files, which replace the todos of its transcript.
func readTasks(in *inspect.Inspection) {
	if !in.Requested[harness.Todos] {
		return
	}
	directory := filepath.Join(in.Home(), "tasks", strings.Map(sanitizeDirectoryRune, findTaskListName(in)))
	names, err := disk.ListNames(directory)
	if disk.IsNotExist(err) && in.Section(harness.Tools).Has("TaskCreate") {
		in.MarkPartial(harness.SomeDefinedExternally, harness.Todos) // a team's list, or one named by the environment of an exited process
	}
	in.FailUnlessMissing(directory, err, harness.Todos)
	names = slices.DeleteFunc(names, func(name string) bool { return filepath.Ext(name) != ".json" })
	slices.SortStableFunc(names, func(a, b string) int { return cmp.Compare(len(a), len(b)) }) // sorts 9 before 10
	var statuses []string
	for _, name := range names {
		path := filepath.Join(directory, name)
		task, err := decodeRewrittenFile[taskFile](path)
		if err != nil {
			in.FailUnlessMissing(path, err, harness.Todos)
			continue
		}
		statuses = append(statuses, task.Status)
	}
	if len(statuses) > 0 {
		in.CountTodos(statuses)
	}
}

// findTaskListName returns CLAUDE_CODE_TASK_LIST_ID, by default the session ID. Settings override the environment.
func findTaskListName(in *inspect.Inspection) string {
	list := in.Observation.Record.ID
	if in.Observation.PID != 0 {
		values, _ := in.Machine.Processes.Getenv(in.Observation.PID, "CLAUDE_CODE_TASK_LIST_ID") // empty on error
		list = cmp.Or(values[0], list)
	}
	for _, file := range readSettings(in) {
		list = cmp.Or(file.Env.TaskList, list)
	}
	return list
}

// sanitizeDirectoryRune replaces a character as Claude Code does.
func sanitizeDirectoryRune(r rune) rune {
	isAllowed := r == '_' || unicode.IsLetter(r) || unicode.IsDigit(r)
	if isAllowed && r <= unicode.MaxASCII {
		return r
	}
	return '-'
}
