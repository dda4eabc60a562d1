package settings

import (
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"agentsview/report"
	"agentsview/report/redact"
)

// An applier applies one file to the settings.
type applier struct {
	settings *Settings
	table    []setting
	// privacyValues holds each privacy value read so far, to detect a key with two different values.
	privacyValues map[string]string
}

func (s *Settings) apply(file gjson.Result) {
	a := applier{settings: s, table: s.buildTable(), privacyValues: map[string]string{}}
	a.applyGroup("", file)
}

func (a *applier) applyGroup(prefix string, group gjson.Result) {
	for name, value := range group.All() {
		a.settings.hasKeys = true
		a.applyKey(prefix+strings.TrimSpace(name.Str), value)
	}
}

func (a *applier) applyKey(key string, value gjson.Result) {
	index := slices.IndexFunc(a.table, func(known setting) bool { return strings.EqualFold(known.key, key) })
	switch {
	case index >= 0:
		a.applySetting(a.table[index], value)
	case !a.isGroup(key):
		nearest := redact.NewName(findNearestKey(key, a.table))
		a.addProblem(key, value, report.Problem{Kind: report.UnknownKey, Suggestion: nearest})
	case value.IsObject():
		a.applyGroup(key+".", value)
	default:
		members := report.AllowedValues{Kind: report.ValueKeys, Words: strings.Join(a.listMembers(key), " ")}
		a.addProblem(key, value, report.Problem{Kind: report.BadValue, Allowed: members})
	}
}

func (a *applier) applySetting(known setting, value gjson.Result) {
	valid := known.set(value)
	if !valid {
		a.addProblem(known.key, value, report.Problem{Kind: report.BadValue, Allowed: known.allowed})
		return
	}
	if !strings.HasPrefix(known.key, "privacy.") {
		return
	}
	earlier, isDuplicate := a.privacyValues[known.key]
	if isDuplicate && earlier != normalizeWord(value) {
		a.addProblem(known.key, value, report.Problem{Kind: report.BadValue, Allowed: report.AllowedValues{Kind: report.ValueSingle}})
	}
	a.privacyValues[known.key] = normalizeWord(value)
}

func (a *applier) isGroup(key string) bool { return len(a.listMembers(key)) > 0 }

// listMembers returns the keys that are valid directly inside group.
func (a *applier) listMembers(group string) []string {
	prefix := strings.ToLower(group) + "."
	var members []string
	for _, known := range a.table {
		rest, isInside := strings.CutPrefix(known.key, prefix)
		member, _, _ := strings.Cut(rest, ".")
		if isInside && !slices.Contains(members, member) {
			members = append(members, member)
		}
	}
	return members
}

func (a *applier) addProblem(key string, value gjson.Result, problem report.Problem) {
	problem.Key = redact.NewName(key)
	problem.File = redact.NewPath(a.settings.path)
	problem.ActsAsPrivate = mayMeanPrivacy(key, value)
	a.settings.addProblem(problem)
}
