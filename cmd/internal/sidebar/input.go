package sidebar

import (
	"fmt"
	"strings"
	"unicode/utf8"
)

const (
	controlC  = "\x03"
	controlD  = "\x04"
	controlH  = "\b"
	controlU  = "\x15"
	controlZ  = "\x1a"
	escape    = "\x1b"
	backspace = "\x7f"
	enter     = "\r"
	up        = csi + "A"
	down      = csi + "B"

	keypadPrefix   = escape + "O"
	oldMousePrefix = csi + "M" // sent by a terminal without SGR mouse mode
	oldMouseBytes  = 6
	// maxKeyBytes exceeds the length of every key. A longer sequence is discarded.
	maxKeyBytes = 64
)

// splitKeys splits input into characters and complete escape sequences, so that digits in a sequence are not read as
// keys. It returns an incomplete key at the end as rest.
func splitKeys(input string) (keys []string, rest string) {
	for input != "" {
		length := measureKey(input)
		if length == 0 {
			break
		}
		keys = append(keys, input[:length])
		input = input[length:]
	}
	return keys, input
}

// measureKey returns the length in bytes of the first key, or 0 if it is incomplete.
func measureKey(input string) int {
	const prefixBytes = 2
	switch {
	case strings.HasPrefix(input, oldMousePrefix):
		if len(input) < oldMouseBytes {
			return 0
		}
		return oldMouseBytes
	case strings.HasPrefix(input, csi), strings.HasPrefix(input, keypadPrefix):
		final := strings.IndexFunc(input[prefixBytes:], func(r rune) bool { return r >= '@' })
		if final >= 0 {
			return prefixBytes + final + 1
		}
		if len(input) > maxKeyBytes {
			return len(input)
		}
		return 0
	case !utf8.FullRuneInString(input):
		return 0
	}
	_, size := utf8.DecodeRuneInString(input)
	return size
}

// The buttons in a mouse report.
const (
	leftButton = 0
	wheelUp    = 64
	wheelDown  = 65
)

// parseMousePress parses an SGR report of a button press. The row is zero-based.
func parseMousePress(key string) (button, row int, isPress bool) {
	var column int
	_, err := fmt.Sscanf(key, csi+"<%d;%d;%dM", &button, &column, &row)
	return button, row - 1, err == nil
}

// normalizeKey maps equivalent keys to one sequence.
func normalizeKey(key string) string {
	switch key {
	case keypadPrefix + "A", csi + "Z":
		return up
	case keypadPrefix + "B", "\t":
		return down
	case "\n":
		return enter
	case controlH:
		return backspace
	}
	button, _, isPress := parseMousePress(key)
	switch {
	case isPress && button == wheelUp:
		return up
	case isPress && button == wheelDown:
		return down
	}
	return key
}
