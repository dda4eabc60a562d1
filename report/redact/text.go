// Package redact defines the types that hold untrusted text. Their constructors mask secrets and remove
// control characters, and their contents are unexported, so printing a Text, Path or Reply requires a Privacy.
package redact

import (
	"strings"
	"uuid"

	"agentsview/report/redact/internal/markdown"
	"agentsview/report/redact/internal/plaintext"
	"agentsview/report/redact/internal/secret"
	"agentsview/report/redact/internal/shell"
)

const (
	// MaxNameBytes is the maximum length of a Name.
	MaxNameBytes = 96
	// MaxInputBytes is the length of the prefix that NewText and NewName read.
	MaxInputBytes = plaintext.MaxInputBytes
)

// A Text is untrusted prose, such as a title: one line, without control characters and with secrets masked.
type Text struct{ sanitized string }

// NewText sanitizes raw and truncates it to 2,000 bytes.
func NewText(raw string) Text { return Text{sanitize(raw)} }

// IsEmpty reports whether the text is empty.
func (t Text) IsEmpty() bool { return t.sanitized == "" }

// ContainsFold reports whether the text is not empty and contains substring, ignoring case.
func (t Text) ContainsFold(substring string) bool { return containsFold(t.sanitized, substring) }

// EqualFold reports whether the text equals other, ignoring case.
func (t Text) EqualFold(other string) bool { return strings.EqualFold(t.sanitized, other) }

func containsFold(text, substring string) bool {
	return text != "" && strings.Contains(strings.ToLower(text), strings.ToLower(substring))
}

// AppendLevel returns "t > inner", or only the one that is not empty.
func (t Text) AppendLevel(inner Text) Text {
	if t.IsEmpty() || inner.IsEmpty() {
		return Text{t.sanitized + inner.sanitized}
	}
	return Text{t.sanitized + " > " + inner.sanitized}
}

// Redact returns the text with p.Paths applied, or "" if p.HideText is set.
func (t Text) Redact(p Privacy) string {
	if p.HideText {
		return ""
	}
	return p.redactPaths(t.sanitized)
}

// RedactPrefix is Redact, truncated to limit bytes with an ellipsis.
func (t Text) RedactPrefix(p Privacy, limit int) string {
	return plaintext.Ellipsize(t.Redact(p), limit)
}

// ApplyPrivacy calls Redact on each of texts.
func ApplyPrivacy(texts []Text, p Privacy) []string {
	output := make([]string, len(texts))
	for i, t := range texts {
		output[i] = t.Redact(p)
	}
	return output
}

// A Name is the untrusted name of a skill, agent, tool, server or model. It is printed under every Privacy.
type Name struct{ sanitized string }

// NewName sanitizes raw, shortens its paths and truncates it to MaxNameBytes.
func NewName(raw string) Name {
	return Name{plaintext.Ellipsize(Privacy{}.redactPaths(sanitize(raw)), MaxNameBytes)}
}

// IsEmpty reports whether the name is empty.
func (n Name) IsEmpty() bool { return n.sanitized == "" }

func (n Name) String() string { return n.sanitized }

// Redact is String for a name that may be a path. With PathsHidden it also hides the base name.
func (n Name) Redact(p Privacy) string {
	if p.Paths == PathsHidden {
		return p.redactPaths(n.sanitized)
	}
	return n.sanitized
}

func sanitize(raw string) string {
	// Lines are joined after masking, which needs them to parse YAML and tables.
	text := plaintext.RemoveInvisible(plaintext.Truncate(raw, MaxInputBytes))
	if len(raw) > MaxInputBytes {
		// A truncated secret may no longer be recognized, so the last word is dropped.
		space := strings.LastIndexAny(text, " \n")
		if space >= 0 {
			text = text[:space]
		}
	}
	// Clone avoids retaining the buffer of raw.
	return strings.Clone(plaintext.Ellipsize(plaintext.ToSingleLine(secret.Mask(text)), plaintext.MaxOutputBytes))
}

// Truncate returns the longest prefix of text that has at most limit bytes and ends at a rune boundary.
func Truncate(text string, limit int) string { return plaintext.Truncate(text, limit) }

// SummarizeCommand returns the programs that a shell script runs, such as "rm, git push".
// It omits their arguments, and is empty if script does not parse.
func SummarizeCommand(script string) Text { return Text{shell.Summarize(script)} }

// SummarizeCommands returns one summary for all the scripts of a request.
func SummarizeCommands(scripts []string) Text { return Text{shell.Summarize(scripts...)} }

// SummarizeArgv is SummarizeCommand for an argument list.
func SummarizeArgv(argv []string) Text { return Text{shell.SummarizeArgv(argv)} }

// ParseCommandSummary accepts a summary from a remote host. Any other input is summarized as a script.
func ParseCommandSummary(summary string) Text { return Text{shell.ParseSummary(summary)} }

// A Reply is an agent's latest message without Markdown.
type Reply struct {
	start, question Text
	body            string
}

// NewReply sanitizes a message written in Markdown.
func NewReply(source string) Reply {
	parsed := markdown.ParseReply(source)
	return Reply{start: Text{parsed.Start}, question: Text{parsed.Question}, body: parsed.Body}
}

// WithoutBody returns a reply for which Redact returns "". Its summary is unchanged.
func (r Reply) WithoutBody() Reply { return Reply{start: r.start, question: r.question} }

// HasQuestion reports whether the reply closes with a question.
func (r Reply) HasQuestion() bool { return !r.question.IsEmpty() }

// NewQuestion sanitizes the Markdown of a question that an agent asks with a tool.
func NewQuestion(source string) Text { return Text{markdown.ToPlainText(source)} }

// IsEmpty reports whether the reply has no text.
func (r Reply) IsEmpty() bool { return r.start.IsEmpty() && r.question.IsEmpty() }

// Redact returns the paragraphs and lists of the reply, redacted by p. A long reply lacks its middle.
func (r Reply) Redact(p Privacy) string { return p.redactLines(r.body) }

// Summarize returns the closing question, or else at most limit bytes of the start.
func (r Reply) Summarize(p Privacy, limit int) string {
	if !r.question.IsEmpty() {
		return r.question.Redact(p)
	}
	return r.start.RedactPrefix(p, limit)
}

const maxIDBytes = 128

// SanitizeID masks secrets in raw and replaces every character that no agent uses in an id.
func SanitizeID(raw string) string {
	parsed, err := uuid.Parse(raw)
	if err == nil && parsed.String() == raw {
		return strings.Clone(raw) // the usual form, which is never masked; a history has thousands
	}
	id := strings.Map(func(r rune) rune {
		if plaintext.IsAlphanumeric(r) || strings.ContainsRune("_-.:@", r) {
			return r
		}
		return '_'
	}, secret.Mask(plaintext.Truncate(raw, maxIDBytes)))
	// The agent's resume command would parse a leading dash as an option.
	return strings.Clone(strings.TrimLeft(id, "-"))
}

// IsAlphanumeric reports whether r is an ASCII letter or digit.
func IsAlphanumeric(r rune) bool { return plaintext.IsAlphanumeric(r) }
