// Package sqlite reads another program's WAL database without modifying any file in its directory and without
// blocking its writer.
package sqlite

import (
	"context"
	"database/sql"
	"errors"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"

	driver "modernc.org/sqlite"
	lib "modernc.org/sqlite/lib"

	"agentsview/report"
	"agentsview/sources/internal/disk"
	"agentsview/sources/internal/proc"
)

const (
	// maxAttempts and retryDelay apply to a query, or an entire read, that conflicts with a writer.
	maxAttempts = 4
	retryDelay  = 2 * time.Millisecond
	// Every connection holds a read lock on this byte of the -shm file.
	inUseByte = 128
)

// A File is the state of a database file when FindDatabase was called.
type File struct {
	Path       string // with symbolic links resolved, because -wal and -shm are next to the target
	Modified   time.Time
	IsLocked   bool // a process is known to have it open
	MayBeInUse bool // IsLocked is true, or the lock could not be queried
}

// FindDatabase stats the database at path and checks its lock. It must not be called during a read of that
// database: closing any descriptor of a file releases this process's POSIX locks on it.
func FindDatabase(processes proc.System, path string) (File, error) {
	path, err := filepath.EvalSymlinks(path)
	if err != nil {
		return File{}, err
	}
	// SQLite opens each of these files, and would block indefinitely on a FIFO.
	for _, suffix := range [...]string{"", "-wal", "-shm", "-journal"} {
		part, err := os.Stat(path + suffix)
		if err == nil && !part.Mode().IsRegular() {
			return File{}, report.Unreadable
		}
	}
	info, err := os.Stat(path)
	if err != nil {
		return File{}, err
	}
	file := File{Path: path, Modified: info.ModTime()}
	wal, err := statWAL(path)
	if wal == nil {
		return file, err
	}
	if wal.ModTime().After(file.Modified) {
		file.Modified = wal.ModTime()
	}
	file.IsLocked, err = processes.IsLocked(path+"-shm", inUseByte)
	isLockUnknown := err != nil && !disk.IsNotExist(err)
	file.MayBeInUse = file.IsLocked || isLockUnknown
	return file, nil
}

// statWAL returns nil, and no error, for a database that was closed cleanly.
func statWAL(path string) (os.FileInfo, error) {
	wal, err := os.Stat(path + "-wal")
	if disk.IsNotExist(err) {
		return nil, nil
	}
	return wal, err
}

// Read calls read with the open database, and retries if it returns report.Unavailable.
func (f File) Read(ctx context.Context, read func(*DB) error) error {
	return retry(ctx, func() (bool, error) {
		err := f.readOnce(ctx, read)
		return errors.Is(err, report.Unavailable), err
	})
}

func retry(ctx context.Context, attempt func() (shouldRetry bool, err error)) error {
	for attemptCount := 1; ; attemptCount++ {
		shouldRetry, err := attempt()
		if !shouldRetry || attemptCount == maxAttempts || ctx.Err() != nil {
			return err
		}
		time.Sleep(retryDelay)
	}
}

func (f File) readOnce(ctx context.Context, read func(*DB) error) error {
	before, err := os.Stat(f.Path)
	if err != nil {
		return err
	}
	wal, err := statWAL(f.Path)
	if err != nil {
		return err
	}
	// mode=ro alone would create and change -wal and -shm; immutable alone would miss the WAL.
	hasSharedIndex := disk.Exists(f.Path + "-shm")
	if wal != nil && hasSharedIndex {
		vfsOnce.Do(registerVFS)
		return f.withConnection(ctx, "mode=ro&readonly_shm=1&vfs="+vfsName, read)
	}
	options := "mode=ro&immutable=1"
	hasOrphanedWAL := wal != nil && wal.Size() > 0
	if hasOrphanedWAL {
		unlockedVFSOnce.Do(registerUnlockedVFS)
		options = "mode=ro&_pragma=locking_mode(exclusive)&vfs=" + unlockedVFSName
	}

	// These connections take no lock, so the result is valid only if no writer has interfered.
	readErr := f.withConnection(ctx, options, read)
	after, err := os.Stat(f.Path)
	hasNewWriter := hasOrphanedWAL && disk.Exists(f.Path+"-shm")
	if err != nil || !after.ModTime().Equal(before.ModTime()) || hasNewWriter {
		return report.Unavailable
	}
	return readErr
}

