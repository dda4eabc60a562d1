// Package models looks up prices and context windows in the model catalogs that agents have already downloaded.
package models

import (
	"cmp"
	"context"
	"errors"
	"io"
	"path/filepath"
	"sync"
	"time"

	"github.com/tidwall/gjson"

	"agentsview/report"
	"agentsview/report/usage"
	"agentsview/sources"
	"agentsview/sources/internal/disk"
	"agentsview/sources/internal/sqlite"
)

// A Catalog finds models in the catalogs that OpenCode and Kilo keep on disk. It reads each provider on first use.
type Catalog struct {
	documents []func(provider string) gjson.Result // each returns the provider's models
}

// NewCatalog returns the catalog in the models.json files. A file that cannot be read is ignored, which leaves its models unknown.
func NewCatalog(machine *sources.Machine) Catalog {
	var catalog Catalog
	for _, program := range []string{"opencode", "kilo"} {
		for _, directory := range machine.ListXDGDirectories("XDG_CACHE_HOME", ".cache", program) {
			catalog.addDocument(machine, filepath.Join(directory, "models.json"), readFileModels)
		}
	}
	return catalog
}

// WithDatabases adds the catalog in the database of OpenCode V2, which writes no models.json.
// The result must not be used during another read of that database; see sqlite.FindDatabase.
func (c Catalog) WithDatabases(ctx context.Context, machine *sources.Machine) Catalog {
	read := func(path, provider string) (gjson.Result, error) {
		return readDatabaseModels(ctx, machine, path, provider)
	}
	for _, directory := range machine.ListXDGDirectories("XDG_DATA_HOME", ".local/share", "opencode") {
		c.addDocument(machine, filepath.Join(directory, "opencode.db"), read)
	}
	return c
}

func (c *Catalog) addDocument(machine *sources.Machine, path string, read func(path, provider string) (gjson.Result, error)) {
	const cacheTTL = 5 * time.Minute // a write to the WAL does not change the database file
	variant := "model catalog " + machine.Now.Truncate(cacheTTL).String()
	var mutex sync.Mutex
	modelsByProvider := map[string]gjson.Result{}
	c.documents = append(c.documents, func(provider string) gjson.Result {
		mutex.Lock()
		defer mutex.Unlock()
		models, isLoaded := modelsByProvider[provider]
		if !isLoaded {
			models, _ = machine.Cache.Load(path, variant+provider, func() (gjson.Result, error) { return read(path, provider) })
			modelsByProvider[provider] = models
		}
		return models
	})
}

func readFileModels(path, provider string) (gjson.Result, error) {
	file, size, err := disk.Open(path)
	if err != nil {
		return gjson.Result{}, err
	}
	defer file.Close()
	return catalogText{SectionReader: io.NewSectionReader(file, 0, size)}.findModels(provider)
}

// readDatabaseModels searches the newest catalog. Its key has a suffix if it is from a mirror.
func readDatabaseModels(ctx context.Context, machine *sources.Machine, path, provider string) (gjson.Result, error) {
	const catalogs = "FROM kv WHERE key GLOB 'models-dev:v2:catalog*' AND key NOT GLOB '*:meta'"
	// time_updated is stored after the value, so reading it visits every page of the catalog.
	const query = "SELECT rowid " + catalogs + " ORDER BY iif((SELECT count(*) " + catalogs + ")>1,time_updated,0) DESC"
	file, err := sqlite.FindDatabase(machine.Processes, path)
	if err != nil {
		return gjson.Result{}, err
	}
	var models gjson.Result
	searchValue := func(value *io.SectionReader) (err error) {
		models, err = catalogText{SectionReader: value, isEscaped: true}.findModels(provider)
		return err
	}
	err = file.Read(ctx, func(db *sqlite.DB) error {
		cell := sqlite.Cell{Table: "kv", Column: "value"}
		var cellErr error
		err := db.ForEachRow(query, nil, []any{&cell.RowID}, func() bool {
			cellErr = db.ReadCell(cell, searchValue)
			return false
		})
		return cmp.Or(err, cellErr)
	})
	if errors.Is(err, report.Malformed) {
		return gjson.Result{}, nil // V1 has no kv table, and this result can be cached
	}
	return models, err
}

// FindPrice returns the price of model. A catalog lists a price of 0 for a model whose price it does not know.
func (c Catalog) FindPrice(model usage.Model) (price usage.Price, found bool) {
	cost := c.findEntry(model).Get("cost")
	price = usage.Price{
		Input:      cost.Get("input").Float(),
		Output:     cost.Get("output").Float(),
		CacheRead:  cost.Get("cache_read").Float(),
		CacheWrite: cost.Get("cache_write").Float(),
	}
	if cost.Get("text").Exists() {
		price = parseV2Price(cost.Get("text.input"), cost.Get("text.output"))
	}
	return price, price.IsValid() && price.Input+price.Output > 0
}

// parseV2Price returns the zero Price unless both prices are for tokens.
func parseV2Price(input, output gjson.Result) usage.Price {
	isForTokens := func(side gjson.Result) bool { return side.Exists() && cmp.Or(side.Get("unit").Str, "token") == "token" }
	if !isForTokens(input) || !isForTokens(output) {
		return usage.Price{}
	}
	// A write has one price, or an object of prices of which OpenCode applies the first.
	getWritePrice := func(path string) float64 { return cmp.Or(input.Get(path).Float(), input.Get(path+".*").Float()) }
	return usage.Price{
		Input:      input.Get("price").Float(),
		Output:     output.Get("price").Float(),
		CacheRead:  input.Get("cache.read").Float(),
		CacheWrite: cmp.Or(getWritePrice("cache.write"), getWritePrice("cache.explicit.write")),
	}
}

// FindContextWindow returns the context window of model, or 0.
func (c Catalog) FindContextWindow(model usage.Model) int64 {
	return max(c.findEntry(model).Get("limit.context").Int(), 0)
}

// findEntry searches only the model makers if no provider is recorded, because resellers have other prices.
func (c Catalog) findEntry(model usage.Model) gjson.Result {
	providers := []string{model.Provider}
	if model.Provider == "" {
		providers = []string{"anthropic", "openai", "google", "alibaba"}
	}
	for _, loadModels := range c.documents {
		for _, provider := range providers {
			entry := loadModels(provider).Get(gjson.Escape(model.Name))
			if entry.IsObject() {
				return entry
			}
		}
	}
	return gjson.Result{}
}
