package opencode

import (
	"context"

	"agentsview/report"
	"agentsview/sources"
	"agentsview/sources/internal/sqlite"
	"agentsview/sources/opencode/internal/store"
)

// ListSubagentRecords implements sources.SubagentArchive. A subagent is a session with a parent.
func (agent) ListSubagentRecords(ctx context.Context, machine *sources.Machine, root *report.Observation) []report.Record {
	file, err := sqlite.FindDatabase(machine.Processes, root.Record.File)
	if err != nil {
		return nil
	}
	query := store.SelectFamilyIDs(root.Record.Layout) + " WHERE id<>?1"
	var records []report.Record
	_ = file.Read(ctx, func(db *sqlite.DB) error {
		records = nil // Read retries after a concurrent write
		record := root.Record
		return db.ForEachRow(query, []any{root.Record.ID}, []any{&record.ID}, func() bool {
			records = append(records, record)
			return true
		})
	})
	return records
}
