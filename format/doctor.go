package format

import (
	"fmt"
	"strconv"
	"time"

	"agentsview/report"
	"agentsview/report/redact"
	"agentsview/report/schema"
)

// RenderDoctor returns the findings of each source, with advice for its problems.
func (p Page) RenderDoctor(diagnosis report.Diagnosis) string {
	var lines []line
	for _, text := range diagnosis.About {
		lines = append(lines, p.formatParagraph(1, style{}, text)...)
	}
	for i := range diagnosis.Sources {
		sourceReport := &diagnosis.Sources[i]
		parts := []line{concatLines(p.formatSourceIcon(sourceReport), newPadding(1), bold.apply(sourceReport.Name.String()))}
		for _, program := range sourceReport.Programs {
			parts = append(parts, newLine(joinWords(program.Label.String(), program.Version.String())))
		}
		parts = append(parts, faint.apply(strconv.FormatFloat(toMilliseconds(sourceReport.Duration), 'f', 1, 64)+" ms"))
		lines = append(append(lines, nil), p.formatParts(parts...)...)
		for _, note := range describeNotes(sourceReport.Notes, p.Privacy) {
			lines = append(lines, p.formatParagraph(3, style{}, addPrefix(note.Path, note.Findings))...)
		}
		lines = append(lines, p.formatUnmatchedProcesses(sourceReport.UnmatchedProcesses)...)
		for _, problem := range sourceReport.Problems {
			text := describeProblem(problem)
			if problem.Source != sourceReport.Name {
				text = addPrefix(problem.Source.String(), text)
			}
			lines = append(lines, p.formatParagraph(3, problemStyle, addPrefix(formatProblemLocation(problem, p.Privacy), text))...)
			lines = append(lines, p.formatParagraph(5, style{}, getProblemAdvice(problem))...)
		}
	}
	lines = append(lines, p.formatTmuxSetup(diagnosis.Tmux)...)
	lines = append(lines, p.formatSessionsWithoutPane(diagnosis.WithoutPane)...)
	return p.renderLines(lines, p.Width)
}

// formatSourceIcon returns a check mark only if source is in use and has no problems or unmatched processes.
func (p Page) formatSourceIcon(source *report.SourceReport) line {
	switch {
	case len(source.Problems) > 0:
		return problemStyle.apply(problemIcon)
	case len(source.UnmatchedProcesses) > 0:
		return p.Theme.getStyle(report.Unknown).apply(p.Theme.getIcon(report.Unknown))
	case len(source.Programs)+source.SessionCount == 0:
		return faint.apply("○")
	}
	return style{color: green}.apply("✓")
}

func (p Page) formatUnmatchedProcesses(processes []report.UnmatchedProcess) []line {
	var lines []line
	for _, process := range processes {
		label := "process " + strconv.Itoa(process.PID)
		if !process.Directory.IsEmpty() {
			label += " in " + process.Directory.Redact(p.Privacy)
		}
		lines = append(lines, p.formatParagraph(3, p.Theme.getStyle(report.Unknown), addPrefix(label, "it is running, and no session accounts for it"))...)
	}
	if len(processes) > 0 {
		const causes = "It may be at a start-up dialog, use a home that is not in sources.NAME.homes, or be a release that is not supported."
		lines = append(lines, p.formatParagraph(5, style{}, causes)...)
	}
	return lines
}

// A pathNote holds the joined findings for one path.
type pathNote struct {
	Path     string `json:"place,omitempty"`
	Findings string `json:"found"`
}

// describeNotes joins consecutive notes that have the same path, and omits skip counts of 0.
func describeNotes(notes []report.Note, privacy redact.Privacy) []pathNote {
	described := []pathNote{}
	var previousPath redact.Path
	for _, note := range notes {
		if note.Finding >= report.SkippedEnded && note.Count == 0 {
			continue
		}
		if len(described) > 0 && note.Path == previousPath {
			described[len(described)-1].Findings += "; " + describeFinding(note)
			continue
		}
		described = append(described, pathNote{note.Path.RedactLocation(privacy), describeFinding(note)})
		previousPath = note.Path
	}
	return described
}

func addPrefix(location, text string) string {
	if location == "" {
		return text
	}
	return location + ": " + text
}

