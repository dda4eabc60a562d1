package report

import (
	"strings"

	"agentsview/report/redact"
)

// maxPatchBytes is how much of a patch is searched for the names of its files.
const maxPatchBytes = 1 << 20

// A ToolUse names a tool and what it acts on.
type ToolUse struct {
	Tool        redact.Name
	Command     redact.Text   // for a shell tool; built by redact.SummarizeCommand
	Script      redact.Script // the entire command
	Description redact.Text   // the purpose of the command, in the words of the agent
	File        redact.Path   // the first that the tool writes
	MoreFiles   bool
}

// NewToolUse returns a ToolUse. The command is empty for a tool that runs none.
func NewToolUse(tool, command string) ToolUse {
	return ToolUse{Tool: redact.NewName(tool), Command: redact.SummarizeCommand(command), Script: redact.NewScript(command)}
}

// NewShellUse is for a tool that runs a command. The description may be empty.
func NewShellUse(tool, command, description string) ToolUse {
	use := NewToolUse(tool, command)
	use.Description = redact.NewText(description)
	return use
}

// NewFileUse is for a tool that writes or edits files.
func NewFileUse(tool string, files ...string) ToolUse {
	use := ToolUse{Tool: redact.NewName(tool), MoreFiles: len(files) > 1}
	if len(files) > 0 {
		use.File = redact.NewPath(redact.Truncate(files[0], redact.MaxInputBytes))
	}
	return use
}

// RedactTarget returns the programs or the file, as the policy allows.
func (u ToolUse) RedactTarget(p redact.Privacy) string {
	switch {
	case p.HideText:
		return ""
	case u.File.IsEmpty():
		return u.Command.Redact(p)
	case u.MoreFiles:
		return u.File.Redact(p) + ", …"
	}
	return u.File.Redact(p)
}

// ListPatchedFiles returns the files that a patch in the format of apply_patch names.
func ListPatchedFiles(patch string) []string {
	var files []string
	for line := range strings.Lines(redact.Truncate(patch, maxPatchBytes)) {
		header, file, _ := strings.Cut(line, ": ")
		switch header {
		case "*** Add File", "*** Update File", "*** Delete File":
			files = append(files, strings.TrimSpace(file))
		}
	}
	return files
}
