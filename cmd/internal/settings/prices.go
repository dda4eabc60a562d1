package settings

import (
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"agentsview/report"
	"agentsview/report/usage"
)

// newPricesField returns a field that maps model names to prices. It stores the valid entries, and is valid if all are.
func newPricesField(target map[string]usage.Price) field {
	return field{report.AllowedValues{Kind: report.ValuePrices}, func(value gjson.Result) bool {
		isValid := value.IsObject()
		for model, entry := range value.All() {
			price, isEntryValid := parsePrice(entry)
			if isEntryValid {
				target[strings.ToLower(strings.TrimSpace(model.Str))] = price
			}
			isValid = isValid && isEntryValid
		}
		return isValid
	}}
}

// parsePrice requires input and output. It accepts both cacheRead and cache_read, the spelling of model catalogs.
func parsePrice(entry gjson.Result) (price usage.Price, isValid bool) {
	targets := map[string]*float64{
		"input": &price.Input, "output": &price.Output,
		"cacheread": &price.CacheRead, "cachewrite": &price.CacheWrite, "cachewrite1h": &price.CacheWrite1h,
	}
	isSet := map[string]bool{}
	for key, value := range entry.All() {
		name := strings.ReplaceAll(normalizeWord(key), "_", "")
		number, err := strconv.ParseFloat(normalizeWord(value), 64)
		if err != nil || targets[name] == nil {
			return usage.Price{}, false
		}
		*targets[name] = number
		isSet[name] = true
	}
	return price, isSet["input"] && isSet["output"] && price.IsValid()
}
