// Package toolcall interprets the tool calls that V1 and V2 record in the same format.
package toolcall

import (
	"cmp"

	"github.com/tidwall/gjson"

	"agentsview/report"
)

// IsShell reports whether tool runs a foreground shell command.
func IsShell(tool string) bool { return tool == "shell" || tool == "bash" }

// IsFileEdit reports whether tool writes files.
func IsFileEdit(tool string) bool {
	return tool == "edit" || tool == "write" || tool == "patch" || tool == "apply_patch"
}

// GetPath returns the file argument of an edit, whose key differs between V1 and V2.
func GetPath(input gjson.Result) string {
	return cmp.Or(input.Get("path").Str, input.Get("filePath").Str)
}

// Summarize returns the tool with its command or files. The model writes input, so it may have any structure.
func Summarize(tool string, input gjson.Result) report.ToolUse {
	switch {
	case IsShell(tool):
		return report.NewShellUse(tool, input.Get("command").Str, input.Get("description").Str)
	case !IsFileEdit(tool):
		return report.NewToolUse(tool, "")
	case GetPath(input) != "":
		return report.NewFileUse(tool, GetPath(input))
	}
	return report.NewFileUse(tool, report.ListPatchedFiles(input.Get("patchText").Str)...)
}
