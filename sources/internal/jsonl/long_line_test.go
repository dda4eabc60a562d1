package jsonl

import (
	"encoding/json"
	"regexp"
	"strings"
	"testing"
)

// scanInBothDirections writes line between two others, and returns it as the backward and forward scans read it.
func scanInBothDirections(t *testing.T, line string) []string {
	t.Helper()
	path := writeTempFile(t, "first\n"+line+"\nlast\n")
	lines, err := collectBackward(path, -1, unlimitedBudget)
	if err != nil {
		t.Fatal(err)
	}
	err = ScanForward(t.Context(), path, func(line string) { lines = append(lines, line) })
	if err != nil || len(lines) != 6 {
		t.Fatalf("%d lines, and %v", len(lines), err)
	}
	return []string{lines[1], lines[4]}
}

func TestBase64MiddleIsElided(t *testing.T) {
	runs := regexp.MustCompile("A+")
	// The shifts move an escape sequence and a closing quote across a block boundary.
	for shift := range 24 {
		image := strings.Repeat("A", 1<<20-shift)
		line := `{"id":1,"content":[{"data":"\u00e9` + image + `\n"}],"result":{"task":"b1","copy":"\\` + image + `"},"at":2}`
		expected := strings.ReplaceAll(line, image, "A")
		for _, got := range scanInBothDirections(t, line) {
			if len(got) > 8*blockBytes || runs.ReplaceAllString(got, "A") != expected || !json.Valid([]byte(got)) {
				t.Fatalf("shift %d: got %d bytes: %s", shift, len(got), runs.ReplaceAllString(got, "A"))
			}
		}
	}
}

func TestOtherLongValuesAreNotElided(t *testing.T) {
	for name, line := range map[string]string{
		"lines of text": `"` + strings.Repeat(`some output\n`, bufferBytes) + `"`,
		"numbers":       `[` + strings.Repeat(`12,`, bufferBytes) + `3]`,
		"a short image": `"` + strings.Repeat(`A`, bufferBytes-2) + `"`,
	} {
		for _, got := range scanInBothDirections(t, line) {
			if got != line {
				t.Errorf("%s: %d bytes of %d", name, len(got), len(line))
			}
		}
	}
}

func TestElidedDataIsExcludedFromTailBudget(t *testing.T) {
	const budget = 1 << 16
	for filler, expected := range map[string]bool{"A": true, ",": false} {
		path := writeTempFile(t, "first\n"+strings.Repeat(filler, 16*budget)+"\n")
		reached := false
		err := ScanTail(path, budget, nil, func(line string) bool {
			reached = line == "first"
			return true
		})
		if err != nil || reached != expected {
			t.Errorf("past %q: %v, %v", filler, reached, err)
		}
	}
}

func BenchmarkScanBase64Line(b *testing.B) {
	path := writeTempFile(b, `{"data":"`+strings.Repeat("A", 4<<20)+`"}`+"\n")
	b.ReportAllocs()
	for b.Loop() {
		_, err := collectBackward(path, -1, unlimitedBudget)
		if err != nil {
			b.Fatal(err)
		}
	}
}
