package disk

import (
	"context"
	"errors"
	"io"
	"os"
	"time"

	"agentsview/report"
)

// A File is an open regular file.
type File = *os.File

// Open opens path and returns its size. Anything but a regular file is report.Unreadable.
func Open(path string) (File, int64, error) {
	file, err := os.OpenFile(path, os.O_RDONLY, 0)
	if err != nil {
		return nil, 0, err
	}
	info, err := file.Stat()
	if err != nil || !info.Mode().IsRegular() {
		_ = file.Close()
		return nil, 0, report.Unreadable
	}
	return file, info.Size(), nil
}

// readNames returns the unsorted entry names of directory. It may stop after limit names.
func readNames(directory string, limit int) ([]string, error) {
	dir, err := os.OpenFile(directory, os.O_RDONLY, 0)
	if err != nil {
		return nil, err
	}
	defer dir.Close()
	names, err := dir.Readdirnames(limit)
	if errors.Is(err, io.EOF) {
		return names, nil
	}
	return names, err
}

func openDirectory(path string) (*os.File, error) {
	return os.Open(path) //nolint:forbidigo // Windows has no FIFO that could block
}

// LockDirectory is not supported on Windows.
func LockDirectory(context.Context, string) (unlock func(), err error) {
	return nil, report.Unsupported
}

// ListModTimes returns ModTime for each of relativePaths below directory.
func ListModTimes(directory string, relativePaths []string) []time.Time {
	modTimes := make([]time.Time, len(relativePaths))
	for i, path := range relativePaths {
		modTimes[i] = ModTime(JoinPath(directory, path))
	}
	return modTimes
}
