package redact

import (
	"strings"

	"agentsview/report/redact/internal/plaintext"
	"agentsview/report/redact/internal/secret"
)

// A CommandPolicy selects how much of a command the detail views print. Empty means CommandsPrograms.
type CommandPolicy string

// The command policies.
const (
	CommandsPrograms CommandPolicy = "programs"
	CommandsFull     CommandPolicy = "full"
)

// A Script is the text of a shell command, with its line breaks and with secrets masked.
type Script struct{ masked string }

// NewScript sanitizes raw. An ellipsis replaces the part after MaxInputBytes.
func NewScript(raw string) Script {
	masked := strings.TrimSpace(secret.Mask(plaintext.TruncateAtWord(raw, MaxInputBytes)))
	if len(raw) > MaxInputBytes {
		masked += " …"
	}
	return Script{strings.Clone(masked)}
}

// Redact returns "" unless p.Commands is CommandsFull and p shows text.
func (s Script) Redact(p Privacy) string {
	if p.Commands != CommandsFull {
		return ""
	}
	return p.redactLines(s.masked)
}

// redactLines is Text.Redact for text with line breaks. It preserves indentation.
func (p Privacy) redactLines(text string) string {
	if p.HideText {
		return ""
	}
	lines := strings.Split(text, "\n")
	for i, line := range lines {
		content := strings.TrimLeft(line, " ")
		indent := line[:len(line)-len(content)]
		lines[i] = indent + p.redactPaths(plaintext.ToSingleLine(content))
	}
	return strings.Join(lines, "\n")
}
