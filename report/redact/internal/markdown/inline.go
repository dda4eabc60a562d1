package markdown

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

// An inlineParser flags the markup in one block. Unmatched delimiters remain text.
type inlineParser struct {
	*document
	block
	lastBacktickRuns map[int]int    // the offset of the last backtick run, by run length
	openers          map[byte][]int // the offsets of unclosed emphasis delimiters, by character
	brackets         []int
	inPath           bool // the current word contains a backslash as a path separator
}

func (d *document) markInline(b block) {
	if b.kind == codeBlock {
		d.setFlags(b.from, b.to, codeByte)
		return
	}
	p := inlineParser{document: d, block: b, lastBacktickRuns: map[int]int{}, openers: map[byte][]int{}}
	for offset := b.from; offset < b.to; offset = p.findRunEnd(offset) {
		if d.text[offset] == '`' {
			p.lastBacktickRuns[p.findRunEnd(offset)-offset] = offset
		}
	}
	for offset := b.from; offset < b.to; {
		offset = p.parseNext(offset)
	}
}

// parseNext parses the element at offset. Like the other parse methods, it returns the next offset.
func (p *inlineParser) parseNext(offset int) int {
	switch p.text[offset] {
	case ' ':
		p.inPath = false
	case '\\':
		return p.parseEscape(offset)
	case '`':
		return p.parseCodeSpan(offset)
	case '*', '_', '~':
		return p.parseEmphasis(offset)
	case '[':
		p.brackets = append(p.brackets, offset)
	case ']':
		return p.parseLink(offset)
	case '<':
		return p.parseAutolink(offset)
	case '|':
		if p.kind == rowBlock {
			p.setFlags(offset, offset+1, separatorByte)
		}
	}
	return offset + 1
}

func (p *inlineParser) findRunEnd(offset int) int {
	end := offset + 1
	for end < p.to && p.text[end] == p.text[offset] {
		end++
	}
	return end
}

// getAdjacentRunes returns the runes before and after [from, to). A block boundary counts as a space.
func (p *inlineParser) getAdjacentRunes(from, to int) (before, after rune) {
	before = ' '
	if from > p.from {
		before, _ = utf8.DecodeLastRuneInString(p.text[:from])
	}
	after, _ = utf8.DecodeRuneInString(p.text[to:])
	return before, after
}

// isWordRune excludes caseless scripts, which have no spaces around emphasis.
func isWordRune(r rune) bool { return unicode.IsDigit(r) || unicode.IsLower(r) || unicode.IsUpper(r) }

func (p *inlineParser) parseEscape(offset int) int {
	before, after := p.getAdjacentRunes(offset, offset+1)
	if p.inPath || before == ':' || !strings.ContainsRune("*_`[]|#~", after) {
		p.inPath = true
		return offset + 1
	}
	p.setFlags(offset, offset+1, markupByte)
	return offset + 2
}

func (p *inlineParser) parseCodeSpan(offset int) int {
	start := p.findRunEnd(offset)
	ticks := start - offset
	for end := start; end <= p.lastBacktickRuns[ticks]; end = p.findRunEnd(end) {
		if p.text[end] == '`' && p.findRunEnd(end)-end == ticks {
			p.setFlags(offset, start, markupByte)
			p.setFlags(start, end, codeByte)
			p.setFlags(end, end+ticks, markupByte)
			return end + ticks
		}
	}
	return start
}

func (p *inlineParser) parseEmphasis(offset int) int {
	delimiter := p.text[offset]
	end := p.findRunEnd(offset)
	run := p.text[offset:end]
	if run == "~" || len(run) > len("***") {
		return end
	}
	before, after := p.getAdjacentRunes(offset, end)
	isSingle := len(run) == 1
	endsGlob := isSingle && strings.ContainsRune("/,(", before)
	startsGlob := isSingle && strings.ContainsRune("./,)", after)
	canClose := before != ' ' && !isWordRune(after) && !endsGlob
	canOpen := after != ' ' && !isWordRune(before) && !startsGlob && !strings.ContainsRune(`/\.)]`, before)
	switch {
	case canClose && len(p.openers[delimiter]) > 0:
		p.closeEmphasis(offset, end)
	case canOpen:
		for opener := offset; opener < end; opener++ {
			p.openers[delimiter] = append(p.openers[delimiter], opener)
		}
	}
	return end
}

func (p *inlineParser) closeEmphasis(offset, end int) {
	delimiter := p.text[offset]
	open := p.openers[delimiter]
	remaining := max(len(open)-(end-offset), 0)
	p.openers[delimiter] = open[:remaining]
	inside := p.text[open[len(open)-1]+1 : offset]
	_, after := p.getAdjacentRunes(offset, end)
	isSpecialName := p.text[offset:end] == "__" && isIdentifier(inside)
	hasAdjacentSlash := after == '/' || strings.HasSuffix(inside, "/")
	isGlob := strings.HasPrefix(inside, "/") && hasAdjacentSlash
	if isSpecialName || isGlob {
		return
	}
	for i, opener := range open[remaining:] {
		p.setFlags(opener, opener+1, markupByte)
		p.setFlags(offset+i, offset+i+1, markupByte)
	}
}

// isIdentifier reports whether word can be the inner part of a name such as __init__ or __FILE__.
func isIdentifier(word string) bool {
	const maxLength = 40
	if len(word) > maxLength || strings.Contains(word, " ") {
		return false
	}
	return word == strings.ToLower(word) || word == strings.ToUpper(word)
}

// parseLink flags all of a link or image as markup except its text.
func (p *inlineParser) parseLink(offset int) int {
	if len(p.brackets) == 0 {
		return offset + 1
	}
	start := p.brackets[len(p.brackets)-1]
	p.brackets = p.brackets[:len(p.brackets)-1]
	before, after := p.getAdjacentRunes(start, offset+1)
	isIndex := isWordRune(before) || before == ']'
	if isIndex || after != '(' {
		return offset + 1
	}
	length := measureLinkDestination(p.text[offset+1 : p.to])
	if length == 0 {
		return offset + 1
	}
	if before == '!' {
		p.setFlags(start-1, start, markupByte)
	}
	p.setFlags(start, start+1, markupByte)
	p.setFlags(offset, offset+1+length, markupByte)
	return offset + 1 + length
}

// measureLinkDestination returns the length of the balanced parentheses at the start of text, or 0. It stops
// at the next link, which keeps parsing linear.
func measureLinkDestination(text string) int {
	depth := 0
	for offset := range len(text) {
		switch {
		case strings.HasPrefix(text[offset:], "]("):
			return 0
		case text[offset] == '(':
			depth++
		case text[offset] == ')':
			depth--
		}
		if depth == 0 {
			return offset + 1
		}
	}
	return 0
}

func (p *inlineParser) parseAutolink(offset int) int {
	rest := p.text[offset+1 : p.to]
	length := strings.IndexAny(rest, "<> ")
	if length < 0 || rest[length] != '>' || !strings.Contains(rest[:length], "://") {
		return offset + 1
	}
	end := offset + 1 + length
	p.setFlags(offset, offset+1, markupByte)
	p.setFlags(end, end+1, markupByte)
	return end + 1
}
