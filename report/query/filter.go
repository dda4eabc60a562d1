// Package query filters, groups and sorts sessions, and resolves session references.
package query

import (
	"cmp"
	"errors"
	"slices"
	"strconv"
	"strings"

	"agentsview/report"
	"agentsview/report/redact"
)

// A Filter is a list of terms that must all match. The zero Filter matches everything.
type Filter struct{ terms []term }

type term struct {
	field field
	value string   // lower-case
	words []string // the alternatives of a state or via term

	isNegated bool
}

type field string

const (
	anyField     field = ""
	stateField   field = "s"
	titleField   field = "n"
	agentField   field = "a"
	summaryField field = "o"
	harnessField field = "h"
	branchField  field = "b"
	viaField     field = "via"
	idField      field = "id"
	prField      field = "pr"

	negationPrefix = "not:"

	unseenWord  = "unseen"
	readyWord   = "ready"
	limitedWord = "limited"
)

// ParseFilter parses each argument as one term.
func ParseFilter(args []string) (Filter, error) {
	var f Filter
	for _, arg := range args {
		t, err := parseTerm(strings.ToLower(arg))
		if err != nil {
			return Filter{}, err
		}
		f.terms = append(f.terms, t)
	}
	return f, nil
}

// IsFieldTerm reports whether arg has a field prefix such as "s:", even with an invalid value.
func IsFieldTerm(arg string) bool {
	t, _ := parseTerm(strings.ToLower(arg)) // field is set even on error
	return t.field != anyField || t.isNegated
}

func parseTerm(arg string) (term, error) {
	operand, isNegated := strings.CutPrefix(arg, negationPrefix)
	if isNegated {
		return parseNegatedTerm(operand)
	}
	name, value, found := strings.Cut(arg, ":")
	if !found {
		return term{value: arg}, nil
	}
	t := term{field: field(name), value: value}
	switch t.field {
	case stateField:
		for word := range strings.SplitSeq(value, ",") {
			if !slices.Contains(ListStateWords(), word) {
				return t, errors.New("unknown state " + strconv.Quote(redact.NewName(word).String()) +
					"; use " + strings.Join(ListStateWords(), ", "))
			}
			t.words = append(t.words, cmp.Or(stateAliases[word], word))
		}
	case viaField:
		t.words = strings.Split(value, ",")
		for _, word := range t.words {
			if report.ParseVia(word) == "" {
				return t, errors.New("via: takes " + strings.Join(report.ViaWords(), ", "))
			}
		}
	case prField:
		t.value = strings.TrimPrefix(value, "#")
		_, err := strconv.ParseUint(t.value, 10, 31)
		if err != nil && value != "" {
			return t, errors.New("pr: takes the number of a pull request, as in pr:42")
		}
	case titleField, branchField, agentField, summaryField, harnessField, idField:
	default:
		t = term{value: arg}
	}
	return t, nil
}

func parseNegatedTerm(operand string) (term, error) {
	if operand == "" {
		return term{isNegated: true}, errors.New("not: takes a term, as in not:s:done")
	}
	t, err := parseTerm(operand)
	t.isNegated = !t.isNegated
	return t, err
}

// ListStateWords returns the valid values of an "s:" term.
func ListStateWords() []string {
	words := report.ListStateNames()
	slices.Reverse(words)
	for _, reason := range report.ListReasons() {
		words = append(words, string(reason))
	}
	return append(words, "blocked", "needs-input", "background", "completed", readyWord, limitedWord, unseenWord)
}

var stateAliases = map[string]string{
	"blocked":     report.Awaiting.String(),
	"needs-input": report.Awaiting.String(),
	"background":  report.Shell.String(),
	"completed":   report.Done.String(),
}

// IsEmpty reports whether the filter has no terms.
func (f Filter) IsEmpty() bool { return len(f.terms) == 0 }

// UsesOnlyIdentity reports whether the harness and the ID of a session decide the match.
func (f Filter) UsesOnlyIdentity() bool {
	return !slices.ContainsFunc(f.terms, func(t term) bool { return t.field != harnessField && t.field != idField })
}

// IsShallow reports whether f uses only the state, harness, via and ID, so that no details need loading.
func (f Filter) IsShallow() bool {
	return !slices.ContainsFunc(f.terms, term.needsDetails)
}

// NeedsPanes reports whether f depends on the result of a pane search.
func (f Filter) NeedsPanes() bool { return slices.ContainsFunc(f.terms, term.needsPanes) }

func (t term) needsPanes() bool { return slices.Contains(t.words, unseenWord) }

func (t term) needsDetails() bool {
	isReason := func(word string) bool { return word != unseenWord && !slices.Contains(report.ListStateNames(), word) }
	switch t.field {
	case stateField:
		return slices.ContainsFunc(t.words, isReason)
	case harnessField, viaField, idField:
		return false
	default:
		return true
	}
}

