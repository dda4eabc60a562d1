package usage

import (
	"cmp"
	"slices"
	"time"

	"agentsview/report"
	"agentsview/report/redact"
)

// Totals is the sum of some requests.
type Totals struct {
	Requests int
	Tokens
	CostUSD           float64 // of the requests that have a recorded or an estimated cost
	EstimatedRequests int
	UnpricedRequests  int
}

// HasCost reports whether any request has a cost.
func (t *Totals) HasCost() bool { return t.Requests > t.UnpricedRequests }

// AddRecord adds one request. price is nil if the model has none.
func (t *Totals) AddRecord(record *Record, price *Price) {
	t.Requests++
	t.add(record.Tokens)
	switch {
	case record.CostUSD > 0:
		t.CostUSD += record.CostUSD
	case price != nil:
		t.CostUSD += price.EstimateCost(record)
		t.EstimatedRequests++
	default:
		t.UnpricedRequests++
	}
}

// AddTotals adds other to t.
func (t *Totals) AddTotals(other *Totals) {
	t.Requests += other.Requests
	t.add(other.Tokens)
	t.CostUSD += other.CostUSD
	t.EstimatedRequests += other.EstimatedRequests
	t.UnpricedRequests += other.UnpricedRequests
}

// A Grouping selects the key of the rows.
type Grouping string

// The groupings.
const (
	ByDay     Grouping = "day"
	ByModel   Grouping = "model"
	ByProject Grouping = "project"
	ByHarness Grouping = "harness"
	BySession Grouping = "session"
)

// A RowKey identifies a row. Only the fields of the Grouping are set.
type RowKey struct {
	Day     string // local, as in 2027-01-08
	Model   redact.Name
	Project redact.Path
	Harness redact.Name // also set for BySession
	Session report.ID
}

// A Row is the usage of one key.
type Row struct {
	RowKey
	Title redact.Text // of the session, if known
	Totals
}

// A Report is the output of the usage command.
type Report struct {
	Now            time.Time
	From           time.Time // zero for the entire history
	By             Grouping
	Rows           []Row
	Total          Totals
	UnpricedModels []redact.Name
	Limits         []report.Limit
	Problems       []report.Problem
	ExcludedCount  int // the number of sessions with requests that the filter left out
}

// IsPartial reports whether some history could not be read. An invalid setting hides none.
func (r *Report) IsPartial() bool {
	return slices.ContainsFunc(r.Problems, func(problem report.Problem) bool { return !problem.InSettingsFile() })
}

// SortRows orders days by date, and other rows by descending token count.
func (r *Report) SortRows() {
	slices.SortFunc(r.Rows, func(a, b Row) int {
		return cmp.Or(
			cmp.Compare(a.Day, b.Day),
			cmp.Compare(b.Sum(), a.Sum()),
			cmp.Compare(a.Model.String(), b.Model.String()),
			cmp.Compare(a.Project.OnDisk(), b.Project.OnDisk()),
			cmp.Compare(a.Harness.String(), b.Harness.String()),
			cmp.Compare(a.Session, b.Session))
	})
}
