package settings

import (
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

const (
	// maxKeyBytes bounds the cost of editDistance. Every known key is shorter.
	maxKeyBytes = 64
	// maxDepth bounds the search inside an invalid value. Deeper nesting is assumed to concern privacy.
	maxDepth = 12
	// maxTypos is the greatest edit distance at which a word is still recognized.
	maxTypos = 2
)

// mayMeanPrivacy reports whether an invalid key or its value resembles a privacy setting.
func mayMeanPrivacy(key string, value gjson.Result) bool {
	key = strings.ToLower(key)
	if key == "hide" {
		// An invalid filter only affects rows, but `"hide": true` may be meant to hide text.
		return value.IsBool() || value.IsObject()
	}
	return mentionsPrivacy(key, value, 0)
}

func mentionsPrivacy(key string, value gjson.Result, depth int) bool {
	if depth > maxDepth || isPrivacyKey(key) {
		return true
	}
	if value.Type != gjson.JSON {
		return slices.Contains([]string{"hidden", "private", "privacy", "redacted", "basename"}, normalizeWord(value))
	}
	for name, inner := range value.All() {
		if mentionsPrivacy(key+"."+strings.ToLower(name.Str), inner, depth+1) {
			return true
		}
	}
	return false
}

func isPrivacyKey(key string) bool {
	stems := []string{
		"priva", "redact", "hide", "hidden", "mask", "secre", "sensitiv", "anonym",
		"incognito", "censor", "conceal", "obfusc", "confidential",
	}
	if slices.ContainsFunc(stems, func(stem string) bool { return strings.Contains(key, stem) }) {
		return true
	}
	// Under these groups "path" and "error" have other meanings.
	otherGroups := []string{"sources.", "remotes.", "status.icons.", "status.colors.", "harness.sections."}
	isInOtherGroup := slices.ContainsFunc(otherGroups, func(group string) bool { return strings.HasPrefix(key, group) })
	for part := range strings.FieldsFuncSeq(key, func(r rune) bool { return r < 'a' || r > 'z' }) {
		if isMisspeltPrivacy(part) {
			return true
		}
		if !isInOtherGroup && isPrivacySubject(part) {
			return true
		}
	}
	return false
}

func isMisspeltPrivacy(part string) bool {
	if part == "primary" {
		return false
	}
	return part == "priv" || min(editDistance(part, "privacy"), editDistance(part, "private")) <= maxTypos
}

// isPrivacySubject is true for words such as "paths", "showtitles" and "notext".
func isPrivacySubject(part string) bool {
	for _, verb := range []string{"show", "no", "full"} {
		part = strings.TrimPrefix(part, verb)
	}
	return slices.Contains([]string{"text", "title", "path", "error"}, strings.TrimSuffix(part, "s"))
}

// findNearestKey returns the setting or group with the smallest edit distance to key.
func findNearestKey(key string, table []setting) string {
	key = strings.ToLower(key)
	nearest := ""
	minDistance := 2 * maxKeyBytes
	for _, known := range table {
		for _, candidate := range listKeyAndGroups(known.key) {
			spelling := strings.ToLower(candidate)
			distance := editDistance(key, spelling)
			isInWrongGroup := getLastSegment(key) == getLastSegment(spelling)
			if isInWrongGroup {
				distance = min(distance, maxTypos)
			}
			isOwnGroup := strings.HasPrefix(key, spelling+".")
			if distance < minDistance && !isOwnGroup {
				nearest = candidate
				minDistance = distance
			}
		}
	}
	return nearest
}

// listKeyAndGroups returns key and the keys of all groups that contain it.
func listKeyAndGroups(key string) []string {
	keys := []string{key}
	for i, letter := range key {
		if letter == '.' {
			keys = append(keys, key[:i])
		}
	}
	return keys
}

func getLastSegment(key string) string { return key[strings.LastIndexByte(key, '.')+1:] }

// editDistance returns the Levenshtein distance in bytes.
func editDistance(typed, known string) int {
	typed = typed[:min(len(typed), maxKeyBytes)]
	row := make([]int, len(known)+1)
	for j := range row {
		row[j] = j
	}
	for i := range len(typed) {
		diagonal := row[0]
		row[0] = i + 1
		for j := range len(known) {
			replace := diagonal
			if typed[i] != known[j] {
				replace++
			}
			diagonal = row[j+1]
			row[j+1] = min(replace, row[j]+1, row[j+1]+1)
		}
	}
	return row[len(known)]
}
