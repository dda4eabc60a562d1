package jsonl

import (
	"bytes"
	"context"
	"errors"
	"io"
	"runtime"
	"unsafe"

	"agentsview/sources/internal/disk"
)

// ScanForward visits lines from first to last, until ctx is done. It skips
// a line longer than MaxLineBytes, and then returns ErrLongLine after the last line.
func ScanForward(ctx context.Context, path string, visit func(line string)) error {
	chunk := acquireBuffer()
	defer bufferPool.Put(chunk)
	return scanChunks(ctx, path, chunk[:], func(line []byte) { visit(string(line)) })
}

// ScanHead is ScanForward for a record near the start of the file. It ends when visit returns false.
func ScanHead(ctx context.Context, path string, visit func(line string) (shouldContinue bool)) error {
	scanCtx, stopScan := context.WithCancel(ctx)
	defer stopScan()
	isStopped := false
	chunk := acquireBuffer()
	defer bufferPool.Put(chunk)
	err := scanChunks(scanCtx, path, chunk[:], func(line []byte) {
		isStopped = isStopped || !visit(string(line))
		if isStopped {
			stopScan()
		}
	})
	if isStopped {
		return nil
	}
	return err
}

// scanChunks passes a line that fits in chunk without a copy, so visit must not retain it.
func scanChunks(ctx context.Context, path string, chunk []byte, visit func(line []byte)) error {
	file, size, err := disk.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()

	var longLineErr error
	var long longLineReader
	// Stop at the initial size, or a fast writer could keep the scan running indefinitely.
	for offset := int64(0); offset < size; {
		if ctx.Err() != nil {
			return ctx.Err()
		}
		n, err := file.ReadAt(chunk[:min(int64(len(chunk)), size-offset)], offset)
		if err != nil && !errors.Is(err, io.EOF) {
			return err
		}
		visited := visitCompleteLines(chunk[:n], visit)
		if visited > 0 {
			offset += int64(visited)
			continue
		}
		line, err := long.measureLine(file, span{offset, size}, chunk)
		if errors.Is(err, io.EOF) {
			break // the last line is incomplete
		}
		if err != nil {
			return err
		}
		if line.length() > MaxLineBytes {
			longLineErr = ErrLongLine
		} else {
			err = long.visitLine(file, line, chunk, visit)
		}
		if err != nil {
			return err
		}
		offset = line.end + 1
	}
	return longLineErr
}

// visitCompleteLines returns the number of bytes consumed, including newlines.
func visitCompleteLines(data []byte, visit func(line []byte)) int {
	rest := data
	for {
		line, after, isComplete := bytes.Cut(rest, []byte{'\n'})
		if !isComplete {
			return len(data) - len(rest)
		}
		visit(line)
		rest = after
	}
}

// measureLine returns the span of the first line in within, excluding its newline.
func (l *longLineReader) measureLine(file io.ReaderAt, within span, scratch []byte) (span, error) {
	l.reset()
	section := io.NewSectionReader(file, within.start, within.length())
	line := span{within.start, within.start}
	for {
		n, err := section.Read(scratch)
		part, _, isLast := bytes.Cut(scratch[:n], []byte{'\n'})
		l.recordEncodedBlocks(part, line.end)
		line.end += int64(len(part))
		if isLast {
			return line, nil
		}
		if err != nil {
			return span{}, err
		}
	}
}

// forceGCBytes is the line length that triggers a collection. Otherwise several such lines accumulate in the heap.
const forceGCBytes = 4 << 20

// visitLine reads a line that measureLine returned, with a single allocation.
func (l *longLineReader) visitLine(file io.ReaderAt, line span, scratch []byte, visit func(line []byte)) error {
	text, err := l.readLine(file, line, scratch)
	if err != nil {
		return err
	}
	isHuge := len(text) >= forceGCBytes
	visit(unsafe.Slice(unsafe.StringData(text), len(text))) //nolint:gosec // no visitor modifies a line
	if isHuge {
		runtime.GC()
	}
	return nil
}
