package sqlite

import (
	"runtime"
	"sync"

	"modernc.org/libc"
	lib "modernc.org/sqlite/lib"
)

// A copied database may have a WAL and no -shm file. In exclusive locking mode, SQLite builds the WAL index in
// memory and needs no -shm. Such a connection would block a writer, and checkpoint and delete the WAL when it
// closes. It therefore uses a VFS that takes no lock, opens the WAL read-only and deletes nothing.

const unlockedVFSName = "unlocked-read-only"

// deleteFunc is the signature of xDelete.
type deleteFunc = func(tls *libc.TLS, vfs, name uintptr, syncDirectory int32) int32

var (
	unlockedVFS     lib.Tsqlite3_vfs // SQLite keeps its address
	unlockedOpen    openFunc
	unlockedVFSOnce sync.Once
)

// registerUnlockedVFS registers unlockedVFSName. If it fails, every open with that VFS fails.
func registerUnlockedVFS() {
	tls := libc.NewTLS()
	defer tls.Close()
	baseName := "unix-none"
	if runtime.GOOS == "windows" {
		baseName = "win32-none"
	}
	names, err := libc.CString(unlockedVFSName + "\x00" + baseName)
	if err != nil {
		return
	}
	base := lib.Xsqlite3_vfs_find(tls, names+uintptr(len(unlockedVFSName)+1))
	if base == 0 {
		return
	}
	unlockedVFS = *fromC[*lib.Tsqlite3_vfs](base)
	unlockedOpen = fromC[openFunc](unlockedVFS.FxOpen)
	unlockedVFS.FzName = names
	unlockedVFS.FxOpen = toC[openFunc](openWALReadOnly)
	unlockedVFS.FxDelete = toC[deleteFunc](refuseDelete)
	lib.Xsqlite3_vfs_register(tls, toC(&unlockedVFS), 0)
}

func openWALReadOnly(tls *libc.TLS, vfs, name, file uintptr, flags int32, outFlags uintptr) int32 {
	if flags&lib.SQLITE_OPEN_WAL != 0 {
		flags &^= lib.SQLITE_OPEN_READWRITE | lib.SQLITE_OPEN_CREATE
		flags |= lib.SQLITE_OPEN_READONLY
	}
	return unlockedOpen(tls, vfs, name, file, flags, outFlags)
}

func refuseDelete(*libc.TLS, uintptr, uintptr, int32) int32 { return lib.SQLITE_READONLY }
