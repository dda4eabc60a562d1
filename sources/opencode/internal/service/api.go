package service

import (
	"cmp"
	"encoding/json"
	"errors"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"agentsview/report"
	"agentsview/sources"
	"agentsview/sources/internal/jsondoc"
	"agentsview/sources/opencode/internal/store"
)

// The routes of the service. All times in its responses are Unix milliseconds.
const (
	LoadedRoute     = "/api/debug/location"
	FormRoute       = "/api/form"
	LegacyFormRoute = "/api/form/request" // used by the first 2.0 releases
	ShellRoute      = "/api/shell"
	PermissionRoute = "/api/permission/request"
	activeRoute     = "/api/session/active"
	sessionRoute    = "/api/session"
)

// BuildDirectoryTarget returns the request target for route in directory. Such a request makes the service
// load directory and run its plugins and servers, so directory must be one that it has already loaded.
func BuildDirectoryTarget(route, directory string) string {
	return route + "?" + url.Values{"location[directory]": {directory}}.Encode()
}

type listResponse[T any] struct {
	Data   []T `json:"data"` // nil if the response has another structure
	Cursor struct {
		Next string `json:"next"` // also set on the last page
	} `json:"cursor"`
}

type location struct {
	Directory string `json:"directory"`
}

// An activeResponse has a key for each session with a turn in progress, even if it waits for input.
type activeResponse struct {
	Data map[string]struct{} `json:"data"`
}

// A Request holds the fields common to forms and permission requests.
type Request struct {
	ID        string `json:"id"`
	SessionID string `json:"sessionID"`
}

// globalSessionID is the SessionID of a form that an MCP server opened.
const globalSessionID = "global"

// A Form is a question from the agent or a plugin.
type Form struct {
	Request
	Title  string      `json:"title"`
	Fields []FormField `json:"fields"`
}

// A FormField is one input of a Form.
type FormField struct {
	Title       string `json:"title"`
	Description string `json:"description"` // the question tool stores its question here
	Hidden      bool   `json:"hidden"`
	Options     []struct {
		Label string `json:"label"`
	} `json:"options"`
}

// A Permission is a pending permission request.
type Permission struct {
	Request
	Action    string   `json:"action"`
	Resources []string `json:"resources"` // shell commands, or the files of an edit
}

// A Shell is a foreground or background command.
type Shell struct {
	Status   string `json:"status"`
	Command  string `json:"command"`
	Metadata struct {
		SessionID string `json:"sessionID"` // empty if no session started it
	} `json:"metadata"`
	Time struct {
		Started int64 `json:"started"`
	} `json:"time"`
}

// ParseCreationTime decodes the low 36 bits of a timestamp from r.ID, because a request has no
// time field. It returns the zero time if there are none or the result precedes sessionCreated.
func (r Request) ParseCreationTime(sessionCreated, now time.Time) time.Time {
	const (
		hexDigitCount = 9
		period        = 1 << 36     // milliseconds, about two years
		tolerance     = time.Minute // the request may have been created after now was read
	)
	_, suffix, _ := strings.Cut(r.ID, "_")
	if len(suffix) < hexDigitCount {
		return time.Time{}
	}
	lowBits, err := strconv.ParseInt(suffix[:hexDigitCount], 16, 64)
	if err != nil {
		return time.Time{}
	}
	latest := now.Add(tolerance).UnixMilli()
	created := jsondoc.FromUnixMilli(latest - (latest-lowBits)%period)
	if created.Before(sessionCreated) {
		return time.Time{}
	}
	return created
}

const (
	// The service is single-threaded and needs 30 µs per session, so sessions are requested in small pages.
	sessionPageSize = 50
	maxSessionPages = 400
	// maxMessagePageSize is the limit that the service enforces.
	maxMessagePageSize = 200
)

type apiSession struct {
	ID       string          `json:"id"`
	ParentID string          `json:"parentID"`
	Title    string          `json:"title"`
	Agent    string          `json:"agent"`
	Model    json.RawMessage `json:"model"`
	Location location        `json:"location"`
	Outcome  string          `json:"outcome"`
	Cost     float64         `json:"cost"`
	Time     struct {
		Created  int64 `json:"created"`
		Updated  int64 `json:"updated"`
		Archived int64 `json:"archived"`
		Busy     int64 `json:"busy"`
		Idle     int64 `json:"idle"`
	} `json:"time"`
}

