package format

import (
	"time"

	"agentsview/report"
	"agentsview/report/harness"
	"agentsview/report/schema"
)

// EncodeSessionDetails is EncodeSession with the fields that only show prints.
func (j JSON) EncodeSessionDetails(s *report.Session, progress harness.Progress, now time.Time) string {
	privacy := j.Privacy
	privacy.Directory = s.Directory
	call := getCurrentCall(s)
	record := schema.SessionDetails{
		Session:     j.newSessionJSON(s, now),
		Description: call.Description.Redact(privacy),
		Command:     call.Script.Redact(privacy),
		Changes:     schema.Changes{Files: progress.Changes.FileCount},
		Todos:       schema.Todos(progress.Todos),
	}
	record.Reply = s.Activity.Reply.Redact(privacy)
	if progress.Changes.HasLineCounts {
		record.Changes.Added = &progress.Changes.Added
		record.Changes.Removed = &progress.Changes.Removed
	}
	return encodeJSON(record, j.Indent)
}
