package jsonl

import (
	"bytes"
	"errors"
	"slices"
	"unsafe"

	"agentsview/report"
	"agentsview/sources/internal/disk"
)

const (
	// firstChunkBytes is small because most scans end within a few lines. Later chunks double in size.
	firstChunkBytes = 4 << 10
	// imageBytes is the allowance for elided data that ScanTail adds to its budget.
	imageBytes = MaxLineBytes
	// noNewline is the offset of the virtual newline before the first line.
	noNewline = -1
)

// A SkipFunc reports whether a scan may omit a line, which saves copying and parsing it. It must not retain
// head, which is the part of the line that is in memory. head may be too short to decide, so the visitor must filter too.
type SkipFunc func(head string) bool

// A BackwardScan holds the options of a scan from the last line to the first.
type BackwardScan struct {
	End       int64        // the scan covers the bytes before this offset; 0 means the file size
	Budget    int64        // see ScanBackward
	GetBudget func() int64 // if set, replaces Budget with a value that may change during the scan
	CanSkip   SkipFunc     // may be nil
}

// Run is ScanBackward with the options of s.
func (s BackwardScan) Run(path string, visit func(line string) bool) error {
	return backwardReader{BackwardScan: s}.scanFile(path, visit)
}

// ScanBackward visits lines from last to first, until visit returns false. It returns
// report.TooLarge after reading about budget bytes, and ErrLongLine if it skipped a line.
func ScanBackward(path string, budget int64, visit func(line string) bool) error {
	return BackwardScan{Budget: budget}.Run(path, visit)
}

// ScanBackwardFrom is ScanBackward for the bytes before offset end. A negative end means the file size.
func ScanBackwardFrom(path string, end, budget int64, visit func(line string) bool) error {
	if end == 0 {
		return disk.CheckExists(path) // no line precedes offset 0
	}
	return BackwardScan{End: end, Budget: budget}.Run(path, visit)
}

// ScanTail is ScanBackward for optional details: reaching a limit is not an error. canSkip may be nil.
// Up to imageBytes of elided or skipped long lines do not count against budget.
func ScanTail(path string, budget int64, canSkip SkipFunc, visit func(line string) bool) error {
	var visited int64
	scan := BackwardScan{Budget: budget + imageBytes}
	scan.CanSkip = func(head string) bool {
		isSkipped := canSkip != nil && visited < budget && canSkip(head)
		if isSkipped {
			visited += int64(len(head)) + 1
		}
		return isSkipped
	}
	err := scan.Run(path, func(line string) bool {
		visited += int64(len(line)) + 1
		return visit(line) && visited < budget
	})
	if errors.Is(err, report.TooLarge) {
		return nil
	}
	return err
}

func (r backwardReader) scanFile(path string, visit func(line string) bool) error {
	file, size, err := disk.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	if r.End <= 0 || r.End > size {
		r.End = size
	}
	r.file = file
	r.buffer = acquireBuffer()
	r.chunkStart = r.End
	defer bufferPool.Put(r.buffer)
	return r.scanLines(visit)
}

// A backwardReader holds one chunk of a file, and moves it towards offset 0.
type backwardReader struct {
	BackwardScan
	file   disk.File
	buffer *buffer

	chunk      []byte // a prefix of buffer
	chunkStart int64
	long       longLineReader // reads lines that extend beyond chunk
}

func (r *backwardReader) scanLines(visit func(line string) bool) error {
	// The bytes after the last newline are an incomplete line.
	lineEnd, err := r.findNewlineBefore(r.End)
	if err != nil {
		return err
	}
	var longLineErr error
	for lineEnd != noNewline {
		newline, err := r.findNewlineBefore(lineEnd)
		if err != nil {
			return err
		}
		lineStart := newline + 1
		if lineEnd-lineStart > MaxLineBytes {
			longLineErr = ErrLongLine
		} else if !r.shouldSkip(lineStart, lineEnd) {
			line, err := r.readLine(lineStart, lineEnd)
			if err != nil {
				return err
			}
			if !visit(line) {
				break
			}
		}
		lineEnd = newline
	}
	return longLineErr
}

