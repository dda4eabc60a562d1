// Package console wraps the standard streams. It never sends a query to the terminal.
package console

import (
	"bufio"
	"cmp"
	"errors"
	"io"
	"io/fs"
	"os"

	"github.com/muesli/termenv"
	"golang.org/x/term"
)

// A Console is the three standard streams. Only those that are files can be terminals or sockets.
type Console struct {
	In       io.Reader
	Out, Err io.Writer
}

// Print writes output that was built in memory, in one call.
func (c Console) Print(text string) error {
	if text == "" {
		return nil
	}
	_, err := io.WriteString(c.Out, text)
	return replaceWriteError(err)
}

// PrintStream passes buffered standard output to write, for text that is too long to hold in memory.
func (c Console) PrintStream(write func(io.Writer) error) error {
	const bufferBytes = 64 << 10
	out := bufio.NewWriterSize(c.Out, bufferBytes)
	err := write(out)
	return replaceWriteError(cmp.Or(err, out.Flush()))
}

func replaceWriteError(err error) error {
	if err != nil {
		return errors.New("cannot write the output")
	}
	return nil
}

// PrintError writes a line to standard error.
func (c Console) PrintError(text string) {
	_, _ = io.WriteString(c.Err, text+"\n") // an error cannot be reported anywhere else
}

// Keyboard returns standard input if it is a terminal, or else nil.
func (c Console) Keyboard() *os.File {
	file, isFile := c.In.(*os.File)
	if !isFile || !term.IsTerminal(int(file.Fd())) {
		return nil
	}
	return file
}

// PrintsToTerminal reports whether standard output is a terminal.
func (c Console) PrintsToTerminal() bool {
	file, isFile := c.Out.(*os.File)
	return isFile && term.IsTerminal(int(file.Fd()))
}

// EnableEscapes reports whether standard output is a terminal that interprets escape sequences, and enables them on
// Windows.
func (c Console) EnableEscapes() bool {
	if !c.PrintsToTerminal() {
		return false
	}
	_, err := termenv.EnableVirtualTerminalProcessing(termenv.NewOutput(c.Out, termenv.WithProfile(termenv.ANSI)))
	return err == nil
}

// Size returns the terminal size, or zeros if standard output is not a terminal.
func (c Console) Size() (width, height int) {
	file, isFile := c.Out.(*os.File)
	if !isFile {
		return 0, 0
	}
	width, height, _ = term.GetSize(int(file.Fd()))
	return width, height
}

// PrintsToSocket reports whether standard output is a socket, as it is in a job that tmux runs.
func (c Console) PrintsToSocket() bool {
	file, isFile := c.Out.(*os.File)
	return isFile && isSocket(file)
}

// ReadsFromSocket reports whether standard input is a socket.
func (c Console) ReadsFromSocket() bool {
	file, isFile := c.In.(*os.File)
	return isFile && isSocket(file)
}

func isSocket(file *os.File) bool {
	info, err := file.Stat()
	return err == nil && info.Mode()&fs.ModeSocket != 0
}

// IsOutputClosed reports whether the reading end of standard output is closed.
func (c Console) IsOutputClosed() bool {
	file, isFile := c.Out.(*os.File)
	return isFile && isHungUp(file)
}
