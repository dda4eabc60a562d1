package format

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"text/template"
)

// listTemplateFunctions replaces the built-in functions that fail on an absent field, on an integer
// compared with a decimal, or on a short title, and those that would split a character.
func listTemplateFunctions() template.FuncMap {
	return template.FuncMap{
		"eq":    equalsAny,
		"ne":    func(a, b templateValue) bool { return !equalsAny(a, b) },
		"lt":    newComparison(func(order int) bool { return order < 0 }),
		"le":    newComparison(func(order int) bool { return order <= 0 }),
		"gt":    newComparison(func(order int) bool { return order > 0 }),
		"ge":    newComparison(func(order int) bool { return order >= 0 }),
		"index": indexValue,
		"slice": sliceValue,
		"len":   measureValue,
	}
}

func convertToNumber(value templateValue) (number float64, isNumber bool) {
	reflected := reflect.ValueOf(value)
	if !reflected.CanInt() && !reflected.CanUint() && !reflected.CanFloat() {
		return 0, false
	}
	return reflected.Convert(reflect.TypeFor[float64]()).Float(), true
}

// compareValues orders two numbers or two strings.
func compareValues(a, b templateValue) (order int, isOrdered bool) {
	aNumber, aIsNumber := convertToNumber(a)
	bNumber, bIsNumber := convertToNumber(b)
	if aIsNumber && bIsNumber {
		return cmp.Compare(aNumber, bNumber), true
	}
	aText, aIsText := a.(string)
	bText, bIsText := b.(string)
	return cmp.Compare(aText, bText), aIsText && bIsText
}

// newComparison returns a function that is false for an absent field, which is not a zero.
func newComparison(accepts func(order int) bool) func(a, b templateValue) (bool, error) {
	return func(a, b templateValue) (bool, error) {
		if isAbsent(a) || isAbsent(b) {
			return false, nil
		}
		order, isOrdered := compareValues(a, b)
		if !isOrdered {
			return false, errors.New("expected two numbers or two strings")
		}
		return accepts(order), nil
	}
}

// equalsAny treats an absent field as equal to "" and to false, which the JSON omits, but not to 0.
func equalsAny(value, first templateValue, others ...templateValue) bool {
	isEmpty := func(v templateValue) bool { return isAbsent(v) || v == "" || v == false }
	return slices.ContainsFunc(append(others, first), func(candidate templateValue) bool {
		if isAbsent(value) || isAbsent(candidate) {
			return isEmpty(value) && isEmpty(candidate)
		}
		order, isOrdered := compareValues(value, candidate)
		return isOrdered && order == 0 || reflect.DeepEqual(value, candidate)
	})
}

// indexValue returns an absent value for a key or an index that value does not have.
func indexValue(value templateValue, keys ...templateValue) templateValue {
	for _, key := range keys {
		value = getElement(value, key)
	}
	return value
}

func getElement(container, key templateValue) templateValue {
	number, isNumber := convertToNumber(key)
	isInRange := isNumber && number >= 0 && number < float64(measureValue(container))
	switch container := container.(type) {
	case objectValue:
		if member, exists := container[fmt.Sprint(key)]; exists {
			return member
		}
	case listValue:
		if isInRange {
			return container[int(number)]
		}
	case string:
		if isInRange {
			return []rune(container)[int(number)]
		}
	}
	return absentValue(nil)
}

// sliceValue counts a string in runes, and clamps the bounds to the length of value.
func sliceValue(value templateValue, bounds ...int) (templateValue, error) {
	if len(bounds) > 2 {
		return nil, errors.New("expected a start index and an optional end index")
	}
	length := measureValue(value)
	limits := []int{0, length}
	copy(limits, bounds)
	end := min(max(limits[1], 0), length)
	start := min(max(limits[0], 0), end)
	switch value := value.(type) {
	case string:
		return string([]rune(value)[start:end]), nil
	case listValue:
		return value[start:end], nil
	}
	return absentValue(nil), nil
}

// measureValue returns the number of elements of a list or an object, or else the number of runes that value prints.
func measureValue(value templateValue) int {
	switch value := value.(type) {
	case listValue:
		return len(value)
	case objectValue:
		return len(value)
	}
	return len([]rune(formatTemplateValue(value)))
}
