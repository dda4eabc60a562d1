package sqlite

import (
	"sync"
	"unsafe"

	"modernc.org/libc"
	lib "modernc.org/sqlite/lib"
)

// Even a read-only connection briefly takes the write lock if it reads a partially written -shm header. A
// concurrent write then fails unless it has a busy timeout. No option disables this, so databases are opened
// through a copy of the default VFS that refuses the write lock. The read fails instead, and is retried.

const (
	vfsName = "never-write-lock"
	// writeLockIndex is the index of WAL_WRITE_LOCK among the locks of the -shm file.
	writeLockIndex = 0
)

// The driver is transpiled from C. These are the signatures of xOpen and xShmLock.
type (
	openFunc = func(tls *libc.TLS, vfs, name, file uintptr, flags int32, outFlags uintptr) int32
	lockFunc = func(tls *libc.TLS, file uintptr, first, count, flags int32) int32
)

// SQLite keeps the addresses of vfs and methods, so they must neither move nor be collected.
var (
	vfs         lib.Tsqlite3_vfs
	methods     lib.Tsqlite3_io_methods
	defaultOpen openFunc
	defaultLock lockFunc

	vfsOnce, methodsOnce sync.Once
)

// registerVFS registers vfsName. If it fails, every open with that VFS fails.
func registerVFS() {
	tls := libc.NewTLS()
	defer tls.Close()
	name, err := libc.CString(vfsName)
	if err != nil {
		return
	}
	vfs = *fromC[*lib.Tsqlite3_vfs](lib.Xsqlite3_vfs_find(tls, 0))
	defaultOpen = fromC[openFunc](vfs.FxOpen)
	vfs.FzName = name
	vfs.FxOpen = toC[openFunc](openFile)
	lib.Xsqlite3_vfs_register(tls, toC(&vfs), 0)
}

func openFile(tls *libc.TLS, vfs, name, file uintptr, flags int32, outFlags uintptr) int32 {
	code := defaultOpen(tls, vfs, name, file, flags, outFlags)
	if code != lib.SQLITE_OK || flags&lib.SQLITE_OPEN_MAIN_DB == 0 {
		return code
	}
	opened := fromC[*lib.Tsqlite3_file](file)
	methodsOnce.Do(func() {
		methods = *fromC[*lib.Tsqlite3_io_methods](opened.FpMethods)
		defaultLock = fromC[lockFunc](methods.FxShmLock)
		methods.FxShmLock = toC[lockFunc](lockUnlessWriteLock)
	})
	opened.FpMethods = toC(&methods)
	return code
}

func lockUnlessWriteLock(tls *libc.TLS, file uintptr, first, count, flags int32) int32 {
	if first == writeLockIndex {
		return lib.SQLITE_READONLY_RECOVERY // what SQLite would return after acquiring the lock
	}
	return defaultLock(tls, file, first, count, flags)
}

// fromC and toC convert between a Go pointer or function and the driver's uintptr representation.
func fromC[T any](address uintptr) T { return *(*T)(unsafe.Pointer(&address)) }
func toC[T any](value T) uintptr     { return *(*uintptr)(unsafe.Pointer(&value)) }
