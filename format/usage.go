package format

import (
	"cmp"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"agentsview/report/redact"
	"agentsview/report/schema"
	"agentsview/report/usage"
)

const (
	barGlyph      = "█"
	shortBarGlyph = "▏" // for a value that is too small for one cell
	emptyBarGlyph = "░"

	minBarWidth      = 8
	maxBarWidth      = 30
	minUsageKeyWidth = 10
	// defaultUsageWidth is the layout width if the page has none.
	defaultUsageWidth = 120
)

// A usageColumn is a right-aligned column of the usage table.
type usageColumn struct {
	heading string
	format  func(*usage.Totals) string
}

// listUsageColumns replaces the three token columns with their sum on a narrow page.
func listUsageColumns(pageWidth int) []usageColumn {
	const minDetailedWidth = 72
	requests := usageColumn{"Requests", func(t *usage.Totals) string { return formatThousands(int64(t.Requests)) }}
	cost := usageColumn{"Cost", formatUsageCost}
	if pageWidth < minDetailedWidth {
		return []usageColumn{requests, {"Tokens", func(t *usage.Totals) string { return formatTokenCount(t.Sum()) }}, cost}
	}
	return []usageColumn{
		requests,
		{"Input", func(t *usage.Totals) string { return formatTokenCount(t.Input) }},
		{"Output", func(t *usage.Totals) string { return formatTokenCount(t.Output) }},
		{"Cache", func(t *usage.Totals) string { return formatTokenCount(t.CacheRead + t.CacheWrite) }},
		cost,
	}
}

// RenderUsage returns the limit gauges, the table and its footnotes.
func (p Page) RenderUsage(r *usage.Report) string {
	lines := p.formatGauges(r.Limits, r.Now)
	if len(lines) > 0 {
		lines = append(lines, nil)
	}
	if len(r.Rows) > 0 {
		lines = append(lines, p.formatUsageTable(r)...)
		lines = append(lines, nil)
	}
	for _, note := range listUsageNotes(r) {
		lines = append(lines, p.formatParagraph(1, faint, note)...)
	}
	return p.renderLines(append(lines, p.formatHistoryProblems(r.Problems)...), p.Width)
}

func (p Page) formatUsageTable(r *usage.Report) []line {
	pageWidth := cmp.Or(p.Width, defaultUsageWidth)
	totalLabel := "Total"
	if r.IsPartial() {
		totalLabel = "Partial"
	}
	// The first entry of keys and cells is the heading, and the last is the total.
	keys := slices.Concat([]string{capitalizeWord(string(r.By))}, listUsageLabels(r, p.Privacy), []string{totalLabel})
	cells := make([]line, len(keys))
	for _, column := range listUsageColumns(pageWidth) {
		texts := []string{column.heading}
		for i := range r.Rows {
			texts = append(texts, column.format(&r.Rows[i].Totals))
		}
		texts = append(texts, column.format(&r.Total))
		for i, text := range texts {
			cells[i] = concatLines(cells[i], newLine(text).padLeft(columnGap+measureWidest(texts)))
		}
	}
	spareWidth := pageWidth - 1 - cells[0].width() - columnGap - 1
	keyWidth := min(measureWidest(keys), max(spareWidth-minBarWidth, minUsageKeyWidth))
	barWidth := min(spareWidth-keyWidth, maxBarWidth)
	largest := slices.MaxFunc(r.Rows, func(a, b usage.Row) int { return cmp.Compare(a.Sum(), b.Sum()) })

	lines := make([]line, len(keys))
	for i, key := range keys {
		lines[i] = concatLines(newPadding(1), newLine(key).truncate(keyWidth).padRight(keyWidth), cells[i])
	}
	for i := range r.Rows {
		bar := formatBar(float64(r.Rows[i].Sum())/float64(largest.Sum()), barWidth)
		lines[i+1] = concatLines(lines[i+1], newPadding(columnGap), style{color: cyan}.apply(bar))
	}
	lines[0] = lines[0].withStyle(faint)
	lines[len(lines)-1] = lines[len(lines)-1].withStyle(bold)
	return lines
}

func measureWidest(texts []string) int {
	widest := 0
	for _, text := range texts {
		widest = max(widest, measureText(text))
	}
	return widest
}

// formatBar returns a bar of fraction times width cells, or "" if there is no room.
func formatBar(fraction float64, width int) string {
	if width <= 0 {
		return ""
	}
	return cmp.Or(strings.Repeat(barGlyph, int(math.Round(fraction*float64(width)))), shortBarGlyph)
}

// formatTokenCount returns count with three significant digits, such as 950, 12.3k or 1.88B.
func formatTokenCount(count int64) string {
	const maxMantissa = 999.5 // rounds to 1000
	value, suffix := float64(count), ""
	for _, next := range []string{"k", "M", "B", "T"} {
		if value >= maxMantissa {
			value, suffix = value/1000, next
		}
	}
	return strconv.FormatFloat(value, 'g', 3, 64) + suffix
}

