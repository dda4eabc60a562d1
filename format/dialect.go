package format

import (
	"cmp"
	"strings"
	"unicode/utf8"

	"github.com/muesli/termenv"
)

// A Dialect is the escaping and color syntax of the program that displays the output.
type Dialect uint8

// The dialects.
const (
	Terminal Dialect = iota // also fish, nushell and PowerShell, which need no escaping
	Tmux
	Bash
	Zsh
	AnyPrompt // no color, and no character that a shell or tmux interprets
	Pango
)

// A Renderer converts lines to strings in one Dialect.
type Renderer struct {
	Dialect Dialect
	Color   bool
	// MayBeZsh is set if an AnyPrompt line may be displayed by zsh, which would drop the % of a percentage.
	MayBeZsh bool
}

// neutralizeMarkup replaces shell and tmux metacharacters with homoglyphs for AnyPrompt.
// It changes the displayed text, so it runs before truncation; escapeText runs after.
func (p Renderer) neutralizeMarkup(l line) line {
	if p.Dialect != AnyPrompt {
		return l
	}
	neutralized := make(line, len(l))
	for i, s := range l {
		neutralized[i] = span{p.neutralizeText(s.text), s.style}
	}
	return neutralized
}

// neutralizeText is neutralizeMarkup for unstyled text.
func (p Renderer) neutralizeText(text string) string {
	if p.Dialect != AnyPrompt {
		return text
	}
	homoglyphs := map[rune]rune{'$': '＄', '`': 'ˋ', '\\': '∖', '%': '⁒', '!': 'ǃ', '#': '♯'}
	return replaceRunes(text, homoglyphs)
}

func (p Renderer) escapeText(text string) string {
	switch p.Dialect {
	case Tmux:
		// tmux collapses ## twice, except before [. A trailing empty style protects each # in both passes.
		return strings.ReplaceAll(text, "#", "###[]")
	case Zsh:
		return strings.ReplaceAll(text, "%", "%%")
	case Pango:
		return strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;").Replace(text)
	default:
		return text
	}
}

// EscapeTmux escapes text so that tmux displays it literally.
func EscapeTmux(text string) string { return Renderer{Dialect: Tmux}.escapeText(text) }

func (p Renderer) renderLine(l line) string {
	var out strings.Builder
	styled := false
	for _, s := range l {
		on, off := p.getStyleDelimiters(s.style)
		if s.text != "" {
			out.WriteString(on + p.escapeText(s.text) + off)
			styled = styled || on != ""
		}
	}
	if styled && p.Dialect == Tmux {
		// push-default makes #[default] restore the style of the surrounding tmux theme.
		return "#[push-default]" + out.String() + "#[pop-default]"
	}
	return out.String()
}

// renderLines truncates each line to width and terminates it with a newline.
func (p Page) renderLines(lines []line, width int) string {
	var out strings.Builder
	for _, l := range lines {
		out.WriteString(strings.TrimRight(p.renderLine(l.truncate(width)), " "))
		out.WriteByte('\n')
	}
	return out.String()
}

// getStyleDelimiters returns the sequences that enable and reset s.
func (p Renderer) getStyleDelimiters(s style) (on, off string) {
	if !p.Color || s == (style{}) {
		return "", ""
	}
	on = formatSGR(s)
	off = termenv.CSI + termenv.ResetSeq + "m"
	switch p.Dialect {
	case Terminal:
		return on, off
	case Bash:
		return "\x01" + on + "\x02", "\x01" + off + "\x02"
	case Zsh:
		return "%{" + on + "%}", "%{" + off + "%}"
	case Tmux:
		if attributes := formatTmuxStyle(s); attributes != "" {
			return "#[" + attributes + "]", "#[default]"
		}
	case AnyPrompt, Pango:
	}
	return "", ""
}

func formatSGR(s style) string {
	var codes []string
	if s.bold {
		codes = append(codes, termenv.BoldSeq)
	}
	if s.faint {
		codes = append(codes, termenv.FaintSeq)
	}
	if s.color != "" {
		codes = append(codes, termenv.TrueColor.Color(string(s.color)).Sequence(false))
	}
	return termenv.CSI + strings.Join(codes, ";") + "m"
}

// formatTmuxStyle colors only badges and custom colors, because any other foreground could equal
// the status bar's background. Badges avoid palette indexes 0 to 15, which themes redefine.
func formatTmuxStyle(s style) string {
	color := string(s.color)
	if !strings.HasPrefix(color, "#") {
		color = "colour" + color
	}
	switch {
	case s.hasCustomColor && s.isBadge && isDark(s.color):
		return "fg=colour231,bg=" + color + ",bold"
	case s.hasCustomColor && s.isBadge:
		return "fg=colour16,bg=" + color + ",bold"
	case s.hasCustomColor:
		return "fg=" + color
	case s.isBadge && s.color == red:
		return "fg=colour231,bg=colour160,bold"
	case s.isBadge:
		return "fg=colour16,bg=colour220,bold"
	}
	return ""
}

func isDark(c Color) bool {
	lightness, _, _ := termenv.ConvertToRGB(termenv.TrueColor.Color(string(c))).Lab()
	return lightness < 0.55
}

// asciiGlyphs maps built-in glyphs to replacements that are also one cell wide, so columns stay aligned.
var asciiGlyphs = map[rune]rune{
	'✗': 'x', '▸': '&', '✓': 'v', '●': '+', '○': 'o', '◌': '_', '⚠': '!',
	'◐': '*', '◓': '*', '◑': '*', '◒': '*', '…': '*', '•': '*',
	'▼': 'v', '↓': 'v', '↑': '^', '›': '>', '❯': '>', '→': '>',
	'█': '#', '▏': '|', '░': '.',
	'·': '-', '─': '-', '—': '-', '–': '-',
	'‘': '\'', '’': '\'', '“': '"', '”': '"',
}

// replaceRunes replaces each rune of text that is a key of replacements.
func replaceRunes(text string, replacements map[rune]rune) string {
	return strings.Map(func(r rune) rune { return cmp.Or(replacements[r], r) }, text)
}

// toASCII replaces built-in glyphs without changing the width of text. A trailing
// ellipsis also overwrites the preceding rune, because a single dot reads as a period.
func toASCII(text string) string {
	start, isTruncated := strings.CutSuffix(text, ellipsis)
	if isTruncated {
		_, size := utf8.DecodeLastRuneInString(start)
		prefix := start[:len(start)-size]
		text = prefix + strings.Repeat(".", max(measureText(text)-measureText(prefix), 1))
	}
	return replaceRunes(text, asciiGlyphs)
}

// convertGlyphs applies toASCII to text if t.ASCII is set.
func (t *Theme) convertGlyphs(text string) string {
	if t.ASCII {
		return toASCII(text)
	}
	return text
}

func isASCII(text string) bool { return len(text) == utf8.RuneCountInString(text) }

// renderLine converts l to ASCII if the theme requires it, then escapes it.
func (p Page) renderLine(l line) string {
	if !p.Theme.ASCII {
		return p.Renderer.renderLine(l)
	}
	output := make(line, len(l))
	for i, s := range l {
		if p.Dialect == AnyPrompt {
			s.text = strings.ReplaceAll(s.text, problemIcon, "^") // some shells expand ! in a prompt
		}
		output[i] = span{toASCII(s.text), s.style}
	}
	return p.Renderer.renderLine(output)
}
