package format

import (
	"strconv"
	"strings"

	"agentsview/report"
	"agentsview/report/redact"
)

// findingTexts describes the findings that have no count.
var findingTexts = map[report.Finding]string{
	report.NotFound:           "not there",
	report.WasRead:            "read",
	report.NoSessions:         "no sessions",
	report.NotInUse:           "not in use, and older than the window",
	report.ProcessEnded:       "stale: its process has ended",
	report.NoListener:         "stale: nothing listens there",
	report.Responding:         "it answers",
	report.DisabledBySettings: "switched off in the settings",
	report.DemoData:           "a built-in sample; nothing on this machine was read",
	report.TitlesUnreadable:   "cannot be read, so sessions have no titles",
	report.AutoUnreadable:     "cannot be read or understood, so Auto is unknown",
}

func describeFinding(note report.Note) string {
	skipped := "skipped " + strconv.Itoa(note.Count)
	switch note.Finding {
	case report.LiveSessions:
		return Pluralize(note.Count, "live session")
	case report.RecentSessions:
		return Pluralize(note.Count, "recent session") + ", subagents included"
	case report.Jobs:
		return Pluralize(note.Count, "job")
	case report.Panes:
		return Pluralize(note.Count, "pane")
	case report.SkippedEnded:
		return skipped + " whose process has ended"
	case report.SkippedOld:
		return skipped + " too old"
	case report.SkippedInternal:
		return skipped + " spare, moved or internal"
	}
	return findingTexts[note.Finding]
}

const unrecordedAdvice = "The agent is running and has no session that agentsview can read. " +
	"It may be waiting at a start-up dialog: jump to its pid- row. Otherwise its release is not supported."

// adviceByKind holds the explanation and the suggested fix for each kind of problem.
var adviceByKind = map[report.ProblemKind]string{
	report.Timeout:          "It did not answer in time. Check that it is not stopped or overloaded, or raise --timeout.",
	report.Unreadable:       "It could not be opened. Check its permissions, and that it is a regular file.",
	report.Malformed:        "It is damaged, or in a format that this version does not know. Repair it, or update agentsview.",
	report.TooLarge:         "It is past the size limit for its kind, and was not read.",
	report.Unauthorized:     "The registered password was refused. Restart the service.",
	report.Unavailable:      "It is starting, stopping or locked. Try again in a moment.",
	report.Unsupported:      "This release or this system does not offer what agentsview asks for. Update agentsview.",
	report.NotLocal:         "The service is registered at an address that is not loopback, so it was not asked.",
	report.OutsideNamespace: "A session runs, or ran, in a container or on another machine, so its process cannot be checked. Run agentsview there.",
	report.Unreachable:      "ssh could not connect. Check that `ssh -o BatchMode=yes HOST true` works.",
	report.NotInstalled:     "A program that is needed was not found. Install it, or put it on the PATH.",
	report.NoHome:           "HOME is not set, so the agents' usual places are unknown. Set it.",
	report.UnknownKey:       "There is no such setting. Check its spelling.",
	report.BadValue:         "The setting has a value that it does not take, and its default is used.",
	report.Internal:         "agentsview failed while reading it. Please report this.",
}

const privateFallbackMessage = "Until the settings are mended, agentsview acts as with --private, and hides titles and paths."

// summarizeProblem returns p as one line. For a settings problem it adds the file name and a hint.
func summarizeProblem(p report.Problem) string {
	text := describeProblem(p)
	if !p.InSettingsFile() {
		return text
	}
	nameOnly := redact.Privacy{Paths: redact.PathsHidden}
	text += " in " + formatProblemLocation(p, nameOnly)
	hint := getSettingHint(p)
	if hint != "" {
		text += " (" + hint + ")"
	}
	return text
}

// getProblemAdvice returns the explanation and the suggested fix for p.
func getProblemAdvice(p report.Problem) string {
	text := adviceByKind[p.Kind]
	if p.ProcessCount > 0 {
		text = unrecordedAdvice
	}
	hint := getSettingHint(p)
	switch {
	case hint != "" && p.Kind == report.UnknownKey:
		text = "There is no such setting; " + hint + "."
	case hint != "":
		text = "That value is not used; " + hint + "."
	case p.InSettingsFile() && p.Kind == report.Malformed:
		text = "It must be one JSON object. Look for a missing comma, quote or bracket there or just before."
	case p.InSettingsFile() && p.Kind == report.Unreadable:
		text = "It could not be opened. Check its permissions, that it is a regular file, and that no link on the way to it is broken."
	}
	if p.ActsAsPrivate {
		text += " " + privateFallbackMessage
	}
	return text
}

// getSettingHint returns the suggested key or the allowed values of p, or "" if it has neither.
func getSettingHint(p report.Problem) string {
	switch {
	case !p.Suggestion.IsEmpty():
		return "the nearest is " + p.Suggestion.String()
	case p.Allowed.Kind == "":
		return ""
	case p.Allowed.Kind == report.ValueWord:
		return "it takes " + joinAlternatives(p.Allowed.Words)
	case p.Allowed.Kind == report.ValueColumns:
		return "it takes a list of " + joinAlternatives(strings.Join(ListColumnNames(), " "))
	case p.Allowed.Kind == report.ValueKeys:
		return "it takes an object with " + joinAlternatives(p.Allowed.Words)
	}
	return "it takes " + valueDescriptions[p.Allowed.Kind]
}

var valueDescriptions = map[report.ValueKind]string{
	report.ValueDuration:    "a duration such as 30m, 12h or 7d",
	report.ValueNumber:      "a whole number",
	report.ValueText:        "text that is not empty",
	report.ValueColor:       "a colour such as yellow or bright-red, 0 to 255, or #rrggbb",
	report.ValueFilters:     "a list of filters such as via:sdk or s:done",
	report.ValueChannels:    "a list of message, bell and desktop",
	report.ValuePrices:      `model names, each with US dollars per million tokens, as in {"NAME": {"input": 3, "output": 15}}`,
	report.ValueTemplate:    "a Go template over the JSON of status; pass it to `status --template` to see the error",
	report.ValueCommand:     `a list of a program and its arguments, as in ["notify-send", "An agent needs you"]`,
	report.ValueHosts:       "a list of hosts as ssh knows them",
	report.ValueDirectories: "a list of folders, each absolute or from ~",
	report.ValueSingle:      "one value, and is given two that differ",
}

// joinAlternatives turns "a b c" into "a, b or c".
func joinAlternatives(list string) string {
	all := strings.Fields(list)
	last := len(all) - 1
	if last < 1 {
		return list
	}
	return strings.Join(all[:last], ", ") + " or " + all[last]
}
