package report

import (
	"context"
	"errors"
	"os"

	"agentsview/report/redact"
)

// A Problem records that an existing resource could not be read. It has no error text, because parser errors quote their
// input.
type Problem struct {
	Source redact.Name
	Kind   ProblemKind
	Key    redact.Name // the invalid setting
	File   redact.Path
	Line   int
	// ProcessCount is the number of running agent processes without a readable session, for Unsupported.
	ProcessCount int

	Suggestion    redact.Name   // the known key closest to an unknown key
	Allowed       AllowedValues // set for BadValue
	ActsAsPrivate bool          // the invalid input may have been a privacy setting
}

// The source of a problem in the user's settings, and the name of their file.
const (
	SettingsSource = "settings"
	SettingsFile   = "cli.json"
)

// InSettingsFile reports whether the problem is in the user's settings file.
func (p Problem) InSettingsFile() bool {
	return p.Source.String() == SettingsSource && !p.File.IsEmpty()
}

// AllowedValues describes the values that a setting takes.
type AllowedValues struct {
	Kind  ValueKind
	Words string // space-separated, so that Problem stays comparable
}

// A ValueKind is a kind of value that a setting takes.
type ValueKind string

// The kinds of value.
const (
	ValueWord        ValueKind = "word"
	ValueKeys        ValueKind = "keys"
	ValueDuration    ValueKind = "duration"
	ValueNumber      ValueKind = "number"
	ValueText        ValueKind = "text"
	ValueColor       ValueKind = "color"
	ValueFilters     ValueKind = "filters"
	ValueChannels    ValueKind = "channels"
	ValueColumns     ValueKind = "columns"
	ValueTemplate    ValueKind = "template"
	ValueCommand     ValueKind = "command"
	ValueHosts       ValueKind = "hosts"
	ValueDirectories ValueKind = "folders"
	ValuePrices      ValueKind = "prices"
	ValueSingle      ValueKind = "one-value"
)

// A ProblemKind is also an error, so that a reader can return it as it is.
type ProblemKind string

// The kinds of problem.
const (
	Timeout          ProblemKind = "timeout"
	Unreadable       ProblemKind = "unreadable"
	Malformed        ProblemKind = "malformed"
	TooLarge         ProblemKind = "too-large"
	Unauthorized     ProblemKind = "unauthorized"
	Unavailable      ProblemKind = "unavailable"
	Unsupported      ProblemKind = "unsupported"
	NotLocal         ProblemKind = "not-local"
	OutsideNamespace ProblemKind = "out-of-sight"
	Unreachable      ProblemKind = "unreachable"
	NotInstalled     ProblemKind = "not-installed"
	NoHome           ProblemKind = "no-home"
	UnknownKey       ProblemKind = "unknown-key"
	BadValue         ProblemKind = "bad-value"
	Internal         ProblemKind = "internal"
)

func (k ProblemKind) Error() string { return string(k) }

// IsKnown reports whether k is one of the constants above.
func (k ProblemKind) IsKnown() bool {
	switch k {
	case Timeout, Unreadable, Malformed, TooLarge, Unauthorized, Unavailable, Unsupported, NotLocal,
		OutsideNamespace, Unreachable, NotInstalled, NoHome, UnknownKey, BadValue, Internal:
		return true
	}
	return false
}

// A SyntaxError is Malformed at a known line.
type SyntaxError struct{ Line int }

func (SyntaxError) Error() string { return Malformed.Error() }
func (SyntaxError) Unwrap() error { return Malformed }

// NewProblem keeps only the kind of an error. The file may be empty.
func NewProblem(file string, err error) Problem {
	problem := Problem{Kind: KindOf(err), File: redact.NewPath(file)}
	syntax, hasLine := errors.AsType[SyntaxError](err)
	if hasLine {
		problem.Line = syntax.Line
	}
	return problem
}

// KindOf classifies err.
func KindOf(err error) ProblemKind {
	kind, isKind := errors.AsType[ProblemKind](err)
	switch {
	case isKind:
		return kind
	case errors.Is(err, context.DeadlineExceeded), errors.Is(err, os.ErrDeadlineExceeded):
		return Timeout
	}
	return Unreadable
}
