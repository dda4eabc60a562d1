package sourcetest

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// ReadCapturedTranscripts returns the lines of each JSONL file below the package's testdata directory, by path.
func ReadCapturedTranscripts(t *testing.T) map[string][]string {
	t.Helper()
	transcripts := map[string][]string{}
	err := filepath.WalkDir("testdata", func(path string, _ fs.DirEntry, err error) error {
		if err != nil || filepath.Ext(path) != ".jsonl" {
			return err
		}
		data, err := os.ReadFile(path) //nolint:gosec // testdata is trusted
		transcripts[path] = strings.Split(strings.TrimSuffix(string(data), "\n"), "\n")
		return err
	})
	if err != nil || len(transcripts) == 0 {
		t.Fatalf("found %d transcripts in testdata, error %v", len(transcripts), err)
	}
	return transcripts
}

// VisitBackward simulates a backward scan that passes at most headBytes of each line to canSkip.
// It returns the number of skipped lines. With a headBytes of 0, it skips none.
func VisitBackward(lines []string, headBytes int, canSkip, visit func(string) bool) (skippedCount int) {
	for i := len(lines) - 1; i >= 0; i-- {
		line := lines[i]
		if headBytes > 0 && canSkip(line[:min(len(line), headBytes)]) {
			skippedCount++
		} else if !visit(line) {
			break
		}
	}
	return skippedCount
}

// AssertSkippingKeepsResult compares scan without skipping and with several head sizes, for every prefix of every transcript.
func AssertSkippingKeepsResult(t *testing.T, transcripts map[string][]string, scan func(lines []string, headBytes int) (result string, skippedCount int)) {
	t.Helper()
	totalSkipped := 0
	for path, lines := range transcripts {
		for lineCount := range len(lines) + 1 {
			expected, _ := scan(lines[:lineCount], 0)
			for _, headBytes := range []int{13, 95, 180, 1 << 20} {
				actual, skippedCount := scan(lines[:lineCount], headBytes)
				totalSkipped += skippedCount
				if actual != expected {
					t.Fatalf("%s, %d lines, heads of %d bytes:\n%s\nexpected\n%s", path, lineCount, headBytes, actual, expected)
				}
			}
		}
	}
	if totalSkipped == 0 {
		t.Error("no line was skipped")
	}
}