// findNewlineBefore returns the offset of the last newline before offset, or noNewline. The offset must be within r.chunk.
func (r *backwardReader) findNewlineBefore(offset int64) (int64, error) {
	r.long.reset()
	unsearched := r.chunk[:offset-r.chunkStart]
	// IndexByte is vectorized and LastIndexByte is not, so IndexByte is used to cross a long line.
	for bytes.IndexByte(unsearched, '\n') < 0 {
		r.long.recordEncodedBlocks(unsearched, r.chunkStart)
		if r.chunkStart == 0 {
			return noNewline, nil
		}
		err := r.readPreviousChunk()
		if err != nil {
			return 0, err
		}
		unsearched = r.chunk
	}
	index := findLastNewline(unsearched)
	newline := r.chunkStart + int64(index)
	if offset-newline > bufferBytes {
		r.long.recordEncodedBlocks(unsearched[index+1:], newline+1)
	}
	return newline, nil
}

// findLastNewline requires data to contain a newline. It steps back in blocks to use the faster IndexByte.
func findLastNewline(data []byte) int {
	const stepBytes = 256
	for len(data) > stepBytes && bytes.IndexByte(data[len(data)-stepBytes:], '\n') < 0 {
		data = data[:len(data)-stepBytes]
	}
	return bytes.LastIndexByte(data, '\n')
}

func (r *backwardReader) readPreviousChunk() error {
	if r.GetBudget != nil {
		r.Budget = r.GetBudget()
	}
	if r.End-r.chunkStart > r.Budget {
		return report.TooLarge
	}
	chunkBytes := max(firstChunkBytes, 2*int64(len(r.chunk)))
	size := min(chunkBytes, bufferBytes, r.chunkStart)
	r.chunk = r.buffer[:size]
	r.chunkStart -= size
	_, err := r.file.ReadAt(r.chunk, r.chunkStart)
	return err
}

func (r *backwardReader) shouldSkip(start, end int64) bool {
	head := r.chunk[start-r.chunkStart : min(end-r.chunkStart, int64(len(r.chunk)))]
	return r.CanSkip != nil && r.CanSkip(unsafe.String(unsafe.SliceData(head), len(head))) //nolint:gosec // a SkipFunc does not retain head
}

// readLine returns a line that starts within r.chunk. A line that ends beyond it is read
// again, which is cheaper than buffering lines that may exceed MaxLineBytes.
func (r *backwardReader) readLine(start, end int64) (string, error) {
	chunkEnd := r.chunkStart + int64(len(r.chunk))
	if end <= chunkEnd {
		return string(r.chunk[start-r.chunkStart : end-r.chunkStart]), nil
	}
	scratch := acquireBuffer()
	defer bufferPool.Put(scratch)
	return r.long.readLine(r.file, span{start, end}, scratch[:])
}

// ScanBackwardBytes is ScanBackward for a file of many short lines. It copies none, so visit must not retain line.
func ScanBackwardBytes(path string, budget int64, visit func(line []byte) bool) error {
	file, size, err := disk.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	scratch := acquireBuffer()
	defer bufferPool.Put(scratch)

	var lines [][]byte
	chunkBytes := int64(firstChunkBytes)
	for end := size; end > 0; {
		if size-end > budget {
			return report.TooLarge
		}
		start := max(0, end-chunkBytes)
		chunk := scratch[:end-start]
		_, err = file.ReadAt(chunk, start)
		if err != nil {
			return err
		}
		if start > 0 {
			_, chunk, _ = bytes.Cut(chunk, []byte("\n")) // the first line may start before the chunk
		}
		if len(chunk) == 0 && chunkBytes == bufferBytes {
			// The line is longer than a buffer.
			return ScanBackwardFrom(path, end, budget-(size-end), func(line string) bool { return visit([]byte(line)) })
		}
		lines = slices.AppendSeq(lines[:0], bytes.Lines(chunk))
		for _, line := range slices.Backward(lines) {
			text, isComplete := bytes.CutSuffix(line, []byte("\n"))
			if isComplete && !visit(text) {
				return nil
			}
		}
		end -= int64(len(chunk))
		chunkBytes = bufferBytes
	}
	return nil
}