// formatUsageCost marks an estimate with ~, and a cost that omits unpriced requests with +.
func formatUsageCost(t *usage.Totals) string {
	const minCost = 0.005
	if !t.HasCost() {
		return "-"
	}
	text := "$" + strconv.FormatFloat(t.CostUSD, 'f', 2, 64)
	if t.CostUSD > 0 && t.CostUSD < minCost {
		text = "<$0.01"
	}
	if t.EstimatedRequests > 0 {
		text = "~" + text
	}
	if t.UnpricedRequests > 0 {
		text += "+"
	}
	return text
}

func listUsageNotes(r *usage.Report) []string {
	period := "in the entire history"
	if !r.From.IsZero() {
		period = "since " + r.From.In(r.Now.Location()).Format("Mon Jan 2 15:04")
	}
	var notes []string
	switch {
	case len(r.Rows) > 0:
		notes = append(notes, "Requests "+period+". The bars compare tokens.")
	case r.ExcludedCount > 0:
		notes = append(notes, describeExclusion(r.ExcludedCount))
	case r.IsPartial():
		notes = append(notes, "No requests "+period+" could be read.")
	case r.From.IsZero():
		notes = append(notes, "No requests "+period+".")
	default:
		notes = append(notes, "No requests "+period+". Add --all for older ones.")
	}
	if r.Total.EstimatedRequests > 0 {
		notes = append(notes, "~ is an estimate at API prices. With a subscription, it is not what you pay.")
	}
	if r.Total.UnpricedRequests > 0 {
		var names []string
		for _, name := range r.UnpricedModels {
			names = append(names, name.String())
		}
		requests := Pluralize(r.Total.UnpricedRequests, "request")
		notes = append(notes, "The cost omits "+requests+" without a price: "+strings.Join(names, ", ")+". Add them to the prices setting.")
	}
	if r.IsPartial() {
		notes = append(notes, "The total is partial, because some history could not be read.")
	}
	return notes
}

// listUsageLabels returns the text of each row's key for the table.
func listUsageLabels(r *usage.Report, privacy redact.Privacy) []string {
	labels := listUsageKeys(r, privacy)
	for i := range r.Rows {
		row := &r.Rows[i]
		day, err := time.Parse(time.DateOnly, row.Day)
		if err == nil {
			labels[i] = day.Format(time.DateOnly + " Mon")
		}
		if r.By == usage.BySession {
			labels[i] = row.Harness.String() + " " + cmp.Or(row.Title.Redact(privacy), labels[i])
		}
	}
	return labels
}

// listUsageKeys returns the key of each row. A project is named by the shortest path suffix that no other project has.
func listUsageKeys(r *usage.Report, privacy redact.Privacy) []string {
	const maxComponents = 32
	keys := make([]string, len(r.Rows))
	for i := range r.Rows {
		row := &r.Rows[i]
		keys[i] = cmp.Or(row.Day, row.Model.Redact(privacy), string(row.Session), row.Harness.String(), row.Project.Redact(privacy), "unknown")
	}
	for components := 2; r.By == usage.ByProject && components <= maxComponents; components++ {
		countByKey := map[string]int{}
		for _, key := range keys {
			countByKey[key]++
		}
		for i := range keys {
			if countByKey[keys[i]] > 1 {
				keys[i] = r.Rows[i].Project.RedactSuffix(privacy, components)
			}
		}
	}
	return keys
}

// EncodeUsage returns the usage report as JSON.
func (j JSON) EncodeUsage(r *usage.Report) string {
	result := schema.Usage{
		Schema:   schema.Version,
		By:       string(r.By),
		From:     formatTimestamp(r.From),
		Partial:  r.IsPartial(),
		Limits:   j.newLimitListJSON(r.Limits),
		Problems: newProblemListJSON(r.Problems),
		Total:    newTotalsJSON(&r.Total),
		Rows:     []schema.UsageRow{},
	}
	for _, name := range r.UnpricedModels {
		result.UnpricedModels = append(result.UnpricedModels, name.Redact(j.Privacy))
	}
	for i, key := range listUsageKeys(r, j.Privacy) {
		row := &r.Rows[i]
		record := schema.UsageRow{Key: key, Title: row.Title.Redact(j.Privacy), Totals: newTotalsJSON(&row.Totals)}
		if r.By == usage.BySession {
			record.Harness = row.Harness.String()
		}
		result.Rows = append(result.Rows, record)
	}
	return encodeJSON(result, j.Indent)
}

func newTotalsJSON(t *usage.Totals) schema.Totals {
	const precision = 1e8 // hides the rounding errors of the sum
	totals := schema.Totals{
		Requests:         t.Requests,
		Input:            t.Input,
		Output:           t.Output,
		CacheRead:        t.CacheRead,
		CacheWrite:       t.CacheWrite,
		CostEstimated:    t.EstimatedRequests > 0,
		UnpricedRequests: t.UnpricedRequests,
	}
	if t.HasCost() {
		totals.CostUSD = new(math.Round(sanitizeCost(t.CostUSD)*precision) / precision)
	}
	return totals
}

// RenderScanProgress returns a progress line for a terminal, without a newline.
func (p Page) RenderScanProgress(scannedBytes, totalBytes int64) string {
	const bytesPerMegabyte = 1_000_000
	text := "Reading history: " + formatThousands(scannedBytes/bytesPerMegabyte) + " of " + formatThousands(totalBytes/bytesPerMegabyte) + " MB"
	return p.renderLine(faint.apply(text).truncate(p.Width))
}
