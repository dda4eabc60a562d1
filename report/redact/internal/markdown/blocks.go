package markdown

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"agentsview/report/redact/internal/plaintext"
)

// A block is the byte range of a line and its continuation lines.
type block struct {
	kind            blockKind
	from, to        int
	prefix          string // the indentation and the list marker
	startsParagraph bool
}

type blockKind uint8

const (
	emptyBlock blockKind = iota // a blank line, a rule or a fence
	proseBlock
	headingBlock
	itemBlock
	rowBlock
	codeBlock
)

// A blockParser classifies the lines of a document in order.
type blockParser struct {
	*document
	fence            string // the opening fence of the current code block, or ""
	previous         blockKind
	inList           bool
	followsBlankLine bool
}

// parseMarkdown parses markdown. fence is the code fence that is open at its start, or "".
func parseMarkdown(markdown, fence string) *document {
	lines := strings.Split(markdown, "\n")
	cleaned := make([]string, len(lines))
	for i, line := range lines {
		cleaned[i] = strings.Repeat(" ", measureIndent(line)) + plaintext.ToSingleLine(line)
	}
	text := strings.Join(cleaned, " ") + " "
	d := &document{text: text, flags: make([]byteFlags, len(text))}
	parser := blockParser{document: d, fence: fence}
	from := 0
	for i, line := range lines {
		to := from + len(cleaned[i])
		indent := measureIndent(line)
		parser.addBlock(parser.parseLine(from+indent, to, indent))
		from = to + 1
	}
	// Markup can identify a secret (a table) or split one (an escape), so both forms are masked.
	source := strings.Join(cleaned, "\n")
	d.markSecrets(source, d.listIdentityOffsets)
	for _, b := range d.blocks {
		d.markInline(b)
	}
	stripped := d.getVisibleText(0, len(text))
	if stripped != source {
		d.markSecrets(stripped, func() []int { return d.listVisibleOffsets(0, len(text)) })
	}
	return d
}

// codeIndent is the minimum indentation of a code block, and the width of a tab.
const codeIndent = 4

func measureIndent(line string) int {
	indent := line[:len(line)-len(strings.TrimLeft(line, " \t"))]
	return strings.Count(indent, " ") + codeIndent*strings.Count(indent, "\t")
}

func (p *blockParser) addBlock(b block) {
	first, _ := utf8.DecodeRuneInString(p.text[b.from:b.to])
	followsText := p.previous == proseBlock || p.previous == itemBlock
	p.previous = b.kind
	switch {
	case b.kind == emptyBlock:
		p.followsBlankLine = p.followsBlankLine || b.startsParagraph
	case b.kind == proseBlock && followsText && unicode.IsLower(first):
		p.blocks[len(p.blocks)-1].to = b.to
	default:
		b.startsParagraph = p.followsBlankLine
		p.followsBlankLine = false
		p.blocks = append(p.blocks, b)
		p.inList = b.kind == itemBlock
	}
}

func (p *blockParser) parseLine(from, to, indent int) block {
	const maxIndent = 24
	margin := strings.Repeat(" ", min(indent, maxIndent))
	line := p.text[from:to]
	content, kind := cutLineMarkers(line)
	fence := updateFence(content, p.fence)
	mayBeIndentedCode := p.previous == emptyBlock || p.previous == codeBlock
	isIndentedCode := indent >= codeIndent && mayBeIndentedCode && !p.inList && kind == proseBlock
	switch {
	case line == "", fence != p.fence:
		kind = emptyBlock
	case fence != "", isIndentedCode:
		return block{kind: codeBlock, from: from, to: to, prefix: margin}
	case isRule(line), isRule(content):
		kind = emptyBlock
	case p.isRow(content):
		kind = rowBlock
	}
	p.fence = fence
	if kind == emptyBlock {
		content = ""
	}
	start := to - len(content)
	p.setFlags(from, start, markupByte)
	unclosed := strings.TrimRight(content, "#")
	if kind == headingBlock && strings.HasSuffix(unclosed, " ") {
		p.setFlags(start+len(unclosed), to, markupByte)
	}
	// The delimiter row of a borderless table makes the previous line a header row.
	if content == "" && p.previous == proseBlock && strings.Contains(line, "|") {
		p.blocks[len(p.blocks)-1].kind = rowBlock
	}
	parsed := block{kind: kind, from: start, to: to, startsParagraph: line == ""}
	if kind == itemBlock {
		parsed.prefix = margin + formatItemMarker(p.text[from:start])
	}
	return parsed
}

func (p *blockParser) isRow(content string) bool {
	hasBorders := strings.HasPrefix(content, "|") && strings.HasSuffix(content, "|")
	followsRow := len(p.blocks) > 0 && p.blocks[len(p.blocks)-1].kind == rowBlock
	continuesTable := followsRow && strings.Contains(content, " | ")
	return hasBorders || continuesTable
}

// cutLineMarkers removes leading block quote, list and heading markers.
func cutLineMarkers(line string) (content string, kind blockKind) {
	kind = proseBlock
	for {
		word, rest, _ := strings.Cut(line, " ")
		isCheckbox := word == "[x]" || word == "[X]"
		switch {
		case word == "":
			return line, kind
		case strings.Trim(word, ">") == "":
		case rest == "":
			return line, kind
		case len(word) <= len("######") && strings.Trim(word, "#") == "":
			return rest, headingBlock
		case isListMarker(word):
			kind = itemBlock
		case kind == itemBlock && isCheckbox:
		case kind == itemBlock && strings.HasPrefix(line, "[ ] "):
			rest = line[len("[ ] "):]
		default:
			return line, kind
		}
		line = rest
	}
}

func isListMarker(word string) bool {
	const maxMarkerLength = len("999.")
	afterDigits := strings.TrimLeft(word, "0123456789")
	if afterDigits == word {
		return word == "-" || word == "*" || word == "+" || word == "•"
	}
	isNumbered := afterDigits == "." || afterDigits == ")"
	return isNumbered && len(word) <= maxMarkerLength
}

// isRule reports whether line is a thematic break, a heading underline or a table's delimiter row.
func isRule(line string) bool {
	const minLength = 3
	for _, delimiter := range []string{"-", "*", "_", "="} {
		if strings.Trim(line, delimiter+" |:") == "" && strings.Count(line, delimiter) >= minLength {
			return true
		}
	}
	return strings.Trim(line, "- |:") == "" && strings.Contains(line, "|")
}

// updateFence returns the code fence that is open after line. open is the fence before it; "" means none.
func updateFence(line, open string) string {
	if !strings.HasPrefix(line, "```") && !strings.HasPrefix(line, "~~~") {
		return open
	}
	info := strings.TrimLeft(line, line[:1])
	fence := line[:len(line)-len(info)]
	switch {
	case open == "" && !strings.Contains(info, "`"):
		return fence
	case info == "" && strings.HasPrefix(fence, open):
		return ""
	}
	return open
}
