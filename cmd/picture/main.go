// Command picture prints the README's picture as SVG: what a real tmux draws with the
// snippets of `agentsview init` and synthetic sessions. Run it from the root of the repository.
package main

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"agentsview/sources/sourcetest"
)

// The size of the terminal.
const (
	columns = 118
	rows    = 20
)

func main() {
	theme := flag.String("theme", os.DevNull, "a tmux configuration to load before the snippet")
	flag.Parse()
	var cleanups cleanupStack
	defer cleanups.run()
	home := sourcetest.New(&cleanups)
	themePath, err := filepath.Abs(*theme)
	home.AssertNoError(err)
	fmt.Print(renderSVG(captureScreen(home, themePath)))
}

// A cleanupStack implements sourcetest.T outside a test.
type cleanupStack []func()

func (c *cleanupStack) Cleanup(f func()) { *c = append(*c, f) }
func (*cleanupStack) Helper()            {}
func (*cleanupStack) Skip(args ...any)   { panic(fmt.Sprint(args...)) }
func (*cleanupStack) Fatal(args ...any)  { panic(fmt.Sprint(args...)) }

func (c *cleanupStack) run() {
	for _, cleanup := range slices.Backward(*c) {
		cleanup()
	}
}