// SelectIDTerms returns a Filter with only the id: terms of f that are not negated.
func (f Filter) SelectIDTerms() Filter {
	isOther := func(t term) bool { return t.field != idField || t.isNegated }
	return Filter{slices.DeleteFunc(slices.Clone(f.terms), isOther)}
}

// CanMatchInGap reports whether a session covered by gap could match the id: and h: terms of f.
// harness is the harness of every session in gap, or empty if that is unknown.
func (f Filter) CanMatchInGap(gap report.Gap, harness redact.Name) bool {
	known := report.Session{ID: gap.ID, Harness: harness}
	for _, t := range f.terms {
		isDecidable := t.field == idField && gap.ID != "" || t.field == harnessField && !harness.IsEmpty()
		if isDecidable && !t.matches(&known, redact.Path{}, nil) {
			return false
		}
	}
	return true
}

// A Summarizer returns the summary of a session, regardless of the privacy settings.
type Summarizer func(*report.Session) string

// Matches reports whether every term matches s, regardless of the privacy settings.
// The home prefix is excluded from directory matching, because most paths contain it.
func (f Filter) Matches(s *report.Session, home redact.Path, summary Summarizer) bool {
	for _, t := range f.terms {
		if !t.matches(s, home, summary) {
			return false
		}
	}
	return true
}

// CouldMatch is Matches, except that a term also passes if the evidence for it is missing or stale.
func (f Filter) CouldMatch(s *report.Session, home redact.Path, summary Summarizer) bool {
	for _, t := range f.terms {
		isOutdated := s.Stale && (t.field == stateField || t.field == summaryField || t.field == anyField)
		isUndecided := !t.matchesOperand(s, home, summary) && t.lacksEvidence(s)
		if !isOutdated && !isUndecided && !t.matches(s, home, summary) {
			return false
		}
	}
	return true
}

func (t term) matches(s *report.Session, home redact.Path, summary Summarizer) bool {
	if t.isNegated {
		return !t.matchesOperand(s, home, summary) && !t.lacksEvidence(s)
	}
	return t.matchesOperand(s, home, summary)
}

// lacksEvidence reports whether the field that t tests may be unread, so that a mismatch proves nothing.
func (t term) lacksEvidence(s *report.Session) bool {
	isUnknown := s.State == report.Unknown
	isPartial := isUnknown || s.LacksDetails
	switch t.field {
	case stateField:
		lacksReason := t.needsDetails() && s.LacksDetails && s.Reason == ""
		lacksUnseen := t.needsPanes() && s.LacksPaneSearch && !s.State.IsLive()
		return isUnknown || lacksReason || lacksUnseen
	case harnessField, idField:
		return false
	case viaField:
		return s.Via == ""
	case titleField:
		return isPartial && s.Title.IsEmpty()
	case branchField:
		return isPartial && s.Branch.IsEmpty()
	case agentField:
		return isPartial && s.Agent.IsEmpty()
	case prField:
		return isPartial && s.PR.Number == 0
	default:
		return isPartial && s.Activity.IsEmpty()
	}
}

// matchesOperand ignores the negation of t.
func (t term) matchesOperand(s *report.Session, home redact.Path, summary Summarizer) bool {
	switch t.field {
	case stateField:
		return slices.ContainsFunc(t.words, func(word string) bool { return matchesStateWord(s, word) })
	case titleField:
		return s.Title.ContainsFold(t.value)
	case branchField:
		return !s.Branch.IsEmpty() && s.Branch.ContainsFold(t.value)
	case agentField:
		return t.occursIn(s.Agent.String())
	case summaryField:
		return t.occursIn(summary(s))
	case harnessField:
		return t.occursIn(s.Harness.String())
	case viaField:
		return slices.Contains(t.words, string(s.Via))
	case idField:
		return strings.HasPrefix(strings.ToLower(string(s.ID)), t.value)
	case prField:
		numberMatches := t.value == "" || t.value == strconv.Itoa(s.PR.Number)
		return s.PR.Number != 0 && numberMatches
	default:
		return s.Title.ContainsFold(t.value) || t.occursIn(summary(s)) || s.Directory.ContainsFold(t.value, home)
	}
}

func (t term) occursIn(text string) bool {
	return text != "" && strings.Contains(strings.ToLower(text), t.value)
}

// matchesStateWord reports whether word, one of ListStateWords, applies to s.
func matchesStateWord(s *report.Session, word string) bool {
	switch word {
	case readyWord:
		return s.IsReadyForReview()
	case unseenWord:
		return s.Unseen
	case limitedWord:
		return s.IsLimited()
	}
	return word == s.State.String() || word == string(s.Reason)
}