func formatProblemLocation(p report.Problem, privacy redact.Privacy) string {
	if p.Line > 0 {
		return joinWords(formatProblemFile(p, privacy), "line", strconv.Itoa(p.Line))
	}
	return formatProblemFile(p, privacy)
}

// formatProblemFile returns the name of the settings file even if paths are hidden, because that name is constant.
func formatProblemFile(p report.Problem, privacy redact.Privacy) string {
	if p.InSettingsFile() && privacy.Paths == redact.PathsHidden {
		return report.SettingsFile
	}
	return p.File.RedactFile(privacy)
}

func toMilliseconds(duration time.Duration) float64 { return float64(duration.Microseconds()) / 1000 }

// EncodeDoctor returns the diagnosis as JSON.
func (j JSON) EncodeDoctor(diagnosis report.Diagnosis) string {
	type problem struct {
		schema.Problem
		File   string `json:"file,omitempty"`
		Line   int    `json:"line,omitempty"`
		Advice string `json:"advice"`
	}
	type unmatchedProcess struct {
		PID       int    `json:"pid"`
		Directory string `json:"folder,omitempty"`
	}
	type source struct {
		Name               string             `json:"name"`
		DurationMS         float64            `json:"took_ms"`
		Notes              []pathNote         `json:"notes"`
		Problems           []problem          `json:"problems"`
		UnmatchedProcesses []unmatchedProcess `json:"unaccounted,omitempty"`
	}
	result := struct {
		Schema      int          `json:"schema"`
		About       []string     `json:"about"`
		Sources     []source     `json:"sources"`
		Tmux        *tmuxJSON    `json:"tmux,omitempty"`
		WithoutPane []noPaneJSON `json:"without_pane,omitempty"`
	}{Schema: schema.Version, About: diagnosis.About, Tmux: newTmuxJSON(diagnosis.Tmux, j.Privacy)}
	for _, s := range diagnosis.WithoutPane {
		result.WithoutPane = append(result.WithoutPane, noPaneJSON{s.ID, s.Harness.String(), describeNoPane(&s)})
	}
	for i := range diagnosis.Sources {
		sourceReport := &diagnosis.Sources[i]
		record := source{sourceReport.Name.String(), toMilliseconds(sourceReport.Duration), describeNotes(sourceReport.Notes, j.Privacy), []problem{}, nil}
		for _, process := range sourceReport.UnmatchedProcesses {
			record.UnmatchedProcesses = append(record.UnmatchedProcesses, unmatchedProcess{process.PID, process.Directory.Redact(j.Privacy)})
		}
		for _, p := range sourceReport.Problems {
			record.Problems = append(record.Problems,
				problem{newProblemJSON(p), formatProblemFile(p, j.Privacy), p.Line, getProblemAdvice(p)})
		}
		result.Sources = append(result.Sources, record)
	}
	return encodeJSON(result, j.Indent)
}

// formatSessionsWithoutPane lists each session with its NoPaneReason.
func (p Page) formatSessionsWithoutPane(sessions []report.Session) []line {
	if len(sessions) == 0 {
		return nil
	}
	lines := []line{nil, concatLines(newPadding(1), bold.apply("Sessions without a pane"))}
	for i := range sessions {
		s := &sessions[i]
		session := joinWords(s.Harness.String(), string(s.ID), s.Title.Redact(p.Privacy))
		lines = append(lines, p.formatParagraph(3, style{}, session)...)
		lines = append(lines, p.formatParagraph(5, faint, describeNoPane(s))...)
	}
	return lines
}

func describeNoPane(s *report.Session) string {
	switch s.NoPaneReason {
	case report.OutsidePanes:
		return "Its terminal is not a pane of tmux, Zellij or herdr."
	case report.TerminalAmbiguous:
		return "A terminal may have it open, but no pane's title or folder singles it out."
	case report.SearchFailed:
		return "A pane manager or a process could not be asked."
	case report.InNoTerminal:
		if len(s.Open) > 0 {
			return "No terminal has it open. `agentsview jump --open` opens it."
		}
	}
	return "No terminal has it open."
}

