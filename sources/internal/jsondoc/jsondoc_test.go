package jsondoc

import (
	"encoding/json"
	"errors"
	"strings"
	"testing"

	"agentsview/report"
)

func TestParseRequiresCompleteFirstValue(t *testing.T) {
	for text, expected := range map[string]int64{`{"pid":12}`: 12, `{"pid":12}3,"name":"x"}`: 12, `{"pid":12`: 0, "": 0, strings.Repeat("[", 20<<20): 0} {
		if doc, err := Parse([]byte(text)); doc.Get("pid").Int() != expected || (err == nil) != (expected != 0) {
			t.Errorf("%.20q parsed as %v, %v", text, doc, err)
		}
	}
}

func TestParseConfigAcceptsCommentsAndEncodings(t *testing.T) {
	for _, text := range []string{
		"\ufeff{\r\n // comment\r\n \"a\": \"//\", /* b */\r\n}\r\n", "\xff\xfe{\x00\"\x00a\x00\"\x00:\x00\"\x00/\x00/\x00\"\x00}\x00",
	} {
		if config, err := ParseConfig([]byte(text)); err != nil || config.Get("a").Str != "//" {
			t.Errorf("%q parsed as %v, %v", text, config, err)
		}
	}
	if _, err := ParseConfig([]byte("{\n\"a\": 1\n\"b\": 2}")); !errors.Is(err, report.SyntaxError{Line: 3}) {
		t.Errorf("a missing comma returned %#v", err)
	}
}

func TestGetLastIgnoresKeysInsideStrings(t *testing.T) {
	if got := GetLast(`{"usage":{"n":1},"usage":{"n":2},"cpu_usage":{"n":3},"text":"\"usage\":{\"n\":4}"}`, "usage").Get("n").Int(); got != 2 {
		t.Errorf("got %d", got)
	}
}

func TestDecode(t *testing.T) {
	type record struct {
		PID  int    `json:"pid"`
		Name string `json:"name"`
	}
	for _, test := range []struct {
		name, input string
		expected    record
		expectedErr error
	}{
		{"byte-order mark", "\ufeff" + `{"pid":1}`, record{PID: 1}, nil},
		{"trailing bytes", `{"pid":1}2,"name":"x"}`, record{PID: 1}, nil},
		{"duplicate name", `{"pid":1,"pid":2}`, record{PID: 2}, nil},
		{"lone surrogate", `{"name":"a\ud83d"}`, record{Name: "a\ufffd"}, nil},
		{"type mismatch", `{"pid":"1","name":"x"}`, record{Name: "x"}, report.Malformed},
		{"truncated", `{"pid":1,"name":`, record{}, report.Malformed},
		{"empty", "", record{}, report.Malformed},
	} {
		var actual record
		err := Decode([]byte(test.input), &actual)
		if actual != test.expected || !errors.Is(err, test.expectedErr) {
			t.Errorf("%s: got %+v, %v; expected %+v, %v", test.name, actual, err, test.expected, test.expectedErr)
		}
	}
}

func FuzzParse(f *testing.F) {
	for _, seed := range []string{`{"a":[1,"b"]}`, "{/* c */\"a\":1,}", `{"a":1}}`, "\xfe\xff\x00{"} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		if _, err := Parse(data); err != nil && json.Valid(data) {
			t.Fatalf("%q was rejected", data)
		}
		if config, err := ParseConfig(data); err == nil && !json.Valid([]byte(config.Raw)) {
			t.Fatalf("%q was accepted", config.Raw)
		}
	})
}
