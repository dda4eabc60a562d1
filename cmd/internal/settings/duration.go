package settings

import (
	"errors"
	"strconv"
	"strings"
	"time"
)

const (
	day         = 24 * time.Hour
	week        = 7 * day
	maxDuration = 50 * 365 * day
)

// ParseDuration parses a Go duration with optional leading weeks and days, such as 1w2d3h.
func ParseDuration(text string) (time.Duration, error) {
	invalid := errors.New("expected a duration such as 500ms, 30s, 12h or 7d")
	weeks, rest, weeksAreValid := cutUnit(text, "w", week)
	days, rest, daysAreValid := cutUnit(rest, "d", day)
	if text == "" || !weeksAreValid || !daysAreValid {
		return 0, invalid
	}
	if rest == "" {
		return weeks + days, nil
	}
	short, err := time.ParseDuration(rest)
	if err != nil || short < 0 || short > maxDuration {
		return 0, invalid
	}
	return weeks + days + short, nil
}

// cutUnit parses and removes a leading number that is followed by suffix, if text has one.
func cutUnit(text, suffix string, unit time.Duration) (length time.Duration, rest string, valid bool) {
	number, rest, found := strings.Cut(text, suffix)
	if !found {
		return 0, text, true
	}
	count, err := strconv.ParseFloat(number, 64)
	inRange := count >= 0 && count <= float64(2*maxDuration/unit)
	return time.Duration(count * float64(unit)), rest, err == nil && inRange
}
