// Package usage counts each request to a model once, prices it, and adds up the totals.
package usage

import (
	"hash/maphash"
	"iter"
	"time"
	"unique"

	"agentsview/report"
	"agentsview/report/redact"
)

// Tokens holds four disjoint counts.
type Tokens struct {
	Input      int64 // excludes the cache
	Output     int64 // includes reasoning
	CacheRead  int64
	CacheWrite int64
}

// Sum returns the total of the four counts.
func (t Tokens) Sum() int64 { return t.Input + t.Output + t.CacheRead + t.CacheWrite }

func (t *Tokens) add(other Tokens) {
	t.Input += other.Input
	t.Output += other.Output
	t.CacheRead += other.CacheRead
	t.CacheWrite += other.CacheWrite
}

// An Origin is the session that paid for a request. Records share one value, to save memory.
type Origin struct {
	Session   report.ID // of the root, for a subagent's request
	Directory redact.Path
}

// A Model identifies a model as the agent recorded it.
type Model struct {
	Provider string // empty if not recorded
	Name     string
}

// A Record is one request to a model.
type Record struct {
	// Key identifies the request across files. A record with the zero Key has no duplicates.
	Key    Key
	Time   time.Time
	Model  unique.Handle[Model]
	Origin *Origin
	// IsCopy is true if the record is known to be a copy, as in a fork. The original then supplies Origin and Time.
	IsCopy bool

	Tokens
	CacheWrite1h int64   // the part of CacheWrite with a one-hour lifetime, which has its own price
	CostUSD      float64 // the agent's own figure; 0 if it records none
}

// IsValid reports whether r has a time, without which no range could include it, and no negative count.
func (r *Record) IsValid() bool {
	return !r.Time.IsZero() && min(r.Input, r.Output, r.CacheRead, r.CacheWrite) >= 0
}

// NewModel returns the value for Record.Model. It does not retain its arguments.
func NewModel(provider, name string) unique.Handle[Model] { return unique.Make(Model{provider, name}) }

// A Key is a hash of the identifiers of a request.
type Key uint64

var keySeed = maphash.MakeSeed()

// NewKey returns the Key of a request's identifiers, or the zero Key if they are all empty. Keys differ between processes.
func NewKey(identifiers ...string) Key {
	var hash maphash.Hash
	hash.SetSeed(keySeed)
	isEmpty := true
	for _, identifier := range identifiers {
		hash.WriteString(identifier)
		hash.WriteByte(0)
		isEmpty = isEmpty && identifier == ""
	}
	if isEmpty {
		return 0
	}
	return Key(hash.Sum64())
}

// A Set holds each request once. The zero value is empty.
type Set struct {
	records     []*Record
	recordByKey map[Key]*Record
}

// Add adds record. Records with one Key merge into the maximum of each count, because
// an agent repeats a request with partial counts while it streams, and with zeros in some forks.
func (s *Set) Add(record Record) {
	original, isDuplicate := s.recordByKey[record.Key]
	if isDuplicate {
		original.merge(&record)
		return
	}
	added := new(record)
	s.records = append(s.records, added)
	if record.Key == 0 {
		return
	}
	if s.recordByKey == nil {
		s.recordByKey = map[Key]*Record{}
	}
	s.recordByKey[record.Key] = added
}

func (r *Record) merge(other *Record) {
	if other.isBetterOrigin(r) {
		r.Origin, r.Time, r.Model, r.IsCopy = other.Origin, other.Time, other.Model, other.IsCopy
	}
	r.Input = max(r.Input, other.Input)
	r.Output = max(r.Output, other.Output)
	r.CacheRead = max(r.CacheRead, other.CacheRead)
	r.CacheWrite = max(r.CacheWrite, other.CacheWrite)
	r.CacheWrite1h = max(r.CacheWrite1h, other.CacheWrite1h)
	r.CostUSD = max(r.CostUSD, other.CostUSD)
}

// isBetterOrigin is a total order, so that the result does not depend on the order in which files are read.
func (r *Record) isBetterOrigin(other *Record) bool {
	if r.IsCopy != other.IsCopy {
		return other.IsCopy
	}
	if !r.Time.Equal(other.Time) {
		return r.Time.Before(other.Time)
	}
	return r.Origin != nil && other.Origin != nil && r.Origin.Session < other.Origin.Session
}

// All yields the requests that used any tokens.
func (s *Set) All() iter.Seq[*Record] {
	return func(yield func(*Record) bool) {
		for _, record := range s.records {
			if record.Sum() > 0 && !yield(record) {
				return
			}
		}
	}
}
