// Package jsonl scans the lines of a file that may be very large and still growing.
// It visits only newline-terminated lines. A visitor may retain a line that it receives as a string.
// In a long line, the middle of base64 data such as an image is elided.
package jsonl

import (
	"bytes"
	"io"
	"slices"
	"strings"
	"sync"

	"agentsview/report"
)

const (
	// MaxLineBytes is the maximum length of a visited line. A longer line is skipped.
	MaxLineBytes = 16 << 20

	// bufferBytes is small enough for a buffer to stay in the CPU cache while it is searched.
	bufferBytes = 64 << 10
)

// ErrLongLine reports that a scan skipped a line and continued. It wraps report.TooLarge.
var ErrLongLine error = longLineError{}

type longLineError struct{}

func (longLineError) Error() string { return "line exceeds the maximum length" }
func (longLineError) Unwrap() error { return report.TooLarge }

type buffer [bufferBytes]byte

// bufferPool avoids the page faults of a new buffer for each file.
var bufferPool = sync.Pool{New: func() any { return new(buffer) }}

func acquireBuffer() *buffer { return bufferPool.Get().(*buffer) }

// A screenshot is megabytes of base64 in one string, and is never printed. In a line longer than
// bufferBytes, the middle of each long run of such data is elided. The line remains valid JSON
// with all keys and all other values, and the elided data is never in memory at once.
const (
	blockBytes = 4 << 10
	// marginBytes are retained at each end of a run, so that no escape sequence is split.
	marginBytes = 1 << 10
)

// isEncoded reports whether block is inside one JSON value and contains no escape sequence.
func isEncoded(block []byte) bool {
	for _, delimiter := range []byte(`",\`) {
		if bytes.IndexByte(block, delimiter) >= 0 {
			return false
		}
	}
	return true
}

// A longLineReader records the encoded blocks of a line during the search for its boundary, then reads the other bytes.
type longLineReader struct {
	encodedOffsets []int64
}

func (l *longLineReader) reset() { l.encodedOffsets = l.encodedOffsets[:0] }

// recordEncodedBlocks must be called once for each part of the line, in any order.
func (l *longLineReader) recordEncodedBlocks(part []byte, offset int64) {
	for block := range slices.Chunk(part, blockBytes) {
		if len(block) == blockBytes && isEncoded(block) {
			l.encodedOffsets = append(l.encodedOffsets, offset)
		}
		offset += blockBytes
	}
}

// A span is the half-open byte range [start, end) of a file.
type span struct{ start, end int64 }

func (s span) length() int64 { return s.end - s.start }

// listRetainedSpans returns the parts of line that are not elided.
func (l *longLineReader) listRetainedSpans(line span) []span {
	if line.length() <= bufferBytes {
		return []span{line}
	}
	slices.Sort(l.encodedOffsets)
	var parts []span
	start := line.start
	for i, block := range l.encodedOffsets {
		continuesRun := i > 0 && l.encodedOffsets[i-1]+blockBytes == block
		if !continuesRun {
			parts = append(parts, span{start, block + marginBytes})
		}
		start = block + blockBytes - marginBytes
	}
	return append(parts, span{start, line.end})
}

// readLine overwrites scratch.
func (l *longLineReader) readLine(file io.ReaderAt, line span, scratch []byte) (string, error) {
	parts := l.listRetainedSpans(line)
	var length int64
	for _, part := range parts {
		length += part.length()
	}
	var text strings.Builder
	text.Grow(int(length))
	for _, part := range parts {
		for part.length() > 0 {
			piece := scratch[:min(int64(len(scratch)), part.length())]
			_, err := file.ReadAt(piece, part.start)
			if err != nil {
				return "", err
			}
			text.Write(piece)
			part.start += int64(len(piece))
		}
	}
	return text.String(), nil
}
