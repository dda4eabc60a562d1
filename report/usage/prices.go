package usage

import (
	"cmp"
	"slices"
	"strings"
)

// A Price is in US dollars per million tokens. A cache price of 0 is not known, and falls back to the input price.
type Price struct {
	Input, Output, CacheRead, CacheWrite, CacheWrite1h float64
}

// IsValid reports whether every price is between 0 and one million dollars, which excludes NaN and infinities.
func (p Price) IsValid() bool {
	const maxPrice = 1e6
	isInvalid := func(price float64) bool { return !(price >= 0 && price <= maxPrice) }
	return !slices.ContainsFunc([]float64{p.Input, p.Output, p.CacheRead, p.CacheWrite, p.CacheWrite1h}, isInvalid)
}

// EstimateCost returns the cost of record in US dollars.
func (p Price) EstimateCost(record *Record) float64 {
	const tokensPerUnit = 1e6
	writePrice := cmp.Or(p.CacheWrite, p.Input)
	longWrites := min(record.CacheWrite1h, record.CacheWrite)
	cost := float64(record.Input)*p.Input + float64(record.Output)*p.Output
	cost += float64(record.CacheRead) * cmp.Or(p.CacheRead, p.Input)
	cost += float64(record.CacheWrite-longWrites)*writePrice + float64(longWrites)*cmp.Or(p.CacheWrite1h, writePrice)
	return cost / tokensPerUnit
}

// PriceTableDate is the day to which the built-in prices apply.
const PriceTableDate = "2027-01-08"

// A BuiltInModel is an entry of the built-in table.
type BuiltInModel struct {
	Name string
	// DisplayedWindow is the context size against which Claude Code shows its percentage; 0 for another vendor.
	DisplayedWindow int64
	Price           Price
}

// claudeModels holds what Claude Code 2.1.358 applies to small requests at standard speed.
var claudeModels = [...]BuiltInModel{
	{"claude-haiku-4-5", 200_000, Price{Input: 1, Output: 5, CacheRead: 0.1, CacheWrite: 1.25, CacheWrite1h: 2}},
	{"claude-haiku-5-5", 400_000, Price{Input: 0.1, Output: 0.5, CacheRead: 0.01, CacheWrite: 0.125, CacheWrite1h: 0.2}},
	{"claude-sonnet-4-5", 200_000, Price{Input: 3, Output: 15, CacheRead: 0.3, CacheWrite: 3.75, CacheWrite1h: 6}},
	{"claude-sonnet-4-5[1m]", 1_000_000, Price{Input: 3, Output: 15, CacheRead: 0.3, CacheWrite: 3.75, CacheWrite1h: 6}},
	{"claude-sonnet-4-6", 200_000, Price{Input: 3, Output: 15, CacheRead: 0.3, CacheWrite: 3.75, CacheWrite1h: 6}},
	{"claude-sonnet-4-6[1m]", 1_000_000, Price{Input: 3, Output: 15, CacheRead: 0.3, CacheWrite: 3.75, CacheWrite1h: 6}},
	{"claude-sonnet-5", 400_000, Price{Input: 2, Output: 10, CacheRead: 0.2, CacheWrite: 2.5, CacheWrite1h: 4}},
	{"claude-sonnet-5-5", 400_000, Price{Input: 2, Output: 10, CacheRead: 0.1, CacheWrite: 2.5, CacheWrite1h: 4}},
	{"claude-sonnet-5-6", 400_000, Price{Input: 2, Output: 10, CacheRead: 0.1, CacheWrite: 2.5, CacheWrite1h: 4}},
	{"claude-opus-4-5", 200_000, Price{Input: 5, Output: 25, CacheRead: 0.5, CacheWrite: 6.25, CacheWrite1h: 10}},
	{"claude-opus-4-6", 200_000, Price{Input: 5, Output: 25, CacheRead: 0.5, CacheWrite: 6.25, CacheWrite1h: 10}},
	{"claude-opus-4-6[1m]", 1_000_000, Price{Input: 5, Output: 25, CacheRead: 0.5, CacheWrite: 6.25, CacheWrite1h: 10}},
	{"claude-opus-4-7", 400_000, Price{Input: 5, Output: 25, CacheRead: 0.5, CacheWrite: 6.25, CacheWrite1h: 10}},
	{"claude-opus-4-8", 400_000, Price{Input: 5, Output: 25, CacheRead: 0.5, CacheWrite: 6.25, CacheWrite1h: 10}},
	{"claude-opus-5", 400_000, Price{Input: 5, Output: 25, CacheRead: 0.5, CacheWrite: 6.25, CacheWrite1h: 10}},
	{"claude-opus-5-5", 400_000, Price{Input: 4, Output: 20, CacheRead: 0.2, CacheWrite: 5, CacheWrite1h: 8}},
	{"claude-opus-5-6", 400_000, Price{Input: 4, Output: 20, CacheRead: 0.2, CacheWrite: 5, CacheWrite1h: 8}},
	{"claude-fable-5", 400_000, Price{Input: 10, Output: 50, CacheRead: 1, CacheWrite: 12.5, CacheWrite1h: 20}},
	{"claude-fable-5-1", 400_000, Price{Input: 10, Output: 50, CacheRead: 0.25, CacheWrite: 12.5, CacheWrite1h: 20}},
	{"claude-fable-5-2", 400_000, Price{Input: 8, Output: 40, CacheRead: 0.2, CacheWrite: 10, CacheWrite1h: 16}},
}

