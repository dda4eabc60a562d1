// Package markdown converts Markdown to plain text with secrets masked,
// and extracts the question that ends a message.
package markdown

import (
	"iter"
	"slices"
	"strings"

	"agentsview/report/redact/internal/plaintext"
	"agentsview/report/redact/internal/secret"
)

// maxTailBytes is the length of the suffix that is parsed for the end of a reply. Most of it is context for
// recognizing a secret in that end.
const maxTailBytes = 64 << 10

// ToPlainText returns the start of markdown, at most plaintext.MaxOutputBytes long.
func ToPlainText(markdown string) string {
	head := parseHead(markdown)
	return head.renderLine(0, len(head.text))
}

// A Reply is a message as plain text.
type Reply struct {
	Start    string // the result of ToPlainText
	Question string // the closing question, or ""
	Body     string // with paragraphs and lists, at most maxBodyBytes long
}

// ParseReply parses a bounded prefix and suffix of markdown.
func ParseReply(markdown string) Reply {
	if len(markdown) <= maxTailBytes {
		whole := parseMarkdown(markdown, "")
		body := whole.renderBlocks(0)
		if len(body) > maxBodyBytes {
			body = joinStartAndEnd(body, body)
		}
		return Reply{Start: whole.renderLine(0, len(whole.text)), Question: whole.findClosingQuestion(0), Body: body}
	}
	head, tail := parseHead(markdown), parseTail(markdown)
	// The start of the tail lacks the context that identifies a secret, so it is never returned.
	const earliest = plaintext.MaxInputBytes
	return Reply{
		Start:    head.renderLine(0, len(head.text)),
		Question: tail.findClosingQuestion(earliest),
		Body:     joinStartAndEnd(head.renderBlocks(0), tail.renderBlocks(earliest)),
	}
}

func parseHead(markdown string) *document {
	start := plaintext.Truncate(markdown, plaintext.MaxInputBytes)
	lastSpace := strings.LastIndexAny(start, " \t\n")
	// A truncated secret may no longer be recognized, so the last word is dropped.
	if len(start) < len(markdown) && lastSpace >= plaintext.MaxOutputBytes {
		start = start[:lastSpace]
	} else if len(start) < len(markdown) {
		start = strings.TrimRightFunc(start, plaintext.IsGraphicASCII) + "…"
	}
	return parseMarkdown(start, "")
}

func parseTail(markdown string) *document {
	skipped := plaintext.Truncate(markdown, len(markdown)-maxTailBytes)
	fence := ""
	for line := range strings.Lines(skipped) {
		fence = updateFence(strings.TrimSpace(line), fence)
	}
	return parseMarkdown(markdown[len(skipped):], fence)
}

// A document is Markdown with flags for each byte. Markup is flagged instead of removed, so that secrets can
// be detected both with and without it.
type document struct {
	text      string // sanitized lines, each followed by a space
	flags     []byteFlags
	blocks    []block
	hasSecret bool // secretByte is set on some byte
}

// byteFlags classifies one byte of a document.
type byteFlags uint8

const (
	markupByte    byteFlags = 1 << iota // omitted from the output
	separatorByte                       // rendered as a space
	codeByte
	secretByte
)

func (d *document) setFlags(from, to int, flags byteFlags) {
	for offset := from; offset < to; offset++ {
		d.flags[offset] |= flags
	}
}

// An excerpt is a subsequence of the bytes of a document.
type excerpt struct {
	text    string
	offsets []int // the document offset of each byte of text
}

// listIdentityOffsets returns the offset of each byte of the document.
func (d *document) listIdentityOffsets() []int {
	offsets := make([]int, len(d.text))
	for offset := range offsets {
		offsets[offset] = offset
	}
	return offsets
}

// scanVisibleBytes yields the offsets and the bytes in [from, to), without markup and with runs of spaces collapsed.
func (d *document) scanVisibleBytes(from, to int) iter.Seq2[int, byte] {
	return func(yield func(int, byte) bool) {
		last := byte(' ')
		for offset := from; offset < to; offset++ {
			char := d.text[offset]
			if d.flags[offset]&separatorByte != 0 {
				char = ' '
			}
			repeatsSpace := char == ' ' && last == ' '
			if repeatsSpace || d.flags[offset]&markupByte != 0 {
				continue
			}
			if !yield(offset, char) {
				return
			}
			last = char
		}
	}
}

// getVisibleText is stripMarkup without the offsets, which take eight times the memory of the text.
func (d *document) getVisibleText(from, to int) string {
	var text strings.Builder
	text.Grow(to - from)
	for _, char := range d.scanVisibleBytes(from, to) {
		text.WriteByte(char)
	}
	return strings.TrimSuffix(text.String(), " ")
}

func (d *document) listVisibleOffsets(from, to int) []int {
	offsets := make([]int, 0, to-from)
	for offset := range d.scanVisibleBytes(from, to) {
		offsets = append(offsets, offset)
	}
	return offsets
}

// stripMarkup returns the range [from, to) without markup and with runs of spaces collapsed.
func (d *document) stripMarkup(from, to int) excerpt {
	return excerpt{d.getVisibleText(from, to), d.listVisibleOffsets(from, to)}
}

// markSecrets sets secretByte on the bytes that secret.Mask removes from text. If an unmasked piece matches
// at several offsets, only the bytes common to all matches remain unflagged.
func (d *document) markSecrets(text string, listOffsets func() []int) {
	masked := secret.Mask(text)
	if masked == text {
		return
	}
	source := excerpt{text, listOffsets()}
	pieces := strings.Split(masked, secret.Placeholder)
	latest := make([]int, len(pieces))
	end := len(source.text)
	for i, piece := range slices.Backward(pieces[1:]) {
		end = max(strings.LastIndex(source.text[:end], piece), 0)
		latest[i+1] = end
	}
	searched := 0
	markedEnd := 0
	for i, piece := range pieces {
		earliest := searched + strings.Index(source.text[searched:], piece)
		if earliest < searched {
			break
		}
		if i == len(pieces)-1 {
			earliest = latest[i] // the last piece ends the text
		}
		searched = earliest + len(piece)
		if latest[i] < searched {
			d.markAsSecret(source.offsets[markedEnd:max(markedEnd, latest[i])])
			markedEnd = max(markedEnd, searched)
		}
	}
	d.markAsSecret(source.offsets[markedEnd:len(source.text)])
}

func (d *document) markAsSecret(offsets []int) {
	d.hasSecret = d.hasSecret || len(offsets) > 0
	for _, offset := range offsets {
		d.flags[offset] |= secretByte
	}
}

// renderRange returns the range [from, to) without markup and with secrets masked.
func (d *document) renderRange(from, to int) string {
	if !d.hasSecret {
		return d.getVisibleText(from, to)
	}
	source := d.stripMarkup(from, to)
	var output strings.Builder
	wasSecret := false
	for i := range len(source.text) {
		isSecret := d.flags[source.offsets[i]]&secretByte != 0
		switch {
		case !isSecret:
			output.WriteByte(source.text[i])
		case !wasSecret:
			output.WriteString(secret.Placeholder)
		}
		wasSecret = isSecret
	}
	return output.String()
}

// renderLine is renderRange, truncated to plaintext.MaxOutputBytes.
func (d *document) renderLine(from, to int) string {
	return strings.Clone(plaintext.Ellipsize(d.renderRange(from, to), plaintext.MaxOutputBytes))
}
