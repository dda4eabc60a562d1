package tmux

import (
	"cmp"
	"context"
	"fmt"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"agentsview/report"
	"agentsview/report/redact"
	"agentsview/sources"
	"agentsview/sources/internal/disk"
)

const (
	programName = "agentsview"
	// maxStatusInterval is the largest status-interval, in seconds, that doctor accepts.
	maxStatusInterval = 5
	// minStatusWidth is the status-right-length that the counts and a title need next to tmux's own title and clock.
	minStatusWidth = 60
)

// settings holds the server options that CheckSetup examines.
type settings struct {
	version, status, interval, rightLength string
	program, path                          string // the variables AGENTSVIEW and PATH
	left, right                            string
	snippetOption                          string // @agentsview, which the snippet adds to the status line
	statusFormat                           string // every row of status-format
	insert                                 string // @agentsview-insert
	notifyOutcome                          string
}

// CheckSetup examines the server in $TMUX, or else one that has a pane of sessions, or else the
// default one. It returns nil if there is no server.
func CheckSetup(ctx context.Context, m *sources.Machine, sessions []report.Session) *report.TmuxSetup {
	knownSocket := getCurrentSocket(m)
	for i := range sessions {
		if sessions[i].Pane.Manager.String() == name {
			knownSocket = cmp.Or(knownSocket, sessions[i].Pane.Server)
		}
	}
	socket := cmp.Or(knownSocket, getDefaultSocket(m))
	if knownSocket == "" && !disk.Exists(socket) {
		return nil
	}
	current, err := readSettings(ctx, m, socket)
	if err != nil && knownSocket == "" {
		return nil // the socket is stale
	}
	keys, keysErr := runTmux(ctx, m, socket, "list-keys", "-T", "prefix")
	if err != nil || keysErr != nil {
		return &report.TmuxSetup{Problems: []report.SetupProblem{{Kind: report.TmuxUnresponsive}}}
	}
	return &report.TmuxSetup{Version: redact.NewName(current.version), Problems: append(current.findProblems(), checkKeyBindings(keys)...)}
}

func readSettings(ctx context.Context, m *sources.Machine, socket string) (settings, error) {
	const separator = "<agentsview-next>" // an option may contain any single character
	var s settings
	fields := []*string{&s.version, &s.status, &s.interval, &s.rightLength, &s.program, &s.path, &s.left, &s.right, &s.snippetOption, &s.notifyOutcome, &s.statusFormat, &s.insert}
	settingFormats := []string{
		"#{version}", "#{status}", "#{status-interval}", "#{status-right-length}", "#{AGENTSVIEW}", "#{PATH}",
		"#{status-left}", "#{status-right}", "#{@agentsview}", formatField(notifyOutcomeOption),
		"#{status-format[0]}#{status-format[1]}#{status-format[2]}#{status-format[3]}#{status-format[4]}", "#{@agentsview-insert}",
	}
	output, err := runTmux(ctx, m, socket, "display-message", "-p", strings.Join(settingFormats, separator))
	if err != nil {
		return s, err
	}
	values := strings.Split(output, separator)
	if len(values) != len(fields) {
		return s, report.Malformed
	}
	for i, value := range values {
		*fields[i] = value
	}
	return s, nil
}

func (s *settings) findProblems() []report.SetupProblem {
	problems := decodeNotifyOutcome(s.notifyOutcome)
	if isOlderThan(s.version, 3, 2) {
		problems = append(problems, report.SetupProblem{Kind: report.TmuxTooOld})
	}
	if s.status == "off" {
		problems = append(problems, report.SetupProblem{Kind: report.StatusOff})
	}
	onRight := s.findDisplayedProgram("status-right", s.right)
	program := cmp.Or(onRight, s.findDisplayedProgram("status-left", s.left), s.findProgram(s.statusFormat))
	if program == "" {
		return append(problems, report.SetupProblem{Kind: s.explainMissingCounts()})
	}
	if !s.canRun(program) {
		problems = append(problems, report.SetupProblem{Kind: report.ProgramMissing, Program: redact.NewPath(program)})
	}
	interval, _ := strconv.Atoi(s.interval) // tmux validates the number
	if interval == 0 || interval > maxStatusInterval {
		problems = append(problems, report.SetupProblem{Kind: report.SlowInterval, Value: interval})
	}
	width, _ := strconv.Atoi(s.rightLength)
	isTooNarrow := width != 0 && width < minStatusWidth // 0 means unlimited
	if onRight != "" && isTooNarrow {
		problems = append(problems, report.SetupProblem{Kind: report.StatusTooNarrow, Value: width})
	}
	return problems
}

// findDisplayedProgram is findProgram for the value of an option, or "" if status-format omits that option.
func (s *settings) findDisplayedProgram(option, value string) string {
	if !strings.Contains(s.statusFormat, option+"}") {
		return ""
	}
	return s.findProgram(value)
}

// explainMissingCounts returns the reason that the status line does not run agentsview.
func (s *settings) explainMissingCounts() report.SetupProblemKind {
	switch {
	case s.snippetOption == "":
		return report.NotInStatusLine
	case !strings.Contains(s.statusFormat, "status-right}"):
		return report.CustomStatusFormat
	case s.insert == "off":
		return report.InsertionOff
	}
	return report.StatusOverridden
}

// isOlderThan is false for a non-numeric version, such as that of a development build.
func isOlderThan(version string, minMajor, minMinor int) bool {
	minVersion := []int{minMajor, minMinor}
	var major, minor int
	_, err := fmt.Sscanf(version, "%d.%d", &major, &minor)
	return err == nil && slices.Compare([]int{major, minor}, minVersion) < 0
}

// findProgram returns the command by which part of the status line runs agentsview, or "".
func (s *settings) findProgram(part string) string {
	if strings.Contains(part, "@agentsview}") {
		part += s.snippetOption
	}
	if strings.Contains(part, "$AGENTSVIEW") {
		return cmp.Or(s.program, "$AGENTSVIEW")
	}
	match := regexp.MustCompile(`#\((?:[^)]*?[ '"])?([^ '")]*` + programName + `)\b`).FindStringSubmatch(part)
	if match == nil {
		return ""
	}
	return match[1]
}

// canRun is also true for a path that needs shell expansion.
func (s *settings) canRun(program string) bool {
	if program == "$AGENTSVIEW" {
		return false // the variable is unset
	}
	if strings.ContainsAny(program[:1], "~$") {
		return true
	}
	paths := []string{program}
	if filepath.Base(program) == program {
		paths = nil
		for _, directory := range filepath.SplitList(s.path) {
			paths = append(paths, filepath.Join(directory, program))
		}
	}
	return slices.ContainsFunc(paths, func(path string) bool {
		_, err := exec.LookPath(path)
		return err == nil
	})
}

// checkKeyBindings reports each of the snippet's commands that no key runs. The user may bind one to a different key.
func checkKeyBindings(bindings string) []report.SetupProblem {
	var problems []report.SetupProblem
	for _, binding := range []struct{ key, command string }{
		{"a", `agentsview\S* jump`},
		{"A", `agentsview\S* watch.*--popup`},
		{"S", `split-window.*agentsview|agentsview.*sidebar`},
	} {
		isBound := regexp.MustCompile("(?i)" + binding.command).MatchString(bindings)
		if !isBound {
			problems = append(problems, report.SetupProblem{Kind: report.KeyNotBound, Key: redact.NewName(binding.key)})
		}
	}
	return problems
}
