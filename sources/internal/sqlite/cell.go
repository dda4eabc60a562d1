package sqlite

import (
	"io"
	"reflect"
	"unsafe"

	"modernc.org/libc"
	lib "modernc.org/sqlite/lib"
)

// A Cell identifies one value by table, column and rowid.
type Cell struct {
	Table, Column string
	RowID         int64
}

// ReadCellPrefix returns at most limit bytes of cell. It may be called from a ForEachRow callback.
func (db *DB) ReadCellPrefix(cell Cell, limit int) (prefix []byte, err error) {
	const query = "cell prefix" // the key in a QueryCache
	args := []any{cell, limit}
	if db.replayer != nil {
		err = db.replayer.replayQuery(query, args, []any{&prefix}, func(bool) bool { return false })
		return prefix, err
	}
	err = db.ReadCell(cell, func(value *io.SectionReader) error {
		prefix = make([]byte, min(int64(limit), value.Size()))
		_, err := io.ReadFull(value, prefix)
		return err
	})
	if db.recorder != nil {
		db.recorder.results = append(db.recorder.results, &queryResult{query: query, args: args, rows: [][]any{{prefix}}})
		db.recorder.isInvalid = db.recorder.isInvalid || err != nil
	}
	return prefix, err
}

// ReadCell passes the value of cell to read, using incremental blob I/O because substr would load the entire value.
// It may be called from a ForEachRow callback, but not under ReadCached. read must not query db.
func (db *DB) ReadCell(cell Cell, read func(value *io.SectionReader) error) error {
	return db.conn.Raw(func(conn any) error {
		// The driver exposes neither incremental blob I/O nor the connection handle that it requires.
		handle := reflect.ValueOf(conn).Elem().FieldByName("db").Uint()
		return readBlob(uintptr(handle), cell, read)
	})
}

func readBlob(handle uintptr, cell Cell, read func(*io.SectionReader) error) error {
	tls := libc.NewTLS()
	defer tls.Close()
	const schema = "main\x00"
	names, err := libc.CString(schema + cell.Table + "\x00" + cell.Column)
	if err != nil {
		return err
	}
	defer libc.Xfree(tls, names)
	table := names + uintptr(len(schema))
	column := table + uintptr(len(cell.Table)+1)

	const pointerSize = int(unsafe.Sizeof(handle))
	opened := tls.Alloc(pointerSize)
	defer tls.Free(pointerSize)
	const readOnly = 0
	code := lib.Xsqlite3_blob_open(tls, handle, names, table, column, cell.RowID, readOnly, opened)
	if code != lib.SQLITE_OK {
		return classifyResultCode(int(code))
	}
	value := blob{tls: tls, handle: *fromC[*uintptr](opened)}
	defer lib.Xsqlite3_blob_close(tls, value.handle)
	return read(io.NewSectionReader(value, 0, int64(lib.Xsqlite3_blob_bytes(tls, value.handle))))
}

// A blob is an open value. It must be read through an io.SectionReader, because a read past its end fails.
type blob struct {
	tls    *libc.TLS
	handle uintptr
}

func (b blob) ReadAt(output []byte, offset int64) (int, error) {
	buffer := b.tls.Alloc(len(output))
	defer b.tls.Free(len(output))
	code := lib.Xsqlite3_blob_read(b.tls, b.handle, buffer, int32(len(output)), int32(offset))
	if code != lib.SQLITE_OK {
		return 0, classifyResultCode(int(code))
	}
	return copy(output, libc.GoBytes(buffer, len(output))), nil
}