// catalogModels holds the OpenAI and Google prices for small requests that @pydantic/genai-prices 0.1.13,
// published on 2026-10-15, gives for PriceTableDate.
var catalogModels = [...]BuiltInModel{
	{Name: "gpt-5", Price: Price{Input: 1.25, Output: 10, CacheRead: 0.125}},
	{Name: "gpt-5-codex", Price: Price{Input: 1.25, Output: 10, CacheRead: 0.125}},
	{Name: "gpt-5-mini", Price: Price{Input: 0.25, Output: 2, CacheRead: 0.025}},
	{Name: "gpt-5.1", Price: Price{Input: 1.25, Output: 10, CacheRead: 0.125}},
	{Name: "gpt-5.1-codex", Price: Price{Input: 1.25, Output: 10, CacheRead: 0.125}},
	{Name: "gpt-5.1-codex-max", Price: Price{Input: 1.25, Output: 10, CacheRead: 0.125}},
	{Name: "gpt-5.1-codex-mini", Price: Price{Input: 0.25, Output: 2, CacheRead: 0.025}},
	{Name: "gpt-5.2", Price: Price{Input: 1.75, Output: 14, CacheRead: 0.175}},
	{Name: "gpt-5.2-codex", Price: Price{Input: 1.75, Output: 14, CacheRead: 0.175}},
	{Name: "gpt-5.3-codex", Price: Price{Input: 1.75, Output: 14, CacheRead: 0.175}},
	{Name: "gpt-5.4", Price: Price{Input: 2.5, Output: 15, CacheRead: 0.25}},
	{Name: "gpt-5.4-mini", Price: Price{Input: 0.75, Output: 4.5, CacheRead: 0.075}},
	{Name: "gpt-5.5", Price: Price{Input: 5, Output: 30, CacheRead: 0.5}},
	{Name: "gpt-5.6-luna", Price: Price{Input: 0.2, Output: 1.2, CacheRead: 0.02, CacheWrite: 0.25}},
	{Name: "gpt-5.6-sol", Price: Price{Input: 4, Output: 20, CacheRead: 0.4, CacheWrite: 5}},
	{Name: "gpt-5.6-terra", Price: Price{Input: 2, Output: 12, CacheRead: 0.2, CacheWrite: 2.5}},
	{Name: "gpt-6-astra", Price: Price{Input: 10, Output: 50, CacheRead: 1, CacheWrite: 12.5}},
	{Name: "gpt-6-luna", Price: Price{Input: 0.1, Output: 0.5, CacheRead: 0.01, CacheWrite: 0.125}},
	{Name: "gpt-6-sol", Price: Price{Input: 2, Output: 10, CacheRead: 0.2, CacheWrite: 2.5}},
	{Name: "gpt-6.1-sol", Price: Price{Input: 2, Output: 10, CacheRead: 0.1, CacheWrite: 2.5}},
	{Name: "gemini-2.5-flash", Price: Price{Input: 0.3, Output: 2.5, CacheRead: 0.03}},
	{Name: "gemini-2.5-flash-lite", Price: Price{Input: 0.1, Output: 0.4, CacheRead: 0.01}},
	{Name: "gemini-2.5-pro", Price: Price{Input: 1.25, Output: 10, CacheRead: 0.125}},
	{Name: "gemini-3-flash-preview", Price: Price{Input: 0.5, Output: 3, CacheRead: 0.05}},
	{Name: "gemini-3-pro-preview", Price: Price{Input: 2, Output: 12, CacheRead: 0.2}},
	{Name: "gemini-3.1-flash-lite", Price: Price{Input: 0.25, Output: 1.5, CacheRead: 0.025}},
	{Name: "gemini-3.1-pro-preview", Price: Price{Input: 2, Output: 12, CacheRead: 0.2}},
	{Name: "gemini-3.1-pro-preview-customtools", Price: Price{Input: 2, Output: 12, CacheRead: 0.2}},
	{Name: "gemini-3.5-flash", Price: Price{Input: 1.5, Output: 9, CacheRead: 0.15}},
	{Name: "gemini-3.5-flash-lite", Price: Price{Input: 0.3, Output: 2.5, CacheRead: 0.03}},
	{Name: "gemini-3.6-flash", Price: Price{Input: 1.5, Output: 7.5, CacheRead: 0.15}},
	{Name: "gemini-3.7-flash", Price: Price{Input: 1.5, Output: 7.5, CacheRead: 0.15}},
	{Name: "gemini-3.8-flash", Price: Price{Input: 1.5, Output: 7.5, CacheRead: 0.15}},
}

