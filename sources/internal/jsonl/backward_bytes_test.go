package jsonl

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"agentsview/report"
)

func TestScanBackwardBytesMatchesScanBackward(t *testing.T) {
	var numbers strings.Builder
	for n := range 40_000 {
		numbers.WriteString(strconv.Itoa(n) + "\n")
	}
	manyLines := numbers.String()
	long := strings.Repeat(`"ab"`, bufferBytes/3)
	path := filepath.Join(t.TempDir(), "lines")
	for i, text := range []string{"", "\n", "a", "a\n\nb\r\nc", long + "\n", manyLines + long, manyLines + long + "\n" + manyLines, manyLines + "unfinished"} {
		err := os.WriteFile(path, []byte(text), 0o600)
		if err != nil {
			t.Fatal(err)
		}
		var got, expected []string
		expectedErr := ScanBackward(path, MaxLineBytes, func(line string) bool {
			expected = append(expected, line)
			return true
		})
		err = ScanBackwardBytes(path, MaxLineBytes, func(line []byte) bool {
			got = append(got, string(line))
			return true
		})
		if !errors.Is(err, expectedErr) || !slices.Equal(got, expected) {
			t.Errorf("text %d: %d lines and %v, expected %d and %v", i, len(got), err, len(expected), expectedErr)
		}
	}
	err := ScanBackwardBytes(path, bufferBytes, func([]byte) bool { return true })
	if !errors.Is(err, report.TooLarge) {
		t.Errorf("past the budget: %v", err)
	}
}