func (s *apiSession) convertToRow() (store.Session, error) {
	if s.ID == "" || cmp.Or(s.Time.Updated, s.Time.Created) == 0 {
		return store.Session{}, report.Malformed
	}
	row := store.Session{
		ID:        s.ID,
		ParentID:  s.ParentID,
		Directory: s.Location.Directory,
		Title:     s.Title,
		Agent:     s.Agent,
		Model:     string(s.Model),
		Cost:      s.Cost,
		Outcome:   s.Outcome,
		Created:   s.Time.Created,
		Updated:   s.Time.Updated,
		Archived:  s.Time.Archived,
		Busy:      s.Time.Busy,
		Idle:      s.Time.Idle,
	}
	if row.Busy > row.Idle {
		row.Claimed = row.Busy
	}
	return row, nil
}

// FetchSessions returns the sessions updated since cutoff, those in ids, and the ancestors of both.
// It is the fallback for a database that is in memory, unknown or unreadable, and records failures in result.
func (c *Client) FetchSessions(cutoff int64, ids []string, result *sources.Result) []store.Session {
	sessions := c.fetchRecentSessions(cutoff, result)
	visited := map[string]bool{"": true}
	queue := slices.Clone(ids)
	for i := range sessions {
		visited[sessions[i].ID] = true
		queue = append(queue, sessions[i].ParentID)
	}
	for i := 0; i < len(queue); i++ {
		id := queue[i]
		if visited[id] {
			continue
		}
		visited[id] = true
		session, err := c.fetchSession(id)
		switch {
		case errors.Is(err, ErrNotFound): // deleted
		case err != nil:
			result.Fail(c.Path, err)
		default:
			sessions = append(sessions, session)
			queue = append(queue, session.ParentID)
		}
	}
	return sessions
}

func buildSessionTarget(id string) string { return sessionRoute + "/" + url.PathEscape(id) }

func (c *Client) fetchSession(id string) (store.Session, error) {
	type sessionResponse struct {
		Data apiSession `json:"data"`
	}
	c.enqueue(buildSessionTarget(id))
	session, err := c.receiveJSON[sessionResponse]()
	if err != nil {
		return store.Session{}, err
	}
	return session.Data.convertToRow()
}

func (c *Client) fetchRecentSessions(cutoff int64, result *sources.Result) []store.Session {
	var sessions []store.Session
	query := url.Values{"limit": {strconv.Itoa(sessionPageSize)}}
	for range maxSessionPages {
		c.enqueue(sessionRoute + "?" + query.Encode())
		page, err := c.receiveList[apiSession]()
		if err != nil {
			result.Fail(c.Path, err)
			return sessions
		}
		for i := range page.Data {
			session, err := page.Data[i].convertToRow()
			if err != nil {
				result.Fail(c.Path, err)
				continue
			}
			sessions = append(sessions, session)
		}
		isLastPage := len(page.Data) < sessionPageSize || page.Cursor.Next == ""
		if isLastPage || page.Data[len(page.Data)-1].Time.Updated < cutoff {
			return sessions
		}
		query.Set("cursor", page.Cursor.Next)
	}
	result.Fail(c.Path, report.TooLarge)
	return sessions
}

// FetchRecentMessages returns at most limit messages of a session, newest first.
func (c *Client) FetchRecentMessages(sessionID string, limit int) ([]gjson.Result, error) {
	c.enqueue(buildSessionTarget(sessionID) + "/message?limit=" + strconv.Itoa(limit))
	messages, _, err := c.ReceiveRawList()
	return messages, err
}

// ForEachMessage visits all messages of a session, oldest first.
func (c *Client) ForEachMessage(sessionID string, visit func(kind string, message gjson.Result)) error {
	query := url.Values{"limit": {strconv.Itoa(maxMessagePageSize)}, "order": {"asc"}}
	for {
		c.enqueue(buildSessionTarget(sessionID) + "/message?" + query.Encode())
		messages, cursor, err := c.ReceiveRawList()
		for _, message := range messages {
			visit(message.Get("type").Str, message)
		}
		if len(messages) < maxMessagePageSize || cursor == "" {
			return err
		}
		query.Del("order") // the cursor encodes the order
		query.Set("cursor", cursor)
	}
}
