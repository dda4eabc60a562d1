package markdown

import (
	"strings"

	"agentsview/report/redact/internal/plaintext"
	"agentsview/report/redact/internal/secret"
)

// A body longer than maxBodyBytes keeps bodyStartBytes of its start. The rest is for its end, which has the conclusion.
const (
	maxBodyBytes   = 4000
	bodyStartBytes = 800
	omissionMark   = "\n\n…\n\n"
)

// renderBlocks returns one line for each block from the offset earliest, and a blank line between paragraphs.
func (d *document) renderBlocks(earliest int) string {
	var output strings.Builder
	previous := ""
	for _, b := range d.blocks {
		if b.to <= earliest {
			continue
		}
		text := d.renderRange(max(b.from, earliest), b.to)
		continuesSecret := text == secret.Placeholder && previous == text
		if text == "" || continuesSecret {
			continue
		}
		if b.startsParagraph {
			output.WriteByte('\n')
		}
		output.WriteString(b.prefix + text + "\n")
		previous = text
	}
	return strings.Trim(output.String(), "\n")
}

// joinStartAndEnd returns a prefix of start and a suffix of end. Both must already be masked.
func joinStartAndEnd(start, end string) string {
	const endBytes = maxBodyBytes - bodyStartBytes - len(omissionMark)
	start = plaintext.TruncateAtWord(start, bodyStartBytes)
	if len(end) > endBytes {
		end = skipPartialLine(strings.ToValidUTF8(end[len(end)-endBytes:], ""))
	}
	return strings.TrimSpace(strings.TrimSpace(start) + omissionMark + end)
}

// skipPartialLine removes the first line of text if it is short, or else the first word, which may be part of a path.
func skipPartialLine(text string) string {
	const maxSkippedBytes = 400
	line, rest, hasRest := strings.Cut(text, "\n")
	if hasRest && len(line) <= maxSkippedBytes {
		return strings.TrimLeft(rest, "\n")
	}
	return strings.TrimSpace(strings.TrimLeftFunc(text, plaintext.IsGraphicASCII))
}

// formatItemMarker returns the number or the bullet of a list item, and its checkbox, from the markup before its text.
func formatItemMarker(markup string) string {
	marker := strings.TrimLeft(markup, "> ")
	if strings.ContainsAny(marker[:1], "*+") {
		return "-" + marker[1:]
	}
	return marker
}
