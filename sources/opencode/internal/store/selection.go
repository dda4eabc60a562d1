package store

import (
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"agentsview/report"
	"agentsview/report/redact"
	"agentsview/sources"
	"agentsview/sources/internal/sqlite"
)

// No index covers the last activity of a session, so a small table is scanned in full. In a large
// table, probe queries find the candidates among the newest sessions and the newest messages.
// They miss an old session that was only renamed, and may miss one whose last message
// precedes a large import or a large backward change of the clock.

const (
	// LargeTableSize is the session count from which a full scan is slower than the probes.
	LargeTableSize = 1000
	// V2TimeIndex is the index of V2 messages by creation time.
	V2TimeIndex = "session_message_time_created_idx"
	// maxConsecutiveOldRows ends a probe. It exceeds 1 because the clock may have been set back.
	maxConsecutiveOldRows = 32
)

// LoadRecentAndMatching loads the sessions that were active at or after
// cutoff, in Unix milliseconds, and then matchingIDs with their descendants.
func (t *Table) LoadRecentAndMatching(cutoff int64, matchingIDs []string) error {
	condition := "time_updated>=?1"
	if t.Name == V2Table {
		// time_updated may not change while a reply streams, so the end of a turn also counts.
		condition += " OR time_idle>=?1 OR time_suspended IS NOT NULL"
	}
	ids, ok, err := t.findCandidates(cutoff)
	if IgnoreRecordError(err) != nil {
		return err
	}
	if ok {
		err = t.loadWhereIn("("+condition+") AND id", ids, cutoff)
	} else {
		err = t.loadWhere(condition, cutoff)
	}
	if err != nil {
		return err
	}
	return t.loadWithDescendants(matchingIDs)
}

// findCandidates returns the sessions that may have been active since cutoff. If ok is false, a full scan is needed.
func (t *Table) findCandidates(cutoff int64) (ids []string, ok bool, err error) {
	if cutoff == 0 {
		return nil, false, nil
	}
	probes, sessionCount, err := t.buildProbes()
	if err != nil || len(probes) == 0 {
		return nil, false, err
	}
	candidates := map[string]bool{}
	for _, probe := range probes {
		var id string
		var timestamp int64
		oldRowCount := 0
		remainingRows := sessionCount // beyond this, a full scan is faster
		err = t.DB.ForEachRow(probe, nil, []any{&id, &timestamp}, func() bool {
			candidates[id] = true
			remainingRows--
			oldRowCount++
			if timestamp >= cutoff {
				oldRowCount = 0
			}
			return oldRowCount < maxConsecutiveOldRows && remainingRows > 0
		})
		if err != nil || remainingRows == 0 {
			return nil, false, err
		}
	}
	return slices.Sorted(maps.Keys(candidates)), true, nil
}

// buildProbes returns queries that select a session ID and a timestamp, newest first, and the
// approximate session count. It returns no queries if the table must be scanned in full.
func (t *Table) buildProbes() (probes []string, sessionCount int64, err error) {
	const definitionQuery = "SELECT sql FROM sqlite_master WHERE name=?"
	sessionCount, err = QueryValue[int64](t.DB, "SELECT ifnull(max(rowid),0) FROM "+t.Name)
	if err != nil || sessionCount < LargeTableSize {
		return nil, sessionCount, err
	}
	newestSessions := "SELECT id,time_updated FROM " + t.Name + " ORDER BY rowid DESC"
	if t.Name == V2Table {
		index, err := QueryValue[string](t.DB, definitionQuery, V2TimeIndex)
		if index == "" {
			return nil, sessionCount, err
		}
		const newestMessages = "SELECT session_id,time_created FROM session_message ORDER BY time_created DESC"
		// A claimed session is a candidate at any age.
		claimed := "SELECT id," + strconv.FormatInt(math.MaxInt64, 10) + " FROM session_v2 WHERE time_suspended IS NOT NULL"
		return []string{newestSessions, newestMessages, claimed}, sessionCount, nil
	}
	messageTable, err := QueryValue[string](t.DB, definitionQuery, "message")
	timestamp := "time_created"
	if strings.Contains(messageTable, "time_updated") {
		timestamp = "max(time_created,time_updated)" // a copied message may retain its creation time
	}
	newestMessages := "SELECT session_id," + timestamp + " FROM message ORDER BY rowid DESC"
	return []string{newestSessions, newestMessages}, sessionCount, err
}

// lowercasePrefixLength is the length of "ses_" and the hexadecimal timestamp that follows it in an ID.
const lowercasePrefixLength = 16

// SearchSessions returns the IDs that match search in any table. A session may be in
// both tables with different titles, and both rows are needed if either matches.
func SearchSessions(db *sqlite.DB, schema Schema, search sources.Search) ([]string, error) {
	if search.Text == "" {
		return nil, nil
	}
	var ids []string
	for table := range schema {
		query := "SELECT id,ifnull(title,'') FROM " + table
		var args []any
		if search.ByID {
			// A prefix match as an index range: from the prefix to the prefix plus the highest code point.
			query = "SELECT id,'' FROM " + table + " WHERE id BETWEEN ?1 AND ?1||char(0x10ffff) OR id BETWEEN ?2 AND ?2||char(0x10ffff)"
			prefix := search.Text
			args = []any{prefix, strings.ToLower(prefix[:min(len(prefix), lowercasePrefixLength)])}
		}
		var id, title string
		err := db.ForEachRowAllowCorrupt(query, args, []any{&id, &title}, func(isCorrupt bool) bool {
			if !isCorrupt && search.Matches(&report.Session{ID: report.NewID(id), Title: redact.NewText(title)}) {
				ids = append(ids, id)
			}
			return true
		})
		if err != nil {
			return nil, err
		}
	}
	return ids, nil
}

// FilterSessionIDs returns the IDs in any table for which matchesID is true.
func FilterSessionIDs(db *sqlite.DB, schema Schema, matchesID func(report.ID) bool) ([]string, error) {
	var ids []string
	for _, table := range slices.Sorted(maps.Keys(schema)) {
		var id string
		err := db.ForEachRowAllowCorrupt("SELECT id FROM "+table, nil, []any{&id}, func(isCorrupt bool) bool {
			if !isCorrupt && matchesID(report.NewID(id)) {
				ids = append(ids, id)
			}
			return true
		})
		if err != nil {
			return nil, err
		}
	}
	return ids, nil
}

func (t *Table) loadWithDescendants(ids []string) error {
	queue := slices.Clone(ids)
	visited := map[string]bool{}
	query := "SELECT id FROM " + t.Name + " WHERE parent_id=?"
	for i := 0; i < len(queue); i++ {
		parentID := queue[i]
		if visited[parentID] {
			continue
		}
		visited[parentID] = true
		var childID string
		err := t.DB.ForEachRow(query, []any{parentID}, []any{&childID}, func() bool {
			queue = append(queue, childID)
			return true
		})
		if err != nil {
			return err
		}
	}
	return t.loadByID(queue)
}
