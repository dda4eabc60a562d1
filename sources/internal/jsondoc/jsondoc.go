// Package jsondoc reads complete JSON documents. It validates them first, because
// gjson returns values from a truncated document.
package jsondoc

import (
	"bytes"
	jsonv1 "encoding/json"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"iter"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"
	"github.com/tidwall/jsonc"

	"agentsview/report"
	"agentsview/report/redact"
	"agentsview/sources/internal/disk"
)

const (
	// MaxRecordBytes limits a file in which a program records its state.
	MaxRecordBytes = 4 << 20
	// MaxConfigBytes limits a configuration file; Claude Code's grows with each project.
	MaxConfigBytes = 32 << 20

	// maxRecursiveBytes limits the input of gjson's validation, which is faster but has no limit on its recursion depth.
	maxRecursiveBytes = 64 << 10

	byteOrderMark = "\ufeff"
)

// syntaxOptions accepts what JavaScript accepts. Text that an agent truncated can end in a lone surrogate.
var syntaxOptions = json.JoinOptions(jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))

// Parse returns the first value of data and ignores trailing bytes: a file that
// is rewritten in place keeps the tail of its previous content until it is truncated.
func Parse(data []byte) (gjson.Result, error) {
	data = bytes.TrimPrefix(data, []byte(byteOrderMark))
	if len(data) <= maxRecursiveBytes && gjson.ValidBytes(data) {
		return gjson.ParseBytes(data), nil
	}
	first, err := newDecoder(data).ReadValue()
	if err != nil {
		return gjson.Result{}, report.Malformed
	}
	return gjson.ParseBytes(first), nil
}

// IsValid reports whether text is one JSON value.
func IsValid[Text string | []byte](text Text) bool {
	if len(text) <= maxRecursiveBytes {
		return gjson.Valid(string(text))
	}
	return jsontext.Value(text).IsValid(syntaxOptions)
}

// newDecoder uses a bytes.Buffer, which jsontext reads without copying.
func newDecoder(data []byte) *jsontext.Decoder {
	return jsontext.NewDecoder(bytes.NewBuffer(data), syntaxOptions)
}

// Decode decodes the first value of data into record; see Parse. Names are case-sensitive.
// After a type mismatch it decodes the remaining fields and returns report.Malformed.
// After a syntax error it restores *record, but not the content of a map or pointer that was already set.
func Decode[T any](data []byte, record *T) error {
	data = bytes.TrimPrefix(data, []byte(byteOrderMark))
	original := *record
	// Unmarshal pools its decoders and makes one pass, so it takes 40% less time than the fallback.
	err := json.Unmarshal(data, record, syntaxOptions)
	if err == nil {
		return nil
	}
	*record = original
	err = json.UnmarshalDecode(newDecoder(data), record, jsonv1.ReportErrorsWithLegacySemantics(true))
	if err != nil {
		return report.Malformed
	}
	return nil
}

// DecodeFile calls Decode on a file of at most MaxRecordBytes.
func DecodeFile[T any](path string, record *T) error {
	data, err := disk.ReadFile(path, MaxRecordBytes)
	if err != nil {
		return err
	}
	return Decode(data, record)
}

// ReadConfig calls ParseConfig on a file of at most MaxConfigBytes.
func ReadConfig(path string) (gjson.Result, error) {
	data, err := disk.ReadFile(path, MaxConfigBytes)
	if err != nil {
		return gjson.Result{}, err
	}
	return ParseConfig(data)
}

// ParseConfig parses one object, which may have comments, trailing commas and a
// byte-order mark. Input that has only whitespace and comments is an empty object.
func ParseConfig(data []byte) (gjson.Result, error) {
	data, err := disk.DecodeText(data)
	if err != nil {
		return gjson.Result{}, report.Malformed
	}
	data = jsonc.ToJSONInPlace(data)
	if len(bytes.TrimSpace(data)) == 0 {
		return gjson.Parse("{}"), nil
	}
	err = json.Unmarshal(data, &Ignored{}, syntaxOptions)
	if err != nil {
		return gjson.Result{}, report.SyntaxError{Line: findErrorLine(data, err)}
	}
	config := gjson.ParseBytes(data)
	if !config.IsObject() {
		return gjson.Result{}, report.Malformed
	}
	return config, nil
}

