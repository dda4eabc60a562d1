package schema

// A Limit is a rate-limit window of an account.
type Limit struct {
	Harness       string  `json:"harness"`
	Host          string  `json:"host,omitempty"`
	Home          string  `json:"home,omitempty"`
	Family        string  `json:"family,omitempty"`
	WindowMinutes int     `json:"window_minutes"`
	UsedPercent   float64 `json:"used_percent"`
	Resets        string  `json:"resets,omitempty"`
	Observed      string  `json:"observed"`
}

// Usage is the output of the usage command.
type Usage struct {
	Schema         int        `json:"schema"`
	By             string     `json:"by"`
	From           string     `json:"from,omitempty"`
	Partial        bool       `json:"partial"`
	Limits         []Limit    `json:"limits"`
	Problems       []Problem  `json:"problems"`
	UnpricedModels []string   `json:"unpriced_models,omitempty"`
	Total          Totals     `json:"total"`
	Rows           []UsageRow `json:"rows"`
}

// A UsageRow is the usage of one day, model, project, harness or session.
type UsageRow struct {
	Key     string `json:"key"`
	Harness string `json:"harness,omitempty"`
	Title   string `json:"title,omitempty"`
	Totals
}

// Totals is the sum of some requests.
type Totals struct {
	Requests         int      `json:"requests"`
	Input            int64    `json:"input"`
	Output           int64    `json:"output"`
	CacheRead        int64    `json:"cache_read"`
	CacheWrite       int64    `json:"cache_write"`
	CostUSD          *float64 `json:"cost_usd,omitempty"` // nil if no request has a price
	CostEstimated    bool     `json:"cost_estimated,omitempty"`
	UnpricedRequests int      `json:"unpriced_requests"`
}
