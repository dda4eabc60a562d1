package claude

import (
	"cmp"
	"encoding/json/jsontext"
	"io"
	"math"
	"path/filepath"
	"time"

	"agentsview/report"
	"agentsview/sources"
	"agentsview/sources/internal/jsondoc"
)

// MaxStatusLineBytes limits the input of ReadStatusLine. A real input has about 2 KB.
const MaxStatusLineBytes = 1 << 20

// A statusLineInput is the JSON that Claude Code passes to its statusLine command.
type statusLineInput struct {
	SessionID      string `json:"session_id"`
	TranscriptPath string `json:"transcript_path"`
	Context        struct {
		Tokens      int64    `json:"total_input_tokens"`
		UsedPercent *float64 `json:"used_percentage"`
	} `json:"context_window"`
	RateLimits struct { // absent before the first reply
		FiveHour statusLineWindow `json:"five_hour"`
		SevenDay statusLineWindow `json:"seven_day"`
	} `json:"rate_limits"`
}

type statusLineWindow struct {
	UsedPercent  *float64 `json:"used_percentage"`
	ResetSeconds float64  `json:"resets_at"`
}

// ReadStatusLine parses the input of a statusLine command. It returns at the end of the first
// JSON value, so the writer need not close reader. The error is report.TooLarge or report.Malformed.
func ReadStatusLine(reader io.Reader, machine *sources.Machine) (sources.Metrics, error) {
	limited := &io.LimitedReader{R: reader, N: MaxStatusLineBytes}
	value, err := jsontext.NewDecoder(limited, jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true)).ReadValue()
	if err != nil && limited.N == 0 {
		return sources.Metrics{}, report.TooLarge
	}
	if err != nil || value.Kind() != '{' {
		return sources.Metrics{}, report.Malformed
	}
	var input statusLineInput
	err = jsondoc.Decode(value, &input)
	if err != nil {
		return sources.Metrics{}, err
	}
	return input.toMetrics(machine), nil
}

func (in *statusLineInput) toMetrics(machine *sources.Machine) sources.Metrics {
	metrics := sources.Metrics{
		Agent:   sources.HashText(name),
		Home:    sources.HashText(in.findHome(machine)),
		Session: sources.HashText(in.SessionID),
		Changed: machine.Now,
	}
	if isValidPercent(in.Context.UsedPercent) {
		metrics.ContextTokens = in.Context.Tokens
		metrics.ContextPercent = new(int(math.Round(min(*in.Context.UsedPercent, 100))))
	}
	metrics.Limits = in.RateLimits.FiveHour.appendLimit(metrics.Limits, shortWindow, machine.Now)
	metrics.Limits = in.RateLimits.SevenDay.appendLimit(metrics.Limits, weeklyWindow, machine.Now)
	return metrics
}

// findHome prefers the path HOME/projects/PROJECT/ID.jsonl to the environment, which a wrapper script may have changed.
func (in *statusLineInput) findHome(machine *sources.Machine) string {
	projects := filepath.Dir(filepath.Dir(in.TranscriptPath))
	if filepath.Base(projects) == "projects" {
		return filepath.Dir(projects)
	}
	homes := agent{}.Info().Homes
	return filepath.Clean(cmp.Or(machine.ExpandTilde(machine.Getenv(homes.Variable)), machine.JoinHome(homes.Default)))
}

func (w statusLineWindow) appendLimit(limits []report.Limit, length time.Duration, now time.Time) []report.Limit {
	if !isValidPercent(w.UsedPercent) {
		return limits
	}
	return append(limits, report.Limit{
		WindowMinutes: int(length.Minutes()),
		UsedPercent:   min(*w.UsedPercent, 100),
		Resets:        jsondoc.FromUnixMilli(int64(w.ResetSeconds * 1000)),
		Observed:      now,
	})
}

func isValidPercent(percent *float64) bool { return percent != nil && *percent >= 0 }
