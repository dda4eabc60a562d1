package format

import (
	"fmt"
	"maps"
	"reflect"
	"strconv"
	"strings"
)

// A templateValue is a string, a bool, an integer, or one of the types below. A template's own constants may have other types.
type templateValue = any

// absentValue is a field that the JSON omits. As a nil map, it is false and empty, and each of its fields is absent too.
type absentValue map[string]absentValue

// Format implements fmt.Formatter. It prints only the padding, for every verb.
func (absentValue) Format(state fmt.State, _ rune) {
	width, _ := state.Width()
	_, _ = fmt.Fprintf(state, "%*s", width, "")
}

// A decimalValue is a number that may have a fraction.
type decimalValue float64

// Format implements fmt.Formatter. It accepts %d, and never prints an exponent for %v.
func (d decimalValue) Format(state fmt.State, verb rune) {
	switch verb {
	case 'd':
		_, _ = fmt.Fprintf(state, fmt.FormatString(state, verb), int64(d))
	case 'v', 's':
		_, _ = fmt.Fprintf(state, fmt.FormatString(state, 's'), strconv.FormatFloat(float64(d), 'f', -1, 64))
	default:
		_, _ = fmt.Fprintf(state, fmt.FormatString(state, verb), float64(d))
	}
}

// An objectValue has every field of its type, including the absent ones.
type objectValue map[string]templateValue

// MarshalJSON implements json.Marshaler. It omits the absent fields.
func (o objectValue) MarshalJSON() ([]byte, error) {
	present := maps.Clone(map[string]templateValue(o))
	maps.DeleteFunc(present, func(_ string, value templateValue) bool { return isAbsent(value) })
	return []byte(encodeJSON(present, false)), nil
}

func (o objectValue) String() string { return strings.TrimSpace(encodeJSON(o, false)) }

type listValue []templateValue

func (l listValue) String() string { return strings.TrimSpace(encodeJSON(l, false)) }

func isAbsent(value templateValue) bool {
	_, isAbsent := value.(absentValue)
	return isAbsent || value == nil
}

func formatTemplateValue(value templateValue) string {
	if isAbsent(value) {
		return ""
	}
	return fmt.Sprint(value)
}

// parseJSONTag returns the JSON name of field, and whether the JSON omits its zero value.
func parseJSONTag(field reflect.StructField) (name string, isOptional bool) {
	name, options, _ := strings.Cut(field.Tag.Get("json"), ",")
	return name, strings.Contains(options, "omit")
}

// newTemplateValue converts a value of package schema.
func newTemplateValue(value reflect.Value) templateValue {
	switch value.Kind() {
	case reflect.Struct:
		object := objectValue{}
		for field, member := range value.Fields() {
			name, isOptional := parseJSONTag(field)
			if isOptional && member.IsZero() {
				object[name] = absentValue(nil)
			} else {
				object[name] = newTemplateValue(member)
			}
		}
		return object
	case reflect.Slice:
		list := listValue{}
		for _, element := range value.Seq2() {
			list = append(list, newTemplateValue(element))
		}
		return list
	case reflect.Pointer:
		return newTemplateValue(value.Elem())
	case reflect.Float64:
		return decimalValue(value.Float())
	case reflect.String:
		return strings.NewReplacer("\n", " ", "\t", " ").Replace(value.String()) // a value must not add a line or a column
	default:
		return value.Interface()
	}
}
