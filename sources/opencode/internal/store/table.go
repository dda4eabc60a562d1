package store

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"agentsview/sources/internal/jsondoc"
	"agentsview/sources/internal/sqlite"
)

// A Session is a row of a session table. Times are Unix milliseconds, or 0 if unset.
type Session struct {
	ID, ParentID, Directory    string
	Title, Version, Agent      string
	Model                      string // JSON; see ParseModel
	Cost                       float64
	Created, Updated, Archived int64

	// The remaining fields exist only in V2.

	Outcome     string
	Busy, Idle  int64
	IsUnviewed  bool  // no client has displayed the end of the last turn
	Claimed     int64 // set when a turn starts, and cleared only when its end is recorded
	ResumeCount int   // how many times a new service has resumed the claimed turn
}

// TurnStart returns the start of the latest turn, or the zero time. Resuming a turn updates
// Busy but not Claimed. Otherwise Claimed may be stale, from an earlier turn that was declined.
func (s *Session) TurnStart() time.Time {
	if s.ResumeCount > 0 {
		return jsondoc.FromUnixMilli(cmp.Or(s.Claimed, s.Busy))
	}
	return jsondoc.FromUnixMilli(max(s.Claimed, s.Busy))
}

// LastRunStart returns when a server last started or resumed a turn, or the zero time.
func (s *Session) LastRunStart() time.Time { return jsondoc.FromUnixMilli(cmp.Or(s.Busy, s.Claimed)) }

// ParseModel returns "provider/model" for a JSON object with the keys providerID and id.
func ParseModel(object string) string {
	return JoinModel(gjson.Get(object, "providerID").Str, gjson.Get(object, "id").Str)
}

// JoinModel returns "provider/model", without the slash if either is empty.
func JoinModel(provider, model string) string { return strings.Trim(provider+"/"+model, "/") }

// The names of the session tables.
const (
	V1Table = "session"
	V2Table = "session_v2"
)

// A Table accumulates the sessions loaded from one session table.
type Table struct {
	DB       *sqlite.DB
	Database *Database
	Name     string
	Sessions []Session
	Corrupt  []Session // filled only up to the column that could not be read

	queriedIDs  map[string]bool
	queryPrefix string  // ends with WHERE
	row         Session // the scan destination
	columns     []any   // pointers into row, in query order
}

// NewTable selects only the optional columns that are in schema, because they vary between releases.
func NewTable(db *sqlite.DB, database *Database, schema Schema, name string) *Table {
	t := &Table{DB: db, Database: database, Name: name, queriedIDs: map[string]bool{}}
	var expressions []string
	add := func(field any, expression string) {
		t.columns = append(t.columns, field)
		expressions = append(expressions, expression)
	}
	addOptional := func(field any, column, expression string) {
		if strings.Contains(schema[name], column) {
			add(field, expression)
		}
	}

	// The identifying columns come first, so that a corrupt row still has them.
	row := &t.row
	add(&row.ID, "id")
	add(&row.ParentID, "ifnull(parent_id,'')")
	add(&row.Title, "ifnull(title,'')")
	add(&row.Directory, "directory")
	add(&row.Archived, "ifnull(time_archived,0)")
	add(&row.Updated, "time_updated")
	add(&row.Created, "time_created")
	addOptional(&row.Version, "version", "ifnull(version,'')")
	addOptional(&row.Agent, "agent", "ifnull(agent,'')")
	addOptional(&row.Model, "model", "ifnull(model,'')")
	addOptional(&row.Cost, "cost", "CAST(ifnull(cost,0) AS REAL)")
	if name == V2Table {
		add(&row.Outcome, "ifnull(idle_outcome,'')")
		add(&row.Idle, "ifnull(time_idle,0)")
		add(&row.Claimed, "ifnull(time_suspended,0)")
		addOptional(&row.IsUnviewed, "time_viewed", "ifnull(time_idle,0)>ifnull(time_viewed,0)")
		addOptional(&row.Busy, "time_busy", "ifnull(time_busy,0)")
		addOptional(&row.ResumeCount, "resume_attempts", "ifnull(resume_attempts,0)")
	}
	t.queryPrefix = "SELECT " + strings.Join(expressions, ",") + " FROM " + name + " WHERE "
	return t
}

// LoadWithAncestors loads ids and the ancestors of every loaded session, then sorts t.Sessions newest first.
func (t *Table) LoadWithAncestors(ids []string) error {
	err := t.loadByID(ids)
	for checkedCount := 0; err == nil && checkedCount < len(t.Sessions); {
		var parentIDs []string
		for _, session := range t.Sessions[checkedCount:] {
			parentIDs = append(parentIDs, session.ParentID)
		}
		checkedCount = len(t.Sessions)
		err = t.loadByID(parentIDs)
	}
	slices.SortStableFunc(t.Sessions, func(a, b Session) int { return cmp.Compare(b.Updated, a.Updated) })
	return err
}

// MapDirectories returns the directory of each loaded session, by ID.
func (t *Table) MapDirectories() map[string]string {
	directories := make(map[string]string, len(t.Sessions))
	for i := range t.Sessions {
		directories[t.Sessions[i].ID] = t.Sessions[i].Directory
	}
	return directories
}

func (t *Table) loadWhere(condition string, args ...any) error {
	t.row = Session{}
	return t.DB.ForEachRowAllowCorrupt(t.queryPrefix+condition, args, t.columns, func(isCorrupt bool) bool {
		t.queriedIDs[t.row.ID] = true
		if isCorrupt {
			t.Corrupt = append(t.Corrupt, t.row)
		} else {
			t.Sessions = append(t.Sessions, t.row)
		}
		t.row = Session{}
		return true
	})
}

// loadByID skips the IDs that were already queried.
func (t *Table) loadByID(ids []string) error {
	var newIDs []string
	for _, id := range ids {
		if id != "" && !t.queriedIDs[id] {
			t.queriedIDs[id] = true
			newIDs = append(newIDs, id)
		}
	}
	return t.loadWhereIn("id", newIDs)
}

// loadWhereIn appends "IN (ids)" to conditionPrefix, whose parameters are args.
func (t *Table) loadWhereIn(conditionPrefix string, ids []string, args ...any) error {
	const maxParameters = 200 // the driver binds parameters in quadratic time
	for batch := range slices.Chunk(ids, maxParameters) {
		batchArgs := slices.Clone(args)
		for _, id := range batch {
			batchArgs = append(batchArgs, id)
		}
		err := t.loadWhere(conditionPrefix+" IN (?"+strings.Repeat(",?", len(batch)-1)+")", batchArgs...)
		if err != nil {
			return err
		}
	}
	return nil
}

// SelectFamilyIDs returns a query for the ID in parameter 1 and those of all its descendants in the session table tableName.
func SelectFamilyIDs(tableName string) string {
	return `WITH RECURSIVE family(id) AS (SELECT ?1 UNION SELECT child.id FROM ` + tableName + ` child
		JOIN family ON child.parent_id=family.id) SELECT id FROM family`
}
