package codex

import (
	"bytes"
	"cmp"
	"path/filepath"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"

	"agentsview/report"
	"agentsview/sources/internal/disk"
	"agentsview/sources/internal/git"
	"agentsview/sources/internal/jsondoc"
)

// A terminal title is "NAME | PROJECT", or only PROJECT for an unnamed thread. It is
// prefixed with a spinner during a turn, and with a blinking alert while input is required.
const (
	titleSeparator  = " | "
	maxTitleName    = 48
	maxTitleProject = 24
	titleEllipsis   = "..."
)

// splitTitle returns the signal of the spinner or alert prefix, and the remainder of title.
func splitTitle(title string) (signal report.TitleSignal, caption string) {
	for _, alert := range []string{"[ ! ] Action Required", "[ . ] Action Required"} {
		rest, hasAlert := strings.CutPrefix(title, alert)
		if hasAlert {
			return report.SignalAwaiting, strings.TrimPrefix(rest, titleSeparator)
		}
	}
	first, size := utf8.DecodeRuneInString(title)
	if unicode.Is(unicode.Braille, first) {
		return report.SignalWorking, strings.TrimSpace(title[size:])
	}
	return report.NoSignal, title
}

// parseAlert returns the signal of the alert, and ignores a spinner, which other programs also draw.
func parseAlert(title string) report.TitleSignal {
	signal, _ := splitTitle(title)
	if signal != report.SignalAwaiting {
		return report.NoSignal
	}
	return signal
}

// newTitleMatcher returns a predicate for the terminal titles that show the thread. None shows an unnamed thread.
// It calls getName, which may read a large index, only for a title that names the thread's project.
func (t *thread) newTitleMatcher(getName func(*thread) string) func(title string) bool {
	ownProject := sync.OnceValue(t.findProjectName) // the matcher is called for every pane
	return func(title string) bool {
		_, caption := splitTitle(title)
		threadName, project := splitCaption(caption)
		isInProject := threadName != "" && matchesTruncated(ownProject(), project, maxTitleProject)
		return isInProject && matchesTruncated(getName(t), threadName, maxTitleName)
	}
}

func splitCaption(caption string) (threadName, project string) {
	threadName, project, hasName := strings.CutLast(caption, titleSeparator)
	if !hasName {
		return "", caption
	}
	return threadName, project
}

// findProjectName returns the PROJECT of the title: the base name of the git root, or else of the directory.
func (t *thread) findProjectName() string {
	root := cmp.Or(git.FindRepository(t.header.Cwd).Root, t.header.Cwd)
	return filepath.Base(root)
}

// matchesTruncated reports whether displayed is text, either complete or truncated to limit characters.
// It accepts any truncation point, because one character can consist of several runes.
func matchesTruncated(text, displayed string, limit int) bool {
	start, hasEllipsis := strings.CutSuffix(displayed, titleEllipsis)
	isTruncated := hasEllipsis && utf8.RuneCountInString(displayed) >= limit && utf8.RuneCountInString(text) > limit
	if isTruncated {
		return strings.HasPrefix(text, start)
	}
	return displayed == text
}

// parseTerminalTitle interprets the title of the pane that shows the thread or its root. Codex also shows
// the alert for a non-blocking question, so a slow call during such a question is reported as a request.
func (t *thread) parseTerminalTitle(title string) report.TitleSignal {
	signal, caption := splitTitle(title)
	if signal == report.SignalAwaiting || caption == "" {
		return signal
	}
	// Other programs also draw spinners, and may run Codex in their own pane.
	rootName, project := splitCaption(caption)
	if !matchesTruncated(t.findProjectName(), project, maxTitleProject) {
		return report.NoSignal
	}
	// A root outside a turn has no spinner, but still shows the alert for a request of its subagent.
	if t.isSubagent() && rootName != "" && t.home.hasDefaultTitleFormat() {
		return report.SignalWorking
	}
	return signal
}

// hasDefaultTitleFormat reports whether terminal_title is unset. A custom format may omit the alert.
func (h *home) hasDefaultTitleFormat() bool {
	config, err := disk.ReadFile(filepath.Join(h.directory, "config.toml"), jsondoc.MaxRecordBytes)
	if err != nil {
		return disk.IsNotExist(err)
	}
	return !bytes.Contains(config, []byte("terminal_title"))
}
