package settings

import (
	"math"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"agentsview/format"
	"agentsview/report"
	"agentsview/report/query"
	"agentsview/report/redact"
)

// A field parses and stores one kind of value.
type field struct {
	allowed report.AllowedValues
	// set stores a valid value, and reports whether it was valid.
	set func(gjson.Result) bool
}

// normalizeWord returns a quoted or unquoted value in lower case and without spaces.
func normalizeWord(value gjson.Result) string {
	return strings.ToLower(strings.Join(strings.Fields(value.String()), ""))
}

func newIgnoredField() field {
	return field{set: func(gjson.Result) bool { return true }}
}

// newParsedField returns a field that stores the result of parse in target.
func newParsedField[T any](target *T, kind report.ValueKind, parse func(gjson.Result) (T, bool)) field {
	return field{report.AllowedValues{Kind: kind}, func(value gjson.Result) bool {
		result, valid := parse(value)
		if valid {
			*target = result
		}
		return valid
	}}
}

func newWordField(words []string, store func(string)) field {
	allowed := report.AllowedValues{Kind: report.ValueWord, Words: strings.Join(words, " ")}
	return field{allowed, func(value gjson.Result) bool {
		valid := slices.Contains(words, normalizeWord(value))
		if valid {
			store(normalizeWord(value))
		}
		return valid
	}}
}

func newEnumField[T ~string](target *T, choices ...T) field {
	var words []string
	for _, one := range choices {
		words = append(words, string(one))
	}
	return newWordField(words, func(chosen string) { *target = T(chosen) })
}

func newBoolField(store func(bool)) field {
	return newWordField([]string{"true", "false"}, func(chosen string) { store(chosen == "true") })
}

func newVisibilityField(hide *bool, shown string) field {
	return newWordField([]string{shown, "hidden"}, func(chosen string) { *hide = chosen != shown })
}

func newDurationField(target *time.Duration) field {
	return newParsedField(target, report.ValueDuration, func(value gjson.Result) (time.Duration, bool) {
		length, err := ParseDuration(normalizeWord(value))
		return length, err == nil
	})
}

// newIntegerField returns a field that clamps an integer to the range from minimum to maximum.
func newIntegerField(target *int, minimum, maximum float64) field {
	return newParsedField(target, report.ValueNumber, func(value gjson.Result) (int, bool) {
		number, err := strconv.ParseFloat(normalizeWord(value), 64)
		return int(min(max(number, minimum), maximum)), err == nil && number == math.Trunc(number)
	})
}

func newIconField(target *redact.Name) field {
	return newParsedField(target, report.ValueText, func(value gjson.Result) (redact.Name, bool) {
		name := redact.NewName(value.Str)
		return name, !name.IsEmpty()
	})
}

func newColorField(target *format.Color) field {
	return newParsedField(target, report.ValueColor, func(value gjson.Result) (format.Color, bool) {
		return format.ParseColor(normalizeWord(value))
	})
}

// newListField returns a field that stores the valid entries, and is valid if all entries are.
// If none is valid, the default stays. A scalar counts as a list of one.
func newListField[T any](kind report.ValueKind, parse func(string) (T, bool), store func([]T)) field {
	return field{report.AllowedValues{Kind: kind}, func(value gjson.Result) bool {
		if value.Type == gjson.Null {
			return true
		}
		elements := value.Array()
		var entries []T
		for _, element := range elements {
			entry, valid := parse(strings.TrimSpace(element.Str))
			if valid {
				entries = append(entries, entry)
			}
		}
		isValid := len(entries) == len(elements)
		if isValid || len(entries) > 0 {
			store(entries)
		}
		return isValid
	}}
}

func newStringParser(isValid func(string) bool) func(string) (string, bool) {
	return func(text string) (string, bool) { return text, isValid(text) }
}

func isFullPath(path string) bool { return strings.HasPrefix(path, "~") || filepath.IsAbs(path) }

// parseFilter parses space-separated terms. It rejects an empty filter, which would hide every session.
func parseFilter(text string) (query.Filter, bool) {
	filter, err := query.ParseFilter(strings.Fields(text))
	return filter, err == nil && !filter.IsEmpty()
}

// parseTemplate returns the text, because a Reloader cannot compare parsed templates.
func parseTemplate(value gjson.Result) (string, bool) {
	if value.Str == "" {
		return "", value.Type == gjson.String || value.Type == gjson.Null
	}
	_, err := format.ParseStatusTemplate(value.Str)
	return value.Str, err == nil
}

// newColumnsField also accepts names separated by commas, as --columns does.
func newColumnsField(target *[]string) field {
	parse := func(text string) ([]string, bool) {
		names, err := format.ParseColumns(text)
		return names, err == nil
	}
	return newListField(report.ValueColumns, parse, func(lists [][]string) { *target = slices.Concat(lists...) })
}

// parseCommand accepts only a complete list of strings, since a command without one of its arguments is another command.
func parseCommand(value gjson.Result) ([]string, bool) {
	var args []string
	for _, element := range value.Array() {
		if element.Type != gjson.String {
			return nil, false
		}
		args = append(args, element.Str)
	}
	return args, len(args) == 0 || value.IsArray() && args[0] != ""
}

func parseChannel(text string) (report.Channel, bool) {
	channel := report.Channel(strings.ToLower(text))
	return channel, slices.Contains([]report.Channel{report.ByMessage, report.ByBell, report.ByDesktop}, channel)
}
