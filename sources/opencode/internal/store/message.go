package store

import (
	"github.com/tidwall/gjson"

	"agentsview/sources/internal/sqlite"
)

const (
	// LongMessageBytes is the size of a V1 message above which its role is read first, because a prompt can contain entire patches.
	LongMessageBytes   = 8 << 10
	messagePrefixBytes = 400
)

// ReadMessagePrefix returns enough of the data of a V1 message for IsPrompt.
func ReadMessagePrefix(db *sqlite.DB, rowID int64) ([]byte, error) {
	return db.ReadCellPrefix(sqlite.Cell{Table: "message", Column: "data", RowID: rowID}, messagePrefixBytes)
}

// IsPrompt reports whether data, which may be a prefix, is a V1 user message.
func IsPrompt(data []byte) bool { return gjson.GetBytes(data, "role").Str == "user" }
