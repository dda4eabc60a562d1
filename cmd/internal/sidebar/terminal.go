package sidebar

import (
	"errors"
	"os"
	"strconv"
	"strings"

	"github.com/muesli/termenv"
	"golang.org/x/term"

	"agentsview/cmd/internal/console"
	"agentsview/format"
	"agentsview/sources/deadline"
)

const (
	csi = termenv.CSI
	// With wrapping disabled, a character of unexpected width corrupts only its own line.
	stopWrapping = csi + "?7l"
	wrap         = csi + "?7h"
	saveTitle    = csi + "22;2t"
	restoreTitle = csi + "23;2t"
	mouseOn      = csi + termenv.EnableMouseSeq + csi + termenv.EnableMouseExtendedModeSeq
	mouseOff     = csi + termenv.DisableMouseExtendedModeSeq + csi + termenv.DisableMouseSeq

	enterScreen = csi + termenv.AltScreenSeq + csi + termenv.HideCursorSeq + stopWrapping + saveTitle
	leaveScreen = mouseOff + restoreTitle + wrap + csi + termenv.ShowCursorSeq + csi + termenv.ExitAltScreenSeq
)

// A rawTerminal is a terminal in raw mode, on the alternate screen. It sends no queries.
type rawTerminal struct {
	console  console.Console
	keyboard *os.File    // nil where standard input is no terminal
	keys     chan string // likewise
	saved    *term.State
	drawn    format.Frame
}

func openTerminal(c console.Console) (*rawTerminal, error) {
	t := &rawTerminal{console: c, keyboard: c.Keyboard()}
	if t.keyboard != nil {
		saved, err := term.MakeRaw(int(t.keyboard.Fd()))
		if err != nil {
			return nil, errors.New("cannot read keys from the terminal")
		}
		t.saved = saved
		t.keys = make(chan string)
		go func() {
			defer close(t.keys)
			_ = deadline.RecoverPanic(t.readKeys) // closing the channel ends the sidebar
		}()
	}
	return t, nil
}

func (t *rawTerminal) enter() {
	modes := enterScreen
	if t.keyboard != nil {
		modes += mouseOn
	}
	_ = t.console.Print(modes) // the next draw reports a write error
	t.drawn = format.Frame{}
}

// suspend restores the terminal and stops the process until fg.
func (t *rawTerminal) suspend() {
	t.restore()
	stopJob()
	t.reclaim() // after bg, SIGTTOU stops the process here, before any output
	t.enter()
}

// reclaim restores raw mode and forces a complete redraw, after a resize or a stop.
func (t *rawTerminal) reclaim() {
	if t.keyboard != nil {
		_, _ = term.MakeRaw(int(t.keyboard.Fd())) // t.saved keeps the original state
	}
	t.drawn.Rows = nil
}

func (t *rawTerminal) restore() {
	_ = t.console.Print(leaveScreen)
	t.leaveRawMode()
}

// leaveRawMode does not wait for pending output.
func (t *rawTerminal) leaveRawMode() {
	if t.saved != nil {
		_ = term.Restore(int(t.keyboard.Fd()), t.saved)
	}
}

func (t *rawTerminal) readKeys() error {
	var buffer [4096]byte
	unfinished := ""
	for {
		n, err := t.keyboard.Read(buffer[:])
		if err != nil {
			return err
		}
		keys, rest := splitKeys(unfinished + string(buffer[:n]))
		unfinished = rest
		for _, key := range keys {
			t.keys <- key
		}
	}
}

// draw overwrites only the changed rows, because clearing the screen flickers.
func (t *rawTerminal) draw(frame format.Frame) error {
	var out strings.Builder
	if frame.Title != t.drawn.Title {
		out.WriteString(termenv.OSC + "2;" + frame.Title + "\a")
	}
	for i, row := range frame.Rows {
		if len(t.drawn.Rows) != len(frame.Rows) || row != t.drawn.Rows[i] {
			out.WriteString(csi + strconv.Itoa(i+1) + ";1H" + row)
		}
	}
	t.drawn = frame
	return t.console.Print(out.String())
}
