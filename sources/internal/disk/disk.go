// Package disk provides read-only file access with size limits. It opens only regular files, so it never
// blocks on a FIFO or a device.
package disk

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"agentsview/report"
)

// MaxEntries is the maximum size of a directory listing. A larger directory is report.TooLarge.
const MaxEntries = 100_000

// IsNotExist reports whether err is ENOENT or ENOTDIR.
func IsNotExist(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR)
}

// IsSymlinkLoop reports whether err is ELOOP.
func IsSymlinkLoop(err error) bool { return errors.Is(err, syscall.ELOOP) }

// CheckExists returns nil if path exists, and an error that satisfies IsNotExist if it does not. A dangling
// symbolic link, which may point to an unmounted disk, is report.Unreadable.
func CheckExists(path string) error {
	info, err := os.Lstat(path)
	if err != nil || info.Mode()&fs.ModeSymlink == 0 {
		return err
	}
	_, err = os.Stat(path)
	if IsNotExist(err) {
		return report.Unreadable
	}
	return err
}

// Exists reports whether stat succeeds on path. If absence would determine a state, use CheckExists.
func Exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// ModTime returns the modification time of path, or the zero time on any error.
func ModTime(path string) time.Time {
	info, err := os.Stat(path)
	if err != nil {
		return time.Time{}
	}
	return info.ModTime()
}

// ReadFile returns the contents of path, or report.TooLarge if its size exceeds limit.
func ReadFile(path string, limit int64) ([]byte, error) {
	file, size, err := Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	if size > limit {
		return nil, report.TooLarge
	}
	return readPrefix(file, size)
}

// ReadHead returns at most the first limit bytes of a file.
func ReadHead(path string, limit int64) ([]byte, error) {
	file, size, err := Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return readPrefix(file, min(size, limit))
}

func readPrefix(file File, size int64) ([]byte, error) {
	data := make([]byte, size)
	n, err := file.ReadAt(data, 0)
	if errors.Is(err, io.EOF) {
		err = nil // the file was truncated after Open
	}
	return data[:n], err
}

// DecodeText converts data to UTF-8 according to its byte order mark. Data without one is unchanged.
func DecodeText(data []byte) ([]byte, error) {
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	return text, err
}

// ListNames returns the sorted entry names of directory.
func ListNames(directory string) ([]string, error) {
	names, err := readNames(directory, MaxEntries+1)
	if err != nil {
		return nil, err
	}
	if len(names) > MaxEntries {
		return nil, report.TooLarge
	}
	slices.Sort(names)
	return names, nil
}

// RetryPartialWrite calls read again while it returns report.Malformed and path was modified within the last
// second, because a file that is rewritten in place can be read when partially written.
func RetryPartialWrite[T any](path string, read func() (T, error)) (T, error) {
	const maxRetries, retryDelay, maxWriteAge = 50, 200 * time.Microsecond, time.Second
	value, err := read()
	for retries := 0; errors.Is(err, report.Malformed) && retries < maxRetries; retries++ {
		if time.Since(ModTime(path)).Abs() > maxWriteAge {
			return read()
		}
		time.Sleep(retryDelay)
		value, err = read()
	}
	return value, err
}

// ListEntries is ListNames with the type of each entry, which avoids one stat call per file.
func ListEntries(path string) ([]fs.DirEntry, error) {
	directory, err := openDirectory(path)
	if err != nil {
		return nil, err
	}
	defer directory.Close()
	entries, err := directory.ReadDir(MaxEntries + 1)
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	if len(entries) > MaxEntries {
		return nil, report.TooLarge
	}
	slices.SortFunc(entries, func(a, b fs.DirEntry) int { return strings.Compare(a.Name(), b.Name()) })
	return entries, nil
}

// IsSameFile reports whether both paths exist and resolve to the same file or directory.
func IsSameFile(path, otherPath string) bool {
	file, err := os.Stat(path)
	other, otherErr := os.Stat(otherPath)
	return err == nil && otherErr == nil && os.SameFile(file, other)
}

// JoinPath joins directory and name, or returns "" if directory is empty.
func JoinPath(directory, name string) string {
	if directory == "" {
		return ""
	}
	return filepath.Join(directory, name)
}

// DeduplicatePaths cleans paths, and removes empty and duplicate entries.
func DeduplicatePaths(paths ...string) []string {
	var distinct []string
	for _, path := range paths {
		clean := filepath.Clean(path)
		if path != "" && !slices.Contains(distinct, clean) {
			distinct = append(distinct, clean)
		}
	}
	return distinct
}

// ResolvePath returns path, joined to directory if it is relative.
func ResolvePath(directory, path string) string {
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(directory, path)
}

// ListAncestors returns directory and its ancestors, nearest first, up to and including top or the root. It
// returns nil if directory is relative.
func ListAncestors(directory, top string) []string {
	var directories []string
	for directory = filepath.Clean(directory); filepath.IsAbs(directory); directory = filepath.Dir(directory) {
		directories = append(directories, directory)
		if directory == top || directory == filepath.Dir(directory) {
			break
		}
	}
	return directories
}
