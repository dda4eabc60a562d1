package usage

import (
	"cmp"
	"strconv"
	"time"

	"github.com/tidwall/gjson"

	"agentsview/report"
	"agentsview/report/redact"
	"agentsview/report/usage"
	"agentsview/sources/internal/jsondoc"
	"agentsview/sources/internal/sqlite"
	"agentsview/sources/opencode/internal/store"
)

// A RequestQuery selects the rows that may record a request. A fork copies messages
// with new IDs and their original times, so a message older than its session is excluded.
type RequestQuery struct {
	sessionTable string
	// columns are the ID, the JSON, the JSON that names the model, and the rowid of a long V1 message whose JSON is omitted.
	columns string
	// clauses are FROM and WHERE, in which m is the message and s is the session.
	clauses string
}

// SelectV1Messages selects the messages of V1.
func SelectV1Messages() RequestQuery {
	isLong := "octet_length(m.data)>" + strconv.Itoa(store.LongMessageBytes)
	return RequestQuery{
		sessionTable: store.V1Table,
		columns:      "m.id,iif(" + isLong + ",'',m.data),'',iif(" + isLong + ",m.rowid,0)",
		clauses:      "FROM session s CROSS JOIN message m ON m.session_id=s.id WHERE m.time_created>=s.time_created",
	}
}

// SelectV1Steps selects the step-finish parts of V1, whose cost never includes that of a subagent.
func SelectV1Steps() RequestQuery {
	return RequestQuery{
		sessionTable: store.V1Table,
		columns:      "p.id,p.data,m.data,0",
		clauses: `FROM session s CROSS JOIN message m ON m.session_id=s.id CROSS JOIN part p ON p.message_id=m.id
			WHERE m.time_created>=s.time_created AND instr(p.data,'"step-finish"')`,
	}
}

// SelectV2Messages selects the messages of V2.
func SelectV2Messages() RequestQuery {
	return RequestQuery{
		sessionTable: store.V2Table,
		columns:      "m.id,m.data,'',0",
		clauses: `FROM session_message m JOIN session_v2 s ON s.id=m.session_id
			WHERE m.time_created>=s.time_created AND m.type IN ('assistant','compaction')`,
	}
}

// SelectV2MessagesWithoutV1 excludes the messages that V2 copied from the V1 tables.
func SelectV2MessagesWithoutV1() RequestQuery {
	query := SelectV2Messages()
	query.clauses += ` AND NOT EXISTS
		(SELECT 1 FROM message original WHERE original.session_id=m.session_id AND original.time_created=m.time_created)`
	return query
}

// parseRequest returns the counts and the cost in a message or a step-finish part.
// It makes a single pass, because these keys follow the tool output of a V2 message.
func parseRequest(id string, data gjson.Result) usage.Record {
	record := usage.Record{Key: usage.NewKey(id)}
	for key, value := range data.All() {
		switch key.Str {
		case "cost":
			record.CostUSD = value.Float()
		case "tokens":
			record.Input = value.Get("input").Int()
			record.Output = value.Get("output").Int() + value.Get("reasoning").Int()
			record.CacheRead = value.Get("cache.read").Int()
			record.CacheWrite = value.Get("cache.write").Int()
		}
	}
	return record
}

func parseModel(message gjson.Result) usage.Model {
	model := message.Get("model")
	if model.Get("id").Exists() {
		return usage.Model{Provider: model.Get("providerID").Str, Name: model.Get("id").Str}
	}
	return usage.Model{Provider: message.Get("providerID").Str, Name: message.Get("modelID").Str}
}

// A requestSession holds the columns of a session that determine the origin of its requests.
type requestSession struct{ id, parentID, directory string }

// forEachRequest visits the requests that query selects and that match condition, whose parameter is argument.
// It skips a corrupt row, and then returns report.Malformed.
func forEachRequest(db *sqlite.DB, query RequestQuery, condition string, argument any, visit func(requestSession, usage.Record)) error {
	var session requestSession
	var id, data, message string
	var created, longRowID int64
	var rowErr error
	statement := "SELECT s.id,ifnull(s.parent_id,''),s.directory,m.time_created," + query.columns + " " + query.clauses + " AND " + condition
	columns := []any{&session.id, &session.parentID, &session.directory, &created, &id, &data, &message, &longRowID}
	err := db.ForEachRowAllowCorrupt(statement, []any{argument}, columns, func(isCorrupt bool) bool {
		var err error
		if !isCorrupt && longRowID != 0 {
			data, err = readLongMessage(db, longRowID)
		}
		if isCorrupt || err != nil || !jsondoc.IsValid(data) {
			rowErr = cmp.Or(err, rowErr, error(report.Malformed))
			return store.IgnoreRecordError(err) == nil
		}
		record := parseRequest(id, gjson.Parse(data))
		if record.Sum() == 0 {
			return true
		}
		model := parseModel(gjson.Parse(cmp.Or(message, data)))
		record.Model = usage.NewModel(model.Provider, model.Name) // copies the strings
		record.Time = time.UnixMilli(created)
		visit(session, record)
		return true
	})
	return cmp.Or(err, rowErr)
}

// readLongMessage returns the JSON of a V1 message, or an empty object for a prompt, which records no request.
func readLongMessage(db *sqlite.DB, rowID int64) (string, error) {
	prefix, err := store.ReadMessagePrefix(db, rowID)
	if err != nil || store.IsPrompt(prefix) {
		return "{}", err
	}
	return store.QueryValue[string](db, "SELECT data FROM message WHERE rowid=?", rowID)
}

// ScanRequests calls add for each request at or after from.
func ScanRequests(db *sqlite.DB, query RequestQuery, from time.Time, add func(...usage.Record)) error {
	origins := map[string]*usage.Origin{} // by session ID
	var originErr error
	err := forEachRequest(db, query, "m.time_created>=?", from.UnixMilli(), func(session requestSession, record usage.Record) {
		if origins[session.id] == nil {
			root, err := findRoot(db, query.sessionTable, session)
			originErr = cmp.Or(originErr, err)
			origins[session.id] = &usage.Origin{Session: report.NewID(root.id), Directory: redact.NewPath(root.directory)}
		}
		record.Origin = origins[session.id]
		add(record)
	})
	return cmp.Or(err, originErr)
}

// findRoot returns the most distant ancestor of session that could be read from table.
func findRoot(db *sqlite.DB, table string, session requestSession) (requestSession, error) {
	const maxDepth = 100 // corrupt parent IDs may form a cycle
	for depth := 0; session.parentID != "" && depth < maxDepth; depth++ {
		var parent requestSession
		query := "SELECT id,ifnull(parent_id,''),directory FROM " + table + " WHERE id=?"
		err := db.ForEachRow(query, []any{session.parentID}, []any{&parent.id, &parent.parentID, &parent.directory}, func() bool { return false })
		if err != nil || parent.id == "" {
			return session, err
		}
		session = parent
	}
	return session, nil
}

// countRequests adds the requests of one session and its subagents to the harness summary.
func (s *Scanner) countRequests(db *sqlite.DB, query RequestQuery, sessionID string) error {
	isInFamily := "s.id IN (" + store.SelectFamilyIDs(query.sessionTable) + ")"
	err := forEachRequest(db, query, isInFamily, sessionID, func(_ requestSession, record usage.Record) { s.Counter.AddRequest(record) })
	return store.IgnoreRecordError(err)
}
