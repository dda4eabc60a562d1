package shell

import (
	"slices"
	"strings"
	"testing"

	"agentsview/report/redact/internal/plaintext"
)

func listCommandCases() map[string]string {
	long := strings.Repeat("hunter2 x; (y)\n", maxScriptBytes)
	return map[string]string{
		"":                                     "",
		"npm run dev -- --host x":              "npm run dev",
		"TOKEN=x /usr/bin/curl -H y":           "curl",
		"cd app 2>&1 && npm test":              "npm test",
		"cd app; . ./env":                      "cd, source",
		"rm -rf a && git -C x push -f; rm b":   "rm, git push",
		"for f in *.go; do gofmt -l $f; done":  "gofmt",
		`export A=$'it\'s; hunter2 x'; make`:   "make",
		"if [ -f x ]; then (ls | wc); fi":      "ls, wc",
		"case $x in hunter2) ls;; esac":        "ls",
		"f() { rm $1; }; f x":                  "rm",
		`B=$(cat z) ./run.sh <(sort y)`:        "cat, run.sh, sort",
		"sudo -Eu bob env -u X A=1 make -j4 a": "make a",
		"timeout -s KILL 5 nohup go test":      "go test",
		"ls | xargs -0 -I {} rm {}":            "ls, rm",
		`find . -exec rm {} \; -name x`:        "find, rm",
		"sudo --new hunter2 ls":                "sudo",
		"env --split-string=echo hunter2":      "env",
		"git --new hunter2 push":               "git",
		"docker compose -f x.yml up -d":        "docker compose up",
		`bash -euo pipefail -c "cd $X; ls"`:    "ls",
		`sh -c 'echo '\''a; hunter2'\'`:        "echo",
		`sh -c "echo \"a; hunter2\""`:          "echo",
		"bash run.sh -c hunter2":               "bash",
		"$RUN hunter2":                         "command",
		`.\private\build.exe x`:                "build.exe",
		"cat <<E\nhunter2 `x`\nE\n# y\nls":     "cat, ls",
		"echo 'a; hunter2":                     "",
		"a; b; c; d; e; f; g":                  "a, b, c, d, e, f, …",
		"make && rm 'a; hunter2 b…":            "make, rm, …",

		"mkdir x && cat > x/y <<'E'\n" + long + "E":     "mkdir, cat, …",
		"git commit -m \"$(cat <<E\n" + long + "E\n)\"": "git commit, cat, …",
		"for x in y; do python -c '" + long + "'; done": "python, …",
	}
}

func TestSummaryListsOnlyPrograms(t *testing.T) {
	for raw, expected := range listCommandCases() {
		assertEqual(t, plaintext.Truncate(raw, 60), Summarize(raw), expected)
		assertEqual(t, "ParseSummary", ParseSummary(expected), expected)
	}
	assertEqual(t, "several", Summarize("cd x", "rm y", "git push"), "rm, git push")
	assertEqual(t, "ParseSummary of a script", ParseSummary("echo a, hunter2"), "echo")
}

func listPathologicalCommands() map[string]string {
	commands := map[string]string{}
	for _, unit := range []string{"( ", "$( ", "$((", "${a:-", "if ", "a | ", "sudo ", "sh -c ", "find -exec ", "a <<E ", `"$( `} {
		commands[unit] = strings.Repeat(unit, 1<<20/len(unit)) + " x"
	}
	return commands
}

func TestPathologicalCommandsHaveShortSummaries(t *testing.T) {
	for unit, raw := range listPathologicalCommands() {
		assertEqual(t, unit, len(Summarize(raw)) < maxProgramBytes, true)
	}
}

func BenchmarkPathologicalCommand(b *testing.B) {
	for unit, raw := range listPathologicalCommands() {
		b.Run(unit, func(b *testing.B) {
			for b.Loop() {
				Summarize(raw)
			}
		})
	}
}

func FuzzCommand(f *testing.F) {
	for raw := range listCommandCases() {
		f.Add(plaintext.Truncate(raw, 100))
	}
	f.Fuzz(func(t *testing.T, raw string) {
		for _, output := range []string{Summarize(raw), Summarize(raw + " …")} {
			assertEqual(t, "clean", plaintext.ToSingleLine(output), output)
			assertEqual(t, "ParseSummary", ParseSummary(output), output)
		}
		quoted := "'" + strings.ReplaceAll(raw, "'", `'\''`) + "'"
		if len(quoted) < maxScriptBytes/2 {
			output := Summarize("echo " + quoted)
			assertEqual(t, "an argument", slices.Contains([]string{"echo", "echo, …", ""}, output), true)
		}
	})
}

func assertEqual[T comparable](t *testing.T, label string, actual, expected T) {
	t.Helper()
	if actual != expected {
		t.Errorf("%s: got %v, expected %v", label, actual, expected)
	}
}
