package jsonl

import (
	"bytes"
	"cmp"
	"context"
	"sync"

	"agentsview/report"
)

// A recordBuffer is large enough that few lines are read twice, and still fits the CPU cache.
type recordBuffer [256 << 10]byte

var recordBufferPool = sync.Pool{New: func() any { return new(recordBuffer) }}

// ScanRecords is ScanForward for lines that must be JSON objects. It skips invalid lines and returns
// a report.SyntaxError for the first. It checks only the first and last byte of a line,
// because full validation would cost more than the callers' own parsing.
func ScanRecords(ctx context.Context, path string, visit func(line string)) error {
	return ScanRecordBytes(ctx, path, func(line []byte) bool {
		visit(string(line))
		return true
	})
}

// ScanRecordBytes is ScanRecords for a caller that rejects most lines. It does not copy a
// line, so visit must not retain it. If visit returns false, the line counts as malformed.
func ScanRecordBytes(ctx context.Context, path string, visit func(line []byte) (isValid bool)) error {
	var syntaxErr error
	lineNumber := 0
	visitLine := func(line []byte) {
		lineNumber++
		line = bytes.TrimSpace(bytes.TrimPrefix(line, []byte("\ufeff")))
		if len(line) == 0 {
			return
		}
		isValid := line[0] == '{' && line[len(line)-1] == '}' && visit(line)
		if !isValid && syntaxErr == nil {
			syntaxErr = report.SyntaxError{Line: lineNumber}
		}
	}
	chunk := recordBufferPool.Get().(*recordBuffer)
	defer recordBufferPool.Put(chunk)
	err := scanChunks(ctx, path, chunk[:], visitLine)
	return cmp.Or(err, syntaxErr)
}
