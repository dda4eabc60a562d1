package proc

import (
	"strings"
	"testing"
)

type fakeArgsSystem struct {
	System
	line string
}

func (c fakeArgsSystem) Args(int) ([]string, error) { return strings.Fields(c.line), nil }

func TestProgramIsTheScriptOrTheExecutable(t *testing.T) {
	for line, expected := range map[string]string{
		"node /usr/bin/gemini -p hello":                            "gemini -p hello",
		"/usr/bin/node --max-old-space-size=4096 /lib/gemini.js x": "gemini.js x",
		"node-22 --require /lib/gemini.js server.js":               "server.js ",
		"node server.js gemini":                                    "server.js gemini",
		"node -e gemini":                                           " ",
		"node":                                                     " ",
		"/opt/copilot --resume":                                    "copilot --resume",
		"nodemon gemini.js":                                        "nodemon gemini.js",
	} {
		program, err := NewTable(fakeArgsSystem{line: line}).ReadProgram(1)
		got := program.Name() + " " + strings.Join(program.Args, " ")
		if err != nil || got != expected {
			t.Errorf("%s: got %q, %v; expected %q", line, got, err, expected)
		}
	}
}
