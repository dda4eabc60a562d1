package sources

import (
	"path/filepath"

	"agentsview/report"
	"agentsview/sources/internal/disk"
)

// ListTranscriptRecords returns a copy of root for each .jsonl file in directory. It serves a SubagentArchive, and so ignores errors.
func ListTranscriptRecords(root report.Record, directory string) []report.Record {
	names, _ := disk.ListNames(directory)
	var records []report.Record
	for _, name := range names {
		if filepath.Ext(name) == ".jsonl" {
			record := root
			record.File = filepath.Join(directory, name)
			records = append(records, record)
		}
	}
	return records
}
