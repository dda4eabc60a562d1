package jsonl

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"agentsview/report"
)

func scanLengths(t *testing.T, content string) ([]int, error) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "lines.jsonl")
	err := os.WriteFile(path, []byte(content), 0o600)
	if err != nil {
		t.Fatal(err)
	}
	var lengths []int
	err = ScanRecordBytes(t.Context(), path, func(line []byte) bool {
		lengths = append(lengths, len(line))
		return true
	})
	return lengths, err
}

// newRecordLine uses commas, because a long run of letters would be elided as base64 data.
func newRecordLine(length int) string { return "{" + strings.Repeat(",", length-2) + "}\n" }

func TestScanRecordBytesJoinsLinesAcrossChunks(t *testing.T) {
	expected := []int{2, len(recordBuffer{})/2 - 4, 10, 3 * len(recordBuffer{}), 5}
	content := "\ufeff"
	for _, length := range expected {
		content += newRecordLine(length)
	}
	actual, err := scanLengths(t, content+"\r\n{\"incomplete\":")
	if err != nil || !slices.Equal(actual, expected) {
		t.Errorf("got %v and %v, expected %v", actual, err, expected)
	}
}

func TestScanRecordBytesReportsSkippedLines(t *testing.T) {
	actual, err := scanLengths(t, newRecordLine(3)+"{cut\n"+newRecordLine(4))
	if !errors.Is(err, report.SyntaxError{Line: 2}) || !slices.Equal(actual, []int{3, 4}) {
		t.Errorf("a corrupt line gave %v and %v", actual, err)
	}
	actual, err = scanLengths(t, newRecordLine(MaxLineBytes+len(recordBuffer{}))+newRecordLine(4))
	if !errors.Is(err, ErrLongLine) || !slices.Equal(actual, []int{4}) {
		t.Errorf("a long line gave %v and %v", actual, err)
	}
}