// FindBuiltInModel looks up a model name in any spelling that NormalizeModelName accepts.
func FindBuiltInModel(name string) (model BuiltInModel, found bool) {
	name = NormalizeModelName(name)
	for _, candidate := range []string{name, strings.TrimSuffix(name, largeWindowSuffix)} {
		for _, table := range [][]BuiltInModel{claudeModels[:], catalogModels[:]} {
			index := slices.IndexFunc(table, func(model BuiltInModel) bool { return model.Name == candidate })
			if index >= 0 {
				return table[index], true
			}
		}
	}
	return BuiltInModel{}, false
}

const largeWindowSuffix = "[1m]"

// NormalizeModelName removes the provider prefix and the release date from a Claude model name,
// as in "us.anthropic.claude-haiku-4-5-20251001-v1:0". It returns any other name in lower case.
func NormalizeModelName(name string) string {
	name = strings.ToLower(name)
	start := strings.Index(name, "claude-")
	if start < 0 {
		return name
	}
	name, hasLargeWindow := strings.CutSuffix(name[start:], largeWindowSuffix)
	parts := strings.FieldsFunc(name, func(r rune) bool { return r == '-' || r == '.' || r == '@' })
	isReleaseSuffix := func(part string) bool {
		return len(part) == len("20060102") && strings.HasPrefix(part, "20") || strings.HasPrefix(part, "v1")
	}
	end := slices.IndexFunc(parts, isReleaseSuffix)
	if end >= 0 {
		parts = parts[:end]
	}
	name = strings.Join(parts, "-")
	if hasLargeWindow {
		return name + largeWindowSuffix
	}
	return name
}