// findErrorLine returns the 1-based line of a syntax error in data, or 0 if err has no offset.
func findErrorLine(data []byte, err error) int {
	syntaxErr, ok := errors.AsType[*jsontext.SyntacticError](err)
	if !ok {
		return 0
	}
	offset := min(int(syntaxErr.ByteOffset), len(data)-1)
	return 1 + bytes.Count(data[:offset], []byte("\n"))
}

// ParseTime parses Unix milliseconds or an RFC 3339 string. Anything else is the zero time.
func ParseTime(value gjson.Result) time.Time {
	if value.Type == gjson.Number {
		return FromUnixMilli(value.Int())
	}
	parsed, _ := time.ParseInLocation(time.RFC3339, value.Str, time.UTC) // UTC avoids loading the local zone
	return parsed
}

// FromUnixMilli returns the zero time if ms is not positive or is after the year 9000.
func FromUnixMilli(ms int64) time.Time {
	const year9000 = 221845392000000
	if ms <= 0 || ms > year9000 {
		return time.Time{}
	}
	return time.UnixMilli(ms)
}

// ListKeys returns the keys of an object, in order.
func ListKeys(object gjson.Result) []string {
	var keys []string
	if object.IsObject() {
		for key := range object.Keys() {
			keys = append(keys, key.Str)
		}
	}
	return keys
}

// ListStrings returns the strings in an array, or a single string.
func ListStrings(array gjson.Result) []string {
	var values []string
	for _, value := range array.Array() {
		if value.Type == gjson.String {
			values = append(values, value.Str)
		}
	}
	return values
}

// ListTexts returns the strings in an array as redact.Text.
func ListTexts(array gjson.Result) []redact.Text {
	var texts []redact.Text
	for _, value := range ListStrings(array) {
		texts = append(texts, redact.NewText(value))
	}
	return texts
}

// HasOtherType reports whether head, which may be a truncated object, has a "type" that is not one of types.
// gjson returns no value for a truncated string, so the result is false unless head contains the entire type.
func HasOtherType(head string, types ...string) bool {
	kind := gjson.Get(head, "type").Str
	return kind != "" && !slices.Contains(types, kind)
}

// GetLast returns the value of the last occurrence of key in document, at any depth.
// It does not parse what precedes the key, which may be megabytes.
func GetLast(document, key string) gjson.Result {
	// A quote inside a string is escaped, so pattern never matches there. Index is vectorized; LastIndex is not.
	pattern := key + `":`
	value := ""
	for rest := document; ; {
		before, after, found := strings.Cut(rest, pattern)
		if !found {
			return gjson.Parse(value)
		}
		if strings.HasSuffix(before, `"`) {
			value = after
		}
		rest = after
	}
}

// Members is an object whose keys are user-defined names. Unlike a map, it preserves their order.
type Members[T any] []Member[T]

// A Member is one key of an object, and its value.
type Member[T any] struct {
	Name  string
	Value T
}

// Ignored accepts and discards a value of any type, such as one that contains credentials.
type Ignored struct{}

// UnmarshalJSON implements json.Unmarshaler.
func (*Ignored) UnmarshalJSON([]byte) error { return nil }

// UnmarshalJSON implements json.Unmarshaler.
func (m *Members[T]) UnmarshalJSON(data []byte) error {
	object := gjson.ParseBytes(data)
	if object.Type == gjson.Null {
		return nil
	}
	if !object.IsObject() {
		return report.Malformed
	}
	var lastErr error // a malformed member does not affect the others
	for key, value := range object.All() {
		member := Member[T]{Name: key.Str}
		err := Decode([]byte(value.Raw), &member.Value)
		if err != nil {
			lastErr = err
			continue
		}
		*m = append(*m, member)
	}
	return lastErr
}

// SplitLines yields the lines of the string value of the first occurrence of key in a compact
// object. They are still escaped, because decoding would copy the string, often an entire file, twice.
func SplitLines(object gjson.Result, key string) iter.Seq[string] {
	return func(yield func(string) bool) {
		_, rest, _ := strings.Cut(object.Raw, `"`+key+`":"`)
		for i := 0; i+1 < len(rest); i++ {
			switch {
			case rest[i] == '"':
				if i > 0 {
					yield(rest[:i])
				}
				return
			case rest[i] != '\\':
			case rest[i+1] != 'n':
				i++
			case yield(rest[:i]):
				rest, i = rest[i+2:], -1
			default:
				return
			}
		}
	}
}

// CountLines returns the number of lines that SplitLines yields.
func CountLines(object gjson.Result, key string) (count int) {
	for range SplitLines(object, key) {
		count++
	}
	return count
}
