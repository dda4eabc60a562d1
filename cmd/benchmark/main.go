//go:build linux

// Command benchmark times the agentsview binary on synthetic homes, interleaved with an empty Go program and the agents'
// own commands, and prints the tables of docs/speed.md. It runs on Linux, from the root of the repository.
package main

import (
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"time"

	"github.com/alecthomas/kong"

	"agentsview/sources/sourcetest"
)

type options struct {
	Parts    []string      `default:"warm,cold,watch,variants,agents,usage" enum:"warm,cold,watch,variants,agents,usage" help:"What to time: ${enum}."`
	Runs     int           `default:"30" help:"How many times to run each command."`
	SlowRuns int           `default:"3" help:"How many times to run each scan of history, and each command with a cold page cache."`
	Watch    time.Duration `default:"30s" help:"How long to let watch run."`
	Binary   string        `type:"existingfile" help:"Time this binary, and build none."`
	Baseline string        `default:"0391d52" help:"The commit to compare list --all and watch with."`
	Hold     bool          `help:"Build the desktop, print how to profile a command on it, and wait for a signal."`
	Evict    []string      `hidden:"" help:"Only drop these files and directories from the page cache."`
}

// requestCost is what the real OpenCode service was measured to spend on each pipelined request.
const requestCost = 150 * time.Microsecond

// A scope implements sourcetest.T outside a test.
type scope struct{ cleanups []func() }

func (s *scope) Helper()          {}
func (s *scope) Cleanup(f func()) { s.cleanups = append(s.cleanups, f) }
func (s *scope) Skip(args ...any) { s.Fatal(args...) }
func (s *scope) Fatal(args ...any) {
	panic(fmt.Sprint(args...)) // runs the deferred cleanups
}

func (s *scope) close() {
	for _, cleanup := range slices.Backward(s.cleanups) {
		cleanup()
	}
}

type benchmark struct {
	options
	empty, meter, baselineBinary string
	targets                      []target
}

func main() {
	var b benchmark
	parser := kong.Parse(&b.options)
	if len(b.Evict) > 0 {
		parser.FatalIfErrorf(evict(b.Evict))
		return
	}
	if min(b.Runs, b.SlowRuns) < 1 || b.Watch <= 0 {
		parser.Fatalf("--runs, --slow-runs and --watch must be above zero")
	}
	tools := &scope{}
	defer tools.close()
	b.build(sourcetest.New(tools))
	if b.Hold {
		b.holdDesktop()
		return
	}
	if slices.ContainsFunc([]string{"warm", "cold", "watch"}, b.includesPart) {
		b.buildBaseline(sourcetest.New(tools))
		b.timeDesktops()
	}
	if b.includesPart("variants") {
		b.timeVariants()
	}
	if b.includesPart("agents") {
		b.timeEmptyHome()
		b.timeSmallHomes()
	}
	if b.includesPart("usage") {
		b.timeUsage()
	}
	b.printTargets()
}

func (b *benchmark) includesPart(part string) bool { return slices.Contains(b.Parts, part) }

// runTool runs a command with this process's environment, because Go and Git need their caches and settings.
func runTool(h *sourcetest.Home, argv ...string) {
	command := exec.Command(argv[0], argv[1:]...)
	command.Env, command.Stderr = append(os.Environ(), "CGO_ENABLED=0"), os.Stderr
	h.AssertNoError(command.Run())
}

func (b *benchmark) build(h *sourcetest.Home) {
	buildProgram := func(name, source string) string {
		runTool(h, "go", "build", "-o", h.Path(name), source)
		return h.Path(name)
	}
	b.empty = buildProgram("empty", h.Write("empty.go", "package main\n\nfunc main() {}\n"))
	b.meter = buildProgram("meter", h.Write("meter.go", meterSource))
	if b.Binary == "" {
		b.Binary = buildProgram("agentsview", "./cmd/agentsview")
	}
}

func (b *benchmark) buildBaseline(h *sourcetest.Home) {
	archive, source := h.Path("source.tar"), h.MakeDirectory("source")
	b.baselineBinary = h.Path("agentsview")
	runTool(h, "git", "archive", "--output", archive, b.Baseline)
	runTool(h, "tar", "-xf", archive, "-C", source)
	runTool(h, "go", "build", "-C", source, "-trimpath", "-o", b.baselineBinary, "./cmd/agentsview")
}

func (b *benchmark) newTrial(h *sourcetest.Home, args string) trial {
	return trial{"`" + args + "`", h, append([]string{b.Binary}, strings.Fields(args)...)}
}

func (b *benchmark) newEmptyTrial(h *sourcetest.Home) trial {
	return trial{emptyLabel, h, []string{b.empty}}
}
