package jsondoc

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"
)

func FuzzSplitLines(f *testing.F) {
	for _, seed := range []string{"", "\n", "a", "a\n", "+a\r\n\n-b", `print("a\n")` + "\n\\", "\\\n", `"content":"x"`} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		text = strings.ToValidUTF8(text, "")
		quoted, _ := json.Marshal(text)
		object := gjson.Parse(`{"old_content":"a\nb","quote":"\"content\":\"","content":` + string(quoted) + `,"next":"a\nb"}`)
		var got, expected []string
		for line := range SplitLines(object, "content") {
			got = append(got, gjson.Parse(`"`+line+`"`).Str)
		}
		for line := range strings.Lines(text) {
			expected = append(expected, strings.TrimSuffix(line, "\n"))
		}
		if !slices.Equal(got, expected) || CountLines(object, "content") != len(expected) {
			t.Fatalf("%q has the lines %q", text, got)
		}
	})
}

func TestCountLinesDoesNotAllocate(t *testing.T) {
	object, count := gjson.Parse(`{"content":"`+strings.Repeat(`a\"b\n`, 1000)+`"}`), 0
	if allocations := testing.AllocsPerRun(1, func() { count = CountLines(object, "content") }); allocations != 0 || count != 1000 {
		t.Errorf("got %d lines and %v allocations, expected 1000 and 0", count, allocations)
	}
}