func (f File) withConnection(ctx context.Context, options string, read func(*DB) error) error {
	path := "/" + strings.TrimPrefix(filepath.ToSlash(f.Path), "/")
	location := url.URL{Scheme: "file", Path: path, RawQuery: options}
	pool, err := sql.Open("sqlite", location.String())
	if err != nil {
		return classifyError(err)
	}
	defer pool.Close()
	conn, err := pool.Conn(context.WithoutCancel(ctx))
	if err != nil {
		return classifyError(err)
	}
	db := DB{ctx: ctx, conn: conn, statements: map[string]*sql.Stmt{}}
	defer db.close()
	return read(&db)
}

// A DB is an open database. Each query is its own transaction, so an idle DB does not block checkpoints.
type DB struct {
	ctx        context.Context
	conn       *sql.Conn
	statements map[string]*sql.Stmt
	// isRetryDisabled is set after a query has exhausted maxAttempts, so that later queries fail without delay.
	isRetryDisabled bool

	// ReadCached sets at most one of these. If replayer is set, conn is nil.
	recorder *recorder
	replayer *replayer
}

// close ignores errors, as nothing was written.
func (db *DB) close() {
	for _, statement := range db.statements {
		_ = statement.Close()
	}
	_ = db.conn.Close()
}

// ForEachRow runs query, scans each row into columns and calls visitRow until it returns false. A sql.RawBytes
// column is valid only during that call. A scan error ends the query with report.Malformed.
func (db *DB) ForEachRow(query string, args, columns []any, visitRow func() bool) error {
	hasCorruptRow := false
	err := db.ForEachRowAllowCorrupt(query, args, columns, func(isCorrupt bool) bool {
		hasCorruptRow = isCorrupt
		return !isCorrupt && visitRow()
	})
	if hasCorruptRow {
		return report.Malformed
	}
	return err
}

// ForEachRowAllowCorrupt is ForEachRow, but passes a row with a scan error to visitRow with isCorrupt set.
// Only the columns before the failing one are filled.
func (db *DB) ForEachRowAllowCorrupt(query string, args, columns []any, visitRow func(isCorrupt bool) bool) error {
	switch {
	case db.replayer != nil:
		return db.replayer.replayQuery(query, args, columns, visitRow)
	case db.recorder != nil && !db.recorder.isInvalid:
		return db.recorder.recordQuery(db, query, args, columns, visitRow)
	}
	return db.runQueryWithRetry(query, args, columns, visitRow)
}

func (db *DB) runQueryWithRetry(query string, args, columns []any, visitRow func(isCorrupt bool) bool) error {
	// Retry each query: with a busy writer, a long read would rarely finish if every conflict restarted it.
	hasVisitedRow := false
	err := retry(db.ctx, func() (bool, error) {
		err := db.runQuery(query, args, columns, func(isCorrupt bool) bool {
			hasVisitedRow = true
			return visitRow(isCorrupt)
		})
		return errors.Is(err, report.Unavailable) && !hasVisitedRow && !db.isRetryDisabled, err
	})
	db.isRetryDisabled = errors.Is(err, report.Unavailable)
	return err
}

func (db *DB) runQuery(query string, args, columns []any, visitRow func(isCorrupt bool) bool) error {
	if db.ctx.Err() != nil {
		return db.ctx.Err()
	}
	// A cancellable context would start two goroutines per query.
	ctx := context.WithoutCancel(db.ctx)
	if db.statements[query] == nil {
		statement, err := db.conn.PrepareContext(ctx, query)
		if err != nil {
			return classifyError(err)
		}
		db.statements[query] = statement
	}
	rows, err := db.statements[query].QueryContext(ctx, args...)
	if err != nil {
		return classifyError(err)
	}
	defer rows.Close()
	for rows.Next() {
		err := rows.Scan(columns...)
		if !visitRow(err != nil) {
			return nil
		}
		if db.ctx.Err() != nil {
			return db.ctx.Err()
		}
	}
	return classifyError(rows.Err())
}

// classifyError maps a transient SQLite error to report.Unavailable, and any other SQLite error to report.Malformed.
func classifyError(err error) error {
	sqliteErr, isSQLite := errors.AsType[*driver.Error](err)
	if !isSQLite {
		return err
	}
	return classifyResultCode(sqliteErr.Code())
}

func classifyResultCode(code int) error {
	const primaryCode = 0xff // the higher bits are the extended result code
	switch code & primaryCode {
	case lib.SQLITE_BUSY, lib.SQLITE_LOCKED, lib.SQLITE_PROTOCOL, lib.SQLITE_READONLY, lib.SQLITE_CANTOPEN, lib.SQLITE_IOERR:
		return report.Unavailable
	}
	return report.Malformed
}
