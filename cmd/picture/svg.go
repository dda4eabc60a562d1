package main

import (
	"fmt"
	"html"
	"strconv"
	"strings"

	"github.com/muesli/termenv"
)

const (
	cellWidth         = 9
	cellHeight        = 19
	baseline          = 14
	defaultForeground = "#d8dee9"
	defaultBackground = "#1c2128"
)

// renderSVG renders terminal lines that contain only SGR escape sequences.
func renderSVG(screen string) string {
	var out strings.Builder
	fmt.Fprintf(&out, `<svg xmlns="http://www.w3.org/2000/svg" width="%d" height="%d" font-family="DejaVu Sans Mono,Menlo,Consolas,monospace" font-size="15">`+
		"\n<rect width=\"100%%\" height=\"100%%\" fill=%q/>\n", columns*cellWidth, rows*cellHeight, defaultBackground)
	p := textStyle{foreground: defaultForeground}
	for row, line := range strings.Split(screen, "\n") {
		column := 0
		for i, text := range strings.Split(line, termenv.CSI) {
			if i > 0 {
				var codes string
				codes, text, _ = strings.Cut(text, "m")
				p.applyCodes(strings.Split(codes, ";"))
			}
			p.drawText(&out, []rune(text), column, row)
			column += len([]rune(text))
		}
	}
	return out.String() + "</svg>\n"
}

type textStyle struct{ foreground, background, attributes string }

// applyCodes applies the parameters of one SGR sequence.
func (p *textStyle) applyCodes(codes []string) {
	palette := [...]string{"#000000", "#f47067", "#57ab5a", "#e3b341", "#6cb6ff", "#dcbdfb", "#56d4dd", defaultForeground}
	indexed := func(index string) string { return termenv.ConvertToRGB(termenv.ANSI256.Color(index)).Hex() }
	for index := 0; index < len(codes); index++ {
		code, _ := strconv.Atoi(codes[index])
		switch code {
		case 0:
			*p = textStyle{foreground: defaultForeground}
		case 1:
			p.attributes = ` font-weight="bold"`
		case 2:
			p.attributes = ` opacity=".6"`
		case 30, 31, 32, 33, 34, 35, 36, 37:
			p.foreground = palette[code-30]
		case 38: // followed by 5 and an index
			index += 2
			p.foreground = indexed(codes[index])
		case 39:
			p.foreground = defaultForeground
		case 40, 41, 42, 43, 44, 45, 46, 47:
			p.background = palette[code-40]
		case 48:
			index += 2
			p.background = indexed(codes[index])
		case 49:
			p.background = ""
		}
	}
}

// drawText positions each character separately, because fonts differ in the width of the icons. Each has its own
// element, because some viewers ignore a list of positions.
func (p *textStyle) drawText(out *strings.Builder, text []rune, column, row int) {
	if p.background != "" && len(text) > 0 {
		fmt.Fprintf(out, "<rect x=\"%d\" y=\"%d\" width=\"%d\" height=\"%d\" fill=%q/>\n", column*cellWidth, row*cellHeight, len(text)*cellWidth, cellHeight, p.background)
	}
	var glyphs strings.Builder
	for i, r := range text {
		if r != ' ' {
			fmt.Fprintf(&glyphs, `<tspan x="%d">%s</tspan>`, (column+i)*cellWidth, html.EscapeString(string(r)))
		}
	}
	if glyphs.Len() > 0 {
		fmt.Fprintf(out, "<text y=\"%d\" fill=%q%s>%s</text>\n", row*cellHeight+baseline, p.foreground, p.attributes, &glyphs)
	}
}