func (p Page) formatTmuxSetup(setup *report.TmuxSetup) []line {
	if setup == nil {
		return nil
	}
	icon := style{color: green}.apply("✓")
	if len(setup.Problems) > 0 {
		icon = problemStyle.apply(problemIcon)
	}
	lines := []line{nil, concatLines(newPadding(1), icon, newPadding(1), bold.apply(joinWords("tmux", setup.Version.String(), "set-up")))}
	if len(setup.Problems) == 0 {
		return append(lines, p.formatParagraph(3, style{}, "The status line runs agentsview, and the keys are bound.")...)
	}
	for i, problem := range setup.Problems {
		text, advice := describeSetupProblem(problem, p.Privacy)
		lines = append(lines, p.formatParagraph(3, problemStyle, text)...)
		if i+1 < len(setup.Problems) {
			_, nextAdvice := describeSetupProblem(setup.Problems[i+1], p.Privacy)
			if nextAdvice == advice {
				continue
			}
		}
		lines = append(lines, p.formatParagraph(5, style{}, advice)...)
	}
	return lines
}

func describeSetupProblem(problem report.SetupProblem, privacy redact.Privacy) (text, advice string) {
	const load = "Load `agentsview init tmux` in tmux.conf, and reload it."
	switch problem.Kind {
	case report.TmuxUnresponsive:
		return "the server did not answer", "Check that the tmux on PATH is the same release as the server."
	case report.TmuxTooOld:
		return "this tmux is too old", "Install tmux 3.2 or later."
	case report.StatusOff:
		return "the status line is off, so nothing runs agentsview", adviseTmuxOption("status", "on")
	case report.NotInStatusLine:
		return "the status line does not run agentsview", load
	case report.StatusOverridden:
		return "status-right was overridden after the snippet was loaded", "Load the current `agentsview init tmux`, which restores the counts, or put `#{E:@agentsview}` in your theme's status-right."
	case report.InsertionOff:
		return "@agentsview-insert is off, and the status line does not have the counts", "Put `#{E:@agentsview}` in status-left or status-right."
	case report.CustomStatusFormat:
		return "a custom status-format omits status-right", "Put `#{E:@agentsview}` in status-format[0], or restore the default with `set -gu status-format`."
	case report.ProgramMissing:
		return addPrefix(problem.Program.RedactLocation(privacy), "the status line's program is not there"), load
	case report.SlowInterval:
		return fmt.Sprintf("status-interval is %d, so the counts lag", problem.Value), adviseTmuxOption("status-interval", "2")
	case report.StatusTooNarrow:
		return fmt.Sprintf("status-right-length is %d, which may cut the status line", problem.Value), adviseTmuxOption("status-right-length", "120")
	case report.NotifyNotStarted:
		return "notifyCommand last failed to start", "Make its first element an executable file: an absolute path, or a name on tmux's PATH."
	case report.NotifyFailed:
		return fmt.Sprintf("notifyCommand last exited with status %d", problem.Value), "Test it with the output of `agentsview show --json` as its standard input."
	case report.NotifyTimedOut:
		return fmt.Sprintf("notifyCommand was last killed after %d seconds", problem.Value), "Make it exit sooner."
	case report.KeyNotBound:
		return "prefix " + problem.Key.String() + " does not run agentsview", load
	}
	return string(problem.Kind), ""
}

// adviseTmuxOption also covers a user whose file is loaded before the option is overridden.
func adviseTmuxOption(option, value string) string {
	return fmt.Sprintf("Add `set -g %[1]s %[2]s` to the end of tmux.conf. If a framework or a session overrides it, add "+
		"`set-hook -ga client-session-changed 'set %[1]s %[2]s'` and attach again.", option, value)
}

type noPaneJSON struct {
	ID      report.ID `json:"id"`
	Harness string    `json:"harness"`
	Reason  string    `json:"why"`
}

type tmuxJSON struct {
	Version  string             `json:"version,omitempty"`
	Problems []setupProblemJSON `json:"faults"`
}

type setupProblemJSON struct {
	Kind        report.SetupProblemKind `json:"kind"`
	Description string                  `json:"found"`
	Advice      string                  `json:"advice"`
}

func newTmuxJSON(setup *report.TmuxSetup, privacy redact.Privacy) *tmuxJSON {
	if setup == nil {
		return nil
	}
	described := &tmuxJSON{Version: setup.Version.String(), Problems: []setupProblemJSON{}}
	for _, problem := range setup.Problems {
		text, advice := describeSetupProblem(problem, privacy)
		described.Problems = append(described.Problems, setupProblemJSON{problem.Kind, text, advice})
	}
	return described
}
