//go:build unix

package disk

import (
	"context"
	"errors"
	"io"
	"os"
	"time"

	"golang.org/x/sys/unix"

	"agentsview/report"
)

// A File is an open regular file. It is a raw descriptor, because os.File would initialize the network poller
// and try to register each file with it.
type File struct{ descriptor int }

// retryOnEINTR repeats call while it fails with EINTR, which occurs on network file systems.
func retryOnEINTR(call func() (int, error)) (int, error) {
	for {
		n, err := call()
		if !errors.Is(err, unix.EINTR) {
			return n, err
		}
	}
}

func openDescriptor(path string, flags int) (int, error) {
	return retryOnEINTR(func() (int, error) {
		return unix.Open(path, unix.O_RDONLY|unix.O_NONBLOCK|unix.O_CLOEXEC|flags, 0)
	})
}

// Open opens path and returns its size. Anything but a regular file is report.Unreadable.
func Open(path string) (File, int64, error) {
	descriptor, err := openDescriptor(path, unix.O_NOCTTY)
	if err != nil {
		return File{}, 0, err
	}
	file := File{descriptor}
	var info unix.Stat_t
	err = unix.Fstat(descriptor, &info)
	if err != nil || info.Mode&unix.S_IFMT != unix.S_IFREG {
		_ = file.Close()
		return File{}, 0, report.Unreadable
	}
	return file, info.Size, nil
}

// ReadAt implements io.ReaderAt.
func (f File) ReadAt(buffer []byte, offset int64) (int, error) {
	bytesRead := 0
	for bytesRead < len(buffer) {
		n, err := retryOnEINTR(func() (int, error) {
			return unix.Pread(f.descriptor, buffer[bytesRead:], offset+int64(bytesRead))
		})
		if err != nil {
			return bytesRead, err
		}
		if n == 0 {
			return bytesRead, io.EOF
		}
		bytesRead += n
	}
	return bytesRead, nil
}

// Fd returns the descriptor.
func (f File) Fd() uintptr { return uintptr(f.descriptor) }

// Close must be called exactly once.
func (f File) Close() error { return unix.Close(f.descriptor) }

// openDirectory uses a blocking descriptor, which os.File does not register with the network poller.
func openDirectory(path string) (*os.File, error) {
	descriptor, err := retryOnEINTR(func() (int, error) {
		return unix.Open(path, unix.O_RDONLY|unix.O_DIRECTORY|unix.O_CLOEXEC, 0)
	})
	if err != nil {
		return nil, err
	}
	return os.NewFile(uintptr(descriptor), path), nil
}

// readNames returns the unsorted entry names of directory. It may stop after limit names.
func readNames(directory string, limit int) ([]string, error) {
	descriptor, err := openDescriptor(directory, unix.O_DIRECTORY)
	if err != nil {
		return nil, err
	}
	defer unix.Close(descriptor)
	var names []string
	var buffer [4 << 10]byte
	for len(names) < limit {
		n, err := retryOnEINTR(func() (int, error) { return unix.ReadDirent(descriptor, buffer[:]) })
		if n <= 0 {
			return names, err
		}
		_, _, names = unix.ParseDirent(buffer[:n], -1, names)
	}
	return names, nil
}

// ListModTimes returns ModTime for each of relativePaths below directory, whose own path is resolved only once.
func ListModTimes(directory string, relativePaths []string) []time.Time {
	modTimes := make([]time.Time, len(relativePaths))
	descriptor, err := openDescriptor(directory, unix.O_DIRECTORY)
	if err != nil {
		return modTimes
	}
	defer unix.Close(descriptor)
	var info unix.Stat_t
	for i, path := range relativePaths {
		if unix.Fstatat(descriptor, path, &info, 0) == nil {
			modTimes[i] = time.Unix(info.Mtim.Unix())
		}
	}
	return modTimes
}

// LockDirectory waits for an exclusive advisory lock on the directory path, which it does not modify.
func LockDirectory(ctx context.Context, path string) (unlock func(), err error) {
	const retryInterval = 5 * time.Millisecond
	descriptor, err := openDescriptor(path, unix.O_DIRECTORY)
	if err != nil {
		return nil, err
	}
	unlock = func() { _ = unix.Close(descriptor) }
	for errors.Is(unix.Flock(descriptor, unix.LOCK_EX|unix.LOCK_NB), unix.EWOULDBLOCK) {
		if ctx.Err() != nil {
			unlock()
			return nil, ctx.Err()
		}
		time.Sleep(retryInterval)
	}
	return unlock, nil // a file system without locks leaves the caller unprotected
}
