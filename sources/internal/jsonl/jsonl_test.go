package jsonl

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"agentsview/report"
	"agentsview/sources/internal/disk"
)

const unlimitedBudget = 1 << 40

func writeTempFile(t testing.TB, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "lines")
	err := os.WriteFile(path, []byte(text), 0o600)
	if err != nil {
		t.Fatal(err)
	}
	return path
}

// collectBackward returns the visited lines in file order.
func collectBackward(path string, end, budget int64) ([]string, error) {
	var lines []string
	err := ScanBackwardFrom(path, end, budget, func(line string) bool {
		lines = append(lines, line)
		return true
	})
	slices.Reverse(lines)
	return lines, err
}

func assertBothDirections(t *testing.T, text string, expected []string, expectedErr error) {
	t.Helper()
	path := writeTempFile(t, text)
	var lines []string
	err := ScanForward(t.Context(), path, func(line string) { lines = append(lines, line) })
	if !errors.Is(err, expectedErr) || !slices.Equal(lines, expected) {
		t.Errorf("forward: %d lines of %d, and %v", len(lines), len(expected), err)
	}
	size := int64(len(text))
	lines, err = collectBackward(path, size, size)
	if !errors.Is(err, expectedErr) || !slices.Equal(lines, expected) {
		t.Errorf("backward: %d lines of %d, and %v", len(lines), len(expected), err)
	}
}

// Each x expands to width bytes, so that lines cross chunks of every size.
func FuzzLinesEqualSplitting(f *testing.F) {
	widths := []uint32{1, firstChunkBytes - 2, firstChunkBytes - 1, firstChunkBytes, bufferBytes - 1, bufferBytes, 3 * bufferBytes}
	for _, seed := range []string{"", "\n", "a", "a\nb", "\n\na\n", "x\nxx\ntorn x", "a\nx\n", "x\n\nx\n"} {
		for _, width := range widths {
			f.Add(seed, width)
		}
	}
	f.Fuzz(func(t *testing.T, text string, width uint32) {
		text = strings.Replace(text, "x", strings.Repeat(",", int(width%(4*bufferBytes))), 8)
		pieces := strings.Split(text, "\n")
		assertBothDirections(t, text, pieces[:len(pieces)-1], nil)
	})
}

func TestMaxLineBytes(t *testing.T) {
	longest := strings.Repeat(",", MaxLineBytes)
	for name, c := range map[string]struct {
		text     string
		expected []string
		err      error
	}{
		"at the limit":         {"a\n" + longest + "\nb\n", []string{"a", longest, "b"}, nil},
		"one byte over":        {"a\n" + longest + "x\nb\n", []string{"a", "b"}, ErrLongLine},
		"over, and first":      {longest + "x\nb\n", []string{"b"}, ErrLongLine},
		"over, and last":       {"a\n" + longest + "x\n", []string{"a"}, ErrLongLine},
		"over, and unfinished": {"a\n" + longest + "x", []string{"a"}, nil},
	} {
		t.Run(name, func(t *testing.T) { assertBothDirections(t, c.text, c.expected, c.err) })
	}
}

func TestALongLineThatIsNotReachedIsNoError(t *testing.T) {
	path := writeTempFile(t, strings.Repeat("x", MaxLineBytes+1)+"\nb\n")
	err := ScanBackward(path, unlimitedBudget, func(string) bool { return false })
	if err != nil {
		t.Error(err)
	}
}

func TestBudgetStopsScan(t *testing.T) {
	const line, budget = "1234567\n", 100_000
	lines, err := collectBackward(writeTempFile(t, strings.Repeat(line, budget)), -1, budget)
	if !errors.Is(err, report.TooLarge) || errors.Is(err, ErrLongLine) {
		t.Errorf("got %v", err)
	}
	read := (len(lines) + 1) * len(line)
	if read < budget || read > budget+bufferBytes {
		t.Errorf("visited %d bytes", read)
	}
}

func TestBudgetStopsScanInsideLine(t *testing.T) {
	for _, ending := range []string{"", "\n"} {
		lines, err := collectBackward(writeTempFile(t, "a\n"+strings.Repeat("x", 4*bufferBytes)+ending), -1, bufferBytes)
		if !errors.Is(err, report.TooLarge) || len(lines) > 0 {
			t.Errorf("got %d lines and %v", len(lines), err)
		}
	}
}

func TestBackwardFromAnOffset(t *testing.T) {
	path := writeTempFile(t, "a\nbb\nc\n")
	for end, expected := range map[int64]string{0: "", 2: "a", 4: "a", 5: "a bb", 99: "a bb c", -1: "a bb c"} {
		lines, err := collectBackward(path, end, unlimitedBudget)
		if err != nil || strings.Join(lines, " ") != expected {
			t.Errorf("before %d: %q, %v", end, lines, err)
		}
	}
}

func TestSkippingVisitsEveryMatchingLine(t *testing.T) {
	const count = 3 * firstChunkBytes
	visited := map[string]int{}
	canSkip := func(head string) bool { return strings.HasPrefix(head, "other") }
	path := writeTempFile(t, strings.Repeat("matching\nother\n", count)+"other"+strings.Repeat(",", 3*bufferBytes)+"\n")
	err := BackwardScan{Budget: unlimitedBudget, CanSkip: canSkip}.Run(path, func(line string) bool {
		visited[line]++
		return true
	})
	if err != nil || len(visited) > 2 || visited["matching"] != count || visited["other"] > count/100 {
		t.Errorf("got %v and %v", visited, err)
	}
}

func TestTruncationDuringScanIsAnError(t *testing.T) {
	path := writeTempFile(t, strings.Repeat("a\n", firstChunkBytes))
	err := ScanBackward(path, unlimitedBudget, func(string) bool { return os.Truncate(path, 0) == nil })
	if err == nil {
		t.Error("expected an error after truncation")
	}
}

func TestScanRejectsDirectoryAndMissingFile(t *testing.T) {
	directory := t.TempDir()
	_, err := collectBackward(directory, -1, unlimitedBudget)
	if !errors.Is(err, report.Unreadable) {
		t.Errorf("directory: got %v", err)
	}
	_, err = collectBackward(filepath.Join(directory, "absent"), -1, unlimitedBudget)
	if !disk.IsNotExist(err) {
		t.Errorf("missing file: got %v", err)
	}
}

func TestForwardStopsWithItsContext(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	err := ScanForward(ctx, writeTempFile(t, "a\n"), func(string) { t.Error("a line was visited") })
	if !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func BenchmarkScan(b *testing.B) {
	text := strings.Repeat(strings.Repeat("x", 300)+"\n"+strings.Repeat("x", 9000)+"\n", 1000)
	path := writeTempFile(b, text)
	for name, scan := range map[string]func() error{
		"forward":   func() error { return ScanForward(b.Context(), path, func(string) {}) },
		"backward":  func() error { return ScanBackward(path, unlimitedBudget, func(string) bool { return true }) },
		"last line": func() error { return ScanBackward(path, unlimitedBudget, func(string) bool { return false }) },
	} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				err := scan()
				if err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}

func TestScanHeadEndsWhenVisitReturnsFalse(t *testing.T) {
	var visited []string
	err := ScanHead(t.Context(), writeTempFile(t, "a\nb\n"+strings.Repeat("c\n", bufferBytes)), func(line string) bool {
		visited = append(visited, line)
		return line != "b"
	})
	if err != nil || strings.Join(visited, " ") != "a b" {
		t.Errorf("got %d lines and %v, expected 2 lines", len(visited), err)
	}
}
