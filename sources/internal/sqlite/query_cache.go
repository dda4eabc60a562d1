package sqlite

import (
	"bytes"
	"context"
	"database/sql"
	"reflect"
	"slices"

	"agentsview/report"
)

// maxCacheBytes limits the size of a QueryCache. A larger read is not cached.
const maxCacheBytes = 4 << 20

// A QueryCache stores the query results of one read. The caller must discard it when the database changes.
type QueryCache struct{ results []*queryResult }

// A queryResult holds the rows of one query, up to the row at which the caller stopped.
type queryResult struct {
	query      string
	args       []any
	rows       [][]any
	isComplete bool // rows contains every row of the query
}

// ReadCached is Read, but does not open the database if read issues the cached queries in the same order. On a
// cache miss, read is called again with the open database, and cache is replaced.
func (f File) ReadCached(ctx context.Context, cache *QueryCache, read func(*DB) error) error {
	if len(cache.results) > 0 {
		replay := &replayer{results: cache.results}
		err := read(&DB{ctx: ctx, replayer: replay})
		if !replay.hasCacheMiss {
			return err
		}
	}
	cache.results = nil
	var last *recorder
	err := f.Read(ctx, func(db *DB) error {
		last = &recorder{}
		db.recorder = last
		return read(db)
	})
	if err == nil && !last.isInvalid {
		cache.results = last.results
	}
	return err
}

type recorder struct {
	results   []*queryResult
	size      int
	isInvalid bool // a query failed, or size exceeded maxCacheBytes
}

// recordQuery runs query and stores a copy of each visited row.
func (r *recorder) recordQuery(db *DB, query string, args, columns []any, visitRow func(isCorrupt bool) bool) error {
	result := &queryResult{query: query, args: slices.Clone(args), isComplete: true}
	r.results = append(r.results, result)
	err := db.runQueryWithRetry(query, args, columns, func(isCorrupt bool) bool {
		result.rows = append(result.rows, r.copyColumns(columns))
		r.isInvalid = r.isInvalid || isCorrupt || r.size > maxCacheBytes
		result.isComplete = visitRow(isCorrupt)
		return result.isComplete
	})
	r.isInvalid = r.isInvalid || err != nil
	return err
}

func (r *recorder) copyColumns(columns []any) []any {
	if r.isInvalid {
		return nil
	}
	const bytesPerValue = 32
	values := make([]any, len(columns))
	for i, column := range columns {
		values[i] = reflect.ValueOf(column).Elem().Interface()
		r.size += bytesPerValue
		switch value := values[i].(type) {
		case string:
			r.size += len(value)
		case []byte:
			r.size += len(value)
		case sql.RawBytes:
			r.size += len(value)
			values[i] = sql.RawBytes(bytes.Clone(value))
		}
	}
	return values
}

type replayer struct {
	results      []*queryResult // not yet replayed
	hasCacheMiss bool           // a query or row was requested that is not in the cache
}

func (p *replayer) replayQuery(query string, args, columns []any, visitRow func(isCorrupt bool) bool) error {
	isNext := len(p.results) > 0 && p.results[0].query == query && reflect.DeepEqual(p.results[0].args, args)
	if p.hasCacheMiss || !isNext {
		p.hasCacheMiss = true
		return report.Unavailable
	}
	next := p.results[0]
	p.results = p.results[1:]
	for _, values := range next.rows {
		for i, column := range columns {
			reflect.ValueOf(column).Elem().Set(reflect.ValueOf(values[i]))
		}
		if !visitRow(false) {
			return nil
		}
	}
	if !next.isComplete {
		p.hasCacheMiss = true
		return report.Unavailable
	}
	return nil
}
